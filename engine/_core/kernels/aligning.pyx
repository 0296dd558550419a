"""Averages of bilinear samples over a grid of cells in each region of an image, and the transpose of that."""

from libc.math cimport ceil
from libc.stdint cimport int64_t

from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport portable


ctypedef fused real:
    float
    double

cdef enum:
    GROUP = 16  # channels that at least share the work of placing a sample
    TOGETHER = 8  # and those that share a walk over the taps
    MOST_SAMPLES = 4096  # along one side of a cell

cdef struct Layout:
    int64_t images, channels, height, width
    int64_t regions, outputs, rows, columns  # of the cells. With fewer outputs than channels, each cell has its own.
    int64_t samples  # along each side of a cell; one for each pixel unless positive

cdef struct Region:
    double image, left, top, width, height

# A pixel's share in a cell, along one axis. Its share in the cell is the product of those along both.
cdef struct Tap:
    int64_t offset  # in elements
    double weight

cdef struct Taps:
    const Tap* first
    int64_t count


cdef inline int64_t add_tap(Tap* taps, int64_t count, int64_t offset, double weight) noexcept nogil:
    """The new count. Samples ascend, so a pixel that already has a tap has one of the last two."""
    cdef int64_t i
    if not weight:  # it must not pass on an infinite pixel as NaN
        return count
    for i in range(max(count - 2, 0), count):
        if taps[i].offset == offset:
            taps[i].weight += weight
            return count
    taps[count] = Tap(offset, weight)
    return count + 1


cdef inline Tap* place(
    Taps* cells, int64_t count, Tap* free, double start, double size, int64_t samples, int64_t length, int64_t stride
) noexcept nogil:
    """Lists the taps of `count` cells along an axis that is not empty, and returns the end of those lists."""
    cdef int64_t cell, sample, pixel, taps
    cdef double at
    samples = samples if samples > 0 else <int64_t>ceil(size)
    for cell in range(count):
        taps = 0
        for sample in range(samples):
            at = start + size * (cell + (sample + 0.5) / samples)
            if -1 <= at <= length:
                at = min(max(at, 0.0), length - 1.0)
                pixel = <int64_t>at
                taps = add_tap(free, taps, pixel * stride, (1 - (at - pixel)) / samples)
                taps = add_tap(free, taps, (pixel + 1) * stride, (at - pixel) / samples)
        cells[cell] = Taps(free, taps)
        free += taps
    return free


cdef inline void share(
    real* image, int64_t image_step, real* cell, int64_t cell_step, Taps down, Taps across, int channels, bint backward
) noexcept nogil:
    """Between one cell and its pixels. `channels` is a constant, so the totals stay in registers."""
    cdef real[TOGETHER] totals
    cdef real weight
    cdef real* pixel
    cdef int64_t i, j, c
    for c in range(channels):
        totals[c] = cell[c * cell_step] if backward else 0
    for i in range(down.count):
        for j in range(across.count):
            weight = <real>(down.first[i].weight * across.first[j].weight)
            pixel = image + down.first[i].offset + across.first[j].offset
            for c in range(channels):
                if backward:
                    pixel[c * image_step] += weight * totals[c]
                else:
                    totals[c] += weight * pixel[c * image_step]
    for c in range(0 if backward else channels):
        cell[c * cell_step] = totals[c]


cdef const char* align(Call* call, int64_t begin, int64_t end, int backward, real* _r) noexcept nogil:
    """A unit is a group of output channels. Operands: regions, the source, and zeros for the results.

    Scratch: Taps for each row and column of cells, and for each of those a Tap for every pixel along its axis.
    """
    cdef const Layout* n = <const Layout*>call.params
    cdef int64_t area = n.height * n.width, count = n.rows * n.columns, spread = n.channels // n.outputs
    cdef int64_t last = min(end * GROUP, n.outputs), r, c, row, column, at
    cdef Taps* rows = <Taps*>call.scratch
    cdef Taps* columns = rows + n.rows
    cdef Tap* free
    cdef Region region
    cdef real* images
    cdef real* cells
    cdef real* image
    cdef bint several
    for r in range(n.regions):
        region, call.detail = (<const Region*>call.data[0])[r], r
        if region.image < 0:
            continue
        if not region.image < n.images:
            return "region {} names an image that is not in the batch"
        region.height /= n.rows
        region.width /= n.columns
        if not (0 <= region.height <= MOST_SAMPLES and 0 <= region.width <= MOST_SAMPLES):
            return "region {} is inside out, not finite or far too large"
        free = place(rows, n.rows, <Tap*>(columns + n.columns), region.top, region.height, n.samples, n.height, n.width)
        place(columns, n.columns, free, region.left, region.width, n.samples, n.width, 1)
        c = begin * GROUP
        while c < last:
            images = <real*>call.data[2 if backward else 1] + (<int64_t>region.image * n.channels + c * spread) * area
            cells = <real*>call.data[1 if backward else 2] + (r * n.outputs + c) * count
            several = c + TOGETHER <= last
            for row in range(n.rows):
                for column in range(n.columns):
                    at = row * n.columns + column
                    image = images + (at * area if spread > 1 else 0)
                    if several:
                        share(image, spread * area, cells + at, count, rows[row], columns[column], TOGETHER, backward)
                    else:
                        share(image, 0, cells + at, 0, rows[row], columns[column], 1, backward)
            c += TOGETHER if several else 1
    return NULL


CHANNELS, SAMPLES, TAP_BYTES = GROUP, MOST_SAMPLES, max(sizeof(Tap), sizeof(Taps))
# Forward and backward.
ALIGN = {
    "float32": (portable(align[float], 0), portable(align[float], 1)),
    "float64": (portable(align[double], 0), portable(align[double], 1)),
}
