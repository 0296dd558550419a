"""Graphs of immutable nodes. Nothing that walks one recurses, so any depth will do."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import Any

from engine._graph import layers
from engine._graph.attributes import decode, is_note

VARIABLE = "null"
next_serial = count().__next__


class Node:
    """A variable, or an operator under MXNet's name for it. Compared by identity.

    `attributes` are text. Those named `__like_this__` are notes for whoever uses the graph, and the rest are the
    operator's. Only control flow has `subgraphs`.
    """

    __slots__ = ("_settings", "attributes", "inputs", "name", "op", "serial", "subgraphs")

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
        self._settings: dict[str, Any] | None = None

    @property
    def settings(self) -> dict[str, Any]:
        """The operator's attributes as Python values."""
        if self._settings is None:
            self._settings = {key: decode(text) for key, text in self.attributes.items() if not is_note(key)}
        return self._settings

    @property
    def output_count(self) -> int:
        return 1 if self.op == VARIABLE else len(layers.outputs(self))

    def output_name(self, index: int) -> str:
        return self.name if self.op == VARIABLE else f"{self.name}_{layers.outputs(self)[index]}"

    def with_inputs(self, inputs: Sequence[Entry]) -> Node:
        return Node(self.op, self.name, self.attributes, inputs, self.subgraphs)

    def __repr__(self) -> str:
        return f"{self.name} ({'variable' if self.op == VARIABLE else self.op})"


Entry = tuple[Node, int]  # one of a node's outputs


def entries_of(node: Node) -> list[Entry]:
    return [(node, index) for index in range(node.output_count)]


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
            else:
                inputs = tuple([result[entry] for entry in node.inputs])
                copy = node if inputs == node.inputs else node.with_inputs(inputs)
                result.update({y: inputs[y[1]] if node.op in bypassed else (copy, y[1]) for y in entries_of(node)})
        return result

    def without(self, *ops: str) -> Graph:
        """The graph in which each output of these operators is the input at the same position."""
        if not any(node.op in ops for node in self.nodes):
            return self
        result = self.substituted({}, ops)
        return Graph([result[entry] for entry in self.outputs])
