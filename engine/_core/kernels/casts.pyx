"""Loops that only move elements: casts between any two dtypes, copies, and `where`."""

from cython cimport floating
from libc.math cimport fabs
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove
from libcpp cimport bool

from engine._core.kernel cimport widest
from engine._core.kernels.elementwise cimport Integer, Sizes


cdef struct half:
    uint16_t bits

ctypedef fused Bits:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused Source:
    Integer
    half
    floating

ctypedef fused Target:
    bool
    Integer
    half
    floating


cdef inline uint32_t bits_of(float value) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &value, 4)
    return bits


cdef inline float float_of(uint32_t bits) noexcept nogil:
    cdef float value
    memcpy(&value, &bits, 4)
    return value


cdef inline float widen(uint16_t bits) noexcept nogil:
    """A float's exponent is biased by 112 more than a half's. That of infinity and NaN must rise twice as far."""
    cdef uint32_t magnitude = bits & 0x7fff
    cdef uint32_t normal = (magnitude << 13) + ((224 << 23) if magnitude >= 0x7c00 else (112 << 23))
    cdef uint32_t subnormal = bits_of(<float><int32_t>magnitude * float_of(103 << 23))  # in units of 2 ** -24
    return float_of((subnormal if magnitude < 0x400 else normal) | (<uint32_t>(bits & 0x8000) << 16))


cdef inline uint16_t narrow(float value) noexcept nogil:
    """Rounds to nearest, ties to even."""
    cdef uint32_t bits = bits_of(value)
    cdef uint32_t magnitude = bits & 0x7fffffff
    cdef uint32_t result = (magnitude - (112 << 23) + 0xfff + ((magnitude >> 13) & 1)) >> 13
    # Next to 0.5, floats are 2 ** -24 apart, as subnormal halves are: the addition does the rounding.
    cdef uint32_t subnormal = bits_of(float_of(magnitude) + <float>0.5) - bits_of(0.5)
    result = subnormal if magnitude < (113 << 23) else result
    result = 0x7c00 if magnitude >= (143 << 23) else result
    result = 0x7e00 if magnitude > 0x7f800000 else result
    return result | ((bits >> 16) & 0x8000)


cdef inline float round_to_odd(double value) noexcept nogil:
    """A float that rounds to the same half as `value` does."""
    cdef float nearest = <float>value
    return float_of((bits_of(nearest) - (fabs(nearest) > fabs(value))) | (nearest != value))


cdef inline void convert(Source value, Target* result) noexcept nogil:
    if Source is half:
        convert(widen(value.bits), result)
    elif Target is half:
        if Source is double:
            result.bits = narrow(round_to_odd(value))
        else:
            result.bits = narrow(<float>value)
    elif Target is bool:
        result[0] = value != 0
    elif Source in floating and Target is uint32_t:
        result[0] = <Target><int64_t>value
    elif Source in floating and (Target is uint8_t or Target is uint16_t):  # negative values wrap around
        result[0] = <Target><int32_t>value
    else:
        result[0] = <Target>value


cdef widest cast_loop(Source** data, Sizes count, Sizes strides, Target* tag) noexcept nogil:
    cdef Source* x = data[0]
    cdef Target* y = <Target*>data[1]
    cdef Target repeated
    cdef Py_ssize_t i, n = count[0]
    if strides[0]:
        for i in range(n):
            convert(x[i], &y[i])
    else:
        convert(x[0], &repeated)
        for i in range(n):
            y[i] = repeated


cdef widest copy_loop(Bits** data, Sizes count, Sizes strides, void* tag) noexcept nogil:
    cdef Bits* y = data[1]
    cdef Bits repeated = data[0][0]
    cdef Py_ssize_t i, n = count[0]
    if strides[0]:
        memmove(y, data[0], n * sizeof(Bits))
    else:
        for i in range(n):
            y[i] = repeated


cdef widest where_loop(Bits** data, Sizes count, Sizes strides, void* tag) noexcept nogil:
    cdef uint8_t* condition = <uint8_t*>data[0]
    cdef Bits* a = data[1]
    cdef Bits* b = data[2]
    cdef Bits* y = data[3]
    cdef Bits first = a[0], second = b[0]
    cdef Py_ssize_t i, n = count[0]
    cdef Bits* chosen[2]
    if not strides[0]:
        chosen[0], chosen[1] = a if condition[0] else b, y
        copy_loop(chosen, count, strides + (1 if condition[0] else 2), NULL)
    elif strides[1] and strides[2]:
        for i in range(n):
            first, second = a[i], b[i]
            y[i] = first if condition[i] else second
    elif strides[1]:
        for i in range(n):
            first = a[i]
            y[i] = first if condition[i] else second
    elif strides[2]:
        for i in range(n):
            second = b[i]
            y[i] = first if condition[i] else second
    else:
        for i in range(n):
            y[i] = first if condition[i] else second


cdef dict casts_from(Source* tag):
    return {
        "bool": <size_t>cast_loop[Source, bool],
        "int8": <size_t>cast_loop[Source, int8_t],
        "int16": <size_t>cast_loop[Source, int16_t],
        "int32": <size_t>cast_loop[Source, int32_t],
        "int64": <size_t>cast_loop[Source, int64_t],
        "uint8": <size_t>cast_loop[Source, uint8_t],
        "uint16": <size_t>cast_loop[Source, uint16_t],
        "uint32": <size_t>cast_loop[Source, uint32_t],
        "uint64": <size_t>cast_loop[Source, uint64_t],
        "float16": <size_t>cast_loop[Source, half],
        "float32": <size_t>cast_loop[Source, float],
        "float64": <size_t>cast_loop[Source, double],
    }


cdef dict loops_of(Bits* tag):
    return {"copy": (<size_t>copy_loop[Bits], 0), "where": (<size_t>where_loop[Bits], 0)}


CASTS = {
    "bool": casts_from(<uint8_t*>NULL),  # read as the byte that it is, which compilers vectorise better
    "int8": casts_from(<int8_t*>NULL),
    "int16": casts_from(<int16_t*>NULL),
    "int32": casts_from(<int32_t*>NULL),
    "int64": casts_from(<int64_t*>NULL),
    "uint8": casts_from(<uint8_t*>NULL),
    "uint16": casts_from(<uint16_t*>NULL),
    "uint32": casts_from(<uint32_t*>NULL),
    "uint64": casts_from(<uint64_t*>NULL),
    "float16": casts_from(<half*>NULL),
    "float32": casts_from(<float*>NULL),
    "float64": casts_from(<double*>NULL),
}
LOOPS = {
    **dict.fromkeys(("bool", "int8", "uint8"), loops_of(<uint8_t*>NULL)),
    **dict.fromkeys(("int16", "uint16", "float16"), loops_of(<uint16_t*>NULL)),
    **dict.fromkeys(("int32", "uint32", "float32"), loops_of(<uint32_t*>NULL)),
    **dict.fromkeys(("int64", "uint64", "float64"), loops_of(<uint64_t*>NULL)),
}
COPY_LOOPS = frozenset([loops["copy"][0] for loops in LOOPS.values()])
