"""What the architectures share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from engine.gluon import nn
from engine.gluon.model_zoo.model_store import with_weights


class Classifier(nn.HybridBlock):
    """`output(features(x))`: (batch, 3, height, width) becomes (batch, classes)."""

    features: Any
    output: Any

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self.output(self.features(x))


def chain(*blocks: Any) -> Any:
    """The blocks in sequence, with no prefix of its own."""
    sequence = nn.HybridSequential(prefix="")
    sequence.add(*blocks)
    return sequence


def relu() -> Any:
    return nn.Activation("relu")


def model(name: str, build: Callable[..., Any], *args: Any, **fixed: Any) -> Callable[..., Any]:
    """The public function for one size of an architecture, whose file of weights is called `name`."""

    def make(pretrained: bool = False, ctx: Any = None, root: Any = None, *, device: Any = None, **kwargs: Any) -> Any:
        return with_weights(build(*args, **{**fixed, **kwargs}), name, pretrained, ctx or device, root)

    make.__name__ = make.__qualname__ = name.replace(".", "_")
    make.__doc__ = f"{name}. With `pretrained`, its weights are loaded from the folder `root` onto `ctx`."
    MODELS[name] = make
    return make


MODELS: dict[str, Callable[..., Any]] = {}


def get_model(name: str, *args: Any, **kwargs: Any) -> Any:
    """The model of this name, such as "resnet18_v1" or "mobilenet0.25". Other arguments go to its function."""
    if name.lower() not in MODELS:
        raise ValueError(f"there is no model {name!r}; choose from {', '.join(sorted(MODELS))}")
    return MODELS[name.lower()](*args, **kwargs)
