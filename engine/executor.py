"""A symbol bound to arrays."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from engine._core.handles import Array
from engine._graph import CompiledGraph, layers
from engine._graph.definitions import array_class
from engine._graph.nodes import VARIABLE, Graph, entries_of
from engine._ops.autodiff.backward import BackwardPass
from engine._ops.autodiff.nodes import bare, node_of
from engine._ops.autodiff.tape import GRAD_REQS, STORE, filled, mark
from engine._ops.declare import Op, bind
from engine._ops.errors import OperatorTypeError, OperatorValueError, require_dense
from engine._ops.tracing import Value, assign
from engine._runtime.context import Context, kind_of, usable
from engine._runtime.errors import MXNetError
from engine._runtime.frontend import abi, submit
from engine._runtime.scopes import Scope, recording, training

if TYPE_CHECKING:
    from engine.symbol import Symbol

__all__ = ["Executor"]


def _in_order(what: str, names: Sequence[str], arrays: Any, optional: bool = False) -> list[Any]:
    if arrays is None or isinstance(arrays, Mapping):
        arrays = [(arrays or {}).get(name) for name in names]
    elif len(arrays) != len(names):
        raise OperatorValueError(f"{what} has {len(arrays)} arrays for the {len(names)} inputs {', '.join(names)}")
    for name, array in zip(names, arrays, strict=True):
        if array is None and not optional:
            raise OperatorValueError(f"{what} has no array for {name!r}")
        if array is not None and not isinstance(array, Array):
            raise OperatorTypeError(f"{what}: {name!r} must be an array, not {type(array).__name__}")
    return list(arrays)


def requests_by_name(names: Sequence[str], grad_req: Any) -> dict[str, str]:
    if isinstance(grad_req, str):
        grad_req = [grad_req] * len(names)
    elif isinstance(grad_req, Mapping):
        grad_req = [grad_req.get(name, "null") for name in names]
    if len(grad_req) != len(names) or not set(grad_req) <= set(GRAD_REQS):
        raise OperatorValueError(f"grad_req must be {', '.join(GRAD_REQS)} for each argument, not {grad_req}")
    return dict(zip(names, grad_req, strict=True))


def check_fit(name: str, source: Any, target: Any) -> None:
    if not isinstance(source, (Array, np.ndarray)):
        raise OperatorTypeError(f"{name!r} must be an array or a NumPy array, not {type(source).__name__}")
    if source.shape != target.shape:
        raise OperatorValueError(f"{name!r} has shape {source.shape}, but the graph needs {target.shape}")


def copy_into(name: str, source: Any, target: Any) -> None:
    """Copy an array or a NumPy array, which must have the target's shape."""
    check_fit(name, source, target)
    if isinstance(source, np.ndarray):
        target[...] = source
    elif source is not target:
        kind = target._spec.kind
        if source._spec.kind.array_class is not kind.array_class:
            source = source.as_np_ndarray() if kind.array_class._numpy_semantics else source.as_nd_ndarray()
        submit(STORE, (source,), target)


def _fixed_gammas(graph: Graph) -> list[str]:
    """BatchNorm with `fix_gamma` takes its scale as 1. Training stores that, for other tools that read a checkpoint."""
    fixed = [n for n in graph.nodes if layers.family(n.op) == "BatchNorm" and n.settings.get("fix_gamma", True)]
    uses = Counter(source.name for node in graph.nodes for source, _ in node.inputs)
    return [x.name for node in fixed for x, _ in node.inputs[1:2] if x.op == VARIABLE and uses[x.name] == 1]


def _set_to_one(*arrays: Value) -> None:
    for array in arrays:
        assign(array, 1)


_SET_TO_ONE = bind(Op(_set_to_one, name="fix_gamma", own_dtype=True), {})


class Executor:
    """Runs a graph over fixed arrays. Get one from `Symbol.bind` or `Symbol.simple_bind`.

    `arg_arrays`, `grad_arrays`, `aux_arrays` and `outputs` list the arrays, and `arg_dict`, `grad_dict`, `aux_dict` and
    `output_dict` have them by name. They stay the same arrays from call to call.
    """

    def __init__(
        self, symbol: Symbol, ctx: Context | None, args: Any, grads: Any, grad_req: Any, aux: Any, inference: Any = None
    ) -> None:
        """`inference` is the one from which the caller made the arrays. It saves another, if they agree with it."""
        self._symbol, self._ctx = symbol, usable(ctx)
        names, states = symbol.list_arguments(), symbol.list_auxiliary_states()
        self.arg_arrays = _in_order("args", names, args)
        self.grad_arrays = _in_order("args_grad", names, grads, optional=True)
        self.aux_arrays = _in_order("aux_states", states, aux)
        self.arg_dict = dict(zip(names, self.arg_arrays, strict=True))
        self.grad_dict = dict(zip(names, self.grad_arrays, strict=True))
        self.aux_dict = dict(zip(states, self.aux_arrays, strict=True))
        self._grad_req = {
            k: "null" if self.grad_dict[k] is None else r for k, r in requests_by_name(names, grad_req).items()
        }

        arrays = self.arg_dict | self.aux_dict
        # Views with marks of their own leave the caller's arrays off the tape.
        views = {name: bare(array) for name, array in arrays.items()}
        for name, req in self._grad_req.items():
            try:
                mark(views[name], self.grad_dict[name], req)
            except MXNetError as error:
                raise OperatorValueError(f"args_grad: {name!r}: {error}") from None
        self._inputs = [views[name] for name in symbol.list_inputs()]
        self._unit_scales = tuple({name: arrays[name] for name in _fixed_gammas(symbol._graph)}.values())
        self._compiled = symbol._compiled
        self._heads: list[Any] | None = None  # the outputs of the last forward pass, if that was recorded
        self._monitor: tuple[Callable[[str, Any], Any], CompiledGraph, list[str]] | None = None

        shapes, dtypes = {k: x.shape for k, x in arrays.items()}, {k: x._spec.kind.dtype for k, x in arrays.items()}
        if inference is None or (inference.shapes, inference.dtypes) != (shapes, dtypes):
            inference = symbol._infer(shapes, dtypes)
        if empty := inference.unknown:
            raise OperatorValueError(f"{empty[0]!r} has a length of 0, which needs NumPy mode: see npx.set_np")
        kind: Any = type(self._inputs[0]) if arrays else array_class(symbol._numpy_semantics)
        values = [inference.values[entry] for entry in symbol._outputs]
        self.outputs: list[Any] = [filled(kind_of(y.dtype, self._ctx, kind).spec(y.shape), 0) for y in values]
        self.output_dict = dict(zip(symbol.list_outputs(), self.outputs, strict=True))

    def forward(self, is_train: bool = False, **kwargs: Any) -> list[Any]:
        """Copy these arrays into the arguments of their names, run the graph, and return `outputs`."""
        for name, array in kwargs.items():
            if name not in self.arg_dict:
                raise OperatorTypeError(f"there is no argument {name!r}; there are {', '.join(self.arg_dict)}")
            copy_into(name, array, self.arg_dict[name])
        self._run(bool(is_train), bool(is_train))
        return self.outputs

    def _run(self, train_mode: bool, record: bool) -> None:
        self._heads = None  # first, so that the last pass's saved values and this one's never coexist
        if train_mode and self._unit_scales:
            submit(_SET_TO_ONE, self._unit_scales, None)
        with Scope((recording, record), (training, train_mode)):
            if self._monitor is None:
                heads = self._compiled(*self._inputs, out=self.outputs)
            else:
                heads = self._run_monitored(*self._monitor)
        self._heads = heads if record else None
        if self._compiled.is_cut:
            self._follow_shapes(heads)

    def _follow_shapes(self, heads: list[Any]) -> None:
        """An output whose shape depends on the data is a new array whenever that shape changes."""
        for position, (name, head) in enumerate(zip(self._symbol.list_outputs(), heads, strict=True)):
            if head.shape != self.outputs[position].shape:
                self.outputs[position] = self.output_dict[name] = bare(head)

    def _run_monitored(self, callback: Callable[[str, Any], Any], graph: CompiledGraph, names: list[str]) -> list[Any]:
        results = graph(*self._inputs)
        with Scope((recording, False)):
            for result, output in zip(results, self.outputs, strict=False):
                submit(STORE, (result,), output)
            for name, result in zip(names, results[len(self.outputs) :], strict=True):
                callback(name, bare(result))
        return results[: len(self.outputs)]

    def backward(self, out_grads: Any = None, is_train: bool = True) -> None:
        """Fill `grad_arrays`, given the outputs' gradients: an array, a list or a dict by name. They default to ones.

        A loss layer such as SoftmaxOutput needs none. After a forward pass that was not for training, this runs that
        pass again, to have its intermediate values.
        """
        if self._heads is None:
            self._run(False, True)
        assert self._heads is not None
        if isinstance(out_grads, Array):
            out_grads = [out_grads]
        if isinstance(out_grads, (list, tuple)):
            out_grads = [*out_grads, *[None] * (len(self.outputs) - len(out_grads))]
        gradients = _in_order("out_grads", self._symbol.list_outputs(), out_grads, True) if out_grads else None
        heads = [position for position, head in enumerate(self._heads) if node_of(head)]
        BackwardPass(True, False, bool(is_train)).into_leaves(
            [self._heads[at] for at in heads], [gradients[at] if gradients else None for at in heads]
        )

    def copy_params_from(
        self,
        arg_params: Mapping[str, Any],
        aux_params: Mapping[str, Any] | None = None,
        allow_extra_params: bool = False,
    ) -> None:
        """Copy values into the arguments and auxiliary states of their names."""
        for given, own, what in ((arg_params, self.arg_dict, "argument"), (aux_params, self.aux_dict, "state")):
            for name, array in (given or {}).items():
                if name in own:
                    copy_into(name, array, own[name])
                elif not allow_extra_params:
                    raise OperatorValueError(f"the graph has no {what} named {name!r}")

    def reshape(self, partial_shaping: bool = False, allow_up_sizing: bool = False, **kwargs: Any) -> Executor:
        """An Executor for inputs of these shapes, which shares this one's memory.

        `partial_shaping` lets the shapes of other arguments change too, and `allow_up_sizing` lets arrays grow, which
        makes them new ones.
        """
        arrays = self.arg_dict | self.aux_dict
        inference = self._symbol._infer(self._symbol._by_name("shapes", (), kwargs, True), {})
        if unknown := inference.unknown:
            inference = self._symbol._infer({name: arrays[name].shape for name in unknown} | kwargs, {})

        def fitted(name: str, array: Any) -> Any:
            shape = inference.shapes[name]
            if array is None or array.shape == shape:
                return array
            if name not in kwargs and not partial_shaping:
                raise OperatorValueError(f"{name!r} would change from {array.shape} to {shape}: set partial_shaping")
            spec = array._spec.kind.spec(shape)
            if spec.size <= array.size:
                return abi.view(array, spec, 0)
            if not allow_up_sizing:
                raise OperatorValueError(f"{name!r} would grow from {array.shape} to {shape}: set allow_up_sizing")
            return filled(spec, 0)

        args, grads, aux = [
            {name: fitted(name, array) for name, array in group.items()}
            for group in (self.arg_dict, self.grad_dict, self.aux_dict)
        ]
        return Executor(self._symbol, self._ctx, args, grads, self._grad_req, aux, inference)

    def set_monitor_callback(self, callback: Callable[[str, Any], Any], monitor_all: bool = False) -> None:
        """Have each forward pass call `callback(name, array)` for every operator's outputs, or also for variables."""
        graph = self._symbol._graph
        entries = [y for node in graph.nodes if monitor_all or node.op != VARIABLE for y in entries_of(node)]
        names = [node.output_name(index) for node, index in entries]
        self._monitor = callback, CompiledGraph(Graph([*graph.outputs, *entries])), names

    def debug_str(self) -> str:
        """The graph as text."""
        return self._symbol.debug_str()


def allocate(
    symbol: Symbol,
    ctx: Context,
    shapes: Mapping[str, Any],
    dtypes: Mapping[str, Any],
    stypes: Mapping[str, str],
    grad_req: Any,
    shared: Executor | None = None,
    shared_names: Sequence[str] | None = None,
    pool: dict[str, Any] | None = None,
) -> Executor:
    """`Symbol.simple_bind`."""
    for stype in stypes.values():
        require_dense(stype)
    inference = symbol._infer(shapes, symbol._by_name("dtypes", (), dtypes, strict=False))
    if unknown := inference.unknown:
        raise OperatorValueError(f"cannot infer the shapes of {', '.join(unknown[:10])} from {dict(shapes)}")
    kind = array_class(symbol._numpy_semantics)

    def array(name: str, borrowed: Any) -> Any:
        spec = kind_of(inference.dtypes[name], usable(ctx), kind).spec(inference.shapes[name] or ())
        if borrowed is not None and borrowed.shape != spec.shape:
            raise OperatorValueError(f"{name!r} has shape {borrowed.shape}, but the graph now needs {spec.shape}")
        return filled(spec, 0) if borrowed is None else borrowed

    requests, borrowed = requests_by_name(symbol.list_arguments(), grad_req), set(shared_names or ())
    args, grads = {}, {}
    for name, req in requests.items():
        lender = shared if name in borrowed else None
        pooled = (pool or {}).get(name)
        fits = pooled is not None and (pooled.shape, pooled.dtype) == (inference.shapes[name], inference.dtypes[name])
        args[name] = array(name, lender.arg_dict.get(name) if lender else pooled if fits else None)
        if req != "null":
            grads[name] = array(name, lender and lender.grad_dict.get(name))
        if pool is not None and not lender:
            pool[name] = args[name]
    aux = {name: array(name, shared and shared.aux_dict.get(name)) for name in symbol.list_auxiliary_states()}
    return Executor(symbol, ctx, args, grads, requests, aux, inference)
