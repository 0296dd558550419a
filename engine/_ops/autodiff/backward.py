"""The backward pass. All its state is its own, so passes may run in several threads, and inside each other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from engine._core.handles import Array
from engine._ops.autodiff.tape import (
    STORE,
    Leaf,
    OperatorNode,
    Port,
    PythonNode,
    Recast,
    attach,
    bare,
    node_of,
    recast,
    record,
)
from engine._ops.elementwise import add
from engine._ops.layout import reshape
from engine._runtime.errors import MXNetError
from engine._runtime.frontend import abi, submit

_ADD = add.operator({})


class BackwardPass:
    """Visits each node that the heads depend on, once all the nodes that use its result have been visited.

    A gradient may be shared by several nodes, so none is ever changed in place. A call with several results has a
    dict of them, by index.
    """

    def __init__(self, retain_graph: bool, create_graph: bool, train_mode: bool) -> None:
        self._retain_graph = retain_graph
        self._create_graph = create_graph
        self._train_mode = train_mode
        self._run = record if create_graph else submit
        self._gradients: dict[Any, Any] = {}
        self._waiting: dict[Any, int] = {}  # how many uses of each node are still to be visited
        self._edges: dict[Any, Sequence[Any]] = {}  # as they were at the start, whoever releases a node meanwhile
        self._fills_leaves = False

    def into_leaves(self, heads: Sequence[Array], head_gradients: Sequence[Array | None]) -> None:
        """Write or add each reached leaf's gradient to its `grad`."""
        self._fills_leaves = True
        self._walk(self._start(heads, head_gradients), {})

    def with_respect_to(
        self, variables: Sequence[Array], heads: Sequence[Array], head_gradients: Sequence[Array | None]
    ) -> list[Array]:
        """The gradients of `variables`, as new arrays."""
        nodes = [node_of(variable) for variable in variables]
        ready = self._start(heads, head_gradients)
        for position, node in enumerate(nodes):
            if node not in self._waiting:
                raise MXNetError(f"variable {position} was not recorded as an input of the heads; use attach_grad")
        found: dict[Any, Any] = dict.fromkeys(nodes)
        self._walk(ready, found)
        gradients = []
        for x, node in zip(variables, nodes, strict=True):
            gradient = self._run(STORE, (0 if found[node] is None else found[node],), abi.new_array(x._spec))
            if self._create_graph and node_of(gradient) is None:  # a constant, which may still be differentiated
                (gradient,) = attach("grad", [x], [gradient], lambda _: [None])
            gradients.append(gradient)
        return gradients

    def _start(self, heads: Sequence[Array], head_gradients: Sequence[Array | None]) -> list[Any]:
        """Count each node's uses, and return the nodes that have none."""
        for head, gradient in zip(heads, head_gradients, strict=True):
            if not isinstance(head, Array) or not isinstance(gradient, (Array, type(None))):
                raise TypeError(f"heads and their gradients must be arrays, not {type(head)} and {type(gradient)}")
            if node_of(head) is None:
                raise MXNetError(
                    "cannot differentiate an array that is not in a recorded graph: compute it inside "
                    "autograd.record() from arrays that have had attach_grad(), and pass retain_graph=True to "
                    "differentiate it more than once"
                )
            if gradient is not None and gradient.shape != head.shape:
                if gradient.size != head.size:
                    raise MXNetError(f"a head of shape {head.shape} cannot have a gradient of shape {gradient.shape}")
                gradient = self._run(reshape.operator({"newshape": head.shape}), (gradient,), None)
            # A copy, since the caller's array may be a `grad` that this pass overwrites.
            seed = self._run(STORE, (1 if gradient is None else gradient,), abi.new_array(head._spec))
            self._accumulate(head._node, seed)

        waiting, edges = self._waiting, self._edges
        waiting.update(dict.fromkeys(self._gradients, 0))
        unseen = list(waiting)
        while unseen:
            node = unseen.pop()
            edges[node] = own = node.edges
            for edge in own:
                if edge in waiting:
                    waiting[edge] += 1
                else:
                    waiting[edge] = 1
                    unseen.append(edge)
        return [node for node in self._gradients if not waiting[node]]

    def _walk(self, ready: list[Any], found: dict[Any, Any]) -> None:
        gradients, waiting = self._gradients, self._waiting
        while ready:
            node = ready.pop()
            gradient, edges, kind = gradients.pop(node, None), self._edges.pop(node), type(node)
            del waiting[node]
            if node in found:
                found[node] = gradient
            if kind is Leaf:
                if self._fills_leaves:
                    _fill(node, gradient)
                continue
            if gradient is None:
                pass
            elif kind is Port:
                slots = gradients.setdefault(edges[0], {})
                other = slots.get(node.index)
                slots[node.index] = gradient if other is None else self._run(_ADD, (other, gradient), None)
            elif kind is Recast:
                self._accumulate(edges[0], recast(gradient, node.source_class))
            else:
                if kind is OperatorNode:
                    self._visit_operator(node, gradient, edges)
                else:
                    self._visit_python(node, gradient, edges)
                if not self._retain_graph:
                    node.release()
            for edge in edges:
                waiting[edge] -= 1
                if not waiting[edge]:
                    ready.append(edge)

    def _accumulate(self, node: Any, gradient: Array) -> None:
        other = self._gradients.get(node)
        self._gradients[node] = gradient if other is None else self._run(_ADD, (other, gradient), None)

    def _visit_operator(self, node: OperatorNode, gradient: Any, edges: Sequence[Any]) -> None:
        derivative = node.derivative
        saved, versions = _unreleased(node.saved, derivative.name)
        if derivative.failure is not None:
            raise MXNetError(f"cannot differentiate {derivative.name}: {derivative.failure}")
        if computed := derivative.computed:
            operator = derivative.operator
            if hasattr(derivative, "held"):
                operator, saved, versions = self._of_graph(derivative, saved, versions, edges)
            elif self._create_graph:
                saved = _relinked(node, saved, edges)
            _check_versions(saved, versions, derivative.name)
            if derivative.results == 1:
                head, heads = gradient, (gradient,)
            else:
                head = next(iter(gradient.values()))
                heads = tuple([gradient.get(index, 0.0) for index in range(derivative.results)])
            out = None
            if self._fills_leaves:
                targets = [self._sole_destination(edges[position]) for position in computed]
                if any(target is not None for target in targets):
                    for index, target in enumerate(targets):
                        if target is None:
                            targets[index] = abi.new_array(derivative.spec(index, head))
                    out = tuple(targets)
            results = self._run(operator, (*heads, *saved), out)
            if type(results) is tuple:
                for position, result in zip(computed, results, strict=True):
                    self._accumulate(edges[position], result)
            else:
                self._accumulate(edges[computed[0]], results)
        for position in derivative.passed:
            self._accumulate(edges[position], gradient)

    def _of_graph(self, program: Any, saved: list[Any], versions: list[Any], edges: Sequence[Any]) -> tuple[Any, ...]:
        """The backward operator of a compiled graph, with the saved values that it takes and their versions."""
        if not self._create_graph:
            return program.operator, saved[: len(program.kept)], versions[: len(program.kept)]
        nodes = dict(zip(program.wanted, edges, strict=True))
        places = [(at, program.held.index(at)) for at in range(program.inputs + program.keys)]
        operands = [bare(saved[place], nodes[at]) if at in nodes else saved[place] for at, place in places]
        return program.retraced, operands, [None if at in program.unread else versions[place] for at, place in places]

    def _sole_destination(self, node: Any) -> Array | None:
        """The `grad` of a leaf that is to be overwritten with just the gradient now being computed."""
        if type(node) is Leaf and node.req == "write" and self._waiting[node] == 1 and node not in self._gradients:
            return node.grad
        return None

    def _visit_python(self, node: PythonNode, gradient: dict[int, Array], edges: Sequence[Any]) -> None:
        function, watched, versions = _unreleased(node.saved, node.name)
        _check_versions(watched, versions, node.name)
        heads = [gradient.get(index) for index in range(len(node.output_specs))]
        for edge, result in zip(edges, node.call(function, heads, self._train_mode), strict=True):
            if result is not None:
                self._accumulate(edge, _final(node.name, result, edges) if self._create_graph else result)


def _fill(leaf: Leaf, gradient: Array | None) -> None:
    grad = leaf.grad
    if leaf.req == "add":
        if gradient is not None:
            submit(_ADD, (grad, gradient), grad)
    elif gradient is not grad:
        submit(STORE, (0 if gradient is None else gradient,), grad)
    leaf.fresh = True


def _unreleased(saved: Any, name: str) -> Any:
    if saved is None:
        raise MXNetError(
            f"cannot differentiate {name}: an earlier backward pass released this part of the graph; "
            "give that pass retain_graph=True"
        )
    return saved


def _check_versions(saved: Sequence[Any], versions: Sequence[int | None], name: str) -> None:
    for index, version in enumerate(versions):
        if version is not None and saved[index]._version != version:
            raise MXNetError(
                f"cannot differentiate {name}: an array of shape {saved[index].shape} that its gradient needs was "
                "changed in place after it was recorded; change a copy, or wait until after backward"
            )


def _relinked(node: OperatorNode, saved: Sequence[Any], edges: Sequence[Any]) -> list[Any]:
    """The saved values, each with the node that it had when it was recorded."""
    derivative = node.derivative
    nodes = dict(zip(derivative.wanted, edges, strict=True))
    for index in range(derivative.results):
        nodes[derivative.inputs + index] = node if derivative.results == 1 else Port(node, index)
    return [bare(x, nodes[slot]) if slot in nodes else x for slot, x in zip(derivative.saved, saved, strict=True)]


def _final(name: str, gradient: Array, edges: Sequence[Any]) -> Array:
    """`gradient`, which Python code computed, in a form that refuses to be differentiated."""

    def refuse(*_: Array) -> None:
        raise MXNetError(f"cannot differentiate the gradient of {name}: it was not recorded")

    return attach(name, [bare(gradient, edge) for edge in edges], [gradient], refuse)[0]
