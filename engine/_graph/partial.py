"""Inference for the nodes whose inputs still have unknown lengths, which are -1 here.

No operator has a rule for that. A node is traced with a trial length in place of the unknown ones, and again with
another: what stays the same does not depend on them, and what grows by just as much gives them away.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from engine._graph import layers
from engine._graph.capture import Untraceable
from engine._graph.nodes import Entry, Node, entries_of
from engine._ops.errors import REFUSALS
from engine._ops.shapes import Shape

_TRIAL = 240  # which most strides, groups and splits divide
_JOINS = {"Concat": ("dim", 1), "_npi_concatenate": ("axis", 0)}

ShapeOf = Callable[[Entry], Shape | None]
Rule = Callable[[Sequence[Shape]], Sequence[Shape | None]]
Facts = list[tuple[Entry, Shape]]


def shared(node: Node, shape_of: ShapeOf) -> Facts:
    """For a node whose inputs and result have one shape, or do but for the axis that they are joined along."""
    entries = [*node.inputs, (node, 0)]
    shapes = {shape for entry in entries if (shape := shape_of(entry)) is not None}
    if node.op in _JOINS:
        axis = node.settings.get(*_JOINS[node.op])
        if not isinstance(axis, int):
            return []
        shapes = {tuple([-1 if at in (axis, axis + len(s)) else n for at, n in enumerate(s)]) for s in shapes}
    return [(entry, shape) for shape in shapes for entry in entries]


def _tried(shapes: Sequence[Shape], length: int) -> list[Shape]:
    return [tuple([length if n < 0 else n for n in shape]) for shape in shapes]


def _steady(rule: Rule, shapes: Sequence[Shape]) -> list[Shape | None]:
    """What a rule gives whatever the unknown lengths are."""
    return [
        None
        if one is None or other is None or len(one) != len(other)
        else tuple([a if a == b else -1 for a, b in zip(one, other, strict=True)])
        for one, other in zip(rule(_tried(shapes, _TRIAL)), rule(_tried(shapes, 2 * _TRIAL)), strict=True)
    ]


def _backward(node: Node, shapes: list[Shape], result: Shape, trace: Rule) -> Facts:
    """The unknown lengths that are a known length of the result, less a constant."""
    facts = []
    before, after = [trace(_tried(shapes, length))[0] or () for length in (_TRIAL, 2 * _TRIAL)]
    if not len(before) == len(after) == len(result):
        return []
    telling = [at for at, n in enumerate(result) if n >= 0 and after[at] - before[at] == _TRIAL]
    unknown = [(i, axis) for i, shape in enumerate(shapes) for axis, n in enumerate(shape) if n < 0]
    for position, axis in unknown if telling else ():
        grown, shape = _tried(shapes, _TRIAL), shapes[position]
        grown[position] = (*grown[position][:axis], 2 * _TRIAL, *grown[position][axis + 1 :])
        with suppress(*REFUSALS):
            changed = trace(grown)[0] or ()
            lengths = [result[at] - before[at] + _TRIAL for at in telling if changed[at] == after[at]]
            facts += [(node.inputs[position], (*shape[:axis], n, *shape[axis + 1 :])) for n in lengths if n > 0]
    return facts


def probed(node: Node, shape_of: ShapeOf, trace: Rule) -> Facts:
    """For any node. `trace` gives its results' shapes for its inputs'."""
    shapes = [shape_of(entry) for entry in node.inputs]
    known = [shape for shape in shapes if shape is not None]
    found: list[tuple[Entry, Shape | None]] = shared(node, shape_of) if node.op in _JOINS else []  # type: ignore[assignment]
    with suppress(Untraceable, *REFUSALS):  # a trial length need not suit the node
        if shapes[0] is not None:
            implied = _steady(lambda data: layers.implied_shapes(node, data[0]) or (), known[:1])
            pairs = zip(node.inputs, shapes, implied, strict=False)
            found += [(entry, shape) for entry, own, shape in pairs if own is None or -1 in own]
        if len(known) == len(shapes):
            found += zip(entries_of(node), _steady(trace, known), strict=True)
            found += _backward(node, known, shape_of((node, 0)) or (), trace)
    return [(entry, shape) for entry, shape in found if shape is not None]
