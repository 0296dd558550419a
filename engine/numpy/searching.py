"""Counting, searching and asking about arrays. These run in NumPy, with MXNet's parameters and dtypes."""

from __future__ import annotations

from typing import Any

import numpy as np

from engine._ops.dtypes import floating
from engine._ops.errors import OperatorValueError
from engine._ops.nd_extras import bin_counts
from engine._ops.selection import true_places
from engine._runtime.host import extent_of
from engine.numpy.creation import array
from engine.numpy.fallback import call, fixed_shape
from engine.numpy.multiarray import ndarray

__all__ = [
    "alltrue",
    "bincount",
    "diag_indices_from",
    "histogram",
    "in1d",
    "may_share_memory",
    "msort",
    "ndim",
    "nonzero",
    "percentile",
    "quantile",
    "shape",
    "shares_memory",
    "size",
    "trapz",
    "unique",
    "unravel_index",
]


def shape(a: Any) -> tuple[int, ...]:
    """The length of each axis."""
    return a.shape if hasattr(a, "shape") else np.shape(a)


def ndim(a: Any) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: Any, axis: int | None = None) -> int:
    """The number of elements, or the length of one axis."""
    return int(np.prod(shape(a))) if axis is None else shape(a)[axis]


def shares_memory(a: Any, b: Any, max_work: int | None = None) -> bool:
    """Whether two arrays have an element's memory in common. The answer is exact, so `max_work` never binds."""
    (memory, start, end), (other_memory, other_start, other_end) = extent_of(a), extent_of(b)
    return memory is other_memory and max(start, other_start) < min(end, other_end)


may_share_memory = shares_memory


def _nonzero(a: Any) -> Any:
    return true_places(np.asarray(a))


def nonzero(a: Any) -> tuple[ndarray, ...]:
    """For each axis, the int64 positions of the elements that are not zero. Waits for them."""
    return call(_nonzero, (a,), {})


def unique(
    ar: Any, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False, axis: Any = None
) -> Any:
    """The distinct elements, or entries along an axis, in order. Waits for them.

    The flags add where each first occurs, which of them each element is, and how often each occurs.
    """
    results = call(np.unique, (ar, return_index, return_inverse, return_counts, axis), {})
    if not return_inverse:
        return results
    return tuple([y.reshape(-1) if position == 1 + bool(return_index) else y for position, y in enumerate(results)])


def _bincount(x: Any, weights: Any, minlength: int) -> Any:
    counts, x = np.bincount(x, weights, minlength), np.asarray(x)
    if weights is not None:
        return counts.astype(np.asarray(weights).dtype)
    return counts.astype(x.dtype) if x.dtype.kind in "iu" and x.size <= np.iinfo(x.dtype).max else counts


def bincount(x: Any, weights: Any = None, minlength: int = 0) -> ndarray:
    """How often each integer from 0 up occurs, or the sum of its weights. Waits for them."""
    return call(_bincount, (x, weights, minlength), {})


def _histogram(a: Any, bins: Any, range: Any, weights: Any, density: Any) -> Any:
    counts, edges = np.histogram(a, bins, range, density, weights)
    return [counts, edges.astype(floating(np.asarray(a).dtype))]


def histogram(
    a: Any, bins: Any = 10, range: Any = None, normed: Any = None, weights: Any = None, density: Any = None
) -> list[ndarray]:
    """The number of elements in each bin, and the bins' edges. `normed` is another `density`.

    Waits for them, unless they are plain counts for a number of bins in a given range.
    """
    density = density or normed
    plain_range = isinstance(range, tuple | list) and all(map(np.isscalar, range))
    if isinstance(a, ndarray) and type(bins) is int and plain_range and weights is None and not density:
        edges = np.histogram_bin_edges(np.empty(0, a.dtype), bins, range)
        counts = bin_counts(a, array(edges, edges.dtype, a.ctx), equal=True)
        return [counts, array(edges, floating(np.dtype(a.dtype)), a.ctx)]
    return call(_histogram, (a, bins, range, weights, density), {})


@fixed_shape
def _quantile(a: Any, q: Any, whole: int, axis: Any, method: Any, keepdims: bool) -> Any:
    values = np.quantile(a, np.asarray(q, np.float64) / whole, axis, method=method, keepdims=keepdims)
    return np.asarray(values, floating(np.asarray(a).dtype))


def quantile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: Any = None,
    interpolation: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """The values below which these fractions of the elements lie. `overwrite_input` is a speed hint."""
    return call(_quantile, (a, q, 1, axis, interpolation, keepdims), {} if out is None else {"out": out})


def percentile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: Any = None,
    interpolation: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """`quantile`, with `q` from 0 to 100."""
    return call(_quantile, (a, q, 100, axis, interpolation, keepdims), {} if out is None else {"out": out})


@fixed_shape
def _unravel_index(indices: Any, shape: Any, order: Any) -> Any:
    return tuple([np.asarray(y, indices.dtype) for y in np.unravel_index(indices, shape, order)])


def unravel_index(indices: Any, shape: Any, order: Any = "C") -> Any:
    """For each axis of a shape, the positions along it that these flat positions mean."""
    return call(_unravel_index if isinstance(indices, ndarray) else np.unravel_index, (indices, shape, order), {})


def diag_indices_from(arr: Any) -> tuple[ndarray, ...]:
    """The index of the main diagonal of an array whose axes all have one length."""
    if arr.ndim < 2 or len(set(arr.shape)) > 1:
        raise OperatorValueError(f"diag_indices_from needs two or more axes of one length, not shape {arr.shape}")
    return tuple([array(y, None, getattr(arr, "context", None)) for y in np.diag_indices(arr.shape[0], arr.ndim)])


# Names that NumPy has retired.


def alltrue(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    """Whether no element over these axes, or over all, is zero."""
    return a.all(axis, out, keepdims)


def msort(a: Any) -> Any:
    """A copy in ascending order along axis 0."""
    return np.sort(a, axis=0)


def in1d(ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False) -> ndarray:
    """Whether each element of the first array, flattened, is in the second."""
    return call(np.isin, (ar1, ar2, assume_unique, invert), {}).reshape(-1)


def trapz(y: Any, x: Any = None, dx: float = 1.0, axis: int = -1) -> Any:
    """The integral along an axis, by the trapezoidal rule."""
    return call(np.trapezoid, (y, x, dx, axis), {})
