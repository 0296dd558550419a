from collections.abc import Sequence
from typing import Any

from engine._core.handles import Array

class Vertex:
    edges: Sequence[Any]
    @property
    def live(self) -> bool: ...

class Leaf(Vertex):
    grad: Array | None
    req: str
    fresh: bool
    def __init__(self, grad: Array | None, req: str) -> None: ...

class Node(Vertex):
    saved: Any
    def __init__(self, edges: Sequence[Any], saved: Any) -> None: ...

class OperatorNode(Node):
    derivative: Any

class Port(Vertex):
    index: int
    def __init__(self, node: Node, index: int) -> None: ...

class Recast(Vertex):
    source_class: type[Array]
    view_class: type[Array]
    def __init__(self, node: Vertex, source_class: type[Array], view_class: type[Array]) -> None: ...

def node_of(operand: Any) -> Any: ...
def bare(array: Array, node: Vertex | None = None) -> Any: ...
