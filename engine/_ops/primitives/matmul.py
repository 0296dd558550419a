"""Matrix products, through our kernel for panels or NumPy's matmul loop.

That loop allocates, and takes the GIL if that fails, only for a matrix whose strides BLAS cannot take. It never gets
one: each matrix has one axis of adjacent elements, and steps over a whole line along the other.
"""

from __future__ import annotations

from functools import cache
from math import prod

import numpy as np

from engine._core.kernels import loops
from engine._core.kernels.matmul import BY_LOOP, BY_PANELS
from engine._core.kernels.panels import LINE_BYTES, PANEL_BYTES, PANEL_DEPTH
from engine._ops.dtypes import FLOAT16, FLOAT32, DType, promote
from engine._ops.elementwise import filled
from engine._ops.loops import CPU_FEATURES
from engine._ops.primitives.layout import packed
from engine._ops.primitives.panels import COST, evenly, pieces, rounded_up
from engine._ops.primitives.reduce import reduce
from engine._ops.shapes import broadcast_shapes
from engine._ops.tracing import Value, converted, copied, emit, empty, native

# OpenBLAS multiplies matrices without first repacking them up to this many multiplications. So a product of a few
# such blocks is faster in pieces even on one core, whereas each cut of a larger one repeats some packing.
_UNPACKED = 10**6
_FEW_BLOCKS = 12
_UNPACKED_DOTS = 1200  # and only up to this many results, if both operands lie along the depth
# The shortest side that is halved: to get any split at all, to get _SOME_UNITS, and whatever the number of units.
_NARROW, _WIDE, _VERY_WIDE = 64, 512, 1024
_SOME_UNITS = 8
# A product this deep whose result is too small to cut is summed from shallower ones.
_DEEP = 2**17

# With narrower vectors our kernel uses only 16 registers, and has not been shown to beat BLAS.
_HAS_WIDE_VECTORS = CPU_FEATURES.get("AVX512_SKX", False)
_FEW_LANES = 12  # a result with no longer side would leave vectors too empty
# The size of a block, and of those that one thread may join.
_MOST_ROWS, _MOST_PANELS, _JOINED_ROWS = 384, 4, 1536
_SLAB_BYTES = 2**18  # stays in the second cache
# So few rows pass over a slab too quickly to repay its packing. A shallow one is read in place.
_FEW_ROWS, _SHALLOW_SLAB = 128, 128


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
    batch = broadcast_shapes((left.shape[:-2], right.shape[:-2]))
    result = empty((*batch, left.shape[-2], right.shape[-1]), left.dtype)
    (_by_panels if _suits_panels(left, right, prod(batch)) else _by_loop)(left, right, result)
    return result


def _describe(left: Value, right: Value, result: Value, block: tuple[int, int]) -> tuple[list[int], int, float]:
    """The kernels' Product, the number of units, and the cost."""
    (rows, depth), columns, batch, dtype = left.shape[-2:], right.shape[-1], result.shape[:-2], result.dtype
    params = [dtype.itemsize, rows, depth, columns, *block, *left.strides[-2:], *right.strides[-2:], len(batch)]
    strides = [x.strides_over(batch + x.shape[-2:]) for x in (left, right)]
    for axis in reversed(range(len(batch))):
        params += [batch[axis], strides[0][axis], strides[1][axis]]
    units = prod(batch) * pieces(rows, block[0]) * pieces(columns, block[1])
    each = COST * dtype.itemsize if dtype.kind == "f" else 0.5
    return params, units, 50 * units + prod(batch) * depth * (each * rows * columns + 0.1 * (rows + columns))


def _by_loop(left: Value, right: Value, result: Value) -> None:
    block = _block(prod(result.shape[:-2]), left.shape[-2], left.shape[-1], right.shape[-1])
    params, units, cost = _describe(left, right, result, block)
    emit(BY_LOOP, [left, right], [result], [*_loop(left.dtype), *params], units, cost, uses_blas=left.dtype.kind == "f")


def _suits_panels(left: Value, right: Value, matrices: int) -> bool:
    """Our kernel wins wherever OpenBLAS would pack both operands, if there is a side to fill its vectors."""
    (rows, depth), columns, item = left.shape[-2:], right.shape[-1], left.dtype.itemsize
    if not _HAS_WIDE_VECTORS or left.dtype.kind != "f" or min(rows, columns) == 1 or max(rows, columns) < _FEW_LANES:
        return False
    results = prod(_block(matrices, rows, depth, columns))
    by_dots = left.strides[-1] == right.strides[-2] == item
    return results * depth > _UNPACKED or (by_dots and results > _UNPACKED_DOTS)


def _effort(left: Value, right: Value) -> int:
    """Of a product by panels, in multiplications. Packing costs as much as some more rows, and reading as columns."""
    (rows, depth), columns, item = left.shape[-2:], right.shape[-1], left.dtype.itemsize
    return depth * (rows + 10) * (rounded_up(columns, LINE_BYTES // item) + (2 if left.strides[-1] == item else 14))


def _by_panels(left: Value, right: Value, result: Value) -> None:
    """See ByPanels in the kernel. It computes the transpose if that is less effort, so the small side is packed."""
    item, flipped = result.dtype.itemsize, (right.swapaxes(-1, -2), left.swapaxes(-1, -2))
    if flips := _effort(*flipped) + 16 * prod(result.shape[-2:]) < _effort(left, right):
        left, right = flipped
    (rows, depth), columns, wide = left.shape[-2:], right.shape[-1], PANEL_BYTES // item
    block = _panel_block(prod(result.shape[:-2]), rows, columns, wide)
    width = rounded_up(min(block[1], columns) * item, LINE_BYTES)
    packs = right.strides[-1] != item or rows > _FEW_ROWS
    slab = min(_SLAB_BYTES // width // PANEL_DEPTH * PANEL_DEPTH if packs else _SHALLOW_SLAB, depth)
    joined = pieces(min(rows, _JOINED_ROWS), block[0])
    scratch = slab * width + min(rows, joined * block[0]) * (width if flips else min(width, PANEL_BYTES))
    params, units, cost = _describe(left, right, result, block)
    emit(BY_PANELS, [left, right], [result], [slab, joined, packs, flips, slab * width, *params], units, cost, scratch)


def _panel_block(matrices: int, rows: int, columns: int, wide: int) -> tuple[int, int]:
    """Each block packs its own columns, so tall ones are cheap. A few are made an even number, to share well."""
    panels = pieces(columns, wide)
    down = pieces(rows, _MOST_ROWS)
    block_columns = evenly(panels, min(max(matrices * down * panels // _SOME_UNITS, 1), _MOST_PANELS)) * wide
    others = matrices * pieces(columns, block_columns)
    down = max(down, min(pieces(_SOME_UNITS, others), rows // _FEW_ROWS))
    if down * others % 2 and down * others < 2 * _SOME_UNITS and rows >= _NARROW:
        down += 1
    return rounded_up(pieces(rows, down), 6 if min(block_columns, columns) >= wide else 8), block_columns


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
