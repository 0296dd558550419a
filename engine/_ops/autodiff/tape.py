"""The graph of recorded calls.

An array's `_node` says where it came from, and a node's `edges` are the nodes of its inputs. Nodes never refer to an
array that has a node: they save bare views. So the graph has no cycles, and goes with the last array that can reach
it. Nodes and their lists are freed through CPython's trashcan, which keeps any depth off the stack.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from engine._core import hooks
from engine._core.handles import Array
from engine._ops.autodiff.derivative import Derivative, derive
from engine._ops.calls import as_tuple
from engine._ops.declare import Operator
from engine._ops.elementwise import store
from engine._runtime.context import kind_of
from engine._runtime.errors import MXNetError
from engine._runtime.frontend import abi, submit
from engine._runtime.scopes import Scope, capturing, recording, training

STORE = store.operator({})
GRAD_REQS = ("write", "add", "null")


class Leaf:
    """Marks an array whose gradient `backward` leaves in `grad`."""

    __slots__ = ("fresh", "grad", "live", "req")
    edges = ()

    def __init__(self, grad: Array | None, req: str) -> None:
        self.grad = grad
        self.req = req
        self.live = req != "null"
        self.fresh = False  # a backward pass has reached it since this was last cleared


# Marks a view, made while recording, of an array that has no node. A result written there would reach that array
# without its gradient.
UNTRACKED_VIEW = Leaf(None, "null")


class Node:
    """One recorded call. It is `live` until a backward pass releases what it saved; its results are then constants."""

    __slots__ = ("edges", "live", "saved")
    edges: Sequence[Any]
    live: bool
    saved: Any

    def release(self) -> None:
        self.live, self.edges, self.saved = False, (), None


class Port:
    """The node of one result of a call that has several."""

    __slots__ = ("edges", "index")

    def __init__(self, node: Node, index: int) -> None:
        self.edges = (node,)
        self.index = index

    @property
    def live(self) -> bool:
        return self.edges[0].live


class Recast:
    """The node of a view that has another array class than the array it views."""

    __slots__ = ("edges", "source_class", "view_class")

    def __init__(self, node: Any, source_class: type[Array], view_class: type[Array]) -> None:
        self.edges = (node,)
        self.source_class = source_class
        self.view_class = view_class

    @property
    def live(self) -> bool:
        return self.edges[0].live

    @property
    def grad(self) -> Array | None:
        grad = getattr(self.edges[0], "grad", None)
        return None if grad is None else recast(grad, self.view_class)


class OperatorNode(Node):
    """`saved` is the derivative's saved values, and their versions. There is an edge for each wanted input."""

    __slots__ = ("derivative",)
    derivative: Derivative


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


def node_of(operand: Any) -> Any:
    """The node through which a gradient would reach this operand, or None."""
    node = getattr(operand, "_node", None)
    return node if node is not None and node.live else None


def bare(array: Array, node: Any = None) -> Array:
    """A view of the whole array, with no node or with this one."""
    view = abi.view(array, array._spec, 0)
    view._node = node
    return view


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


def filled(spec: Any, number: float) -> Array:
    return submit(STORE, (number,), abi.new_array(spec))


def copy_as(spec: Any, array: Array) -> Array:
    return submit(STORE, (array,), abi.new_array(spec))


def refuse_in_place(name: str) -> MXNetError:
    return MXNetError(
        f"{name}: in-place operations (+=, x[i] = y, out=) on arrays that are part of the gradient computation are not "
        "supported while recording; compute a new array, or use autograd.pause()"
    )


def record(operator: Operator, inputs: tuple[Any, ...], out: Any) -> Any:
    """Make the call, and put it on the tape if a gradient can reach one of its inputs."""
    if (capture := capturing.get()) is not None:
        return capture.call(operator, inputs, out)
    edges = []
    key: list[Any] = []
    for operand in inputs:
        node = getattr(operand, "_node", None)
        if node is not None and node.live:
            edges.append(node)
            key.append((operand._spec,))
        else:
            key.append(getattr(operand, "_spec", None) or type(operand))
    if out is not None:
        for array in as_tuple(out):
            if node_of(array) or (edges and getattr(array, "_node", None) is UNTRACKED_VIEW):
                raise refuse_in_place(operator.name)
    elif edges and operator.op.when_recorded:
        return operator.op.when_recorded(*inputs, **operator.attributes)
    result = submit(operator, inputs, out)
    if not edges or result is NotImplemented or result is None:
        return result

    results = result if type(result) is tuple else (result,)
    if out is not None:
        key += [array._spec for array in results]
    derivative = operator.derivatives.get(signature := tuple(key))
    if derivative is None:
        wanted = [position for position, operand in enumerate(inputs) if node_of(operand)]
        derivative = derive(operator, signature, inputs, results, wanted)

    values, saved = inputs + results, []
    versions: list[int | None] = []
    for slot in derivative.saved:
        value = values[slot]
        if isinstance(value, Array):
            saved.append(abi.view(value, value._spec, 0))
            versions.append(value._version)
        else:
            saved.append(value)
            versions.append(None)
    if out is not None or derivative.updated:
        # An input that this very call changed is already stale.
        written = [*as_tuple(out), *[inputs[slot] for slot in derivative.updated]]
        changed = {array._variable for array in written}
        for index, slot in enumerate(derivative.saved):
            if slot < len(inputs) and versions[index] is not None and values[slot]._variable in changed:
                versions[index] = -1

    node = OperatorNode()
    node.edges, node.live, node.saved, node.derivative = edges, True, (saved, versions), derivative
    if len(results) == 1:
        results[0]._node = node
    else:
        for index, array in enumerate(results):
            array._node = Port(node, index)
    return result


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
    node = PythonNode()
    node.edges, node.live = [inputs[position]._node for position in wanted], True
    node.saved = backward, [bare(array) for array in watched], [array._version for array in watched]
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


hooks.record = record
