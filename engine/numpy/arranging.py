"""Joining, cutting and padding: the functions whose arguments or results are sequences. All return copies."""

from __future__ import annotations

from typing import Any

import numpy as np

from engine._ops import layout, np_layout
from engine._ops.calls import as_tuple
from engine._ops.errors import OperatorValueError
from engine._ops.shapes import as_shape
from engine._runtime.repeats import repeatable
from engine.numpy import fallback
from engine.numpy.creation import array
from engine.numpy.multiarray import ndarray

__all__ = [
    "array_split",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_arrays",
    "broadcast_to",
    "column_stack",
    "concatenate",
    "delete",
    "dsplit",
    "dstack",
    "hsplit",
    "hstack",
    "insert",
    "meshgrid",
    "pad",
    "row_stack",
    "split",
    "stack",
    "vsplit",
    "vstack",
]


def _some(arrays: Any) -> list[Any]:
    if not (arrays := list(arrays)):
        raise OperatorValueError("there must be at least one array to join")
    return arrays


def _known(positions: Any) -> Any:
    """Positions as Python's integers. Those in an array decide a shape, so this waits for them."""
    if isinstance(positions, (ndarray, np.ndarray, range)):
        values = np.asarray(positions)
        return (values.astype(np.int64) if values.dtype.kind == "f" else values).tolist()
    return positions


def operand(x: Any) -> Any:
    """An argument that MXNet also takes as a list."""
    return array(x) if isinstance(x, (list, tuple, np.ndarray)) else x


def _as_array(x: Any) -> Any:
    return array(x) if isinstance(x, (int, float, np.generic)) else operand(x)


@repeatable
def concatenate(seq: Any, axis: int | None = 0, out: Any = None) -> Any:
    """The arrays joined along an existing axis, or flattened and joined."""
    return np_layout.concatenate(*_some(seq), axis=axis, out=out)


@repeatable
def stack(arrays: Any, axis: int = 0, out: Any = None) -> Any:
    """The arrays, all of one shape, joined along a new axis."""
    return layout.stack(*_some(arrays), axis=axis, out=out)


@repeatable
def vstack(arrays: Any, out: Any = None) -> Any:
    """The arrays joined along axis 0. A vector counts as a row."""
    return np_layout.pile(*_some(arrays), axis=0, out=out)


row_stack = vstack


@repeatable
def hstack(arrays: Any) -> Any:
    """The arrays joined along axis 1, or end to end if they are vectors."""
    return np_layout.pile(*_some(arrays), axis=1)


@repeatable
def dstack(arrays: Any) -> Any:
    """The arrays joined along axis 2, after `atleast_3d`."""
    return np_layout.pile(*_some(arrays), axis=2)


@repeatable
def column_stack(tup: Any) -> Any:
    """The arrays joined along axis 1. A vector counts as a column."""
    return np_layout.column_stack(*_some(tup))


@repeatable
def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    """The array cut along an axis, into this many equal parts or at these ascending positions."""
    return [*as_tuple(layout.split(ary, indices_or_sections=_known(indices_or_sections), axis=axis))]


@repeatable
def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    """`split`, where the first parts may be one longer than the rest."""
    return [*as_tuple(np_layout.array_split(ary, indices_or_sections=_known(indices_or_sections), axis=axis))]


def _unpiled(ary: Any, indices_or_sections: Any, axis: int) -> list[Any]:
    return [*as_tuple(np_layout.unpile(ary, indices_or_sections=_known(indices_or_sections), axis=axis))]


@repeatable
def vsplit(ary: Any, indices_or_sections: Any) -> list[Any]:
    """`split` along axis 0."""
    return _unpiled(ary, indices_or_sections, 0)


@repeatable
def hsplit(ary: Any, indices_or_sections: Any) -> list[Any]:
    """`split` along axis 1, or along a vector."""
    return _unpiled(ary, indices_or_sections, 1)


@repeatable
def dsplit(ary: Any, indices_or_sections: Any) -> list[Any]:
    """`split` along axis 2."""
    return _unpiled(ary, indices_or_sections, 2)


def _atleast(arrays: tuple[Any, ...], ndim: int) -> Any:
    results = [np_layout.atleast(_as_array(x), ndim=ndim) for x in arrays]
    return results[0] if len(results) == 1 else results


@repeatable
def atleast_1d(*arys: Any) -> Any:
    """Each array with at least one axis. Several give a list."""
    return _atleast(arys, 1)


@repeatable
def atleast_2d(*arys: Any) -> Any:
    """Each array with at least two axes: a vector becomes a row. Several give a list."""
    return _atleast(arys, 2)


@repeatable
def atleast_3d(*arys: Any) -> Any:
    """`atleast_2d`, with a third axis added at the end where there is none."""
    return _atleast(arys, 3)


@repeatable
def broadcast_to(array: Any, shape: Any) -> Any:
    """The array repeated along new leading axes and along those of length 1. A length of -2 keeps its axis."""
    array, shape = _as_array(array), as_shape(shape)
    if -2 in shape:
        own = (-2,) * (len(shape) - array.ndim) + array.shape
        shape = tuple([kept if length == -2 else length for length, kept in zip(shape, own, strict=False)])
    return layout.broadcast_to(array, shape=shape)


@repeatable
def broadcast_arrays(*args: Any) -> list[Any]:
    """The arrays, each broadcast to the shape that they have together."""
    return [*as_tuple(np_layout.broadcast_arrays(*map(_as_array, args)))] if args else []


@repeatable
def meshgrid(*xi: Any, indexing: str = "xy", sparse: bool = False, copy: bool = True) -> list[Any]:
    """For each vector, its element at each point of the grid that they span. "xy" exchanges the first two axes.

    With `sparse`, the results are only broadcastable to the grid. They are new arrays whatever `copy` allows.
    """
    return [*as_tuple(np_layout.meshgrid(*map(_as_array, xi), indexing=indexing, sparse=sparse))] if xi else []


@repeatable
def delete(arr: Any, obj: Any, axis: int | None = None) -> Any:
    """The array without the entries at `obj`, which is a position, a slice or several positions."""
    return np_layout.delete(arr, obj=_known(obj), axis=axis)


@repeatable
def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    """The array with `values` before the entries at `obj`, which is a position, a slice or several positions."""
    return np_layout.insert(arr, operand(values), obj=_known(obj), axis=axis)


@repeatable
def pad(
    x: Any, pad_width: Any, mode: Any = "constant", constant_values: Any = 0, reflect_type: str = "even", **kwargs: Any
) -> Any:
    """The array with this many entries added before and after each axis. The modes and their options are NumPy's.

    "constant", "edge", "reflect", "symmetric", "wrap", "maximum" and "minimum" have gradients.
    """
    if mode != "constant" and np.any(constant_values):
        raise OperatorValueError(f"pad: constant_values cannot go with mode {mode!r}")
    if reflect_type != "even":
        kwargs["reflect_type"] = reflect_type
    if kwargs or mode not in ("constant", *np_layout.COPYING_PADS, *np_layout.REDUCING_PADS):
        return fallback.call(np.pad, (x, _known(pad_width), mode), kwargs)
    if mode == "constant":
        return np_layout.pad_constant(x, pad_width=_known(pad_width), constant_values=constant_values)
    return np_layout.pad(x, pad_width=_known(pad_width), mode=mode)
