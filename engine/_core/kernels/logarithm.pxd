# The float64 logarithm. It is branchless, so that loops use whole vectors, which the C library's prevents.

from libc.math cimport M_LN2, M_SQRT1_2
from libc.stdint cimport uint64_t
from libc.string cimport memcpy


cdef inline double as_double(uint64_t word) noexcept nogil:
    cdef double value
    memcpy(&value, &word, 8)
    return value


cdef inline uint64_t as_word(double value) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, &value, 8)
    return word


cdef inline double logarithm(double x) noexcept nogil:
    """Of a positive number that is neither subnormal nor infinite, by the series of artanh."""
    cdef uint64_t shifted = as_word(x) + as_word(1.0) - as_word(M_SQRT1_2)  # so that the mantissa lies around 1
    cdef double exponent = as_double(shifted >> 52 | as_word(2.0 ** 52)) - (2.0 ** 52 + 1023)
    cdef double excess = as_double((shifted << 12 >> 12) + as_word(M_SQRT1_2)) - 1
    cdef double ratio = excess / (excess + 2), series = 0
    cdef int term
    for term in range(9):
        series = series * (ratio * ratio) + 2.0 / (19 - 2 * term)
    return exponent * M_LN2 + (excess - ratio * (excess - series * (ratio * ratio)))
