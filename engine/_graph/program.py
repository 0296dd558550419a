"""A graph's forward and backward operators, for inputs of given specs.

Both passes are traced together, once, and the effects are then cut in two. Whatever the second half reads of the first
is *saved*: an input, an output, or a part of one extra output, the pack. So nothing is computed twice, and nothing else
outlives the forward pass. Each operator's body only replays its half, with the buffers of its own operands.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from engine._core.handles import Array, Spec
from engine._graph.branches import serial_cost
from engine._graph.capture import Capture
from engine._graph.nodes import Graph
from engine._ops.autodiff.nodes import bare
from engine._ops.autodiff.pullback import pullback, taped
from engine._ops.declare import Home, Op, Operator, bind
from engine._ops.dtypes import UINT8, as_dtype
from engine._ops.errors import REFUSALS
from engine._ops.tracing.fusion import live_effects
from engine._ops.tracing.lowering import deliver
from engine._ops.tracing.record import Elementwise, KernelCall, Trace, active, copied, empty
from engine._ops.tracing.value import Buffer, Value
from engine._runtime import gpus
from engine._runtime.collector import collector_paused
from engine._runtime.context import kind_of
from engine._runtime.scopes import Scope, numpy_shapes

Effect = Elementwise | KernelCall
_ALIGNMENT = 64
_OPERAND = -1  # a slot, until a replay gives the real one


def _buffers(effects: Iterable[Effect]) -> dict[Buffer, None]:
    """Those that the effects touch, in order."""
    return {x.buffer: None for e in effects for x in (*e.reads, *([e.target] if type(e) is Elementwise else e.writes))}  # type: ignore[union-attr]


class _Replay:
    """Copies effects into the active Trace. A buffer that is not `bound` gets a new one."""

    def __init__(self, bound: Iterable[tuple[Value, Value]]) -> None:
        self.buffers = {old.buffer: new.buffer for old, new in bound}

    def unpack(self, parts: dict[Buffer, int], slot: int | None) -> None:
        for buffer, base in parts.items():
            part = self.buffers[buffer] = Buffer(buffer.nbytes, slot)
            part.base = base

    def run(self, effects: Sequence[Effect], results: Sequence[Value]) -> list[Value]:
        active.get().effects += map(self._effect, effects)
        return self._values(results)

    def _effect(self, effect: Effect) -> Any:
        if isinstance(effect, Elementwise):
            return Elementwise(effect.loop, self._values(effect.reads), self._value(effect.target))
        return KernelCall(effect.kernel, self._values(effect.reads), self._values(effect.writes), effect.settings)

    def _values(self, values: Sequence[Value]) -> list[Value]:
        return list(map(self._value, values))

    def _value(self, value: Value) -> Value:
        old = value.buffer
        new = self.buffers.get(old)
        if new is None:
            new = self.buffers[old] = Buffer(old.nbytes)
            new.data, new.weight = old.data, old.weight
            new.formula = old.formula and self._effect(old.formula)
        return Value(new, value.dtype, value.shape, value.strides, value.offset, value.weak)


class Program:
    """`forward` takes the inputs and then `keys` random keys. It gives the outputs and then the pack, if it has one.

    To the tape it is a Derivative, whose `operator` takes the outputs' gradients and then the forward call's operands
    and results at the positions `kept`. Those hide what they depend on, so for a gradient that is to be differentiated
    again there is `retraced`, which takes all the forward call's operands instead. A call saves those at `held`.
    """

    name = "graph"
    passed = ()
    selects_window = False

    @collector_paused()
    def __init__(self, graph: Graph, specs: Sequence[Spec], home: Home, train_mode: bool, wanted: list[int]) -> None:
        self.wanted, self.inputs, self.results = wanted, len(specs), len(graph.outputs)
        self.computed: list[int] = []
        self.failure: str | None = None
        self.kept: list[int] = []
        self._specs, self._graph, self._home = specs, graph, home
        self._modes = train_mode, home[1]._numpy_semantics or numpy_shapes.get()
        self._parts: dict[Buffer, int] = {}
        self._pack_size = 0

        with Trace(gpus.backend().forms if home[0].device_type == "gpu" else None) as trace:
            inputs = [empty(spec.shape, as_dtype(spec.kind.dtype), _OPERAND) for spec in specs]
            variables = dict(zip(graph.variables, inputs, strict=True))
            with Capture(train_mode, home[1]._numpy_semantics) as capture:
                results, tape = (taped if wanted else _untaped)(lambda: capture.graph(graph, variables))
            self.keys = len(capture.keys)
            self.serial_costs = {node: serial_cost(trace.effects[span]) for node, span in capture.spans.items()}
            self._operands = inputs + capture.keys
            self._outputs = [deliver(y, _OPERAND) for y in results]
            self._forward_effects, trace.effects = trace.effects, []
            if wanted:
                try:
                    self._differentiate(trace, tape, results)
                except REFUSALS as error:
                    self.failure, self.computed = str(error), []

        self.output_specs = [kind_of(y.dtype, *home).spec(y.shape) for y in self._outputs]
        self.pack_specs = [kind_of(UINT8, *home).spec((self._pack_size,))] if self._parts else []
        self.forward = bind(Op(self._forward, name="graph", own_dtype=True), {}, home=home)
        self.operator = bind(Op(self._backward, name="graph_backward", own_dtype=True), {}, home=home)
        self.taken = len(self.kept)
        self.held = self.kept + [at for at in range(len(self._operands)) if at not in self.kept]
        # Every call in training changes the auxiliary states, which matters only if a gradient reads them.
        self.unread = {at for at, name in enumerate(graph.variables) if name in graph.auxiliary} - {*self.kept}

    @cached_property
    def retraced(self) -> Operator:
        return bind(Op(self._both_passes, name="graph_backward", own_dtype=True), {}, home=self._home)

    def differentiable(self, node: Any, saved: list[Any], versions: list[Any], edges: list[Any]) -> tuple[Any, ...]:
        """As Derivative's. The operator traces the forward pass again, from the inputs."""
        nodes = dict(zip(self.wanted, edges, strict=True))
        places = [(at, self.held.index(at)) for at in range(self.inputs + self.keys)]
        operands = [bare(saved[place], nodes[at]) if at in nodes else saved[place] for at, place in places]
        return self.retraced, operands, [None if at in self.unread else versions[place] for at, place in places]

    def spec(self, index: int, head: Array) -> Spec:
        return self._specs[self.wanted[self.computed[index]]]

    def _differentiate(self, trace: Trace, tape: Any, results: Sequence[Value]) -> None:
        made = _buffers(self._forward_effects)
        self._heads = [empty(y.shape, y.dtype, _OPERAND) for y in results]
        heads = zip(results, self._heads, strict=True)
        self._gradients = []
        for position, gradient in enumerate(pullback(tape, heads, self._operands, self.wanted, {})):
            if gradient is not None:
                self.computed.append(position)
                self._gradients.append(deliver(copied(gradient) if gradient.buffer in made else gradient, _OPERAND))
        # Single numbers that follow from keys and constants have no memory to save, so they are computed again.
        scalars = [e for e in self._forward_effects if isinstance(e, Elementwise) and e.target.buffer.weight]
        self._backward_effects = live_effects([*scalars, *trace.effects])
        read = _buffers(self._backward_effects)

        values = self._operands + self._outputs
        self.kept = [at for at, value in enumerate(values) if value.weak or value.buffer in read]
        for buffer in read:
            if buffer in made and buffer.slot is None and buffer.data is None and not buffer.weight:
                self._parts[buffer] = self._pack_size
                self._pack_size += buffer.nbytes + -buffer.nbytes % _ALIGNMENT
        if self._parts:
            self.kept.append(len(values))

    def _forward(self, *operands: Value) -> list[Value]:
        replay = _Replay(zip(self._operands, operands, strict=True))
        replay.unpack(self._parts, len(operands) + self.results)
        outputs = replay.run(self._forward_effects, self._outputs)
        return [*outputs, empty((self._pack_size,), UINT8)] if self._parts else outputs

    def _backward(self, *operands: Value) -> list[Value]:
        heads = [
            copied(dy.astype(y.dtype).broadcast_to(y.shape)) if dy.weak or dy.dtype is not y.dtype else dy
            for y, dy in zip(self._heads, operands, strict=False)
        ]
        values = self._operands + self._outputs
        saved = [(values[at], x) for at, x in zip(self.kept, operands[self.results :], strict=True) if at < len(values)]
        replay = _Replay([*zip(self._heads, heads, strict=True), *saved])
        replay.unpack(self._parts, operands[-1].buffer.slot)
        return replay.run(self._backward_effects, self._gradients)

    def _both_passes(self, *operands: Value) -> list[Value | None]:
        heads, given = operands[: self.results], operands[self.results :]
        graph, (train_mode, empty_shapes) = self._graph, self._modes
        # The states' updates go to copies, since the forward call has made them already.
        variables = {n: copied(x) if n in graph.auxiliary else x for n, x in zip(graph.variables, given, strict=False)}
        with Scope((numpy_shapes, empty_shapes)), Capture(train_mode, keys=given[self.inputs :]) as capture:
            results, tape = taped(lambda: capture.graph(graph, variables))
        pairs = [(y, dy.astype(y.dtype).broadcast_to(y.shape)) for y, dy in zip(results, heads, strict=True)]
        gradients = pullback(tape, pairs, [*variables.values(), *given[self.inputs :]], self.wanted, {})
        return [gradients[position] for position in self.computed]


def _untaped(function: Any) -> tuple[Any, list[Any]]:
    return function(), []
