# The float32 exponential up to 0, where it cannot overflow. It is branchless, so that loops use whole vectors.

from libc.math cimport M_LOG2E
from libc.stdint cimport uint32_t
from libc.string cimport memcpy


cdef enum:
    UNDERFLOW = -87  # the exponential of much less is subnormal


cdef inline float exponential_less(float x, float less, float least) noexcept nogil:
    """`exp(x) - less`, without cancellation if `less` is 1. Below `least`, at least UNDERFLOW, `exp` is 0."""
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
    series = r + square * (<float>0.5 + r * <float>0.16666577 + square * series)
    series = scale * series + (scale - less) if less else scale * (<float>1 + series)
    return <float>0 - less if x < least else series
