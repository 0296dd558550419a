"""Making the node for a call: Symbols become its inputs, and other arguments its attributes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

from engine import attribute
from engine import name as names
from engine._core.handles import Array
from engine._graph import layers
from engine._graph.attributes import PLAIN_NOTES, canonical_key, decode, encode, is_note
from engine._graph.definitions import HINTS, Definition
from engine._graph.nodes import VARIABLE, Entry, Node, entries_of
from engine._ops.errors import OperatorTypeError
from engine._runtime.context import Context


class Outputs:
    """What this module needs of a Symbol."""

    __slots__ = ("_outputs",)
    _outputs: tuple[Entry, ...]


CLASSES: dict[bool, Any] = {}  # the Symbol classes, by whether they follow NumPy
_ELEMWISE = {"plus": "elemwise_add", "minus": "elemwise_sub", "mul": "elemwise_mul", "div": "elemwise_div"}
_REFLECTED = {
    "greater": "lesser",
    "lesser": "greater",
    "greater_equal": "lesser_equal",
    "lesser_equal": "greater_equal",
}
_REFLECTED |= {name: f"r{name}" for name in ("minus", "div", "mod", "power")}
# The inputs of mx.nd's operators, for which a variable is made if they are left out.
_MADE_IF_ABSENT = {"data", "data1", "data2", "lhs", "rhs", "label", "weight", "a", "A", "B", "C", "indices", "index"}
_MADE_IF_ABSENT |= {"condition", "x", "y", "rois", "grid", "loc", "shape_like", "cls_pred"}
# Those whose scalar form's nodes MXNet names without an underscore.
_RUN_TOGETHER = ("plus", "minus", "rminus", "mul", "div", "rdiv", "mod", "rmod", "power", "maximum", "minimum", "hypot")


def sole_entry(symbol: Any, role: str) -> Entry:
    if not isinstance(symbol, Outputs):
        raise OperatorTypeError(f"{role} must be a Symbol, not {type(symbol).__name__}")
    if len(symbol._outputs) != 1:
        raise OperatorTypeError(f"{role} must be one symbol, not a group of {len(symbol._outputs)}")
    return symbol._outputs[0]


def notes(attr: Mapping[str, str] | None) -> dict[str, str]:
    """These attributes, and those of the open scopes, as text. `__init__` may be given as an Initializer."""
    found = attribute.current().get(attr).items()
    return {canonical_key(key): value.dumps() if hasattr(value, "dumps") else str(value) for key, value in found}


def _symbol(node: Node, numpy: bool) -> Any:
    symbol = CLASSES[numpy](entries_of(node))
    return list(map(CLASSES[True], zip(symbol._outputs))) if numpy and len(symbol._outputs) > 1 else symbol


def make(
    op: str, hint: str, inputs: Sequence[Any], name: str | None = None, numpy: bool = False, **settings: Any
) -> Any:
    """A node with exactly these inputs and attributes."""
    attributes = notes(None) | {key: encode(value) for key, value in settings.items()}
    entries = [sole_entry(x, f"{op}: an input") for x in inputs]
    return _symbol(Node(op, names.current().get(name, hint), attributes, entries), numpy)


def binary(kind: str, left: Any, right: Any, name: str | None = None) -> Any:
    """One of mx.nd's `BINARY` operators, in the form for two Symbols or for a Symbol and a number."""
    if isinstance(left, Outputs) and isinstance(right, Outputs):
        return make(_ELEMWISE.get(kind, f"_{kind}"), f"_{kind}", (left, right), name)
    if isinstance(right, Outputs):
        kind, left, right = _REFLECTED.get(kind, kind), right, left
    if not isinstance(right, Real):
        raise OperatorTypeError(f"a Symbol can be combined with a Symbol or a number, not {type(right).__name__}")
    hint = f"_{kind}{'_' * (kind not in _RUN_TOGETHER)}scalar"
    return make(f"_{kind}_scalar", hint, (left,), name, scalar=right + 0)


def apply(op: str, hint: str, definition: Definition, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """The node for a call of an operator's function."""
    attr = kwargs.pop("attr", None)
    noted = {key: str(kwargs.pop(key)) for key in list(kwargs) if is_note(key) or key in PLAIN_NOTES}
    attributes = notes({**(attr or {}), **noted})
    name = kwargs.pop("name", None)
    if layers.family(op) == "Custom":
        return _custom(op, names.current().get(name, hint), attributes, args, kwargs)
    for key in HINTS.intersection(kwargs).difference(definition.parameters):
        del kwargs[key]
    if not args and definition.variadic:
        # Any number of inputs can be named too: arg0, arg1 and so on, or data and weight.
        named = [key for key, value in kwargs.items() if isinstance(value, Outputs)]
        args = [kwargs.pop(key) for key in sorted(named, key=lambda key: (len(key), key))]
    try:
        given = definition.named(args, kwargs)
    except TypeError as error:
        raise OperatorTypeError(f"{hint}: {error}") from None
    if given.pop("out", None) is not None:
        raise OperatorTypeError(f"{hint}: a Symbol has no memory, so there can be no `out`")
    context = given.pop("ctx", None)  # a graph runs where its inputs are
    if op in TO_ATTRIBUTES and "ctx" not in kwargs and not isinstance(context, Context | None):
        # MXNet's sym.zeros and its kin have something else in that position.
        given["name" if op in ("_arange", "_linspace") else "dtype"] = context
    name = names.current().get(given.pop("name", name), hint)
    given.pop("device", None)
    if any(isinstance(x, Array) for value in given.values() for x in (value if type(value) is tuple else (value,))):
        raise OperatorTypeError(f"{hint}: a graph takes Symbols, not arrays; use sym.var for an input")

    if op == "UpSampling" and given.get("sample_type") == "bilinear" and len(given.get("data", ())) == 1:
        given["data"] += (CLASSES[False]([_variable(f"{name}_weight", attributes, '["bilinear", {}]')]),)
        given.pop("num_args", None)
    if layers.family(op) in layers.LAYERS:
        inputs = _layer_inputs(op, name, definition, given, attributes, len(args))
    else:
        inputs = _inputs(op, name, definition, TO_ATTRIBUTES.get(op, dict)(given), attributes)
    return _symbol(Node(op, name, attributes, inputs), definition.numpy)


def _require(name: str, definition: Definition, given: Any) -> None:
    for key in definition.required:
        if key not in given:
            raise OperatorTypeError(f"{name}: the argument {key!r} is missing")


def _layer_inputs(
    op: str, name: str, definition: Definition, given: Any, attributes: dict[str, str], positional: int
) -> list[Entry]:
    """Variables are made for the inputs that are left out. Those given by position skip what is switched off."""
    if (first := next(iter(definition.parameters))) in given:
        given["data"] = given.pop(first)
    symbols = {key: given.pop(key) for key in list(given) if isinstance(given[key], Outputs)}
    texts = {key: encode(value) for key, value in given.items() if value is not None}
    roles = layers.inputs(op, {key: decode(text) for key, text in texts.items()}) or []
    for key, role in zip(definition.positional[:positional], roles, strict=False):
        if key in symbols and key not in roles and role not in symbols:
            symbols[role] = symbols.pop(key)
    if unused := [key for key in symbols if key not in roles]:
        raise OperatorTypeError(f"{name}: with these options it takes the inputs {', '.join(roles)}, not {unused[0]}")
    _require(name, definition, {first, *roles, *given})
    attributes.update(texts)
    inputs = []
    for role in roles:
        if role in symbols or role in texts:
            inputs.append(sole_entry(symbols.get(role, given.get(role)), f"{name}: {role}"))
        else:
            inputs.append(
                _variable(f"{name}_{role}", attributes, layers.DEFAULT_INITIALIZERS.get((layers.family(op), role)))
            )
    return inputs


def _variable(name: str, attributes: Mapping[str, str], initializer: str | None = None) -> Entry:
    """It inherits its operator's attributes, such as `__lr_mult__`."""
    return Node(VARIABLE, name, {**({"__init__": initializer} if initializer else {}), **attributes}), 0


def _inputs(op: str, name: str, definition: Definition, given: Any, attributes: dict[str, str]) -> list[Entry]:
    """The inverse of `Definition.call`."""
    plain: list[Any] = []
    in_holes: dict[str, list[Any]] = {}
    in_order = True  # no parameter has been left out so far
    for key in dict.fromkeys([*definition.parameters, *given]):
        parameter = definition.parameters.get(key)
        if key not in given:
            if parameter and parameter.default is parameter.empty and key in _MADE_IF_ABSENT and not definition.numpy:
                plain.append(CLASSES[False]([_variable(f"{name}_{key}", notes(None))]))
                given[key] = None
            else:
                in_order = False
            continue
        value = given[key]
        several = isinstance(value, (tuple, list)) and value and all(isinstance(x, Outputs) for x in value)
        variadic = parameter is not None and parameter.kind is parameter.VAR_POSITIONAL
        if parameter and parameter.kind is parameter.VAR_KEYWORD:
            attributes.update({each: encode(item) for each, item in value.items()})
        elif in_order and isinstance(value, Outputs) and parameter and parameter.kind is not parameter.KEYWORD_ONLY:
            plain.append(value)
        elif in_order and several and (variadic or not plain):
            plain += value
            attributes["num_args"], in_order = str(len(value)), False
        elif value is None and parameter and parameter.default is None:
            in_order = False
        else:
            found = in_holes[key] = []
            attributes[key] = encode(value, lambda x, found=found: isinstance(x, Outputs) and not found.append(x))  # type: ignore[misc]
    if op not in TO_ATTRIBUTES:
        _require(name, definition, given)
    holes = [x for key in sorted(in_holes) for x in in_holes[key]]
    return [sole_entry(x, f"{name}: an input") for x in plain + holes]


def _custom(op: str, name: str, attributes: dict[str, str], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    symbols = {key: kwargs.pop(key) for key in list(kwargs) if isinstance(kwargs[key], Outputs)}
    inherited = dict(attributes)
    attributes.update({key: str(value) for key, value in kwargs.items()})
    prop = layers.description(attributes)
    roles = [*prop.list_arguments(), *prop.list_auxiliary_states()]
    if len(args) > len(roles) or symbols.keys() - roles[len(args) :]:
        raise OperatorTypeError(f"{name}: takes the inputs {', '.join(roles)}, not {len(args)} and {list(symbols)}")
    symbols.update(zip(roles, args, strict=False))
    inputs = [
        sole_entry(symbols[role], f"{name}: {role}") if role in symbols else _variable(f"{name}_{role}", inherited)
        for role in roles
    ]
    return _symbol(Node(op, name, attributes, inputs), any(x._numpy_semantics for x in symbols.values()))


def _split_v2(given: dict[str, Any]) -> dict[str, Any]:
    cuts = given.pop("indices_or_sections")
    equal = not isinstance(cuts, (tuple, list))
    return {"axis": 0, **given, "indices": [] if equal else [0, *cuts], "sections": cuts if equal else 0}


def _constant(given: dict[str, Any]) -> dict[str, Any]:
    return {"value" if key == "val" else key: x for key, x in given.items()} | {
        "dtype": given.get("dtype") or "float32"
    }


# From a function's parameters to MXNet's attributes, where they differ or MXNet has other defaults.
TO_ATTRIBUTES: dict[str, Callable[[dict[str, Any]], dict[str, Any]]] = {
    **dict.fromkeys(("_zeros", "_ones", "_full", "_arange", "_eye", "_linspace", "_npi_zeros", "_npi_ones"), _constant),
    "_split_v2": _split_v2,
}
