# The two routines that convolutions and recurrences are made of. Strides and offsets count elements.

from libc.stdint cimport int64_t


cdef enum:
    PANEL = 256  # bytes: the widest right operand of `multiply`
    DEPTH = 256  # rows of a panel that stay in the cache together

cdef struct Scattered:
    # Element (i, j) is at data[row i + column j], where each is looked up in its table or, without one, is a multiple
    # of its stride. With tables, the windows of an image are a matrix that is never built.
    void* data
    const int64_t* rows
    int64_t row_stride
    const int64_t* columns
    int64_t column_stride

cdef struct Rows:
    void* data
    int64_t stride


# result = initial + left @ panel, where `initial` may be `result`, or have no data. The rows of all but `left` are
# read and written in whole lines. Each element is summed in order of depth, however the rows are cut.
cdef void multiply(
    int itemsize, Rows result, Rows initial, Scattered left, Rows panel, int64_t rows, int64_t depth, int64_t columns
) noexcept nogil

# target[j, i] = source[i, j]. Touches nothing beyond those elements.
cdef void transpose(int itemsize, Rows target, Rows source, int64_t rows, int64_t columns) noexcept nogil
