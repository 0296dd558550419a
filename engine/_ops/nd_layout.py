"""mx.nd's and npx's own ways to ask for a reshape, a slice or a broadcast. All are composed from `layout`."""

from __future__ import annotations

from itertools import zip_longest
from math import prod
from typing import Any, NamedTuple

from engine._ops import layout
from engine._ops.declare import op
from engine._ops.dtypes import INT64
from engine._ops.shapes import Shape, as_axes, as_axis, as_shape, walked
from engine._ops.tracing import Value, constant


class _Dialect(NamedTuple):
    """The code for each thing that a reshape can do to the next axes."""

    keep: int
    keep_rest: int
    merge: int
    split: int
    drop: int | None = None


_ND, _NPX = _Dialect(0, -2, -3, -4), _Dialect(-2, -4, -5, -6, drop=-3)


def decoded(source: Shape, codes: Shape, reverse: bool = False, dialect: _Dialect = _ND) -> Shape:
    """The shape that a reshape's special codes mean for an array of shape `source`."""
    lengths, pending = list(source), list(codes)  # both are consumed from their ends
    if not reverse:
        lengths.reverse()
        pending.reverse()
    result: list[int] = []
    try:
        while pending:
            code = pending.pop()
            if code == dialect.keep:
                result.append(lengths.pop())
            elif code == dialect.keep_rest:
                result += reversed(lengths)
                lengths.clear()
            elif code == dialect.merge:
                result.append(lengths.pop() * lengths.pop())
            elif code == dialect.split:
                result += layout.inferred((pending.pop(), pending.pop()), lengths.pop())
            elif dialect.drop is not None and code == dialect.drop:
                if lengths.pop() != 1:
                    raise ValueError(f"{dialect.drop} can drop only an axis of length 1")
            else:
                result.append(code)
                del lengths[-1:]
    except IndexError:
        raise ValueError(f"the codes in {codes} need more axes than shape {source} has") from None
    return layout.inferred(tuple(result[::-1] if reverse else result), prod(source))


@op(name="Reshape", nd="reshape Reshape")
def reshape(
    x: Value, *, shape: Any = None, reverse: bool = False, target_shape: Any = None, keep_highest: bool = False
) -> Value:
    """A copy in another shape, in which some lengths may be codes.

    0 keeps an axis, -1 is worked out from the rest, -2 keeps all remaining axes, -3 merges two axes, and -4 splits an
    axis into the two lengths that follow. With `reverse`, codes and axes are matched from the right.

    The older `target_shape` has 0 for the length to work out, and `keep_highest` keeps its first axis.
    """
    if not shape and target_shape:
        shape = [length or -1 for length in as_shape(target_shape)]
        shape[0] = 0 if keep_highest else shape[0]
    return x.reshape(decoded(x.shape, as_shape(shape), reverse))


@op(npx="reshape")
def npx_reshape(x: Value, *, newshape: Any, reverse: bool = False, order: str = "C") -> Value:
    """A copy in another shape, in which some lengths may be codes.

    -1 is worked out from the rest, -2 keeps an axis, -3 drops one of length 1, -4 keeps all remaining axes, -5 merges
    two axes, and -6 splits one into the two lengths that follow. With `reverse`, they are matched from the right.
    """
    if order != "C":
        raise ValueError(f"order must be 'C', not {order!r}")
    return x.reshape(decoded(x.shape, as_shape(newshape), reverse, _NPX))


@op(nd="reshape_like", npx="reshape_like", method=True, indices="b")
def reshape_like(
    a: Value,
    b: Value,
    *,
    lhs_begin: int | None = None,
    lhs_end: int | None = None,
    rhs_begin: int | None = None,
    rhs_end: int | None = None,
) -> Value:
    """The first input in the second's shape, or with a range of its axes replaced by a range of the second's."""
    begin, end, _ = slice(lhs_begin, lhs_end).indices(a.ndim)
    return a.reshape(a.shape[:begin] + b.shape[rhs_begin:rhs_end] + a.shape[end:])


@op(nd="flatten Flatten", npx="batch_flatten")
def flatten(x: Value) -> Value:
    """A matrix with one row for each entry of the first axis."""
    return x.reshape((prod(x.shape[:1]), prod(x.shape[1:])))


@op(nd="transpose", method=True)
def permute(x: Value, *, axes: Any = None) -> Value:
    """A copy with the axes in the given order, or reversed."""
    return x.transpose(axes or None)


@op(nd="slice crop", npx="slice", method=True)
def slice_(x: Value, *, begin: Any, end: Any, step: Any = ()) -> Value:
    """A copy of `x[begin[0]:end[0]:step[0], begin[1]:end[1]:step[1], ...]`. Entries may be None."""
    return x[slices(begin, end, step)]


def slices(begin: Any, end: Any, step: Any) -> tuple[slice, ...]:
    begin, end, step = [bound if isinstance(bound, (tuple, list)) else (bound,) for bound in (begin, end, step or ())]
    if len(begin) != len(end) or len(step) not in (0, len(begin)):
        raise ValueError(f"begin {begin}, end {end} and step {step} must have one length")
    return tuple([slice(*bounds) for bounds in zip_longest(begin, end, step)])


@op(nd="slice_axis", method=True)
def slice_axis(x: Value, *, axis: int, begin: int, end: int | None) -> Value:
    """A copy of the entries from `begin` up to `end` along one axis. Negative bounds count from its end."""
    axis = as_axis(axis, x.ndim)
    length = x.shape[axis]
    start, stop = [walked(slice(bound), length)[2] for bound in (begin or 0, end)]
    if start > stop or any(abs(bound or 0) > length for bound in (begin, end)):
        raise IndexError(f"the range from {begin} to {end} does not fit axis {axis} of length {length}")
    return x[layout.along(axis, slice(start, stop))]


@op(nd="slice_like", method=True, indices="shape_like")
def slice_like(x: Value, shape_like: Value, *, axes: Any = ()) -> Value:
    """A copy of the input's leading corner, as long as `shape_like` along these axes or along all."""
    if axes in ((), None) and x.ndim != shape_like.ndim:
        raise ValueError("without axes, the inputs must have the same number of dimensions")
    key = [slice(None)] * x.ndim
    for axis in as_axes(None if axes == () else axes, x.ndim):
        if axis >= shape_like.ndim or shape_like.shape[axis] > x.shape[axis]:
            raise IndexError(f"shape_like does not fit in the input along axis {axis}")
        key[axis] = slice(shape_like.shape[axis])
    return x[tuple(key)]


@op(nd="split_v2", method=True)
def split_v2(x: Value, *, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False) -> tuple[Value, ...]:
    """The input cut along an axis, into this many equal parts or at these positions.

    `squeeze_axis` removes that axis, which must then have length 1 in each part.
    """
    parts = layout.split(x, indices_or_sections=indices_or_sections, axis=axis)
    return tuple([layout.squeeze(part, axis=axis) for part in parts]) if squeeze_axis else parts


@op(nd="split SliceChannel", method=True)
def split_evenly(x: Value, *, num_outputs: int, axis: int = 1, squeeze_axis: bool = False) -> tuple[Value, ...]:
    """The input cut into equal parts along an axis, which `squeeze_axis` removes if it then has length 1."""
    return split_v2(x, indices_or_sections=num_outputs, axis=axis, squeeze_axis=squeeze_axis)


@op(nd="broadcast_to", method=True)
def broadcast(x: Value, *, shape: Any) -> Value:
    """The input repeated along its axes of length 1. A 0 in `shape` keeps that axis as it is."""
    shape = as_shape(shape)
    own = (1,) * (len(shape) - x.ndim) + x.shape
    return x.broadcast_to(tuple([length or kept for length, kept in zip(shape, own, strict=False)]))


def _stretched(x: Value, axes: Any, lengths: Shape) -> Value:
    axes, shape = as_axes(axes, x.ndim), list(x.shape)
    if len(axes) != len(lengths):
        raise ValueError(f"axes {axes} and lengths {lengths} must pair up")
    for axis, length in zip(axes, lengths, strict=True):
        shape[axis] = length
    return x.broadcast_to(tuple(shape))


@op(nd="broadcast_axes broadcast_axis", method=True)
def broadcast_axes(x: Value, *, axis: Any = (), size: Any = ()) -> Value:
    """The input with these axes of length 1 repeated to these sizes."""
    return _stretched(x, axis, as_shape(size))


@op(nd="broadcast_like", npx="broadcast_like", method=True, indices="b")
def broadcast_like(a: Value, b: Value, *, lhs_axes: Any = None, rhs_axes: Any = None) -> Value:
    """The first input repeated to the second's shape, or along `lhs_axes` to the second's lengths at `rhs_axes`."""
    if lhs_axes is None and rhs_axes is None:
        return a.broadcast_to(b.shape)
    return _stretched(a, lhs_axes, tuple([b.shape[axis] for axis in as_axes(rhs_axes, b.ndim)]))


@op(nd="shape_array", npx="shape_array", method=True, own_dtype=True, differentiable=False)
def shape_array(x: Value) -> Value:
    """The input's shape, as an int64 array."""
    return constant(x.shape, INT64)


@op(nd="size_array", method=True, own_dtype=True, differentiable=False)
def size_array(x: Value) -> Value:
    """The input's number of elements, as an int64 array."""
    return constant([x.size], INT64)
