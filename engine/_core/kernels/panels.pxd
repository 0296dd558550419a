# The routines that products, convolutions and recurrences are made of. Strides and offsets count elements.

from libc.stdint cimport int64_t

from engine._core.kernels.stages cimport Epilogue
from engine._core.kernels.vectors cimport LINE, prefetch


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

cdef struct Upcoming:
    # Rows of memory that will be read soon. They are fetched a line at a time, amid arithmetic that hides the wait.
    # These count bytes.
    const char* row
    int64_t stride
    int64_t rows
    int64_t length
    int64_t done  # of this row


cdef inline void fetch_line(Upcoming* u) noexcept nogil:
    if u.rows:
        prefetch(u.row + u.done, 0, 2)
        u.done += LINE
        if u.done >= u.length:
            u.row, u.rows, u.done = u.row + u.stride, u.rows - 1, 0


# result = initial + left @ panel, where `initial` may be `result`, or have no data. The rows of all but `left` are
# read and written in whole lines. Each element is summed in order, DEPTH terms at a time, however the rows are cut.
cdef void multiply(
    int itemsize, Rows result, Rows initial, Scattered left, Rows panel, int64_t rows, int64_t depth, int64_t columns
) noexcept nogil

# The same, while what is upcoming is fetched. Returns what is left of that.
cdef Upcoming multiply_fetching(
    int itemsize, Rows result, Rows initial, Scattered left, Rows panel, int64_t rows, int64_t depth, int64_t columns,
    Upcoming upcoming
) noexcept nogil

# The first column of result = left @ vector.
cdef void dot_rows(int itemsize, Rows result, Rows left, void* vector, int64_t rows, int64_t depth) noexcept nogil

# target[j, i] = source[i, j]. Touches nothing beyond those elements.
cdef void transpose(int itemsize, Rows target, Rows source, int64_t rows, int64_t columns) noexcept nogil

# target[i, j] = source[i, j], likewise.
cdef void copy_rows(int itemsize, Rows target, Rows source, int64_t rows, int64_t columns) noexcept nogil

# `transpose` into a part of the result, through its epilogue. Each row of the target lies in the next plane, and
# `plane` counts those of the result before the first.
cdef void finish(
    int itemsize, const Epilogue* epilogue, int64_t plane, Rows target, Rows source, int64_t rows, int64_t columns
) noexcept nogil

# `multiply` into planes of the result, likewise, for a whole panel of at most DEPTH rows.
cdef void multiply_planes(
    int itemsize, const Epilogue* epilogue, int64_t plane, Rows target, Rows initial, Rows left, Rows panel,
    int64_t planes, int64_t depth, Upcoming upcoming
) noexcept nogil

# `finish` for a source that has a row for each plane already.
cdef void finish_planes(
    int itemsize, const Epilogue* epilogue, int64_t plane, Rows target, Rows source, int64_t planes, int64_t length
) noexcept nogil
