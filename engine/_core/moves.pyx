"""Gathers the elements of an operand with any strides, and scatters them."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .copying cimport LINE, PIECE, copy_row
from .kernel cimport widest

cdef enum:
    FEW_ROWS = 8  # of those that are moved together
    MANY_ROWS = 256  # so that they stay in the first cache from one column to the next
    TINY_ROW = 16  # items
    TABLE = 128  # the most offsets in one


ctypedef fused Item:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef inline char* advance(char* at, int64_t* index, const int64_t* shape, const int64_t* strides,
                          int axis) noexcept nogil:
    """The address one step on along an axis, which carries into those before it."""
    while index[axis] + 1 == shape[axis]:
        at -= index[axis] * strides[axis]
        index[axis] = 0
        axis -= 1
    index[axis] += 1
    return at + strides[axis]


cdef inline void gather_items(Item* tile, const char* at, int64_t stride, int64_t length) noexcept nogil:
    cdef int64_t i
    for i in range(length):
        tile[i] = (<const Item*>(at + i * stride))[0]


cdef inline void scatter_items(const Item* tile, char* at, int64_t stride, int64_t length) noexcept nogil:
    cdef int64_t i = 0, k
    while i + 4 <= length:  # single stores leave the loop's own work as the limit
        for k in range(4):
            (<Item*>(at + (i + k) * stride))[0] = tile[i + k]
        i += 4
    for k in range(i, length):
        (<Item*>(at + k * stride))[0] = tile[k]


cdef inline void fill_row(Item* tile, Item item, int64_t length) noexcept nogil:
    """At least PIECE bytes."""
    cdef int64_t done = 0, step = PIECE // sizeof(Item), i
    cdef Item[PIECE] piece
    for i in range(step):
        piece[i] = item
    while done + step < length:
        memcpy(tile + done, piece, PIECE)
        done += step
    memcpy(tile + length - step, piece, PIECE)


cdef inline void move_row(char* tile, char* at, int64_t size, bint scatter) noexcept nogil:
    copy_row(at if scatter else tile, tile if scatter else at, size)


cdef inline void repeat_row(Item* tile, int64_t length, int64_t total) noexcept nogil:
    """The tile's first `length` items, over and over."""
    while length < total:
        memcpy(tile + length, tile, min(length, total - length) * sizeof(Item))
        length *= 2


cdef inline int64_t stretch_items(Item* tile, const char* at, int64_t step, int64_t rows, int64_t length,
                                  int size) noexcept nogil:
    """Fills rows of up to `size` bytes with one store each, which spills into the next. Returns how many fitted."""
    cdef int64_t lanes = size // sizeof(Item), row, i
    cdef Item[LINE] piece
    rows = max(rows - (lanes - 1) // length, 0)
    for row in range(rows):
        for i in range(lanes):
            piece[i] = (<const Item*>(at + row * step))[0]
        memcpy(tile + row * length, piece, size)
    return rows


cdef inline void move_short_rows(Item* tile, char* at, int64_t step, int64_t rows, int64_t stride, int64_t length,
                                 bint scatter) noexcept nogil:
    """Rows that are `step` bytes apart. They are too short to repay a loop each."""
    cdef int64_t done = 0, size = length * sizeof(Item), column, row
    if not scatter and step == 0:
        gather_items(tile, at, stride, length)
        repeat_row(tile, length, rows * length)
        return
    if stride == sizeof(Item) and size >= PIECE:
        for row in range(rows):
            move_row(<char*>tile + row * size, at + row * step, size, scatter)
        return
    if not scatter and stride == 0:
        if size <= PIECE:
            done = stretch_items(tile, at, step, rows, length, PIECE)
        elif size <= LINE:
            done = stretch_items(tile, at, step, rows, length, LINE)
    for column in range(length):
        if scatter:
            for row in range(done, rows):
                (<Item*>(at + row * step + column * stride))[0] = tile[row * length + column]
        else:
            for row in range(done, rows):
                tile[row * length + column] = (<Item*>(at + row * step + column * stride))[0]


cdef inline bint has_short_rows(const int64_t* shape, const int64_t* strides, int inner, int itemsize) noexcept nogil:
    if not inner or shape[inner - 1] < FEW_ROWS or shape[inner] >= LONG_ROW:
        return False
    if strides[inner - 1] == 0 or strides[inner] == itemsize:
        return True
    return shape[inner] * itemsize <= LINE if strides[inner] == 0 else shape[inner] < FEW_ROWS


cdef widest move_items(Item* tile, char* at, const int64_t* shape, const int64_t* strides, const int64_t* start,
                       int dimensions, int64_t count, bint scatter) noexcept nogil:
    cdef int64_t index[DIMENSIONS]
    cdef int inner = dimensions - 1
    cdef int64_t length, stride = strides[inner], column = start[inner], rows
    cdef bint short_rows = has_short_rows(shape, strides, inner, sizeof(Item))
    memcpy(index, start, dimensions * sizeof(int64_t))
    while True:
        length = min(count, shape[inner] - column)
        if short_rows and length == shape[inner]:
            rows = min(count // length, shape[inner - 1] - index[inner - 1], <int64_t>MANY_ROWS)
            move_short_rows(tile, at, strides[inner - 1], rows, stride, length, scatter)
            index[inner - 1] += rows - 1
            at += (rows - 1) * strides[inner - 1]
            length *= rows
        elif stride == sizeof(Item) and length * stride >= PIECE:
            move_row(<char*>tile, at, length * stride, scatter)
        elif scatter:
            scatter_items(tile, at, stride, length)
        elif stride == 0 and length * <int64_t>sizeof(Item) >= PIECE:
            fill_row(tile, (<Item*>at)[0], length)
        elif stride == -<int64_t>sizeof(Item):  # compilers vectorise the strides that they know
            gather_items(tile, at, -<int64_t>sizeof(Item), length)
        elif stride == 2 * sizeof(Item):
            gather_items(tile, at, 2 * sizeof(Item), length)
        else:
            gather_items(tile, at, stride, length)
        tile += length
        count -= length
        if not count:
            return
        at, column = advance(at - column * stride, index, shape, strides, inner - 1), 0


cdef inline int tabled_axis(const int64_t* shape, const int64_t* strides, int inner, int itemsize,
                            int64_t count) noexcept nogil:
    """The first of the last few axes, if they are all so short that a table of their offsets pays. Otherwise 0."""
    cdef int64_t size = shape[inner]
    cdef int axis = inner
    cdef bint by_vectors = strides[inner] == itemsize and size * itemsize >= PIECE
    if size >= TINY_ROW or (by_vectors and has_short_rows(shape, strides, inner, itemsize)):
        return 0
    while axis > 1 and size * shape[axis - 1] <= min(<int64_t>TABLE, count // 8):
        axis -= 1
        size *= shape[axis]
    return axis if axis < inner else 0


cdef void move_by_table(Item* tile, char* at, const int64_t* shape, const int64_t* strides, const int64_t* start,
                        int dimensions, int first_axis, int64_t count, bint scatter) noexcept nogil:
    cdef int64_t index[DIMENSIONS]
    cdef int64_t offsets[TABLE]
    cdef int64_t size = 1, first = 0, end, i
    cdef int axis
    offsets[0] = 0
    for axis in reversed(range(first_axis, dimensions)):
        for i in range(size, size * shape[axis]):
            offsets[i] = offsets[i - size] + strides[axis]
        first += start[axis] * size
        size *= shape[axis]
    memcpy(index, start, dimensions * sizeof(int64_t))
    at -= offsets[first]
    while True:
        end = min(size, first + count)
        if scatter:
            for i in range(first, end):
                (<Item*>(at + offsets[i]))[0] = tile[i - first]
        else:
            for i in range(first, end):
                tile[i - first] = (<Item*>(at + offsets[i]))[0]
        tile, count, first = tile + end - first, count - (end - first), 0
        if not count:
            return
        at = advance(at, index, shape, strides, first_axis - 1)


cdef inline void move_any(Item* tile, char* at, const int64_t* shape, const int64_t* strides, const int64_t* start,
                          int dimensions, int64_t count, bint scatter) noexcept nogil:
    cdef int axis = tabled_axis(shape, strides, dimensions - 1, sizeof(Item), count)
    if axis:
        move_by_table(tile, at, shape, strides, start, dimensions, axis, count, scatter)
    else:
        move_items(tile, at, shape, strides, start, dimensions, count, scatter)


cdef void move(char* tile, int itemsize, char* at, const int64_t* shape, const int64_t* strides, const int64_t* start,
               int dimensions, int64_t count, bint scatter) noexcept nogil:
    if itemsize == 4:
        move_any(<uint32_t*>tile, at, shape, strides, start, dimensions, count, scatter)
    elif itemsize == 8:
        move_any(<uint64_t*>tile, at, shape, strides, start, dimensions, count, scatter)
    elif itemsize == 2:
        move_any(<uint16_t*>tile, at, shape, strides, start, dimensions, count, scatter)
    else:
        move_any(<uint8_t*>tile, at, shape, strides, start, dimensions, count, scatter)
