"""Counting the values between each ascending edge and the next. The last bin includes its right edge."""

from libc.stdint cimport int64_t
from libc.string cimport memset

from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport portable


ctypedef fused value:
    float
    double
    int64_t

ctypedef fused edge:
    double
    int64_t


cdef inline int64_t search(const edge* edges, int64_t bins, edge x) noexcept nogil:
    cdef int64_t found = 0, half
    while bins > 1:
        half = bins // 2
        found += half * (edges[found + half] <= x)
        bins -= half
    return found


cdef const char* count(Call* call, int64_t begin, int64_t end, int _variant, value* _v, edge* _e) noexcept nogil:
    """A unit is a block of values. Operands: the values, the edges, and a row of int64 counts for each block.

    Params: the values, those in a block, the bins, and whether the bins are about equal, so that a guess pays.
    """
    cdef int64_t size = call.params[0], block = call.params[1], bins = call.params[2], unit, i, found
    cdef bint equal = call.params[3]
    cdef const value* values = <value*>call.data[0]
    cdef const edge* edges = <edge*>call.data[1]
    cdef edge low = edges[0], high = edges[bins], x
    cdef double scale = bins / (<double>high - low), guess
    cdef int64_t* counts
    for unit in range(begin, end):
        counts = <int64_t*>call.data[2] + unit * bins
        memset(counts, 0, bins * sizeof(int64_t))
        for i in range(unit * block, min((unit + 1) * block, size)):
            x = <edge>values[i]
            if low <= x <= high:
                guess = (<double>x - low) * scale
                found = <int64_t>guess if guess < bins else 0
                if not (equal and edges[found] <= x < edges[found + 1]):
                    found = search(edges, bins, x)
                counts[found] += 1
    return NULL


COUNT = {
    "float32": portable(count[float, double], 0),
    "float64": portable(count[double, double], 0),
    "int64": portable(count[int64_t, int64_t], 0),
}
