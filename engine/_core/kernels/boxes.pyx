"""The greedy choices of object detection. A unit is one image, and a box is its left, top, right and bottom."""

from cython cimport floating
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport portable, widest


cdef enum:
    LANES = 64

# Boxes and their labels, laid out to be compared with another box on whole vectors.
cdef struct Batch:
    double[5][LANES] columns

cdef struct Offer:
    int64_t anchor  # the best that was free when an object last looked, or -1 if it wants none
    double overlap


cdef inline floating area(floating left, floating top, floating right, floating bottom) noexcept nogil:
    return max(right - left, <floating>0) * max(bottom - top, <floating>0)


cdef inline floating overlap(const floating* a, const floating* b) noexcept nogil:
    """Intersection over union. It may be NaN, which then exceeds no threshold."""
    cdef floating both = area(max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3]))
    return both / (area(a[0], a[1], a[2], a[3]) + area(b[0], b[1], b[2], b[3]) - both)


cdef inline bint suppresses(const Batch* kept, int64_t count, const double* box, double threshold) noexcept nogil:
    cdef double[4] other
    cdef int64_t found = 0, i, side
    for i in range(count):
        for side in range(4):
            other[side] = kept.columns[side][i]
        found |= (kept.columns[4][i] == box[4]) & (overlap(other, box) > threshold)
    return found


cdef const char* suppress(Call* call, int64_t begin, int64_t end, int _variant) noexcept nogil:
    """Operands: boxes, best first and each followed by its label, whether each is valid, the threshold, and the places
    of those kept and then -1s. Params: boxes. Scratch: Batches with room for all.
    """
    cdef int64_t count = call.params[0], image, i, j, kept
    cdef double threshold = (<double*>call.data[2])[0]
    cdef Batch* batches = <Batch*>call.scratch
    cdef const double* boxes
    cdef double[5] box  # a copy, which stays in registers
    cdef int64_t* places
    for image in range(begin, end):
        boxes, places, kept = <double*>call.data[0] + 5 * image * count, <int64_t*>call.data[3] + image * count, 0
        for i in range(count):
            places[i] = -1
            if (<uint8_t*>call.data[1])[image * count + i]:
                memcpy(box, boxes + 5 * i, sizeof(box))
                for j in range((kept + LANES - 1) // LANES):
                    if suppresses(batches + j, min(kept - j * LANES, <int64_t>LANES), box, threshold):
                        break
                else:
                    for j in range(5):
                        batches[kept // LANES].columns[j][kept % LANES] = box[j]
                    places[kept] = i
                    kept += 1
    return NULL


cdef const char* match(Call* call, int64_t begin, int64_t end) noexcept nogil:
    """Operands: flat positions of pairs, best first, whether each is valid, each row's column, and each column's row;
    -1 for none. Params: rows, columns, the most matches.
    """
    cdef int64_t rows = call.params[0], columns = call.params[1], image, i, row, column, left
    cdef int64_t* of_row
    cdef int64_t* of_column
    for image in range(begin, end):
        of_row, of_column = <int64_t*>call.data[2] + image * rows, <int64_t*>call.data[3] + image * columns
        left = call.params[2]
        for i in range(rows):
            of_row[i] = -1
        for i in range(columns):
            of_column[i] = -1
        for i in range(image * rows * columns, (image + 1) * rows * columns):
            if not left or not (<uint8_t*>call.data[1])[i]:
                break
            row, column = (<int64_t*>call.data[0])[i] // columns, (<int64_t*>call.data[0])[i] % columns
            if of_row[row] < 0 and of_column[column] < 0:
                of_row[row], of_column[column], left = column, row, left - 1
    return NULL


cdef inline Offer best_free(
    const floating* box, const floating* anchors, const int64_t* matched, int64_t count, floating least
) noexcept nogil:
    cdef int64_t best = -1, i
    cdef floating share
    for i in range(count):
        share = overlap(anchors + 4 * i, box)
        if share > least and matched[i] < 0:
            best, least = i, share
    return Offer(best, least)


cdef inline int64_t best_offer(const Offer* offers, int64_t count) noexcept nogil:
    """Ties go to the first anchor and then the first object, as in `match`. -1 if no offer is left."""
    cdef int64_t best = -1, i
    for i in range(count):
        if offers[i].anchor >= 0 and (
            best < 0 or offers[i].overlap > offers[best].overlap
            or (offers[i].overlap == offers[best].overlap and offers[i].anchor < offers[best].anchor)
        ):
            best = i
    return best


cdef const char* match_anchors(Call* call, int64_t begin, int64_t end, int _v, floating* _f) noexcept nogil:
    """`match` by overlap, with no table of all pairs and no work for the rows that pad an image's objects.

    Operands: anchors, objects, how many each image has, and the overlap that a match must exceed. Then for each anchor
    its match or -1, the object that it overlaps most, and by how much. Params: anchors, rows. Scratch: a row's Offer.
    """
    cdef int64_t count = call.params[0], rows = call.params[1], image, present, i, j
    cdef const floating* anchors = <floating*>call.data[0]
    cdef const floating* objects
    cdef floating least = (<floating*>call.data[3])[0], share
    cdef Offer* offers = <Offer*>call.scratch
    cdef int64_t* matched
    cdef int64_t* nearest
    cdef floating* closest
    for image in range(begin, end):
        objects, present = <floating*>call.data[1] + 4 * image * rows, (<int64_t*>call.data[2])[image]
        matched, nearest = <int64_t*>call.data[4] + image * count, <int64_t*>call.data[5] + image * count
        closest = <floating*>call.data[6] + image * count
        for i in range(count):
            matched[i], nearest[i], closest[i] = -1, 0, 0
        for j in range(present):
            offers[j] = best_free(objects + 4 * j, anchors, matched, count, least)
            for i in range(count):
                share = overlap(anchors + 4 * i, objects + 4 * j)
                if share > closest[i]:
                    nearest[i], closest[i] = j, share
        while (j := best_offer(offers, present)) >= 0:
            if matched[offers[j].anchor] < 0:
                matched[offers[j].anchor] = j
                offers[j].anchor = -1
            else:  # another object has taken it since
                offers[j] = best_free(objects + 4 * j, anchors, matched, count, least)
    return NULL


BATCH = LANES
SUPPRESS = widest(suppress, 0)
MATCH = <size_t>match
MATCH_ANCHORS = {"float32": portable(match_anchors[float], 0), "float64": portable(match_anchors[double], 0)}
