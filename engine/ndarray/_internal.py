"""MXNet's inner names for operators, such as `_plus_scalar` and `_random_uniform`, which some programs use."""

from collections.abc import Callable
from typing import Any

from engine import ndarray

# Where the public name is not the inner one without its underscore.
PUBLIC_NAMES = {
    "copy": "identity",
    "div": "divide",
    "grad_add": "add",
    "hypot": "broadcast_hypot",
    "minus": "subtract",
    "mod": "modulo",
    "mul": "multiply",
    "plus": "add",
    "rnn_param_concat": "_rnn_param_concat",
    "sub": "subtract",
}
_REFLECTED = ("rdiv", "rminus", "rmod", "rpower")


def _with_scalar(function: Callable[..., Any], reflected: bool) -> Callable[..., Any]:
    def with_scalar(data: Any, scalar: float = 1, *, out: Any = None, name: str | None = None) -> Any:
        return function(scalar, data, out) if reflected else function(data, scalar, out)

    return with_scalar


def _copyto(data: Any, out: Any) -> Any:
    return data.copyto(out)


def _set_value(src: float, out: Any) -> Any:
    out[...] = src
    return out


def __getattr__(name: str) -> Any:
    stem = name[1:].removesuffix("_scalar")
    public = stem[1:] if stem in _REFLECTED else stem
    function = getattr(ndarray, PUBLIC_NAMES.get(public, public), None) if name[:1] == "_" and stem[:1] != "_" else None
    if function is None:
        raise AttributeError(f"engine does not have MXNet's nd._internal.{name}")
    return _with_scalar(function, stem in _REFLECTED) if name.endswith("_scalar") else function
