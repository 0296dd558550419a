"""mx.np's ways to rearrange elements. All are composed from `layout` and `gathering`, and return copies."""

from __future__ import annotations

from itertools import accumulate
from math import prod
from operator import index
from typing import Any

import numpy as np

from engine._ops import layout, linalg, reductions
from engine._ops.declare import op
from engine._ops.elementwise import filled
from engine._ops.gathering import gather
from engine._ops.primitives.layout import replaced
from engine._ops.shapes import Shape, as_axes, as_axis, as_shape, broadcast_shapes
from engine._ops.tracing import Value, assign, constant, empty

# The modes of `pad`.
COPYING_PADS = ("edge", "reflect", "symmetric", "wrap")
REDUCING_PADS = {"maximum": reductions.max_, "minimum": reductions.min_}
_MAX_RUNS = 8


def flat(x: Value) -> Value:
    return x.reshape((x.size,))


def _picked(x: Value, sources: np.ndarray[Any, Any], axis: int) -> Value:
    """The entries at positions that are known now. A few ascending runs are copied whole, and need no table."""
    breaks = np.flatnonzero(np.diff(sources) != 1) + 1
    if not sources.size or breaks.size >= _MAX_RUNS:
        return gather(x, constant(sources), axis=axis)
    runs = [slice(int(run[0]), int(run[-1]) + 1) for run in np.split(sources, breaks)]
    return layout.concat(*[x[layout.along(axis, run)] for run in runs], dim=axis)


def _require_axes(x: Value, count: int) -> None:
    if x.ndim < count:
        raise ValueError(f"the input needs at least {count} dimensions")


# ---- Shapes and axes


@op(name="np_reshape", np="reshape")
def reshape(x: Value, *, newshape: Any, order: str = "C") -> Value:
    """A copy in another shape. One length may be -1. With order "F", the first axis changes fastest."""
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    shape = as_shape(newshape)
    return x.reshape(shape) if order == "C" else x.T.reshape(shape[::-1]).T


@op(name="np_ravel", np="ravel")
def ravel(x: Value, *, order: str = "C") -> Value:
    """A copy with one axis."""
    return reshape(x, newshape=x.size, order=order)


@op(name="np_swapaxes", np="swapaxes")
def swapaxes(x: Value, *, axis1: int, axis2: int) -> Value:
    """A copy with two axes exchanged."""
    return x.swapaxes(axis1, axis2)


@op(name="np_rollaxis", np="rollaxis")
def rollaxis(x: Value, *, axis: int, start: int = 0) -> Value:
    """A copy with one axis moved to just before the one that is now at `start`."""
    axis, start = as_axis(axis, x.ndim), x.ndim if start == x.ndim else as_axis(start, x.ndim)
    return layout.moveaxis(x, source=axis, destination=start - (axis < start))


@op(name="np_atleast")
def atleast(x: Value, *, ndim: int) -> Value:
    """The third axis is added at the end, and the others at the start."""
    shape = (1,) * (min(ndim, 2) - x.ndim) + x.shape
    return x.reshape(shape + (1,) * (ndim - len(shape)))


@op(name="np_broadcast_arrays")
def broadcast_arrays(*arrays: Value) -> tuple[Value, ...]:
    shape = broadcast_shapes([x.shape for x in arrays])
    return tuple([x.broadcast_to(shape) for x in arrays])


@op(name="np_meshgrid")
def meshgrid(*vectors: Value, indexing: str, sparse: bool) -> tuple[Value, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    grids = [x.reshape(replaced((1,) * len(axes), axis, x.size)) for x, axis in zip(vectors, axes, strict=True)]
    return tuple(grids) if sparse else broadcast_arrays(*grids)


@op(name="np_fliplr", np="fliplr")
def fliplr(m: Value) -> Value:
    """The elements in reverse order along axis 1."""
    return layout.flip(m, axis=1)


@op(name="np_flipud", np="flipud")
def flipud(m: Value) -> Value:
    """The elements in reverse order along axis 0."""
    return layout.flip(m, axis=0)


@op(name="np_rot90", np="rot90")
def rot90(m: Value, *, k: int = 1, axes: Any = (0, 1)) -> Value:
    """The input turned by `k` right angles, from the first of two axes towards the second."""
    if len(axes := as_axes(axes, m.ndim)) != 2:
        raise ValueError(f"axes must name two axes, not {axes}")
    for _ in range(index(k) % 4):
        m = layout.flip(m, axis=axes[1]).swapaxes(*axes)
    return m


@op(name="np_roll", np="roll")
def roll(x: Value, *, shift: Any, axis: Any = None) -> Value:
    """The elements moved along these axes, or in flat order. Those that leave at one end enter at the other."""
    if axis is None:
        return roll(flat(x), shift=shift, axis=0).reshape(x.shape)
    for count, each in np.broadcast(as_shape(shift), as_shape(axis)):
        each = as_axis(each, x.ndim)
        if x.size and (cut := -int(count) % x.shape[each]):
            x = layout.concat(*layout.split(x, indices_or_sections=(cut,), axis=each)[::-1], dim=each)
    return x


# ---- Joining and cutting


@op(name="np_concatenate")
def concatenate(*arrays: Value, axis: int | None) -> Value:
    return layout.concat(*map(flat, arrays), dim=0) if axis is None else layout.concat(*arrays, dim=axis)


@op(name="np_pile")
def pile(*arrays: Value, axis: int) -> Value:
    """vstack, hstack or dstack, for axis 0, 1 or 2."""
    parts = [atleast(x, ndim=(2, 1, 3)[axis]) for x in arrays]
    return layout.concat(*parts, dim=0 if parts[0].ndim == 1 else axis)


@op(name="np_column_stack")
def column_stack(*arrays: Value) -> Value:
    return layout.concat(*[x if x.ndim > 1 else x.reshape((x.size, 1)) for x in arrays], dim=1)


@op(name="np_append", np="append")
def append(arr: Value, values: Value, *, axis: int | None = None) -> Value:
    """The two inputs joined along an axis, or flattened and joined."""
    return concatenate(arr, values, axis=axis)


@op(name="np_array_split")
def array_split(x: Value, *, indices_or_sections: Any, axis: int) -> tuple[Value, ...]:
    if not isinstance(indices_or_sections, tuple):
        if (sections := index(indices_or_sections)) < 1:
            raise ValueError(f"there must be at least one section, not {sections}")
        each, longer = divmod(x.shape[as_axis(axis, x.ndim)], sections)
        indices_or_sections = tuple(accumulate(each + (part < longer) for part in range(sections - 1)))
    return layout.split(x, indices_or_sections=indices_or_sections, axis=axis)


@op(name="np_unpile")
def unpile(x: Value, *, indices_or_sections: Any, axis: int) -> tuple[Value, ...]:
    """vsplit, hsplit or dsplit, for axis 0, 1 or 2."""
    _require_axes(x, (2, 1, 3)[axis])
    return layout.split(x, indices_or_sections=indices_or_sections, axis=0 if x.ndim == 1 else axis)


@op(name="np_repeat", np="repeat")
def repeat(x: Value, *, repeats: Any, axis: int | None = None) -> Value:
    """Each element repeated along an axis, or in the flattened input. `repeats` is one count, or one for each."""
    x, axis = layout.lines(x, axis)
    counts = as_shape(repeats)
    if len(counts) == 1:
        return layout.repeat(x, repeats=counts[0], axis=axis)
    return _picked(x, np.arange(x.shape[axis]).repeat(counts), axis)


@op(name="np_resize", np="resize")
def resize(x: Value, *, new_shape: Any) -> Value:
    """The flattened input, repeated or cut short to fill a shape."""
    shape = as_shape(new_shape)
    if min(shape, default=0) < 0:
        raise ValueError(f"a shape cannot have negative lengths, got {shape}")
    if not x.size:
        return filled(shape, 0, x.dtype)
    return layout.tile(flat(x), reps=-(-prod(shape) // x.size))[: prod(shape)].reshape(shape)


def _places(obj: Any) -> Any:
    return list(obj) if isinstance(obj, tuple) else obj


@op(name="np_delete")
def delete(x: Value, *, obj: Any, axis: int | None) -> Value:
    x, axis = layout.lines(x, axis)
    return _picked(x, np.delete(np.arange(x.shape[axis]), _places(obj)), axis)


@op(name="np_insert")
def insert(x: Value, values: Value, *, obj: Any, axis: int | None) -> Value:
    x, axis = layout.lines(x, axis)
    length = x.shape[axis]
    values = values.astype(x.dtype).reshape((1,) * (x.ndim - values.ndim) + values.shape)
    if isinstance(obj, int):
        values = layout.moveaxis(values, source=0, destination=axis)
    count = len(range(length)[obj] if isinstance(obj, slice) else as_shape(obj))
    count = values.shape[axis] if count == 1 else count
    joined = layout.concat(x, values.broadcast_to(replaced(x.shape, axis, count)), dim=axis)
    return _picked(joined, np.insert(np.arange(length), _places(obj), length + np.arange(count)), axis)


# ---- Padding


def _margins(x: Value, pairs: Any, name: str) -> list[list[Any]]:
    """A (before, after) pair for each axis, from one number, one pair or a pair for each."""
    try:
        return np.broadcast_to(pairs, (x.ndim, 2)).tolist()
    except ValueError:
        raise ValueError(f"{name} must be a number, a pair or {x.ndim} pairs, not {pairs}") from None


def _widths(x: Value, pad_width: Any) -> list[Shape]:
    widths = list(map(as_shape, _margins(x, pad_width, "pad_width")))
    if any(min(pair) < 0 for pair in widths):
        raise ValueError(f"pad_width cannot be negative, got {pad_width}")
    return widths


def _interior(x: Value, pad_width: Any) -> tuple[slice, ...]:
    return tuple([slice(before, before + n) for (before, _), n in zip(_widths(x, pad_width), x.shape, strict=True)])


@op(name="np_pad_constant")
def pad_constant(x: Value, *, pad_width: Any, constant_values: Any) -> Value:
    y = empty(tuple([sum(pair) + n for pair, n in zip(_widths(x, pad_width), x.shape, strict=True)]), x.dtype)
    interior = _interior(x, pad_width)
    assign(y[interior], x)
    for axis, (before, after) in enumerate(_margins(x, constant_values, "constant_values")):
        assign(y[layout.along(axis, slice(interior[axis].start))], before)
        assign(y[layout.along(axis, slice(interior[axis].stop, None))], after)
    return y


pad_constant.gradient(lambda dy, y, x, pad_width, constant_values: dy[_interior(x, pad_width)])


@op(name="np_pad")
def pad(x: Value, *, pad_width: Any, mode: Any) -> Value:
    for axis, widths in enumerate(_widths(x, pad_width)):
        if not any(widths):
            continue
        if mode in REDUCING_PADS:
            edge = REDUCING_PADS[mode](x, axis=axis, keepdims=True)
            before, after = [edge.broadcast_to(replaced(x.shape, axis, width)) for width in widths]
        else:
            sources = np.pad(np.arange(x.shape[axis]), widths, mode)
            ends = sources[: widths[0]], sources[widths[0] + x.shape[axis] :]
            before, after = [_picked(x, end, axis) for end in ends]
        x = layout.concat(before, x, after, dim=axis)
    return x


# ---- Diagonals and triangles


@op(name="np_diagonal", np="diagonal")
def diagonal(x: Value, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Value:
    """The elements whose position along `axis2` is `offset` more than along `axis1`, as a new last axis."""
    return linalg.matrix_diagonal(layout.moveaxis(x, source=(axis1, axis2), destination=(-2, -1)), k=index(offset))


@op(name="np_diagflat", np="diagflat")
def diagflat(array: Value, *, k: int = 0) -> Value:
    """A square matrix with the flattened input on the diagonal that is `k` above the main one."""
    return linalg.diagonal_matrix(flat(array), k=index(k))


@op(name="np_diag", np="diag")
def diag(array: Value, *, k: int = 0) -> Value:
    """The diagonal of a matrix that is `k` above the main one, or a matrix with a vector there."""
    if array.ndim not in (1, 2):
        raise ValueError("the input must be a vector or a matrix")
    return diagflat(array, k=k) if array.ndim == 1 else diagonal(array, offset=k)


@op(name="np_trace", np="trace")
def trace(x: Value, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Value:
    """The sum of `diagonal`."""
    return diagonal(x, offset=offset, axis1=axis1, axis2=axis2).sum(-1)


def _triangle(m: Value, lower: bool, k: int) -> Value:
    _require_axes(m, 1)
    return linalg.triangle(m if m.ndim > 1 else m.broadcast_to(m.shape * 2), lower, index(k)).astype(m.dtype)


@op(name="np_tril", np="tril")
def tril(m: Value, *, k: int = 0) -> Value:
    """The matrices with zeros above the diagonal that is `k` above the main one."""
    return _triangle(m, True, k)


@op(name="np_triu", np="triu")
def triu(m: Value, *, k: int = 0) -> Value:
    """The matrices with zeros below the diagonal that is `k` above the main one."""
    return _triangle(m, False, k)
