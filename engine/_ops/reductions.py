"""Sums, products, extremes and statistics over axes. The first part has NumPy's conventions, the second mx.nd's."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from engine._ops.declare import Op, op
from engine._ops.dtypes import BOOL, FLOAT16, FLOAT32, FLOAT64, INT64, DType, as_dtype, floating
from engine._ops.elementwise import isnan, real, where
from engine._ops.layout import flip, lines
from engine._ops.primitives.layout import packed
from engine._ops.primitives.reduce import locate, reduce, running_sum
from engine._ops.shapes import as_axes, as_axis
from engine._ops.tracing import Value, converted


def _dropped(y: Value, axis: Any, keepdims: bool) -> Value:
    """A result that still has its reduced axes, without them unless `keepdims`."""
    axes = as_axes(axis, y.ndim)
    return y if keepdims else y.reshape(tuple([n for each, n in enumerate(y.shape) if each not in axes]))


def _restored(y: Value, x: Value, axis: Any) -> Value:
    """A reduction of `x`, with the reduced axes back, so that it broadcasts against `x`."""
    axes = as_axes(axis, x.ndim)
    return y.reshape(tuple([1 if each in axes else n for each, n in enumerate(x.shape)]))


def _count(x: Value, axis: Any) -> int:
    return prod(x.shape[each] for each in as_axes(axis, x.ndim))


def _total_dtype(x: Value, dtype: Any) -> DType:
    return as_dtype(dtype, INT64 if x.dtype is BOOL else x.dtype)


def _accumulated(fold: str, x: Value, axis: Any, dtype: Any, keepdims: bool) -> Value:
    dtype = _total_dtype(x, dtype)
    # Converting first, as NumPy does, is skipped where the wide accumulator makes it pointless.
    if (x.dtype.kind == "f") != (dtype.kind == "f") or not np.can_cast(x.dtype, dtype):
        x = converted(x, dtype)
    return _dropped(converted(reduce(fold, x, as_axes(axis, x.ndim), dtype is not x.dtype), dtype), axis, keepdims)


@op(np="sum", method=True)
def sum_(x: Value, *, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Value:
    """The sum over these axes, or over all. It accumulates in 64 bits."""
    return _accumulated("sum", x, axis, dtype, keepdims)


sum_.gradient(lambda dy, y, x, axis, dtype, keepdims: _restored(dy, x, axis).broadcast_to(x.shape))


@op(np="prod", method=True)
def prod_(x: Value, *, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Value:
    """The product over these axes, or over all."""
    return _accumulated("prod", x, axis, dtype, keepdims)


@prod_.gradient
def _(dy: Value, y: Value, x: Value, *, axis: Any, dtype: Any, keepdims: bool) -> Value:
    # The product of the other elements, without dividing by zero.
    zero = x == 0
    factors = where(zero, 1, x)
    others = prod_(factors, axis=axis, keepdims=True) / factors
    return _restored(dy, x, axis) * where(zero.sum(axis, keepdims=True) == zero, others, 0)


@op(np="mean", method=True)
def mean(x: Value, *, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Value:
    """The average over these axes, or over all. That of integers is float32 by default."""
    exact = x.dtype.kind == "f" or x.dtype.itemsize < 8  # a sum of 64-bit integers may overflow
    total = reduce("sum", x if exact else converted(x, FLOAT64), as_axes(axis, x.ndim), wide=True)
    average = converted(total, FLOAT64) / _count(x, axis)
    return _dropped(converted(average, as_dtype(dtype, floating(x.dtype))), axis, keepdims)


mean.gradient(lambda dy, y, x, axis, dtype, keepdims: (_restored(dy, x, axis) / _count(x, axis)).broadcast_to(x.shape))


def _extreme(fold: str, meaning: str) -> Op:
    def extreme(x: Value, *, axis: Any = None, keepdims: bool = False) -> Value:
        return _dropped(reduce(fold, x, as_axes(axis, x.ndim)), axis, keepdims)

    extreme.__doc__ = f"The {meaning} element over these axes or over all, or NaN if there is one."
    declared = op(name=fold, np=f"{fold} a{fold}", method=True)(extreme)
    # As in MXNet, each of several equal extremes gets the whole gradient.
    declared.gradient(lambda dy, y, x, axis, keepdims: where(x == _restored(y, x, axis), _restored(dy, x, axis), 0))
    return declared


max_ = _extreme("max", "largest")
min_ = _extreme("min", "smallest")


def _position(fold: str, meaning: str) -> Op:
    def position(x: Value, *, axis: int | None = None, keepdims: bool = False) -> Value:
        if axis is None:
            return packed(locate(fold, x.reshape((x.size,)), 0), (1,) * x.ndim if keepdims else ())
        return _dropped(locate(fold, x, as_axis(axis, x.ndim)), axis, keepdims)

    position.__doc__ = f"""The position of the first {meaning} element or NaN, along an axis or in the flattened input.

    It is an int64 in mx.np, and has the input's dtype in mx.nd."""
    name = "arg" + fold
    return op(name=name, nd=name, np=name, method=True, keeps_axis=True, differentiable=False)(position)


argmax = _position("max", "largest")
argmin = _position("min", "smallest")


@op(np="any", method=True, differentiable=False)
def any_(x: Value, *, axis: Any = None, keepdims: bool = False) -> Value:
    """Whether any element over these axes, or over all, is not zero."""
    fold = "max" if x.size else "sum"
    return _dropped(reduce(fold, converted(x, BOOL), as_axes(axis, x.ndim)), axis, keepdims)


@op(np="all", method=True, differentiable=False)
def all_(x: Value, *, axis: Any = None, keepdims: bool = False) -> Value:
    """Whether no element over these axes, or over all, is zero."""
    fold = "min" if x.size else "prod"
    return _dropped(reduce(fold, converted(x, BOOL), as_axes(axis, x.ndim)), axis, keepdims)


@op(np="nansum")
def nansum(x: Value, *, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Value:
    """The sum of the elements that are not NaN, over these axes or over all."""
    return sum_(where(isnan(x), 0, x) if x.dtype.kind == "f" else x, axis=axis, dtype=dtype, keepdims=keepdims)


@op(np="nanprod")
def nanprod(x: Value, *, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Value:
    """The product of the elements that are not NaN, over these axes or over all."""
    return prod_(where(isnan(x), 1, x) if x.dtype.kind == "f" else x, axis=axis, dtype=dtype, keepdims=keepdims)


@op(own_dtype=True)
def sum_of_squares(x: Value, *, axis: Any = None, keepdims: bool = False) -> Value:
    """As float64, in which the squares of narrower types neither overflow nor vanish."""
    x = x if x.dtype.kind == "f" else converted(x, FLOAT64)
    return _dropped(reduce("sum_of_squares", x, as_axes(axis, x.ndim), wide=True), axis, keepdims)


sum_of_squares.gradient(lambda dy, y, x, axis, keepdims: _restored(2 * dy, x, axis).astype(_working(x)) * x)


@op(own_dtype=True)
def root_of_squares(total: Value) -> Value:
    """The square root, but with gradient 0 at 0: a norm or a deviation of 0 is at its minimum."""
    return real("sqrt", total)


root_of_squares.gradient(lambda dy, y, total: where(y == 0, 0, dy / (2 * y)))


def _working(x: Value) -> DType:
    return FLOAT32 if x.dtype in (FLOAT16, FLOAT32) else FLOAT64


def _variance(x: Value, axis: Any, ddof: float, keepdims: bool) -> Value:
    deviations = x - mean(x, axis=axis, dtype=_working(x), keepdims=True)
    return sum_of_squares(deviations, axis=axis, keepdims=keepdims) / max(_count(x, axis) - ddof, 0)


@op(np="var", method=True)
def var(x: Value, *, axis: Any = None, dtype: Any = None, ddof: float = 0, keepdims: bool = False) -> Value:
    """The sum of squared deviations from the mean, divided by their number less `ddof`."""
    return _variance(x, axis, ddof, keepdims).astype(as_dtype(dtype, floating(x.dtype)))


@op(np="std", method=True)
def std(x: Value, *, axis: Any = None, dtype: Any = None, ddof: float = 0, keepdims: bool = False) -> Value:
    """The square root of `var`."""
    return root_of_squares(_variance(x, axis, ddof, keepdims)).astype(as_dtype(dtype, floating(x.dtype)))


@op(nd="cumsum", np="cumsum", method=True, own_dtype=True)
def cumsum(x: Value, *, axis: int | None = None, dtype: Any = None) -> Value:
    """The running sum along an axis, or of the flattened input."""
    return running_sum(*lines(converted(x, _total_dtype(x, dtype)), axis))


cumsum.gradient(lambda dy, y, x, axis, dtype: flip(cumsum(flip(dy, axis=axis), axis=axis), axis=axis).reshape(x.shape))


def _nd_axes(x: Value, axis: Any, exclude: bool = False) -> Any:
    """In mx.nd, naming no axes means all of them."""
    if axis is None or axis == ():
        return None
    axes = as_axes(axis, x.ndim)
    return tuple([each for each in range(x.ndim) if each not in axes]) if exclude else axes


def _whole_mean(x: Value, *, axis: Any, keepdims: bool) -> Value:
    """The mean of integers, exact up to the fraction that mx.nd then drops."""
    if x.dtype.itemsize < 8 or not x.size:
        return mean(x, axis=axis, dtype=FLOAT64, keepdims=keepdims)
    # Their sum may overflow, and float64 would round them.
    count = _count(x, axis)
    rest = sum_(x % count, axis=axis, keepdims=keepdims)
    floor = sum_(x // count, axis=axis, keepdims=keepdims) + rest // count
    return where(floor < 0, floor + (rest % count != 0), floor)


def _for_nd(base: Op, names: str) -> Op:
    def reduction(x: Value, *, axis: Any = None, keepdims: bool = False, exclude: bool = False) -> Value:
        chosen = _whole_mean if base is mean and x.dtype.kind != "f" else base
        return chosen(x, axis=_nd_axes(x, axis, exclude), keepdims=keepdims)

    summary = str(base.__doc__).partition(". ")[0].rstrip(".")
    reduction.__doc__ = f"{summary}. With `exclude`, over the axes that are not named."
    return op(name=f"nd_{base.name}", nd=names, method=True, keeps_axis=True)(reduction)


_for_nd(sum_, "sum sum_axis")
_for_nd(prod_, "prod")
_for_nd(mean, "mean")
_for_nd(max_, "max max_axis")
_for_nd(min_, "min min_axis")
_for_nd(nansum, "nansum")
_for_nd(nanprod, "nanprod")


@op(nd="norm", method=True, keeps_axis=True, own_dtype=True)
def norm(x: Value, *, ord: int = 2, axis: Any = None, out_dtype: Any = None, keepdims: bool = False) -> Value:
    """The Euclidean length over these axes or over all or, with `ord=1`, the sum of absolute values."""
    axis, dtype = _nd_axes(x, axis), as_dtype(out_dtype, x.dtype)
    if ord == 1:
        return sum_(abs(x), axis=axis, dtype=dtype, keepdims=keepdims)
    if ord != 2:
        raise ValueError(f"ord must be 1 or 2, not {ord!r}")
    return root_of_squares(sum_of_squares(x, axis=axis, keepdims=keepdims)).astype(dtype)


@op(nd="moments", keeps_axis=True)
def moments(x: Value, *, axes: Any = None, keepdims: bool = False) -> tuple[Value, Value]:
    """The mean and the variance over these axes, or over all."""
    axes = _nd_axes(x, axes)
    return mean(x, axis=axes, keepdims=keepdims), var(x, axis=axes, keepdims=keepdims)


@op(nd="argmax_channel", method=True, differentiable=False)
def argmax_channel(x: Value) -> Value:
    """The position of the first largest element along axis 1."""
    return argmax(x, axis=1)
