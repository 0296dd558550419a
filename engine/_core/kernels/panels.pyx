"""A register-blocked product with a narrow panel, and a transposition.

BLAS would want a convolution's windows copied out, and would pack both operands again at each call. Here the left
operand is read where it lies, one element at a time, and only the panel needs a layout.
"""

from cython cimport floating

from engine._core.kernels.vectors cimport (
    LINE, Bytes16, Bytes32, Bytes64, Vector, fastest, load, store, width, zero, zip
)


cdef struct Operands:
    Rows result
    Rows initial
    Scattered left
    Rows right
    int64_t depth
    int64_t columns

ctypedef const char* (*Routine)(Operands*, int64_t, int64_t) noexcept nogil

# 0, 1, 2, ...: the table of an axis that has a stride.
cdef int64_t[DEPTH] counting = range(DEPTH)


cdef inline void multiply_tile(
    Operands* p, int64_t row, int64_t end, int64_t column, int height, int vectors, floating* _f, width* w
) noexcept nogil:
    """`height` x `vectors` sums, which stay in registers. Rows from `end` on repeat the last, and are not stored."""
    cdef int64_t lanes = sizeof(width) // sizeof(floating), own, offset, d
    cdef int r, v
    cdef Vector[floating, width] sums[24]
    cdef Vector[floating, width] factors[4]
    cdef const floating* left[8]
    cdef const floating* right = <floating*>p.right.data + column
    for r in range(height):
        own = min(row + r, end - 1)
        left[r] = <const floating*>p.left.data + (p.left.rows[own] if p.left.rows else own * p.left.row_stride)
        for v in range(vectors):
            zero(&sums[r * vectors + v])
    if p.initial.data:
        for r in range(height):
            offset = min(row + r, end - 1) * p.initial.stride + column
            for v in range(vectors):
                sums[r * vectors + v] = load(<floating*>p.initial.data + offset + v * lanes, w)
    for d in range(p.depth):
        offset = p.left.columns[d] * p.left.column_stride
        for v in range(vectors):
            factors[v] = load(right + v * lanes, w)
        for r in range(height):
            for v in range(vectors):
                sums[r * vectors + v] = sums[r * vectors + v] + factors[v] * left[r][offset]
        right += p.right.stride
    cdef floating* result = <floating*>p.result.data + row * p.result.stride + column
    cdef int64_t stride = p.result.stride
    for r in range(height):
        if row + r < end:
            for v in range(vectors):
                store(result + r * stride + v * lanes, sums[r * vectors + v], w)


cdef inline void multiply_strip(
    Operands* p, int64_t row, int64_t end, int64_t column, int tall, int low, int vectors, floating* f, width* w
) noexcept nogil:
    while end - row > tall - low:
        multiply_tile(p, row, end, column, tall, vectors, f, w)
        row += tall
    while row < end:
        multiply_tile(p, row, end, column, low, vectors, f, w)
        row += low


cdef const char* multiply_rows(Operands* p, int64_t begin, int64_t end, int _v, floating* f, width* w) noexcept nogil:
    cdef int64_t lanes = sizeof(width) // sizeof(floating), column = 0, vectors
    while column < p.columns:
        # The widest vectors come with 32 registers, and the others may have 16.
        vectors = min((p.columns - column + lanes - 1) // lanes, 4 if width is Bytes64 else 2)
        if width is Bytes64 and vectors == 4:
            multiply_strip(p, begin, end, column, 6, 2, 4, f, w)
        elif width is Bytes64 and vectors == 3:
            multiply_strip(p, begin, end, column, 6, 3, 3, f, w)
        elif vectors == 2:
            multiply_strip(p, begin, end, column, 8 if width is Bytes64 else 6, 4 if width is Bytes64 else 3, 2, f, w)
        else:
            multiply_strip(p, begin, end, column, 8, 4, 1, f, w)
        column += vectors * lanes
    return NULL


cdef inline void transpose_square(
    floating* target, int64_t target_stride, const floating* source, int64_t source_stride, width* w
) noexcept nogil:
    cdef int lanes = sizeof(width) // sizeof(floating), i, done = 1
    cdef Vector[floating, width] rows[16]
    cdef Vector[floating, width] zipped[16]
    for i in range(lanes):
        rows[i] = load(source + i * source_stride, w)
    while done < lanes:
        for i in range(lanes // 2):
            zip(&zipped[2 * i], 0, rows[i], rows[i + lanes // 2])
            zip(&zipped[2 * i + 1], 1, rows[i], rows[i + lanes // 2])
        for i in range(lanes):
            rows[i] = zipped[i]
        done *= 2
    for i in range(lanes):
        store(target + i * target_stride, rows[i], w)


cdef inline bint transpose_by_squares(Operands* p, int64_t rows, floating* _f, width* w) noexcept nogil:
    """False if no square fits. The last ones overlap their neighbours."""
    cdef int64_t lanes = sizeof(width) // sizeof(floating), columns = p.columns, down, across, i, j
    cdef int64_t target_stride = p.result.stride, source_stride = p.right.stride
    cdef floating* target = <floating*>p.result.data
    cdef const floating* source = <floating*>p.right.data
    if rows < lanes or columns < lanes:
        return False
    for down in range((rows + lanes - 1) // lanes):
        i = min(down * lanes, rows - lanes)
        for across in range((columns + lanes - 1) // lanes):
            j = min(across * lanes, columns - lanes)
            transpose_square(
                target + j * target_stride + i, target_stride, source + i * source_stride + j, source_stride, w
            )
    return True


cdef const char* transpose_rows(Operands* p, int64_t _b, int64_t rows, int _v, floating* f, width* _w) noexcept nogil:
    cdef int64_t i, j
    if width is Bytes64 and transpose_by_squares(p, rows, f, <Bytes64*>NULL):
        return NULL
    if width is not Bytes16 and transpose_by_squares(p, rows, f, <Bytes32*>NULL):
        return NULL
    if not transpose_by_squares(p, rows, f, <Bytes16*>NULL):
        for i in range(rows):
            for j in range(p.columns):
                (<floating*>p.result.data)[j * p.result.stride + i] = (<floating*>p.right.data)[i * p.right.stride + j]
    return NULL


# For float32 and then float64.
cdef size_t[2] multipliers = [
    fastest(multiply_rows[float, Bytes16], multiply_rows[float, Bytes32], multiply_rows[float, Bytes64], 0),
    fastest(multiply_rows[double, Bytes16], multiply_rows[double, Bytes32], multiply_rows[double, Bytes64], 0),
]
cdef size_t[2] transposers = [
    fastest(transpose_rows[float, Bytes16], transpose_rows[float, Bytes32], transpose_rows[float, Bytes64], 0),
    fastest(transpose_rows[double, Bytes16], transpose_rows[double, Bytes32], transpose_rows[double, Bytes64], 0),
]


cdef void multiply(
    int itemsize, Rows result, Rows initial, Scattered left, Rows panel, int64_t rows, int64_t depth, int64_t columns
) noexcept nogil:
    cdef Operands p = Operands(result, initial, left, panel, 0, columns)
    cdef int64_t done = 0
    while done < depth:
        p.depth = min(<int64_t>DEPTH, depth - done)
        p.right.data = <char*>panel.data + done * panel.stride * itemsize
        if left.columns:
            p.left.columns, p.left.column_stride = left.columns + done, 1
        else:
            p.left.columns, p.left.data = counting, <char*>left.data + done * left.column_stride * itemsize
        (<Routine>multipliers[itemsize // 8])(&p, 0, rows)
        p.initial = result
        done += DEPTH


cdef void transpose(int itemsize, Rows target, Rows source, int64_t rows, int64_t columns) noexcept nogil:
    cdef Operands p
    p.result, p.right, p.columns = target, source, columns
    (<Routine>transposers[itemsize // 8])(&p, 0, rows)


LINE_BYTES, PANEL_BYTES, PANEL_DEPTH = LINE, PANEL, DEPTH
