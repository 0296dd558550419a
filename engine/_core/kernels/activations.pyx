"""Float32 loops that need the exponential only up to 0, where it cannot overflow and so takes a third of the work."""

from libc.math cimport M_LOG2E, fabsf
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy

from engine._core.kernels.dispatch cimport widest


cdef enum:
    DECAY
    SIGMOID
    SOFTRELU

ctypedef const char* (*Mapping)(float** data, int64_t begin, int64_t end) noexcept nogil


cdef inline float decay(float x) noexcept nogil:
    """`exp(x)` for x <= 0, or 0 where that is nearly subnormal."""
    cdef float rounder = 1.5 * 2 ** 23 + 127  # a sum with it has an exponent's field in the lowest bits
    cdef float scale = x * <float>M_LOG2E + rounder, doublings = scale - rounder
    cdef float r = x - doublings * <float>0.693359375 + doublings * <float>2.12194440e-4  # log(2), in two parts
    cdef float square = r * r
    cdef uint32_t bits
    memcpy(&bits, &scale, sizeof(float))
    bits <<= 23
    memcpy(&scale, &bits, sizeof(float))
    # Chebyshev's interpolant of (exp(r) - 1 - r) / r^2 within log(2) / 2 of 0.
    cdef float series = <float>0.0416665547 + r * <float>0.00836317307 + square * <float>0.00139261761
    series = <float>0.5 + r * <float>0.16666577 + square * series
    return 0 if x < -87 else scale * (<float>1 + (r + square * series))


cdef inline float log_one_plus(float x) noexcept nogil:
    """From 0 to 1, by the series of the inverse hyperbolic tangent."""
    cdef float s = x / (<float>2 + x), u = s * s, uu = u * u
    cdef float series = <float>(2. / 11) + u * <float>(2. / 13)
    series = <float>(2. / 7) + u * <float>(2. / 9) + uu * series
    series = <float>(2. / 3) + u * <float>(2. / 5) + uu * series
    return s * (<float>2 + u * series)


cdef const char* mapped(float** data, int64_t begin, int64_t end, int form) noexcept nogil:
    cdef float* x = data[0]
    cdef float* y = data[1]
    cdef float small
    cdef int64_t i
    for i in range(begin, end):
        small = decay(x[i] if form == DECAY else -fabsf(x[i]))
        if form == SIGMOID:
            y[i] = (<float>1 if x[i] > 0 else small) / (<float>1 + small)
        elif form == SOFTRELU:
            y[i] = (x[i] if x[i] > 0 else <float>0) + log_one_plus(small)
        else:
            y[i] = small
    return NULL


cdef void loop(float** data, const Py_ssize_t* count, const Py_ssize_t* strides, Mapping mapping) noexcept nogil:
    cdef Py_ssize_t i, n = count[0]
    mapping(data, 0, n if strides[0] else min(n, 1))
    for i in range(1, 0 if strides[0] else n):
        data[1][i] = data[1][0]


LOOPS = {
    "decay": (<size_t>loop, widest(mapped, DECAY)),
    "sigmoid": (<size_t>loop, widest(mapped, SIGMOID)),
    "softrelu": (<size_t>loop, widest(mapped, SOFTRELU)),
}
