"""The way from a node to a call of its operator's array function."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import takewhile
from math import inf
from typing import Any

from engine import ndarray as nd
from engine._graph import layers
from engine._graph.attributes import count_holes, fill_holes, is_note
from engine._graph.names import LEGACY, MODULES, located, public_function
from engine._graph.nodes import Node
from engine._ops.errors import OperatorTypeError, OperatorValueError
from engine._runtime import lazy

Settings = dict[str, Any]
# Attributes that an operator here may lack, since they only tune MXNet's own kernels or restate the graph.
HINTS = frozenset("workspace cudnn_tune cudnn_off num_args ctx is_int min_calib_range max_calib_range".split())  # noqa: SIM905


def _split_v2(s: Settings) -> Settings:
    return {"indices_or_sections": s.pop("sections", 0) or s["indices"][1:]} | _without("indices")(s)


def _without(key: str) -> Callable[[Settings], Settings]:
    return lambda s: {name: value for name, value in s.items() if name != key}


def _renamed(old: str, new: str) -> Callable[[Settings], Settings]:
    return lambda s: {new if name == old else name: value for name, value in s.items()}


def _norm(s: Settings) -> Settings:
    """MXNet's `flag` is -1 where `ord` counts, and -2 or 1 for the Euclidean length of all that `axis` spans."""
    if s.get("flag") in (-2, -1, 1) and s.pop("flag") != -1:
        s.pop("ord", None)
    return s


def _clip(s: Settings) -> Settings:
    """An infinite bound is none, and must not make integers into floats."""
    return s | {key: None for key, none in (("a_min", -inf), ("a_max", inf)) if s.get(key) == none}


def _sample(s: Settings) -> Settings:
    return {key: value for key, value in s.items() if value is not None}  # those parameters are inputs


_LAWS = "uniform normal gamma exponential gumbel logistic pareto rayleigh weibull"
# From a node's attributes to its function's parameters, where they differ.
_TRANSLATIONS: dict[str, Callable[[Settings], Settings]] = {
    "_full": _renamed("value", "val"),
    "_npi_concatenate": _renamed("dim", "axis"),
    "_npi_clip": _clip,
    "_npi_delete": _renamed("int_ind", "obj"),
    "_npi_identity": lambda s: s | {"n": s.pop("shape")[0], "shape": None} if "shape" in s else s,
    "_npi_norm": _norm,
    "_npi_pad": _renamed("constant_value", "constant_values"),
    "_npi_percentile": _renamed("q_scalar", "q"),
    **{f"_npi_{law}": _sample for law in _LAWS.split()},
    "_np_reshape": lambda s: _without("order")(s) if s.get("order") == "C" else s,
    "_split_v2": _split_v2,
}


class Definition:
    """How to run the nodes that have one operator name."""

    def __init__(self, function: Callable[..., Any], numpy: bool) -> None:
        self.function = function
        self.numpy = numpy  # it takes mx.np's arrays
        self.signature = inspect.signature(function)
        self.parameters = {key: p for key, p in self.signature.parameters.items() if key not in ("out", "name")}
        every = self.signature.parameters.values()
        self.variadic = any(p.kind is p.VAR_POSITIONAL for p in every)
        self.positional = [p.name for p in takewhile(lambda p: p.kind < p.VAR_POSITIONAL, every)]
        self._keywords = {p.name for p in every if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
        self.required = [key for key, p in self.parameters.items() if key in self._keywords and p.default is p.empty]

    def named(self, args: Sequence[Any], kwargs: Settings) -> Settings:
        """A call's arguments by their parameters' names."""
        given = dict(zip(self.positional, args, strict=False), **kwargs)
        if len(given) == len(args) + len(kwargs) and self._keywords.issuperset(kwargs):
            return given  # which takes `inspect` as long as the rest of making a node
        return dict(self.signature.bind_partial(*args, **kwargs).arguments)

    def call(self, node: Node, arrays: Sequence[Any], **overrides: Any) -> Any:
        if overrides:
            return self._bound(node, overrides)(*arrays)
        if node.form.call is None:
            if layers.family(node.op) == "Custom":
                own = {key: text for key, text in node.attributes.items() if not is_note(key)}
                return self.function(*arrays, name=node.name, **own)
            node.form.call = self._bound(node, {})
        return node.form.call(*arrays)

    def _bound(self, node: Node, overrides: Settings) -> Callable[..., Any]:
        """The function of the node's inputs alone."""
        settings, count = self._accepted(_TRANSLATIONS.get(node.op, dict)(node.settings | overrides)), len(node.inputs)
        function, names = partial(self.function, **settings), layers.inputs(node.op, node.settings)
        if names is not None:
            if len(names) != count:
                raise OperatorValueError(f"it takes the inputs {', '.join(names)}, but has {count}")
            if names[1:] == self.positional[1:count]:
                return function
            return lambda data, *rest: function(data, **dict(zip(names[1:], rest, strict=True)))
        listed = "num_args" in node.attributes
        places = [key for key in self.positional[:count] if key in self.parameters and key not in settings]
        if len(places) == count and not (listed or self.variadic or count_holes(tuple(settings.values()))):
            return function
        return partial(self._placing, settings, listed)

    def _placing(self, settings: Settings, listed: bool, *arrays: Any) -> Any:
        # Inputs go to the parameters that no attribute names, in order, and the last of them into holes.
        plain = len(arrays) - count_holes(tuple(settings.values()))
        if plain < 0:
            raise OperatorValueError("it has too few inputs")
        waiting, for_holes = list(arrays[:plain]), iter(arrays[plain:])
        given = {key: fill_holes(value, for_holes) for key, value in sorted(settings.items())}
        args: list[Any] = []
        for key, parameter in self.parameters.items():
            if parameter.kind is parameter.VAR_POSITIONAL:
                args += given.pop(key, None) or waiting
                waiting = []
            elif parameter.kind > parameter.VAR_POSITIONAL or (key not in given and not waiting):
                break
            elif key in given:
                args.append(given.pop(key))
            elif listed:
                args, waiting = [*args, waiting], []
            else:
                args.append(waiting.pop(0))
        if waiting:
            raise OperatorValueError(f"it has {len(waiting)} inputs too many")
        return self.function(*args, **given)

    def _accepted(self, settings: Settings) -> Settings:
        """Without hints, and without options that we lack but that are switched off."""
        accepted = {}
        for key, value in settings.items():
            if key in self.parameters and key != "ctx":
                accepted[key] = value
            elif value and key not in HINTS:
                raise OperatorTypeError(f"it has no attribute {key!r}")
        return accepted


def _with_scalar(op: str) -> Definition | None:
    prefix = "_npi_" if op.startswith("_npi_") else "_"
    name = op.removeprefix(prefix).removesuffix("_scalar")
    reflected = located(prefix + name) is None
    if (reflected and not name.startswith("r")) or (found := located(prefix + name[reflected:])) is None:
        return None
    binary: Any = public_function(*found)

    def function(data: Any, scalar: float = 1.0, is_int: bool = False) -> Any:
        if is_int and float(scalar).is_integer():  # which MXNet writes as a float
            scalar = int(scalar)
        return binary(scalar, data) if reflected else binary(data, scalar)

    return Definition(function, found[0] == "np")


def _np() -> Any:
    return lazy.load(MODULES["np"])


def _einsum(*arrays: Any, subscripts: str | None = None, operands: Any = None, optimize: Any = False) -> Any:
    return _np().einsum(*(operands or (arrays if subscripts is None else (subscripts, *arrays))), optimize=optimize)


def _bernoulli(
    *given: Any, prob: Any = None, logit: Any = None, is_logit: bool = False, size: Any = None, dtype: Any = None
) -> Any:
    parameter = {"logit" if is_logit else "prob": given[0] if given else logit if is_logit else prob}
    return lazy.load(MODULES["npx"]).random.bernoulli(**parameter, size=size, dtype=dtype)


# Operators of mx.np that no one function of that name and signature stands for.
_NUMPY_ONLY: dict[str, Callable[..., Any]] = {
    "_npi_bernoulli": _bernoulli,
    "_npi_diag_indices_from": lambda arr: _np().stack(_np().diag_indices_from(arr)),
    "_npi_einsum": _einsum,
    "_npi_getitem": lambda a, key: a[key],
    "_npi_tensordot": lambda a, b, a_axes_summed, b_axes_summed: _np().tensordot(a, b, (a_axes_summed, b_axes_summed)),
    "_npi_tensordot_int_axes": lambda a, b, axes: _np().tensordot(a, b, axes),
    "_npi_where_lscalar": lambda condition, y, scalar: _np().where(condition, scalar, y),
    "_npi_where_rscalar": lambda condition, x, scalar: _np().where(condition, x, scalar),
    "_npi_where_scalar2": lambda condition, x, y: _np().where(condition, x, y),
}


@lru_cache(maxsize=4096)
def find(op: str) -> Definition | None:
    if (legacy := LEGACY.get(op.removeprefix("_").removesuffix("Scalar"))) and op.startswith("_"):
        op = f"_{legacy}{'_scalar' * op.endswith('Scalar')}"
    if op in _NUMPY_ONLY:
        return Definition(_NUMPY_ONLY[op], True)
    if op == "_random_randint_like":  # which only `with_shaped_draws` makes
        return Definition(lambda data, low, high: nd.random.randint(low, high, data.shape, data.dtype), False)
    if op.startswith("_") and op.endswith("_scalar"):
        return _with_scalar(op)
    found = located(op)
    if found is None:
        return None
    function: Any = public_function(*found)
    return Definition(function, found[0] != "nd" or op.startswith("_np"))


def definition_of(node: Node) -> Definition:
    definition = find(node.op)
    if definition is None:
        raise OperatorValueError(f"node {node.name!r} has the unknown operator {node.op!r}")
    return definition


def array_class(numpy: bool) -> Any:
    return _np().ndarray if numpy else nd.NDArray
