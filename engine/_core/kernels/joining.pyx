"""Copies whole arrays, one after another, into one."""

from libc.stdint cimport int64_t
from libc.string cimport memcpy

from engine._core.kernel cimport Call


cdef const char* join(Call* call, int64_t begin, int64_t end) noexcept nogil:
    """A unit is a piece. Operands: the result, then the pieces. Params: the byte at which each starts, and the end."""
    cdef int64_t piece, size
    for piece in range(begin, end):
        size = call.params[piece + 1] - call.params[piece]
        if size:
            memcpy(call.data[0] + call.params[piece], call.data[piece + 1], size)
    return NULL


JOIN = <size_t>join
