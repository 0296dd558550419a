"""Loops of arithmetic: ours, where NumPy's needs the GIL or is slow on short tiles, and the way to NumPy's own."""

cimport numpy as cnp
from cython cimport floating
from libc.math cimport INFINITY, copysign, fabs, floor, fma, fmaf, sqrt
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memmove

from engine._core.kernel cimport Loop, widest
from engine._core.kernels.elementwise cimport Integer, Sizes

import numpy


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
cdef struct Root:
    char unused
cdef struct Absolute:
    char unused

ctypedef fused Unary:
    Root
    Absolute

ctypedef fused Arithmetic:
    Add
    Subtract
    Multiply
    Divide
    Maximum
    Minimum


cdef inline floating combine(floating a, floating b, Arithmetic* tag) noexcept nogil:
    cdef floating extreme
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


cdef widest arithmetic_loop(floating** data, Sizes count, Sizes strides, Arithmetic* tag) noexcept nogil:
    """Gives the same bits as NumPy's loops, which cost more to enter and stop at 256-bit vectors."""
    cdef floating* a = data[0]
    cdef floating* b = data[1]
    cdef floating* y = data[2]
    cdef floating first = a[0], second = b[0]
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


cdef inline floating transform(floating x, Unary* tag) noexcept nogil:
    return <floating>(sqrt(x) if Unary is Root else fabs(x))


cdef widest unary_loop(floating** data, Sizes count, Sizes strides, Unary* tag) noexcept nogil:
    cdef floating* x = data[0]
    cdef floating* y = data[1]
    cdef floating first = x[0]
    cdef Py_ssize_t i, n = count[0]
    if strides[0]:
        for i in range(n):
            y[i] = transform(x[i], tag)
    else:
        for i in range(n):
            y[i] = transform(first, tag)


cdef widest real_power_loop(floating** data, Sizes count, Sizes strides, Loop general) noexcept nogil:
    """The commonest exponents are cheap. `general` is NumPy's loop."""
    cdef floating* x = data[0]
    cdef floating* y = data[2]
    cdef Py_ssize_t i, n = count[0]
    cdef floating* operands[2]
    cdef floating exponent = data[1][0] if strides[0] and not strides[1] else 0
    if exponent == 2:
        for i in range(n):
            y[i] = x[i] * x[i]
    elif exponent == 0.5:
        operands[0], operands[1] = x, y
        unary_loop(operands, count, strides, <Root*>NULL)
    elif exponent == 1:
        memmove(y, x, n * sizeof(floating))
    else:
        general(<char**>data, count, strides, NULL)


cdef widest remainder_loop(floating** data, Sizes count, Sizes strides, Loop general) noexcept nogil:
    """Gives the bits of `general`, NumPy's loop, and leaves it the quotients that are too large to be held whole."""
    cdef floating* dividends = data[0]
    cdef floating* divisors = data[1]
    cdef floating* y = data[2]
    cdef floating first = dividends[0], second = divisors[0], a, b, left
    cdef floating most = 2.0 ** (23 if floating is float else 52)
    cdef bint a_varies = strides[0], b_varies = strides[1], fits = True
    cdef Py_ssize_t i, n = count[0]
    for i in range(n):
        a, b = dividends[i] if a_varies else first, divisors[i] if b_varies else second
        fits &= (fabs(a) < fabs(b) * most) & (fabs(b) < INFINITY)
    if not fits:
        general(<char**>data, count, strides, NULL)
        return
    for i in range(n):
        a, b = dividends[i] if a_varies else first, divisors[i] if b_varies else second
        left = fmaf(<float>-floor(a / b), b, a) if floating is float else fma(-floor(a / b), b, a)
        # The division may have rounded up to a whole number.
        y[i] = <floating>copysign(left + b if (left < 0 if b > 0 else left > 0) else left, b)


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


def of_ufunc(ufunc, int position):
    """The address and last argument of NumPy's loop for `ufunc.types[position]`."""
    cdef cnp.ufunc native = <cnp.ufunc>ufunc
    return <size_t>native.functions[position], <size_t>native.data[position] if native.data else 0


cdef dict integer_loops(Integer* tag):
    return {
        "power": (<size_t>integer_power_loop[Integer], 0),
        "truncated_divide": (<size_t>truncated_divide_loop[Integer], 0),
    }


cdef dict real_loops(floating* tag):
    types = "ff->f" if floating is float else "dd->d"
    power, remainder = [of_ufunc(ufunc, ufunc.types.index(types))[0] for ufunc in (numpy.power, numpy.remainder)]
    return {
        "add": (<size_t>arithmetic_loop[floating, Add], 0),
        "subtract": (<size_t>arithmetic_loop[floating, Subtract], 0),
        "multiply": (<size_t>arithmetic_loop[floating, Multiply], 0),
        "divide": (<size_t>arithmetic_loop[floating, Divide], 0),
        "maximum": (<size_t>arithmetic_loop[floating, Maximum], 0),
        "minimum": (<size_t>arithmetic_loop[floating, Minimum], 0),
        "sqrt": (<size_t>unary_loop[floating, Root], 0),
        "absolute": (<size_t>unary_loop[floating, Absolute], 0),
        "power": (<size_t>real_power_loop[floating], power),
        "remainder": (<size_t>remainder_loop[floating], remainder),
    }


LOOPS = {
    "int8": integer_loops(<int8_t*>NULL),
    "int16": integer_loops(<int16_t*>NULL),
    "int32": integer_loops(<int32_t*>NULL),
    "int64": integer_loops(<int64_t*>NULL),
    "uint8": integer_loops(<uint8_t*>NULL),
    "uint16": integer_loops(<uint16_t*>NULL),
    "uint32": integer_loops(<uint32_t*>NULL),
    "uint64": integer_loops(<uint64_t*>NULL),
    "float32": real_loops(<float*>NULL),
    "float64": real_loops(<double*>NULL),
}
