"""The public functions and methods that stand for Ops. Each is made on first use, which keeps `import engine` light."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache, partial
from numbers import Real
from typing import Any

import numpy

from engine._core.handles import Array
from engine._ops import catalog  # noqa: F401 (declares the operators)
from engine._ops.declare import SPELLINGS, Op
from engine._ops.errors import OperatorTypeError, OperatorValueError
from engine._runtime import lazy
from engine._runtime.frontend import invoke
from engine._runtime.memo import Memo
from engine._runtime.random_keys import next_key
from engine._runtime.repeats import repeatable
from engine._runtime.scopes import numpy_shapes, training

_MODULES = {"nd": "engine.ndarray", "np": "engine.numpy", "npx": "engine.numpy_extension"}
# What a namespace calls the leading inputs that declarations call x, or a and b.
_INPUT_NAMES = {
    "nd": {(0, "x"): "data", (0, "a"): "lhs", (1, "b"): "rhs"},
    "np": {(0, "a"): "x1", (1, "b"): "x2"},
    "npx": {(0, "x"): "data", (0, "a"): "lhs", (1, "b"): "rhs"},
}
# The functions in which MXNet has other names for them.
_OWN_INPUT_NAMES = {
    "nd": {"take": "a", "batch_take": "a", "cumsum": "a", "moveaxis": "tensor", "split_v2": "ary"}
    | {"contrib.allclose": "a b"},
    "np": {"copy": "a", "flip": "m", "ravel": "x", "take_along_axis": "arr", "tensordot": "a b", "tile": "A"}
    | {"linalg.norm": "x"},
    "npx": {"reshape": "a", "constraint_check": "x"},
}
COMMON_PARAMETERS = """

`out` is an array to hold the result, or a list of them for several results."""


def _key_for(x: Any) -> int:
    """Anything but an array is about to be refused."""
    return next_key(x._spec.kind.context) if isinstance(x, Array) else 0


def _check_count(name: str, num_args: Any, inputs: tuple[Any, ...]) -> None:
    if int(num_args) != len(inputs):
        raise OperatorValueError(f"{name}: num_args is {num_args}, but there are {len(inputs)} inputs")


@cache
def spelled(space: str, name: str) -> Callable[..., Any]:
    """The function that is `name` in this namespace: inputs, then attributes, then `out`.

    It is compiled from text, so that its signature is real and a call passes through one Python frame.
    """
    op = SPELLINGS[space][name]
    scope: dict[str, Any] = {"_op": op, "_invoke": invoke}
    parameters, inputs, attributes = [], [], []
    variadic = optional = defaulted = False
    for position, parameter in enumerate([*inspect.signature(op.function).parameters.values()][op.takes_key :]):
        if parameter.name.startswith("_") or (parameter.name == "training" and op.follows_training):
            continue
        text = _INPUT_NAMES[space].get((position, parameter.name), parameter.name)
        if space == "np" and not op.elementwise:
            text = "a" if (position, parameter.name) == (0, "x") else parameter.name
        text = dict(enumerate(_OWN_INPUT_NAMES[space].get(name, "").split())).get(position, text)
        if parameter.kind is parameter.KEYWORD_ONLY:
            attributes.append(text)
        else:
            if parameter.kind is parameter.VAR_POSITIONAL:
                text, variadic = f"*{text}", True
            inputs.append(text)
            optional |= parameter.default is None
        if parameter.default is not parameter.empty:
            scope[f"_{text}_default"], defaulted = parameter.default, True
            text = f"{text}=_{text}_default"
        elif defaulted and not variadic:
            parameters.append("*")
            variadic = True
        parameters.append(text)
    prelude = ""
    if space != "np" and inputs and inputs[-1].startswith("*") and "num_args" not in attributes:
        parameters.append("num_args=None")
        scope["_check_count"] = partial(_check_count, name)
        prelude = f"if num_args is not None: _check_count(num_args, ({', '.join(inputs)},))\n "
    parameters += ["out=None"] if space == "np" else ["out=None", "name=None"]  # only a graph has a use for names

    settings = {each: each for each in attributes}
    if op.follows_training:
        scope["_training"], settings["training"] = training.get, "_training()"
    if op.takes_key:
        scope["_key_for"] = _key_for
        inputs.insert(0, f"_key_for({inputs[0]})")
    operands = "".join(f"{each}, " for each in inputs)
    if optional:
        call = f"_op({operands}out=out, {', '.join(f'{each}={text}' for each, text in settings.items())})"
    elif op.elementwise and not settings:
        scope["_operator"] = op.operator({})
        call = f"_invoke(_operator, ({operands}), out)"
    else:
        names = tuple(settings)
        scope["_operator"] = Memo(
            lambda *values: op.operator(dict(zip(names, values, strict=True))), None if op.elementwise else numpy_shapes
        )
        call = f"_invoke(_operator({', '.join(settings.values())}), ({operands}), out)"
    scope.update(_list=list, _tuple=tuple, _type=type)
    prelude += f"if out is not None and _type(out) is _list: out = _tuple(out); return _list({call})\n "
    body = f"return {call}"
    if "tuple" in str(op.function.__annotations__.get("return")):
        body = f"_y = {call}; return _list(_y) if _type(_y) is _tuple else _y"
    if space == "np" and op.elementwise:
        scope.update(_refused=OperatorTypeError, _of_numbers=partial(_of_numbers, name))
        body = f"try: {body}\n except _refused as _error: return _of_numbers(_error, {operands}{', '.join(attributes)})"
    exec(f"def function({', '.join(parameters)}):\n {prelude}{body}", scope)
    function = scope.pop("function")
    function.__name__ = function.__qualname__ = name.rpartition(".")[2]
    function.__code__ = function.__code__.replace(co_name=function.__name__, co_filename=f"<{space}.{name}>")
    function.__module__ = f"{_MODULES[space]}.{name}".rpartition(".")[0]
    function.__doc__ = inspect.cleandoc(op.__doc__ or "") + COMMON_PARAMETERS
    return repeatable(function, (numpy_shapes,) * (not op.elementwise) + (training,) * op.follows_training)


def _of_numbers(name: str, error: Exception, *arguments: Any) -> Any:
    """Given no array at all, an elementwise function of mx.np answers with NumPy's number."""
    if not all(isinstance(x, (Real, numpy.bool_)) for x in arguments):
        raise error
    return getattr(numpy, name.removesuffix("_").replace("bitwise_not", "invert"))(*arguments)


def export(module: dict[str, Any], space: str, prefix: str = "", lacking: str = "") -> None:
    """Give a module, by its `globals()`, the Ops named `prefix + name` in this namespace. Its own names win.

    `lacking` lists the names that MXNet has there and we do not.
    """
    names = {name.removeprefix(prefix) for name in SPELLINGS[space] if name.startswith(prefix)}
    submodules = {name.partition(".")[0] for name in names if "." in name}
    names = {name for name in names if "." not in name}

    def find(name: str) -> Any:
        if name in submodules:
            return lazy.load(f"{module['__name__']}.{name}")
        if name not in names:
            if name in lacking.split():
                raise AttributeError(f"engine does not have MXNet's {space}.{prefix}{name}")
            raise AttributeError(f"module {module['__name__']!r} has no attribute {name!r}")
        function = module[name] = spelled(space, prefix + name)
        return function

    module["__getattr__"] = find
    module["__dir__"] = lambda: sorted(names.union(module, submodules))
    module["__all__"] = sorted(names.union(module.get("__all__", ())))


class _Method:
    """Puts the real function in its own place when it is first looked up."""

    def __init__(self, owner: type, space: str, name: str) -> None:
        self._owner, self._space, self._name = owner, space, name

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        function = spelled(self._space, self._name)
        setattr(self._owner, self._name, function)
        return function.__get__(instance, owner)


def add_methods(array_class: type, space: str) -> None:
    """Give an array class the Ops that are declared as methods, unless it has its own."""
    op: Op
    for name, op in SPELLINGS[space].items():
        if op.method and name == op.names[space][0] and not hasattr(array_class, name):
            setattr(array_class, name, _Method(array_class, space, name))
