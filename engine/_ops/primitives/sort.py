"""Sorting along an axis that counts from the start. Ties keep their order, and NaN is last in either direction."""

from __future__ import annotations

from math import log2

from engine._core.kernels import sorting
from engine._ops.dtypes import BOOL, FLOAT16, INT32, INT64, UINT8, UINT64
from engine._ops.loops import find_loop
from engine._ops.primitives.layout import comparable, widened
from engine._ops.tracing import Value, contiguous, converted, emit, empty
from engine._ops.tracing.record import apply
from engine._ops.tracing.unknowns import deferred

# Selecting beats the vectorised sort of a whole row when the row is this many times longer than what is wanted.
_SELECTIVE = 64


def sort(x: Value, axis: int, descending: bool = False) -> Value:
    # Keep float16 widened: NumPy's own vectorised sort of it can misplace infinities.
    rows = _swapped(widened(x) if x.dtype in (BOOL, FLOAT16) else x, axis)
    rows = contiguous(_mirrored(rows) if descending else rows)
    y, length = empty(rows.shape, rows.dtype), rows.shape[-1]
    if x.size:
        params = [length, y.dtype.itemsize, sorting.quicksort(y.dtype)]
        emit(sorting.SORT, [rows], [y], params, x.size // length, _cost(rows))
    return converted(_swapped(_mirrored(y) if descending else y, axis), x.dtype)


def argsort(x: Value, axis: int, descending: bool = False, count: int | None = None) -> Value:
    """The int64 positions that sort `x`, or the first `count` of them."""
    length = x.shape[axis]
    count = length if count is None else count
    if not 0 <= count <= length:
        raise ValueError(f"cannot take {count} elements from an axis of length {length}")
    if length > 2**32:
        raise ValueError(f"an axis to sort may have 2**32 elements at most, not {length}")
    rows = comparable(_swapped(x, axis))
    rows = contiguous(converted(rows, INT32) if rows.dtype is UINT8 else rows)
    kernels, shape = sorting.KERNELS[rows.dtype.name], (*rows.shape[:-1], count)
    units = x.size // length if count else 0
    if count * _SELECTIVE <= length:
        positions, room = empty(shape, INT64), 2 * count + 8
        params = [length, descending, count, room]
        emit(kernels["select"], [rows], [positions], params, units, x.size + 200 * count * units, 16 * room)
    else:
        positions = empty(rows.shape, INT64)
        params = [length, descending, sorting.quicksort(UINT64)]
        emit(kernels["order"], [rows], [positions], params, units, 2 * _cost(rows))
    return _swapped(positions.restrided(shape, positions.strides), axis)


def _swapped(x: Value, axis: int) -> Value:
    return x if axis == x.ndim - 1 else x.swapaxes(axis, -1)


def _mirrored(x: Value) -> Value:
    """Reverses the order of numbers exactly, and is its own inverse."""
    return apply(find_loop("negative" if x.dtype.kind == "f" else "invert", x.dtype), [x], x.dtype)


def _cost(rows: Value) -> float:
    return rows.size * (1 + 0.2 * deferred(log2, rows.shape[-1] + 1))
