"""Linear algebra over the last two axes. What is not an operator runs in NumPy, and has no gradient."""

from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from engine._ops import linalg, np_linalg
from engine._ops.spelling import export
from engine.numpy import fallback
from engine.numpy.multiarray import ndarray

__all__ = ["eigh", "pinv", "qr", "svd"]


def eigh(a: Any, UPLO: str = "L") -> tuple[Any, Any]:
    """The ascending eigenvalues of each symmetric matrix and its eigenvectors as columns, from one of its triangles."""
    return linalg.eigh(a, lower=np_linalg.is_lower(UPLO))


def svd(a: Any) -> tuple[Any, Any, Any]:
    """`u`, the descending singular values `s`, and `vt`, as NumPy gives them with `full_matrices=False`."""
    return linalg.svd(a)


def pinv(a: Any, rcond: Any = None, hermitian: bool = False, **options: Any) -> Any:
    """The pseudo-inverse of each matrix. Singular values up to `rcond` times the largest, by default 1e-15, count as 0.

    With integers, `hermitian`, NumPy's `rtol` or an array for `rcond`, it runs in NumPy and has no gradient.
    """
    plain = isinstance(rcond, Real | None) and not (hermitian or options)
    if plain and isinstance(a, ndarray) and a.dtype.kind == "f":
        return linalg.pseudoinverse(a, 1e-15 if rcond is None else float(rcond))
    return fallback.call(np.linalg.pinv, (a, rcond, hermitian), options)


def qr(a: Any, mode: str = "reduced") -> Any:
    """`q` with orthonormal columns and an upper triangular `r`. Only the "reduced" mode has a gradient."""
    return linalg.qr(a) if mode == "reduced" else fallback.call(np.linalg.qr, (a, mode), {})


export(globals(), "np", "linalg.")
fallback.extend(globals(), np.linalg)

if TYPE_CHECKING:
    from engine._stubs.numpy_linalg import *  # noqa: F403

    def __getattr__(name: str) -> Any: ...
