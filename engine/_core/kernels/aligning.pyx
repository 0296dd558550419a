"""Averages of bilinear samples over a grid of cells in each region of an image, and the transpose of that."""

from libc.math cimport ceil
from libc.stdint cimport int64_t

from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport portable


ctypedef fused real:
    float
    double

cdef enum:
    GROUP = 16  # channels that share the work of placing a sample
    MOST_SAMPLES = 4096  # along one side of a cell

CHANNELS, SAMPLES = GROUP, MOST_SAMPLES

cdef struct Layout:
    int64_t images, channels, height, width
    int64_t regions, outputs, rows, columns  # of the cells. With fewer outputs than channels, each cell has its own.
    int64_t samples  # along each side of a cell; one for each pixel unless positive

cdef struct Region:
    double image, left, top, width, height

cdef struct Between:
    int64_t[2] pixels
    double[2] weights


cdef inline Between between(double at, int64_t length) noexcept nogil:
    """The pixels around a place on an axis that is not empty. More than a pixel outside, both weights are 0."""
    cdef Between found
    cdef bint inside = -1 <= at <= length
    at = min(max(at, 0.0), length - 1.0) if inside else 0.0
    found.pixels[0] = <int64_t>at
    found.pixels[1] = min(found.pixels[0] + 1, length - 1)
    found.weights[1] = at - found.pixels[0]
    found.weights[0] = inside - found.weights[1]
    return found


cdef const char* align(Call* call, int64_t begin, int64_t end, int backward, real* _r) noexcept nogil:
    """A unit is a group of output channels. Operands: regions, the source, and zeros that the results are added to."""
    cdef const Layout* n = <const Layout*>call.params
    cdef real* images = <real*>call.data[2 if backward else 1]
    cdef real* cells = <real*>call.data[1 if backward else 2]
    cdef int64_t area = n.height * n.width, count = n.rows * n.columns, spread = n.channels // n.outputs
    cdef int64_t unit, r, cell, down, across, sample, corner, c
    cdef Region region
    cdef Between y, x
    cdef real weight
    cdef real* pixel
    cdef real* total
    for unit in range(begin, end):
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
            down = n.samples if n.samples > 0 else <int64_t>ceil(region.height)
            across = n.samples if n.samples > 0 else <int64_t>ceil(region.width)
            for cell in range(count):
                total = cells + r * n.outputs * count + cell
                for sample in range(down * across):
                    y = between(
                        region.top + region.height * (cell // n.columns + (sample // across + 0.5) / down), n.height
                    )
                    x = between(
                        region.left + region.width * (cell % n.columns + (sample % across + 0.5) / across), n.width
                    )
                    for corner in range(4):
                        weight = <real>(y.weights[corner // 2] * x.weights[corner % 2] / (down * across))
                        pixel = images + (<int64_t>region.image * n.channels + cell % spread) * area
                        pixel += y.pixels[corner // 2] * n.width + x.pixels[corner % 2]
                        for c in range(unit * GROUP, min((unit + 1) * GROUP, n.outputs) if weight else 0):
                            if backward:
                                pixel[c * spread * area] += weight * total[c * count]
                            else:
                                total[c * count] += weight * pixel[c * spread * area]
    return NULL


# Forward and backward.
ALIGN = {
    "float32": (portable(align[float], 0), portable(align[float], 1)),
    "float64": (portable(align[double], 0), portable(align[double], 1)),
}
