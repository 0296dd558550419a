"""Matrix products, through NumPy's matmul loop.

That loop allocates, and takes the GIL if that fails, only for a matrix whose strides BLAS cannot take. It never gets
one: each matrix has one axis of adjacent elements, and steps over a whole line along the other.
"""

from __future__ import annotations

from functools import cache
from math import prod

import numpy as np

from engine._core.kernels import loops
from engine._core.kernels.matmul import MULTIPLY
from engine._ops.dtypes import FLOAT16, FLOAT32, DType, promote
from engine._ops.elementwise import filled
from engine._ops.primitives.layout import packed
from engine._ops.primitives.reduce import reduce
from engine._ops.shapes import broadcast_shapes
from engine._ops.tracing import Value, converted, copied, emit, empty, native

# OpenBLAS multiplies matrices without first repacking them up to this many multiplications. So a product of a few
# such blocks is faster in pieces even on one core, whereas each cut of a larger one repeats some packing.
_UNPACKED = 10**6
_FEW_BLOCKS = 12
# The shortest side that is halved: to get any split at all, to get _SOME_UNITS, and whatever the number of units.
_NARROW, _WIDE, _VERY_WIDE = 64, 512, 1024
_SOME_UNITS = 8
# A product this deep whose result is too small to cut is summed from shallower ones.
_DEEP = 2**17


def matmul(left: Value, right: Value) -> Value:
    """The product over the last two axes; the others broadcast. Transposed operands are not copied."""
    (rows, depth), (other_depth, columns) = left.shape[-2:], right.shape[-2:]
    if depth != other_depth:
        raise ValueError(f"cannot multiply a {rows}x{depth} matrix by a {other_depth}x{columns} matrix")
    batch = broadcast_shapes((left.shape[:-2], right.shape[:-2]))
    shape, dtype = (*batch, rows, columns), promote((left, right))
    if not depth or 0 in shape:
        return filled(shape, 0, dtype)
    if depth == 1:  # NumPy's loop does not use BLAS here
        return converted(left, dtype) * converted(right, dtype)
    working = FLOAT32 if dtype is FLOAT16 else dtype
    left, right = _for_blas(converted(left, working)), _for_blas(converted(right, working))
    if right.ndim == 2 and left.ndim > 2 and left.is_contiguous:
        product = packed(_multiply(packed(left, (left.size // depth, depth)), right), shape)
    elif not batch and depth >= _DEEP and max(rows, columns) < _NARROW:
        product = _multiply_deep(left, right)
    else:
        product = _multiply(left, right)
    return converted(product, dtype)


def _for_blas(x: Value) -> Value:
    """`x`, or else a copy, with strides that BLAS takes. The stride of an axis of length 1 is ours to choose."""
    (rows, columns), (down, across), item = x.shape[-2:], x.strides[-2:], x.dtype.itemsize
    if (across == item or columns == 1) and (rows == 1 or down >= columns * item):
        return x.restrided(x.shape, (*x.strides[:-2], down if rows > 1 else columns * item, item))
    if (down == item or rows == 1) and across >= rows * item:
        return x.restrided(x.shape, (*x.strides[:-2], item, across))
    return copied(x)


@native
def _multiply(left: Value, right: Value) -> Value:
    (rows, depth), columns, dtype = left.shape[-2:], right.shape[-1], left.dtype
    batch = broadcast_shapes((left.shape[:-2], right.shape[:-2]))
    matrices, result = prod(batch), empty((*batch, rows, columns), dtype)
    block_rows, block_columns = _block(matrices, rows, depth, columns)
    params = [*_loop(dtype), dtype.itemsize, rows, depth, columns, block_rows, block_columns]
    params += [*left.strides[-2:], *right.strides[-2:], len(batch)]
    strides = [x.strides_over(batch + x.shape[-2:]) for x in (left, right)]
    for axis in reversed(range(len(batch))):
        params += [batch[axis], strides[0][axis], strides[1][axis]]
    units = matrices * -(-rows // block_rows) * -(-columns // block_columns)
    uses_blas = dtype.kind == "f"
    each = 0.0025 * dtype.itemsize if uses_blas else 0.5
    cost = 50 * units + matrices * depth * (each * rows * columns + 0.1 * (rows + columns))
    emit(MULTIPLY, [left, right], [result], params, units, cost, uses_blas=uses_blas)
    return result


def _multiply_deep(left: Value, right: Value) -> Value:
    (rows, depth), columns = left.shape, right.shape[1]

    def products(start: int, count: int, length: int) -> Value:
        across, down = left.strides[1], right.strides[0]
        return _multiply(
            left.restrided((count, rows, length), (length * across, *left.strides), start * across),
            right.restrided((count, length, columns), (length * down, *right.strides), start * down),
        )

    count, rest = divmod(depth, _DEEP // 4)
    total = reduce("sum", products(0, count, _DEEP // 4), (0,))
    return packed(total + products(depth - rest, 1, rest) if rest else total, (rows, columns))


def _block(matrices: int, rows: int, depth: int, columns: int) -> tuple[int, int]:
    """The rows and columns of a block. They depend on the shapes alone, because rounding may depend on them."""
    small = rows * depth * columns <= _FEW_BLOCKS * _UNPACKED
    units = matrices
    while rows * depth * columns > _UNPACKED:
        if max(rows, columns) < (_NARROW if small or units == 1 else _WIDE if units < _SOME_UNITS else _VERY_WIDE):
            break
        # Half, rounded up to whole vectors.
        if rows > columns:
            rows = -(-rows // 32) * 16
        else:
            columns = -(-columns // 32) * 16
        units *= 2
    return rows, columns


@cache
def _loop(dtype: DType) -> tuple[int, int]:
    return loops.of_ufunc(np.matmul, np.matmul.types.index(f"{dtype.char}{dtype.char}->{dtype.char}"))
