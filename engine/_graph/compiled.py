"""Running a graph on arrays: one push for the forward pass, and one for the backward pass."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from engine._arrays.making import converted
from engine._core.handles import Array
from engine._graph import control, layers
from engine._graph.capture import Untraceable, blame, counted
from engine._graph.definitions import array_class, definition_of
from engine._graph.nodes import VARIABLE, Entry, Graph, Node, entries_of
from engine._graph.program import Program
from engine._ops.autodiff.tape import STORE, OperatorNode, Port, bare
from engine._ops.errors import REFUSALS, OperatorTypeError
from engine._runtime.context import for_results, kind_of, usable
from engine._runtime.frontend import abi, submit
from engine._runtime.random_keys import next_key
from engine._runtime.scopes import numpy_shapes, recording, training

_MAX_PROGRAMS = 256  # for each graph


class CompiledGraph:
    """A symbol as a function of arrays, in the order of its `list_inputs()`. It returns a list of the outputs.

    It follows the recording and training scopes, and updates auxiliary states in place. The outputs have the class and
    context of the first input. It is traced once for each combination of shapes, dtypes, modes and wanted gradients.
    """

    def __init__(self, symbol: Any) -> None:
        self.graph: Graph = getattr(symbol, "_graph", symbol)
        self._numpy = getattr(symbol, "_numpy_semantics", False)
        self._constant = [name in self.graph.auxiliary for name in self.graph.variables]
        self._programs: dict[object, Program] = {}
        self._stages: _Stages | None = None

    def __call__(self, *arrays: Any, out: Sequence[Array] | None = None) -> list[Any]:
        """`out` are arrays to hold the outputs. Only the arrays that are returned are on the tape."""
        if self._stages is not None:
            return self._stages.run(self._checked(arrays), out)
        live: Any = ()
        try:
            if recording.get():
                live = [(node := x._node) is not None and node.live for x in arrays]
            key = (training.get(), numpy_shapes.get(), *[x._spec for x in arrays], *live)
        except AttributeError:
            self._checked(arrays)
            raise
        program = self._programs.get(key if arrays else (key, usable(None)))
        if program is None:
            try:
                program = self._compile(key, self._checked(arrays), live)
            except Untraceable as untraceable:
                self._stages = _Stages(self.graph, untraceable.op)
                return self._stages.run(arrays, out)

        operands = arrays
        if program.keys:
            context = program.output_specs[0].kind.context
            operands += tuple([next_key(context) for _ in range(program.keys)])
        if out is None:
            results = submit(program.forward, operands, None)
            results = results if type(results) is tuple else (results,)
        else:
            results = submit(program.forward, operands, (*out, *map(abi.new_array, program.pack_specs)))
        if not program.wanted:
            return list(results)

        values, saved = operands + results, []
        versions: list[int | None] = []
        for position in program.kept:
            value = values[position]
            if type(value) is int:
                saved.append(value)
                versions.append(None)
            else:
                saved.append(abi.view(value, value._spec, 0))
                versions.append(value._version)
        call = OperatorNode()
        call.edges = [arrays[position]._node for position in program.wanted]
        call.live, call.saved, call.derivative = True, (saved, versions), program  # type: ignore[assignment]
        outputs = list(results[: program.results]) if out is None else list(map(bare, out))
        if program.results == 1:
            outputs[0]._node = call
        else:
            for index, array in enumerate(outputs):
                array._node = Port(call, index)
        return outputs

    def _checked(self, arrays: Sequence[Any]) -> Sequence[Any]:
        names = list(self.graph.variables)
        if len(arrays) != len(names):
            raise OperatorTypeError(f"the graph takes {len(names)} arrays ({', '.join(names)}), not {len(arrays)}")
        for name, array in zip(names, arrays, strict=True):
            if not isinstance(array, Array):
                raise OperatorTypeError(f"the graph's input {name} must be an array, not {type(array).__name__}")
        return arrays

    def _compile(self, key: object, arrays: Sequence[Array], live: Sequence[bool]) -> Program:
        if arrays:
            home = for_results(arrays[0]._spec.kind.context), arrays[0]._spec.kind.array_class
        else:
            key, home = (key, usable(None)), (usable(None), array_class(self._numpy))
        wanted = [position for position, wants in enumerate(live) if wants and not self._constant[position]]
        program = Program(self.graph, [x._spec for x in arrays], home, training.get(), wanted)
        if len(self._programs) >= _MAX_PROGRAMS:
            self._programs.clear()
        self._programs[key] = program
        return program


def _as_class(array: Array, wanted: Any) -> Array:
    kind = array._spec.kind
    if kind.array_class is wanted:
        return array
    view = abi.view(array, kind_of(kind.dtype, kind.context, wanted).spec(array.shape), 0)
    view._node = array._node
    return view


def run_alone(node: Node, arrays: Sequence[Any], bodies: Sequence[CompiledGraph]) -> Sequence[Any]:
    """Run one node as any code would, on the tape if recording. `bodies` are its subgraphs."""
    try:
        if bodies:
            runs = [lambda given, body=body: body(*map(given.get, body.graph.variables)) for body in bodies]
            return counted(node, control.RUNNERS[node.op](node, arrays, *runs))
        definition = definition_of(node)
        if layers.family(node.op) != "Custom":
            arrays = [_as_class(x, array_class(definition.numpy)) for x in arrays]
        results = counted(node, definition.call(node, arrays))
        # NumPy's own functions give a single number as a scalar.
        return [y if isinstance(y, Array) else converted(array_class(True), y, np.result_type(y), None) for y in results]
    except REFUSALS as error:
        raise blame(node, error, arrays) from error.__cause__


class _Stages:
    """A graph that is cut at the nodes of an operator that cannot be traced. What lies between them is compiled."""

    def __init__(self, graph: Graph, op: str) -> None:
        self._graph = graph
        # A node's depth counts the cuts on the longest way to it. Each cut, at an odd depth, is a stage of its own.
        depths: dict[Node, int] = {}
        layered: dict[int, list[Node]] = {}
        for node in graph.nodes:
            if node.op != VARIABLE:
                depth = max([depths.get(source, 0) for source, _ in node.inputs], default=0)
                depths[node] = depth + depth % 2 + (node.op == op)
                layered.setdefault(depths[node], []).append(node)
        crossing = {entry for node in depths for entry in node.inputs if depths.get(entry[0]) != depths[node]}
        crossing.update(graph.outputs)

        self._steps: list[tuple[Any, Sequence[Entry], Sequence[Entry]]] = []
        for depth, nodes in sorted(layered.items()):
            if depth % 2:
                self._steps += [(_alone(node), node.inputs, entries_of(node)) for node in nodes]
            else:
                self._steps.append(_extracted(nodes, [y for node in nodes for y in entries_of(node) if y in crossing]))
        last_use = {entry: position for position, step in enumerate(self._steps) for entry in step[1]}
        self._dead: list[list[Entry]] = [[] for _ in self._steps]
        for entry in last_use.keys() - set(graph.outputs):
            self._dead[last_use[entry]].append(entry)

    def run(self, arrays: Sequence[Array], out: Sequence[Array] | None) -> list[Array]:
        graph = self._graph
        given = dict(zip(graph.variables, arrays, strict=True))
        values = {(node, 0): given[node.name] for node in graph.nodes if node.op == VARIABLE}
        kind = arrays[0]._spec.kind if arrays else None
        with usable(kind and kind.context):
            for (function, inputs, outputs), dead in zip(self._steps, self._dead, strict=True):
                results = function(*[values[entry] for entry in inputs])
                results = [_as_class(y, kind.array_class) for y in results] if kind else results
                values.update(zip(outputs, results, strict=True))
                for entry in dead:
                    del values[entry]
        results = [values[entry].copy() if entry[0].op == VARIABLE else values[entry] for entry in graph.outputs]
        for result, target in zip(results, out or (), strict=False):
            submit(STORE, (result,), target)
        return results


def _alone(node: Node) -> Any:
    bodies = [CompiledGraph(graph) for graph in node.subgraphs]
    return lambda *arrays: run_alone(node, arrays, bodies)


def _extracted(nodes: Sequence[Node], outputs: Sequence[Entry]) -> tuple[Any, Sequence[Entry], Sequence[Entry]]:
    """These nodes as a graph of their own, with the entries that it takes and gives."""
    copies: dict[Node, Node] = {}
    variables: dict[Entry, Node] = {}
    sources: dict[str, Entry] = {}

    def inner(entry: Entry) -> Entry:
        if entry[0] in copies:
            return copies[entry[0]], entry[1]
        if entry not in variables:
            name = entry[0].output_names[entry[1]]
            name += f"#{len(sources)}" * (name in sources)
            variables[entry], sources[name] = Node(VARIABLE, name, {}), entry
        return variables[entry], 0

    for node in nodes:
        copies[node] = node.with_inputs(list(map(inner, node.inputs)))
    graph = Graph(map(inner, outputs))
    return CompiledGraph(graph), [sources[name] for name in graph.variables], outputs
