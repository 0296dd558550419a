"""What a graph must know of an operator before it has any shapes, and that the operator's signature does not tell.

That is the names of the inputs to make variables for, which of them are auxiliary states, how many outputs there are,
and the shapes that the data implies for parameters and labels.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from typing import TYPE_CHECKING, Any

from engine._arrays import custom
from engine._graph.attributes import is_note
from engine._graph.names import located
from engine._ops.declare import SPELLINGS
from engine._ops.errors import OperatorValueError
from engine._ops.layers.recurrent import parameter_shapes
from engine._ops.shapes import Shape, as_shape

if TYPE_CHECKING:
    from engine._graph.nodes import Entry, Node

Settings = dict[str, Any]
MAX_OUTPUTS = 1 << 16

# Other names under which a layer appears in graphs.
_FAMILIES = {
    "BatchNorm": "BatchNorm_v1 _contrib_SyncBatchNorm _npx_batch_norm",
    "Convolution": "Convolution_v1 _npx_convolution",
    "CTCLoss": "ctc_loss _contrib_CTCLoss _contrib_ctc_loss",
    "Custom": "_npi_Custom",
    "Deconvolution": "_npx_deconvolution",
    "Embedding": "_npx_embedding",
    "FullyConnected": "_npx_fully_connected",
    "LayerNorm": "_npx_layer_norm",
    "LeakyReLU": "_npx_leaky_relu",
    "LinearRegressionOutput": "LogisticRegressionOutput MAERegressionOutput",
    "RNN": "_npx_rnn",
    "SequenceMask": "SequenceLast SequenceReverse _npx_sequence_mask _npx_sequence_last _npx_sequence_reverse",
    "SliceChannel": "split",
    "SoftmaxOutput": "Softmax",
    "topk": "_npx_topk",
    "_npi_split": "_npi_array_split _npi_hsplit _npi_vsplit _npi_dsplit",
}
_FAMILY_OF = {name: family for family, names in _FAMILIES.items() for name in names.split()}


def family(op: str) -> str:
    return _FAMILY_OF.get(op, op)


def description(attributes: Any) -> Any:
    """The CustomOpProp of a Custom node with these attributes."""
    own = {key: text for key, text in attributes.items() if not is_note(key)}
    return custom.describe(own.pop("op_type", ""), own)


# ---- Inputs


def _biased(no_bias: bool) -> Callable[[Settings], str]:
    return lambda s: "data weight" + " bias" * (not s.get("no_bias", no_bias))


def _lengths(s: Settings) -> str:
    return " sequence_length" * bool(s.get("use_sequence_length"))


_INPUTS: dict[str, Callable[[Settings], str]] = {
    "BatchNorm": lambda s: "data gamma beta moving_mean moving_var",
    "Convolution": _biased(False),
    "CTCLoss": lambda s: (
        "data label" + "".join(f" {x}_lengths" for x in ("data", "label") if s.get(f"use_{x}_lengths"))
    ),
    "Deconvolution": _biased(True),
    "_contrib_DeformableConvolution": lambda s: _biased(False)(s).replace("data", "data offset"),
    "_contrib_ModulatedDeformableConvolution": lambda s: _biased(False)(s).replace("data", "data offset mask"),
    "Embedding": lambda s: "data weight",
    "FullyConnected": _biased(False),
    **dict.fromkeys(("GroupNorm", "InstanceNorm", "LayerNorm"), lambda s: "data gamma beta"),
    "LeakyReLU": lambda s: "data" + " gamma" * (s.get("act_type") == "prelu"),
    **dict.fromkeys(("LinearRegressionOutput", "SoftmaxOutput", "SVMOutput"), lambda s: "data label"),
    "RNN": lambda s: "data parameters state" + " state_cell" * (s.get("mode") == "lstm") + _lengths(s),
    "SequenceMask": lambda s: "data" + _lengths(s),
}
# The `__init__` note that a variable gets from being this input.
DEFAULT_INITIALIZERS = {
    ("BatchNorm", "moving_mean"): '["zero", {}]',
    ("BatchNorm", "moving_var"): '["one", {}]',
    ("LeakyReLU", "gamma"): '["Constant", {"value": 0.25}]',
}


LAYERS = frozenset(_INPUTS)


def inputs(op: str, settings: Settings) -> list[str] | None:
    """The names of a layer's inputs, or None if the operator is not a layer."""
    rule = _INPUTS.get(family(op))
    return None if rule is None else rule(settings).split()


def auxiliary(node: Node) -> Sequence[Entry]:
    """The inputs that the node updates."""
    kind = family(node.op)
    if kind == "Custom":
        return node.inputs[len(description(node.attributes).list_arguments()) :]
    if node.subgraphs:
        updated = {name for graph in node.subgraphs for name in graph.auxiliary}
        return [entry for entry in node.inputs if entry[0].name in updated]
    return node.inputs[3:5] if kind == "BatchNorm" else ()


# ---- Outputs


def _parts(cuts: Any) -> int:
    return len(cuts) + 1 if isinstance(cuts, tuple) else cuts


def _statistics(spread: str) -> Callable[[Settings], str]:
    return lambda s: f"output mean {spread}" if s.get("output_mean_var") else "output"


def _recurrent_outputs(s: Settings) -> str:
    return "output" + (" state_output" + " statecell_output" * (s["mode"] == "lstm")) * bool(s.get("state_outputs"))


_PAIRS = "_histogram _npi_eig _npi_eigh _npi_qr _npi_histogram"
_NUMBERED_ALONE = "sort CTCLoss _contrib_box_nms _contrib_box_non_maximum_suppression _linalg_det"
_ONE_FOR_EACH_INPUT = "_np_atleast_1d _np_atleast_2d _np_atleast_3d _npi_broadcast_arrays _npi_meshgrid"
# Their names, or how many there are, where no declaration says so.
_OUTPUTS: dict[str, Callable[[Settings], str | int]] = {
    **dict.fromkeys(_PAIRS.split(), lambda s: 2),
    **dict.fromkeys(("_contrib_MultiBoxTarget", "_npx_multibox_target"), lambda s: "loc_target loc_mask cls_target"),
    **dict.fromkeys(("SliceChannel", "_foreach", "_while_loop", "_cond", "amp_multicast"), lambda s: s["num_outputs"]),
    "BatchNorm": _statistics("var"),
    "GroupNorm": _statistics("std"),
    "LayerNorm": _statistics("std"),
    "LeakyReLU": lambda s: "output" + " mask" * (s.get("act_type") == "rrelu"),
    "RNN": _recurrent_outputs,
    "topk": lambda s: 2 if s.get("ret_typ") == "both" else "output" + "0" * (s.get("ret_typ") == "value"),
    **dict.fromkeys(_NUMBERED_ALONE.split(), lambda s: "output0"),
    "make_loss": lambda s: "loss",
    "_npi_svd": lambda s: 3,
    **dict.fromkeys(_ONE_FOR_EACH_INPUT.split(), lambda s: s.get("num_args", 1)),
    "_npi_average": lambda s: 1 + bool(s.get("returned")),
    "_npi_split": lambda s: _parts(s["indices_or_sections"]),
    "_npi_unravel_index": lambda s: len(as_shape(s["shape"])),
    "_npi_unique": lambda s: 1 + sum(bool(s.get(f"return_{x}")) for x in ("index", "inverse", "counts")),
    "_sample_multinomial": lambda s: 1 + bool(s.get("get_prob")),
    "_split_v2": lambda s: s.get("sections") or len(s["indices"]),
}


def outputs(node: Node) -> Sequence[str]:
    """What follows the node's name in the name of each output."""
    kind = family(node.op)
    if kind == "Custom":
        return description(node.attributes).list_outputs()
    if kind not in _OUTPUTS:
        return _declared_outputs(node.op)
    try:
        found = _OUTPUTS[kind](node.settings)
    except (KeyError, TypeError) as error:
        raise OperatorValueError(f"{node}: an attribute is missing or wrong: {error}") from None
    if isinstance(found, str) and not isinstance(node.settings.get("num_outputs"), str):
        return found.split()
    if not isinstance(found, int) or not 0 < found <= MAX_OUTPUTS:
        raise OperatorValueError(f"{node}: the number of outputs must be from 1 to {MAX_OUTPUTS}, not {found!r}")
    return ("output",) if found == 1 and kind != "SliceChannel" else _numbered(found)


@lru_cache(maxsize=4096)
def _declared_outputs(op: str) -> tuple[str, ...]:
    """One, unless the operator is declared to return a tuple of fixed length."""
    found = located(op)
    declared = found and SPELLINGS[found[0]].get(found[1])
    result = str(declared.function.__annotations__.get("return")) if declared else ""
    return _numbered(result.count(",") + 1) if result.startswith("tuple[") and "..." not in result else ("output",)


@lru_cache(maxsize=64)
def _numbered(count: int) -> tuple[str, ...]:
    return tuple([f"output{index}" for index in range(count)])


# ---- The shapes of the inputs after the first

_KEEP_SHAPE = frozenset(
    "elemwise_add elemwise_sub elemwise_mul elemwise_div add_n _Plus _Minus _Mul _Div _mod _power _maximum _minimum "  # noqa: SIM905
    "_hypot _equal _not_equal _greater _greater_equal _lesser _lesser_equal where "
    "Dropout MakeLoss make_loss softmax log_softmax softmin _copy flip reverse _npi_flip _shuffle".split()
)


def keeps_shape(node: Node) -> bool:
    """Whether its inputs and its result all have one shape."""
    return _has_one_shape(node.op, len(node.inputs) == 1)


@lru_cache(maxsize=4096)
def _has_one_shape(name: str, unary: bool) -> bool:
    if name in _KEEP_SHAPE:
        return unary or "soft" not in name  # whose second input is lengths
    op = SPELLINGS["nd"].get(name.removeprefix("_npi_").removeprefix("_npx_"))
    return unary and (name.endswith("_scalar") or (op is not None and op.elementwise))


def _dense(s: Settings, data: Shape) -> list[Shape]:
    return [(s["num_hidden"], prod(data[1:]) if s.get("flatten", True) else data[-1]), (s["num_hidden"],)]


def _filters(s: Settings, data: Shape, transposed: bool) -> list[Shape]:
    channels_last = (s.get("layout") or "").endswith("C")
    channels, filters, kernel = data[-1 if channels_last else 1], s["num_filter"], as_shape(s["kernel"])
    outer, inner = (channels, filters) if transposed else (filters, channels)
    inner //= s.get("num_group", 1)
    return [(outer, *kernel, inner) if channels_last else (outer, inner, *kernel), (filters,)]


def _recurrent(s: Settings, data: Shape) -> list[Shape]:
    size, directions, projection = s["state_size"], 1 + bool(s.get("bidirectional")), s.get("projection_size")
    parameters = parameter_shapes(s["mode"], data[2], size, s["num_layers"], directions, projection)
    state = (s["num_layers"] * directions, data[1])
    cell = [(*state, size)] if s["mode"] == "lstm" else []
    return [(sum(map(prod, parameters)),), (*state, projection or size), *cell, (data[1],)]


def _interpolating(s: Settings, data: Shape) -> list[Shape]:
    side = 2 * s["scale"] - s["scale"] % 2
    return [(data[1], 1, side, side)] if s["sample_type"] == "bilinear" else []


def _picked(s: Settings, data: Shape) -> list[Shape]:
    axis = s.get("axis", -1)
    return [] if axis is None or len(data) < 2 else [data[:axis] + data[axis:][1:]]


def _class_labels(s: Settings, data: Shape) -> list[Shape]:
    return [(data[0], prod(data[2:]))] if s.get("multi_output") else [data[:-1]]


_SHAPES: dict[str, Callable[[Settings, Shape], Sequence[Shape | None]]] = {
    "BatchNorm": lambda s, data: [(data[s.get("axis", 1)],)] * 4,
    "Convolution": lambda s, data: _filters(s, data, False),
    "Deconvolution": lambda s, data: _filters(s, data, True),
    "_contrib_DeformableConvolution": lambda s, data: [None, *_filters(s, data, False)],
    "_contrib_ModulatedDeformableConvolution": lambda s, data: [None, None, *_filters(s, data, False)],
    "Embedding": lambda s, data: [(s["input_dim"], s["output_dim"])],
    "FullyConnected": _dense,
    "GroupNorm": lambda s, data: [(s.get("num_groups", 1),)] * 2,
    "InstanceNorm": lambda s, data: [data[1:2]] * 2,
    "LayerNorm": lambda s, data: [(data[s.get("axis", -1)],)] * 2,
    "LeakyReLU": lambda s, data: [data[1:2] or data],
    "LinearRegressionOutput": lambda s, data: [data[:1] if data[1:] == (1,) else data],
    "pick": _picked,
    "RNN": _recurrent,
    "SequenceMask": lambda s, data: [(data[1 - s.get("axis", 0)],)],
    "SoftmaxOutput": _class_labels,
    "SVMOutput": lambda s, data: [data[:1]],
    "UpSampling": _interpolating,
    "softmax_cross_entropy": lambda s, data: [data[:1]],
}


def is_layer(node: Node) -> bool:
    """Whether the shape of its first input decides those of the others."""
    return family(node.op) in _SHAPES


def implied_shapes(node: Node, data: Shape) -> list[Shape | None] | None:
    """The shape of each of a layer's inputs, given that of the first; or None if the node is not a layer."""
    rule = _SHAPES.get(family(node.op))
    if rule is None:
        return None
    try:
        return [data, *[shape and as_shape(shape) for shape in rule(node.settings, data)]][: len(node.inputs)]
    except KeyError as error:
        raise OperatorValueError(f"the attribute {error} is missing") from None
    except IndexError:
        raise OperatorValueError(f"data of shape {data} has too few axes") from None
    except (ZeroDivisionError, AttributeError) as error:
        raise OperatorValueError(f"an attribute is wrong: {error}") from None
