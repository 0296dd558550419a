"""New arrays of a given class."""

from __future__ import annotations

import math
from numbers import Integral
from typing import Any

import numpy as np

from engine._core.handles import Array, Spec
from engine._ops import creation
from engine._ops.autodiff.tape import STORE
from engine._ops.dtypes import as_dtype
from engine._ops.errors import OperatorValueError, refusal
from engine._ops.shapes import as_shape
from engine._runtime import gpus
from engine._runtime.context import Context, default_context, kind_of, usable
from engine._runtime.frontend import abi, invoke
from engine._runtime.host import from_host
from engine._runtime.memo import Memo


def _spec_of(array_class: Any, shape: Any, dtype: Any, ctx: Context | None) -> Spec:
    """What the usual `shape`, `dtype` and `ctx` arguments ask for."""
    kind = kind_of(as_dtype(dtype), usable(ctx), array_class)
    try:
        return kind.spec(as_shape(shape))
    except (ValueError, TypeError, OverflowError) as error:
        raise refusal(error, f"cannot make an array of shape {shape!r}: {error}") from None


spec_of = Memo(_spec_of, default_context)


def converted(array_class: Any, source: Any, dtype: Any, ctx: Context | None) -> Any:
    """A copy of an array, of a number, or of anything that NumPy can make an array of numbers from."""
    if isinstance(source, Array):
        return invoke(STORE, (source,), abi.new_array(spec_of(array_class, source.shape, dtype, ctx)))
    dtype = as_dtype(dtype)
    if not isinstance(source, np.ndarray) or source.dtype.kind not in "biuf":
        if hasattr(source, "__cuda_array_interface__"):
            return converted(array_class, gpus.backend().exchange.from_device(array_class, source, None), dtype, ctx)
        if source is None or np.iscomplexobj(source if isinstance(source, np.ndarray) else 0):
            raise TypeError(f"an array holds real numbers, not {getattr(source, 'dtype', source)}")
        source = np.asarray(source, dtype)
    return from_host(spec_of(array_class, source.shape, dtype, ctx), source)


def blank(array_class: type[Array], shape: Any, dtype: Any, ctx: Context | None) -> tuple[Any, np.ndarray[Any, Any]]:
    """A new array and a view of its memory, which the caller fills before anything else uses the array."""
    array = abi.new_array(spec_of(array_class, shape, dtype, ctx))
    return array, abi.expose(array, False)


def arange(array_class: Any, start: Any, stop: Any, step: Any, repeat: int, dtype: Any, ctx: Context | None) -> Any:
    operator, inputs = _progression(array_class, start, stop, step, repeat, dtype, ctx)
    return invoke(operator, inputs, None)


def _plan_progression(
    array_class: Any, start: Any, stop: Any, step: Any, repeat: int, dtype: Any, ctx: Context | None
) -> tuple[Any, tuple[Any, Any]]:
    if stop is None:
        start, stop = 0, start
    if not step or not math.isfinite((stop - start) / step):
        raise OperatorValueError(f"arange: there is no range from {start} to {stop} in steps of {step}")
    if all(isinstance(x, Integral) or float(x).is_integer() for x in (start, stop, step)):
        start, stop, step = int(start), int(stop), int(step)
        count = -((start - stop) // step)
    else:
        count = math.ceil((stop - start) / step)
    attributes = {"count": max(count, 0), "dtype": as_dtype(dtype), "repeat": repeat}
    return creation.arange.operator(attributes, (usable(ctx), array_class)), (start, step)


_progression = Memo(_plan_progression, default_context)
