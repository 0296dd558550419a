"""Indexing and assignment.

With integers, slices, None and Ellipsis, a selection that is contiguous is a view, and any other is a copy. Unless a
gradient is wanted, where the selection starts is no part of any plan, so a loop over an index plans once.

With arrays, lists or masks it is always a copy. Only a mask is waited for, since it decides the selection's shape.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from engine._arrays.making import converted
from engine._core.handles import Array, Spec
from engine._ops import layout, selection
from engine._ops.autodiff.nodes import node_of
from engine._ops.autodiff.recorder import refuse_in_place
from engine._ops.autodiff.tape import STORE, recast, untracked_view
from engine._ops.declare import Operator
from engine._ops.dtypes import BOOL, INT64
from engine._ops.errors import REFUSALS, refusal
from engine._ops.shapes import Shape, dense_strides, is_basic, is_dense, sliced
from engine._runtime.context import kind_of
from engine._runtime.frontend import abi, invoke, submit
from engine._runtime.host import from_host
from engine._runtime.memo import Memo
from engine._runtime.scopes import numpy_shapes, recording

if TYPE_CHECKING:
    from engine._arrays.base import BaseArray

_EVERYTHING = slice(None)
_ASSIGN_MASKED = selection.assign_masked.operator({})


class _Access(NamedTuple):
    """The operators that copy a selection out of an array, or the window that it spans, and into it."""

    read: Operator
    write: Operator


def get(array: BaseArray, key: Any) -> Any:
    place = _place(array._spec, key)
    if place is None:
        pattern, indices = _split(array, key)
        return invoke(_selecting(pattern).read, (array, *indices), None)
    if type(key) is slice and key == _EVERYTHING:
        return array
    spec, start, strided = place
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
    if recording.get() and (node_of(array) or node_of(value)):
        raise refuse_in_place("slice assignment")
    place = _place(array._spec, key)
    if place is None:
        return _put_selected(array, key, value)
    spec, start, strided = place
    window = abi.view(array, spec, start)
    if strided is None:
        submit(STORE, (value,), window)
    else:
        submit(strided.write, (window, _viewed_like(array, value) if isinstance(value, Array) else value), None)


def _put_selected(array: BaseArray, key: Any, value: Any) -> None:
    if isinstance(value, Array):
        value = _viewed_like(array, value)
    if isinstance(key, Array) and key._spec.kind.dtype is BOOL and getattr(value, "size", 1) == 1:
        submit(_ASSIGN_MASKED, (array, _viewed_like(array, key), value), None)
    else:
        pattern, indices = _split(array, key)
        submit(_selecting(pattern).write, (array, value, *indices), None)


def _split(array: BaseArray, key: Any) -> tuple[selection.Pattern, Sequence[Any]]:
    """The pattern of an advanced index, and the arrays and integers that fill it."""
    items = key if type(key) is tuple else (key,)
    gpu = array._spec.kind.gpu
    for item in items:
        if type(item) is not type(array) or item._spec.kind.dtype is BOOL or item._spec.kind.gpu is not gpu:
            break
    else:
        return (selection.AXIS,) * len(items), items

    def own(item: Any) -> Any:
        if not isinstance(item, Array):
            return None
        return np.asarray(item) if item._spec.kind.dtype is BOOL else _viewed_like(array, item)

    try:
        pattern, fillers = selection.parse(key, array.shape, own)
    except (IndexError, TypeError, ValueError) as error:
        raise refusal(error, f"cannot index an array of shape {array.shape}: {error}") from None
    kind = kind_of(INT64, array.context, cast(Any, type(array)))
    return pattern, [from_host(kind.spec(x.shape), x) if isinstance(x, np.ndarray) else x for x in fillers]


def _viewed_like(array: BaseArray, other: Any) -> Array:
    """`other` as an array of the same class, which operators can use together with `array`."""
    if other._spec.kind.gpu is not array._spec.kind.gpu:
        other = other.copyto(array.context)
    return other if type(other) is type(array) else recast(other, type(array))


def _operators_for(pattern: selection.Pattern) -> _Access:
    return _Access(*[op.operator({"pattern": pattern}) for op in (selection.select, selection.assign_selected)])


def _locate(spec: Spec, key: Any) -> tuple[Spec, int, _Access | None] | None:
    """The Spec and first byte of a window that holds the selection, and how to walk it if it is not all of it.

    None if the index is advanced.
    """
    if not is_basic(key):
        return None
    shape = spec.shape
    if type(key) is int and len(shape) > 1 and -shape[0] <= key < shape[0]:
        row = spec.kind.spec(shape[1:])
        return row, key % shape[0] * row.nbytes, None
    try:
        shape, strides, offset = sliced(shape, _strides(spec), key)
    except REFUSALS as error:
        raise refusal(error, f"cannot index an array of shape {spec.shape}: {error}") from None
    if not (shape or spec.kind.array_class._numpy_semantics or numpy_shapes.get()):
        shape, strides = (1,), (0,)
    window, before, strided = _window(spec.kind, shape, strides)
    return window, offset - before, strided


_place = Memo(_locate, numpy_shapes)
_selecting = Memo(_operators_for, numpy_shapes)


@lru_cache(maxsize=1024)
def _strides(spec: Spec) -> Shape:
    return dense_strides(spec.shape, spec.kind.dtype.itemsize)


@lru_cache(maxsize=1024)
def _window(kind: Any, shape: Shape, strides: Shape) -> tuple[Spec, int, _Access | None]:
    itemsize = kind.dtype.itemsize
    if is_dense(shape, strides, itemsize):
        return kind.spec(shape), 0, None
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    before = -sum(reach for reach in reaches if reach < 0)
    span = sum(map(abs, reaches)) // itemsize + 1
    walk = {"shape": shape, "strides": strides, "offset": before}
    return kind.spec((span,)), before, _Access(layout.read_strided.operator(walk), layout.write_strided.operator(walk))
