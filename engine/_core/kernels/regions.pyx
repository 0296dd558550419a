"""Finding the first maximum, or the first NaN, in each cell of a region. A unit is some channels of one region."""

from cython cimport floating
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int64_t

from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport portable


cdef enum:
    GROUP = 4  # channels that share a walk over a cell, whose short loops cost more than the comparisons


cdef inline int64_t within(int64_t position, int64_t length) noexcept nogil:
    return min(max(position, 0), length)


cdef const char* locate(Call* call, int64_t begin, int64_t end, int _v, floating* _f) noexcept nogil:
    """Operands: the images, and as int64 each region's image, (start, stop) of its cells' rows, and of their columns.

    Writes each cell's flat position in the images, or -1 if it is empty. Params: the images' shape, the cells'.
    """
    cdef int64_t images = call.params[0], channels = call.params[1], height = call.params[2], width = call.params[3]
    cdef int64_t down = call.params[4], across = call.params[5], groups = (channels + GROUP - 1) // GROUP
    cdef int64_t unit, region, image, first, i, j, c, row, at, top, bottom, left, right
    cdef const floating* data = <floating*>call.data[0]
    cdef const int64_t* rows
    cdef const int64_t* columns
    cdef int64_t[GROUP] planes, best
    cdef int64_t* found[GROUP]
    cdef floating[GROUP] peaks, sums
    for unit in range(begin, end):
        region, first = unit // groups, unit % groups * GROUP
        image = (<int64_t*>call.data[1])[region]
        rows, columns = <int64_t*>call.data[2] + 2 * down * region, <int64_t*>call.data[3] + 2 * across * region
        for c in range(GROUP):  # the last channel fills up its group
            planes[c] = (within(image, images) * channels + min(first + c, channels - 1)) * height * width
            found[c] = <int64_t*>call.data[4] + (region * channels + min(first + c, channels - 1)) * down * across
        for i in range(down):
            top, bottom = within(rows[2 * i], height), within(rows[2 * i + 1], height)
            for j in range(across):
                left, right = within(columns[2 * j], width), within(columns[2 * j + 1], width)
                if not (0 <= image < images and top < bottom and left < right):
                    for c in range(GROUP):
                        found[c][i * across + j] = -1
                    continue
                for c in range(GROUP):
                    best[c], peaks[c], sums[c] = top * width + left, -INFINITY, 0
                for row in range(top, bottom):
                    for at in range(row * width + left, row * width + right):
                        for c in range(GROUP):
                            best[c] += (at - best[c]) & -<int64_t>(data[planes[c] + at] > peaks[c])
                            peaks[c] = max(peaks[c], data[planes[c] + at])
                            sums[c] += data[planes[c] + at]
                for c in range(GROUP):
                    if sums[c] != sums[c]:  # a cheap sign that there may be a NaN
                        for row in range(bottom - 1, top - 1, -1):
                            for at in range(row * width + right - 1, row * width + left - 1, -1):
                                best[c] = at if isnan(data[planes[c] + at]) else best[c]
                    found[c][i * across + j] = planes[c] + best[c]
    return NULL


CHANNELS = GROUP
LOCATE = {"float32": portable(locate[float], 0), "float64": portable(locate[double], 0)}
