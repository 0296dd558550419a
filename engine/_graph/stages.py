"""Running a graph as several calls: around nodes that cannot be traced, by branches, by segments or node by node."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from engine._arrays.making import converted
from engine._core.handles import Array
from engine._graph import control, layers
from engine._graph.capture import blame, counted
from engine._graph.definitions import array_class, definition_of
from engine._graph.nodes import VARIABLE, Entry, Graph, Node, entries_of
from engine._graph.open_constants import closed, stopgap
from engine._ops.autodiff.tape import STORE, recast
from engine._ops.calls import as_tuple
from engine._ops.declare import Home, Op, Operator, bind
from engine._ops.errors import REFUSALS
from engine._runtime.context import usable
from engine._runtime.frontend import invoke, submit
from engine._runtime.scopes import Scope, numpy_shapes

Compiler = Callable[[Graph], Any]
Step = tuple[Any, Sequence[Entry], Sequence[Entry]]  # a function of arrays, what it takes, and what it gives


def _as_class(array: Array, wanted: Any) -> Array:
    return array if array._spec.kind.array_class is wanted else recast(array, wanted)


def run_alone(node: Node, arrays: Sequence[Any], bodies: Sequence[Any]) -> Sequence[Any]:
    """Run one node as any code would, on the tape if recording. `bodies` are its subgraphs, compiled."""
    try:
        arrays = closed(node, arrays)
        if bodies:
            runs = [lambda given, body=body: body(*map(given.get, body.graph.variables)) for body in bodies]
            return counted(node, control.RUNNERS[node.op](node, arrays, *runs))
        definition = definition_of(node)
        if layers.family(node.op) != "Custom":
            wanted = array_class(definition.numpy)
            arrays = [_as_class(x, wanted) for x in arrays]
        results = counted(node, definition.call(node, arrays, **stopgap(node)))
        # NumPy's own functions give a single number as a scalar.
        return [
            y if isinstance(y, Array) else converted(array_class(True), y, np.result_type(y), None) for y in results
        ]
    except REFUSALS as error:
        raise blame(node, error, arrays) from error.__cause__


def parts_around(graph: Graph, apart: Mapping[Node, Node]) -> list[list[Node]]:
    """The parts that are cut out and those that lie between them, in an order in which they can run.

    `apart` gives the last node of its part for each node that is cut out; only that one's outputs leave the part.
    """
    # A node's depth counts the cuts on the longest way to it. Those that are cut out have odd depths.
    depths: dict[Node, int] = {}
    members: dict[Node | int, list[Node]] = {}  # of each part, and of what lies between at each depth
    for node in graph.nodes:
        if node.op != VARIABLE:
            part = apart.get(node)
            reached = [depths[x] + (apart.get(x, part) is not part) for x, _ in node.inputs if x in depths]
            depths[node] = max(reached, default=0) | (part is not None)
            members.setdefault(part or depths[node], []).append(node)
    return sorted(members.values(), key=lambda nodes: depths[nodes[-1]])


class Stages:
    """A graph that is cut into parts, each of which is run by calls of its own.

    A part is compiled, unless it is a node whose operator runs `alone`. If `joined`, all outputs pass through the
    last part, so that a backward pass from any of them reaches every input, as it does in a graph that is not cut.
    """

    def __init__(
        self,
        graph: Graph,
        parts: list[list[Node]],
        compiler: Compiler,
        alone: Container[str] = (),
        joined: bool = False,
    ) -> None:
        self._graph = graph
        stage_of = {node: stage for stage, nodes in enumerate(parts) for node in nodes}
        crossing = {entry for node in stage_of for entry in node.inputs if stage_of.get(entry[0]) != stage_of[node]}
        crossing.update(graph.outputs)

        self._steps: list[Step] = []
        for nodes in parts:
            if nodes[0].op in alone:
                self._steps.append((_alone(nodes[0], compiler), nodes[0].inputs, entries_of(nodes[0])))
            elif joined and nodes is parts[-1]:
                self._steps.append(_extracted(nodes, graph.outputs, compiler))
            else:
                outputs = [entry for node in nodes for entry in entries_of(node) if entry in crossing]
                self._steps.append(_extracted(nodes, outputs, compiler))
        last_use = {entry: position for position, step in enumerate(self._steps) for entry in step[1]}
        self._dead: list[list[Entry]] = [[] for _ in self._steps]
        for entry in last_use.keys() - set(graph.outputs):
            self._dead[last_use[entry]].append(entry)

    def run(self, arrays: Sequence[Any], out: Sequence[Array] | None) -> list[Array]:
        graph = self._graph
        given = dict(zip(graph.variables, arrays, strict=True))
        values = {(node, 0): given[node.name] for node in graph.nodes if node.op == VARIABLE}
        kind = arrays[0]._spec.kind if arrays else None
        with usable(kind.context if kind else None):
            for (function, inputs, outputs), dead in zip(self._steps, self._dead, strict=True):
                results = function(*[values[entry] for entry in inputs])
                results = [_as_class(y, kind.array_class) for y in results] if kind else results
                values.update(zip(outputs, results, strict=True))
                for entry in dead:
                    del values[entry]
        results = [values[entry].copy() if entry[0].op == VARIABLE else values[entry] for entry in graph.outputs]
        for result, target in zip(results, out or (), strict=False):
            if result.shape == target.shape:  # which an operator whose result's shape depends on the data may upset
                submit(STORE, (result,), target)
        return results


class Stepwise:
    """A graph whose nodes run one by one, which needs only the plans that the same calls on arrays would."""

    def __init__(self, graph: Graph, compiler: Compiler) -> None:
        nodes = [node for node in graph.nodes if node.op != VARIABLE]
        self._stages = Stages(graph, [[node] for node in nodes], compiler, {node.op for node in nodes})

    def run(self, arrays: Sequence[Any], out: Sequence[Array] | None, home: Home) -> list[Array]:
        with Scope((numpy_shapes, home[1]._numpy_semantics or numpy_shapes.get())):
            return list(as_tuple(invoke(_joining(home), tuple(self._stages.run(arrays, out)), None)))


@lru_cache(maxsize=64)
def _joining(home: Home) -> Operator:
    """Gives the outputs as a compiled graph does: none is a view, and a backward pass from any reaches every input."""
    return bind(Op(lambda *outputs: outputs, name="graph", own_dtype=True), {}, home=home)


def _alone(node: Node, compiler: Compiler) -> Any:
    bodies = list(map(compiler, node.subgraphs))
    return lambda *arrays: run_alone(node, arrays, bodies)


def _extracted(nodes: Sequence[Node], outputs: Sequence[Entry], compiler: Compiler) -> Step:
    """These nodes as a graph of their own, with the entries that it takes and gives."""
    copies: dict[Node, Node] = {}
    variables: dict[Entry, Node] = {}
    sources: dict[str, Entry] = {}

    def inner(entry: Entry) -> Entry:
        if entry[0] in copies:
            return copies[entry[0]], entry[1]
        if entry not in variables:
            name = entry[0].output_name(entry[1])
            name += f"#{len(sources)}" * (name in sources)
            variables[entry], sources[name] = Node(VARIABLE, name, {}), entry
        return variables[entry], 0

    for node in nodes:
        copies[node] = node.with_inputs(list(map(inner, node.inputs)))
    graph = Graph(map(inner, outputs))
    return compiler(graph), [sources[name] for name in graph.variables], outputs
