"""Loops that compare floats. NumPy's give the same results, but clear the floating-point flags after every tile."""

from cython cimport floating
from libc.stdint cimport int64_t, uint8_t

from engine._core.kernels.dispatch cimport widest
from engine._core.kernels.elementwise cimport Operands, dispatching_loop


cdef enum:
    EQUAL
    NOT_EQUAL
    LESS
    LESS_EQUAL
    GREATER
    GREATER_EQUAL


cdef inline uint8_t holds(int relation, floating a, floating b) noexcept nogil:
    if relation == EQUAL:
        return a == b
    if relation == NOT_EQUAL:
        return a != b
    if relation == LESS:
        return a < b
    if relation == LESS_EQUAL:
        return a <= b
    return a > b if relation == GREATER else a >= b


cdef const char* compare(Operands* p, int64_t begin, int64_t end, int relation, floating* _f) noexcept nogil:
    cdef floating* a = <floating*>p.data[0]
    cdef floating* b = <floating*>p.data[1]
    cdef uint8_t* y = <uint8_t*>p.data[2]
    cdef floating first = a[0], second = b[0]
    cdef int64_t i
    if p.strides[0] and p.strides[1]:
        for i in range(begin, end):
            y[i] = holds(relation, a[i], b[i])
    elif p.strides[0]:
        for i in range(begin, end):
            y[i] = holds(relation, a[i], second)
    elif p.strides[1]:
        for i in range(begin, end):
            y[i] = holds(relation, first, b[i])
    else:
        for i in range(begin, end):
            y[i] = holds(relation, first, second)
    return NULL


cdef dict loops_of(floating* _f):
    return {
        "equal": (<size_t>dispatching_loop, widest(compare[floating], EQUAL)),
        "not_equal": (<size_t>dispatching_loop, widest(compare[floating], NOT_EQUAL)),
        "less": (<size_t>dispatching_loop, widest(compare[floating], LESS)),
        "less_equal": (<size_t>dispatching_loop, widest(compare[floating], LESS_EQUAL)),
        "greater": (<size_t>dispatching_loop, widest(compare[floating], GREATER)),
        "greater_equal": (<size_t>dispatching_loop, widest(compare[floating], GREATER_EQUAL)),
    }


LOOPS = {"float32": loops_of(<float*>NULL), "float64": loops_of(<double*>NULL)}
