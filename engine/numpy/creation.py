"""Making arrays. `ctx` defaults to the current context, and `dtype` to float32. `device` is another name for `ctx`."""

from __future__ import annotations

from typing import Any

import numpy as np

from engine._arrays import making
from engine._core.handles import Array, Spec
from engine._ops.autodiff.tape import STORE
from engine._runtime.context import Context, current_context
from engine._runtime.frontend import abi, invoke, submit
from engine.numpy.multiarray import ndarray, require_c_order

Where = Context | None

# The Spec of a default scalar on the context that was last asked for one.
_scalar: tuple[Context | None, Any] = None, None


def _scalar_spec() -> Spec:
    global _scalar
    context, (known, spec) = current_context(), _scalar
    if context is not known:
        spec = making.spec_of(ndarray, (), None, context)
        _scalar = context, spec
    return spec


def array(object: Any, dtype: Any = None, ctx: Where = None, *, device: Where = None) -> ndarray:
    """A copy of an array, a NumPy array, a number or nested lists. Only an array's dtype is kept."""
    if dtype is None:
        if type(object) in (int, float) and ctx is device is None:
            return submit(STORE, (object,), abi.new_array(_scalar_spec()))
        if isinstance(object, Array):
            dtype = object._spec.kind.dtype
        elif isinstance(object, np.ndarray) and object.dtype.kind in "biuf":
            dtype = object.dtype.newbyteorder("=")
    if isinstance(object, Array):
        object = object.as_np_ndarray()  # type: ignore[attr-defined]
    return making.converted(ndarray, object, dtype, ctx or device)


def empty(shape: Any, dtype: Any = None, order: str = "C", ctx: Where = None, *, device: Where = None) -> ndarray:
    """An array whose elements are arbitrary."""
    require_c_order(order)
    return abi.new_array(making.spec_of(ndarray, shape, dtype, ctx or device))


def empty_like(prototype: Any, dtype: Any = None, order: str = "C", subok: bool = False, shape: Any = None) -> ndarray:
    """An array with arbitrary elements and the prototype's context, and by default its shape and dtype."""
    if type(prototype) is ndarray and dtype is shape is None and order == "C":
        return abi.new_array(prototype._spec)
    like = prototype if isinstance(prototype, ndarray) else array(prototype)
    return empty(like.shape if shape is None else shape, like.dtype if dtype is None else dtype, order, like.context)


def zeros(shape: Any, dtype: Any = None, order: str = "C", ctx: Where = None, *, device: Where = None) -> ndarray:
    """An array of zeros."""
    return invoke(STORE, (0,), empty(shape, dtype, order, ctx or device))


def ones(shape: Any, dtype: Any = None, order: str = "C", ctx: Where = None, *, device: Where = None) -> ndarray:
    """An array of ones."""
    return invoke(STORE, (1,), empty(shape, dtype, order, ctx or device))
