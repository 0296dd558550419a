"""Batched matrix products, cut into blocks of the result. NumPy's matmul loop computes a block, or panels.pxd does."""

from libc.stdint cimport int64_t
from libc.string cimport memset

from engine._core.kernel cimport Call, Loop
from engine._core.kernels.panels cimport PANEL, Rows, Scattered, Upcoming, copy_rows, multiply_fetching, transpose
from engine._core.kernels.vectors cimport LINE


cdef enum:
    BAND = 48  # rows of the left operand, which are fetched while the ones before are multiplied

cdef struct BatchAxis:
    int64_t length
    int64_t left_stride
    int64_t right_stride

# Strides are in bytes, and one of each operand's is the item size. The result is contiguous.
cdef struct Product:
    int64_t itemsize
    int64_t rows
    int64_t depth
    int64_t columns
    int64_t block_rows
    int64_t block_columns
    int64_t[2] left_strides
    int64_t[2] right_strides
    int64_t batch_axes  # that many BatchAxis follow, innermost first

cdef struct ByLoop:
    int64_t loop
    int64_t loop_data
    Product product

cdef struct ByPanels:
    # The right operand is taken a slab at a time, and the left one passes over it in bands, read where it lies.
    int64_t slab_depth
    int64_t joined_blocks  # the most, one below the other, that share a slab
    int64_t packs_right
    int64_t transposes_result
    int64_t tile_start  # in the scratch space, after the slab: sums that cannot be kept in the result
    Product product

cdef struct Block:
    char* left
    char* right
    char* result
    int64_t rows
    int64_t columns


cdef inline int64_t pieces(int64_t length, int64_t piece) noexcept nogil:
    return (length + piece - 1) // piece


cdef inline Block block_of(
    const Product* p, char** data, int64_t unit, int64_t count, bint transposes_result
) noexcept nogil:
    """That of `count` units, which count down the columns of blocks. Operands: left, right, result."""
    cdef const BatchAxis* axes = <const BatchAxis*>(p + 1)
    cdef int64_t down = pieces(p.rows, p.block_rows), across = pieces(p.columns, p.block_columns), axis
    cdef int64_t row = unit % down * p.block_rows, column = unit // down % across * p.block_columns
    cdef int64_t matrix = unit // down // across
    cdef int64_t start = column * p.rows + row if transposes_result else row * p.columns + column
    cdef Block block = Block(
        data[0] + row * p.left_strides[0], data[1] + column * p.right_strides[1],
        data[2] + (matrix * p.rows * p.columns + start) * p.itemsize,
        min(count * p.block_rows, p.rows - row), min(p.block_columns, p.columns - column),
    )
    for axis in range(p.batch_axes):
        block.left += matrix % axes[axis].length * axes[axis].left_stride
        block.right += matrix % axes[axis].length * axes[axis].right_stride
        matrix //= axes[axis].length
    return block


cdef const char* by_loop(Call* call, int64_t begin, int64_t end) noexcept nogil:
    """A unit is one block of one matrix."""
    cdef const ByLoop* method = <const ByLoop*>call.params
    cdef const Product* p = &method.product
    cdef const BatchAxis* axes = <const BatchAxis*>(p + 1)
    cdef Block block
    cdef (char*)[3] operands
    # A generalised ufunc's loop takes the number of products and their steps first, then the core axes.
    cdef Py_ssize_t[4] lengths = [1, 0, p.depth, 0]
    cdef Py_ssize_t[9] strides = [
        0, 0, 0,
        p.left_strides[0], p.left_strides[1],
        p.right_strides[0], p.right_strides[1],
        p.columns * p.itemsize, p.itemsize,
    ]
    # Runs of whole matrices, along the innermost batch axis.
    cdef bint in_runs = p.batch_axes and p.rows <= p.block_rows and p.columns <= p.block_columns
    if in_runs:
        strides[0], strides[1], strides[2] = axes[0].left_stride, axes[0].right_stride, p.rows * p.columns * p.itemsize
    while begin < end:
        block = block_of(p, call.data, begin, 1, False)
        operands[0], operands[1], operands[2] = block.left, block.right, block.result
        lengths[1], lengths[3] = block.rows, block.columns
        if in_runs:
            lengths[0] = min(end - begin, axes[0].length - begin % axes[0].length)
        (<Loop>method.loop)(operands, lengths, strides, <void*>method.loop_data)
        begin += lengths[0]
    return NULL


cdef inline Upcoming lines_of(
    const char* first, const int64_t* strides, int64_t rows, int64_t columns, int64_t item
) noexcept nogil:
    if rows <= 0 or columns <= 0:
        return Upcoming(NULL, 0, 0, 0, 0)
    if strides[1] == item:
        return Upcoming(first, strides[0], rows, columns * item, 0)
    return Upcoming(first, strides[1], columns, rows * item, 0)


cdef inline int64_t whole_lines(int64_t columns, int64_t item) noexcept nogil:
    return pieces(columns * item, LINE) * LINE // item


cdef inline void pack_slab(
    const Product* p, char* slab, char* right, int64_t depth, int64_t first, int64_t columns
) noexcept nogil:
    """The panels from column `first` on, one after the other, each as narrow as whole lines can be."""
    cdef int64_t item = p.itemsize, wide = PANEL // item, done = 0, column, count, step
    cdef Rows panel
    cdef char* source
    if columns * item % LINE:  # spare lanes must not hold slow denormals
        column = columns - columns % wide
        memset(slab + column * depth * item, 0, whole_lines(columns - column, item) * depth * item)
    while done < depth:
        # Memory is read in the order in which it lies.
        step, column = min(depth - done, 16) if p.right_strides[1] == item else depth, first
        while column < columns:
            count = min(wide, columns - column)
            panel.stride = whole_lines(count, item)
            panel.data = slab + (column * depth + done * panel.stride) * item
            source = right + done * p.right_strides[0] + column * p.right_strides[1]
            if p.right_strides[1] == item:
                copy_rows(item, panel, Rows(source, p.right_strides[0] // item), step, count)
            else:
                transpose(item, panel, Rows(source, p.right_strides[1] // item), count, step)
            column += wide
        done += step


cdef inline void multiply_slab(
    const ByPanels* m, Block block, char* scratch, int64_t done, Rows tile, int64_t whole
) noexcept nogil:
    """Adds the products from depth `done` on. The first `whole` columns fill their lines, so they need no copies."""
    cdef const Product* p = &m.product
    cdef int64_t item = p.itemsize, wide = PANEL // item, depth = min(m.slab_depth, p.depth - done)
    cdef int64_t packed = 0 if m.packs_right else whole, tiled = 0 if m.transposes_result else whole
    cdef int64_t row = 0, rows, column, columns
    cdef char* left = block.left + done * p.left_strides[1]
    cdef char* right = block.right + done * p.right_strides[0]
    cdef Scattered band = Scattered(NULL, NULL, p.left_strides[0] // item, NULL, p.left_strides[1] // item)
    cdef Rows panel, sums
    cdef Upcoming upcoming
    if packed < block.columns:
        pack_slab(p, scratch, right, depth, packed, block.columns)
    while row < block.rows:
        rows, column = min(BAND, block.rows - row), 0
        band.data = left + row * p.left_strides[0]
        if row + rows < block.rows:
            upcoming = lines_of(
                left + (row + rows) * p.left_strides[0], p.left_strides, min(rows, block.rows - row - rows), depth, item
            )
        else:
            upcoming = lines_of(
                right + depth * p.right_strides[0], p.right_strides, min(depth, p.depth - done - depth), block.columns,
                item,
            )
        while column < block.columns:
            columns = min(wide, block.columns - column)
            if column < packed:
                panel = Rows(right + column * item, p.right_strides[0] // item)
            else:
                panel = Rows(scratch + column * depth * item, whole_lines(columns, item))
            if column < tiled:
                sums = Rows(block.result + (row * p.columns + column) * item, p.columns)
            else:
                sums = Rows(<char*>tile.data + (row * tile.stride + column - tiled) * item, tile.stride)
            upcoming = multiply_fetching(
                item, sums, sums if done else Rows(NULL, 0), band, panel, rows, depth, columns, upcoming
            )
            column += wide
        row += rows


cdef const char* by_panels(Call* call, int64_t begin, int64_t end) noexcept nogil:
    """With the same units. No sum depends on the blocks, so those that come together are joined."""
    cdef const ByPanels* m = <const ByPanels*>call.params
    cdef const Product* p = &m.product
    cdef int64_t item = p.itemsize, down = pieces(p.rows, p.block_rows), count, whole, slab
    cdef Block block
    cdef Rows tile = Rows(call.scratch + m.tile_start, 0)
    while begin < end:
        count = min(end - begin, down - begin % down, m.joined_blocks)
        block = block_of(p, call.data, begin, count, m.transposes_result)
        whole = block.columns - (block.columns % (PANEL // item) if block.columns * item % LINE else 0)
        tile.stride = whole_lines(block.columns - (0 if m.transposes_result else whole), item)
        for slab in range(pieces(p.depth, m.slab_depth)):
            multiply_slab(m, block, call.scratch, slab * m.slab_depth, tile, whole)
        if m.transposes_result:
            transpose(item, Rows(block.result, p.rows), tile, block.rows, block.columns)
        elif whole < block.columns:
            copy_rows(item, Rows(block.result + whole * item, p.columns), tile, block.rows, block.columns - whole)
        begin += count
    return NULL


BY_LOOP, BY_PANELS = <size_t>by_loop, <size_t>by_panels
