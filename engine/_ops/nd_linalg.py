"""mx.nd's linear algebra, under BLAS's and LAPACK's names. Each works on the matrices in the last two axes."""

from __future__ import annotations

from collections.abc import Callable
from math import isqrt
from typing import Any

import numpy as np

from engine._ops import linalg
from engine._ops.declare import Op, op
from engine._ops.elementwise import log, where
from engine._ops.gathering import gather, scatter
from engine._ops.layout import moveaxis
from engine._ops.linalg import transposed, triangle
from engine._ops.products import product
from engine._ops.reductions import argmax
from engine._ops.tracing import Value, constant


def _linalg(function: Callable[..., Any]) -> Op:
    name = function.__name__
    return op(name=f"nd_linalg_{name}", nd=f"linalg_{name} linalg.{name}")(function)


def _floats(x: Value, square: bool = True) -> Value:
    """mx.nd gives results their inputs' dtype, so integers will not do."""
    if x.dtype.kind != "f":
        raise TypeError(f"the matrices must hold floats, not {x.dtype}")
    return linalg.matrices(x, square)


def _scaled(x: Value, factor: float) -> Value:
    return x if factor == 1 else x * float(factor)


@_linalg
def gemm2(
    A: Value, B: Value, *, transpose_a: bool = False, transpose_b: bool = False, alpha: float = 1.0, axis: int = -2
) -> Value:
    """`alpha * A @ B`, with either transposed first. The rows run along `axis`."""
    a, b = [moveaxis(_floats(x, square=False), source=axis, destination=-2) for x in (A, B)]
    y = product(a, b, transpose_a=transpose_a, transpose_b=transpose_b)
    return moveaxis(_scaled(y, alpha), source=-2, destination=axis)


@_linalg
def gemm(
    A: Value,
    B: Value,
    C: Value,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    alpha: float = 1.0,
    beta: float = 1.0,
    axis: int = -2,
) -> Value:
    """`alpha * A @ B + beta * C`, with `A` or `B` transposed first. The rows run along `axis`."""
    y = gemm2(A, B, transpose_a=transpose_a, transpose_b=transpose_b, alpha=alpha, axis=axis)
    if C.shape != y.shape:
        raise ValueError(f"C must have the product's shape, {y.shape}")
    return y + _scaled(C, beta) if beta else y


@_linalg
def syrk(A: Value, *, transpose: bool = False, alpha: float = 1.0) -> Value:
    """`alpha * A @ A.T` or, with `transpose`, `alpha * A.T @ A`."""
    return gemm2(A, A, transpose_a=transpose, transpose_b=not transpose, alpha=alpha)


@_linalg
def trmm(
    A: Value, B: Value, *, transpose: bool = False, rightside: bool = False, lower: bool = True, alpha: float = 1.0
) -> Value:
    """`alpha * A @ B`, or `alpha * B @ A` with `rightside`, for one triangle of `A` or its transpose."""
    a = triangle(_floats(A), lower)
    return (
        gemm2(B, a, transpose_b=transpose, alpha=alpha)
        if rightside
        else gemm2(a, B, transpose_a=transpose, alpha=alpha)
    )


@_linalg
def trsm(
    A: Value, B: Value, *, transpose: bool = False, rightside: bool = False, lower: bool = True, alpha: float = 1.0
) -> Value:
    """The `X` for which `A @ X`, or `X @ A` with `rightside`, is `alpha * B`. The options are those of `trmm`."""
    a, b = _floats(A), _scaled(_floats(B, square=False), alpha)
    if bool(transpose) != bool(rightside):
        a, lower = transposed(a), not lower
    y = linalg.solve_triangular(a, transposed(b) if rightside else b, lower=lower)
    return transposed(y) if rightside else y


@_linalg
def potrf(A: Value) -> Value:
    """The Cholesky factor: the lower triangular `L` for which `L @ L.T` is the positive definite `A`."""
    return linalg.cholesky(_floats(A))


@_linalg
def potri(A: Value) -> Value:
    """The inverse of the matrix whose Cholesky factor is `A`."""
    return syrk(linalg.solve_triangular(A, linalg.identity_like(_floats(A))), transpose=True)


@_linalg
def inverse(A: Value) -> Value:
    """The inverse of each matrix."""
    return linalg.inverse(_floats(A))


@_linalg
def det(A: Value) -> Value:
    """The determinant of each matrix."""
    return linalg.det(_floats(A))


@_linalg
def slogdet(A: Value) -> tuple[Value, Value]:
    """The sign of each determinant, and the logarithm of its absolute value."""
    return linalg.slogdet(_floats(A))


@_linalg
def syevd(A: Value) -> tuple[Value, Value]:
    """A symmetric matrix's eigenvectors, as rows whose largest entry is positive, and its ascending eigenvalues."""
    values, vectors = linalg.eigh(_floats(A))
    rows = transposed(vectors)
    if not rows.size:
        return rows, values
    largest = gather(rows, argmax(abs(rows), axis=-1, keepdims=True), axis=-1, along=True)
    return where(largest < 0, -rows, rows), values


@syevd.gradient
def _(dy: tuple[Value, Value], y: tuple[Value, Value], A: Value) -> Value:
    """A rule of its own reads the results, where that of `eigh` would have them computed again. So does `gelqf`'s."""
    return linalg.eigh_gradient((dy[1], transposed(dy[0])), (y[1], transposed(y[0])), A, lower=True)


@_linalg
def gelqf(A: Value) -> tuple[Value, Value]:
    """`Q` with orthonormal rows, and a lower triangular `L`, such that `L @ Q` is `A`."""
    if _floats(A, square=False).shape[-2] > A.shape[-1]:
        raise ValueError("a matrix must not have more rows than columns")
    q, r = linalg.qr(transposed(A))
    return transposed(q), transposed(r)


@gelqf.gradient
def _(dy: tuple[Value, Value], y: tuple[Value, Value], A: Value) -> Value:
    dq, dr, q, r = map(transposed, (*dy, *y))
    return transposed(linalg.qr_gradient((dq, dr), (q, r), transposed(A)))


@_linalg
def sumlogdiag(A: Value) -> Value:
    """The sum of the logarithms of each diagonal."""
    return log(linalg.matrix_diagonal(_floats(A))).sum(-1)


@_linalg
def extractdiag(A: Value, *, offset: int = 0) -> Value:
    """The diagonal that is `offset` above the main one."""
    return linalg.matrix_diagonal(_floats(A), k=offset)


@_linalg
def makediag(A: Value, *, offset: int = 0) -> Value:
    """Square matrices with the last axis of `A` on the diagonal that is `offset` above the main one."""
    return linalg.diagonal_matrix(A, k=offset)


def _triangle_positions(side: int, offset: int, lower: bool) -> Value:
    rows, columns = np.tril_indices(side, -abs(offset))
    return constant(rows * side + columns if offset < 0 or (lower and not offset) else columns * side + rows)


@_linalg
def extracttrian(A: Value, *, offset: int = 0, lower: bool = True) -> Value:
    """The lower triangle's entries row by row, or the upper one's column by column. `offset`'s sign decides which."""
    side = _floats(A).shape[-1]
    return gather(A.reshape((*A.shape[:-2], side * side)), _triangle_positions(side, offset, lower), axis=-1)


@_linalg
def maketrian(A: Value, *, offset: int = 0, lower: bool = True) -> Value:
    """The triangular matrices from which `extracttrian` would give `A`."""
    batch, count = A.shape[:-1], A.shape[-1]
    side = isqrt(2 * count)
    if side * (side + 1) != 2 * count:
        raise ValueError(f"{count} entries do not fill a triangle")
    side += abs(offset)
    flat = scatter(A, _triangle_positions(side, offset, lower), shape=(*batch, side * side), axis=-1, add=False)
    return flat.reshape((*batch, side, side))
