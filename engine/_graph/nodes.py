"""Graphs of immutable nodes. Nothing that walks one recurses, so any depth will do."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import count
from typing import Any

from engine._graph import layers
from engine._graph.attributes import decode, is_note

VARIABLE = "null"
next_serial = count().__next__


class Form:
    """What follows from an operator, its attributes and its number of inputs. Nodes that agree in those share it."""

    __slots__ = ("call", "outputs", "settings")

    def __init__(self, op: str, inputs: int, *attributes: tuple[str, str]) -> None:
        self.settings = {key: decode(text) for key, text in attributes if not is_note(key)}
        # Both are filled on first use: by `Node.outputs`, and by `Definition.call`.
        self.outputs: Sequence[str] | None = None
        self.call: Callable[..., Any] | None = None


_shared_form = lru_cache(maxsize=4096)(Form)
_NO_FORM = Form(VARIABLE, 0)
_NO_FORM.outputs = ("",)


class Node:
    """A variable, or an operator under MXNet's name for it. Compared by identity.

    `attributes` are text. Those named `__like_this__` are notes for whoever uses the graph, and the rest are the
    operator's. Only control flow has `subgraphs`.
    """

    __slots__ = ("attributes", "form", "inputs", "name", "op", "serial", "subgraphs")

    def __init__(
        self,
        op: str,
        name: str,
        attributes: Mapping[str, str],
        inputs: Sequence[Entry] = (),
        subgraphs: Sequence[Graph] = (),
    ) -> None:
        self.op = op
        self.name = name
        self.attributes = attributes
        self.inputs = tuple(inputs)
        self.subgraphs = tuple(subgraphs)
        self.serial = next_serial()  # tells the nodes that a loop's body made from older ones
        self.form = _NO_FORM if op == VARIABLE else _shared_form(op, len(self.inputs), *attributes.items())

    @property
    def settings(self) -> dict[str, Any]:
        """The operator's attributes as Python values."""
        return self.form.settings

    @property
    def outputs(self) -> Sequence[str]:
        """What follows an operator's name in the name of each output."""
        names = self.form.outputs
        if names is None:
            names = layers.outputs(self)
            if layers.family(self.op) != "Custom":  # which may be registered again
                self.form.outputs = names
        return names

    @property
    def output_count(self) -> int:
        return len(self.form.outputs or self.outputs)

    def output_name(self, index: int) -> str:
        return self.name if self.op == VARIABLE else f"{self.name}_{self.outputs[index]}"

    def with_inputs(self, inputs: Sequence[Entry]) -> Node:
        return Node(self.op, self.name, self.attributes, inputs, self.subgraphs)

    def __repr__(self) -> str:
        return f"{self.name} ({'variable' if self.op == VARIABLE else self.op})"


Entry = tuple[Node, int]  # one of a node's outputs


def entries_of(node: Node) -> list[Entry]:
    outputs = node.output_count
    return [(node, 0)] if outputs == 1 else [(node, index) for index in range(outputs)]


def post_order(roots: Iterable[Any], children: Callable[[Any], Iterable[Any]]) -> list[Any]:
    """Everything that can be reached, once, each after its children unless they form a cycle."""
    order: list[Any] = []
    seen = set()
    stack = [(None, iter(roots))]
    while stack:
        for child in stack[-1][1]:
            if child not in seen:
                seen.add(child)
                stack.append((child, iter(children(child))))
                break
        else:
            order.append(stack.pop()[0])
    return order[:-1]


class Graph:
    """All that some outputs depend on. Variables of one name are one input."""

    def __init__(self, outputs: Iterable[Entry]) -> None:
        self.outputs = tuple(outputs)

    @cached_property
    def nodes(self) -> list[Node]:
        """In MXNet's order, in which a node follows its inputs."""
        return post_order([node for node, _ in self.outputs], lambda node: [source for source, _ in node.inputs])

    @cached_property
    def variables(self) -> dict[str, Node]:
        found: dict[str, Node] = {}
        for node in self.nodes:
            if node.op == VARIABLE:
                found.setdefault(node.name, node)
        return found

    @cached_property
    def auxiliary(self) -> frozenset[str]:
        """The variables that operators update in place."""
        updated = [source for node in self.nodes for source, _ in layers.auxiliary(node)]
        return frozenset(source.name for source in updated if source.op == VARIABLE)

    def substituted(self, replacements: Mapping[str, Entry], bypassed: Sequence[str] = ()) -> dict[Entry, Entry]:
        """What each entry becomes when these variables are replaced. Nodes that this does not affect are shared."""
        result: dict[Entry, Entry] = {}
        for node in self.nodes:
            if node.op == VARIABLE:
                result[node, 0] = replacements.get(node.name, (node, 0))
                continue
            inputs = tuple(map(result.__getitem__, node.inputs))
            copy = node if inputs == node.inputs else node.with_inputs(inputs)
            for index in range(node.output_count):
                result[node, index] = inputs[index] if node.op in bypassed else (copy, index)
        return result

    def without(self, *ops: str) -> Graph:
        """The graph in which each output of these operators is the input at the same position."""
        if not any(node.op in ops for node in self.nodes):
            return self
        result = self.substituted({}, ops)
        return Graph([result[entry] for entry in self.outputs])
