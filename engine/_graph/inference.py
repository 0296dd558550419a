"""Shapes and dtypes of a graph's entries, as far as those of some variables tell.

Results' shapes come from tracing, as when the graph runs. A variable's shape comes from the node that it feeds: from a
layer's rule, or from the other operand of an elementwise operator. What that leaves open goes to `partial`.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from functools import partial as bound
from math import prod
from typing import Any

from engine._graph import control, layers, partial
from engine._graph.attributes import decode, decode_dtype
from engine._graph.capture import Capture, Untraceable, blame
from engine._graph.compiled import CompiledGraph
from engine._graph.definitions import array_class
from engine._graph.draws import with_shaped_draws
from engine._graph.nodes import VARIABLE, Entry, Graph, Node, entries_of
from engine._graph.open_constants import open_shape
from engine._graph.stages import run_alone
from engine._ops.autodiff.tape import filled
from engine._ops.declare import SPELLINGS
from engine._ops.dtypes import BOOL, FLOAT16, FLOAT32, INT32, INT64, DType, as_dtype
from engine._ops.errors import REFUSALS, OperatorTypeError, OperatorValueError
from engine._ops.precision import multicast_dtypes
from engine._ops.shapes import Shape, as_shape
from engine._ops.tracing.record import Trace, active, empty
from engine._ops.tracing.value import Value
from engine._runtime.collector import collector_paused
from engine._runtime.context import Context, kind_of
from engine._runtime.errors import MXNetError
from engine._runtime.scopes import Scope, capturing, numpy_shapes, recording
from engine.ndarray.random_operators import OPERATORS

_RESHAPES = ("Reshape", "_np_reshape", "_npx_reshape")
_EXPANSIONS = ("expand_dims", "_npi_expand_dims")
_PARAMETER_JOINS = ("_rnn_param_concat", "_npi_rnn_param_concat", "Concat", "_npi_concatenate")
_FIXED_DTYPES = {"shape_array": INT64, "size_array": INT64, "_npx_shape_array": INT64, "_npi_argmax": INT64}
_FIXED_DTYPES |= {"_histogram": INT64, "_contrib_index_array": INT64, "_npi_diag_indices_from": INT64}
_FIXED_DTYPES |= {"_npi_argmin": INT64, "_np_all": BOOL, "_np_any": BOOL}
_DEFAULT_DTYPES = dict.fromkeys(("Embedding", "one_hot", "_npx_one_hot", "argsort", "topk"), FLOAT32)
_DEFAULT_DTYPES |= {f"_{name}": FLOAT32 for name in OPERATORS if name.startswith("sample_")}
_DEFAULT_DTYPES |= {"_sample_multinomial": INT32, "_random_randint": INT32}
_NP_TESTS = ("_npi_equal", "_npi_not_equal", "_npi_less", "_npi_greater", "_npi_is", "_npi_logical")


@lru_cache(maxsize=4096)
def _index_inputs(kind: str) -> Collection[int]:
    """The positions of inputs, such as indices and labels, whose dtype says nothing about the others'."""
    op = SPELLINGS["nd"].get(kind.removeprefix("_npi_").removeprefix("_npx_"))
    return () if op is None else {position - op.takes_key for position in op.indices}


def _dtype_rule(node: Node, given: Sequence[DType | None]) -> tuple[Sequence[DType | None], Sequence[DType | None]]:
    """The dtypes that the node implies for its inputs and gives its results, from those that are known."""
    kind = layers.family(node.op)
    chosen = node.settings.get("dtype", node.settings.get("out_dtype")) if kind != "Custom" else None
    exempt = _index_inputs(kind)
    common = next((dtype for at, dtype in enumerate(given) if dtype is not None and at not in exempt), None)
    result = as_dtype(chosen) if chosen is not None else _FIXED_DTYPES.get(kind, _DEFAULT_DTYPES.get(kind, common))
    if kind == "Embedding":
        result = common = result if common is None else common
    elif node.op.startswith(_NP_TESTS):
        result = BOOL
    elif not node.inputs and result is None:
        result = FLOAT32
    wanted = [common] * len(given)
    if kind == "BatchNorm" and common is FLOAT16:
        wanted[1:] = [FLOAT32] * len(given[1:])
    elif kind == "Embedding":
        wanted[0] = None
    elif kind == "Custom" and common is not None:
        prop = layers.description(node.attributes)
        inputs, outputs, *aux = prop.infer_type([(x or common).type for x in given[: len(prop.list_arguments())]])
        return list(map(as_dtype, [*inputs, *(aux and aux[0])])), list(map(as_dtype, outputs))
    if kind == "amp_multicast":
        inputs = [x or common for x in given]
        return wanted, multicast_dtypes(inputs, node.settings.get("cast_narrow", False)) if common else inputs
    if kind == "topk" and (form := node.settings.get("ret_typ", "indices")) != "indices":
        return wanted, [common, result] if form == "both" else [common]
    if kind in ("_sample_multinomial", "_histogram"):  # positions or counts, and then real numbers
        return wanted, [result, given[0]][: node.output_count]
    return wanted, [result] * node.output_count


def infer_dtypes(graph: Graph, known: Mapping[str, DType]) -> tuple[dict[str, DType | None], dict[Entry, DType | None]]:
    """The variables' dtypes and every entry's. An unknown variable takes that of the node which it feeds."""
    variables = {name: decode_dtype(node.attributes.get("__dtype__")) for name, node in graph.variables.items()}
    variables.update(known)
    entries: dict[Entry, DType | None] = {}
    rules: dict[object, Any] = {}

    def of(entry: Entry) -> DType | None:
        return variables[entry[0].name] if entry[0].op == VARIABLE else entries[entry]

    def apply(node: Node, given: tuple[DType | None, ...]) -> list[tuple[Entry, DType]]:
        """Note the results' dtypes. Returns those that the inputs which have none yet must have."""
        if (rule := rules.get(key := (node.form, given))) is None:
            rule = rules[key] = _dtype_rule(node, given)
        entries.update(zip(entries_of(node), rule[1], strict=True))
        wanted = zip(node.inputs, rule[0], strict=False)
        return [(entry, dtype) for entry, dtype in wanted if dtype is not None and of(entry) is None]

    pending, learned = [node for node in graph.nodes if node.op != VARIABLE], True
    while pending and learned:  # a variable's new dtype concerns the earlier nodes that share it
        learned = False
        for node in pending:
            demands = apply(node, tuple(map(of, node.inputs)))
            if node.op.startswith("_np"):  # mx.np's operators promote
                demands = [(entry, dtype) for entry, dtype in demands if entry[0].op == VARIABLE]
            while demands:
                (source, _), dtype = demand = demands.pop()
                if of(demand[0]) is not None:
                    continue
                if source.op == VARIABLE:
                    variables[source.name], learned = dtype, True
                else:  # a result whose dtype is still unknown has that of its inputs
                    demands += apply(source, tuple([of(entry) or dtype for entry in source.inputs]))
        pending = [node for node in pending if any(of(entry) is None for entry in (*node.inputs, (node, 0)))]
    entries.update({(node, 0): variables[node.name] for node in graph.nodes if node.op == VARIABLE})
    return variables, entries


def complete_dtypes(graph: Graph, known: Mapping[str, DType]) -> dict[str, DType]:
    """A dtype for every variable: float32 where nothing says otherwise."""
    if known.keys() >= graph.variables.keys():
        return {name: known[name] for name in graph.variables}
    variables = infer_dtypes(graph, known)[0]
    first = next((name for name, dtype in variables.items() if dtype is None), None)
    if first is not None:  # which may settle others, as float32 data that is cast does its weights
        variables = infer_dtypes(graph, {**known, first: FLOAT32})[0]
    return {name: FLOAT32 if dtype is None else dtype for name, dtype in variables.items()}


class Inference:
    """`values` has a Value for each entry whose shape is known, and `shapes` what is known of each variable's.

    An unknown length is -1 there, and an unknown shape None.
    """

    @collector_paused()
    def __init__(self, graph: Graph, shapes: Mapping[str, Shape], dtypes: Mapping[str, DType], numpy: bool) -> None:
        self.values: dict[Entry, Value] = {}
        self.shapes: dict[str, Shape | None] = {}
        self._results: dict[object, Sequence[Value]] = {}  # an unrolled loop asks the same many times
        self.dtypes = complete_dtypes(graph, dtypes)
        self._partial: dict[Entry, Shape] = {}  # what is known of results that have no Value
        self._numpy = numpy = numpy or numpy_shapes.get()
        for name, node in graph.variables.items():
            noted = decode(node.attributes.get("__shape__", "None"))
            shape = shapes.get(name, None if noted is None else as_shape(noted))
            if shape is not None and not (numpy and name in shapes):
                shape = tuple([length or -1 for length in shape]) if shape or numpy else None
            self.shapes[name] = shape

        graph, replaced = with_shaped_draws(graph)
        pending = graph.nodes
        with Trace(), Capture(False, numpy) as self._capture:
            self._learned = True
            while pending and self._learned:
                self._learned = False
                pending = [node for node in pending if not self._visit(node)]
                if not self._learned:
                    for node in (*pending, *pending[::-1]):
                        self._narrow(node)
        for old, new in replaced.items():
            self.values |= {(old, at): self.values[new, at] for _, at in entries_of(old) if (new, at) in self.values}

    @property
    def unknown(self) -> list[str]:
        """The variables whose shapes are still open."""
        return [name for name, shape in self.shapes.items() if shape is None or -1 in shape]

    def shape_of(self, entry: Entry) -> Shape | None:
        if entry[0].op == VARIABLE:
            return self.shapes[entry[0].name]
        return self.values[entry].shape if entry in self.values else self._partial.get(entry)

    def _value(self, entry: Entry) -> Value | None:
        value = self.values.get(entry)
        if value is None and entry[0].op == VARIABLE:
            shape = self.shapes[name := entry[0].name]
            if shape is not None and -1 not in shape:
                value = self.values[entry] = empty(shape, self.dtypes[name], -1)
        return value

    def _visit(self, node: Node) -> bool:
        if node.op == VARIABLE:
            return self._value((node, 0)) is not None
        inputs: list[Any] = list(map(self._value, node.inputs))
        if any(x is None for x in inputs):
            try:
                for entry, x, shape in zip(node.inputs, inputs, self._implied(node, inputs), strict=False):
                    if x is None and shape is not None:
                        self._demand(entry, shape)
            except REFUSALS as error:
                raise blame(node, error, inputs) from None
            inputs = list(map(self._value, node.inputs))
            if any(x is None for x in inputs):
                return False
        given = [(x.shape, x.dtype, open_shape(source)) for x, (source, _) in zip(inputs, node.inputs, strict=True)]
        if (results := self._results.get(key := (node.form, node.subgraphs, *given))) is None:
            results = self._results[key] = self._traced(node, inputs)
        self.values.update(zip(entries_of(node), results, strict=True))
        return True

    def _traced(self, node: Node, inputs: Sequence[Value]) -> Sequence[Value]:
        try:
            return self._capture.node(node, inputs)
        except Untraceable:
            return self._tried(node, inputs)
        except OperatorTypeError:
            if len({x.dtype for x in inputs}) < 2:
                raise
            # Some dtypes are only guesses, and no shape depends on them. A real clash is refused when the graph runs.
            return self._traced(node, [empty(x.shape, inputs[0].dtype, -1) for x in inputs])

    def _implied(self, node: Node, inputs: Sequence[Value | None]) -> Sequence[Shape | None]:
        shapes = [None if x is None else x.shape for x in inputs]
        if layers.keeps_shape(node):
            return [next((shape for shape in shapes if shape is not None), None)] * len(shapes)
        if node.subgraphs:
            return self._implied_by_subgraphs(node, inputs)
        if shapes[0] is None:
            return ()
        if layers.family(node.op) == "Custom":
            prop = layers.description(node.attributes)
            found, _, *aux = prop.infer_shape([list(shape or ()) for shape in shapes[: len(prop.list_arguments())]])
            return [tuple(shape) or None for shape in (*found, *(aux and aux[0]))]
        return layers.implied_shapes(node, shapes[0]) or ()

    def _implied_by_subgraphs(self, node: Node, inputs: Sequence[Value | None]) -> Sequence[Shape | None]:
        implied: list[Shape | None] = [None] * len(inputs)
        for graph, positions, sliced in control.bindings(node):
            known = {name: x for name, at in positions.items() if (x := inputs[at]) is not None}
            shapes = {name: x.shape[name in sliced :] or (1,) for name, x in known.items()}
            inner = Inference(graph, shapes, {name: x.dtype for name, x in known.items()}, self._numpy)
            for name, at in positions.items():
                if name not in sliced and inner.shapes[name] is not None:
                    implied[at] = inner.shapes[name]
        return implied

    def _demand(self, entry: Entry, shape: Shape) -> None:
        """Pass a needed shape back to the variables that it comes from, where the way leaves no doubt."""
        demands = [(entry, shape)]
        while demands:
            (node, _), shape = demands.pop()
            if node.op == VARIABLE:
                self._settle((node, 0), shape)
                continue
            unknown = [source for source in node.inputs if self._value(source) is None]
            if layers.keeps_shape(node):
                demands += [(source, shape) for source in unknown]
            elif node.op in _EXPANSIONS and isinstance(axis := node.settings.get("axis"), int):
                if len(shape) > 1 and shape[axis:][:1] == (1,):
                    demands += [(source, shape[:axis] + shape[axis:][1:]) for source in unknown]
            elif node.op in _RESHAPES and unknown and unknown[0][0].op == VARIABLE:
                noted = self.shapes[unknown[0][0].name] or ()
                if noted.count(-1) == 1 and 0 not in noted:
                    demands.append((unknown[0], tuple([prod(shape) // -prod(noted) if n < 0 else n for n in noted])))
            elif node.op in _PARAMETER_JOINS and len(shape) == 1 and (len(unknown) == 1 or "rnn" in node.op):
                # What a recurrent layer leaves unknown is its first weight, once for each direction.
                rest = shape[0] - sum(x.size for source in node.inputs if (x := self._value(source)) is not None)
                demands += [(source, (rest // len(unknown),)) for source in unknown]

    def _narrow(self, node: Node) -> None:
        if not node.inputs or node.subgraphs:
            return
        if layers.keeps_shape(node) and node.op != "where":  # whose condition may be a vector
            facts = partial.shared(node, self.shape_of)
        else:
            facts = partial.probed(node, self.shape_of, bound(self._results_for, node))
        for entry, shape in facts:
            if entry not in self.values:
                self._settle(entry, shape)

    def _results_for(self, node: Node, shapes: Sequence[Shape]) -> list[Shape]:
        dtypes = [self.values[entry].dtype if entry in self.values else FLOAT32 for entry in node.inputs]
        return [y.shape for y in self._capture.node(node, list(map(empty, shapes, dtypes)))]

    def _settle(self, entry: Entry, shape: Shape) -> None:
        node, noted = entry[0], self.shape_of(entry)
        if noted is not None:
            if len(noted) != len(shape) or any(a != b and -1 not in (a, b) for a, b in zip(noted, shape, strict=True)):
                name = node.output_name(entry[1])
                raise OperatorValueError(f"{name} must have shape {shape}, but is declared as {noted}")
            shape = tuple(map(max, noted, shape))
        self._learned |= shape != noted
        if node.op == VARIABLE:
            self.shapes[node.name] = shape
        else:
            self._partial[entry] = shape

    def _tried(self, node: Node, inputs: Sequence[Value]) -> list[Value]:
        """The results of a node that cannot be traced: as a CustomOpProp describes them, or as they come out."""
        if layers.family(node.op) == "Custom":
            prop = layers.description(node.attributes)
            inputs = inputs[: len(prop.list_arguments())]
            shapes = prop.infer_shape([list(x.shape) for x in inputs])[1]
            dtypes = prop.infer_type([x.dtype.type for x in inputs])[1]
            return [empty(tuple(shape), as_dtype(dtype)) for shape, dtype in zip(shapes, dtypes, strict=True)]
        with Scope((active, None), (capturing, None), (recording, False)):
            arrays = [
                filled(kind_of(x.dtype, Context("cpu"), array_class(self._numpy)).spec(x.shape), 1) for x in inputs
            ]
            results = run_alone(node, arrays, [CompiledGraph(graph) for graph in node.subgraphs])
            for result in results:
                with suppress(MXNetError):  # the values were arbitrary, and only the shapes matter
                    result.wait_to_read()
        return [empty(y.shape, as_dtype(y.dtype)) for y in results]
