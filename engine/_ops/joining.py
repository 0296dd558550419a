"""Plans that join many small arrays along their first axis, written without a trace.

A batch of examples of varying lengths needs a new plan each time, and tracing a piece takes longer than copying it.
Whatever is out of the ordinary is left to the trace, which also words every error.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from math import prod
from typing import Any

from engine._core.handles import Kind
from engine._core.kernels.joining import JOIN
from engine._core.plan import Output, Place, Plan, Step
from engine._ops import layout, np_layout
from engine._ops.calls import home_of
from engine._ops.declare import Operator
from engine._ops.shapes import Shape
from engine._runtime.context import kind_of

FEWEST_PIECES = 8
_MOST_MEAN_BYTES = 1 << 16  # a trace's copies are split evenly, and can pass the caches by


def _plan(operator: Operator, kinds: Sequence[Any], shapes: Sequence[Shape]) -> Plan | None:
    count, kind, first = len(kinds), kinds[0] if kinds else None, shapes[0] if shapes else ()
    if count < FEWEST_PIECES or type(kind) is not Kind or kinds.count(kind) != count:
        return None
    (axis,) = (operator.op.defaults | operator.attributes).values()
    if type(axis) is not int or axis:
        return None
    stacks = operator.op is layout.stack
    row = first if stacks else first[1:]
    lengths = [1] * shapes.count(row) if stacks else [shape[0] for shape in shapes if shape and shape[1:] == row]
    row_bytes = prod(row) * kind.dtype.itemsize
    starts = [0, *accumulate([length * row_bytes for length in lengths])]
    if len(lengths) != count or not 0 < starts[-1] <= count * _MOST_MEAN_BYTES:
        return None
    result = kind_of(kind.dtype, *home_of(operator, [kind])).spec((sum(lengths), *row))
    places = [Place(count), *map(Place, range(count))]
    step = Step(JOIN, places, starts, count, 5 * count + 0.05 * starts[-1], name=operator.name, infallible=True)
    return Plan([Output(result)], [step])


layout.concat.shortcut = layout.stack.shortcut = np_layout.concatenate.shortcut = _plan
