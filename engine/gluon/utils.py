"""Helpers for training on several contexts, clipping gradients and fetching files."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any

import engine
from engine._core.handles import Array
from engine._ops.declare import Op
from engine._ops.dtypes import FLOAT32, FLOAT64
from engine._ops.elementwise import add, where
from engine._ops.functions import sqrt
from engine._ops.reductions import sum_of_squares
from engine._ops.tracing import Value
from engine._ops.tracing.record import assign
from engine._runtime.context import Context
from engine._runtime.errors import refuser
from engine._runtime.frontend import submit
from engine._runtime.scopes import numpy_arrays, numpy_shapes
from engine.gluon._download import check_sha1, download
from engine.gluon.block.base import HookHandle

__all__ = ["HookHandle", "check_sha1", "clip_global_norm", "download", "shape_is_known", "split_and_load", "split_data"]


def split_data(data: Any, num_slice: int, batch_axis: int = 0, even_split: bool = True) -> list[Any]:
    """Cut a batch into `num_slice` parts, which are views along axis 0.

    Without `even_split`, the first parts may have one example more.
    """
    if num_slice < 1:
        raise ValueError(f"a batch is split into at least one part, not {num_slice}")
    size = data.shape[batch_axis]
    each, extra = divmod(size, num_slice)
    if even_split and extra:
        raise ValueError(
            f"a batch of shape {data.shape} cannot be split evenly into {num_slice} along axis {batch_axis}; "
            "pass even_split=False"
        )
    edges = accumulate([each + (part < extra) for part in range(min(num_slice, size))], initial=0)
    if batch_axis == 0:
        return [data[begin:end] for begin, end in pairwise(edges)]
    return [engine.nd.slice_axis(data, axis=batch_axis, begin=begin, end=end) for begin, end in pairwise(edges)]


def split_and_load(data: Any, ctx_list: Sequence[Context], batch_axis: int = 0, even_split: bool = True) -> list[Any]:
    """`split_data`, with one part on each context."""
    if not isinstance(data, Array):
        data = (engine.np if numpy_arrays.get() else engine.nd).array(data, ctx=ctx_list[0])
    parts = [data] if len(ctx_list) == 1 else split_data(data, len(ctx_list), batch_axis, even_split)
    return [part.as_in_context(context) for part, context in zip(parts, ctx_list, strict=False)]


def _clip_together(limit: Value, *arrays: Value) -> Value:
    dtype = FLOAT64 if any(x.dtype is FLOAT64 for x in arrays) else FLOAT32
    norm = sqrt(reduce(add, [sum_of_squares(x.astype(dtype)).astype(dtype) for x in arrays]))
    scale = limit / (norm + 1e-8)
    scale = where(scale < 1, scale, 1)
    for x in arrays:
        assign(x, x * scale)
    return norm


_CLIP_TOGETHER = Op(_clip_together, name="clip_global_norm", own_dtype=True, differentiable=False)


def clip_global_norm(arrays: Sequence[Any], max_norm: float, check_isfinite: bool = True) -> Any:
    """Scale the arrays in place so that their joint 2-norm is at most `max_norm`, and return what it was.

    With `check_isfinite` this waits for the norm, warns if it is not finite, and returns it as a number. Otherwise it
    returns an array at once.
    """
    if not len(arrays):
        raise ValueError("clip_global_norm needs at least one array")
    norm = submit(_CLIP_TOGETHER.operator({}), (float(max_norm), *dict.fromkeys(arrays)), None)
    if not check_isfinite:
        return norm
    value = norm.asnumpy().reshape(())[()]
    if not math.isfinite(value):
        warnings.warn(f"the norm of the arrays is {value}, so they could not be clipped", stacklevel=2)
    return value


def shape_is_known(shape: Sequence[int] | None) -> bool:
    """Whether every length is known. An unknown one is 0 or, with NumPy shapes, -1."""
    if numpy_shapes.get():
        return shape is not None and -1 not in shape
    return bool(shape) and 0 not in (shape or ())


__getattr__ = refuser(__name__)
