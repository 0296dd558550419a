"""Linear algebra over the last two axes, with NumPy's conventions. Integers are taken as float32.

A matrix that a factorisation cannot take fails the task, with its position in the batch. The gradient with respect to
a symmetric matrix is symmetric, although only one of its triangles is read.
"""

from __future__ import annotations

from engine._ops.declare import op
from engine._ops.dtypes import FLOAT64, floating, promote
from engine._ops.elementwise import log, sign, where
from engine._ops.gathering import positions
from engine._ops.layout import concat
from engine._ops.primitives import lapack
from engine._ops.products import product
from engine._ops.reductions import prod_
from engine._ops.shapes import Shape, broadcast_shapes
from engine._ops.tracing import Value, assign, empty, native


def matrices(x: Value, square: bool = True) -> Value:
    """`x` as floats, once it is known to hold matrices."""
    if x.ndim < 2 or (square and x.shape[-1] != x.shape[-2]):
        raise ValueError(f"expected {'square ' if square else ''}matrices in the last two axes, got shape {x.shape}")
    return x.astype(floating(x.dtype))


def transposed(x: Value) -> Value:
    return x.swapaxes(-1, -2)


def _offsets(rows: int, columns: int) -> Value:
    """How far above the main diagonal each element is."""
    return positions(columns) - positions(rows)[:, None]


def triangle(x: Value, lower: bool, k: int = 0) -> Value:
    """Zeros beyond the diagonal that is `k` above the main one."""
    offsets = _offsets(*x.shape[-2:])
    return where(offsets <= k if lower else offsets >= k, x, 0)


def identity_like(x: Value) -> Value:
    return (_offsets(*x.shape[-2:]) == 0).astype(x.dtype)


def _symmetric(x: Value) -> Value:
    return (x + transposed(x)) * 0.5


def _mirrored(x: Value) -> Value:
    """The symmetric matrices that have these lower triangles."""
    return where(_offsets(*x.shape[-2:]) <= 0, x, transposed(x))


@op()
def matrix_diagonal(x: Value, *, k: int = 0) -> Value:
    """The diagonal that is `k` above the main one."""
    corner = x[..., max(-k, 0) :, max(k, 0) :]
    return corner.restrided((*x.shape[:-2], min(corner.shape[-2:])), (*x.strides[:-2], sum(corner.strides[-2:])))


@op()
def diagonal_matrix(x: Value, *, k: int = 0, shape: Shape | None = None) -> Value:
    """Matrices with the last axis of `x` on a diagonal. They are square, unless their `shape` is given."""
    if not x.ndim:
        raise ValueError("a diagonal needs an axis")
    y = empty((*x.shape[:-1], *(shape or (x.shape[-1] + abs(k),) * 2)), x.dtype)
    assign(y, 0)
    assign(matrix_diagonal(y, k=k), x)
    return y


matrix_diagonal.gradient(lambda dy, y, x, k: diagonal_matrix(dy, k=k, shape=x.shape[-2:]))
diagonal_matrix.gradient(lambda dy, y, x, k, shape: matrix_diagonal(dy, k=k))


def _system(a: Value, b: Value) -> tuple[Value, Value]:
    """Both sides with the same leading axes and dtype."""
    dtype = floating(promote((a, b)))
    a, b = matrices(a.astype(dtype)), matrices(b.astype(dtype), square=False)
    if a.shape[-1] != b.shape[-2]:
        raise ValueError(f"a system of {a.shape[-1]} equations cannot have {b.shape[-2]} right-hand values")
    batch = broadcast_shapes((a.shape[:-2], b.shape[:-2]))
    return a.broadcast_to(batch + a.shape[-2:]), b.broadcast_to(batch + b.shape[-2:])


@op(name="linalg_solve_triangular")
def solve_triangular(a: Value, b: Value, *, lower: bool = True) -> Value:
    """The matrices `x` for which `a @ x` is `b`, where `a` is zero outside its lower or upper triangle."""
    return lapack.solve_triangular(*_system(a, b), bool(lower))


@solve_triangular.gradient
def _(dy: Value, y: Value, a: Value, b: Value, *, lower: bool) -> tuple[Value, Value]:
    db = solve_triangular(transposed(a), dy, lower=not lower)
    return -triangle(product(db, y, transpose_b=True), lower), db


@op(name="linalg_solve")
def solve(a: Value, b: Value) -> Value:
    """The matrices `x` for which `a @ x` is `b`. The leading axes broadcast."""
    return lapack.solve(*_system(a, b))


@solve.gradient
def _(dy: Value, y: Value, a: Value, b: Value) -> tuple[Value, Value]:
    db = solve(transposed(a), dy)
    return -product(db, y, transpose_b=True), db


@op(name="linalg_inverse")
def inverse(x: Value) -> Value:
    """The inverse of each matrix."""
    x = matrices(x)
    return solve(x, identity_like(x))


inverse.gradient(lambda dy, y, x: -product(y, product(dy, y, transpose_b=True), transpose_a=True))


@op(name="linalg_cholesky")
def cholesky(x: Value) -> Value:
    """The lower triangular `l` for which `l @ l.T` is the positive definite input."""
    return triangle(lapack.cholesky(matrices(x)), lower=True)


@cholesky.gradient
def _(dy: Value, y: Value, x: Value) -> Value:
    middle = _mirrored(product(y, triangle(dy, lower=True), transpose_a=True))
    half = solve_triangular(transposed(y), middle, lower=False)
    return solve_triangular(transposed(y), transposed(half), lower=False) * 0.5


@native
def signed_pivots(x: Value) -> Value:
    """Numbers whose product is the determinant, as float64."""
    factors, rows = lapack.pivoted(x)
    pivots = matrix_diagonal(factors).astype(FLOAT64)
    return where(rows == positions(x.shape[-1]) + 1, pivots, -pivots)


@op(name="linalg_det")
def det(x: Value) -> Value:
    """The determinant of each matrix."""
    x = matrices(x)
    return (prod_(signed_pivots(x), axis=-1) + 0.0).astype(x.dtype)


@op(name="linalg_slogdet")
def slogdet(x: Value) -> tuple[Value, Value]:
    """The sign of each determinant, and the logarithm of its absolute value."""
    x = matrices(x)
    pivots = signed_pivots(x)
    return (prod_(sign(pivots), axis=-1) + 0.0).astype(x.dtype), log(abs(pivots)).sum(-1).astype(x.dtype)


det.gradient(lambda dy, y, x: (dy * y)[..., None, None] * transposed(inverse(x)))
slogdet.gradient(lambda dy, y, x: dy[1][..., None, None] * transposed(inverse(x)))


def _over(x: Value, divisor: Value) -> Value:
    """The quotient, or 0 for a divisor of 0."""
    return where(divisor == 0, 0, x / where(divisor == 0, 1, divisor))


def _gaps(values: Value) -> Value:
    return values[..., None, :] - values[..., :, None]


@op(name="linalg_eigh")
def eigh(x: Value, *, lower: bool = True) -> tuple[Value, Value]:
    """The ascending eigenvalues of each symmetric matrix, and its eigenvectors as columns."""
    return lapack.eigh(matrices(x), bool(lower))


@eigh.gradient
def eigh_gradient(dy: tuple[Value, Value], y: tuple[Value, Value], x: Value, *, lower: bool) -> Value:
    (dw, dv), (w, v) = dy, y
    middle = diagonal_matrix(dw) + _over(product(v, dv, transpose_a=True), _gaps(w))
    return product(product(v, _symmetric(middle)), v, transpose_b=True)


@op(name="linalg_qr")
def qr(x: Value) -> tuple[Value, Value]:
    """`q` with orthonormal columns and an upper triangular `r`, as small as they can be, whose product is the input."""
    q, r = lapack.qr(matrices(x, square=False))
    return q, triangle(r, lower=False)


@qr.gradient
def qr_gradient(dy: tuple[Value, Value], y: tuple[Value, Value], x: Value) -> Value:
    (dq, dr), (q, r), k = dy, y, min(x.shape[-2:])
    # The columns beyond a square are `q.T` times those of the input.
    beyond, dr, r = dr[..., k:], triangle(dr[..., :k], lower=False), r[..., :k]
    dq = dq + product(x[..., k:], beyond, transpose_b=True)
    middle = _mirrored(product(r, dr, transpose_b=True) - product(dq, q, transpose_a=True))
    square = transposed(solve_triangular(r, transposed(dq + product(q, middle)), lower=False))
    return concat(square, product(q, beyond), dim=-1)


@op(name="linalg_svd")
def svd(x: Value) -> tuple[Value, Value, Value]:
    """`u`, the descending singular values `s`, and `vt`, as small as they can be. `u * s @ vt` is the input."""
    return lapack.svd(matrices(x, square=False), vectors=True)


@svd.gradient
def _(dy: tuple[Value, ...], y: tuple[Value, ...], x: Value) -> Value:
    (du, ds, dvt), (u, s, vt) = dy, y
    across, down = s[..., None, :], s[..., :, None]
    left, right = product(u, du, transpose_a=True), product(vt, dvt, transpose_b=True)
    turned = (left - transposed(left)) * across + down * (right - transposed(right))
    dx = product(u, product(diagonal_matrix(ds) + _over(turned, _gaps(s * s)), vt))
    if x.shape[-2] > x.shape[-1]:
        dx += product(_over(du - product(u, left), across), vt)
    elif x.shape[-2] < x.shape[-1]:
        dx += product(u, _over(dvt - product(right, vt, transpose_a=True), down))
    return dx


@op(name="linalg_pseudoinverse", indices="rcond")
def pseudoinverse(x: Value, rcond: Value) -> Value:
    """Singular values up to `rcond` times the largest count as 0. As in NumPy, the work is done in float64."""
    x = matrices(x, square=False)
    u, s, vt = svd(x.astype(FLOAT64))
    kept = where(s > rcond * s[..., :1], s, 0)
    return product(_over(vt, kept[..., None]), u, transpose_a=True, transpose_b=True).astype(x.dtype)


@pseudoinverse.gradient
def _(dy: Value, y: Value, x: Value, rcond: Value) -> Value:
    """For changes that keep the rank (Golub and Pereyra, 1973). Unlike that of `svd`, it allows equal values."""
    dyt, yt = transposed(dy), transposed(y)
    left, right = product(product(dyt, y), yt), product(yt, product(y, dyt))
    outside = left - product(x, product(y, left)) + right - product(product(right, y), x)
    return outside - product(product(yt, dy), yt)


@op(name="linalg_singular_values")
def singular_values(x: Value) -> Value:
    """The singular values of each matrix, in descending order."""
    return lapack.svd(matrices(x, square=False), vectors=False)[1]


@singular_values.gradient
def _(dy: Value, y: Value, x: Value) -> Value:
    u, _, vt = svd(x)
    return product(u * dy[..., None, :], vt)
