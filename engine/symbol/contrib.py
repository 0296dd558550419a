"""The operators of `mx.nd.contrib`, for Symbols, and control flow.

Where a function here takes or gives several symbols, they may be one Symbol, or lists nested to any depth.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from engine._graph.attributes import encode
from engine._graph.nodes import VARIABLE, Entry, Graph, Node, entries_of, next_serial, post_order
from engine._ops.errors import OperatorTypeError, OperatorValueError
from engine.name import current
from engine.symbol.spelling import export
from engine.symbol.symbol import Symbol

__all__ = ["cond", "foreach", "while_loop"]


def _flat(nest: Any) -> list[Entry]:
    if isinstance(nest, Symbol):
        return list(nest._outputs)
    if nest is not None and not isinstance(nest, (list, tuple)):
        raise OperatorTypeError(f"control flow takes Symbols and lists of them, not {type(nest).__name__}")
    return [entry for item in nest or () for entry in _flat(item)]


def _like(nest: Any, entries: Iterator[Entry]) -> Any:
    if isinstance(nest, Symbol):
        return type(nest)([next(entries) for _ in nest._outputs])
    return [_like(item, entries) for item in nest or ()]


class _Builder:
    """Cuts subgraphs out of what the user's functions build. Nodes older than the builder stay outside."""

    def __init__(self, name: str) -> None:
        self._name = current().get(None, name)
        self._start = next_serial()
        self._stand_ins: dict[Entry, Entry] = {}
        self.outer: dict[str, Entry] = {}  # the entry behind each variable of the subgraphs

    def _variable(self, entry: Entry) -> Entry:
        name = f"{self._name}_input{next_serial()}"  # unique among nested loops too, whatever the name scope
        self.outer[name] = entry
        return Node(VARIABLE, name, {}), 0

    def arguments(self, nest: Any) -> tuple[Any, list[Entry]]:
        """Variables to call a function with, in the form of `nest` and flat."""
        variables = list(map(self._variable, _flat(nest)))
        return _like(nest, iter(variables)), variables

    def subgraph(self, outputs: Sequence[Entry], required: Sequence[Entry] = ()) -> Graph:
        """The form allows no input to go unused, so an output is made to depend on the `required` ones."""
        copies: dict[Node, Node] = {}

        def inner(entry: Entry) -> Entry:
            node, index = entry
            if node.op == VARIABLE:
                self.outer.setdefault(node.name, entry)
                return entry
            if node not in copies and entry not in self._stand_ins:
                self._stand_ins[entry] = self._variable(entry)
            return (copies[node], index) if node in copies else self._stand_ins[entry]

        def inside(entries: Sequence[Entry]) -> list[Node]:
            return [node for node, _ in entries if node.op != VARIABLE and node.serial > self._start]

        for node in post_order(inside(outputs), lambda node: inside(node.inputs)):
            copies[node] = node.with_inputs(list(map(inner, node.inputs)))
        # MXNet wants each output to come from an operator of its own.
        results = [self._node("_copy", inner(entry)) for entry in outputs]
        used = Graph(results).variables
        for entry in required:
            if entry[0].name not in used:
                corner = self._node("sum", self._node("zeros_like", entry))
                results[0] = self._node("broadcast_add", results[0], corner)
        return Graph(results)

    def _node(self, op: str, *inputs: Entry) -> Entry:
        return Node(op, f"{self._name}_{op.lstrip('_')}{next_serial()}", {}, inputs), 0

    def positions(self, graph: Graph) -> list[int]:
        """Of the subgraph's variables, among all that the subgraphs have."""
        numbers = {name: number for number, name in enumerate(self.outer)}
        return [numbers[name] for name in graph.variables]

    def finish(self, op: str, graphs: Sequence[Graph], **settings: Any) -> Iterator[Entry]:
        settings["num_args"] = len(self.outer) + len(graphs)
        attributes = {key: encode(value) for key, value in settings.items()}
        return iter(entries_of(Node(op, self._name, attributes, list(self.outer.values()), graphs)))


def _locations(graph: Graph, names: Sequence[str]) -> list[int]:
    numbers = {name: number for number, name in enumerate(graph.variables)}
    return [numbers[name] for name in names]


def _names(variables: Sequence[Entry]) -> list[str]:
    return [node.name for node, _ in variables]


def _as_many(states: Any, variables: Sequence[Entry]) -> list[Entry]:
    if len(_flat(states)) != len(variables):
        raise OperatorValueError(f"the loop has {len(variables)} states, but its body gives {len(_flat(states))}")
    return _flat(states)


def foreach(body: Callable[..., Any], data: Any, init_states: Any, name: str = "foreach") -> tuple[Any, Any]:
    """Run `outputs, states = body(slices, states)` along the data's first axis.

    Returns the outputs, stacked, and the last states. The loop is unrolled when the graph is compiled.
    """
    builder = _Builder(name)
    (slices, sliced), (states, carried) = builder.arguments(data), builder.arguments(init_states)
    outputs, states = body(slices, states)
    graph = builder.subgraph(_flat(outputs) + _as_many(states, carried), sliced + carried)
    results = builder.finish(
        "_foreach",
        [graph],
        num_outputs=len(graph.outputs),
        num_out_data=len(_flat(outputs)),
        in_data_locs=_locations(graph, _names(sliced)),
        in_state_locs=_locations(graph, _names(carried)),
        remain_locs=_locations(graph, list(builder.outer)[len(sliced) + len(carried) :]),
    )
    return _like(outputs, results), _like(states, results)


def while_loop(
    cond: Callable[..., Any],
    func: Callable[..., Any],
    loop_vars: Any,
    max_iterations: int | None = None,
    name: str = "while_loop",
) -> tuple[Any, Any]:
    """Run `outputs, loop_vars = func(*loop_vars)` while `cond(*loop_vars)` holds, `max_iterations` times at most.

    Returns the outputs, stacked and padded with zeros to `max_iterations` rows, and the last `loop_vars`.
    """
    if max_iterations is None:
        raise OperatorValueError("while_loop: max_iterations must be given")
    builder = _Builder(name)
    states, carried = builder.arguments(loop_vars)
    arguments = states if isinstance(states, list) else [states]
    test = builder.subgraph(_flat(cond(*arguments)))
    outputs, states = func(*arguments)
    graph = builder.subgraph(_flat(outputs) + _as_many(states, carried), carried)
    results = builder.finish(
        "_while_loop",
        [test, graph],
        num_outputs=len(graph.outputs),
        num_out_data=len(_flat(outputs)),
        max_iterations=int(max_iterations),
        cond_input_locs=builder.positions(test),
        func_input_locs=builder.positions(graph),
        func_var_locs=_locations(graph, _names(carried)),
    )
    return _like(outputs, results), _like(states, results)


def cond(pred: Symbol, then_func: Callable[[], Any], else_func: Callable[[], Any], name: str = "cond") -> Any:
    """The outputs of `then_func()` if the one number in `pred` is not zero, or else those of `else_func()`."""
    builder = _Builder(name)
    then, otherwise = then_func(), else_func()
    if len(_flat(then)) != len(_flat(otherwise)):
        raise OperatorValueError(f"cond: the branches give {len(_flat(then))} and {len(_flat(otherwise))} outputs")
    graphs = [builder.subgraph(_flat(outputs)) for outputs in (pred, then, otherwise)]
    keys = ("cond_input_locs", "then_input_locs", "else_input_locs")
    locations = dict(zip(keys, map(builder.positions, graphs), strict=True))
    return _like(then, builder.finish("_cond", graphs, num_outputs=len(_flat(then)), **locations))


export(globals(), "nd", "contrib.")

if TYPE_CHECKING:
    from engine._stubs.symbol_contrib import *  # noqa: F403
