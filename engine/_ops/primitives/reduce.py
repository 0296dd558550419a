"""Reductions and running totals. Axes count from the start, and reduced ones stay, with length 1."""

from __future__ import annotations

from collections.abc import Collection
from itertools import groupby
from math import prod

from engine._core.kernels.reductions import COLUMNS, KERNELS
from engine._ops.dtypes import FLOAT64, INT64, DType
from engine._ops.elementwise import filled
from engine._ops.primitives.gather import take_along
from engine._ops.primitives.layout import around, comparable, from_comparable, packed, replaced, widened
from engine._ops.tracing import Value, contiguous, converted, emit, empty, native

_IDENTITIES = {"sum": 0, "sum_of_squares": 0, "prod": 1}
# A long axis is cut into blocks of about this many elements, unless the other axes give enough units already.
_BLOCK = 32768
_ENOUGH_UNITS = 32
# Blocks have at least this many rows, which keeps the partial results small beside the input.
_FEWEST_ROWS = 128


@native
def reduce(fold: str, x: Value, axes: Collection[int], wide: bool = False) -> Value:
    """The "sum", "sum_of_squares", "prod", "max" or "min" over `axes`.

    The first three accumulate in float64 or int64, which is also the result's type if `wide`.
    """
    shape = tuple([1 if axis in axes else length for axis, length in enumerate(x.shape)])
    compares = fold not in _IDENTITIES
    dtype = _accumulator(x.dtype) if wide and not compares else x.dtype
    if compares:
        _require_elements(x, axes)
    if not x.size:
        return filled(shape, _IDENTITIES.get(fold, 0), dtype)

    # Neighbouring axes that fare alike merge. The longest run goes first, which leaves the least for later passes.
    runs = [
        (prod(x.shape[axis] for axis in run), reduced)
        for reduced, run in groupby((axis for axis, n in enumerate(x.shape) if n > 1), lambda axis: axis in axes)
    ]
    lengths = tuple([length for length, _ in runs])
    todo = sorted((axis for axis, (_, reduced) in enumerate(runs) if reduced), key=lengths.__getitem__)
    if not todo:
        x = converted(x, dtype)
        return x * x if fold == "sum_of_squares" else x

    y = comparable(x) if compares else _summable(fold, x)
    while todo:
        outer, length, inner = around(lengths, todo[-1])
        block, blocks, units = _cut(outer, length, inner)
        lengths = replaced(lengths, todo[-1], blocks)
        if blocks == 1:
            todo.pop()
        stays_wide = not compares and (bool(todo) or dtype is not y.dtype)
        results = empty(lengths, _accumulator(y.dtype) if stays_wide else y.dtype)
        kernel = KERNELS[y.dtype.name][fold]
        emit(kernel, [contiguous(y)], [results], [length, inner, block, stays_wide], units, _cost(y, results))
        y, fold = results, fold.removesuffix("_of_squares")
    y = packed(y, shape)
    return from_comparable(y, dtype) if compares else converted(y, dtype)


@native
def locate(fold: str, x: Value, axis: int) -> Value:
    """The int64 position of the first "max" or "min" along `axis`, or of the first NaN."""
    _require_elements(x, (axis,))
    shape = replaced(x.shape, axis, 1)
    if not x.size:
        return empty(shape, INT64)
    x = comparable(x)
    outer, length, inner = around(x.shape, axis)
    block, blocks, units = _cut(outer, length, inner)
    extremes, positions = empty((outer, blocks, inner), x.dtype), empty((outer, blocks, inner), INT64)
    kernel = KERNELS[x.dtype.name]["arg" + fold]
    emit(kernel, [contiguous(x)], [extremes, positions], [length, inner, block], units, 2 * _cost(x, positions))
    return packed(take_along(positions, locate(fold, extremes, 1), 1) if blocks > 1 else positions, shape)


def running_sum(x: Value, axis: int) -> Value:
    """The sums along `axis` so far, accumulated in float64 or int64."""
    source = contiguous(_summable("cumsum", x))
    results = empty(x.shape, source.dtype)
    outer, length, inner = around(x.shape, axis)
    units = outer * -(-inner // COLUMNS) if length else 0
    emit(KERNELS[source.dtype.name]["cumsum"], [source], [results], [length, inner, length], units, 0.6 * x.size)
    return converted(results, x.dtype)


def _accumulator(dtype: DType) -> DType:
    return FLOAT64 if dtype.kind == "f" else INT64


def _summable(kernel: str, x: Value) -> Value:
    x = widened(x)
    return x if kernel in KERNELS[x.dtype.name] else converted(x, INT64)


def _require_elements(x: Value, axes: Collection[int]) -> None:
    for axis in axes:
        if not x.shape[axis]:
            raise ValueError(f"axis {axis} of shape {x.shape} is empty, so it has no largest or smallest element")


def _cut(outer: int, length: int, inner: int) -> tuple[int, int, int]:
    """The rows in a block, the blocks along the axis, and the units in all."""
    units = outer * -(-inner // COLUMNS)
    block = min(length, 2**30 if units >= _ENOUGH_UNITS else max(_FEWEST_ROWS, _BLOCK // inner))
    blocks = -(-length // block)
    return block, blocks, units * blocks


def _cost(source: Value, results: Value) -> float:
    return 0.02 * source.size * source.dtype.itemsize + min(3.0 * results.size, 0.3 * source.size)
