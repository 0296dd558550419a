"""Elementwise loops that NumPy lacks, or has only in a form that needs the GIL or is slow on short tiles.

Each has the shape of a `Loop` (kernel.pxd). Cython specialises on the types of arguments alone, so `data` is declared
with its element type, and the unused last argument carries a second type: a cast's target, or a tag for the operation.
"""

cimport numpy as cnp
from libc.math cimport (
    INFINITY, M_PI, M_SQRT1_2, NAN, copysign, erf, erfc, exp, expm1, fabs, fabsf, floor, log, sin, sqrt, tan, tgamma
)
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove
from libcpp cimport bool

from engine._core.kernel cimport Call, Loop, widest
from engine._core.kernels.exponential cimport exponential_less

import numpy


cdef extern from "<math.h>" nogil:
    double lgamma_r(double, int*)  # lgamma writes to a global


ctypedef const Py_ssize_t* Sizes

cdef struct half:
    uint16_t bits

ctypedef fused Real:
    float
    double

ctypedef fused Integer:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused Bits:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused Source:
    Integer
    half
    Real

ctypedef fused Target:
    bool
    Integer
    half
    Real

cdef enum:  # as in engine/_ops/dtypes.py
    BOOL, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, FLOAT16, FLOAT32, FLOAT64


# ---- Casts

cdef inline uint32_t bits_of(float value) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &value, 4)
    return bits


cdef inline float float_of(uint32_t bits) noexcept nogil:
    cdef float value
    memcpy(&value, &bits, 4)
    return value


cdef inline float widen(uint16_t bits) noexcept nogil:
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
    elif Source in Real and Target is uint32_t:
        result[0] = <Target><int64_t>value
    elif Source in Real and (Target is uint8_t or Target is uint16_t):  # negative values wrap around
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


cdef size_t cast_from(Source* tag, int target):
    return (
        <size_t>cast_loop[Source, bool], <size_t>cast_loop[Source, int8_t], <size_t>cast_loop[Source, int16_t],
        <size_t>cast_loop[Source, int32_t], <size_t>cast_loop[Source, int64_t], <size_t>cast_loop[Source, uint8_t],
        <size_t>cast_loop[Source, uint16_t], <size_t>cast_loop[Source, uint32_t], <size_t>cast_loop[Source, uint64_t],
        <size_t>cast_loop[Source, half], <size_t>cast_loop[Source, float], <size_t>cast_loop[Source, double],
    )[target]


def cast(int source, int target):
    """The address of the loop that converts between these dtypes, or copies if they are the same."""
    if source == target:
        return find("copy", source)[0]
    return [  # a bool is read as the byte that it is, which compilers vectorise better
        cast_from(<uint8_t*>NULL, target), cast_from(<int8_t*>NULL, target), cast_from(<int16_t*>NULL, target),
        cast_from(<int32_t*>NULL, target), cast_from(<int64_t*>NULL, target), cast_from(<uint8_t*>NULL, target),
        cast_from(<uint16_t*>NULL, target), cast_from(<uint32_t*>NULL, target), cast_from(<uint64_t*>NULL, target),
        cast_from(<half*>NULL, target), cast_from(<float*>NULL, target), cast_from(<double*>NULL, target),
    ][source]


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


# ---- Arithmetic. These give the same bits as NumPy's loops, which cost more to enter and stop at 256-bit vectors.

cdef struct Add:
    char unused
cdef struct Subtract:
    char unused
cdef struct Multiply:
    char unused
cdef struct Divide:
    char unused
cdef struct Maximum:
    char unused
cdef struct Minimum:
    char unused

ctypedef fused Arithmetic:
    Add
    Subtract
    Multiply
    Divide
    Maximum
    Minimum


cdef inline Real combine(Real a, Real b, Arithmetic* tag) noexcept nogil:
    cdef Real extreme
    if Arithmetic is Add:
        return a + b
    elif Arithmetic is Subtract:
        return a - b
    elif Arithmetic is Multiply:
        return a * b
    elif Arithmetic is Divide:
        return a / b
    else:
        if Arithmetic is Maximum:
            extreme = a if a > b else b
        else:
            extreme = a if a < b else b
        return a if a != a else extreme


cdef widest arithmetic_loop(Real** data, Sizes count, Sizes strides, Arithmetic* tag) noexcept nogil:
    cdef Real* a = data[0]
    cdef Real* b = data[1]
    cdef Real* y = data[2]
    cdef Real first = a[0], second = b[0]
    cdef Py_ssize_t i, n = count[0]
    if strides[0] and strides[1]:
        for i in range(n):
            y[i] = combine(a[i], b[i], tag)
    elif strides[0]:
        for i in range(n):
            y[i] = combine(a[i], second, tag)
    elif strides[1]:
        for i in range(n):
            y[i] = combine(first, b[i], tag)
    else:
        for i in range(n):
            y[i] = combine(first, second, tag)


cdef widest root_loop(Real** data, Sizes count, Sizes strides, void* tag) noexcept nogil:
    cdef Real* x = data[0]
    cdef Real* y = data[1]
    cdef Real first = x[0]
    cdef Py_ssize_t i, n = count[0]
    if strides[0]:
        for i in range(n):
            y[i] = <Real>sqrt(x[i])
    else:
        for i in range(n):
            y[i] = <Real>sqrt(first)


cdef widest real_power_loop(Real** data, Sizes count, Sizes strides, Loop general) noexcept nogil:
    """The commonest exponents are cheap. `general` is NumPy's loop."""
    cdef Real* x = data[0]
    cdef Real* y = data[2]
    cdef Py_ssize_t i, n = count[0]
    cdef Real* operands[2]
    cdef Real exponent = data[1][0] if strides[0] and not strides[1] else 0
    if exponent == 2:
        for i in range(n):
            y[i] = x[i] * x[i]
    elif exponent == 0.5:
        operands[0], operands[1] = x, y
        root_loop(operands, count, strides, NULL)
    elif exponent == 1:
        memmove(y, x, n * sizeof(Real))
    else:
        general(<char**>data, count, strides, NULL)


cdef void integer_power_loop(Integer** data, Sizes count, Sizes strides, void* tag) noexcept nogil:
    """Wraps on overflow. A negative exponent gives the true result rounded towards zero, and 0 for a base of 0."""
    cdef Integer base, exponent
    cdef uint64_t result, square, remaining
    cdef Py_ssize_t i
    for i in range(count[0]):
        base, exponent = data[0][i if strides[0] else 0], data[1][i if strides[1] else 0]
        result, square, remaining = 1, <uint64_t>base, <uint64_t>exponent
        if not exponent > 0 and exponent != 0:
            result, remaining = square + 1 == 0 or square == 1, remaining & 1
        while remaining:
            if remaining & 1:
                result *= square
            square *= square
            remaining >>= 1
        data[2][i] = <Integer>result


cdef void truncated_divide_loop(Integer** data, Sizes count, Sizes strides, void* tag) noexcept nogil:
    """Rounds towards zero. The two divisions that would trap give 0 (by zero) and wrap (the minimum by -1)."""
    cdef Integer a, b
    cdef Py_ssize_t i
    for i in range(count[0]):
        a, b = data[0][i if strides[0] else 0], data[1][i if strides[1] else 0]
        if b > 0 or (b != 0 and b != <Integer>-1):
            data[2][i] = a // b
        else:
            data[2][i] = <Integer>(0 - <uint64_t>a) if b else 0


# ---- Activations. In float32 they are branchless, so that their loops use whole vectors.

cdef enum:
    NEGLIGIBLE = -80  # products with a smaller exponential could be slow subnormals


cdef widest elu_loop(Real** data, Sizes count, Sizes strides, void* tag) noexcept nogil:
    """`x` above 0, and else `alpha * expm1(x)`, for one `alpha`."""
    cdef Real* x = data[0]
    cdef Real* y = data[2]
    cdef Real alpha = data[1][0]
    cdef Py_ssize_t i, n = count[0]
    for i in range(n if strides[0] else min(n, 1)):
        if Real is float:
            y[i] = x[i] if x[i] > 0 else alpha * exponential_less(x[i], 1, NEGLIGIBLE)
        else:
            y[i] = x[i] if x[i] > 0 else alpha * expm1(x[i])
    for i in range(1, 0 if strides[0] else n):
        y[i] = y[0]


cdef struct Gelu:
    char unused
cdef struct GeluSlope:
    char unused

ctypedef fused GeluForm:
    Gelu
    GeluSlope


cdef inline Real gelu_form(Real x, GeluForm* tag) noexcept nogil:
    cdef Real bell, below, t, series
    if Real is float:
        # Formula 26.2.17 of Abramowitz and Stegun, with the density's constant in its terms. It errs by about 1e-7.
        bell = exponential_less(<float>-0.5 * x * x, 0, NEGLIGIBLE)
        t = <float>1 / (<float>1 + <float>0.2316419 * fabsf(x))
        series = <float>0.7107068705 - <float>0.7265760135 * t + <float>0.5307027145 * (t * t)
        below = t * (<float>0.127414796 - <float>0.142248368 * t + t * t * series) * bell
        below = <float>1 - below if x > 0 else below
    else:
        bell, below = exp(-0.5 * x * x), 0.5 * erfc(-M_SQRT1_2 * x)
    if GeluForm is Gelu:
        return x * below
    else:
        return below + x * bell * <Real>(M_SQRT1_2 / sqrt(M_PI))


cdef widest gelu_loop(Real** data, Sizes count, Sizes strides, GeluForm* tag) noexcept nogil:
    cdef Real* x = data[0]
    cdef Real* y = data[1]
    cdef Py_ssize_t i, n = count[0]
    for i in range(n if strides[0] else min(n, 1)):
        y[i] = gelu_form(x[i], tag)
    for i in range(1, 0 if strides[0] else n):
        y[i] = y[0]


# ---- Special functions, computed in double precision. The loop's last argument is the function.

ctypedef double (*Function)(double) noexcept nogil


cdef void function_loop(Real** data, Sizes count, Sizes strides, Function function) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count[0]):
        data[1][i] = <Real>function(data[0][i if strides[0] else 0])


cdef double error_function(double x) noexcept nogil:
    return erf(x)


cdef double gamma(double x) noexcept nogil:
    return tgamma(x)


cdef double gammaln(double x) noexcept nogil:
    cdef int sign
    return lgamma_r(x, &sign)


cdef double erfinv(double y) noexcept nogil:
    cdef double size = fabs(y), x, w, t, step
    cdef int _
    if not size < 1:
        return copysign(INFINITY, y) if size == 1 else NAN
    # Winitzki's closed form is good to 0.2%, and each of Halley's steps triples the digits.
    w = log((1 - size) * (1 + size))
    t = 2 / (M_PI * 0.147) + w / 2
    x = size * sqrt(M_PI) / 2 if size < 0.01 else sqrt(sqrt(t * t - w / 0.147) - t)
    for _ in range(3):
        step = (erf(x) - size if size < 0.5 else (1 - size) - erfc(x)) * sqrt(M_PI) / 2 * exp(x * x)
        x -= step / (1 + x * step)
    return copysign(x, y)


cdef double digamma(double x) noexcept nogil:
    cdef double total = 0, r
    if x <= 0:
        if x == floor(x):
            return copysign(INFINITY, -x) if x == 0 else NAN
        total, x = -M_PI / tan(M_PI * (x - floor(x))), 1 - x
    while x < 16:
        total -= 1 / x
        x += 1
    r = 1 / (x * x)
    return total + log(x) - 0.5 / x - r * (1. / 12 - r * (1. / 120 - r * (1. / 252 - r * (1. / 240 - r / 132))))


cdef double trigamma(double x) noexcept nogil:
    cdef double total = 0, r
    if x <= 0:
        r = M_PI / sin(M_PI * (x - floor(x)))
        return r * r - trigamma(1 - x)
    while x < 16:
        total += 1 / (x * x)
        x += 1
    r = 1 / (x * x)
    return total + (1 + 0.5 / x + r * (1. / 6 - r * (1. / 30 - r * (1. / 42 - r * (1. / 30 - r * 5 / 66))))) / x


# ---- Finding a loop

def of_ufunc(ufunc, int position):
    """The address and last argument of NumPy's loop for `ufunc.types[position]`."""
    cdef cnp.ufunc native = <cnp.ufunc>ufunc
    return <size_t>native.functions[position], <size_t>native.data[position] if native.data else 0


cdef dict bits_loops(Bits* tag):
    return {"copy": (<size_t>copy_loop[Bits], 0), "where": (<size_t>where_loop[Bits], 0)}


cdef dict integer_loops(Integer* tag):
    return {
        "power": (<size_t>integer_power_loop[Integer], 0),
        "truncated_divide": (<size_t>truncated_divide_loop[Integer], 0),
    }


cdef dict real_loops(Real* tag):
    cdef size_t special = <size_t>function_loop[Real]
    power = of_ufunc(numpy.power, numpy.power.types.index("ff->f" if Real is float else "dd->d"))[0]
    return {
        "add": (<size_t>arithmetic_loop[Real, Add], 0),
        "subtract": (<size_t>arithmetic_loop[Real, Subtract], 0),
        "multiply": (<size_t>arithmetic_loop[Real, Multiply], 0),
        "divide": (<size_t>arithmetic_loop[Real, Divide], 0),
        "maximum": (<size_t>arithmetic_loop[Real, Maximum], 0),
        "minimum": (<size_t>arithmetic_loop[Real, Minimum], 0),
        "sqrt": (<size_t>root_loop[Real], 0),
        "power": (<size_t>real_power_loop[Real], power),
        "elu": (<size_t>elu_loop[Real], 0),
        "gelu": (<size_t>gelu_loop[Real, Gelu], 0),
        "gelu_slope": (<size_t>gelu_loop[Real, GeluSlope], 0),
        "erf": (special, <size_t>error_function),
        "erfinv": (special, <size_t>erfinv),
        "gamma": (special, <size_t>gamma),
        "gammaln": (special, <size_t>gammaln),
        "digamma": (special, <size_t>digamma),
        "trigamma": (special, <size_t>trigamma),
    }


cdef list LOOPS = [  # by dtype
    bits_loops(<uint8_t*>NULL),
    bits_loops(<uint8_t*>NULL) | integer_loops(<int8_t*>NULL),
    bits_loops(<uint16_t*>NULL) | integer_loops(<int16_t*>NULL),
    bits_loops(<uint32_t*>NULL) | integer_loops(<int32_t*>NULL),
    bits_loops(<uint64_t*>NULL) | integer_loops(<int64_t*>NULL),
    bits_loops(<uint8_t*>NULL) | integer_loops(<uint8_t*>NULL),
    bits_loops(<uint16_t*>NULL) | integer_loops(<uint16_t*>NULL),
    bits_loops(<uint32_t*>NULL) | integer_loops(<uint32_t*>NULL),
    bits_loops(<uint64_t*>NULL) | integer_loops(<uint64_t*>NULL),
    bits_loops(<uint16_t*>NULL),
    bits_loops(<uint32_t*>NULL) | real_loops(<float*>NULL),
    bits_loops(<uint64_t*>NULL) | real_loops(<double*>NULL),
]


COPY_LOOPS = frozenset([loops["copy"][0] for loops in LOOPS])


def find(str name, int dtype):
    """The address and last argument of our loop of this name, or None."""
    return LOOPS[dtype].get(name)


# ---- The one kernel that is elementwise but for its index

cdef widest progression(Real* y, int64_t begin, int64_t end, double start, double step) noexcept nogil:
    cdef int64_t i
    for i in range(begin, end):
        y[i] = <Real>(start + i * step)


cdef api const char* arange(Call* call, int64_t begin, int64_t end) noexcept nogil:
    """data: start, step, result. params: the result's dtype. Start and step are int64 if it is, and else float64."""
    cdef int64_t i
    cdef uint64_t start = (<uint64_t*>call.data[0])[0], step = (<uint64_t*>call.data[1])[0]
    if call.params[0] == FLOAT32:
        progression(<float*>call.data[2], begin, end, (<double*>call.data[0])[0], (<double*>call.data[1])[0])
    elif call.params[0] == FLOAT64:
        progression(<double*>call.data[2], begin, end, (<double*>call.data[0])[0], (<double*>call.data[1])[0])
    else:
        for i in range(begin, end):
            (<uint64_t*>call.data[2])[i] = start + i * step
    return NULL
