"""The greedy choices of object detection. Candidates come sorted, best first, and a unit is one image."""

from libc.stdint cimport int64_t, uint8_t

from engine._core.kernel cimport Call


cdef struct Box:
    double left, top, right, bottom, label


cdef inline double area(const Box* box) noexcept nogil:
    return max(box.right - box.left, 0.0) * max(box.bottom - box.top, 0.0)


cdef inline bint suppresses(const Box* a, const Box* b, double threshold) noexcept nogil:
    cdef Box both = Box(max(a.left, b.left), max(a.top, b.top), min(a.right, b.right), min(a.bottom, b.bottom), 0)
    return a.label == b.label and area(&both) / (area(a) + area(b) - area(&both)) > threshold


cdef const char* suppress(Call* call, int64_t begin, int64_t end) noexcept nogil:
    """Operands: boxes, whether each is valid, the threshold, the places of those kept and then -1s. Params: boxes."""
    cdef int64_t count = call.params[0], image, i, j, kept
    cdef double threshold = (<double*>call.data[2])[0]
    cdef const Box* boxes
    cdef int64_t* places
    for image in range(begin, end):
        boxes, places, kept = <Box*>call.data[0] + image * count, <int64_t*>call.data[3] + image * count, 0
        for i in range(count):
            places[i] = -1
            if (<uint8_t*>call.data[1])[image * count + i]:
                for j in range(kept):
                    if suppresses(&boxes[places[j]], &boxes[i], threshold):
                        break
                else:
                    places[kept] = i
                    kept += 1
    return NULL


cdef const char* match(Call* call, int64_t begin, int64_t end) noexcept nogil:
    """Operands: flat positions of pairs, whether each is valid, each row's column, each column's row; -1 for none.

    Params: rows, columns, the most matches.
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


SUPPRESS = <size_t>suppress
MATCH = <size_t>match
