"""Ways to give parameters their first values. Random ones follow `engine.random.seed`."""

from __future__ import annotations

import json
import logging
import math
import os
import re
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from engine import ndarray as nd
from engine._ops.layers.arguments import require_choice
from engine._runtime import lazy
from engine._runtime.errors import refuser
from engine._runtime.registry import Registry

__all__ = [
    "Bilinear", "Constant", "FusedRNN", "InitDesc", "Initializer", "LSTMBias", "Load", "MSRAPrelu", "Mixed", "Normal",
    "One", "Orthogonal", "Uniform", "Xavier", "Zero", "create", "register",
]  # fmt: skip

# The method that fills a parameter, by the end of its name.
_METHODS = {
    "weight": "_init_weight",
    "bias": "_init_bias",
    "gamma": "_init_gamma",
    "beta": "_init_beta",
    **dict.fromkeys(("moving_mean", "running_mean", "moving_inv_var", "moving_avg", "min"), "_init_zero"),
    **dict.fromkeys(("moving_var", "running_var", "max"), "_init_one"),
}


class InitDesc(str):
    """A parameter's name, with its variable's attributes and the initializer of the whole model."""

    attrs: dict[str, Any]
    global_init: Any

    def __new__(cls, name: str, attrs: dict[str, Any] | None = None, global_init: Any = None) -> Self:
        description = super().__new__(cls, name)
        description.attrs, description.global_init = attrs or {}, global_init
        return description


class Initializer:
    """The base of initializers. A subclass defines `_init_weight(name, arr)`, and passes its arguments on for `dumps`.

    Calling one with a name and an array fills the array: with the initializer in the name's `__init__` attribute if
    it has one, and otherwise as the name's ending suggests (weights as the subclass says, biases with 0, and so on).
    """

    _kwargs: dict[str, Any] = {}  # noqa: RUF012 (for subclasses that skip __init__; never changed)
    _verbose = False
    _print_func: Callable[[Any], str] | None = None

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def set_verbosity(self, verbose: bool = False, print_func: Callable[[Any], str] | None = None) -> Self:
        """Log each array that is filled, as `print_func` describes it; by default, its root mean square."""
        self._verbose, self._print_func = verbose, print_func
        return self

    def dumps(self) -> str:
        """JSON text from which `create` makes the same initializer."""
        return json.dumps([type(self).__name__.lower(), self._kwargs], default=lambda array: array.tolist())

    def __call__(self, desc: str, arr: Any) -> None:
        if not isinstance(desc, str):
            raise TypeError(f"an initializer takes a name and an array, not {type(desc).__name__}")
        if not isinstance(desc, InitDesc):
            desc = InitDesc(desc, {"__init__": "bilinear"} if desc.startswith("upsampling") else None)
        if desc.global_init is None:
            desc.global_init = self
        if chosen := desc.attrs.get("__init__"):
            create(chosen)._init_weight(desc, arr)
        else:
            method = next((method for ending, method in _METHODS.items() if desc.endswith(ending)), "_init_default")
            getattr(self, method)(desc, arr)
        if self._verbose:
            summary = self._print_func(arr) if self._print_func else np.sqrt(np.mean(np.square(arr.asnumpy())))
            logging.info("Initialized %s: %s", desc, summary)

    def _init_weight(self, name: str, arr: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define _init_weight")

    def _init_zero(self, name: str, arr: Any) -> None:
        arr[...] = 0

    def _init_one(self, name: str, arr: Any) -> None:
        arr[...] = 1

    _init_bias = _init_beta = _init_zero
    _init_gamma = _init_one

    def _init_default(self, name: str, arr: Any) -> None:
        raise ValueError(
            f"cannot tell how to initialize {name}: its name does not end in weight, bias, gamma or beta; "
            "give its variable an initializer with init="
        )

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and isinstance(other, Initializer) and self.dumps() == other.dumps()

    def __hash__(self) -> int:
        return hash(type(self))


_registry = Registry(Initializer, "initializer")
register, create = _registry.register, _registry.create


def _uniform(arr: Any, bound: float) -> None:
    nd.random.uniform(-bound, bound, out=arr.as_nd_ndarray())


def _normal(arr: Any, sigma: float) -> None:
    nd.random.normal(0, sigma, out=arr.as_nd_ndarray())


@register
class Zero(Initializer):
    """Zeros."""

    _init_weight = Initializer._init_zero


@register
class One(Initializer):
    """Ones."""

    _init_weight = Initializer._init_one


register(Zero, "zeros")
register(One, "ones")


@register
class Constant(Initializer):
    """A number, or an array that is broadcast to each weight."""

    def __init__(self, value: Any) -> None:
        super().__init__(value=value)
        self.value = value

    def _init_weight(self, name: str, arr: Any) -> None:
        arr[...] = np.asarray(self.value)


@register
class Uniform(Initializer):
    """Uniform between `-scale` and `scale`."""

    def __init__(self, scale: float = 0.07) -> None:
        super().__init__(scale=scale)
        self.scale = scale

    def _init_weight(self, name: str, arr: Any) -> None:
        _uniform(arr, self.scale)


@register
class Normal(Initializer):
    """Normal, with mean 0 and standard deviation `sigma`."""

    def __init__(self, sigma: float = 0.01) -> None:
        super().__init__(sigma=sigma)
        self.sigma = sigma

    def _init_weight(self, name: str, arr: Any) -> None:
        _normal(arr, self.sigma)


@register
class Orthogonal(Initializer):
    """`scale` times an orthogonal matrix (Saxe et al., 2014), made from "uniform" or "normal" numbers."""

    def __init__(self, scale: float = 1.414, rand_type: str = "uniform") -> None:
        require_choice("rand_type", rand_type, ("uniform", "normal"))
        super().__init__(scale=scale, rand_type=rand_type)
        self.scale, self.rand_type = scale, rand_type

    def _init_weight(self, name: str, arr: Any) -> None:
        noise = nd.empty((arr.shape[0], math.prod(arr.shape[1:])), ctx=arr.context, dtype="float64")
        (_uniform if self.rand_type == "uniform" else _normal)(noise, 1)
        left, _, right = np.linalg.svd(noise.asnumpy(), full_matrices=False)
        arr[...] = self.scale * (left if left.shape == noise.shape else right).reshape(arr.shape)


@register
class Xavier(Initializer):
    """Random numbers whose scale is `sqrt(magnitude / fan)` (Glorot and Bengio, 2010).

    The scale is the bound if `rnd_type` is "uniform", and the standard deviation if it is "gaussian". The fan is the
    number of inputs of a unit (`factor_type` "in"), of its outputs ("out"), or their average ("avg").
    """

    def __init__(self, rnd_type: str = "uniform", factor_type: str = "avg", magnitude: float = 3) -> None:
        require_choice("rnd_type", rnd_type, ("uniform", "gaussian"))
        require_choice("factor_type", factor_type, ("avg", "in", "out"))
        super().__init__(rnd_type=rnd_type, factor_type=factor_type, magnitude=magnitude)
        self.rnd_type, self.factor_type, self.magnitude = rnd_type, factor_type, float(magnitude)

    def _init_weight(self, name: str, arr: Any) -> None:
        if arr.ndim < 2:
            raise ValueError(f"Xavier needs at least two axes, but {name} has shape {arr.shape}")
        outputs, inputs, *window = arr.shape
        fan = {"avg": (inputs + outputs) / 2, "in": inputs, "out": outputs}[self.factor_type] * math.prod(window)
        (_uniform if self.rnd_type == "uniform" else _normal)(arr, math.sqrt(self.magnitude / (fan or 1)))


@register
class MSRAPrelu(Xavier):
    """The normal initializer of He et al. (2015), for rectifiers with this negative `slope`."""

    def __init__(self, factor_type: str = "avg", slope: float = 0.25) -> None:
        super().__init__("gaussian", factor_type, 2 / (1 + slope**2))
        self._kwargs = {"factor_type": factor_type, "slope": slope}


@register
class Bilinear(Initializer):
    """The kernel with which a transposed convolution interpolates bilinearly."""

    def _init_weight(self, name: str, arr: Any) -> None:
        height, width = arr.shape[2:]
        factor = math.ceil(width / 2)
        centre = (2 * factor - 1 - factor % 2) / (2 * factor)
        arr[...] = np.outer(*[1 - abs(np.arange(length) / factor - centre) for length in (height, width)])


@register
class LSTMBias(Initializer):
    """Zeros, except for `forget_bias` in the forget gate's quarter."""

    def __init__(self, forget_bias: float = 1.0) -> None:
        super().__init__(forget_bias=forget_bias)
        self.forget_bias = forget_bias

    def _init_weight(self, name: str, arr: Any) -> None:
        hidden = arr.shape[0] // 4
        arr[...] = 0
        arr[hidden : 2 * hidden] = self.forget_bias


@register
class FusedRNN(Initializer):
    """Fills the vector of an `rnn.FusedRNNCell` gate by gate with `init`, or else with the model's initializer."""

    def __init__(
        self,
        init: Any,
        num_hidden: int,
        num_layers: int,
        mode: str,
        bidirectional: bool = False,
        forget_bias: float = 1.0,
    ) -> None:
        self._init, self._forget_bias = init and create(init), forget_bias
        self._layers = {
            "num_hidden": num_hidden,
            "num_layers": num_layers,
            "mode": mode,
            "bidirectional": bidirectional,
        }
        super().__init__(init=self._init and self._init.dumps(), **self._layers, forget_bias=forget_bias)

    def _init_weight(self, name: Any, arr: Any) -> None:
        init = self._init or name.global_init
        for part, view in lazy.load("engine.rnn").FusedRNNCell(**self._layers, prefix="")._views(arr).items():
            if part.endswith("_f_bias"):
                view[...] = self._forget_bias
            else:
                init(InitDesc(part), view)


class Load:
    """Copies values by name from a dict of arrays or a parameter file. Other names go to `default_init`."""

    def __init__(self, param: Any, default_init: Any = None, verbose: bool = False) -> None:
        arrays = nd.load(param) if isinstance(param, (str, os.PathLike)) else param
        self.param = {re.sub("^(arg|aux):", "", name): array for name, array in arrays.items()}
        self.default_init, self.verbose = default_init, verbose

    def __call__(self, name: str, arr: Any) -> None:
        if name in self.param:
            if self.param[name].shape != arr.shape:
                raise ValueError(f"{name} has shape {arr.shape}, but the loaded one has {self.param[name].shape}")
            values = self.param[name]
            arr.as_nd_ndarray()[...] = values if isinstance(values, np.ndarray) else values.as_nd_ndarray()
        elif self.default_init is None:
            raise ValueError(f"{name} is not among the loaded parameters, and there is no default_init")
        else:
            self.default_init(name, arr)
        if self.verbose:
            logging.info("Initialized %s by %s", name, "loading" if name in self.param else "default")


class Mixed:
    """Uses the initializer of the first regular expression in `patterns` that matches the start of a name."""

    def __init__(self, patterns: Sequence[str], initializers: Sequence[Any]) -> None:
        if len(patterns) != len(initializers):
            raise ValueError(f"got {len(patterns)} patterns for {len(initializers)} initializers")
        self.map = list(zip(map(re.compile, patterns), initializers, strict=True))

    def __call__(self, name: str, arr: Any) -> None:
        for pattern, initializer in self.map:
            if pattern.match(name):
                return initializer(name, arr)
        raise ValueError(f"no pattern matches {name}; end the patterns with '.*' to give a default")


__getattr__ = refuser(__name__)
