"""Indexing with integers, slices, None and Ellipsis.

A selection that is contiguous is a view, and any other is a copy. Unless a gradient is wanted, where the selection
starts is no part of any plan, so a loop over an index plans once.
"""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from engine._arrays.making import converted
from engine._core.handles import Array, Spec
from engine._ops import layout
from engine._ops.autodiff.tape import STORE, node_of, refuse_in_place, untracked_view
from engine._ops.declare import Operator
from engine._ops.errors import REFUSALS, OperatorIndexError, refusal
from engine._ops.shapes import Shape, dense_strides, is_dense, sliced
from engine._runtime.frontend import abi, invoke, submit
from engine._runtime.scopes import numpy_shapes, recording

if TYPE_CHECKING:
    from engine._arrays.base import BaseArray

_BASIC = frozenset((int, slice, type(None), type(...)))
_EVERYTHING = slice(None)


class _Strided(NamedTuple):
    """The operators that copy a selection out of the window that it spans, and into it."""

    read: Operator
    write: Operator


def get(array: BaseArray, key: Any) -> Any:
    if type(key) is slice and key == _EVERYTHING and array.ndim:
        return array
    spec, start, strided = _locate(array, key)
    if not recording.get():
        window = abi.view(array, spec, start)
    elif node_of(array):
        return layout.getitem(array, key=key)
    else:
        window = untracked_view(array, spec, start)
    return window if strided is None else submit(strided.read, (window,), None)


def put(array: BaseArray, key: Any, value: Any) -> None:
    whole = key is Ellipsis or (type(key) is slice and key == _EVERYTHING)
    if isinstance(value, (np.ndarray, list, tuple, range)):
        kind = array._spec.kind
        value = converted(kind.array_class, value, kind.dtype, kind.context)
    if whole:
        if value is not array:
            invoke(STORE, (value,), array)
        return
    spec, start, strided = _locate(array, key)
    if recording.get() and (node_of(array) or node_of(value)):
        raise refuse_in_place("slice assignment")
    window = abi.view(array, spec, start)
    if strided is None:
        submit(STORE, (value,), window)
    else:
        submit(strided.write, (window, value), None)


def _locate(array: BaseArray, key: Any) -> tuple[Spec, int, _Strided | None]:
    """The Spec and first byte of a window that holds the selection, and how to walk it if it is not all of it."""
    spec = array._spec
    shape = spec.shape
    if type(key) is int and len(shape) > 1 and -shape[0] <= key < shape[0]:
        row = spec.kind.spec(shape[1:])
        return row, key % shape[0] * row.nbytes, None
    for item in key if type(key) is tuple else (key,):
        if type(item) not in _BASIC and not isinstance(item, np.integer):
            advanced = isinstance(item, (Array, np.ndarray, list, tuple, range, bool))
            reason = "advanced indexing is not supported yet" if advanced else "that is not an index"
            raise OperatorIndexError(f"cannot index with {type(item).__name__}: {reason}")
    try:
        shape, strides, offset = sliced(shape, _strides(spec), key)
    except REFUSALS as error:
        raise refusal(error, f"cannot index an array of shape {spec.shape}: {error}") from None
    if not (shape or array._numpy_semantics or numpy_shapes.get()):
        shape, strides = (1,), (0,)
    window, before, strided = _window(spec.kind, shape, strides)
    return window, offset - before, strided


@lru_cache(maxsize=1024)
def _strides(spec: Spec) -> Shape:
    return dense_strides(spec.shape, spec.kind.dtype.itemsize)


@lru_cache(maxsize=1024)
def _window(kind: Any, shape: Shape, strides: Shape) -> tuple[Spec, int, _Strided | None]:
    itemsize = kind.dtype.itemsize
    if is_dense(shape, strides, itemsize):
        return kind.spec(shape), 0, None
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    before = -sum(reach for reach in reaches if reach < 0)
    span = sum(map(abs, reaches)) // itemsize + 1
    walk = {"shape": shape, "strides": strides, "offset": before}
    return kind.spec((span,)), before, _Strided(layout.read_strided.operator(walk), layout.write_strided.operator(walk))
