"""HybridBlock: a block whose computation can run on arrays, or be traced with Symbols and compiled."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from engine import ndarray, symbol
from engine._core.handles import Array
from engine._formats.files import PathLike
from engine._graph import CompiledGraph
from engine._runtime.errors import MXNetError
from engine._runtime.scopes import Scope, numpy_arrays, numpy_shapes
from engine.gluon import _checkpoints
from engine.gluon._turns import in_turn
from engine.gluon.block.base import Block
from engine.gluon.block.nesting import _flatten, _regroup, first_leaf, leaves_of, like
from engine.gluon.parameter import Parameter, place_of
from engine.symbol import Symbol

# Arguments of `hybridize` that tell MXNet how to run its graph. A plan here is always static and one push.
_SPEED_HINTS = ("clear", "static_alloc", "static_shape", "inline_limit", "forward_bulk_size", "backward_bulk_size")


class Trace:
    """A block's graph, for one nesting of its inputs."""

    def __init__(self, block: HybridBlock, inputs: list[Any], in_format: Any, outputs: Any) -> None:
        leaves, self.out_format = _flatten(outputs, "outputs")
        present = [leaf for leaf in leaves if leaf is not None]
        if not present or not all(isinstance(leaf, Symbol) for leaf in present):
            raise TypeError(f"hybrid_forward of {block.name} must return Symbols when it is given Symbols")
        self.inputs, self.in_format = inputs, in_format
        self.symbol = present[0] if len(present) == 1 else symbol.Group(present)
        # Where the flat results have a None.
        counts = [1 if leaf is None else len(leaf) for leaf in leaves]
        self.gaps = [sum(counts[:index]) for index, leaf in enumerate(leaves) if leaf is None]

        positions = {each.name: index for index, each in enumerate(inputs)}
        known = {each.name: each for _, below in block._walk() for each in below._reg_params.values()}
        known.update({each.name: each for each in block.collect_params().values()})
        names = self.symbol.list_inputs()
        if unknown := [name for name in names if name not in positions and name not in known]:
            raise MXNetError(f"the graph of {block.name} uses {unknown}, which are neither its inputs nor parameters")
        self.parameters = [known[name] for name in names if name not in positions]
        # (place among the graph's inputs, place among the block's), in rising order
        self.data_places = [(place, positions[name]) for place, name in enumerate(names) if name in positions]
        self.graph = CompiledGraph(self.symbol)

    def run(self, arrays: Sequence[Any], out_format: Any) -> Any:
        first = arrays[0]
        place = place_of(first._spec.kind.context)
        try:
            operands = [parameter._data[parameter._placed[place]] for parameter in self.parameters]
            ready = not operands or type(operands[0]) is type(first)
        except KeyError:
            ready = False
        if not ready:
            if any(parameter._deferred_init for parameter in self.parameters):
                in_turn(lambda: self._finish_parameters(arrays))
            operands = [parameter._data_like(first) for parameter in self.parameters]
        for place, position in self.data_places:
            operands.insert(place, arrays[position])
        results = self.graph(*operands)
        if out_format == 0:
            return results[0]
        results = list(results)
        for gap in self.gaps:
            results.insert(gap, None)
        return _regroup(results, out_format)

    def _finish_parameters(self, arrays: Sequence[Any]) -> None:
        if not all(parameter._has_shape() for parameter in self.parameters):
            self.infer_shapes(arrays)
        for parameter in self.parameters:
            parameter._finish_deferred_init(type(arrays[0]))

    def _inferred(self, infer: Any, known: dict[str, Any]) -> dict[str, Any]:
        used = set(self.symbol.list_inputs())
        arguments, _, states = infer(**{name: value for name, value in known.items() if name in used})
        names = self.symbol.list_arguments() + self.symbol.list_auxiliary_states()
        return dict(zip(names, [*(arguments or ()), *(states or ())], strict=False))

    def infer_shapes(self, arrays: Sequence[Any]) -> None:
        known = {each.name: each.shape for each in self.parameters if each._has_shape()}
        known.update({each.name: array.shape for each, array in zip(self.inputs, arrays, strict=True)})
        shapes = self._inferred(self.symbol.infer_shape_partial, known)
        for parameter in self.parameters:
            if shapes.get(parameter.name):
                parameter.shape = shapes[parameter.name]

    def infer_types(self, arrays: Sequence[Any]) -> None:
        known = {each.name: array.dtype for each, array in zip(self.inputs, arrays, strict=True)}
        dtypes = self._inferred(self.symbol.infer_type, known)
        for parameter in self.parameters:
            if np.dtype(dtypes.get(parameter.name) or parameter.dtype) != np.dtype(parameter.dtype):
                parameter.cast(dtypes[parameter.name])


class HybridBlock(Block):
    """A block that defines `hybrid_forward(F, x, ...)`, and is given its own parameters there by attribute name.

    `F` is `nd`, and the inputs are arrays, until `hybridize` is called. Then it runs once with `sym` and Symbols, and
    the resulting graph serves every later call. All children must be HybridBlocks.

    A subclass may define `forward` instead, as in MXNet 2. That method always runs on arrays, and `hybridize` compiles
    the blocks below it.
    """

    def __init__(self, prefix: str | None = None, params: Any = None) -> None:
        super().__init__(prefix, params)
        self._active = False
        self._flags: list[tuple[str, Any]] = []
        self._clear_cached_op()

    def _clear_cached_op(self) -> None:
        self._traces: dict[Any, Trace | None] = {}  # None: there is a block below that cannot be traced
        self._latest: Trace | None = None
        self._untraced: tuple[Any, ...] | None = None  # the arguments of `_traced`, for a block that ran uncompiled
        self._in_format: Any = None
        self._out_format: Any = None

    @property
    def _cached_graph(self) -> tuple[Any, ...]:
        """The input Symbols and the output Symbol of the newest graph."""
        return () if self._latest is None else (self._latest.inputs, self._latest.symbol)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_traces": {}, "_latest": None}

    def register_child(self, block: Block, name: str | None = None) -> None:
        if isinstance(block, Block) and not isinstance(block, HybridBlock):
            raise ValueError(
                f"the children of a HybridBlock must be HybridBlocks, but {block.name} is a {type(block).__name__}; "
                "use HybridSequential in place of Sequential"
            )
        super().register_child(block, name)
        self._clear_cached_op()

    def _register_parameter(self, name: str, parameter: Parameter) -> None:
        super()._register_parameter(name, parameter)
        if not self._is_traceable() and type(self).infer_shape is not HybridBlock.infer_shape:
            self._forward_pre_hooks["shapes"] = _complete_parameters
        self._clear_cached_op()

    def hybridize(self, active: bool = True, *options: Any, **kwargs: Any) -> None:
        """Turn compilation on or off, and forget any graph. MXNet's `static_alloc` and the like are only hints."""
        names = ("backend", *_SPEED_HINTS)
        if len(options) > len(names):
            raise TypeError(f"hybridize takes at most {1 + len(names)} arguments, not {1 + len(options)}")
        kwargs |= zip(names, options, strict=False)
        if (backend := kwargs.pop("backend", None)) is not None:
            raise MXNetError(f"engine has no graph backends, so it cannot use {backend!r}")
        if unknown := kwargs.keys() - _SPEED_HINTS:
            raise TypeError(f"hybridize does not take {', '.join(sorted(unknown))}")
        self._active, self._flags = active, list(kwargs.items())
        self._clear_cached_op()
        self._forward_pre_hooks.pop("inputs", None)
        if active and not all(block._is_traceable() for _, block in self._walk()):
            self._forward_pre_hooks["inputs"] = _note_inputs
        super().hybridize(active, **kwargs)

    def optimize_for(self, x: Any, *args: Any, backend: str | None = None, **kwargs: Any) -> None:
        """Hybridize, and compile for these inputs now."""
        self.hybridize(True, backend=backend, **kwargs)
        self(x, *args)

    def cast(self, dtype: Any) -> None:
        self._clear_cached_op()
        super().cast(dtype)

    # ---- Running

    def hybrid_forward(self, *args: Any, **kwargs: Any) -> Any:
        """Define this as `hybrid_forward(F, x, ...)`, which computes the outputs with the operators in `F`."""
        raise NotImplementedError(f"{type(self).__name__} must define hybrid_forward or forward")

    def forward(self, x: Any, *args: Any) -> Any:
        first = x if isinstance(x, Array) else first_leaf((x, *args))
        if not isinstance(first, Array):
            return self._forward_symbols(first, x, *args)
        if self._active:
            trace = self._traces.get(type(x)) if first is x and not args else None
            if trace is not None:
                return trace.run((x,), trace.out_format)
            trace, arrays = self._trace_for((x, *args))
            if trace is not None:
                return trace.run(arrays, trace.out_format)
        if not self._reg_params:
            return self.hybrid_forward(ndarray, x, *args)
        place, params = place_of(first._spec.kind.context), {}
        for name, parameter in self._reg_params.items():
            position = parameter._placed.get(place)
            params[name] = array = None if position is None else parameter._data[position]
            if type(array) is not type(first):
                self._finish_own_parameters(first, (x, *args))
                params[name] = parameter._data_like(first)
        return self.hybrid_forward(ndarray, x, *args, **params)

    def _forward_symbols(self, first: Any, *args: Any) -> Any:
        if first is None:
            kinds = ", ".join(f"{type(each).__module__}.{type(each).__name__}" for each in args)
            raise TypeError(f"{self.name} needs an array or a Symbol among its inputs, but got {kinds}")
        params = {name: like(first, parameter.var()) for name, parameter in self._reg_params.items()}
        with self.name_scope():
            return like(first, self.hybrid_forward(symbol, *args, **params))

    def _finish_own_parameters(self, first: Any, args: tuple[Any, ...]) -> None:
        def finish() -> None:
            waiting = [parameter for parameter in self.params.values() if parameter._deferred_init]
            waiting += [parameter for parameter in self._reg_params.values() if parameter._deferred_init]
            if not all(parameter._has_shape() for parameter in waiting):
                self.infer_shape(*args)
            for parameter in waiting:
                parameter._finish_deferred_init(type(first))

        if any(parameter._deferred_init for parameter in self._reg_params.values()):
            in_turn(finish)

    def _trace_for(self, args: tuple[Any, ...]) -> tuple[Trace | None, Sequence[Any]]:
        """The graph for inputs nested like these, and the arrays among them."""
        arrays: Sequence[Any] = args
        key: Any = tuple(map(type, args))
        if not all(isinstance(each, Array) for each in args):
            leaves, form = _flatten(args, "inputs")
            arrays = [leaf for leaf in leaves if leaf is not None]
            key = type(arrays[0]), repr(form)
        elif len(args) == 1:
            key = key[0]
        traces = self._traces

        def build() -> None:
            if key not in traces:
                traceable = all(block._is_traceable() for _, block in self._walk())
                traces[key] = self._adopt(self._new_trace(args)) if traceable else None

        if key not in traces:
            in_turn(build)
        return traces[key], arrays

    def _is_traceable(self) -> bool:
        cls = type(self)
        return cls.hybrid_forward is not HybridBlock.hybrid_forward or cls.forward is HybridBlock.forward

    def _adopt(self, trace: Trace) -> Trace:
        self._latest, self._in_format, self._out_format = trace, trace.in_format, trace.out_format
        return trace

    def _new_trace(self, args: tuple[Any, ...]) -> Trace:
        leaves, form = _flatten(args, "inputs")
        arrays = [leaf for leaf in leaves if leaf is not None]
        if not all(isinstance(leaf, Array) for leaf in arrays):
            raise TypeError(f"the inputs of {self.name} mix arrays and Symbols")
        return self._traced(leaves, form, arrays[0]._numpy_semantics)

    def _traced(self, leaves: Sequence[Any], form: Any, numpy_semantics: bool) -> Trace:
        count = sum(leaf is not None for leaf in leaves)
        inputs = [symbol.var("data" if count == 1 else f"data{index}") for index in range(count)]
        inputs = [each.as_np_ndarray() for each in inputs] if numpy_semantics else inputs
        stand_ins = iter(inputs)
        nested = _regroup([None if leaf is None else next(stand_ins) for leaf in leaves], form)
        with Scope((numpy_arrays, numpy_semantics), (numpy_shapes, numpy_semantics or numpy_shapes.get())):
            outputs = self._forward_symbols(inputs[0], *nested) if self._is_traceable() else self.forward(*nested)
            return Trace(self, inputs, form, outputs)

    def infer_shape(self, *args: Any) -> None:
        """Complete the parameters' shapes for these inputs, from the graph. A subclass may set them itself instead."""
        self._new_trace(args).infer_shapes(leaves_of(args))

    def infer_type(self, *args: Any) -> None:
        """Give the parameters the dtypes that go with these inputs."""
        self._new_trace(args).infer_types(leaves_of(args))

    def export(self, path: PathLike, epoch: int = 0, remove_amp_cast: bool = True) -> tuple[str, str]:
        """Write `path-symbol.json` and `path-0000.params`, for `SymbolBlock.imports` or Module. Returns both names.

        The block must have run since `hybridize`. Its input is called `data`, or they are `data0`, `data1` and so on.
        """
        trace = self._latest
        if trace is None and self._untraced:
            try:
                trace = self._traced(*self._untraced)
            except Exception as error:
                eager = next(type(block).__name__ for _, block in self._walk() if not block._is_traceable())
                raise MXNetError(
                    f"cannot export {self.name}: {eager} defines forward, which needs arrays; define hybrid_forward"
                ) from error
        if trace is None:
            raise MXNetError(f"cannot export {self.name} yet: call hybridize(), and then run it once on arrays alone")
        states = set(trace.symbol.list_auxiliary_states())
        graph_file, values_file = f"{os.fspath(path)}-symbol.json", f"{os.fspath(path)}-{epoch:04d}.params"
        named = {f"{'aux' if each.name in states else 'arg'}:{each.name}": each for each in trace.parameters}
        _checkpoints.save(values_file, named)
        trace.symbol.save(graph_file, remove_amp_cast=remove_amp_cast)
        return graph_file, values_file


def _note_inputs(block: HybridBlock, args: tuple[Any, ...]) -> None:
    """A hook for a block that cannot be compiled, so that `export` knows what Symbols to try on it."""
    first: Any = first_leaf(args)
    if block._untraced is None and hasattr(first, "_spec"):
        with suppress(ValueError):  # other values than arrays, which no graph can take
            leaves, form = _flatten(args, "inputs")
            block._untraced = [None if leaf is None else True for leaf in leaves], form, first._numpy_semantics


def _complete_parameters(block: HybridBlock, args: tuple[Any, ...]) -> None:
    """A hook for a block that has its own `forward`, and an `infer_shape` that MXNet 2 would call before that."""
    block._finish_own_parameters(first_leaf(args), args)
