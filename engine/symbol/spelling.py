"""Each array function's twin for Symbols, derived from its signature on first use."""

from __future__ import annotations

import inspect
import math
import sys
from collections.abc import Callable
from functools import cache
from numbers import Real
from types import ModuleType
from typing import Any

from engine._graph import definitions
from engine._graph.names import BINARY, MODULES, public_function, written_name
from engine._ops.declare import SPELLINGS
from engine._runtime import lazy
from engine._runtime.errors import lacking
from engine.symbol.nodes import TO_ATTRIBUTES, Outputs, apply, binary
from engine.symbol.numpy_forms import FORMS

_ON_NUMBERS: dict[str, Any] = {"maximum": max, "minimum": min, "power": pow, "hypot": math.hypot}
_DISTRIBUTIONS = "uniform normal exponential gamma poisson negative_binomial generalized_negative_binomial randint"


def _distribution(family: str) -> Callable[..., Any]:
    """A function of `sym.random`: MXNet has one operator for parameters that are numbers, and one for Symbols."""
    signature = inspect.signature(public_function("nd", f"random.{family}"))  # type: ignore[arg-type]
    keys = list(signature.parameters)
    keys = keys[: keys.index("shape")]

    def function(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        parameters = [bound.arguments.pop(key) for key in keys]
        if family == "exponential":  # which the operator takes as a rate
            parameters = [1.0 / parameters[0]]
        op = f"_{'sample' if any(isinstance(x, Outputs) for x in parameters) else 'random'}_{family}"
        return _operator(op, op)(*parameters, **bound.arguments)

    return function


def _operator(op: str, hint: str) -> Callable[..., Any]:
    definition: Any = definitions.find(op)
    return lambda *args, **kwargs: apply(op, hint, definition, args, kwargs)


def numpy_operator(op: str) -> Callable[..., Any]:
    """Its form in MXNet if there is one for the arguments, or else the general one."""
    general, form = _operator(op, op), FORMS.get(op)
    signature = inspect.signature(form or general)
    elementwise = getattr(SPELLINGS["np"].get(op.removeprefix("_npi_")), "elementwise", False)

    def function(*args: Any, **kwargs: Any) -> Any:
        if elementwise and args and not kwargs and all(isinstance(x, Real) for x in args):
            return getattr(lazy.load(MODULES["np"]), op.removeprefix("_npi_"))(*args)  # a number
        kwargs = {key: x for key, x in kwargs.items() if key not in ("ctx", "device")}  # a graph runs where it is bound
        try:
            signature.bind(*args, **kwargs)
        except TypeError:
            return general(*args, **kwargs)
        result = form and form(*args, **kwargs)
        return general(*args, **kwargs) if result is None else result

    return function


def _either(kind: str, left: Any, right: Any, name: str | None) -> Any:
    if isinstance(left, Real) and isinstance(right, Real):
        return _ON_NUMBERS[kind](left, right)
    return binary(kind, left, right, name)


def _by_hand(path: str) -> Callable[..., Any] | None:
    """The functions of mx.nd that stand for a choice of operators, or for one with other parameters."""
    leaf = path.removeprefix("random.")
    kinds = {function: kind for kind, function in BINARY.items() if function != "broadcast_hypot"}
    if kind := (kinds | {"hypot": "hypot", "pow": "power", "true_divide": "div"}).get(path):
        if kind == "power":
            return lambda base, exp, name=None: _either(kind, base, exp, name)
        if kind in _ON_NUMBERS:
            return lambda left, right, name=None: _either(kind, left, right, name)
        both = {"plus": "add", "minus": "sub"}.get(kind, kind)
        return lambda lhs, rhs, name=None: (
            spelled("nd", f"broadcast_{both}")(lhs, rhs, name=name)
            if isinstance(lhs, Outputs) and isinstance(rhs, Outputs)
            else binary(kind, lhs, rhs, name)
        )
    if path == "concatenate":
        return lambda arrays, axis=0, name=None: spelled("nd", "concat")(*arrays, dim=axis, name=name)
    if leaf == path:
        return None
    if leaf in _DISTRIBUTIONS.split():
        return _distribution(leaf)
    if leaf == "randn":
        return lambda *shape, **kwargs: spelled("nd", "random.normal")(shape=shape or None, **kwargs)
    if leaf == "multinomial":  # unlike mx.nd's, it gives the log-probabilities by default
        sample = _operator("_sample_multinomial", "_sample_multinomial")
        return lambda data, shape=None, get_prob=True, dtype="int32", **kwargs: sample(
            data, shape=shape, get_prob=get_prob, dtype=dtype, **kwargs
        )
    return _operator("_shuffle", "_shuffle") if leaf == "shuffle" else None


@cache
def spelled(space: str, path: str) -> Any:
    """The twin of the function with this dotted name in a namespace, or None."""
    model = public_function(space, path)
    function = _by_hand(path) if space == "nd" else None
    if function is None:
        op = written_name(space, path)
        if space == "nd" and path.startswith("_") and definitions.find(path):
            op = path
        elif model is None or definitions.find(op) is None:
            return None
        hint = op if op in TO_ATTRIBUTES else path.rpartition(".")[2].lower()
        function = numpy_operator(op) if space == "np" else _operator(op, hint)
    function.__name__ = function.__qualname__ = path.rpartition(".")[2]
    if model is not None:
        function.__doc__, function.__signature__ = model.__doc__, inspect.signature(model)  # type: ignore[attr-defined]
    return function


def export(module: dict[str, Any], space: str, prefix: str = "") -> None:
    """Give a module, by its `globals()`, the twins of the functions named `prefix + name` in a namespace."""

    def find(name: str) -> Any:
        if name == "__all__":
            return [each for each in listed() if not each.startswith("_") and (each in own or each not in module)]
        function = None if name.startswith("__") else spelled(space, prefix + name)
        if function is None:
            raise lacking(module["__name__"], name)
        return function

    def listed() -> list[str]:
        source: Any = lazy.load(MODULES[space])
        source = getattr(source, prefix[:-1], None) if prefix else source
        candidates = {*dir(source), *[name.removeprefix(prefix) for name in SPELLINGS[space]]}
        return sorted(
            {
                *own,
                *[
                    name
                    for name in candidates
                    if name.isidentifier() and name[0] != "_" and spelled(space, prefix + name)
                ],
            }
        )

    own = module.pop("__all__", [])
    module["__getattr__"], module["__dir__"] = find, listed


def submodule(parent: str, space: str, name: str, prefix: str | None = None) -> ModuleType:
    """A module of nothing but twins: by default, those of the namespace's submodule of this name."""
    module = sys.modules[f"{parent}.{name}"] = ModuleType(f"{parent}.{name}")
    export(vars(module), space, f"{name}." if prefix is None else prefix)
    return module
