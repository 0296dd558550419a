"""Constants that leave some lengths to be inferred, as a recurrent layer's first state does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from engine._graph import control, layers
from engine._graph.nodes import Node
from engine._ops import layout
from engine._ops.shapes import Shape, as_shape
from engine._runtime.scopes import numpy_shapes

_CONSTANTS = ("_zeros", "_ones", "_full", "_npi_zeros", "_npi_ones", "_npi_full")
# Their inputs must agree in length, since they do not broadcast.
_UNBROADCAST = ("Concat", "stack", "where", "batch_dot", "_npi_concatenate", "_npi_stack")


def open_shape(node: Node) -> Shape | None:
    """For such a constant, its shape with 0 for the open lengths."""
    if node.op not in _CONSTANTS:
        return None
    unknown = -1 if node.op.startswith("_np") or numpy_shapes.get() else 0
    shape = as_shape(node.settings.get("shape", ()))
    return tuple([max(length, 0) for length in shape]) if unknown in shape or -1 in shape else None


def stopgap(node: Node) -> dict[str, Any]:
    """The attributes with which to run such a constant: its open lengths are 1, until it is `closed`."""
    shape = open_shape(node)
    return {} if shape is None else {"shape": tuple([length or 1 for length in shape])}


def closed(node: Node, inputs: Sequence[Any]) -> Sequence[Any]:
    """The Values or arrays, with open lengths, which are 1 so far, repeated to what this node needs."""
    shapes = [open_shape(source) for source, _ in node.inputs]
    if not any(shapes):
        return inputs
    if node.op == "_foreach":
        return control.with_closed_states(node, inputs, shapes)
    needed = None if shapes[0] else layers.implied_shapes(node, inputs[0].shape)
    if needed is None and node.op not in _UNBROADCAST:
        return inputs
    repeated = list(inputs)
    for position, shape in enumerate(shapes):
        if shape:
            siblings = [x.shape for x, own in zip(inputs, shapes, strict=True) if not own and x.ndim == len(shape)]
            for model in filter(None, [needed[position]] if needed else siblings[:1]):
                lengths = tuple([length or other for length, other in zip(shape, model, strict=True)])
                repeated[position] = layout.broadcast_to(inputs[position], shape=lengths)
    return repeated
