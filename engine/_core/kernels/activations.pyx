"""Float32 loops that need the exponential only up to 0, where it cannot overflow and so takes a third of the work."""

from libc.math cimport fabsf
from libc.stdint cimport int64_t

from engine._core.kernels.dispatch cimport widest
from engine._core.kernels.exponential cimport UNDERFLOW, exponential_less


cdef enum:
    DECAY
    SIGMOID
    SOFTRELU

ctypedef const char* (*Mapping)(float** data, int64_t begin, int64_t end) noexcept nogil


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
        small = exponential_less(x[i] if form == DECAY else -fabsf(x[i]), 0, UNDERFLOW)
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
