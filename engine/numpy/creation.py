"""Making arrays. `ctx` defaults to the current context, and `dtype` to float32. `device` is another name for `ctx`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import wraps
from operator import index
from typing import Any, TypeVar, cast

import numpy as np

from engine._arrays import exchange, making
from engine._core.handles import Array, Spec
from engine._ops import creation, np_math
from engine._ops.autodiff.tape import STORE
from engine._ops.dtypes import BOOL, as_dtype
from engine._ops.errors import OperatorValueError
from engine._runtime.context import Context, current_context
from engine._runtime.frontend import abi, invoke
from engine._runtime.repeats import repeatable
from engine._runtime.scopes import recording
from engine.numpy import fallback
from engine.numpy.multiarray import ndarray, require_c_order

__all__ = [
    "arange",
    "array",
    "asarray",
    "blackman",
    "empty",
    "empty_like",
    "eye",
    "from_dlpack",
    "full",
    "full_like",
    "genfromtxt",
    "hamming",
    "hanning",
    "identity",
    "indices",
    "linspace",
    "logspace",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]

Where = Context | None

Maker = TypeVar("Maker", bound=Callable[..., Any])


def takes_device(function: Maker) -> Maker:
    """Let a function's `ctx` be given as `device`. The most used functions spell that out, which saves a call."""

    @wraps(function)
    def either(*args: Any, device: Where = None, **kwargs: Any) -> Any:
        return function(*args, **kwargs) if device is None else function(*args, ctx=device, **kwargs)

    signature = inspect.signature(function)
    device = inspect.Parameter("device", inspect.Parameter.KEYWORD_ONLY, default=None)
    either.__signature__ = signature.replace(parameters=[*signature.parameters.values(), device])  # type: ignore[attr-defined]
    return cast(Maker, either)


# The Spec of a default scalar on the context that was last asked for one.
_scalar: tuple[Context | None, Any] = None, None


def _scalar_spec() -> Spec:
    global _scalar
    context, (known, spec) = current_context(), _scalar
    if context is not known:
        spec = making.spec_of(ndarray, (), None, context)
        _scalar = context, spec
    return spec


def array(object: Any, dtype: Any = None, ctx: Where = None, *, device: Where = None) -> Any:
    """A copy of an array, a NumPy array, a number or nested lists. Only an array's dtype is kept."""
    if type(object) in (int, float) and dtype is ctx is device is None:
        return invoke(STORE, (object,), abi.new_array(_scalar_spec()))
    if isinstance(object, Array):
        object = object.as_np_ndarray()  # type: ignore[attr-defined]
    if dtype is None and isinstance(object, (ndarray, np.ndarray, np.generic)) and object.dtype.kind in "biuf":
        dtype = object.dtype.newbyteorder("=")
    return making.converted(ndarray, object, dtype, ctx or device)


def asarray(obj: Any, dtype: Any = None, ctx: Where = None, *, device: Where = None) -> Any:
    """`obj` itself if it is an array with this dtype and context, and otherwise `array` of it."""
    if not isinstance(obj, ndarray):
        return array(obj, dtype, ctx or device)
    return obj.astype(obj.dtype if dtype is None else dtype, copy=False).as_in_ctx(ctx or device or obj.context)


def from_dlpack(x: Any, *, copy: bool | None = None) -> ndarray:
    """An array over the memory of another library's. See `nd.from_dlpack`."""
    return exchange.from_dlpack(ndarray, x, copy)


def genfromtxt(*args: Any, ctx: Where = None, **kwargs: Any) -> ndarray:
    """NumPy's `genfromtxt`, whose default dtype is float64."""
    values = np.genfromtxt(*args, **kwargs)
    return array(values, values.dtype, ctx)


@repeatable
def empty(shape: Any, dtype: Any = None, order: str = "C", ctx: Where = None, *, device: Where = None) -> Any:
    """An array whose elements are arbitrary."""
    require_c_order(order)
    return abi.new_array(making.spec_of(ndarray, shape, dtype, ctx or device))


@repeatable
def empty_like(prototype: Any, dtype: Any = None, order: str = "C", subok: bool = False, shape: Any = None) -> Any:
    """An array with arbitrary elements and the prototype's context, and by default its shape and dtype."""
    if type(prototype) is ndarray and dtype is shape is None and order == "C":
        return abi.new_array(prototype._spec)
    like = prototype if isinstance(prototype, ndarray) else array(prototype)
    return empty(like.shape if shape is None else shape, like.dtype if dtype is None else dtype, order, like.context)


@repeatable
def full(
    shape: Any,
    fill_value: Any,
    dtype: Any = None,
    order: str = "C",
    ctx: Where = None,
    out: Any = None,
    *,
    device: Where = None,
) -> Any:
    """An array with a number in every element, or with an array broadcast. That array's dtype is the default."""
    if isinstance(fill_value, (list, tuple, np.ndarray)):
        fill_value = array(fill_value, dtype, ctx or device)
    if dtype is None and isinstance(like := fill_value if out is None else out, ndarray):
        dtype = like.dtype
    elif dtype is None and isinstance(fill_value, (bool, np.bool_)):
        dtype = BOOL
    result = empty(shape, dtype, order, ctx or device)
    if out is not None and (out.shape, out.dtype) != (result.shape, result.dtype):
        raise OperatorValueError(f"full: out is {out.dtype} {out.shape}, not {result.dtype} {result.shape}")
    return invoke(STORE, (fill_value,), result if out is None else out)


@repeatable
def zeros(shape: Any, dtype: Any = None, order: str = "C", ctx: Where = None, *, device: Where = None) -> Any:
    """An array of zeros."""
    return full(shape, 0, dtype, order, ctx or device)


@repeatable
def ones(shape: Any, dtype: Any = None, order: str = "C", ctx: Where = None, *, device: Where = None) -> Any:
    """An array of ones."""
    return full(shape, 1, dtype, order, ctx or device)


@repeatable
@takes_device
def full_like(a: Any, fill_value: Any, dtype: Any = None, order: str = "C", ctx: Where = None, out: Any = None) -> Any:
    """`full` with the shape of `a`, and by default its dtype and context."""
    a = a if isinstance(a, ndarray) else array(a)
    if dtype is None:
        dtype = (a if out is None else out).dtype
    # The operator needs a plan for each shape, but keeps the result in a recorded graph.
    if ctx is not None or not recording.get():
        return full(a.shape, fill_value, dtype, order, ctx or a.context, out)
    require_c_order(order)
    return np_math.full_like(a, fill_value, dtype=dtype, out=out)


@repeatable
def zeros_like(
    a: Any, dtype: Any = None, order: str = "C", ctx: Where = None, out: Any = None, *, device: Where = None
) -> Any:
    """Zeros with the shape of `a`, and by default its dtype and context."""
    return full_like(a, 0, dtype, order, ctx or device, out)


@repeatable
def ones_like(
    a: Any, dtype: Any = None, order: str = "C", ctx: Where = None, out: Any = None, *, device: Where = None
) -> Any:
    """Ones with the shape of `a`, and by default its dtype and context."""
    return full_like(a, 1, dtype, order, ctx or device, out)


@repeatable
def arange(
    start: Any, stop: Any = None, step: Any = 1, dtype: Any = None, ctx: Where = None, *, device: Where = None
) -> Any:
    """Evenly spaced numbers from `start` up to but not including `stop`. One bound alone is `stop`."""
    start, stop, step = [x.item() if isinstance(x, ndarray) else x for x in (start, stop, 1 if step is None else step)]
    return making.arange(ndarray, start, stop, step, 1, dtype, ctx or device)


@repeatable
def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = None, ctx: Where = None, *, device: Where = None) -> Any:
    """An `N` by `M` matrix (square by default) with ones on the diagonal that is `k` above the main one."""
    rows, columns = making.spec_of(ndarray, (N, N if M is None else M), dtype, ctx or device).shape
    return creation.eye.create(ndarray, ctx or device, rows=rows, columns=columns, k=index(k), dtype=as_dtype(dtype))


@repeatable
@takes_device
def identity(n: int, dtype: Any = None, ctx: Where = None) -> Any:
    """The `n` by `n` identity matrix."""
    return eye(n, dtype=dtype, ctx=ctx)


@takes_device
def indices(dimensions: Any, dtype: Any = np.int32, ctx: Where = None) -> Any:
    """For each axis of a grid with these dimensions, each element's position along it."""
    return array(np.indices(dimensions), np.int32 if dtype is None else dtype, ctx)


@takes_device
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    ctx: Where = None,
) -> Any:
    """`num` evenly spaced numbers from `start` to `stop`, which is the last if `endpoint`; with `retstep`, the step."""
    values, step = fallback.call(np.linspace, (start, stop, num, endpoint, True), {"axis": axis}, as_numpy=True)
    result = array(values, as_dtype(dtype), ctx)
    return (result, array(step, None, ctx) if np.ndim(step) else float(step)) if retstep else result


@takes_device
def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: Any = None,
    axis: int = 0,
    ctx: Where = None,
) -> Any:
    """`base` raised to each of the numbers that `linspace` gives."""
    values = fallback.call(np.logspace, (start, stop, num, endpoint, base), {"axis": axis}, as_numpy=True)
    return array(values, as_dtype(dtype), ctx)


@takes_device
def hanning(M: int, dtype: Any = None, ctx: Where = None) -> Any:
    """The Hann window of `M` points."""
    return array(np.hanning(M), as_dtype(dtype), ctx)


@takes_device
def hamming(M: int, dtype: Any = None, ctx: Where = None) -> Any:
    """The Hamming window of `M` points."""
    return array(np.hamming(M), as_dtype(dtype), ctx)


@takes_device
def blackman(M: int, dtype: Any = None, ctx: Where = None) -> Any:
    """The Blackman window of `M` points."""
    return array(np.blackman(M), as_dtype(dtype), ctx)
