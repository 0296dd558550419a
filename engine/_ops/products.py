"""Matrix products, in each of the ways that MXNet and NumPy spell them."""

from __future__ import annotations

from math import prod
from typing import Any

from engine._ops.declare import op
from engine._ops.errors import require_dense
from engine._ops.primitives.matmul import matmul as multiply_matrices
from engine._ops.shapes import as_axes
from engine._ops.tracing import Value


@op()
def product(a: Value, b: Value, *, transpose_a: bool = False, transpose_b: bool = False) -> Value:
    """The product over the last two axes, of either operand or its transpose. The other axes broadcast."""
    return multiply_matrices(a.swapaxes(-1, -2) if transpose_a else a, b.swapaxes(-1, -2) if transpose_b else b)


@product.gradient
def _(dy: Value, y: Value, a: Value, b: Value, *, transpose_a: bool, transpose_b: bool) -> tuple[Value, Value]:
    # Each gradient is computed in its input's own layout, so none is transposed afterwards.
    if transpose_a:
        da = product(b, dy, transpose_a=transpose_b, transpose_b=True)
    else:
        da = product(dy, b, transpose_b=not transpose_b)
    if transpose_b:
        return da, product(dy, a, transpose_a=True, transpose_b=transpose_a)
    return da, product(a, dy, transpose_a=not transpose_a)


def _contracted(a: Value, b: Value, transpose_a: bool = False, transpose_b: bool = False) -> Value:
    """Sums over the last axis of `a` and the first of `b`. Transposing picks the other end."""
    if not a.ndim or not b.ndim:
        raise ValueError("each input needs at least one axis")
    depth, rows = (a.shape[0], a.shape[1:]) if transpose_a else (a.shape[-1], a.shape[:-1])
    other, columns = (b.shape[-1], b.shape[:-1]) if transpose_b else (b.shape[0], b.shape[1:])
    if depth != other:
        raise ValueError(f"the axes to sum over have different lengths, {depth} and {other}")
    a = a.reshape((depth, prod(rows)) if transpose_a else (prod(rows), depth))
    b = b.reshape((prod(columns), depth) if transpose_b else (depth, prod(columns)))
    return product(a, b, transpose_a=transpose_a, transpose_b=transpose_b).reshape(rows + columns)


@op(np="matmul")
def matmul(a: Value, b: Value) -> Value:
    """The matrix product over the last two axes; the others broadcast. A vector acts as a row or as a column."""
    if b.ndim <= 2 or not a.ndim:
        return _contracted(a, b)
    if a.ndim == 1:
        return product(a.reshape((1, a.size)), b).reshape(b.shape[:-2] + b.shape[-1:])
    return product(a, b)


@op(np="tensordot")
def tensordot(x: Value, y: Value, *, axes: Any = 2) -> Value:
    """The sum of products over the last `axes` axes of one input and the first of the other, or over two lists."""
    if not isinstance(axes, (tuple, list)):
        if axes < 0:
            raise ValueError(f"the number of axes cannot be negative, got {axes}")
        axes = range(-axes, 0), range(axes)
    left, right = [as_axes(own, operand.ndim) for own, operand in zip(axes, (x, y), strict=True)]
    summed = [x.shape[axis] for axis in left]
    if summed != [y.shape[axis] for axis in right]:
        raise ValueError(f"axes {left} and {right} have different lengths")
    x = x.transpose([axis for axis in range(x.ndim) if axis not in left] + list(left))
    y = y.transpose(list(right) + [axis for axis in range(y.ndim) if axis not in right])
    rows, columns = x.shape[: x.ndim - len(left)], y.shape[len(right) :]
    return _contracted(x.reshape((*rows, prod(summed))), y.reshape((prod(summed), *columns)))


@op(np="dot", method=True)
def dot(a: Value, b: Value) -> Value:
    """The sum of products over the first input's last axis and the second's last but one, or its only one."""
    if not a.ndim or not b.ndim:
        return a * b
    return _contracted(a, b) if b.ndim <= 2 else tensordot(a, b, axes=(-1, -2))


@op(nd="dot", method=True, keeps_axis=True)
def nd_dot(
    a: Value, b: Value, *, transpose_a: bool = False, transpose_b: bool = False, forward_stype: str | None = None
) -> Value:
    """The sum of products over the last axis of `lhs` and the first of `rhs`. Transposing picks the other end."""
    require_dense(forward_stype, "forward_stype")
    return _contracted(a, b, transpose_a, transpose_b)


@op(nd="batch_dot", npx="batch_dot")
def batch_dot(
    a: Value, b: Value, *, transpose_a: bool = False, transpose_b: bool = False, forward_stype: str | None = None
) -> Value:
    """The matrix products over the last two axes, for each position along the others."""
    require_dense(forward_stype, "forward_stype")
    if a.ndim < 3 or a.shape[:-2] != b.shape[:-2]:
        raise ValueError("the inputs need at least three axes, and the same lengths before the last two")
    return product(a, b, transpose_a=transpose_a, transpose_b=transpose_b)


@op(name="FullyConnected", nd="FullyConnected", npx="fully_connected")
def fully_connected(
    x: Value,
    weight: Value,
    bias: Value | None = None,
    *,
    num_hidden: int | None = None,
    no_bias: bool = False,
    flatten: bool = True,
) -> Value:
    """`data @ weight.T + bias`, for a weight of shape (num_hidden, features).

    The features are all axes of `data` but the first or, without `flatten`, only the last.
    """
    if num_hidden is None:
        num_hidden = prod(weight.shape[:1])
    if flatten:
        x = x.reshape((prod(x.shape[:1]), prod(x.shape[1:])))
    if weight.shape != (num_hidden, *x.shape[-1:]):
        raise ValueError(f"the weight must have shape {(num_hidden, *x.shape[-1:])}, not {weight.shape}")
    if (bias is None) != bool(no_bias):
        raise ValueError("a bias was given, but no_bias is True" if no_bias else "give a bias, or pass no_bias=True")
    y = _contracted(x, weight, transpose_b=True)
    if bias is None:
        return y
    if bias.shape not in ((num_hidden,), (num_hidden, 1)):
        raise ValueError(f"the bias must have shape {(num_hidden,)}, not {bias.shape}")
    return y + bias.reshape((num_hidden,))
