"""Making NDArrays. `ctx` defaults to the current context, and `dtype` to float32. Only a graph uses `name`."""

from __future__ import annotations

from collections.abc import Sequence
from operator import index
from typing import Any

import numpy as np

from engine._arrays import exchange, making
from engine._core.handles import Array
from engine._ops import creation, layout
from engine._ops.autodiff.tape import STORE
from engine._ops.dtypes import as_dtype
from engine._ops.errors import OperatorValueError, require_dense
from engine._runtime.context import Context
from engine._runtime.frontend import abi, invoke
from engine._runtime.repeats import repeatable
from engine.ndarray.ndarray import NDArray


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    """A copy of an NDArray, a NumPy array or nested lists. Only an NDArray's dtype is kept; the default is float32."""
    if dtype is None and isinstance(source_array, Array):
        dtype = source_array._spec.kind.dtype
    return making.converted(NDArray, source_array, dtype, ctx)


def from_numpy(ndarray: np.ndarray[Any, Any], zero_copy: bool = True) -> NDArray:
    """An array on cpu(0) with a NumPy array's dtype and elements, and with `zero_copy` its very memory.

    Calls on shared memory have finished when they return, so either array may be changed at any time. Memory that is
    read-only or not C-contiguous is copied.
    """
    return exchange.from_numpy(NDArray, ndarray, None if zero_copy else True)


def from_dlpack(dlpack: Any) -> NDArray:
    """`from_numpy` for a DLPack capsule, or for anything with a `__dlpack__` method, such as a PyTorch tensor."""
    return exchange.from_dlpack(NDArray, dlpack, None)


def to_dlpack_for_write(data: NDArray) -> Any:
    """A DLPack capsule over the array's memory. Waits for its work, and makes later calls on it synchronous."""
    return data.to_dlpack_for_write()


to_dlpack_for_read = to_dlpack_for_write


@repeatable
def empty(shape: Any, ctx: Context | None = None, dtype: Any = None, stype: str | None = None) -> NDArray:
    """An array whose elements are arbitrary."""
    require_dense(stype)
    return abi.new_array(making.spec_of(NDArray, shape, dtype, ctx))


@repeatable
def full(shape: Any, val: float, ctx: Context | None = None, dtype: Any = None, out: NDArray | None = None) -> NDArray:
    """An array with `val` in every element: a new one, or `out`."""
    if out is None:
        return invoke(STORE, (val,), abi.new_array(making.spec_of(NDArray, shape, dtype, ctx)))
    kind = out._spec.kind
    asked = making.spec_of(NDArray, shape, kind.dtype if dtype is None else dtype, ctx or kind.context)
    if asked.kind is not kind or asked.shape != out.shape:
        raise OperatorValueError(f"out is {kind.dtype} {out.shape} on {kind.context}, which is not what was asked for")
    return invoke(STORE, (val,), out)


@repeatable
def zeros(
    shape: Any,
    ctx: Context | None = None,
    dtype: Any = None,
    stype: str | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An array of zeros."""
    require_dense(stype)
    return full(shape, 0, ctx, dtype, out)


@repeatable
def ones(
    shape: Any, ctx: Context | None = None, dtype: Any = None, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """An array of ones."""
    return full(shape, 1, ctx, dtype, out)


@repeatable
def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool | None = None,
    ctx: Context | None = None,
    dtype: Any = None,
) -> NDArray:
    """Evenly spaced numbers from `start` up to but not including `stop`, each `repeat` times.

    One bound alone is `stop`. `infer_range` has a meaning only in a graph, and must be false here.
    """
    if infer_range:
        raise OperatorValueError("arange: infer_range is not supported; give stop")
    return making.arange(NDArray, start, stop, step, repeat, dtype, ctx)


def linspace(
    start: float, stop: float, num: int, endpoint: bool = True, ctx: Context | None = None, dtype: Any = None
) -> NDArray:
    """`num` evenly spaced numbers from `start` to `stop`, which is the last of them if `endpoint` is true."""
    return array(np.linspace(start, stop, num, endpoint), ctx, dtype)


@repeatable
def eye(
    N: int, M: int = 0, k: int = 0, ctx: Context | None = None, dtype: Any = None, name: str | None = None
) -> NDArray:
    """An `N` by `M` matrix (square if `M` is 0) with ones on the diagonal that is `k` above the main one."""
    rows, columns = making.spec_of(NDArray, (N, M or N), dtype, ctx).shape
    return creation.eye.create(NDArray, ctx, rows=rows, columns=columns, k=index(k), dtype=as_dtype(dtype))


@repeatable
def concatenate(arrays: Sequence[NDArray], axis: int = 0, always_copy: bool = True) -> NDArray:
    """The arrays joined along an axis. Without `always_copy`, a lone array is returned as it is."""
    return arrays[0] if len(arrays) == 1 and not always_copy else layout.concat(*arrays, dim=axis)
