# Strides count bytes. `start` is the index of the first of `count` consecutive elements, and `at` its address.

from libc.stdint cimport int64_t


cdef enum:
    LONG_ROW = 48  # shorter rows are gathered several to a tile
    DIMENSIONS = 32


cdef inline char* locate(char* base, const int64_t* strides, const int64_t* index, int dimensions) noexcept nogil:
    cdef int axis
    for axis in range(dimensions):
        base += index[axis] * strides[axis]
    return base


# Copies those elements to a tile without gaps or, with `scatter`, from it.
cdef void move(char* tile, int itemsize, char* at, const int64_t* shape, const int64_t* strides, const int64_t* start,
               int dimensions, int64_t count, bint scatter) noexcept nogil
