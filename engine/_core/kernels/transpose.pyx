"""A copy between arrays whose adjacent elements lie along different axes, a square of SIDE by SIDE at a time."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport widest


ctypedef fused word:
    uint8_t
    uint32_t
    uint64_t

cdef enum:
    SQUARE_SIDE = 16
    SQUARE = 256
    BLOCK_SIDE = 128

SIDE = SQUARE_SIDE
BLOCK = BLOCK_SIDE

# The parameters are the number of axes, then the axes: first the one along which the target's elements are adjacent,
# then the source's, both at least SIDE long. Strides are in bytes.
cdef struct Axis:
    int64_t length
    int64_t source
    int64_t target


cdef inline void riffle(const word* before, word* after) noexcept nogil:
    """Rotates the bits of each position by one, so four riffles exchange row and column. Compiles to shuffles."""
    cdef int i
    for i in range(SQUARE // 2):
        after[2 * i], after[2 * i + 1] = before[i], before[i + SQUARE // 2]


cdef inline void copy_square(const char* source, char* target, const Axis* axes, word* _w) noexcept nogil:
    cdef word[SQUARE] square, other
    cdef int64_t line, source_stride = axes[0].source, target_stride = axes[1].target
    for line in range(SQUARE_SIDE):
        memcpy(&square[line * SQUARE_SIDE], source + line * source_stride, SQUARE_SIDE * sizeof(word))
    for _ in range(2):
        riffle(&square[0], &other[0])
        riffle(&other[0], &square[0])
    for line in range(SQUARE_SIDE):
        memcpy(target + line * target_stride, &square[line * SQUARE_SIDE], SQUARE_SIDE * sizeof(word))


cdef const char* transpose(Call* call, int64_t begin, int64_t end, int _variant, word* _w) noexcept nogil:
    """Operands: source, target. A unit is BLOCK by BLOCK along the first two axes; the last along each takes the rest.

    The last square of a unit overlaps the one before it, so that there are no partial squares.
    """
    cdef const Axis* axes = <const Axis*>(call.params + 1)
    cdef int64_t unit, rest, axis, blocks, place, i, j, column, row
    cdef int64_t[2] lengths
    cdef const char* source
    cdef char* target
    for unit in range(begin, end):
        source, target, rest = call.data[0], call.data[1], unit
        for axis in range(call.params[0]):
            blocks = max(1, axes[axis].length // BLOCK_SIDE) if axis < 2 else axes[axis].length
            place, rest = rest % blocks, rest // blocks
            if axis < 2:
                lengths[axis] = axes[axis].length - place * BLOCK_SIDE if place == blocks - 1 else BLOCK_SIDE
                place *= BLOCK_SIDE
            source += place * axes[axis].source
            target += place * axes[axis].target
        for i in range((lengths[1] + SQUARE_SIDE - 1) // SQUARE_SIDE):
            row = min(i * SQUARE_SIDE, lengths[1] - SQUARE_SIDE)
            for j in range((lengths[0] + SQUARE_SIDE - 1) // SQUARE_SIDE):
                column = min(j * SQUARE_SIDE, lengths[0] - SQUARE_SIDE)
                copy_square(
                    source + column * axes[0].source + row * axes[1].source,
                    target + column * axes[0].target + row * axes[1].target,
                    axes,
                    _w,
                )
    return NULL


# By item size.
KERNELS = {1: widest(transpose[uint8_t], 0), 4: widest(transpose[uint32_t], 0), 8: widest(transpose[uint64_t], 0)}
