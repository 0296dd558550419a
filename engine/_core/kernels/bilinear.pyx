"""Reading planes between their pixels, and its transpose. engine/_ops/primitives/bilinear.py describes the arrays."""

from cython cimport floating
from libc.math cimport floor
from libc.stdint cimport int64_t
from libc.string cimport memset

from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport widest


cdef enum:
    READ
    SPREAD

cdef enum:
    MARGIN = 2  # zeros on each side of a plane: both neighbours of a point that is far outside
    TILE = 256  # points whose weights are worked out together
    PLANES = 16  # the most that then use them

cdef struct Sampling:
    int64_t channels
    int64_t points
    int64_t[2] lengths  # width and height, with the margins
    int64_t[2] slopes  # along each, whether the derivative is wanted


cdef inline void weigh(
    const Sampling* s, int axis, const floating* places, int64_t count, int64_t* starts, floating* low, floating* high
) noexcept nogil:
    """The weights of the pixels before and after each place. Moves `starts` to the first of them."""
    cdef int64_t step = s.lengths[0] if axis else 1, last = s.lengths[axis] - 2 * MARGIN, i
    cdef bint slope = s.slopes[axis]
    cdef floating place, pixel, least = -MARGIN, most = last
    for i in range(count):
        place = places[i] if places[i] > least else least  # NaN too
        place = place if place < most else most
        pixel = <floating>floor(place)
        starts[i] += (min(<int64_t>pixel, last) + MARGIN) * step  # `most` may have been rounded up
        high[i] = <floating>1 if slope else place - pixel
        low[i] = <floating>-1 if slope else <floating>1 - (place - pixel)


cdef const char* sample(Call* call, int64_t begin, int64_t end, int way, floating* _f) noexcept nogil:
    """A unit is a plane. Operands: the places, then the planes and the values, or the reverse to spread."""
    cdef const Sampling* s = <const Sampling*>call.params
    cdef floating** data = <floating**>call.data
    cdef int64_t width = s.lengths[0], size = width * s.lengths[1], last, done, count, unit, i
    cdef int64_t[TILE] starts
    cdef floating[TILE] left, right, top, bottom
    cdef floating* places
    cdef floating* plane
    cdef floating* values
    cdef floating* at
    cdef floating above, below
    while begin < end:
        last = min(begin + PLANES, begin - begin % s.channels + s.channels, end)
        places, done = data[0] + begin // s.channels * 2 * s.points, 0
        if way == SPREAD:
            memset(data[2] + begin * size, 0, (last - begin) * size * sizeof(floating))
        while done < s.points:
            count = min(<int64_t>TILE, s.points - done)
            memset(starts, 0, sizeof(starts))
            weigh(s, 0, places + done, count, &starts[0], &left[0], &right[0])
            weigh(s, 1, places + s.points + done, count, &starts[0], &top[0], &bottom[0])
            for unit in range(begin, last):
                plane = data[1 if way == READ else 2] + unit * size
                values = data[2 if way == READ else 1] + unit * s.points + done
                for i in range(count):
                    at = plane + starts[i]
                    if way == READ:
                        above = at[0] * left[i] + at[1] * right[i]
                        below = at[width] * left[i] + at[width + 1] * right[i]
                        values[i] = above * top[i] + below * bottom[i]
                    else:
                        above, below = values[i] * top[i], values[i] * bottom[i]
                        at[0] += above * left[i]
                        at[width] += below * left[i]
                        at[1] += above * right[i]
                        at[width + 1] += below * right[i]
            done += count
        begin = last
    return NULL


MARGIN_PIXELS = MARGIN
KERNELS = {
    "float32": {"read": widest(sample[float], READ), "spread": widest(sample[float], SPREAD)},
    "float64": {"read": widest(sample[double], READ), "spread": widest(sample[double], SPREAD)},
}
