"""Operators that only move elements, with NumPy's conventions. Inside a plan most are just a change of strides."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import prod
from operator import index
from typing import Any

from engine._ops.declare import op
from engine._ops.dtypes import promote
from engine._ops.shapes import Shape, as_axes, as_axis, as_shape, broadcast_shapes, dense_strides, sliced, walked
from engine._ops.tracing import Value, assign, contiguous, copied, empty


def inferred(shape: Shape, size: int) -> Shape:
    """`shape`, with a -1 replaced by the length that makes it hold `size` elements."""
    result = shape
    if -1 in shape and (known := -prod(shape)) > 0:
        position = shape.index(-1)
        result = (*shape[:position], size // known, *shape[position + 1 :])
    if prod(result) != size or min(result, default=0) < 0:
        raise ValueError(f"cannot reshape {size} elements into shape {shape}")
    return result


def _reshaped_strides(x: Value, shape: Shape) -> Shape | None:
    """Strides that walk `x` in the same order under the new shape, if there are any."""
    runs: list[list[int]] = []  # [length, stride] of each stretch of axes that acts as one
    for length, stride in zip(x.shape, x.strides, strict=True):
        if length != 1 and runs and runs[-1][1] == length * stride:
            runs[-1] = [runs[-1][0] * length, stride]
        elif length != 1:
            runs.append([length, stride])
    strides, left, stride = [], 1, 0
    for length in reversed(shape):
        if left == 1 and length != 1:
            left, stride = runs.pop()
        if left % length:
            return None
        strides.append(stride)
        left, stride = left // length, stride * length
    return tuple(reversed(strides))


@op(view=True)
def reshape(x: Value, *, newshape: Any) -> Value:
    """The same elements in another shape. One length may be -1, to be worked out from the rest."""
    shape = inferred(as_shape(newshape), x.size)
    if not x.is_contiguous:
        if (strides := _reshaped_strides(x, shape)) is not None:
            return x.restrided(shape, strides)
        x = copied(x)
    return x.restrided(shape, dense_strides(shape, x.dtype.itemsize))


reshape.gradient(lambda dy, y, x, newshape: dy.reshape(x.shape))


@op(np="transpose")
def transpose(x: Value, *, axes: Any = None) -> Value:
    """The axes in the given order, or reversed."""
    if axes is None:
        return x.restrided(x.shape[::-1], x.strides[::-1])
    order = as_axes(axes, x.ndim)
    if len(order) != x.ndim:
        raise ValueError(f"axes {axes} must name all {x.ndim} axes")
    return x.restrided(tuple([x.shape[axis] for axis in order]), tuple([x.strides[axis] for axis in order]))


@transpose.gradient
def _(dy: Value, y: Value, x: Value, *, axes: Any) -> Value:
    return dy.transpose(None if axes is None else tuple(map(as_axes(axes, x.ndim).index, range(x.ndim))))


@op(nd="swapaxes SwapAxis", method=True)
def swapaxes(x: Value, *, dim1: int = 0, dim2: int = 0) -> Value:
    """The input with two axes exchanged."""
    order, first, second = list(range(x.ndim)), as_axis(dim1, x.ndim), as_axis(dim2, x.ndim)
    order[first], order[second] = second, first
    return x.transpose(order)


@op(nd="moveaxis", np="moveaxis")
def moveaxis(x: Value, *, source: Any, destination: Any) -> Value:
    """The input with the `source` axes at the `destination` positions, and the others in their order."""
    sources, destinations = as_axes(source, x.ndim), as_axes(destination, x.ndim)
    if len(sources) != len(destinations):
        raise ValueError(f"source {source} and destination {destination} must name as many axes")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for position, axis in sorted(zip(destinations, sources, strict=True)):
        order.insert(position, axis)
    return x.transpose(order)


@op()
def broadcast_to(x: Value, *, shape: Any) -> Value:
    """The input repeated along new leading axes and along those of length 1."""
    shape = as_shape(shape)
    if min(shape, default=0) < 0 or broadcast_shapes((x.shape, shape)) != shape:
        raise ValueError(f"cannot broadcast shape {x.shape} to {shape}")
    return x.restrided(shape, x.strides_over(shape))


broadcast_to.gradient(lambda dy, y, x, shape: dy)


@op(nd="expand_dims", np="expand_dims")
def expand_dims(x: Value, *, axis: int) -> Value:
    """The input with a new axis of length 1 at this position."""
    axis = as_axis(axis, x.ndim + 1)
    return x.reshape((*x.shape[:axis], 1, *x.shape[axis:]))


@op(nd="squeeze", np="squeeze", keeps_axis=True)
def squeeze(x: Value, *, axis: Any = None) -> Value:
    """The input without these axes of length 1, or without all such axes."""
    axes = as_axes(axis, x.ndim)
    if axis is not None and any(x.shape[each] != 1 for each in axes):
        raise ValueError(f"axis {axis} does not have length 1")
    return x.reshape(tuple([length for each, length in enumerate(x.shape) if length != 1 or each not in axes]))


@op(view=True)
def getitem(x: Value, *, key: Any) -> Value:
    """`x[key]`, for integers, slices, None and Ellipsis."""
    return x.restrided(*sliced(x.shape, x.strides, key))


@op()
def embed(x: Value, *, shape: Shape, key: Any) -> Value:
    """Zeros of this shape, with `x` at `key`."""
    y = empty(shape, x.dtype)
    assign(y, 0)
    assign(y[key], x)
    return y


# `pullback` gathers those of one array for `embed_all`.
getitem.gradient(lambda dy, y, x, key: embed(dy, shape=x.shape, key=key))
embed.gradient(lambda dy, y, x, shape, key: dy[key])


@op()
def embed_all(*parts: Value, shape: Shape, keys: tuple[Any, ...]) -> Value:
    """The sum of what `embed` gives for each part and key, in time that does not grow with `shape` for each."""
    y = embed(parts[0], shape=shape, key=keys[0])
    for x, key in zip(parts[1:], keys[1:], strict=True):
        assign(y[key], y[key] + x)
    return y


embed_all.gradient(lambda dy, y, *parts, shape, keys: tuple([dy[key] for key in keys]))


# An array that is indexed in a loop needs only one plan: its caller views the stretch of memory that the index spans,
# and these two see the same shape and strides each time. They trust their attributes.
@op(name="slice_copy", own_dtype=True)
def read_strided(stretch: Value, *, shape: Shape, strides: Shape, offset: int) -> Value:
    return stretch.restrided(shape, strides, offset)


@op(name="slice_assign", own_dtype=True)
def write_strided(stretch: Value, x: Value, *, shape: Shape, strides: Shape, offset: int) -> None:
    assign(stretch.restrided(shape, strides, offset), x)


def lines(x: Value, axis: int | None) -> tuple[Value, int]:
    """The input and the axis to work along, where None means the flattened input."""
    return (x.reshape((x.size,)), 0) if axis is None else (x, as_axis(axis, x.ndim))


def along(axis: int, key: Any) -> tuple[Any, ...]:
    """The index that applies `key` to this axis."""
    return (*[slice(None)] * axis, key)


@op(nd="flip reverse", np="flip", method=True)
def flip(x: Value, *, axis: Any = None) -> Value:
    """The elements in reverse order along these axes, or along all."""
    axes = as_axes(axis, x.ndim)
    return x[tuple([slice(None, None, -1 if each in axes else 1) for each in range(x.ndim)])]


@op(nd="concat Concat")
def concat(*data: Value, dim: int = 1) -> Value:
    """The inputs joined along an existing axis."""
    if not data:
        raise ValueError("there is nothing to join")
    first = data[0].shape
    axis = as_axis(dim, len(first))
    for x in data:
        if x.ndim != len(first) or x.shape[:axis] != first[:axis] or x.shape[axis + 1 :] != first[axis + 1 :]:
            raise ValueError(f"shapes {first} and {x.shape} may differ only along axis {axis}")
    y = empty((*first[:axis], sum(x.shape[axis] for x in data), *first[axis + 1 :]), promote(data))
    offset = 0
    for x in data:
        assign(y.restrided(x.shape, y.strides, offset), x)
        offset += x.shape[axis] * y.strides[axis]
    return y


@concat.gradient
def _(dy: Value, y: Value, *data: Value, dim: int) -> Sequence[Value]:
    return split(dy, indices_or_sections=tuple(accumulate(x.shape[dim] for x in data[:-1])), axis=dim)


@op(nd="stack")
def stack(*data: Value, axis: int = 0) -> Value:
    """The inputs, all of one shape, joined along a new axis."""
    if any(x.shape != data[0].shape for x in data):
        raise ValueError("the inputs must have one shape")
    return concat(*[expand_dims(x, axis=axis) for x in data], dim=axis)


@op()
def split(x: Value, *, indices_or_sections: Any, axis: int = 0) -> tuple[Value, ...]:
    """The input cut along an axis, into this many equal parts or at these ascending positions."""
    axis = as_axis(axis, x.ndim)
    length = x.shape[axis]
    if isinstance(indices_or_sections, (tuple, list)):
        cuts = [0, *[walked(slice(cut), length)[2] for cut in indices_or_sections], length]
        if cuts != sorted(cuts):
            raise ValueError(f"the positions {indices_or_sections} must ascend")
    else:
        sections = index(indices_or_sections)
        if sections < 1 or length % sections:
            raise ValueError(f"axis {axis} of length {length} cannot be cut into {sections} equal parts")
        cuts = [part * (length // sections) for part in range(sections + 1)]
    return tuple([x[along(axis, slice(begin, end))] for begin, end in pairwise(cuts)])


split.gradient(lambda dy, y, x, indices_or_sections, axis: concat(*dy, dim=axis))


@op(nd="tile", np="tile", method=True)
def tile(x: Value, *, reps: Any) -> Value:
    """The whole input repeated this many times along each axis. The shorter of shape and `reps` gets leading 1s."""
    reps = as_shape(reps)
    pairs = list(zip((1,) * (x.ndim - len(reps)) + reps, (1,) * (len(reps) - x.ndim) + x.shape, strict=True))
    spread = x.reshape(tuple([n for _, length in pairs for n in (1, length)])).broadcast_to(sum(pairs, ()))
    return spread.reshape(tuple([count * length for count, length in pairs]))


@op(nd="repeat", method=True)
def repeat(x: Value, *, repeats: int, axis: int | None = None) -> Value:
    """Each element repeated along an axis, or in the flattened input."""
    x, axis = lines(x, axis)
    before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    spread = expand_dims(x, axis=axis + 1).broadcast_to((*before, length, index(repeats), *after))
    return spread.reshape((*before, length * repeats, *after))


@op()
def laid_out(x: Value) -> Value:
    """`x`, and in turn its gradient, in C order. It moves a transposed value once for all who read it."""
    return contiguous(x)


laid_out.gradient(lambda dy, y, x: laid_out(dy))
