"""The Symbol class."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

from engine._formats.files import replacing
from engine._formats.params import NUMBERED_DTYPES
from engine._graph import jsonfile
from engine._graph.attributes import PLAIN_NOTES, canonical_key, encode, is_note
from engine._graph.compiled import CompiledGraph
from engine._graph.definitions import array_class
from engine._graph.inference import Inference, infer_dtypes
from engine._graph.nodes import VARIABLE, Entry, Graph, Node, entries_of
from engine._ops.dtypes import as_dtype
from engine._ops.errors import OperatorValueError, require_dense
from engine._ops.shapes import as_shape
from engine._runtime import lazy
from engine._runtime.context import Context
from engine._runtime.scopes import numpy_shapes
from engine.base import NotImplementedForSymbol
from engine.symbol.nodes import CLASSES, Outputs, binary, notes, sole_entry
from engine.symbol.spelling import spelled

if TYPE_CHECKING:
    from engine.executor import Executor

Inferred = tuple[Any, Any, Any]  # for the arguments, the outputs and the auxiliary states


def _forward(kind: str) -> Callable[[Symbol, Any], Any]:
    return lambda self, other: binary(kind, self, other)


def _reflected(kind: str) -> Callable[[Symbol, Any], Any]:
    return lambda self, other: binary(kind, other, self)


def _with_inplace(name: str) -> Callable[..., Any]:
    """A method whose twin for arrays can be asked for a view. A graph chooses its views itself."""

    def method(self: Symbol, *args: Any, inplace: bool = False, **kwargs: Any) -> Any:
        return self.__getattr__(name)(*args, **kwargs)

    method.__name__, method.__doc__ = name, f"`sym.{name}`."
    return method


class _NoElements(NotImplementedForSymbol, TypeError):
    pass


def _refused(name: str) -> Callable[..., Any]:
    def method(self: Symbol, *args: Any) -> Any:
        raise _NoElements(method, None, *args)

    method.__name__, method.__doc__ = name, "Only an array can do this."
    return method


class Symbol(Outputs):
    """One or more outputs of a graph. Start from `var`, and apply mx.nd's operators, methods and arithmetic."""

    __slots__ = ("_cached", "_runner")
    _numpy_semantics: ClassVar[bool] = False
    __array_priority__ = 1000.0  # NumPy's operators then leave mixed expressions to ours

    def __init__(self, outputs: Iterable[Entry]) -> None:
        self._outputs = tuple(outputs)
        self._cached: Graph | None = None
        self._runner: CompiledGraph | None = None

    @property
    def _graph(self) -> Graph:
        if self._cached is None:
            self._cached = Graph(self._outputs)
        return self._cached

    @property
    def _compiled(self) -> CompiledGraph:
        """Shared by its executors, so that binding it again compiles nothing again."""
        if self._runner is None or self._runner.graph is not self._graph:
            self._runner = CompiledGraph(self)
        return self._runner

    @property
    def _sole_node(self) -> Node | None:
        nodes = {node for node, _ in self._outputs}
        return nodes.pop() if len(nodes) == 1 else None

    # ---- Structure

    @property
    def name(self) -> str | None:
        """The name of its node, or None for a group."""
        node = self._sole_node
        return node.name if node else None

    def list_inputs(self) -> list[str]:
        """The names of all variables: arguments and auxiliary states."""
        return list(self._graph.variables)

    def list_arguments(self) -> list[str]:
        """The names of the variables that the graph only reads."""
        return [name for name in self._graph.variables if name not in self._graph.auxiliary]

    def list_auxiliary_states(self) -> list[str]:
        """The names of the variables that the graph updates, such as BatchNorm's moving statistics."""
        return [name for name in self._graph.variables if name in self._graph.auxiliary]

    def list_outputs(self) -> list[str]:
        """The names of the outputs."""
        return [node.output_name(index) for node, index in self._outputs]

    def get_internals(self) -> Symbol:
        """A group of every variable and every operator's outputs."""
        return Symbol([entry for node in self._graph.nodes for entry in entries_of(node)])

    def get_children(self) -> Symbol | None:
        """A group of the inputs of its own nodes, or None for a variable."""
        children = [entry for node in dict.fromkeys(node for node, _ in self._outputs) for entry in node.inputs]
        return Symbol(children) if children else None

    def __len__(self) -> int:
        return len(self._outputs)

    def __iter__(self) -> Iterator[Self]:
        return map(type(self), zip(self._outputs))

    def __getitem__(self, index: Any) -> Any:
        """An output by its position or its name, or a group for a slice."""
        if isinstance(index, str):
            names = self.list_outputs()
            if names.count(index) != 1:
                raise ValueError(f"{names.count(index) or 'no'} outputs are named {index!r}")
            index = names.index(index)
        if isinstance(index, slice):
            return type(self)(self._outputs[index])
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no output {index} among {len(self)}")
        return type(self)([self._outputs[index]])

    def __call__(self, *args: Symbol, name: str | None = None, **kwargs: Symbol) -> Self:
        """A copy in which symbols take the place of variables: by position among the arguments, or by name."""
        result = type(self)(self._outputs)
        result._compose(*args, name=name, **kwargs)
        return result

    def _compose(self, *args: Symbol, name: str | None = None, **kwargs: Symbol) -> None:
        if args and kwargs:
            raise TypeError("give the symbols either by position or by name, not both")
        given = self._by_name("symbols", args, kwargs, strict=True)
        changed = self._graph.substituted({key: sole_entry(value, key) for key, value in given.items()})
        self._outputs, self._cached = tuple([changed[entry] for entry in self._outputs]), None
        if name is not None:
            self._replace_node(name, {})

    def _replace_node(self, name: str | None, attributes: Mapping[str, str]) -> None:
        node = self._sole_node
        if node is None:
            raise OperatorValueError("a group has no name or attributes of its own")
        node = Node(node.op, name or node.name, {**node.attributes, **attributes}, node.inputs, node.subgraphs)
        self._outputs, self._cached = tuple([(node, index) for _, index in self._outputs]), None

    def _by_name(self, what: str, args: Sequence[Any], kwargs: Mapping[str, Any], strict: bool) -> dict[str, Any]:
        if args and kwargs:
            raise ValueError(f"give the {what} either by position or by name, not both")
        arguments = self.list_arguments()
        if len(args) > len(arguments):
            raise OperatorValueError(f"there are {len(args)} {what} for {len(arguments)} arguments")
        if strict and (unknown := [key for key in kwargs if key not in self._graph.variables]):
            raise OperatorValueError(f"there is no input named {unknown[0]!r}; the inputs are {self.list_inputs()}")
        given = dict(zip(arguments, args, strict=False)) | dict(kwargs)
        return {key: value for key, value in given.items() if value is not None and key in self._graph.variables}

    # ---- Attributes

    def attr(self, key: str) -> str | None:
        """One attribute of its node, or None. "name" and "op_name" give its own name and its operator's."""
        node = self._sole_node
        return {**node.attributes, "name": node.name, "op_name": node.op}.get(canonical_key(key)) if node else None

    def list_attr(self, recursive: bool = False) -> dict[str, str]:
        """The attributes of its node."""
        if recursive:
            raise DeprecationWarning("list_attr(recursive=True) is gone; use attr_dict()")
        node = self._sole_node
        return _with_plain_notes(node.attributes) if node else {}

    def attr_dict(self) -> dict[str, dict[str, str]]:
        """The attributes of every node that has any, by its name."""
        return {node.name: _with_plain_notes(node.attributes) for node in self._graph.nodes if node.attributes}

    def _set_attr(self, **kwargs: str) -> None:
        """Nodes never change, so symbols that were already built on this one keep the old attributes."""
        self._replace_node(None, {canonical_key(key): str(value) for key, value in kwargs.items()})

    # ---- Inference

    def infer_shape(self, *args: Any, **kwargs: Any) -> Inferred:
        """The shapes of the arguments, outputs and auxiliary states, given some arguments' by position or by name.

        If those do not settle all, it warns and returns three Nones.
        """
        inference = self._infer(self._by_name("shapes", args, kwargs, strict=True), {})
        if unknown := inference.unknown:
            warnings.warn(f"cannot infer the shapes of {', '.join(unknown[:10])}; give more shapes", stacklevel=2)
            return None, None, None
        return self._inferred_shapes(inference)

    def infer_shape_partial(self, *args: Any, **kwargs: Any) -> Inferred:
        """Like `infer_shape`, but an unknown shape is () and an unknown length 0; in NumPy mode, None and -1."""
        return self._inferred_shapes(self._infer(self._by_name("shapes", args, kwargs, strict=True), {}))

    def _infer(self, shapes: Mapping[str, Any], dtypes: Mapping[str, Any]) -> Inference:
        shapes = {name: as_shape(shape) for name, shape in shapes.items()}
        if wrong := {name: shape for name, shape in shapes.items() if min(shape, default=0) < -1}:
            raise OperatorValueError(f"a shape cannot have negative lengths, got {wrong}")
        return Inference(self._graph, shapes, {key: as_dtype(x) for key, x in dtypes.items()}, self._numpy_semantics)

    def _inferred_shapes(self, inference: Inference) -> Inferred:
        def shown(shape: Any) -> Any:
            if self._numpy_semantics or numpy_shapes.get():
                return shape
            return tuple([max(length, 0) for length in shape or ()])

        outputs = [inference.shape_of(entry) for entry in self._outputs]
        return self._sorted_out({name: shown(x) for name, x in inference.shapes.items()}, list(map(shown, outputs)))

    def _sorted_out(self, variables: Mapping[str, Any], outputs: list[Any]) -> Inferred:
        arguments, states = self.list_arguments(), self.list_auxiliary_states()
        return [variables[name] for name in arguments], outputs, [variables[name] for name in states]

    def infer_type(self, *args: Any, **kwargs: Any) -> Inferred:
        """The dtypes of the arguments, outputs and auxiliary states, or three Nones if any stays unknown."""
        found = self.infer_type_partial(*args, **kwargs)
        return (None, None, None) if any(dtype is None for group in found for dtype in group) else found

    def infer_type_partial(self, *args: Any, **kwargs: Any) -> Inferred:
        """Like `infer_type`, with None for each unknown dtype."""
        known = {name: as_dtype(dtype) for name, dtype in self._by_name("dtypes", args, kwargs, strict=True).items()}
        variables, entries = infer_dtypes(self._graph, known)
        types = {name: getattr(dtype, "type", None) for name, dtype in variables.items()}
        return self._sorted_out(types, [getattr(entries[entry], "type", None) for entry in self._outputs])

    # ---- Running

    def bind(
        self,
        ctx: Context,
        args: Any,
        args_grad: Any = None,
        grad_req: Any = "write",
        aux_states: Any = None,
        group2ctx: Mapping[str, Context] | None = None,
        shared_exec: Executor | None = None,
    ) -> Executor:
        """An Executor over these arrays, each set of which is a list in the graph's order or a dict by name.

        `grad_req` is "write", "add" or "null", or a list or dict of those. An argument without an array in `args_grad`
        gets no gradient. `group2ctx` and `shared_exec` are hints: all CPU contexts share one pool of memory.
        """
        return lazy.load("engine.executor").Executor(self, ctx, args, args_grad, grad_req, aux_states)

    def simple_bind(
        self,
        ctx: Context,
        grad_req: Any = "write",
        type_dict: Mapping[str, Any] | None = None,
        stype_dict: Mapping[str, str] | None = None,
        group2ctx: Mapping[str, Context] | None = None,
        shared_arg_names: Sequence[str] | None = None,
        shared_exec: Executor | None = None,
        shared_buffer: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> Executor:
        """An Executor over new arrays of zeros, whose shapes follow from those given by name.

        The `shared_arg_names`, their gradients and the auxiliary states are the arrays of `shared_exec`. Other
        arguments are taken from `shared_buffer` if they fit, and are left there.
        """
        shapes = self._by_name("shapes", (), kwargs, strict=False)
        return lazy.load("engine.executor").allocate(
            self, ctx, shapes, type_dict or {}, stype_dict or {}, grad_req, shared_exec, shared_arg_names, shared_buffer
        )

    def eval(self, ctx: Context | None = None, **kwargs: Any) -> list[Any]:
        """The outputs for these arrays, by their variables' names."""
        states = {name: kwargs[name] for name in self.list_auxiliary_states() if name in kwargs}
        return self.bind(ctx, kwargs, aux_states=states).forward()  # type: ignore[arg-type]

    # ---- Saving

    def tojson(self, remove_amp_cast: bool = True) -> str:
        """The graph as the text of a symbol.json, which MXNet 1.9.1 reads."""
        graph = self._graph.without("amp_cast", "amp_multicast") if remove_amp_cast else self._graph
        return jsonfile.dumps(graph, self._numpy_semantics)

    def save(self, fname: str | PathLike[str], remove_amp_cast: bool = True) -> None:
        """Write `tojson()` to a file."""
        with replacing(fname) as file:
            file.write(self.tojson(remove_amp_cast).encode())

    def debug_str(self) -> str:
        """The graph as text, a node to a line."""
        lines = []
        for node in self._graph.nodes:
            inputs = [source.output_name(index) for source, index in node.inputs]
            arguments = ", ".join(inputs + [f"{key}={text}" for key, text in node.attributes.items()])
            lines.append(f"{node.name} = {'var' if node.op == VARIABLE else node.op}({arguments})")
        return "\n".join([*lines, f"outputs: {', '.join(self.list_outputs())}"])

    def __getstate__(self) -> dict[str, str]:
        return {"handle": self.tojson(False)}  # as MXNet pickles it

    def __setstate__(self, state: dict[str, str]) -> None:
        Symbol.__init__(self, jsonfile.loads(state["handle"]).outputs)

    def __copy__(self) -> Self:
        return type(self)(self._outputs)

    def __deepcopy__(self, memo: Any) -> Self:
        return type(self)(self._outputs)

    def __repr__(self) -> str:
        if self.name is None:
            return f"<{type(self).__name__} group [{', '.join(node.name for node, _ in self._outputs)}]>"
        return f"<{type(self).__name__} {self.name}>"

    # ---- As an array

    def as_nd_ndarray(self) -> Symbol:
        """The same outputs, with mx.nd's methods and arithmetic."""
        return Symbol(self._outputs)

    def as_np_ndarray(self) -> Any:
        """The same outputs, with mx.np's methods and arithmetic."""
        return CLASSES[True](self._outputs)

    def astype(self, dtype: Any, **kwargs: Any) -> Any:
        """`sym.cast`."""
        return spelled("nd", "cast")(self, dtype=dtype, **kwargs)

    def reshape(self, *lengths: Any, **kwargs: Any) -> Any:
        """`sym.reshape`, with the shape as one tuple or as separate lengths."""
        if lengths:
            kwargs["shape"] = lengths[0] if len(lengths) == 1 else lengths
        return spelled("nd", "reshape")(self, **kwargs)

    flatten, expand_dims, squeeze = map(_with_inplace, ("flatten", "expand_dims", "squeeze"))

    def __getattr__(self, name: str) -> Any:
        """The methods of arrays that are operators."""
        if not name.startswith("_") and hasattr(array_class(self._numpy_semantics), name):
            function = spelled("np" if self._numpy_semantics else "nd", name)
            if function is None or name in ("shape", "size", "ndim", "dtype"):
                raise AttributeError(f"{name} needs an array, and a Symbol is only a place in a graph")
            return partial(function, self)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __bool__(self) -> bool:
        raise _NoElements(self.__bool__, "bool")

    asnumpy, asscalar, wait_to_read = _refused("asnumpy"), _refused("asscalar"), _refused("wait_to_read")
    as_in_context, backward, copy, detach = map(_refused, ("as_in_context", "backward", "copy", "detach"))

    def __neg__(self) -> Any:
        return self * -1.0

    def __abs__(self) -> Any:
        return self.abs()

    __add__, __radd__ = _forward("plus"), _reflected("plus")
    __sub__, __rsub__ = _forward("minus"), _reflected("minus")
    __mul__, __rmul__ = _forward("mul"), _reflected("mul")
    __truediv__, __rtruediv__ = _forward("div"), _reflected("div")
    __mod__, __rmod__ = _forward("mod"), _reflected("mod")
    __pow__, __rpow__ = _forward("power"), _reflected("power")
    __lt__, __le__ = _forward("lesser"), _forward("lesser_equal")
    __gt__, __ge__ = _forward("greater"), _forward("greater_equal")
    __eq__, __ne__ = _forward("equal"), _forward("not_equal")
    __hash__ = object.__hash__


CLASSES[False] = Symbol


def _with_plain_notes(attributes: Mapping[str, str]) -> dict[str, str]:
    return {**attributes, **{key: attributes[f"__{key}__"] for key in PLAIN_NOTES if f"__{key}__" in attributes}}


def var(
    name: str,
    attr: Mapping[str, str] | None = None,
    shape: Any = None,
    lr_mult: float | None = None,
    wd_mult: float | None = None,
    dtype: Any = None,
    init: Any = None,
    stype: str | None = None,
    **kwargs: Any,
) -> Symbol:
    """An input of a graph.

    `shape`, in which 0 is an unknown length, and `dtype` serve inference. `lr_mult`, `wd_mult` and `init` are for the
    optimizer and the initializer. Other keywords are attributes, and must be named `__like_this__`.
    """
    if not isinstance(name, str):
        raise TypeError(f"a variable's name must be a string, not {type(name).__name__}")
    if wrong := [key for key in kwargs if not is_note(key)]:
        raise ValueError(f"var has no argument {wrong[0]!r}; name an attribute of your own __{wrong[0]}__")
    require_dense(stype)
    values = {
        "__shape__": None if shape is None else encode(shape),
        "__lr_mult__": lr_mult,
        "__wd_mult__": wd_mult,
        "__dtype__": None if dtype is None else NUMBERED_DTYPES.index(as_dtype(dtype)),
        "__init__": init if init is None or isinstance(init, str) else init.dumps(),
        "__storage_type__": stype and 0,
    }
    own = {key: str(value) for key, value in (values | kwargs).items() if value is not None}
    return Symbol([(Node(VARIABLE, name, notes(attr) | own), 0)])


Variable = var


def Group(symbols: Iterable[Symbol], create_fn: type[Symbol] | None = None) -> Symbol:
    """One symbol with the outputs of all these."""
    symbols = list(symbols)
    if not symbols or not all(isinstance(symbol, Symbol) for symbol in symbols):
        raise TypeError("Group takes a list of one or more Symbols")
    kind = create_fn or CLASSES[all(symbol._numpy_semantics for symbol in symbols)]
    return kind([entry for symbol in symbols for entry in symbol._outputs])
