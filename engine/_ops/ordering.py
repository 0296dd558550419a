"""Sorting and selecting. Ties keep their order, and NaN comes last in either direction."""

from __future__ import annotations

from typing import Any

from engine._ops import layout
from engine._ops.declare import op
from engine._ops.elementwise import ones_like
from engine._ops.gathering import gather, index_dtype, scatter
from engine._ops.primitives import sort as kernels
from engine._ops.tracing import Value

# All are served by one stable sort.
_KINDS = (None, "quicksort", "mergesort", "heapsort", "stable")


@op(own_dtype=True, differentiable=False)
def ranking(x: Value, *, axis: int, descending: bool = False, count: int | None = None) -> Value:
    """The int64 positions that sort the input, or the first `count` of them."""
    return kernels.argsort(x, axis, descending, count)


@op()
def sorted_(x: Value, *, axis: int, descending: bool = False) -> Value:
    """The input in order."""
    return kernels.sort(x, axis, descending)


@sorted_.gradient
def _(dy: Value, y: Value, x: Value, *, axis: int, descending: bool) -> Value:
    return scatter(dy, ranking(x, axis=axis, descending=descending), shape=x.shape, axis=axis, along=True)


def _check_numpy_options(kind: str | None, order: Any) -> None:
    if kind not in _KINDS:
        raise ValueError(f"kind must be one of {_KINDS}, not {kind!r}")
    if order is not None:
        raise ValueError("order needs a structured dtype, which is not supported")


@op(np="sort")
def sort(x: Value, *, axis: int | None = -1, kind: str | None = None, order: Any = None) -> Value:
    """A copy in ascending order along an axis, or flattened."""
    _check_numpy_options(kind, order)
    x, axis = layout.lines(x, axis)
    return sorted_(x, axis=axis)


@op(np="argsort", method=True)
def argsort(x: Value, *, axis: int | None = -1, kind: str | None = None, order: Any = None) -> Value:
    """The positions that sort the input along an axis, or flattened."""
    _check_numpy_options(kind, order)
    x, axis = layout.lines(x, axis)
    return ranking(x, axis=axis)


@op(nd="sort", method=True)
def nd_sort(x: Value, *, axis: int | None = -1, is_ascend: bool = True) -> Value:
    """A copy in order along an axis, or flattened."""
    x, axis = layout.lines(x, axis)
    return sorted_(x, axis=axis, descending=not is_ascend)


@op(nd="argsort", method=True, own_dtype=True, differentiable=False)
def nd_argsort(x: Value, *, axis: int | None = -1, is_ascend: bool = True, dtype: Any = None) -> Value:
    """The positions that sort the input along an axis, or flattened; float32 by default."""
    x, axis = layout.lines(x, axis)
    return ranking(x, axis=axis, descending=not is_ascend).astype(index_dtype(dtype, x.shape[axis]))


@op(nd="topk", npx="topk", method=True, own_dtype=True)
def topk(
    x: Value,
    *,
    axis: int | None = -1,
    k: int = 1,
    ret_typ: str = "indices",
    is_ascend: bool = False,
    dtype: Any = None,
) -> Value | tuple[Value, Value]:
    """The `k` largest elements along an axis, or the smallest with `is_ascend`, in order. `k` below 1 means all.

    `ret_typ` asks for their "indices" (float32 unless `dtype` is given), their "value", "both" (values first), or a
    "mask" of the input's shape that is 1 where they are.
    """
    return _report(x, _best(x, axis=axis, k=k, is_ascend=is_ascend), axis=axis, ret_typ=ret_typ, dtype=dtype)


@op(name="topk_positions", own_dtype=True, differentiable=False)
def _best(x: Value, *, axis: int | None, k: int, is_ascend: bool) -> Value:
    lines, axis = layout.lines(x, axis)
    return ranking(lines, axis=axis, descending=not is_ascend, count=k if k > 0 else None)


@op(name="topk_results", own_dtype=True, indices="best")
def _report(x: Value, best: Value, *, axis: int | None, ret_typ: str, dtype: Any) -> Value | tuple[Value, Value]:
    if ret_typ not in ("indices", "value", "both", "mask"):
        raise ValueError(f"ret_typ must be indices, value, both or mask, not {ret_typ!r}")
    lines, axis = layout.lines(x, axis)
    values = gather(lines, best, axis=axis, along=True)
    if ret_typ == "value":
        return values
    if ret_typ == "mask":
        return scatter(ones_like(values), best, shape=lines.shape, axis=axis, along=True, add=False).reshape(x.shape)
    indices = best.astype(index_dtype(dtype, lines.shape[axis]))
    return indices if ret_typ == "indices" else (values, indices)


# Made as two calls, it saves the positions, and the backward pass need not select them again.
topk.when_recorded = topk.function
_best.label = _report.label = topk.label
