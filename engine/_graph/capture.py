"""Walking a graph over Values.

A node's array function is called with stand-ins: arrays without memory, whose `_node` holds a Value. The operators that
it invokes reach `Capture.call` in place of the core, and are traced. So a function that is written by hand needs no
second version for graphs. One that reads elements, pushes a Python task, draws random numbers in Python or brings in an
array of its own is `Untraceable`, and its nodes run by themselves.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, NoReturn

from engine._core.handles import Array
from engine._graph import control, layers
from engine._graph.definitions import array_class, definition_of
from engine._graph.draws import with_shaped_draws
from engine._graph.nodes import VARIABLE, Entry, Graph, Node
from engine._graph.open_constants import closed, stopgap
from engine._ops import calls
from engine._ops.autodiff.nodes import Vertex
from engine._ops.declare import Operator
from engine._ops.dtypes import INT64, as_dtype
from engine._ops.errors import REFUSALS, OperatorValueError, refusal
from engine._ops.tracing.record import active, constant, scalar_operand
from engine._ops.tracing.value import Value
from engine._runtime.context import Context, kind_of
from engine._runtime.frontend import abi
from engine._runtime.scopes import Scope, capturing, numpy_shapes, recording, training

_CPU = Context("cpu")


class Untraceable(BaseException):
    """Not an Exception, so that no function on the way mistakes it for a wrong call."""

    op = ""


class _Traced(Vertex):
    """The `_node` of a stand-in."""

    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        self.value = value


class _Key(int):
    """What `next_key` gives a traced function. The plan takes the real key as an operand."""

    value: Value


@cache
def _stand_in_class(numpy: bool) -> Any:
    base = array_class(numpy)
    return type(base.__name__, (base,), {"__slots__": (), "asnumpy": Capture.refuse, "wait_to_read": Capture.refuse})


def _stand_in(value: Value, numpy: bool) -> Array:
    array = abi.new_array(kind_of(value.dtype, _CPU, _stand_in_class(numpy)).spec(value.shape))
    array._node = _Traced(value)
    return array


def _value_of(array: Any) -> Value:
    node = getattr(array, "_node", None)
    if type(node) is not _Traced:
        raise Untraceable
    return node.value


def blame(node: Node, error: Exception, inputs: Sequence[Any]) -> Exception:
    """The error, with the node at which it arose and what that was given."""
    given = [
        f"{source.output_name(index)} {as_dtype(x.dtype)} {x.shape}"
        for (source, index), x in zip(node.inputs, inputs, strict=True)
        if x is not None
    ]
    return refusal(error, f"{node}: {error}" + (f" (inputs: {', '.join(given)})" if given else ""))


def counted(node: Node, results: Any) -> tuple[Any, ...]:
    results, expected = calls.as_tuple(results), node.output_count
    if len(results) != expected:
        raise OperatorValueError(f"it gave {len(results)} results, but the graph expects {expected}")
    return results


class Capture(Scope):
    """Traces nodes into the active Trace, within its `with` block. `keys` are those of an earlier trace, to repeat."""

    def __init__(self, train_mode: bool, numpy: bool = False, keys: Sequence[Value] = ()) -> None:
        super().__init__((capturing, self), (recording, True), (training, train_mode), *[(numpy_shapes, True)] * numpy)
        self.keys: list[Value] = []  # the scalar operands that the trace needs
        self.spans: dict[Node, slice] = {}  # each node's share of the trace's effects
        self._unused_keys: set[Value] = set()
        self._repeated_keys = iter(keys)
        self._tracing = Scope((active, active.get()))

    def graph(self, graph: Graph, variables: dict[str, Value]) -> list[Value]:
        values: dict[Entry, Value] = {}
        effects = active.get().effects
        for node in graph.nodes:
            if node.op == VARIABLE:
                values[node, 0] = variables[node.name]
                continue
            start = len(effects)
            for index, value in enumerate(self.node(node, [values[entry] for entry in node.inputs])):
                values[node, index] = value
            self.spans[node] = slice(start, len(effects))
        return [values[entry] for entry in graph.outputs]

    def node(self, node: Node, inputs: Sequence[Value]) -> Sequence[Value]:
        try:
            inputs = closed(node, inputs)
            if node.subgraphs:
                if node.op != "_foreach":
                    raise Untraceable
                body, _ = with_shaped_draws(node.subgraphs[0])
                return counted(node, control.foreach(node, inputs, lambda given: self.graph(body, given)))
            if layers.family(node.op) == "Custom":
                raise Untraceable
            definition, overrides = definition_of(node), stopgap(node)
            with Scope((active, None)):  # the function is to act as it does on any arrays
                results = definition.call(node, [_stand_in(x, definition.numpy) for x in inputs], **overrides)
            if self._unused_keys:  # it drew its random numbers in Python, and a plan would repeat those forever
                raise Untraceable
            return [_value_of(y) for y in counted(node, results)]
        except Untraceable as untraceable:
            untraceable.op = node.op
            self._unused_keys.clear()
            raise
        except REFUSALS as error:
            raise blame(node, error, inputs) from None

    # ---- What array functions reach

    def call(self, operator: Operator, inputs: tuple[Any, ...], out: Any) -> Any:
        with self._tracing:
            return self._traced(operator, inputs, out)

    def _traced(self, operator: Operator, inputs: tuple[Any, ...], out: Any) -> Any:
        operands = calls.coerce(operator, inputs)
        if operands is NotImplemented:
            return operands
        values = [
            given.value if type(given) is _Key else _value_of(x) if isinstance(x, Array) else constant(x)
            for given, x in zip(inputs, operands, strict=True)
        ]
        self._unused_keys.difference_update(values)
        targets = calls.as_tuple(out)
        _, home = calls.home_of(operator, [x._spec.kind for x in (*operands, *targets) if isinstance(x, Array)])
        results = calls.evaluate(operator, values, home._numpy_semantics)
        if not targets:
            arrays = tuple([_stand_in(y.astype(y.dtype), home._numpy_semantics) for y in results])
            return arrays[0] if len(arrays) == 1 else arrays or None
        for target, y in zip(targets, results, strict=True):
            if target._node is not None:  # only a new array can become a result, since it has no views to keep in step
                raise Untraceable
            target._node = _Traced(y.astype(as_dtype(target._spec.kind.dtype)).broadcast_to(target.shape))
        return out

    def new_key(self) -> int:
        key = _Key()
        repeated = next(self._repeated_keys, None)
        key.value = scalar_operand(INT64, -1) if repeated is None else repeated
        self.keys.append(key.value)
        self._unused_keys.add(key.value)
        return key

    def refuse(self) -> NoReturn:
        raise Untraceable
