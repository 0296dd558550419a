"""Running a graph on arrays: one push for the forward pass, and one for the backward pass."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from engine._core.handles import Array
from engine._graph.branches import parallel_branches
from engine._graph.capture import Untraceable
from engine._graph.definitions import array_class
from engine._graph.draws import with_shaped_draws
from engine._graph.program import Program
from engine._graph.segments import segments
from engine._graph.stages import Stages, Stepwise, parts_around
from engine._ops.autodiff.nodes import Leaf, bare
from engine._ops.autodiff.recorder import link
from engine._ops.declare import Home
from engine._ops.errors import OperatorTypeError
from engine._runtime import launcher
from engine._runtime.context import for_results, usable
from engine._runtime.frontend import abi, submit
from engine._runtime.random_keys import next_key
from engine._runtime.scopes import numpy_shapes, recording, training

_MAX_PROGRAMS = 256  # for each graph
# Compiling takes about as long as ten runs node by node, and is wasted on shapes that do not come again. So beyond
# this many combinations, a graph runs a new one that way for its first few calls.
COMPILED_AT_ONCE, STEPWISE_CALLS = 16, 4
_MAX_COUNTED = 4096


class CompiledGraph:
    """A symbol as a function of arrays, in the order of its `list_inputs()`. It returns a list of the outputs.

    It follows the recording and training scopes, and updates auxiliary states in place. The outputs have the class and
    context of the first input. It is traced once for each combination of shapes, dtypes, modes and wanted gradients.
    """

    def __init__(self, symbol: Any, split_branches: bool = True) -> None:
        self._split_branches = split_branches
        self.graph, _ = with_shaped_draws(getattr(symbol, "_graph", symbol))
        self._numpy = getattr(symbol, "_numpy_semantics", False)
        self._constant = [name in self.graph.auxiliary for name in self.graph.variables]
        self._programs: dict[object, Program | Stages] = {}
        # Threads may race on these two counts, which only moves a compilation to another call.
        self._compiled = 0
        self._calls: dict[object, int] = {}
        self._stages: Stages | None = None  # once an operator has turned out to be untraceable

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
            if arrays and self._is_premature(key):
                return self._stepwise.run(self._constant_states(arrays), out, self._home(arrays))
            try:
                program = self._compile(key, self._checked(arrays), live)
            except Untraceable as untraceable:
                apart = {node: node for node in self.graph.nodes if node.op == untraceable.op}
                parts = parts_around(self.graph, apart)
                program = self._stages = Stages(self.graph, parts, CompiledGraph, {untraceable.op})
        if isinstance(program, Stages):
            return program.run(arrays, out)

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

        outputs = list(results[: program.results]) if out is None else list(map(bare, out))
        edges = [arrays[position]._node for position in program.wanted]
        link(program, edges, operands + results, program.held, outputs)
        return outputs

    @property
    def is_cut(self) -> bool:
        """Whether some node has had to run by itself. Only then can an output's shape depend on the data."""
        return self._stages is not None

    def _is_premature(self, key: object) -> bool:
        """Whether it is too soon to compile for a combination that has no program. Counts the call."""
        if self._compiled < COMPILED_AT_ONCE:
            return False
        if len(self._calls) >= _MAX_COUNTED:
            self._calls.clear()
        calls = self._calls[key] = self._calls.get(key, 0) + 1
        return calls <= STEPWISE_CALLS

    @cached_property
    def _stepwise(self) -> Stepwise:
        return Stepwise(self.graph, CompiledGraph)

    def _constant_states(self, arrays: Sequence[Any]) -> list[Any]:
        return [bare(x) if constant else x for x, constant in zip(self._checked(arrays), self._constant, strict=True)]

    def _home(self, arrays: Sequence[Array]) -> Home:
        if not arrays:
            return usable(None), array_class(self._numpy)
        return for_results(arrays[0]._spec.kind.context), arrays[0]._spec.kind.array_class

    def _checked(self, arrays: Sequence[Any]) -> Sequence[Any]:
        names = list(self.graph.variables)
        if len(arrays) != len(names):
            raise OperatorTypeError(f"the graph takes {len(names)} arrays ({', '.join(names)}), not {len(arrays)}")
        for name, array in zip(names, arrays, strict=True):
            if not isinstance(array, Array):
                raise OperatorTypeError(f"the graph's input {name} must be an array, not {type(array).__name__}")
        return arrays

    def _compile(self, key: object, arrays: Sequence[Array], live: Sequence[bool]) -> Program | Stages:
        home = self._home(arrays)
        key = key if arrays else (key, home[0])
        wanted = [position for position, wants in enumerate(live) if wants and not self._constant[position]]
        whole = Program(self.graph, [x._spec for x in arrays], home, training.get(), wanted)
        program = self._cut(whole, arrays) if self._split_branches else whole
        if len(self._programs) >= _MAX_PROGRAMS:
            self._programs.clear()
        self._programs[key] = program
        self._compiled += 1
        return program

    def _cut(self, whole: Program, arrays: Sequence[Any]) -> Program | Stages:
        """The graph as several tasks, if that lets work overlap."""
        graph = self.graph
        if launcher.RANKS > 1:
            names = list(graph.variables)
            leaves = [at for at in whole.wanted if type(arrays[at]._node) is Leaf]
            parts = segments(graph, {names[at]: arrays[at]._spec.nbytes for at in leaves})
            if len(parts) > 1:
                return Stages(graph, parts, CompiledGraph, joined=True)
        if apart := parallel_branches(graph, whole.serial_costs):
            return Stages(graph, parts_around(graph, apart), lambda part: CompiledGraph(part, False))
        return whole
