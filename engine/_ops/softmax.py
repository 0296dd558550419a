"""Softmax and its relatives."""

from __future__ import annotations

from math import inf, prod
from typing import Any

from engine._ops.declare import op
from engine._ops.dtypes import as_dtype, floating
from engine._ops.elementwise import where
from engine._ops.functions import exp
from engine._ops.gathering import pick, positions
from engine._ops.primitives import softmax as kernels
from engine._ops.primitives.layout import replaced
from engine._ops.shapes import as_axis
from engine._ops.tracing import Value


@op()
def normalized_exp(x: Value, *, axis: int, logarithm: bool = False) -> Value:
    """Softmax or its logarithm, of floats."""
    return kernels.softmax(x, as_axis(axis, x.ndim), logarithm)


@op()
def normalized_exp_gradient(dy: Value, y: Value, *, axis: int, logarithm: bool) -> Value:
    """`y * (dy - sum(dy * y))`, or for the logarithm `dy - exp(y) * sum(dy)`."""
    return kernels.gradient(dy, y, as_axis(axis, y.ndim), logarithm)


normalized_exp.gradient(lambda dy, y, x, **form: normalized_exp_gradient(dy, y, **form))


@normalized_exp_gradient.gradient
def _(head: Value, dx: Value, dy: Value, y: Value, *, axis: int, logarithm: bool) -> tuple[Value, Value]:
    if logarithm:
        share = head * exp(y)
        return head - share.sum(axis, keepdims=True), -share * dy.sum(axis, keepdims=True)
    mean_head, mean_dy = [(each * y).sum(axis, keepdims=True) for each in (head, dy)]
    return y * (head - mean_head), head * (dy - mean_dy) - dy * mean_head


def _softmax(
    x: Value, length: Value | None, axis: int, temperature: float | None, dtype: Any, use_length: bool, logarithm: bool
) -> Value:
    if (length is not None) != bool(use_length):
        raise ValueError("use_length must be True exactly when a length is given")
    if temperature == 0:
        raise ValueError("temperature cannot be 0")
    dtype = as_dtype(dtype, floating(x.dtype))
    if dtype.kind != "f":
        raise TypeError(f"dtype must be a float type, not {dtype}")
    if x.dtype.kind != "f" or dtype.itemsize > x.dtype.itemsize:
        x = x.astype(dtype)
    if temperature not in (None, 1):
        x = x / temperature
    if length is None:
        return normalized_exp(x, axis=axis, logarithm=logarithm).astype(dtype)
    axis = as_axis(axis, x.ndim)
    if length.shape != replaced(x.shape, axis) and (x.ndim, length.shape) != (1, (1,)):
        raise ValueError(f"length must have shape {replaced(x.shape, axis)}, not {length.shape}")
    steps = positions(x.shape[axis]).reshape(replaced((1,) * x.ndim, axis, x.shape[axis]))
    counted = steps < length.reshape(replaced(x.shape, axis, 1))
    return where(counted, normalized_exp(where(counted, x, -inf), axis=axis, logarithm=logarithm), 0).astype(dtype)


@op(nd="softmax", npx="softmax", method=True, own_dtype=True, indices="length")
def softmax(
    x: Value,
    length: Value | None = None,
    *,
    axis: int = -1,
    temperature: float | None = None,
    dtype: Any = None,
    use_length: bool = False,
) -> Value:
    """`exp(data / temperature)`, scaled to sum to 1 along an axis.

    With `use_length`, only the first `length` elements of each line count, and the rest become 0.
    """
    return _softmax(x, length, axis, temperature, dtype, use_length, False)


@op(nd="log_softmax", npx="log_softmax", method=True, own_dtype=True)
def log_softmax(
    x: Value, *, axis: int = -1, temperature: float | None = None, dtype: Any = None, use_length: bool = False
) -> Value:
    """The logarithm of `softmax`, without its underflow."""
    return _softmax(x, None, axis, temperature, dtype, use_length, True)


@op(nd="softmin", method=True, own_dtype=True)
def softmin(
    x: Value, *, axis: int = -1, temperature: float | None = None, dtype: Any = None, use_length: bool = False
) -> Value:
    """`softmax` of the negated input."""
    return _softmax(-x.astype(floating(x.dtype)), None, axis, temperature, dtype, use_length, False)


@op(name="SoftmaxActivation", nd="SoftmaxActivation", own_dtype=True)
def softmax_activation(x: Value, *, mode: str = "instance") -> Value:
    """`softmax` over all axes but the first ("instance"), or along axis 1 ("channel")."""
    if mode not in ("instance", "channel"):
        raise ValueError(f"mode must be instance or channel, not {mode!r}")
    lines = x if mode == "channel" else x.reshape((prod(x.shape[:1]), prod(x.shape[1:])))
    return softmax(lines, axis=1).reshape(x.shape)


@op(nd="softmax_cross_entropy", indices="label")
def softmax_cross_entropy(x: Value, label: Value) -> Value:
    """Minus the logarithm of the softmax of each row at its label, summed over the rows."""
    return -pick(log_softmax(x), label, mode="raise").sum().reshape((1,))
