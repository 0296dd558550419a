# Written by `make stubs` from the operators' declarations. Do not edit.

from typing import Any

from engine.numpy.multiarray import ndarray

def cholesky(a: Any, out: Any = None) -> ndarray:
    """The lower triangular `l` for which `l @ l.T` is the positive definite input."""
def det(a: Any, out: Any = None) -> ndarray:
    """The determinant of each matrix."""
def eigvalsh(a: Any, UPLO: str = 'L', out: Any = None) -> ndarray:
    """The ascending eigenvalues of each symmetric matrix, of which only the "L"ower or "U"pper triangle is read."""
def inv(a: Any, out: Any = None) -> ndarray:
    """The inverse of each matrix."""
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False, out: Any = None) -> ndarray:
    """The norm of vectors along one axis, or of matrices over two. By default, the Euclidean length of all elements.

    `ord` is any number for vectors, and "fro", "nuc", 1, -1, 2, -2, inf or -inf for matrices."""
def slogdet(a: Any, out: Any = None) -> Any:
    """The sign of each determinant, and the logarithm of its absolute value."""
def solve(a: Any, b: Any, out: Any = None) -> ndarray:
    """The solution of `a @ x = b`. If `b` has one axis, or one fewer than `a`, it holds vectors."""
def tensorinv(a: Any, ind: int = 2, out: Any = None) -> ndarray:
    """The inverse for `tensordot` over `ind` axes."""
def tensorsolve(a: Any, b: Any, axes: Any = None, out: Any = None) -> ndarray:
    """The `x` for which `tensordot(a, x, x.ndim)` is `b`, once the `axes` of `a` have been moved to its end."""
