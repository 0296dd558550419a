"""Gathering and scattering along the middle axis of an (outer, length, inner) array of opaque cells.

The cells that are picked form an (outer, picks, inner) array, and the indices repeat cyclically over it. So `take`
passes `picks` indices, inner = 1 and whole rows as cells, while `take_along_axis` passes one index for each cell.
Every kernel checks each index as it uses it.
"""

from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from engine._core.copying cimport PIECE, copy_row
from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport portable, widest
from engine._core.kernels.folds cimport is_nan


ctypedef fused index:
    float
    double
    int32_t
    int64_t

ctypedef fused number:
    float
    double
    int64_t

cdef enum:
    CLIP
    WRAP
    RAISE  # a negative index counts from the end

cdef enum:
    BATCH = 256  # positions worked out at a time
    SHARE_BYTES = 1024

MODES = ("clip", "wrap", "raise")
INDEX_TYPES = ("float32", "float64", "int32", "int64")
SHARE = SHARE_BYTES

# The step's parameters. The first operand is always the indices.
cdef struct Layout:
    int64_t index_type  # a place in INDEX_TYPES
    int64_t mode  # a place in MODES
    int64_t indices  # how many there are
    int64_t length
    int64_t picks
    int64_t inner
    int64_t cell  # bytes


cdef inline int64_t whole(index value) noexcept nogil:
    if index is float or index is double:
        if not -2.0 ** 63 < value < 2.0 ** 63:
            return INT64_MAX if value > 0 else INT64_MIN
    return <int64_t>value


cdef const char* check(Call* call, const index* indices, int64_t first, int64_t count, int64_t* out) noexcept nogil:
    """Indices as positions in [0, length). A branchless pass sets the top bit of `outside` if any needs more work."""
    cdef const Layout* layout = <const Layout*>call.params
    cdef int64_t length = layout.length, at = first % layout.indices, run, i, value
    cdef uint64_t outside
    while count:
        run = min(count, layout.indices - at)
        outside = 0
        for i in range(run):
            out[i] = whole(indices[at + i])
            outside |= out[i] | (<uint64_t>length - 1 - out[i])
        for i in range(run if outside >> 63 else 0):
            value = out[i]
            if <uint64_t>value >= <uint64_t>length:
                if is_nan(indices[at + i]):
                    call.detail = at + i
                    return "the index at position {} is NaN"
                if length == 0 or (layout.mode == RAISE and not -length <= value < 0):
                    call.detail = value
                    return "index {} is out of range"
                if layout.mode == CLIP:
                    value = 0 if value < 0 else length - 1
                else:
                    value %= length
                    value += length * (value < 0)
            out[i] = value
        out, count, at = out + run, count - run, 0
    return NULL


cdef const char* find_cells(Call* call, int64_t first, int64_t count, int64_t* out) noexcept nogil:
    """Where picked cells [first, first + count) lie in the indexed array."""
    cdef const Layout* layout = <const Layout*>call.params
    cdef const char* failure
    if layout.index_type == 0:
        failure = check(call, <const float*>call.data[0], first, count, out)
    elif layout.index_type == 1:
        failure = check(call, <const double*>call.data[0], first, count, out)
    elif layout.index_type == 2:
        failure = check(call, <const int32_t*>call.data[0], first, count, out)
    else:
        failure = check(call, <const int64_t*>call.data[0], first, count, out)
    cdef int64_t inner = layout.inner, slab = layout.picks * inner, stride = layout.length * inner
    if failure or (inner == 1 and first + count <= slab):
        return failure
    cdef int64_t base = first // slab * stride, left = slab - first % slab, column = first % inner, i
    for i in range(count):
        out[i] = base + out[i] * inner + column
        column = 0 if column + 1 == inner else column + 1
        left -= 1
        if left == 0:
            base, left = base + stride, slab
    return NULL


cdef const char* resolve(Call* call, int64_t begin, int64_t end) noexcept nogil:
    """A unit is an index. Operands: indices, the same as int64 in [0, length)."""
    return find_cells(call, begin, end - begin, <int64_t*>call.data[1] + begin)


cdef const char* gather(Call* call, int64_t begin, int64_t end, int size) noexcept nogil:
    """A unit is a picked cell. Operands: indices, source, picked cells. `size` is the cell's, or 0 for any."""
    cdef int64_t cell = size or (<const Layout*>call.params).cell, count, i
    cdef const char* source = call.data[1]
    cdef char* picked = call.data[2]
    cdef int64_t[BATCH] positions
    cdef const char* failure
    while begin < end:
        count = min(<int64_t>BATCH, end - begin)
        failure = find_cells(call, begin, count, positions)
        if failure:
            return failure
        for i in range(count):
            if cell < PIECE:
                memcpy(picked + (begin + i) * cell, source + positions[i] * cell, cell)
            else:
                copy_row(picked + (begin + i) * cell, source + positions[i] * cell, cell)
        begin += count
    return NULL


cdef const char* scatter(Call* call, int64_t begin, int64_t end, int adds, number* _n) noexcept nogil:
    """Operands: indices, picked cells, the target that they replace or are added to.

    The targets of one outer slab are dealt out to a unit for each SHARE bytes of a cell, which keeps the reading of all
    indices by every unit small beside its work. A unit meets its indices in order, so sums are reproducible and the
    last of several assignments wins.
    """
    cdef const Layout* layout = <const Layout*>call.params
    cdef int64_t cell = layout.cell, slab = layout.picks * layout.inner
    cdef int64_t hands = (cell + SHARE_BYTES - 1) // SHARE_BYTES, units, first, last, hand, count, i, j
    cdef int64_t[BATCH] positions
    cdef const char* failure
    cdef const char* picked
    cdef char* target
    while begin < end:
        # Neighbouring units go together: either whole slabs, or hands of one slab.
        first, hand = begin // hands * slab, begin % hands
        if hand == 0 and end - begin >= hands:
            units = (end - begin) // hands * hands
            last = first + units // hands * slab
        else:
            units, last = min(end - begin, hands - hand), first + slab
        while first < last:
            count = min(<int64_t>BATCH, last - first)
            failure = find_cells(call, first, count, positions)
            if failure:
                return failure
            picked, target = call.data[1] + first * cell, call.data[2]
            if cell == sizeof(number):
                for i in range(count):
                    if adds:
                        (<number*>target)[positions[i]] += (<number*>picked)[i]
                    else:
                        memcpy(target + positions[i] * sizeof(number), picked + i * sizeof(number), sizeof(number))
            else:
                for i in range(count):
                    if units < hands and not hand <= positions[i] % hands < hand + units:
                        continue
                    if adds:
                        for j in range(cell // <int64_t>sizeof(number)):
                            (<number*>(target + positions[i] * cell))[j] += (<number*>(picked + i * cell))[j]
                    else:
                        memcpy(target + positions[i] * cell, picked + i * cell, cell)
            first += count
        begin += units
    return NULL


RESOLVE = <size_t>resolve
# By the size of a cell; the entry for 0 serves any size.
GATHER = {0: widest(gather, 0), 1: portable(gather, 1), 4: portable(gather, 4), 8: portable(gather, 8)}
ASSIGN = {0: portable(scatter[float], 0), 8: portable(scatter[double], 0)}
ADD = {
    "float32": portable(scatter[float], 1),
    "float64": portable(scatter[double], 1),
    "int64": portable(scatter[int64_t], 1),
}
