"""Factorisations of the matrices in the last two axes, through the LAPACK that NumPy is linked to.

LAPACK stores columns contiguously and overwrites its input, so each routine gets a transposed copy. Its integers have
32 or 64 bits; on a little-endian machine a 64-bit word serves as either. Small systems go to a kernel of ours.
"""

from __future__ import annotations

import ctypes
from functools import cache
from math import prod
from typing import Any, NamedTuple

from numpy.linalg import _umath_linalg

from engine._core.kernels import elimination
from engine._core.kernels.lapack import CALL_EACH, FAILURES, KINDS
from engine._ops.dtypes import FLOAT32, FLOAT64, INT32, INT64, DType
from engine._ops.primitives.panels import rounded_up
from engine._ops.tracing import Value, assign, converted, emit, empty, native

_BLOCK = 64  # columns of workspace, which is enough for the blocked algorithms
# LAPACK is the quicker with more equations or right-hand sides, and with few sides for more than _TINY equations.
_SMALL, _TINY = 64, 32
_NAMINGS = (("scipy_{}_64_", INT64), ("{}_64_", INT64), ("scipy_{}_", INT32), ("{}_", INT32))


class _Work(NamedTuple):
    """Room for this many numbers or integers."""

    length: int


@cache
def _routine(name: str) -> tuple[int, DType]:
    """Its address, and the type of its integers."""
    library = ctypes.CDLL(_umath_linalg.__file__)
    for naming, integer in _NAMINGS:
        if function := getattr(library, naming.format(name), None):
            return ctypes.cast(function, ctypes.c_void_p).value or 0, integer
    raise ValueError(f"this NumPy was built without a LAPACK library that has {name}")


def _call(name: str, failure: str | None, flops: float, *arguments: Any, reads: int = 0) -> None:
    """Emit a call for each matrix. The first Value is the matrices, and all are written but the first `reads`."""
    values = [x for x in arguments if isinstance(x, Value)]
    dtype, count = values[0].dtype, prod(values[0].shape[:-2])
    if not values[0].size:
        return
    address, integer = _routine(("s" if dtype is FLOAT32 else "d") + name)
    params, operand, scratch = [address, FAILURES[failure], dtype.itemsize, len(arguments) + 1], 0, 0
    for x in arguments:
        if isinstance(x, Value):
            params += [KINDS["operand"], operand, x.size // count * x.dtype.itemsize]
            operand += 1
        elif isinstance(x, _Work):
            params += [KINDS["scratch"], scratch, 0]
            scratch += -(-x.length // 8) * 64
        elif integer is INT32 and isinstance(x, int) and x >= 2**31:
            raise ValueError("the matrix is too large for this NumPy's LAPACK")
        else:
            params += [KINDS["constant"], ord(x) if isinstance(x, str) else x, 0]
    params += [KINDS["status"], 0, 0]
    emit(CALL_EACH, values[:reads], values[reads:], params, count, count * (300 + 0.1 * flops), scratch, True)


def _columns(x: Value) -> Value:
    """A copy of the transposes, as float32 or float64."""
    y = empty((*x.shape[:-2], x.shape[-1], x.shape[-2]), FLOAT64 if x.dtype is FLOAT64 else FLOAT32)
    assign(y, x.swapaxes(-1, -2))
    return y


def _rows(columns: Value, like: Value) -> Value:
    return converted(columns.swapaxes(-1, -2), like.dtype)


@native
def cholesky(x: Value) -> Value:
    """The lower factor in the lower triangle, from that of `x`. The upper one may hold anything."""
    a, n = _columns(x.swapaxes(-1, -2)), x.shape[-1]
    _call("potrf", "indefinite", n**3 / 3, "U", n, a, n)
    return converted(a, x.dtype)


def _solve_small(form: str, a: Value, b: Value) -> Value:
    """`form` is "general", "upper" or "lower"."""
    (n, sides), count = b.shape[-2:], prod(b.shape[:-2])
    x = empty(b.shape, FLOAT64 if b.dtype is FLOAT64 else FLOAT32)
    operands = [converted(each, x.dtype).reshape((count, *each.shape[-2:])) for each in (a, b, x)]
    if form == "lower":  # with its equations and unknowns reversed, it is upper
        form, operands = "upper", [operands[0][:, ::-1, ::-1], operands[1][:, ::-1], operands[2][:, ::-1]]
    item, lanes = x.dtype.itemsize, elimination.VECTOR_BYTES // x.dtype.itemsize
    start = rounded_up(sides, lanes)
    length = start + (rounded_up(n, lanes) if form == "general" else 0)
    params = [n, sides, start, length, *[stride // item for each in operands for stride in each.strides]]
    kernel, cost = elimination.SOLVE[x.dtype.name][form], count * n * (10 + 0.05 * n * length)
    emit(kernel, operands[:2], operands[2:], params, count, cost, n * length * item)
    return converted(x, b.dtype)


def _is_small(b: Value) -> bool:
    n, sides = b.shape[-2:]
    return b.size > 0 and max(n, sides) <= _SMALL and n <= max(_TINY, 2 * sides)


@native
def solve_triangular(a: Value, b: Value, lower: bool) -> Value:
    """`x` such that `a @ x == b`, reading one triangle of `a`. Both have the same leading axes and dtype."""
    if _is_small(b):
        return _solve_small("lower" if lower else "upper", a, b)
    (n, count), x = b.shape[-2:], _columns(b)
    flipped = a.strides[-1] == a.dtype.itemsize  # then its memory is the transpose already, as LAPACK sees it
    a = converted(a if flipped else a.swapaxes(-1, -2), x.dtype)
    a = a if a.is_contiguous else _columns(a.swapaxes(-1, -2))
    triangle, operation = "L" if lower != flipped else "U", "T" if flipped else "N"
    if x.size:
        _call("trtrs", "singular", n * n * count, triangle, operation, "N", n, count, a, n, x, n, reads=1)
    return _rows(x, b)


@native
def solve(a: Value, b: Value) -> Value:
    """`x` such that `a @ x == b`. Both have the same leading axes and dtype."""
    if _is_small(b):
        return _solve_small("general", a, b)
    (n, count), x = b.shape[-2:], _columns(b)
    if x.size:
        _call("gesv", "singular", n * n * (n + 2 * count), n, count, _columns(a), n, _Work(n), x, n)
    return _rows(x, b)


def pivoted(x: Value) -> tuple[Value, Value]:
    """An LU factorisation of the transposes, and for each step the row, counted from 1, that it swapped in."""
    a, n = _columns(x.swapaxes(-1, -2)), x.shape[-1]
    pivots = empty(x.shape[:-1], _routine("dgetrf")[1])
    _call("getrf", None, n**3, n, n, a, n, pivots)
    return a, pivots


@native
def eigh(x: Value, lower: bool) -> tuple[Value, Value]:
    """The ascending eigenvalues and the eigenvectors, as columns, from one triangle."""
    a, n = _columns(x), x.shape[-1]
    values, room, integers = empty(x.shape[:-1], a.dtype), 1 + (6 + _BLOCK) * n + 2 * n * n, 3 + 5 * n
    work = _Work(room), room, _Work(integers), integers
    _call("syevd", "diverged", 20 * n**3 + 3000 * n, "V", "L" if lower else "U", n, a, n, values, *work)
    return converted(values, x.dtype), _rows(a, x)


@native
def qr(x: Value) -> tuple[Value, Value]:
    """The reduced `q`, and a matrix whose upper triangle is that of `r`."""
    a, (m, n) = _columns(x), x.shape[-2:]
    k, room = min(m, n), _BLOCK * n
    scales = empty((*x.shape[:-2], k), a.dtype)
    _call("geqrf", None, 4 * m * n * k, m, n, a, m, scales, _Work(room), room)
    q = _columns(a[..., :k, :].swapaxes(-1, -2))
    _call("orgqr", None, 4 * m * k * k, m, k, k, q, m, scales, _Work(room), room)
    return _rows(q, x), _rows(a[..., :k], x)


@native
def svd(x: Value, vectors: bool) -> tuple[Value, Value, Value]:
    """The reduced `u`, `s` and `vt`. Without `vectors`, only `s` is filled."""
    a, (*batch, m, n) = _columns(x), x.shape
    k = min(m, n)
    kept = k if vectors else 1
    u, s, vt = [empty((*batch, *shape), a.dtype) for shape in ((kept, m), (k,), (n, kept))]
    room = (4 * k * k if vectors else 0) + 10 * k + _BLOCK * (m + n)
    results = s, u, m, vt, kept, _Work(room), room, _Work(8 * k)
    _call("gesdd", "diverged", 30 * m * n * k + 3000 * k, "S" if vectors else "N", m, n, a, m, *results)
    return _rows(u, x), converted(s, x.dtype), _rows(vt, x)
