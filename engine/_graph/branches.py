"""Which branches of a graph repay being tasks of their own.

A plan's steps run one after another, and each large one is split over the workers. So only the steps that are too
small to split leave workers idle, and only those count here. The choice does not depend on the number of workers, since
it decides the order in which gradients are added and random keys are drawn.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from engine._graph.nodes import VARIABLE, Graph, Node
from engine._ops.tracing.record import Elementwise, KernelCall

# Nanoseconds. The scheduler splits a step from about the first. The second is some five times what a further stage
# costs, in Python and in being handed to another worker.
_MIN_SPLIT_COST = 16_000
MIN_BRANCH_COST = 150_000


def serial_cost(effects: Iterable[Elementwise | KernelCall]) -> float:
    """The cost of those that one thread will run alone."""
    total = 0.0
    for effect in effects:
        if isinstance(effect, Elementwise):
            extent, cost = effect.target.size, effect.loop.cost * effect.target.size
        else:
            _, extent, cost, *_ = effect.settings
        total += cost if extent == 1 or cost < _MIN_SPLIT_COST else 0
    return total


def parallel_branches(graph: Graph, costs: Mapping[Node, float]) -> dict[Node, Node]:
    """For each node in a costly branch that has a costly sibling, the branch's last node.

    A branch is all that reaches the outputs only through one node. Siblings end in the same node, or in the outputs,
    and nothing else uses them: so none waits for another. Branches inside such branches are left alone.
    """
    if sum(costs.values()) < 2 * MIN_BRANCH_COST:
        return {}
    nodes = [node for node in graph.nodes if node.op != VARIABLE]
    position: dict[Any, int] = {node: number for number, node in enumerate([*nodes, None])}
    users: dict[Node, set[Node | None]] = {node: set() for node in graph.nodes}
    for user, inputs in [*[(node, node.inputs) for node in nodes], (None, graph.outputs)]:
        for source, _ in inputs:
            users[source].add(user)

    gates: dict[Node, Any] = {}  # the nearest node through which all ways from this one lead; None for the outputs
    for node in reversed(nodes):
        gate, *others = users[node]
        other: Any
        for other in others:
            while gate is not other:
                gate, other = sorted((gate, other), key=position.__getitem__)
                gate = gates[gate]  # type: ignore[index]
        gates[node] = gate
    totals: dict[Any, float] = {None: 0.0, **costs}
    for node in nodes:
        totals[gates[node]] += totals[node]

    costly = {node for node in nodes if len(users[node]) == 1 and totals[node] >= MIN_BRANCH_COST}
    siblings = Counter(gates[node] for node in costly)
    last: dict[Node, Node] = {}
    for node in reversed(nodes):
        if gates[node] in last:
            last[node] = last[gates[node]]
        elif node in costly and siblings[gates[node]] > 1:
            last[node] = node
    return last
