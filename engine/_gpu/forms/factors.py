"""Factorisations and solving, through cuSOLVER and cuBLAS. Only those that go through `_each` wait for the device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from math import prod
from typing import Any

from numpy.linalg import LinAlgError

from engine._gpu.forms.tools import call, form, launch
from engine._ops import linalg as operators
from engine._ops.dtypes import FLOAT64
from engine._ops.elementwise import looped, where
from engine._ops.gathering import positions
from engine._ops.primitives import lapack
from engine._ops.primitives.layout import packed, widened
from engine._ops.shapes import Shape
from engine._ops.tracing import Value, converted, empty
from engine._runtime import lazy
from engine._runtime.errors import KernelError

_DIVERGED = "the decomposition of matrix {} did not converge"


def _cupyx() -> Any:
    """CuPy leaves this to load at its first attribute, which two tasks must not ask for at once."""
    lazy.load("cupyx.scipy.linalg")
    return lazy.load("cupyx")


def _stacked(x: Value) -> Value:
    return packed(widened(x), (prod(x.shape[:-2]), *x.shape[-2:]))


def _each(function: Callable[..., Any], failure: str, inputs: Sequence[Value], *shapes: Shape) -> Any:
    """`function(cupy.linalg, *inputs)` gives results of these shapes for each matrix, or CuPy hears that it failed."""
    batch, dtype = inputs[0].shape[:-2], inputs[0].dtype
    if not all(x.size for x in inputs):
        return NotImplemented  # it needs no kernel
    reads = list(map(_stacked, inputs))
    if failure == _DIVERGED:
        reads = [_finite(x) for x in reads]
    results = [empty((prod(batch), *shape), reads[0].dtype) for shape in shapes]
    count, errstate = len(reads), _cupyx().errstate

    def run(cupy: Any, *arrays: Any) -> None:
        def attempt(part: slice) -> bool:
            with suppress(LinAlgError), errstate(linalg="raise"):
                found = function(cupy.linalg, *[x[part] for x in arrays[:count]])
                for target, values in zip(arrays[count:], found, strict=True):
                    target[part] = values
                return True
            return False

        if not attempt(slice(None)):
            for number in range(prod(batch)):
                if not attempt(slice(number, number + 1)):
                    raise KernelError(failure.format(number), None)

    call(run, reads, results, "cublas", "cusolver")
    return tuple([converted(packed(y, (*batch, *y.shape[1:])), dtype) for y in results])


def _finite(x: Value) -> Value:
    y, body = (
        empty(x.shape, x.dtype),
        "bool fine = fabs(x[i]) < INF; y[i] = fine ? x[i] : 0; if (!fine) FAIL(0, i / n);",
    )
    launch("finite", body, x.size, {"x": x}, {"y": y}, ["matrix {} holds NaN or infinity"], n=x.size // x.shape[0])
    return y


def _only(results: Any) -> Any:
    return results if results is NotImplemented else results[0]


@form(lapack.cholesky)
def _cholesky(x: Value) -> Any:
    return _only(_each(lambda linalg, a: [linalg.cholesky(a)], "matrix {} is not positive definite", [x], x.shape[-2:]))


@form(lapack.solve)
def _solve(a: Value, b: Value) -> Any:
    return _only(_each(lambda linalg, a, b: [linalg.solve(a, b)], "matrix {} is singular", [a, b], b.shape[-2:]))


@form(lapack.solve_triangular)
def _solve_triangular(a: Value, b: Value, lower: bool) -> Any:
    if not b.size:
        return NotImplemented
    given, sides = _stacked(a), _stacked(b)
    triangles, x = empty(given.shape, given.dtype), empty(sides.shape, sides.dtype)
    body = "y[i] = a[i]; if (i / n % n == i % n && a[i] == 0) { FAIL(0, i / n / n); y[i] = 1; }"
    launch("regular", body, given.size, {"a": given}, {"y": triangles}, ["matrix {} is singular"], n=a.shape[-1])

    solve = _cupyx().scipy.linalg.solve_triangular

    def run(cupy: Any, a: Any, b: Any, x: Any) -> None:
        part = 0 if a.shape[0] == 1 else ...  # the batched routine is meant for small matrices
        x[part] = solve(a[part], b[part], lower=lower)

    call(run, [triangles, sides], [x], "cublas")
    return converted(packed(x, b.shape), b.dtype)


def _slogdet(cupy: Any, x: Any, signs: Any, logarithms: Any) -> None:
    signs[...], logarithms[...] = cupy.linalg.slogdet(x)


@form(operators.signed_pivots)
def _signed_pivots(x: Value) -> Any:
    """CuPy does not give out the pivots, so their geometric mean stands for each. Unlike their product, it fits."""
    if not x.size:
        return NotImplemented
    matrices, n = _stacked(converted(x, FLOAT64)), x.shape[-1]
    found = [empty(matrices.shape[:1], FLOAT64) for _ in range(2)]
    call(_slogdet, [matrices], found, "cublas", "cusolver")
    signs, logarithms = [packed(each, (*x.shape[:-2], 1)) for each in found]
    return looped("exp", logarithms / n) * where(positions(n) == 0, signs, 1)


@form(lapack.eigh)
def _eigh(x: Value, lower: bool) -> Any:
    return _each(lambda linalg, a: linalg.eigh(a, "L" if lower else "U"), _DIVERGED, [x], x.shape[-1:], x.shape[-2:])


@form(lapack.qr)
def _qr(x: Value) -> Any:
    (m, n), k = x.shape[-2:], min(x.shape[-2:])
    return _each(lambda linalg, a: linalg.qr(a), "cuSOLVER refused matrix {}", [x], (m, k), (k, n))


@form(lapack.svd)
def _svd(x: Value, vectors: bool) -> Any:
    (m, n), k = x.shape[-2:], min(x.shape[-2:])
    if vectors:
        return _each(lambda linalg, a: linalg.svd(a, full_matrices=False), _DIVERGED, [x], (m, k), (k,), (k, n))
    values = _only(_each(lambda linalg, a: [linalg.svd(a, compute_uv=False)], _DIVERGED, [x], (k,)))
    return values if values is NotImplemented else (values,) * 3
