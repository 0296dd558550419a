"""Putting Values into the forms that the kernels are compiled for."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from engine._ops.dtypes import BOOL, FLOAT16, FLOAT32, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, DType
from engine._ops.shapes import Shape, dense_strides
from engine._ops.tracing import Value, assign, constant, contiguous, converted, empty

# Types that have no kernels of their own, and one that holds all their values.
_WIDER = {BOOL: UINT8, INT8: INT32, INT16: INT32, UINT16: INT32, UINT32: INT64, UINT64: INT64, FLOAT16: FLOAT32}


def packed(x: Value, shape: Shape) -> Value:
    """The elements of `x` in order, contiguous and with this shape."""
    return contiguous(x).restrided(shape, dense_strides(shape, x.dtype.itemsize))


def embedded(x: Value, lengths: Shape, before: Sequence[int]) -> Value:
    """Amid zeros, with these spatial lengths."""
    if lengths == x.shape[2:]:
        return x
    whole = empty((*x.shape[:2], *lengths), x.dtype)
    assign(whole, 0)
    assign(whole[(..., *[slice(start, start + n) for start, n in zip(before, x.shape[2:], strict=True)])], x)
    return whole


def around(shape: Shape, axis: int) -> tuple[int, int, int]:
    """The number of elements before, along and after an axis."""
    return prod(shape[:axis]), shape[axis], prod(shape[axis + 1 :])


def replaced(shape: Shape, axis: int, *lengths: int) -> Shape:
    return (*shape[:axis], *lengths, *shape[axis + 1 :])


def widened(x: Value) -> Value:
    """`x` as float32, float64, uint8, int32 or int64. Only uint64 values change: they wrap."""
    dtype = _WIDER.get(x.dtype, x.dtype)
    if dtype is not x.dtype and dtype.itemsize == x.dtype.itemsize:
        return Value(x.buffer, dtype, x.shape, x.strides, x.offset)
    return converted(x, dtype)


def comparable(x: Value) -> Value:
    """Like `widened`, but always in the same order as `x`."""
    return widened(x + constant(2**63, UINT64) if x.dtype is UINT64 else x)


def from_comparable(x: Value, dtype: DType) -> Value:
    x = converted(x, dtype)
    return x + constant(2**63, UINT64) if dtype is UINT64 else x
