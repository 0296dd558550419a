"""Kernels that run along the middle axis of an (outer, length, inner) array, none of which is 0.

Parameters begin (length, inner, block). The axis is cut into blocks of `block` rows and the columns into tiles of
COLUMNS; a unit is one tile of one block, and results have the shape (outer, blocks, inner). A long axis is reduced by
running a kernel again on those results, so the order of operations depends on the shape alone.
"""

from libc.stdint cimport INT32_MAX, INT64_MIN, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport portable, widest
from engine._core.kernels.folds cimport (
    MAXIMUM, MINIMUM, PRODUCT, SUM, SUM_OF_SQUARES, accumulator, combine, fold_run, is_nan, item, lift,
)


cdef enum:
    TILE = 1024  # its accumulators stay in the first-level cache
    ROWS_AT_ONCE = 4
    SPAN = 512  # elements searched without a branch
    FEW = 8  # elements that do not repay setting up a vector loop
    INFINITY_BITS = 0x7f800000

COLUMNS = TILE


# Walks over consecutive units without dividing.
cdef struct Cursor:
    int64_t length
    int64_t inner
    int64_t block
    int64_t row  # where the unit starts along the axis
    int64_t column
    int64_t rows
    int64_t columns
    int64_t source  # of the unit's first element
    int64_t target  # of its first result


cdef inline Cursor seek(const int64_t* params, int64_t unit) noexcept nogil:
    cdef Cursor at
    at.length, at.inner, at.block = params[0], params[1], params[2]
    cdef int64_t tiles, blocks, strip
    at.column = at.row = at.source = at.target = 0
    if unit:  # the divisions would show in a small array's time
        tiles, blocks = (at.inner + TILE - 1) // TILE, (at.length + at.block - 1) // at.block
        strip = unit // tiles
        at.column = unit % tiles * TILE
        at.row = strip % blocks * at.block
        at.source = (strip // blocks * at.length + at.row) * at.inner + at.column
        at.target = strip * at.inner + at.column
    measure(&at)
    return at


cdef inline void measure(Cursor* at) noexcept nogil:
    at.rows = min(at.block, at.length - at.row)
    at.columns = min(<int64_t>TILE, at.inner - at.column)


cdef inline void advance(Cursor* at) noexcept nogil:
    at.source += at.columns
    at.target += at.columns
    at.column += at.columns
    if at.column == at.inner:
        at.column = 0
        at.source += (at.rows - 1) * at.inner
        at.row = 0 if at.row + at.rows == at.length else at.row + at.rows
    measure(at)


cdef const char* reduce(Call* call, int64_t begin, int64_t end, int fold, item* _i, accumulator* _a) noexcept nogil:
    """Operands: source, results. A fourth parameter says whether results keep the accumulator's type."""
    cdef Cursor at = seek(call.params, begin)
    cdef bint wide = call.params[3]
    cdef item* narrow_results = <item*>call.data[1]
    cdef accumulator* wide_results = <accumulator*>call.data[1]
    cdef const item* source
    cdef accumulator[TILE] totals
    cdef accumulator total
    cdef int64_t row, column
    for _ in range(begin, end):
        source = <item*>call.data[0] + at.source
        if at.inner == 1:
            fold_run(fold, source, at.rows, &total)
            if wide:
                wide_results[at.target] = total
            else:
                narrow_results[at.target] = <item>total
        else:
            for column in range(at.columns):
                totals[column] = lift(fold, <accumulator>source[column])
            # Several rows at a time keep more loads from memory in flight.
            for _row in range((at.rows - 1) // ROWS_AT_ONCE):
                for column in range(at.columns):
                    total = totals[column]
                    for row in range(1, ROWS_AT_ONCE + 1):
                        total = combine(fold, total, lift(fold, <accumulator>source[row * at.inner + column]))
                    totals[column] = total
                source += ROWS_AT_ONCE * at.inner
            for _row in range((at.rows - 1) % ROWS_AT_ONCE):
                source += at.inner
                for column in range(at.columns):
                    totals[column] = combine(fold, totals[column], lift(fold, <accumulator>source[column]))
            if wide:
                for column in range(at.columns):
                    wide_results[at.target + column] = totals[column]
            else:
                for column in range(at.columns):
                    narrow_results[at.target + column] = <item>totals[column]
        advance(&at)
    return NULL


cdef inline bint beats(int fold, item value, item best) noexcept nogil:
    """The first NaN beats everything."""
    return (not (value <= best if fold == MAXIMUM else value >= best)) & (not is_nan(best))


cdef inline int64_t find(const item* run, int64_t length, item value) noexcept nogil:
    """Where a run first holds its own maximum or minimum, which is NaN if any element is."""
    cdef int64_t start = 0
    cdef int32_t i, first = SPAN
    while start < length:
        for i in range(<int32_t>min(<int64_t>SPAN, length - start)):
            first = min(first, i + SPAN * ((run[start + i] != value) & (not is_nan(run[start + i]))))
        if first < SPAN:
            return start + first
        start += SPAN
    return 0  # another library changed memory that it shares with us


cdef inline int64_t find_in_one_pass(int fold, const float* run, int64_t length) noexcept nogil:
    """The same, by the greatest of words that hold an element's rank above its distance from the end of a short run."""
    cdef int32_t i, bits, magnitude, rank
    cdef int64_t best = INT64_MIN
    for i in range(<int32_t>length):
        memcpy(&bits, run + i, sizeof(bits))
        magnitude = bits & INT32_MAX
        rank = -magnitude if (bits < 0) == (fold == MAXIMUM) else magnitude
        rank = INT32_MAX if magnitude > INFINITY_BITS else rank
        best = max(best, <int64_t>(<uint64_t><uint32_t>rank << 32 | <uint32_t>~i))
    return <uint32_t>~best


cdef inline int64_t position_in(int fold, const item* run, int64_t length) noexcept nogil:
    cdef item best = run[0]
    cdef int64_t i, position = 0
    cdef bint better
    if length < FEW:
        for i in range(1, length):
            better = beats(fold, run[i], best)
            position, best = i if better else position, run[i] if better else best
        return position
    if item is float:
        if length <= SPAN:
            return find_in_one_pass(fold, run, length)
    fold_run(fold, run, length, &best)
    return find(run, length, best)


cdef const char* locate(Call* call, int64_t begin, int64_t end, int fold, item* _i) noexcept nogil:
    """Operands: source, each block's extreme, its int64 position along the axis. `block` fits 32 bits."""
    cdef Cursor at = seek(call.params, begin)
    cdef item* extremes = <item*>call.data[1]
    cdef int64_t* positions = <int64_t*>call.data[2]
    cdef const item* source
    cdef item[TILE] bests
    cdef int32_t[TILE] rows
    cdef int32_t row
    cdef int64_t column
    cdef bint better
    for _ in range(begin, end):
        source = <item*>call.data[0] + at.source
        if at.inner > 1:
            for column in range(at.columns):
                bests[column], rows[column] = source[column], 0
            for row in range(1, <int32_t>at.rows):
                source += at.inner
                for column in range(at.columns):
                    better = beats(fold, source[column], bests[column])
                    rows[column] = row if better else rows[column]
                    bests[column] = source[column] if better else bests[column]
            for column in range(at.columns):
                extremes[at.target + column] = bests[column]
                positions[at.target + column] = at.row + rows[column]
        else:
            row = position_in(fold, source, at.rows)
            extremes[at.target], positions[at.target] = source[row], at.row + row
        advance(&at)
    return NULL


cdef const char* scan(Call* call, int64_t begin, int64_t end, int fold, item* _i, accumulator* _a) noexcept nogil:
    """Operands: source, running sums of the same shape and type. `block` is the whole length."""
    cdef Cursor at = seek(call.params, begin)
    cdef const item* source
    cdef item* results
    cdef accumulator[TILE] totals
    cdef accumulator total
    cdef int64_t row, column
    for _ in range(begin, end):
        source, results = <item*>call.data[0] + at.source, <item*>call.data[1] + at.source
        if at.inner == 1:
            total = 0
            for row in range(at.rows):
                total = combine(fold, total, <accumulator>source[row])
                results[row] = <item>total
        else:
            for column in range(at.columns):
                totals[column] = 0
            for row in range(at.rows):
                for column in range(at.columns):
                    totals[column] = combine(fold, totals[column], <accumulator>source[row * at.inner + column])
                    results[row * at.inner + column] = <item>totals[column]
        advance(&at)
    return NULL


cdef dict comparing(item* _i):
    return {
        "max": widest(reduce[item, item], MAXIMUM),
        "min": widest(reduce[item, item], MINIMUM),
        "argmax": widest(locate[item], MAXIMUM),
        "argmin": widest(locate[item], MINIMUM),
    }


KERNELS = {
    "float32": comparing(<float*>NULL) | {
        "sum": widest(reduce[float, double], SUM),
        "sum_of_squares": widest(reduce[float, double], SUM_OF_SQUARES),
        "prod": portable(reduce[float, double], PRODUCT),
        "cumsum": portable(scan[float, double], SUM),
    },
    "float64": comparing(<double*>NULL) | {
        "sum": widest(reduce[double, double], SUM),
        "sum_of_squares": widest(reduce[double, double], SUM_OF_SQUARES),
        "prod": portable(reduce[double, double], PRODUCT),
        "cumsum": portable(scan[double, double], SUM),
    },
    "uint8": comparing(<uint8_t*>NULL) | {"sum": widest(reduce[uint8_t, int64_t], SUM)},
    "int32": comparing(<int32_t*>NULL) | {"sum": widest(reduce[int32_t, int64_t], SUM)},
    "int64": comparing(<int64_t*>NULL) | {
        "sum": widest(reduce[int64_t, int64_t], SUM),
        "prod": portable(reduce[int64_t, int64_t], PRODUCT),
        "cumsum": portable(scan[int64_t, int64_t], SUM),
    },
}
