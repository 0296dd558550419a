"""The names under which mx.nd itself offers the distributions of `nd.random`.

`random_normal` and its kin take numbers, and `ctx` before `dtype`. `sample_normal` and its kin take arrays.
"""

from __future__ import annotations

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

from engine._ops import sampling
from engine.ndarray import random
from engine.ndarray.ndarray import NDArray


def _spelled(name: str, draw: Callable[..., NDArray], parameters: dict[str, Any], options: str) -> Any:
    """`draw`, whose parameters come first and whose options are keywords, under another signature."""
    defaults = parameters | dict.fromkeys(options.split())
    signature = Signature([Parameter(key, Parameter.POSITIONAL_OR_KEYWORD, default=defaults[key]) for key in defaults])

    def function(*args: Any, **kwargs: Any) -> NDArray:
        given = signature.bind(*args, **kwargs).arguments
        given.pop("name", None)  # only a graph has a use for names
        return draw(*[given.pop(key, default) for key, default in parameters.items()], **given)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = draw.__doc__
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


def _exponential(lam: Any, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None) -> NDArray:
    """Exponential samples with rate `lam`, and so with mean `1 / lam`."""
    return random._draw(sampling.exponential_by_rate, (lam,), shape, dtype, ctx, out)


def _operators() -> dict[str, Any]:
    families: dict[str, tuple[Callable[..., NDArray], dict[str, Any]]] = {
        "uniform": (random.uniform, {"low": 0, "high": 1}),
        "normal": (random.normal, {"loc": 0, "scale": 1}),
        "exponential": (_exponential, {"lam": 1}),
        "gamma": (random.gamma, {"alpha": 1, "beta": 1}),
        "poisson": (random.poisson, {"lam": 1}),
        "negative_binomial": (random.negative_binomial, {"k": 1, "p": 1}),
        "generalized_negative_binomial": (random.generalized_negative_binomial, {"mu": 1, "alpha": 1}),
    }
    for_numbers, for_arrays = "shape ctx dtype out name", "shape dtype out name"
    forms = [("random_randint", random.randint, dict.fromkeys(("low", "high"), Parameter.empty), for_numbers)]
    for family, (draw, defaults) in families.items():
        arrays = dict.fromkeys(("mu", "sigma") if family == "normal" else defaults, Parameter.empty)
        forms += [(f"random_{family}", draw, defaults, for_numbers), (f"sample_{family}", draw, arrays, for_arrays)]
    operators = {form[0]: _spelled(*form) for form in forms}
    operators |= {"uniform": operators["random_uniform"], "normal": operators["random_normal"]}
    return operators | {"sample_multinomial": sample_multinomial, "shuffle": random.shuffle, "Dropout": random.dropout}


def sample_multinomial(
    data: NDArray, shape: Any = None, get_prob: bool = False, dtype: Any = None, out: Any = None, name: Any = None
) -> Any:
    """`nd.random.multinomial`, with `dtype` before `out`."""
    return random.multinomial(data, shape, get_prob, out, dtype)


OPERATORS = _operators()
