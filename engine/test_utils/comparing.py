"""Comparing arrays of any class, with tolerances that suit their dtypes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from engine._ops.dtypes import DTYPES, FLOAT16, FLOAT32, FLOAT64, DType
from engine._ops.shapes import as_axes
from engine._runtime.host import extent_of

__all__ = [
    "almost_equal",
    "assert_allclose",
    "assert_almost_equal",
    "assert_almost_equal_ignore_nan",
    "assert_almost_equal_with_err",
    "assert_exception",
    "collapse_sum_like",
    "compare_ndarray_tuple",
    "default_atols",
    "default_rtols",
    "effective_dtype",
    "get_atol",
    "get_etol",
    "get_rtol",
    "get_tolerance",
    "get_tols",
    "np_reduce",
    "same",
    "same_array",
]

Tolerance = float | dict[DType, float] | None


def default_rtols() -> dict[DType, float]:
    """The relative tolerance for each dtype."""
    return dict.fromkeys(DTYPES, 0.0) | {FLOAT16: 1e-2, FLOAT32: 1e-4, FLOAT64: 1e-5}


def default_atols() -> dict[DType, float]:
    """The absolute tolerance for each dtype."""
    return dict.fromkeys(DTYPES, 0.0) | {FLOAT16: 1e-1, FLOAT32: 1e-3, FLOAT64: 1e-20}


def effective_dtype(dat: Any) -> DType:
    """The dtype whose precision an array or a number has."""
    return np.dtype(dat.dtype) if hasattr(dat, "dtype") else np.asarray(dat).dtype


def get_rtol(rtol: float | None = None, dtype: Any = FLOAT64) -> float:
    """`rtol`, or for None the dtype's default."""
    return default_rtols()[np.dtype(dtype)] if rtol is None else rtol


def get_atol(atol: float | None = None, dtype: Any = FLOAT64) -> float:
    """`atol`, or for None the dtype's default."""
    return default_atols()[np.dtype(dtype)] if atol is None else atol


def get_etol(etol: float | None = None) -> float:
    """The fraction of elements that may differ: `etol`, or for None 0."""
    return etol or 0


def get_tolerance(dat: Any, tol: Tolerance, default_tol: dict[DType, float]) -> float:
    """`tol` if it is a number, or else its entry or the default one for the array's dtype."""
    if tol is not None and not isinstance(tol, dict):
        return tol
    return (default_tol | {np.dtype(dtype): value for dtype, value in (tol or {}).items()})[effective_dtype(dat)]


def get_tols(x: Any, y: Any, rtol: Tolerance, atol: Tolerance) -> tuple[float, float]:
    """The relative and absolute tolerances for two arrays: those given, or those of the less precise dtype."""
    return (
        max(get_tolerance(each, rtol, default_rtols()) for each in (x, y)),
        max(get_tolerance(each, atol, default_atols()) for each in (x, y)),
    )


def same(a: Any, b: Any) -> bool:
    """Whether two arrays have the same shape and elements."""
    return np.array_equal(np.asarray(a), np.asarray(b))


def same_array(array1: Any, array2: Any) -> bool:
    """Whether two arrays are the same memory in the same shape."""
    first, second = [(extent_of(x), x.shape, x.dtype) for x in (array1, array2)]
    return first == second


def _close(a: Any, b: Any, rtol: Tolerance, atol: Tolerance, equal_nan: bool, use_broadcast: bool) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    if not use_broadcast and a.shape != b.shape:
        raise AssertionError(f"the shapes differ: {a.shape} and {b.shape}")
    return np.isclose(a, b, *get_tols(a, b, rtol, atol), equal_nan)


def almost_equal(
    a: Any, b: Any, rtol: Tolerance = None, atol: Tolerance = None, equal_nan: bool = False, use_broadcast: bool = True
) -> bool:
    """Whether `abs(a - b) <= atol + rtol * abs(b)` everywhere. The default tolerances are float64's for any dtype."""
    rtol, atol = get_rtol() if rtol is None else rtol, get_atol() if atol is None else atol
    return bool(_close(a, b, rtol, atol, equal_nan, use_broadcast).all())


def _report(a: Any, b: Any, close: Any, tolerances: tuple[float, float], names: Any, listed: int) -> AssertionError:
    a, b = np.broadcast_arrays(np.asarray(a), np.asarray(b))
    with np.errstate(all="ignore"):
        gaps = np.nan_to_num(abs(a.astype(np.float64) - b)[~close], nan=np.inf)
    worst = np.argwhere(~close)[np.argsort(-gaps, kind="stable")[:listed]]
    lines = [f"  at {place}: {names[0]}={a[place]}, {names[1]}={b[place]}" for place in map(tuple, worst.tolist())]
    headline = f"{gaps.size} of {a.size} elements differ by more than rtol={tolerances[0]}, atol={tolerances[1]}"
    return AssertionError("\n".join([headline, *lines]))


def assert_almost_equal(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    names: Any = ("a", "b"),
    equal_nan: bool = False,
    use_broadcast: bool = True,
    mismatches: tuple[int, int] = (10, 10),
) -> None:
    """Raise AssertionError unless `almost_equal`. The message lists up to `mismatches[0]` of the worst elements."""
    if not (close := _close(a, b, rtol, atol, equal_nan, use_broadcast)).all():
        raise _report(a, b, close, get_tols(a, b, rtol, atol), names, mismatches[0])


def assert_almost_equal_with_err(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    etol: float | None = None,
    names: Any = ("a", "b"),
    equal_nan: bool = False,
    mismatches: tuple[int, int] = (10, 10),
) -> None:
    """`assert_almost_equal`, which a fraction `etol` of the elements may fail."""
    close = _close(a, b, rtol, atol, equal_nan, True)
    if np.count_nonzero(~close) > get_etol(etol) * close.size:
        raise _report(a, b, close, get_tols(a, b, rtol, atol), names, mismatches[0])


def assert_almost_equal_ignore_nan(
    a: Any, b: Any, rtol: Tolerance = None, atol: Tolerance = None, names: Any = ("a", "b")
) -> None:
    """`assert_almost_equal` where neither array is NaN."""
    a, b = np.asarray(a), np.asarray(b)
    ignored = np.isnan(a) | np.isnan(b)
    assert_almost_equal(np.where(ignored, 0, a), np.where(ignored, 0, b), rtol, atol, names)


def assert_allclose(a: Any, b: Any, rtol: float = 1e-07, atol: float = 0, equal_nan: bool = True) -> None:
    """`assert_almost_equal` with NumPy's defaults."""
    assert_almost_equal(a, b, rtol, atol, equal_nan=equal_nan)


def compare_ndarray_tuple(t1: Any, t2: Any, rtol: Tolerance = None, atol: Tolerance = None) -> None:
    """`assert_almost_equal` over nested tuples of arrays, such as optimizers' states. None matches anything."""
    if t1 is None or t2 is None:
        return
    if not isinstance(t1, (tuple, list)):
        return assert_almost_equal(t1, t2, rtol, atol)
    for first, second in zip(t1, t2, strict=True):
        compare_ndarray_tuple(first, second, rtol, atol)


def assert_exception(f: Callable[..., Any], exception_type: Any, *args: Any, **kwargs: Any) -> None:
    """Raise AssertionError unless `f(*args, **kwargs)` raises this type of exception."""
    try:
        f(*args, **kwargs)
    except exception_type:
        return
    raise AssertionError(f"{f} did not raise {exception_type}")


def np_reduce(dat: Any, axis: Any, keepdims: bool, numpy_reduce_func: Callable[..., Any]) -> Any:
    """Apply a reduction that takes one `axis` along several, or along all for None."""
    axes = as_axes(axis, np.ndim(dat))
    for each in sorted(axes, reverse=True):
        dat = numpy_reduce_func(dat, axis=each)
    return np.expand_dims(dat, axes) if keepdims else dat


def collapse_sum_like(a: Any, shape: Any) -> Any:
    """`a` summed over the axes along which `shape` would be broadcast to it."""
    lengths = (1,) * (a.ndim - len(shape)) + tuple(shape)
    return a.sum(tuple([axis for axis, length in enumerate(lengths) if length != a.shape[axis]])).reshape(shape)
