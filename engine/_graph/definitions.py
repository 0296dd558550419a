"""The array function behind each operator name that a graph may hold, and the way from a node to a call of it.

No operator is written again for graphs: a name leads to the public function of mx.nd, mx.np or mx.npx. Since a graph
file may come from anywhere, only functions that compute arrays from arrays can be reached.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from math import inf
from typing import Any

from engine import ndarray as nd
from engine._graph import layers
from engine._graph.attributes import count_holes, fill_holes, is_note
from engine._graph.nodes import Node
from engine._ops.declare import SPELLINGS
from engine._ops.errors import OperatorTypeError, OperatorValueError
from engine._runtime import lazy

Settings = dict[str, Any]
MODULES = {"nd": "engine.ndarray", "np": "engine.numpy", "npx": "engine.numpy_extension"}


def _table(text: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in text.split())


# The name in a graph of each function in mx.nd that has another.
_WRITTEN = _table(
    "concat:Concat reshape:Reshape flatten:Flatten cast:Cast split:SliceChannel swapaxes:SwapAxis flip:reverse "
    "stop_gradient:BlockGrad identity:_copy ElementWiseSum:add_n pad:Pad crop:slice broadcast_axes:broadcast_axis "
    "sum_axis:sum max_axis:max min_axis:min broadcast_plus:broadcast_add broadcast_minus:broadcast_sub "
    "uniform:_random_uniform normal:_random_normal Softmax:SoftmaxOutput ctc_loss:CTCLoss"
)
_UNDERSCORED = "zeros ones full arange eye linspace split_v2 shuffle histogram ravel_multi_index unravel_index"
_WRITTEN |= {name: f"_{name}" for name in _UNDERSCORED.split()}
_SUBMODULES = ("contrib", "linalg", "image", "random")
# mx.nd's function for each operator that has a form with a scalar, such as `_plus_scalar` and `_rminus_scalar`.
BINARY = _table(
    "plus:add minus:subtract mul:multiply div:divide mod:modulo power:power maximum:maximum minimum:minimum "
    "hypot:broadcast_hypot equal:equal not_equal:not_equal greater:greater greater_equal:greater_equal lesser:lesser "
    "lesser_equal:lesser_equal logical_and:logical_and logical_or:logical_or logical_xor:logical_xor"
)
_READ = {f"_{name}": function for name, function in BINARY.items()} | {"_copy": "identity"}
_READ |= _table("_add:add _sub:subtract _grad_add:add _rnn_param_concat:concat _npi_rnn_param_concat:concat")
_LEGACY = _table("Plus:plus Minus:minus Mul:mul Div:div Power:power Maximum:maximum Minimum:minimum Mod:mod")
_LEGACY |= _table("RMinus:rminus RDiv:rdiv RPower:rpower RMod:rmod")
_NP_PREFIXED = "all any atleast_1d atleast_2d atleast_3d copy cumsum diag diagflat diagonal dot max min moveaxis prod "
_NP_PREFIXED += "repeat reshape roll squeeze sum trace transpose"
# Operators that are written by hand and have no `out`, which marks the others.
_WITHOUT_OUT = (
    "arange eye linspace concatenate zeros ones full identity indices logspace hanning hamming blackman zeros_like "
    "ones_like full_like append array_split hsplit vsplit dsplit split column_stack dstack hstack vstack row_stack "
    "average bincount broadcast_to delete diff ediff1d expand_dims flip flipud fliplr histogram insert nan_to_num "
    "nonzero pad polyval ravel resize rot90 sort argsort swapaxes tensordot tile tril triu unique where inner outer "
    "vdot kron cross diag_indices_from norm svd cholesky inv det slogdet solve pinv eig eigh eigvals eigvalsh qr "
    "broadcast_arrays meshgrid "
    "empty_like unravel_index multibox_detection multibox_target MultiBoxDetection MultiBoxTarget normal_n uniform_n "
    f"tensorinv tensorsolve rand randn multinomial {_NP_PREFIXED}"
).split()
# Attributes that an operator here may lack, since they only tune MXNet's own kernels or restate the graph.
HINTS = frozenset("workspace cudnn_tune cudnn_off num_args ctx is_int min_calib_range max_calib_range".split())  # noqa: SIM905


def _split_v2(s: Settings) -> Settings:
    return {"indices_or_sections": s.pop("sections", 0) or s["indices"][1:]} | _without("indices")(s)


def _without(key: str) -> Callable[[Settings], Settings]:
    return lambda s: {name: value for name, value in s.items() if name != key}


def _renamed(old: str, new: str) -> Callable[[Settings], Settings]:
    return lambda s: {new if name == old else name: value for name, value in s.items()}


def _reshape(s: Settings) -> Settings:
    target, keep_highest = s.pop("target_shape", ()), s.pop("keep_highest", False)
    if target and not s.get("shape"):  # the oldest form, in which 0 is the length to work out
        s["shape"] = tuple([0 if keep_highest and not axis else n or -1 for axis, n in enumerate(target)])
    return s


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
    "Reshape": _reshape,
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

    def call(self, node: Node, arrays: Sequence[Any], **overrides: Any) -> Any:
        if layers.family(node.op) == "Custom":
            own = {key: text for key, text in node.attributes.items() if not is_note(key)}
            return self.function(*arrays, name=node.name, **own)
        settings = self._accepted(_TRANSLATIONS.get(node.op, dict)(node.settings | overrides))
        if (names := layers.inputs(node.op, node.settings)) is not None:
            if len(names) != len(arrays):
                raise OperatorValueError(f"it takes the inputs {', '.join(names)}, but has {len(arrays)}")
            return self.function(arrays[0], **dict(zip(names[1:], arrays[1:], strict=True)), **settings)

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
            elif "num_args" in node.attributes:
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


def public_function(space: str, path: str) -> Callable[..., Any] | None:
    """The function with this dotted name in a namespace, if it is an operator."""
    steps = path.split(".")
    if any(step.startswith("_") for step in steps) or len(steps) > 1 + (steps[0] in _SUBMODULES):
        return None
    try:
        function: Any = reduce(getattr, steps, lazy.load(MODULES[space]))
    except (AttributeError, NotImplementedError):
        return None
    if not inspect.isfunction(function):
        return None
    if path in SPELLINGS[space] or steps[-1] in _WITHOUT_OUT or steps[0] == "image":
        return function
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # some of NumPy's own have none
        return None
    return function if "out" in parameters or (steps[0] == "random" and "size" in parameters) else None


def written_name(space: str, path: str) -> str:
    """The operator name for the function with this dotted name."""
    if space == "npx":
        return f"_npx_{'_' * ('.' in path)}{path.replace('.', '_')}"
    if space == "np":
        leaf = path.rpartition(".")[2]
        leaf = {"divide": "true_divide", "abs": "absolute", "amax": "max", "amin": "min"}.get(leaf, leaf)
        leaf = {"remainder": "mod", "round": "around", "round_": "around"}.get(leaf, leaf)
        short = f"_np_{leaf}" if leaf in _NP_PREFIXED.split() else f"_npi_{leaf}"
        return short if "." not in path or _located(short) == (space, path) else f"_npi_{path}"
    if "." in path or path.startswith(("linalg_", "random_", "sample_")):
        return f"_{path.replace('.', '_')}"
    return _WRITTEN.get(path, path)


def _located(op: str) -> tuple[str, str] | None:
    """The namespace and dotted name of an operator's function."""
    if op in _READ:
        space, paths = "nd", [_READ[op]]
    elif op == "_npi_Custom":
        space, paths = "nd", ["Custom"]
    elif op.startswith("_npx_"):
        space, paths = "npx", [op[5:], op[5:].lstrip("_").replace("_", ".", 1)]
    elif op.startswith(("_npi_", "_np_")):
        name = op.split("_", 2)[2]
        space, paths = "np", [name, f"random.{name}", f"linalg.{name}"]
    else:
        name = op.removeprefix("_")
        space, paths = "nd", [name, name.replace("_", ".", 1)]
    return next(((space, path) for path in paths if public_function(space, path)), None)


def _with_scalar(op: str) -> Definition | None:
    prefix = "_npi_" if op.startswith("_npi_") else "_"
    name = op.removeprefix(prefix).removesuffix("_scalar")
    reflected = _located(prefix + name) is None
    if (reflected and not name.startswith("r")) or (found := _located(prefix + name[reflected:])) is None:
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
    if (legacy := _LEGACY.get(op.removeprefix("_").removesuffix("Scalar"))) and op.startswith("_"):
        op = f"_{legacy}{'_scalar' * op.endswith('Scalar')}"
    if op in _NUMPY_ONLY:
        return Definition(_NUMPY_ONLY[op], True)
    if op.startswith("_") and op.endswith("_scalar"):
        return _with_scalar(op)
    found = _located(op)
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
