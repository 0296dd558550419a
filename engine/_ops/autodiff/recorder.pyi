from collections.abc import Sequence
from typing import Any

from engine._core.handles import Array
from engine._ops.autodiff.nodes import Leaf, OperatorNode
from engine._ops.declare import Operator
from engine._runtime.errors import MXNetError

UNTRACKED_VIEW: Leaf

def refuse_in_place(name: str) -> MXNetError: ...
def record(operator: Operator, inputs: tuple[Any, ...], out: Any) -> Any: ...
def link(
    derivative: Any, edges: list[Any], values: tuple[Any, ...], slots: Sequence[int], results: Sequence[Array]
) -> OperatorNode: ...
