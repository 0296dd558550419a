"""npx's own reshape, and its check on values."""

from __future__ import annotations

from typing import Any

from engine._ops import layout, reductions
from engine._ops.declare import op
from engine._ops.dtypes import BOOL
from engine._ops.primitives import sample
from engine._ops.shapes import as_shape
from engine._ops.tracing import Value


@op(name="npx_reshape", npx="reshape")
def reshape(x: Value, *, newshape: Any, reverse: bool = False, order: str = "C") -> Value:
    """A copy in another shape, in which some lengths may be codes.

    -1 is worked out from the rest, -2 keeps an axis, -3 drops one of length 1, -4 keeps all remaining axes, -5 merges
    two axes, and -6 splits one into the two lengths that follow. With `reverse`, they are matched from the right.
    """
    if order != "C":
        raise ValueError(f"order must be 'C', not {order!r}")
    direction = 1 if reverse else -1
    lengths, pending = list(x.shape[::direction]), list(as_shape(newshape)[::direction])  # consumed from their ends
    shape: list[int] = []
    try:
        while pending:
            code = pending.pop()
            if code == -2:
                shape.append(lengths.pop())
            elif code == -3:
                if lengths.pop() != 1:
                    raise ValueError("-3 can drop only an axis of length 1")
            elif code == -4:
                shape += reversed(lengths)
                lengths.clear()
            elif code == -5:
                shape.append(lengths.pop() * lengths.pop())
            elif code == -6:
                shape += layout.inferred((pending.pop(), pending.pop()), lengths.pop())
            else:
                shape.append(code)
                del lengths[-1:]
    except IndexError:
        raise ValueError(f"the codes in {newshape} need more axes than shape {x.shape} has") from None
    return x.reshape(tuple(shape[::-direction]))


@op(npx="constraint_check", own_dtype=True, differentiable=False)
def constraint_check(x: Value, *, msg: str = "the constraint is violated") -> Value:
    """True if no element is zero. Otherwise reading the result raises an error with this message."""
    holds = reductions.all_(x)
    return sample.required(holds, holds, msg, exact=True).astype(BOOL)
