# Written by `make stubs` from the operators' declarations. Do not edit.

from typing import Any

from engine.ndarray.ndarray import NDArray

def det(A: Any, out: Any = None, name: Any = None) -> NDArray:
    """The determinant of each matrix."""
def extractdiag(A: Any, offset: int = 0, out: Any = None, name: Any = None) -> NDArray:
    """The diagonal that is `offset` above the main one."""
def extracttrian(A: Any, offset: int = 0, lower: bool = True, out: Any = None, name: Any = None) -> NDArray:
    """The lower triangle's entries row by row, or the upper one's column by column. `offset`'s sign decides which."""
def gelqf(A: Any, out: Any = None, name: Any = None) -> Any:
    """`Q` with orthonormal rows, and a lower triangular `L`, such that `L @ Q` is `A`."""
def gemm(A: Any, B: Any, C: Any, transpose_a: bool = False, transpose_b: bool = False, alpha: float = 1.0, beta: float = 1.0, axis: int = -2, out: Any = None, name: Any = None) -> NDArray:
    """`alpha * A @ B + beta * C`, with `A` or `B` transposed first. The rows run along `axis`."""
def gemm2(A: Any, B: Any, transpose_a: bool = False, transpose_b: bool = False, alpha: float = 1.0, axis: int = -2, out: Any = None, name: Any = None) -> NDArray:
    """`alpha * A @ B`, with either transposed first. The rows run along `axis`."""
def inverse(A: Any, out: Any = None, name: Any = None) -> NDArray:
    """The inverse of each matrix."""
def makediag(A: Any, offset: int = 0, out: Any = None, name: Any = None) -> NDArray:
    """Square matrices with the last axis of `A` on the diagonal that is `offset` above the main one."""
def maketrian(A: Any, offset: int = 0, lower: bool = True, out: Any = None, name: Any = None) -> NDArray:
    """The triangular matrices from which `extracttrian` would give `A`."""
def potrf(A: Any, out: Any = None, name: Any = None) -> NDArray:
    """The Cholesky factor: the lower triangular `L` for which `L @ L.T` is the positive definite `A`."""
def potri(A: Any, out: Any = None, name: Any = None) -> NDArray:
    """The inverse of the matrix whose Cholesky factor is `A`."""
def slogdet(A: Any, out: Any = None, name: Any = None) -> Any:
    """The sign of each determinant, and the logarithm of its absolute value."""
def sumlogdiag(A: Any, out: Any = None, name: Any = None) -> NDArray:
    """The sum of the logarithms of each diagonal."""
def syevd(A: Any, out: Any = None, name: Any = None) -> Any:
    """A symmetric matrix's eigenvectors, as rows whose largest entry is positive, and its ascending eigenvalues."""
def syrk(A: Any, transpose: bool = False, alpha: float = 1.0, out: Any = None, name: Any = None) -> NDArray:
    """`alpha * A @ A.T` or, with `transpose`, `alpha * A.T @ A`."""
def trmm(A: Any, B: Any, transpose: bool = False, rightside: bool = False, lower: bool = True, alpha: float = 1.0, out: Any = None, name: Any = None) -> NDArray:
    """`alpha * A @ B`, or `alpha * B @ A` with `rightside`, for one triangle of `A` or its transpose."""
def trsm(A: Any, B: Any, transpose: bool = False, rightside: bool = False, lower: bool = True, alpha: float = 1.0, out: Any = None, name: Any = None) -> NDArray:
    """The `X` for which `A @ X`, or `X @ A` with `rightside`, is `alpha * B`. The options are those of `trmm`."""
