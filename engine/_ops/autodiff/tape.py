"""What the layers above do with the tape: mark leaves, view arrays off it, and put Python code on it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from engine._core.handles import Array
from engine._ops.autodiff.nodes import Leaf, Node, Port, Recast, bare, node_of
from engine._ops.autodiff.recorder import UNTRACKED_VIEW
from engine._ops.calls import as_tuple
from engine._ops.elementwise import store
from engine._runtime.context import kind_of
from engine._runtime.errors import MXNetError
from engine._runtime.frontend import abi, submit
from engine._runtime.scopes import Scope, recording, training

STORE = store.operator({})
GRAD_REQS = ("write", "add", "null")


class PythonNode(Node):
    """`saved` is the function that computes the gradients, the arrays to watch, and their versions."""

    __slots__ = ("input_specs", "name", "output_specs", "wanted")
    name: str
    input_specs: list[Any]
    output_specs: list[Any]
    wanted: list[int]

    def call(self, function: Callable[..., Any], heads: list[Any], train_mode: bool) -> list[Array | None]:
        heads = [filled(spec, 0) if head is None else head for spec, head in zip(self.output_specs, heads, strict=True)]
        with Scope((recording, False), (training, train_mode)):
            # The function may write to what it is given, and a gradient may be on its way to other nodes too.
            gradients = as_tuple(function(*[copy_as(head._spec, head) for head in heads]))
        if len(gradients) != len(self.input_specs):
            raise MXNetError(f"{self.name}: got {len(gradients)} gradients for {len(self.input_specs)} inputs")
        answers: list[Array | None] = []
        for position in self.wanted:
            gradient, spec = gradients[position], self.input_specs[position]
            if gradient is not None and (not isinstance(gradient, Array) or gradient.shape != spec.shape):
                found = gradient.shape if isinstance(gradient, Array) else type(gradient).__name__
                raise MXNetError(
                    f"{self.name}: gradient {position} must be an array of shape {spec.shape}, not {found}"
                )
            answers.append(None if gradient is None else copy_as(spec, gradient))
        return answers


def untracked_view(array: Array, spec: Any, offset: int) -> Any:
    view = abi.view(array, spec, offset)
    view._node = UNTRACKED_VIEW
    return view


def recast(array: Array, array_class: Any) -> Any:
    """A view of the whole array in another class. A gradient that reaches the view reaches the array."""
    kind, node = array._spec.kind, node_of(array)
    view = abi.view(array, kind_of(kind.dtype, kind.context, array_class).spec(array.shape), 0)
    if type(node) is Recast and node.source_class is array_class:
        view._node = node.edges[0]
    elif node is not None:
        view._node = Recast(node, kind.array_class, array_class)
    elif recording.get():
        view._node = UNTRACKED_VIEW
    return view


def grad_of(node: Any) -> Any:
    """The array that receives the gradient of an array with this node, or None."""
    if type(node) is Recast:
        grad = grad_of(node.edges[0])
        return None if grad is None else recast(grad, node.view_class)
    return getattr(node, "grad", None)


def filled(spec: Any, number: float) -> Array:
    return submit(STORE, (number,), abi.new_array(spec))


def copy_as(spec: Any, array: Array) -> Array:
    return submit(STORE, (array,), abi.new_array(spec))


def attach(
    name: str,
    inputs: Sequence[Any],
    outputs: Sequence[Array],
    backward: Callable[..., Any],
    watched: Sequence[Array] = (),
) -> list[Array]:
    """Put a computation that was done with recording off on the tape. Returns the arrays to use for its outputs.

    `backward(*output_gradients)` is called with recording off, and returns an array or None for each input. It is
    refused if one of the `watched` arrays has been written to by then. It may refer to `inputs` and `outputs`, but not
    to the returned views, or the graph would keep itself alive.
    """
    wanted = [position for position, operand in enumerate(inputs) if node_of(operand)]
    if not wanted:
        return list(outputs)
    saved = backward, [bare(array) for array in watched], [array._version for array in watched]
    node = PythonNode([inputs[position]._node for position in wanted], saved)
    node.name, node.wanted = name, wanted
    node.input_specs = [getattr(operand, "_spec", None) for operand in inputs]
    node.output_specs = [array._spec for array in outputs]
    return [bare(array, Port(node, index)) for index, array in enumerate(outputs)]


def mark(array: Array, grad: Array | None, req: str) -> None:
    """Make `array` a leaf."""
    if req not in GRAD_REQS:
        raise ValueError(f"grad_req must be one of {', '.join(GRAD_REQS)}, not {req!r}")
    if req == "null":
        grad = None
    elif not isinstance(grad, Array) or not isinstance(array, Array):
        raise TypeError(f"a variable and its gradient must be arrays, not {type(array)} and {type(grad)}")
    elif (grad.shape, grad._spec.kind.dtype) != (array.shape, array._spec.kind.dtype):
        raise MXNetError(
            f"a gradient must be like its variable, which is {array._spec.kind.dtype} {array.shape}, "
            f"not {grad._spec.kind.dtype} {grad.shape}"
        )
    array._node = Leaf(grad, req)
