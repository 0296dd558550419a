"""np.linalg's spellings of `linalg`, with MXNet's parameters."""

from __future__ import annotations

from math import inf, prod
from operator import index
from typing import Any

from engine._ops import layout, linalg
from engine._ops.declare import op
from engine._ops.dtypes import floating
from engine._ops.primitives.layout import replaced
from engine._ops.reductions import max_, min_, root_of_squares, sum_of_squares
from engine._ops.shapes import as_axes
from engine._ops.tracing import Value


def _length(x: Value, axes: tuple[int, ...]) -> Value:
    return root_of_squares(sum_of_squares(x, axis=axes, keepdims=True))


def _vector_norm(x: Value, order: Any, axis: int) -> Value:
    if isinstance(order, str):
        raise ValueError(f"ord={order!r} is not a norm of vectors")
    if order == 2:
        return _length(x, (axis,))
    if abs(order) == inf:
        return (max_ if order > 0 else min_)(abs(x), axis=axis, keepdims=True)
    if order in (0, 1):
        return (abs(x) if order else x != 0).sum(axis, keepdims=True)
    return (abs(x) ** order).sum(axis, keepdims=True) ** (1 / order)


def _matrix_norm(x: Value, order: Any, rows: int, columns: int) -> Value:
    if order in ("nuc", 2, -2):
        values = linalg.singular_values(layout.moveaxis(x, source=(rows, columns), destination=(-2, -1)))
        y = values.sum(-1) if order == "nuc" else (max_ if order > 0 else min_)(values, axis=-1)
        return y.reshape(replaced(replaced(x.shape, rows, 1), columns, 1))
    if order not in (1, -1, inf, -inf):
        raise ValueError(f"ord={order!r} is not a norm of matrices")
    summed, compared = (rows, columns) if abs(order) == 1 else (columns, rows)
    return (max_ if order > 0 else min_)(abs(x).sum(summed, keepdims=True), axis=compared, keepdims=True)


@op(name="np_norm", np="linalg.norm")
def norm(x: Value, *, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Value:
    """The norm of vectors along one axis, or of matrices over two. By default, the Euclidean length of all elements.

    `ord` is any number for vectors, and "fro", "nuc", 1, -1, 2, -2, inf or -inf for matrices.
    """
    x, axes = x.astype(floating(x.dtype)), as_axes(axis, x.ndim)
    order = float(ord) if ord in ("inf", "-inf") else ord
    if len(axes) not in (1, 2) and not (order is axis is None):
        raise ValueError(f"a norm is over one axis or two, not {len(axes)}")
    if order is None or (order == "fro" and len(axes) == 2):
        y = _length(x, axes)
    else:
        y = _vector_norm(x, order, *axes) if len(axes) == 1 else _matrix_norm(x, order, *axes)
    return (y if keepdims else layout.squeeze(y, axis=axes)).astype(x.dtype)


@op(name="np_inv", np="linalg.inv")
def inv(x: Value) -> Value:
    """The inverse of each matrix."""
    return linalg.inverse(x)


@op(name="np_det", np="linalg.det")
def det(x: Value) -> Value:
    """The determinant of each matrix."""
    return linalg.det(x)


@op(name="np_slogdet", np="linalg.slogdet")
def slogdet(x: Value) -> tuple[Value, Value]:
    """The sign of each determinant, and the logarithm of its absolute value."""
    return linalg.slogdet(x)


@op(name="np_cholesky", np="linalg.cholesky")
def cholesky(x: Value) -> Value:
    """The lower triangular `l` for which `l @ l.T` is the positive definite input."""
    return linalg.cholesky(x)


@op(name="np_solve", np="linalg.solve")
def solve(x: Value, b: Value) -> Value:
    """The solution of `a @ x = b`. If `b` has one axis, or one fewer than `a`, it holds vectors."""
    return linalg.solve(x, b[..., None])[..., 0] if b.ndim in (1, x.ndim - 1) else linalg.solve(x, b)


def is_lower(triangle: str) -> bool:
    if triangle not in ("L", "U", "l", "u"):
        raise ValueError(f"UPLO must be 'L' or 'U', not {triangle!r}")
    return triangle in "Ll"


@op(name="np_eigvalsh", np="linalg.eigvalsh")
def eigvalsh(x: Value, *, UPLO: str = "L") -> Value:
    """The ascending eigenvalues of each symmetric matrix, of which only the "L"ower or "U"pper triangle is read."""
    return linalg.eigh(x, lower=is_lower(UPLO))[0]


@op(name="np_tensorinv", np="linalg.tensorinv")
def tensorinv(x: Value, *, ind: int = 2) -> Value:
    """The inverse for `tensordot` over `ind` axes."""
    if index(ind) < 1:
        raise ValueError(f"ind must be positive, not {ind}")
    rows, columns = x.shape[:ind], x.shape[ind:]
    return linalg.inverse(x.reshape((prod(rows), prod(columns)))).reshape(columns + rows)


@op(name="np_tensorsolve", np="linalg.tensorsolve")
def tensorsolve(x: Value, b: Value, *, axes: Any = None) -> Value:
    """The `x` for which `tensordot(a, x, x.ndim)` is `b`, once the `axes` of `a` have been moved to its end."""
    if axes is not None:
        x = layout.moveaxis(x, source=axes, destination=range(-len(axes), 0))
    unknown = x.shape[b.ndim :]
    return linalg.solve(x.reshape((b.size, prod(unknown))), b.reshape((b.size, 1))).reshape(unknown)
