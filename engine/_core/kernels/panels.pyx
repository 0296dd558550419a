"""A register-blocked product with a narrow panel, and a transposition.

BLAS would want a convolution's windows copied out, and would pack both operands again at each call. Here the left
operand is read where it lies, one element at a time, and only the panel needs a layout.
"""

from cython cimport floating
from libc.string cimport memcpy

from engine._core.kernels.stages cimport (
    ADD, ARRAY, BITS, CHANNELS, MAXIMUM, MINIMUM, MULTIPLY, SUBTRACT, Patch, apply_stages
)
from engine._core.kernels.vectors cimport (
    LINE, Bytes16, Bytes32, Bytes64, Vector, fastest, fill, load, store, width, zip
)


cdef struct Transposition:
    Rows target
    Rows source
    int64_t columns
    Epilogue epilogue
    int64_t channel  # of the first column

cdef struct Operands:
    Rows result
    Rows initial
    Scattered left
    Rows right
    int64_t depth
    int64_t columns
    Upcoming upcoming
    const Epilogue* epilogue  # only for a variant that finishes
    int64_t channel  # of the first row

ctypedef const char* (*Multiplier)(Operands*, int64_t, int64_t) noexcept nogil
ctypedef const char* (*Transposer)(Transposition*, int64_t, int64_t) noexcept nogil

# 0, 1, 2, ...: the table of an axis that has a stride.
cdef int64_t[DEPTH] counting = range(DEPTH)


cdef inline void add_products(
    const Operands* p, int64_t d, Vector[floating, width]* sums, const floating** left, const floating* right,
    int height, int vectors, width* w
) noexcept nogil:
    cdef int64_t lanes = sizeof(width) // sizeof(floating), offset = p.left.columns[d] * p.left.column_stride
    cdef int r, v
    cdef Vector[floating, width] factors[4]
    for v in range(vectors):
        factors[v] = load(right + d * p.right.stride + v * lanes, w)
    for r in range(height):
        for v in range(vectors):
            sums[r * vectors + v] = sums[r * vectors + v] + factors[v] * left[r][offset]


cdef inline void finish_column(
    const Epilogue* epilogue, Patch patch, const Vector[floating, width]* sums, int v, int vectors, floating* f,
    width* w
) noexcept nogil:
    cdef floating* target = <floating*>patch.target + v * (sizeof(width) // sizeof(floating))
    cdef Vector[floating, width] column[8]
    cdef int r
    if v < vectors:
        patch.target = target
        for r in range(patch.height):
            column[r] = sums[r * vectors + v]
        apply_stages(epilogue, &column[0], patch, f, w)
        for r in range(patch.height):
            if r < patch.planes:
                store(target + r * patch.stride, column[r], w)


cdef inline void multiply_tile(
    Operands* p, int64_t row, int64_t end, int64_t column, int height, int vectors, bint finishes, floating* f, width* w
) noexcept nogil:
    """`height` x `vectors` sums, which stay in registers. Rows from `end` on repeat the last, and are not stored."""
    cdef int64_t lanes = sizeof(width) // sizeof(floating), own, offset, d
    cdef int r, v
    cdef Upcoming upcoming = p.upcoming
    cdef Vector[floating, width] sums[24]
    cdef const floating* left[8]
    cdef const floating* right = <floating*>p.right.data + column
    for r in range(height):
        own = min(row + r, end - 1)
        left[r] = <const floating*>p.left.data + (p.left.rows[own] if p.left.rows else own * p.left.row_stride)
        for v in range(vectors):
            fill(&sums[r * vectors + v], 0)
    if upcoming.rows:
        for d in range(p.depth):
            fetch_line(&upcoming)
            add_products(p, d, &sums[0], &left[0], right, height, vectors, w)
        p.upcoming = upcoming
    else:
        for d in range(p.depth):
            add_products(p, d, &sums[0], &left[0], right, height, vectors, w)
    if p.initial.data:  # last, so that rounding does not build up over a long sum
        for r in range(height):
            offset = min(row + r, end - 1) * p.initial.stride + column
            for v in range(vectors):
                sums[r * vectors + v] = sums[r * vectors + v] + load(<floating*>p.initial.data + offset + v * lanes, w)
    cdef floating* result = <floating*>p.result.data + row * p.result.stride + column
    cdef int64_t stride = p.result.stride
    cdef Patch patch = Patch(result, stride, p.channel + row, height, min(height, end - row))
    if finishes:  # a loop here would not be unrolled, and would put the sums in memory
        finish_column(p.epilogue, patch, &sums[0], 0, vectors, f, w)
        finish_column(p.epilogue, patch, &sums[0], 1, vectors, f, w)
        finish_column(p.epilogue, patch, &sums[0], 2, vectors, f, w)
        finish_column(p.epilogue, patch, &sums[0], 3, vectors, f, w)
        return
    for r in range(height):
        if row + r < end:
            for v in range(vectors):
                store(result + r * stride + v * lanes, sums[r * vectors + v], w)


cdef inline void multiply_strip(
    Operands* p, int64_t row, int64_t end, int64_t column, int tall, int low, int vectors, bint finishes, floating* f,
    width* w
) noexcept nogil:
    while end - row > tall - low:
        multiply_tile(p, row, end, column, tall, vectors, finishes, f, w)
        row += tall
    if tall > 2 * low and end - row > low:
        multiply_tile(p, row, end, column, 2 * low, vectors, finishes, f, w)
    elif row < end:
        multiply_tile(p, row, end, column, low, vectors, finishes, f, w)


cdef const char* multiply_rows(
    Operands* p, int64_t begin, int64_t end, int finishes, floating* f, width* w
) noexcept nogil:
    cdef int64_t lanes = sizeof(width) // sizeof(floating), column = 0, vectors
    while column < p.columns:
        # The widest vectors come with 32 registers, and the others may have 16.
        vectors = min((p.columns - column + lanes - 1) // lanes, 4 if width is Bytes64 else 2)
        if finishes:  # the panel is whole
            vectors = 4 if width is Bytes64 else 2
        if width is Bytes64 and vectors == 4:
            multiply_strip(p, begin, end, column, 6, 2, 4, finishes, f, w)
        elif width is Bytes64 and vectors == 3:
            multiply_strip(p, begin, end, column, 8, 4, 3, finishes, f, w)
        elif width is Bytes64 and vectors == 2:
            multiply_strip(p, begin, end, column, 8, 4, 2, finishes, f, w)
        elif vectors == 2:
            multiply_strip(p, begin, end, column, 6, 3, 2, finishes, f, w)
        else:
            multiply_strip(p, begin, end, column, 8, 4, 1, finishes, f, w)
        column += vectors * lanes
    return NULL


cdef const char* dot_eights(Operands* p, int64_t row, int64_t end, int _v, floating* _f, width* w) noexcept nogil:
    """With vectors along the depth. Rows from `end` on repeat the last, and are not stored."""
    cdef int64_t lanes = sizeof(width) // sizeof(floating), whole = p.depth - p.depth % lanes, d
    cdef int r, lane
    cdef const floating* right = <floating*>p.right.data
    cdef const floating* left[8]
    cdef Vector[floating, width] sums[8]
    cdef Vector[floating, width] first, second
    cdef floating[64] halves
    cdef floating total
    while row < end:
        for r in range(8):
            left[r] = <floating*>p.left.data + min(row + r, end - 1) * p.left.row_stride
            fill(&sums[r], 0)
        for d in range(whole // lanes):
            for r in range(8):
                sums[r] = sums[r] + load(left[r] + d * lanes, w) * load(right + d * lanes, w)
        # Folding two vectors into one leaves their rows in alternate lanes.
        for r in range(4):
            zip(&first, 0, sums[r], sums[r + 4])
            zip(&second, 1, sums[r], sums[r + 4])
            store(&halves[0] + r * lanes, first + second, w)
        for r in range(min(8, end - row)):
            total = 0
            for lane in range(lanes // 2):
                total += halves[r % 4 * lanes + 2 * lane + r // 4]
            for d in range(whole, p.depth):
                total += left[r][d] * right[d]
            (<floating*>p.result.data)[(row + r) * p.result.stride] = total
        row += 8
    return NULL


cdef inline void transpose_square(
    const Transposition* p, int64_t row, int64_t column, floating* f, width* w
) noexcept nogil:
    cdef int lanes = sizeof(width) // sizeof(floating), i, done = 1
    cdef int64_t stride = p.target.stride
    cdef floating* target = <floating*>p.target.data + column * stride + row
    cdef Vector[floating, width] rows[16]
    cdef Vector[floating, width] zipped[16]
    for i in range(lanes):
        rows[i] = load(<floating*>p.source.data + (row + i) * p.source.stride + column, w)
    while done < lanes:
        for i in range(lanes // 2):
            zip(&zipped[2 * i], 0, rows[i], rows[i + lanes // 2])
            zip(&zipped[2 * i + 1], 1, rows[i], rows[i + lanes // 2])
        for i in range(lanes):
            rows[i] = zipped[i]
        done *= 2
    apply_stages(&p.epilogue, &rows[0], Patch(target, stride, p.channel + column, lanes, lanes), f, w)
    for i in range(lanes):
        store(target + i * stride, rows[i], w)


cdef inline bint transpose_by_squares(const Transposition* p, int64_t rows, floating* f, width* w) noexcept nogil:
    """False if no square fits. The last ones overlap their neighbours."""
    cdef int64_t lanes = sizeof(width) // sizeof(floating), columns = p.columns, outer, inner, i, j
    cdef int64_t down = (rows + lanes - 1) // lanes, across = (columns + lanes - 1) // lanes
    # The side whose rows lie further apart is the one in memory, which likes few streams at a time.
    cdef bint along_source = p.source.stride > p.target.stride
    if rows < lanes or columns < lanes:
        return False
    for outer in range(down if along_source else across):
        for inner in range(across if along_source else down):
            i, j = outer if along_source else inner, inner if along_source else outer
            transpose_square(p, min(i * lanes, rows - lanes), min(j * lanes, columns - lanes), f, w)
    return True


cdef inline void move_singly(
    const Transposition* p, int64_t rows, int64_t down, int64_t across, floating* f, width* w
) noexcept nogil:
    """Given the source's steps from one row and from one column to the next."""
    cdef int64_t i, j
    cdef floating* target
    cdef const floating* source
    cdef Vector[floating, width] element
    if not p.epilogue.stages:
        for j in range(p.columns):
            target, source = <floating*>p.target.data + j * p.target.stride, <floating*>p.source.data + j * across
            for i in range(rows):
                target[i] = source[i * down]
        return
    for i in range(rows):
        for j in range(p.columns):
            target = <floating*>p.target.data + j * p.target.stride + i
            fill(&element, (<floating*>p.source.data)[i * down + j * across])
            apply_stages(&p.epilogue, &element, Patch(target, 0, p.channel + j, 1, 1), f, w)
            memcpy(target, &element, sizeof(floating))


cdef const char* transpose_rows(Transposition* p, int64_t _b, int64_t n, int _v, floating* f, width* _w) noexcept nogil:
    if width is Bytes64 and transpose_by_squares(p, n, f, <Bytes64*>NULL):
        return NULL
    if width is not Bytes16 and transpose_by_squares(p, n, f, <Bytes32*>NULL):
        return NULL
    if not transpose_by_squares(p, n, f, <Bytes16*>NULL):
        move_singly(p, n, p.source.stride, 1, f, <Bytes16*>NULL)
    return NULL


cdef inline bint copy_by_strips(
    const Transposition* p, int64_t length, int height, floating* f, width* w
) noexcept nogil:
    """Takes a vector from each of `height` planes at a time. False if that does not fit. The last ones overlap."""
    cdef int64_t lanes = sizeof(width) // sizeof(floating), stride = p.target.stride, outer, inner, plane, start
    cdef int i
    cdef floating* target
    cdef Vector[floating, width] rows[8]
    if length < lanes or p.columns < height:
        return False
    for outer in range((p.columns + height - 1) // height):
        for inner in range((length + lanes - 1) // lanes):
            plane, start = min(outer * height, p.columns - height), min(inner * lanes, length - lanes)
            target = <floating*>p.target.data + plane * stride + start
            for i in range(height):
                rows[i] = load(<floating*>p.source.data + (plane + i) * p.source.stride + start, w)
            apply_stages(&p.epilogue, &rows[0], Patch(target, stride, p.channel + plane, height, height), f, w)
            for i in range(height):
                store(target + i * stride, rows[i], w)
    return True


cdef const char* copy_planes(Transposition* p, int64_t _b, int64_t n, int _v, floating* f, width* w) noexcept nogil:
    if copy_by_strips(p, n, 8, f, w) or copy_by_strips(p, n, 2, f, w):
        return NULL
    if not copy_by_strips(p, n, 2, f, <Bytes16*>NULL):
        move_singly(p, n, 1, p.source.stride, f, <Bytes16*>NULL)
    return NULL


# For float32 and then float64.
cdef size_t[2] multipliers = [
    fastest(multiply_rows[float, Bytes16], multiply_rows[float, Bytes32], multiply_rows[float, Bytes64], 0),
    fastest(multiply_rows[double, Bytes16], multiply_rows[double, Bytes32], multiply_rows[double, Bytes64], 0),
]
cdef size_t[2] finishers = [
    fastest(multiply_rows[float, Bytes16], multiply_rows[float, Bytes32], multiply_rows[float, Bytes64], 1),
    fastest(multiply_rows[double, Bytes16], multiply_rows[double, Bytes32], multiply_rows[double, Bytes64], 1),
]
cdef size_t[2] dotters = [
    fastest(dot_eights[float, Bytes16], dot_eights[float, Bytes32], dot_eights[float, Bytes64], 0),
    fastest(dot_eights[double, Bytes16], dot_eights[double, Bytes32], dot_eights[double, Bytes64], 0),
]
cdef size_t[2] transposers = [
    fastest(transpose_rows[float, Bytes16], transpose_rows[float, Bytes32], transpose_rows[float, Bytes64], 0),
    fastest(transpose_rows[double, Bytes16], transpose_rows[double, Bytes32], transpose_rows[double, Bytes64], 0),
]
cdef size_t[2] copiers = [
    fastest(copy_planes[float, Bytes16], copy_planes[float, Bytes32], copy_planes[float, Bytes64], 0),
    fastest(copy_planes[double, Bytes16], copy_planes[double, Bytes32], copy_planes[double, Bytes64], 0),
]


cdef void multiply(
    int itemsize, Rows result, Rows initial, Scattered left, Rows panel, int64_t rows, int64_t depth, int64_t columns
) noexcept nogil:
    multiply_fetching(itemsize, result, initial, left, panel, rows, depth, columns, Upcoming(NULL, 0, 0, 0, 0))


cdef Upcoming multiply_fetching(
    int itemsize, Rows result, Rows initial, Scattered left, Rows panel, int64_t rows, int64_t depth, int64_t columns,
    Upcoming upcoming
) noexcept nogil:
    cdef Operands p = Operands(result, initial, left, panel, 0, columns, upcoming, NULL, 0)
    cdef int64_t done = 0
    while done < depth:
        p.depth = min(<int64_t>DEPTH, depth - done)
        p.right.data = <char*>panel.data + done * panel.stride * itemsize
        if left.columns:
            p.left.columns, p.left.column_stride = left.columns + done, 1
        else:
            p.left.columns, p.left.data = counting, <char*>left.data + done * left.column_stride * itemsize
        (<Multiplier>multipliers[itemsize // 8])(&p, 0, rows)
        p.initial = result
        done += DEPTH
    return p.upcoming


cdef void multiply_planes(
    int itemsize, const Epilogue* epilogue, int64_t plane, Rows target, Rows initial, Rows left, Rows panel,
    int64_t planes, int64_t depth, Upcoming upcoming
) noexcept nogil:
    cdef Operands p = Operands(
        target, initial, Scattered(left.data, NULL, left.stride, &counting[0], 1), panel, depth, PANEL // itemsize,
        upcoming, epilogue, plane % epilogue.channels,
    )
    (<Multiplier>finishers[itemsize // 8])(&p, 0, planes)


cdef void dot_rows(int itemsize, Rows result, Rows left, void* vector, int64_t rows, int64_t depth) noexcept nogil:
    cdef Operands p
    p.result, p.left, p.right.data, p.depth = result, Scattered(left.data, NULL, left.stride, NULL, 1), vector, depth
    (<Multiplier>dotters[itemsize // 8])(&p, 0, rows)


cdef void transpose(int itemsize, Rows target, Rows source, int64_t rows, int64_t columns) noexcept nogil:
    cdef Transposition p = Transposition(target, source, columns, Epilogue(0, NULL, target.data, 0), 0)
    (<Transposer>transposers[itemsize // 8])(&p, 0, rows)


cdef void copy_rows(int itemsize, Rows target, Rows source, int64_t rows, int64_t columns) noexcept nogil:
    cdef Transposition p = Transposition(target, source, rows, Epilogue(0, NULL, target.data, 0), 0)
    (<Transposer>copiers[itemsize // 8])(&p, 0, columns)


cdef void finish(
    int itemsize, const Epilogue* epilogue, int64_t plane, Rows target, Rows source, int64_t rows, int64_t columns
) noexcept nogil:
    cdef Transposition p = Transposition(target, source, columns, epilogue[0], plane % epilogue.channels)
    (<Transposer>transposers[itemsize // 8])(&p, 0, rows)


cdef void finish_planes(
    int itemsize, const Epilogue* epilogue, int64_t plane, Rows target, Rows source, int64_t planes, int64_t length
) noexcept nogil:
    cdef Transposition p = Transposition(target, source, planes, epilogue[0], plane % epilogue.channels)
    (<Transposer>copiers[itemsize // 8])(&p, 0, length)


LINE_BYTES, PANEL_BYTES, PANEL_DEPTH = LINE, PANEL, DEPTH
STAGE_BITS, MOST_STAGES = BITS, 63 // BITS
OPERATIONS = {"add": ADD, "subtract": SUBTRACT, "multiply": MULTIPLY, "maximum": MAXIMUM, "minimum": MINIMUM}
OPERANDS = {"number": 0, "channels": CHANNELS, "array": ARRAY}
