"""Finding the first maximum, or the first NaN, in each cell of a region. A unit is one channel of one region."""

from cython cimport floating
from libc.stdint cimport int64_t

from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport portable


cdef inline int64_t within(int64_t position, int64_t length) noexcept nogil:
    return min(max(position, 0), length)


cdef const char* locate(Call* call, int64_t begin, int64_t end, int _v, floating* _f) noexcept nogil:
    """Operands: the images, and as int64 each region's image, (start, stop) of its cells' rows, and of their columns.

    Writes each cell's flat position in the images, or -1 if it is empty. Params: the images' shape, the cells'.
    """
    cdef int64_t images = call.params[0], channels = call.params[1], height = call.params[2], width = call.params[3]
    cdef int64_t down = call.params[4], across = call.params[5]
    cdef int64_t unit, region, image, plane, i, j, row, at, best, left, right
    cdef const floating* data = <floating*>call.data[0]
    cdef floating peak = 0
    cdef const int64_t* rows
    cdef const int64_t* columns
    for unit in range(begin, end):
        region = unit // channels
        image = (<int64_t*>call.data[1])[region]
        rows, columns = <int64_t*>call.data[2] + 2 * down * region, <int64_t*>call.data[3] + 2 * across * region
        for i in range(down):
            for j in range(across):
                best = -1
                if 0 <= image < images:
                    plane = (image * channels + unit % channels) * height * width
                    left, right = within(columns[2 * j], width), within(columns[2 * j + 1], width)
                    for row in range(within(rows[2 * i], height), within(rows[2 * i + 1], height)):
                        for at in range(plane + row * width + left, plane + row * width + right):
                            if best < 0 or (not data[at] <= peak and peak == peak):
                                best, peak = at, data[at]
                (<int64_t*>call.data[4])[(unit * down + i) * across + j] = best
    return NULL


LOCATE = {"float32": portable(locate[float], 0), "float64": portable(locate[double], 0)}
