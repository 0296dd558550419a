"""Shapes and arrays to test with. The random ones follow `numpy.random.seed`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from engine import ndarray as nd
from engine._ops.errors import require_dense
from engine._runtime.context import Context
from engine.io.base import DataIter

__all__ = [
    "DummyIter",
    "assign_each",
    "assign_each2",
    "create_2d_tensor",
    "create_vector",
    "default_dtype",
    "get_identity_mat",
    "get_identity_mat_batch",
    "new_matrix_with_real_eigvals_2d",
    "new_matrix_with_real_eigvals_nd",
    "new_orthonormal_matrix_2d",
    "new_sym_matrix_with_real_eigvals_2d",
    "new_sym_matrix_with_real_eigvals_nd",
    "rand_coord_2d",
    "rand_ndarray",
    "rand_shape_2d",
    "rand_shape_3d",
    "rand_shape_nd",
    "random_arrays",
    "random_sample",
    "random_uniform_arrays",
]


def default_dtype() -> type[np.float32]:
    """float32."""
    return np.float32


def random_arrays(*shapes: Any) -> Any:
    """A float32 NumPy array of standard normal samples, or a list of them for several shapes."""
    arrays = [np.asarray(np.random.standard_normal(shape), np.float32) for shape in shapes]
    return arrays[0] if len(arrays) == 1 else arrays


def random_uniform_arrays(*shapes: Any, low: float = 0.0, high: float = 1.0, dtype: Any = np.float32) -> list[Any]:
    """A list with a NumPy array of uniform samples for each shape."""
    return [np.asarray(np.random.uniform(low, high, shape), dtype) for shape in shapes]


def random_sample(population: Sequence[Any], k: int) -> list[Any]:
    """`k` different items of the population."""
    return [population[position] for position in np.random.choice(len(population), k, replace=False)]


def rand_ndarray(
    shape: Any,
    stype: str = "default",
    density: float | None = None,
    dtype: Any = None,
    modifier_func: Callable[[Any], Any] | None = None,
    shuffle_csr_indices: bool = False,
    distribution: str | None = None,
    ctx: Context | None = None,
) -> nd.NDArray:
    """An NDArray of standard normal samples, each passed through `modifier_func`.

    `density`, `shuffle_csr_indices` and `distribution` say where a sparse array has elements. A dense one has all.
    """
    require_dense(stype)
    return nd.array(assign_each(np.random.standard_normal(shape), modifier_func), ctx, dtype)


def _lengths(limits: Sequence[int], allow_zero_size: bool) -> tuple[int, ...]:
    return tuple([int(np.random.randint(0 if allow_zero_size else 1, limit + 1)) for limit in limits])


def rand_shape_2d(dim0: int = 10, dim1: int = 10, allow_zero_size: bool = False) -> tuple[int, ...]:
    """Two lengths, up to these."""
    return _lengths((dim0, dim1), allow_zero_size)


def rand_shape_3d(dim0: int = 10, dim1: int = 10, dim2: int = 10, allow_zero_size: bool = False) -> tuple[int, ...]:
    """Three lengths, up to these."""
    return _lengths((dim0, dim1, dim2), allow_zero_size)


def rand_shape_nd(num_dim: int, dim: int = 10, allow_zero_size: bool = False) -> tuple[int, ...]:
    """`num_dim` lengths, each up to `dim`."""
    return _lengths((dim,) * num_dim, allow_zero_size)


def rand_coord_2d(x_low: int, x_high: int, y_low: int, y_high: int) -> tuple[int, int]:
    """Two integers, each from its low bound up to but not including its high one."""
    return np.random.randint(x_low, x_high), np.random.randint(y_low, y_high)


def create_vector(size: int, dtype: Any = np.int64) -> nd.NDArray:
    """0, 1, 2 and so on."""
    return nd.arange(size, dtype=dtype)


def create_2d_tensor(rows: int, columns: int, dtype: Any = np.int64) -> nd.NDArray:
    """A matrix whose elements are their row's position."""
    return create_vector(rows, dtype).reshape(rows, 1).broadcast_to((rows, columns))


def assign_each(the_input: Any, function: Callable[[Any], Any] | None) -> Any:
    """A float64 NumPy array of `function` of each element, or for None a copy."""
    return np.array(the_input) if function is None else np.vectorize(function, [np.float64])(np.asarray(the_input))


def assign_each2(input1: Any, input2: Any, function: Callable[[Any, Any], Any] | None) -> Any:
    """`assign_each` for pairs of elements."""
    if function is None:
        return np.array(input1)
    return np.vectorize(function, [np.float64])(np.asarray(input1), np.asarray(input2))


def get_identity_mat(size: int) -> nd.NDArray:
    """The identity matrix."""
    return nd.eye(size)


def get_identity_mat_batch(size: int) -> nd.NDArray:
    """Two identity matrices."""
    return nd.eye(size).broadcast_to((2, size, size))


def new_orthonormal_matrix_2d(n: int) -> Any:
    """A random orthonormal NumPy matrix."""
    return np.linalg.qr(np.random.standard_normal((n, n)))[0]


def _with_real_eigenvalues(shape: Sequence[int], symmetric: bool) -> Any:
    matrices, n = np.empty(shape), shape[-1]
    for place in np.ndindex(*shape[:-2]):
        basis = new_orthonormal_matrix_2d(n)
        if not symmetric:  # stretched by at most 2, so that the eigenvalues stay well conditioned
            basis = basis * np.random.uniform(1, 2, n) @ new_orthonormal_matrix_2d(n)
        matrix = basis * np.random.uniform(-10, 10, n) @ np.linalg.inv(basis)
        matrices[place] = (matrix + matrix.T) / 2 if symmetric else matrix
    return matrices


def new_matrix_with_real_eigvals_nd(shape: Sequence[int]) -> Any:
    """Random square NumPy matrices whose eigenvalues are real, and within 10 of 0."""
    return _with_real_eigenvalues(shape, False)


def new_matrix_with_real_eigvals_2d(n: int) -> Any:
    """One such matrix."""
    return _with_real_eigenvalues((n, n), False)


def new_sym_matrix_with_real_eigvals_nd(shape: Sequence[int]) -> Any:
    """Random symmetric NumPy matrices whose eigenvalues are within 10 of 0."""
    return _with_real_eigenvalues(shape, True)


def new_sym_matrix_with_real_eigvals_2d(n: int) -> Any:
    """One such matrix."""
    return _with_real_eigenvalues((n, n), True)


class DummyIter(DataIter):
    """Gives another iterator's first batch forever, so that a timing leaves out the reading."""

    def __init__(self, real_iter: Any) -> None:
        super().__init__(real_iter.batch_size)
        self.provide_data, self.provide_label = real_iter.provide_data, real_iter.provide_label
        self.the_batch = next(iter(real_iter))

    def next(self) -> Any:
        return self.the_batch
