"""Batched matrix products, cut into blocks of the result that NumPy's matmul loop computes."""

from libc.stdint cimport int64_t

from engine._core.kernel cimport Call, Loop


cdef struct BatchAxis:
    int64_t length
    int64_t left_stride
    int64_t right_stride

# The step's parameters. Strides are in bytes. The result is contiguous.
cdef struct Product:
    int64_t loop
    int64_t loop_data
    int64_t itemsize
    int64_t rows
    int64_t depth
    int64_t columns
    int64_t block_rows
    int64_t block_columns
    int64_t[2] left_strides
    int64_t[2] right_strides
    int64_t batch_axes  # that many BatchAxis follow, innermost first


cdef const char* multiply(Call* call, int64_t begin, int64_t end) noexcept nogil:
    """A unit is one block of one matrix. Operands: left, right, result."""
    cdef const Product* product = <const Product*>call.params
    cdef const BatchAxis* axes = <const BatchAxis*>(product + 1)
    cdef int64_t across = (product.columns + product.block_columns - 1) // product.block_columns
    cdef int64_t down = (product.rows + product.block_rows - 1) // product.block_rows
    cdef int64_t unit = begin, matrix, row, column, axis
    cdef (char*)[3] operands
    # A generalised ufunc's loop takes the number of products and their steps first, then the core axes.
    cdef Py_ssize_t[4] lengths = [1, 0, product.depth, 0]
    cdef Py_ssize_t[9] strides = [
        0, 0, 0,
        product.left_strides[0], product.left_strides[1],
        product.right_strides[0], product.right_strides[1],
        product.columns * product.itemsize, product.itemsize,
    ]
    cdef bint in_runs = across == down == 1 and product.batch_axes  # of whole matrices along the innermost batch axis
    if in_runs:
        strides[0], strides[1] = axes[0].left_stride, axes[0].right_stride
        strides[2] = product.rows * product.columns * product.itemsize
    while unit < end:
        column = unit % across * product.block_columns
        row = unit // across % down * product.block_rows
        matrix = unit // across // down
        operands[0] = call.data[0] + row * product.left_strides[0]
        operands[1] = call.data[1] + column * product.right_strides[1]
        operands[2] = call.data[2] + ((matrix * product.rows + row) * product.columns + column) * product.itemsize
        for axis in range(product.batch_axes):
            operands[0] += matrix % axes[axis].length * axes[axis].left_stride
            operands[1] += matrix % axes[axis].length * axes[axis].right_stride
            matrix //= axes[axis].length
        lengths[1] = min(product.block_rows, product.rows - row)
        lengths[3] = min(product.block_columns, product.columns - column)
        if in_runs:
            lengths[0] = min(end - unit, axes[0].length - unit % axes[0].length)
        (<Loop>product.loop)(operands, lengths, strides, <void*>product.loop_data)
        unit += lengths[0]
    return NULL


MULTIPLY = <size_t>multiply
