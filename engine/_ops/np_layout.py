"""mx.np's ways to rearrange elements. All are composed from `layout` and `gathering`, and return copies."""

from __future__ import annotations

from typing import Any

import numpy as np

from engine._ops import layout
from engine._ops.declare import op
from engine._ops.gathering import gather
from engine._ops.shapes import as_axis, as_shape
from engine._ops.tracing import Value, constant


def flat(x: Value) -> Value:
    return x.reshape((x.size,))


def lines(x: Value, axis: int | None) -> tuple[Value, int]:
    """The input and the axis to work along, where None means the flattened input."""
    return (flat(x), 0) if axis is None else (x, as_axis(axis, x.ndim))


@op(name="np_reshape", np="reshape")
def reshape(x: Value, *, newshape: Any, order: str = "C") -> Value:
    """A copy in another shape. One length may be -1. With order "F", the first axis changes fastest."""
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    shape = as_shape(newshape)
    return x.reshape(shape) if order == "C" else x.T.reshape(shape[::-1]).T


@op(name="np_repeat", np="repeat")
def repeat(x: Value, *, repeats: Any, axis: int | None = None) -> Value:
    """Each element repeated along an axis, or in the flattened input. `repeats` is one count, or one for each."""
    x, axis = lines(x, axis)
    counts = as_shape(repeats)
    if len(counts) == 1:
        return layout.repeat(x, repeats=counts[0], axis=axis)
    return gather(x, constant(np.arange(x.shape[axis]).repeat(counts)), axis=axis)
