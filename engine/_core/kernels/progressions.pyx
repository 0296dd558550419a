"""`start + i * step` for each position `i`, which is a unit. Operands: start, step, results."""

from cython cimport floating
from libc.stdint cimport int64_t, uint64_t

from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport widest


cdef const char* reals(Call* call, int64_t begin, int64_t end, int _v, floating* _f) noexcept nogil:
    """Start and step are float64."""
    cdef double start = (<double*>call.data[0])[0], step = (<double*>call.data[1])[0]
    cdef floating* results = <floating*>call.data[2]
    cdef int64_t i
    for i in range(begin, end):
        results[i] = <floating>(start + i * step)
    return NULL


cdef const char* integers(Call* call, int64_t begin, int64_t end, int _v) noexcept nogil:
    """All are int64, and are read as unsigned so that overflow wraps."""
    cdef uint64_t start = (<uint64_t*>call.data[0])[0], step = (<uint64_t*>call.data[1])[0]
    cdef uint64_t* results = <uint64_t*>call.data[2]
    cdef int64_t i
    for i in range(begin, end):
        results[i] = start + i * step
    return NULL


KERNELS = {"float32": widest(reals[float], 0), "float64": widest(reals[double], 0), "int64": widest(integers, 0)}
