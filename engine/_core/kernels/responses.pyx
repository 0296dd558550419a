"""Local response normalization with its usual exponent, in one pass."""

from cython cimport floating
from libc.math cimport sqrt, sqrtf
from libc.stdint cimport int64_t

from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport widest


cdef enum:
    STRIP = 256  # elements of each plane that stay in the cache while the channels go by


cdef inline floating root(floating x) noexcept nogil:
    return sqrtf(x) if floating is float else sqrt(x)


cdef const char* damp(Call* call, int64_t begin, int64_t end, int _v, floating* _f) noexcept nogil:
    """`x / (shift + scale * s) ** 0.75`, where `s` sums the squares in the channels up to `reach` away.

    A unit is a strip of one example. Operands: x, scale and shift, the result. Parameters: channels, plane, reach.
    """
    cdef floating** data = <floating**>call.data
    cdef int64_t channels = call.params[0], plane = call.params[1], reach = call.params[2]
    cdef int64_t strips = (plane + STRIP - 1) // STRIP, unit, start, count, channel, other, i
    cdef floating scale = data[1][0], shift = data[1][1], half
    cdef floating[STRIP] sums
    cdef floating* x
    cdef floating* y
    for unit in range(begin, end):
        start = unit // strips * channels * plane + unit % strips * STRIP
        count = min(<int64_t>STRIP, plane - unit % strips * STRIP)
        for channel in range(channels):
            for i in range(count):
                sums[i] = 0
            for other in range(max(channel - reach, 0), min(channel + reach + 1, channels)):
                x = data[0] + start + other * plane
                for i in range(count):
                    sums[i] += x[i] * x[i]
            x, y = data[0] + start + channel * plane, data[2] + start + channel * plane
            for i in range(count):
                half = root(shift + scale * sums[i])
                y[i] = x[i] / (half * root(half))
    return NULL


KERNELS = {"float32": widest(damp[float], 0), "float64": widest(damp[double], 0)}
STRIP_LENGTH = STRIP
