"""Sorting contiguous rows; a unit is a row. Ties keep their order, and NaN comes last in either direction.

The work is done by NumPy's unstable sort, which is vectorised, runs in place and needs no GIL. A stable order comes
from sorting words that hold a value's rank in their high bits and its position in their low bits.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport nth_element, sort
from libcpp.pair cimport pair

from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport portable
from engine._core.kernels.folds cimport is_nan


cdef extern from *:
    """
    #define ENGINE_QUICKSORT(dtype) ((size_t)PyDataType_GetArrFuncs(dtype)->sort[NPY_QUICKSORT])
    """
    size_t quicksort_of "ENGINE_QUICKSORT"(cnp.dtype dtype)

ctypedef int (*Quicksort)(void* start, Py_ssize_t length, void* unused) noexcept nogil
ctypedef pair[uint64_t, int64_t] Candidate

ctypedef fused item:
    float
    double
    int32_t
    int64_t

cnp.import_array()


def quicksort(cnp.dtype dtype not None):
    """The address of NumPy's sort for a numeric dtype."""
    cdef size_t address = quicksort_of(dtype)
    if not address:
        raise RuntimeError(f"this NumPy does not expose its sort for {dtype}")
    return address


cdef inline uint64_t rank(item value, bint descending) noexcept nogil:
    """A word that orders as the value does. A 32-bit value leaves the low half 0."""
    cdef uint64_t word, sign = 1ULL << 63
    cdef uint32_t half
    value += 0  # -0.0 becomes 0.0
    if sizeof(item) == 4:
        memcpy(&half, &value, 4)
        word = <uint64_t>half << 32
    else:
        memcpy(&word, &value, sizeof(item))
    if item is float or item is double:
        word ^= <uint64_t>(<int64_t>word >> 63) | sign
    else:
        word ^= sign
    word = ~0ULL if is_nan(value) else ~word if descending else word
    return word >> 32 << 32 if sizeof(item) == 4 else word


cdef const char* sort_values(Call* call, int64_t begin, int64_t end) noexcept nogil:
    """Operands: source, results. Parameters: the rows' length, the item size, the dtype's `quicksort`."""
    cdef int64_t size = call.params[0] * call.params[1], row
    for row in range(begin, end):
        memcpy(call.data[1] + row * size, call.data[0] + row * size, size)
        (<Quicksort>call.params[2])(call.data[1] + row * size, call.params[0], NULL)
    return NULL


cdef const char* order(Call* call, int64_t begin, int64_t end, int _variant, item* _i) noexcept nogil:
    """Operands: source, int64 positions. Parameters: length (at most 2**32), descending, uint64's `quicksort`."""
    cdef int64_t length = call.params[0], row, i, start, stop
    cdef bint descending = call.params[1]
    cdef Quicksort sort_words = <Quicksort>call.params[2]
    cdef const item* source
    cdef uint64_t* words
    cdef int bits = 1
    while 1LL << bits < length:
        bits += 1
    cdef uint64_t low = (1ULL << bits) - 1
    for row in range(begin, end):
        source, words = <item*>call.data[0] + row * length, <uint64_t*>call.data[1] + row * length
        for i in range(length):
            words[i] = rank(source[i], descending) & ~low | i
        sort_words(words, length, NULL)
        # The positions displaced the low bits of 64-bit ranks, so runs that tie without them are sorted by them.
        start = 0
        while sizeof(item) == 8 and start < length:
            stop = start + 1
            while stop < length and words[stop] ^ words[start] <= low:
                stop += 1
            if stop - start > 1:
                for i in range(start, stop):
                    words[i] = (rank(source[words[i] & low], descending) & low) << bits | words[i] & low
                sort_words(words + start, stop - start, NULL)
            start = stop
        for i in range(length):
            words[i] &= low
    return NULL


cdef const char* select(Call* call, int64_t begin, int64_t end, int _variant, item* _i) noexcept nogil:
    """The first k of `order`, in linear time. Parameters: length, descending, k > 0, and room > k.

    The scratch holds `room` 16-byte candidates. When it fills, the best k stay and set the bar for the rest.
    """
    cdef int64_t length = call.params[0], k = call.params[2], room = call.params[3], row, i, held
    cdef bint descending = call.params[1], barred
    cdef Candidate* candidates = <Candidate*>call.scratch
    cdef const item* source
    cdef item bar = 0
    for row in range(begin, end):
        source, held, barred = <item*>call.data[0] + row * length, 0, False
        for i in range(length):
            if barred and not (source[i] > bar if descending else source[i] < bar):
                continue
            candidates[held].first, candidates[held].second = rank(source[i], descending), i
            held += 1
            if held == room:
                nth_element(candidates, candidates + k - 1, candidates + held)
                held, bar = k, source[candidates[k - 1].second]
                barred = not is_nan(bar)
        nth_element(candidates, candidates + k - 1, candidates + held)
        sort(candidates, candidates + k)
        for i in range(k):
            (<int64_t*>call.data[1])[row * k + i] = candidates[i].second
    return NULL


cdef dict ordering(item* _i):
    return {"order": portable(order[item], 0), "select": portable(select[item], 0)}


SORT = <size_t>sort_values
KERNELS = {
    "float32": ordering(<float*>NULL),
    "float64": ordering(<double*>NULL),
    "int32": ordering(<int32_t*>NULL),
    "int64": ordering(<int64_t*>NULL),
}
