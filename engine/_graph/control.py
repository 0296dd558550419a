"""Control flow, in the form that MXNet writes. A subgraph's inputs are counted in the order of its variables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import index
from typing import Any

from engine._graph.nodes import Graph, Node
from engine._ops import layout
from engine._ops.elementwise import zeros_like
from engine._ops.errors import OperatorValueError
from engine._ops.shapes import Shape, as_shape

Run = Callable[[dict[str, Any]], Sequence[Any]]


def _names(node: Node, graph: Graph, *keys: str) -> list[list[str]]:
    """The subgraph's inputs at the positions that each of these attributes lists."""
    names = list(graph.variables)
    try:
        found = [[names[position] for position in as_shape(node.settings[key])] for key in keys]
    except (KeyError, IndexError):
        raise OperatorValueError(f"the attributes {', '.join(keys)} must list inputs of the subgraph") from None
    if sorted(name for group in found for name in group) != sorted(names):
        raise OperatorValueError(f"the attributes {', '.join(keys)} must list each input of the subgraph once")
    return found


def foreach_inputs(node: Node) -> list[list[str]]:
    """The body's names for the node's inputs: those to iterate over, the states and the rest."""
    return _names(node, node.subgraphs[0], "in_data_locs", "in_state_locs", "remain_locs")


def foreach(node: Node, inputs: Sequence[Any], body: Run) -> list[Any]:
    """Unroll the loop, over Values or over arrays."""
    data, states, rest = foreach_inputs(node)
    given = dict(zip(data + states + rest, inputs, strict=True))
    lengths = {given[name].shape[:1] for name in data}
    if len(lengths) != 1 or lengths & {(), (0,)}:
        raise OperatorValueError("the data must have first axes of one length, which is not 0")
    count, stacked = lengths.pop()[0], node.settings["num_out_data"]
    # One split has one gradient, where each slice would have its own of the whole size.
    slices = [_steps(given[name], count) for name in data]
    rows = []
    for step in zip(*slices, strict=True):
        results = body(given | dict(zip(data, step, strict=True)))
        rows.append(results[:stacked])
        given.update(zip(states, results[stacked:], strict=True))
    return [layout.stack(*column) for column in zip(*rows, strict=True)] + [given[name] for name in states]


def _steps(data: Any, count: int) -> list[Any]:
    parts = layout.split(data, indices_or_sections=count)
    return [part.reshape(data.shape[1:] or (1,)) for part in (parts if isinstance(parts, tuple) else (parts,))]


def with_closed_states(node: Node, inputs: Sequence[Any], open_shapes: Sequence[Shape | None]) -> list[Any]:
    """A first state's open length is the batch size, which is the data's second."""
    batch = (*inputs[0].shape, 1)[1]
    return [
        layout.broadcast_to(x, shape=tuple([length or batch for length in shape])) if shape else x
        for x, shape in zip(inputs, open_shapes, strict=True)
    ]


def _picked(node: Node, inputs: Sequence[Any], graph: Graph, key: str) -> dict[str, Any]:
    """The subgraph's inputs, which are the node's at the positions that this attribute lists."""
    return dict(zip(graph.variables, [inputs[position] for position in as_shape(node.settings[key])], strict=True))


def cond(node: Node, inputs: Sequence[Any], test: Run, then: Run, otherwise: Run) -> Sequence[Any]:
    """Waits for the condition."""
    if test(_picked(node, inputs, node.subgraphs[0], "cond_input_locs"))[0]:
        return then(_picked(node, inputs, node.subgraphs[1], "then_input_locs"))
    return otherwise(_picked(node, inputs, node.subgraphs[2], "else_input_locs"))


def _loop_states(node: Node) -> list[int]:
    """The positions of a while loop's variables among its inputs."""
    body_inputs = as_shape(node.settings["func_input_locs"])
    return [body_inputs[position] for position in as_shape(node.settings["func_var_locs"])]


def while_loop(node: Node, inputs: Sequence[Any], test: Run, body: Run) -> list[Any]:
    """Waits for each step's condition. The stacked outputs are padded with zeros to `max_iterations` rows."""
    settings, inputs = node.settings, list(inputs)
    stacked, limit = settings["num_out_data"], settings["max_iterations"]
    states = _loop_states(node)
    rows: list[Sequence[Any]] = []
    while len(rows) < limit and test(_picked(node, inputs, node.subgraphs[0], "cond_input_locs"))[0]:
        results = body(_picked(node, inputs, node.subgraphs[1], "func_input_locs"))
        rows.append(results[:stacked])
        for position, state in zip(states, results[stacked:], strict=True):
            inputs[position] = state
    if stacked and len(rows) < limit:
        model = rows[0] if rows else body(_picked(node, inputs, node.subgraphs[1], "func_input_locs"))[:stacked]
        rows += [[zeros_like(y) for y in model]] * (limit - len(rows))
    return [layout.stack(*column) for column in zip(*rows, strict=True)] + [inputs[position] for position in states]


RUNNERS: dict[str, Callable[..., Sequence[Any]]] = {"_foreach": foreach, "_cond": cond, "_while_loop": while_loop}
SUBGRAPHS = {"_foreach": 1, "_cond": 3, "_while_loop": 2}


def bindings(node: Node) -> list[tuple[Graph, dict[str, int], Sequence[str]]]:
    """Each subgraph, the node's input behind each of its own, and those of them that are one slice of that."""
    if node.op == "_foreach":
        data, states, rest = foreach_inputs(node)
        return [(node.subgraphs[0], {name: at for at, name in enumerate(data + states + rest)}, data)]
    keys = ("cond", "func") if node.op == "_while_loop" else ("cond", "then", "else")
    positions = range(len(node.inputs))
    return [
        (g, _picked(node, positions, g, f"{key}_input_locs"), ()) for g, key in zip(node.subgraphs, keys, strict=True)
    ]


def check(node: Node) -> None:
    """Refuse a node from a file whose attributes do not fit its subgraphs."""
    try:
        count = node.output_count
        taken = [at for _, positions, _ in bindings(node) for at in positions.values()]
        if node.op == "_cond":
            given, stacked, states = [len(graph.outputs) for graph in node.subgraphs[1:]], count, 0
        else:
            given, stacked = [len(node.subgraphs[-1].outputs)], index(node.settings["num_out_data"])
            states = len(foreach_inputs(node)[1] if node.op == "_foreach" else _loop_states(node))
        if node.op == "_while_loop":
            index(node.settings["max_iterations"])
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise OperatorValueError(f"{node}: an attribute is missing or does not fit the subgraphs: {error}") from None
    if {*given, stacked + states} != {count} or max(taken, default=-1) >= len(node.inputs):
        raise OperatorValueError(f"{node}: its inputs or outputs do not fit its subgraphs")
