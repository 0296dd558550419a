# What our elementwise loops share. Each has the shape of a `Loop` (kernel.pxd), and each module lists its own in LOOPS.
#
# Cython specialises on the types of arguments alone, so `data` is declared with its element type, and an unused last
# argument may carry a second type: a cast's target, or a tag for the operation.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t


ctypedef const Py_ssize_t* Sizes

ctypedef fused Integer:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t

cdef struct Operands:
    char** data
    Sizes strides

ctypedef const char* (*Dispatched)(Operands*, int64_t, int64_t) noexcept nogil


cdef inline void dispatching_loop(char** data, Sizes count, Sizes strides, Dispatched function) noexcept nogil:
    """The Loop for a function that dispatch.pxd has compiled, whose address is its last argument."""
    cdef Operands operands = Operands(data, strides)
    function(&operands, 0, count[0])
