"""NumPy's advanced indexing: indices that hold arrays, lists or masks.

An index is split into a *pattern*, which is an attribute, and the arrays and integers that fill its places, which are
inputs. The axes from the first that is not taken whole to the last merge into one, and a single gather or scatter
walks that. So the work grows with the selection, not with the array.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from operator import index
from typing import Any

import numpy as np

from engine._ops.creation import arange
from engine._ops.declare import op
from engine._ops.dtypes import BOOL, INT64
from engine._ops.elementwise import filled, where
from engine._ops.gathering import flat_index, gather, positions
from engine._ops.primitives import gather as kernels
from engine._ops.shapes import Shape, broadcast_shapes, walked
from engine._ops.tracing import Value, assign, constant, copied

# Places in a pattern: positions along an axis, and along a new axis of length 1, which is what a 0-d mask means.
AXIS, NEW_AXIS = "axis", "new axis"
Pattern = tuple[Any, ...]


def parse(key: Any, shape: Shape, own: Callable[[Any], Any]) -> tuple[Pattern, list[Any]]:
    """The pattern of an index, and what fills it. Whatever is known now is checked now, and comes as int64.

    `own` returns an item as it is if its elements are not known yet, as a NumPy array if it is one of the caller's
    masks, and None if it is not the caller's kind of array.
    """
    items = [_item(item, own) for item in (key if isinstance(key, tuple) else (key,))]
    widths = [item.ndim if _is_mask(item) else int(item is not None and item is not Ellipsis) for item in items]
    if sum(widths) > len(shape):
        raise IndexError(f"{sum(widths)} indices are too many for shape {shape}")
    if sum(item is Ellipsis for item in items) > 1:
        raise IndexError("an index may hold only one Ellipsis")
    pattern: list[Any] = []
    fillers: list[Any] = []
    axis = 0
    for item, width in zip(items, widths, strict=True):
        if item is None or item is Ellipsis or isinstance(item, slice):
            pattern.append(item)
        elif _is_mask(item):
            if item.shape != shape[axis : axis + width]:
                raise IndexError(f"a mask of shape {item.shape} does not match lengths {shape[axis : axis + width]}")
            pattern += [AXIS] * width or [NEW_AXIS]
            fillers += true_places(item)
        else:
            pattern.append(AXIS)
            fillers.append(_checked(item, axis, shape[axis]) if isinstance(item, (int, np.ndarray)) else item)
        axis += len(shape) - sum(widths) if item is Ellipsis else width
    return tuple(pattern), fillers


def true_places(mask: Any) -> tuple[Any, ...]:
    """`np.nonzero` of at least one axis. NumPy's own is quick only for a vector of booleans."""
    places, rest = [], np.flatnonzero(mask.astype(bool, copy=False))
    for length in mask.shape[:0:-1]:
        places.append(rest - (rest := rest // max(length, 1)) * length)
    return rest, *places[::-1]


def _is_mask(item: Any) -> bool:
    return isinstance(item, np.ndarray) and item.dtype.kind == "b"


def _item(item: Any, own: Callable[[Any], Any]) -> Any:
    if item is None or item is Ellipsis or type(item) is int:
        return item
    if isinstance(item, slice):
        return slice(*[None if bound is None else index(bound) for bound in (item.start, item.stop, item.step)])
    if (array := own(item)) is not None:
        return array
    if isinstance(item, (np.ndarray, list, tuple, range, int, np.bool_, np.integer)):
        array = np.asarray(item)
        if array.dtype.kind in "biuf":
            return array
    raise IndexError(f"{item!r:.80} is not an integer, a slice, None, Ellipsis or an array of numbers")


def _checked(item: Any, axis: int, length: int) -> Any:
    known = np.asarray(item)
    for extreme in (known.min(), known.max()) if known.size else ():
        if not -length - 1 < extreme < length:
            raise IndexError(f"index {extreme} is out of range for axis {axis} of length {length}")
    return known.astype(INT64, copy=False) if known.ndim else int(known)


def _locate(shape: Shape, indices: Sequence[Value], pattern: Pattern) -> tuple[Shape, Value, Shape]:
    """The array's (outer, merged, inner) lengths, the positions along the merged axis, and the selection's shape."""
    places = [position for position, item in enumerate(pattern) if item in (AXIS, NEW_AXIS)]
    adjacent = places[-1] - places[0] < len(places)
    skipped = len(shape) - sum(item == AXIS or isinstance(item, slice) for item in pattern)
    if skipped < 0:
        raise IndexError(f"{len(shape) - skipped} indices are too many for shape {shape}")
    lengths, arrays = iter(shape), iter(indices)
    axes: list[tuple[int, Any]] = []  # each one's length, and its array of positions or (start, step, count)
    for item in pattern if Ellipsis in pattern else (*pattern, Ellipsis):
        for each in [slice(None)] * skipped if item is Ellipsis else [item]:
            length = 1 if each in (None, NEW_AXIS) else next(lengths)
            axes.append((length, next(arrays) if isinstance(each, str) else walked(each or slice(None), length)))

    partial = [i for i, (length, taken) in enumerate(axes) if isinstance(taken, Value) or taken != (0, 1, length)]
    # Arrays with a slice between them put their axes first in the result.
    first, last = partial[0] if adjacent else 0, partial[-1] + 1
    before, merged, after = [[length for length, _ in part] for part in (axes[:first], axes[first:last], axes[last:])]
    taken = [each for _, each in axes[first:last]]
    try:
        together = broadcast_shapes([each.shape for each in indices])
    except ValueError as error:
        raise IndexError(f"the index arrays' {error}") from None
    picked = [each[2] for each in taken if isinstance(each, tuple)]
    start = next(i for i, each in enumerate(taken) if isinstance(each, Value)) if adjacent else 0
    picked[start:start] = together

    spread, ranges = [], iter([*range(start), *range(start + len(together), len(picked))])
    for each in taken:
        if isinstance(each, tuple):
            end, each = next(ranges) + 1, arange(*each[:2], count=each[2], dtype=INT64)
        else:
            end = start + len(together)
        spread.append(each.reshape(each.shape + (1,) * (len(picked) - end)))
    flat = spread[0] if len(spread) == 1 else flat_index(*spread, lengths=tuple(merged))
    return (prod(before), prod(merged), prod(after)), flat, (*before, *picked, *after)


@op(name="index", own_dtype=True)
def select(x: Value, *indices: Value, pattern: Pattern) -> Value:
    """`x[key]`, for an index that `parse` has split."""
    lengths, flat, shape = _locate(x.shape, indices, pattern)
    return gather(x.reshape(lengths), flat, axis=1).reshape(shape)


def _fitted(value: Value, lengths: Shape, flat: Value, shape: Shape) -> Value:
    """`value` broadcast over the selection, in the shape that the scatter takes."""
    extra = max(value.ndim - len(shape), 0)
    if any(n not in (1, m) for n, m in zip(value.shape[::-1], ((1,) * extra + shape)[::-1], strict=False)):
        raise ValueError(f"cannot assign shape {value.shape} to the indexed shape {shape}")
    return value.reshape(value.shape[extra:]).broadcast_to(shape).reshape((lengths[0], *flat.shape, lengths[2]))


@op(name="index_assign", own_dtype=True)
def assign_selected(x: Value, value: Value, *indices: Value, pattern: Pattern) -> None:
    """`x[key] = value` for a contiguous `x`. The last of repeated indices wins."""
    lengths, flat, shape = _locate(x.shape, indices, pattern)
    kernels.put(x.reshape(lengths), flat, _fitted(value, lengths, flat, shape), 1)


@op(name="index_update", own_dtype=True)
def with_selected(x: Value, value: Value, *indices: Value, pattern: Pattern) -> Value:
    """A copy of `x` after `x[key] = value`."""
    y = copied(x)
    assign_selected(y, value, *indices, pattern=pattern)
    return y


@with_selected.gradient
def _(dy: Value, y: Value, x: Value, value: Value, *indices: Value, pattern: Pattern) -> tuple[Value, Value]:
    taken = select(dy, *indices, pattern=pattern)
    # Of several values for one element, only the one that was kept has any effect.
    order = positions(taken.size).reshape(taken.shape)
    kept = select(with_selected(filled(x.shape, 0, INT64), order, *indices, pattern=pattern), *indices, pattern=pattern)
    return with_selected(dy, 0, *indices, pattern=pattern), where(kept == order, taken, 0)


@op(name="mask_assign", own_dtype=True)
def assign_masked(x: Value, mask: Value, value: Value) -> None:
    """`x[mask] = value` for a single number, which needs no count of the mask's elements."""
    if mask.shape != x.shape[: mask.ndim]:
        raise IndexError(f"a mask of shape {mask.shape} does not match lengths {x.shape[: mask.ndim]}")
    assign(x, where(mask.reshape(mask.shape + (1,) * (x.ndim - mask.ndim)), value.reshape(()).astype(x.dtype), x))


def _symbolic(item: Any) -> Value | None:
    if not isinstance(item, Value):
        return None
    if item.dtype is BOOL:
        raise IndexError("the shape that a mask selects is not known while an operator is traced; use where()")
    return item


def select_traced(x: Value, key: Any) -> Value:
    """`x[key]`, for an index that holds Values or lists."""
    pattern, fillers = parse(key, x.shape, _symbolic)
    return select(x, *[each if isinstance(each, Value) else constant(each) for each in fillers], pattern=pattern)


Value.select = select_traced
