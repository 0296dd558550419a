"""Where to cut a graph so that other ranks can have its later layers' gradients while the backward pass goes on."""

from __future__ import annotations

from collections.abc import Mapping

from engine._graph.nodes import VARIABLE, Graph, Node
from engine._graph.open_constants import open_shape

SEGMENT_BYTES = 1 << 20  # about one of the kvstore's buckets


def segments(graph: Graph, gradient_bytes: Mapping[str, int]) -> list[list[Node]]:
    """The operators in consecutive runs. Each but the first finishes SEGMENT_BYTES or more of these gradients."""
    nodes = [node for node in graph.nodes if node.op != VARIABLE]
    # A variable's gradient is finished by the backward pass of its first user.
    first_users = {x.name: node for node in reversed(nodes) for x, _ in node.inputs if x.op == VARIABLE}
    finished = dict.fromkeys(nodes, 0)
    for name, node in first_users.items():
        finished[node] += gradient_bytes.get(name, 0)

    runs: list[list[Node]] = [[]]
    gathered, left = 0, sum(finished.values())
    unshaped: set[Node] = set()  # constants that take their shape from their users, and so must stay with them
    for node in reversed(nodes):
        runs[-1].append(node)
        gathered, left = gathered + finished[node], left - finished[node]
        unshaped.discard(node)
        unshaped.update(x for x, _ in node.inputs if open_shape(x))
        if gathered >= SEGMENT_BYTES and left and not unshaped:
            runs.append([])
            gathered = 0
    return [run[::-1] for run in reversed(runs)]
