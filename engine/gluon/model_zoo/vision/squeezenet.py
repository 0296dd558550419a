"""SqueezeNet (Iandola et al., 2016)."""

from __future__ import annotations

from typing import Any

from engine.gluon import nn
from engine.gluon.model_zoo.vision._parts import Classifier, chain, model, relu

__all__ = ["SqueezeNet", "squeezenet1_0", "squeezenet1_1"]

# The first convolution's channels and kernel, and then the squeezed channels of the modules after each pooling.
_VERSIONS = {
    "1.0": (96, 7, [(16, 16, 32), (32, 48, 48, 64), (64,)]),
    "1.1": (64, 3, [(16, 16), (32, 32), (48, 48, 64, 64)]),
}


def _conv(channels: int, kernel: int) -> Any:
    return chain(nn.Conv2D(channels, kernel, padding=kernel // 2), relu())


def _fire(squeezed: int) -> Any:
    squeeze, expand = _conv(squeezed, 1), nn.HybridConcatenate(axis=1, prefix="")
    expand.add(_conv(4 * squeezed, 1), _conv(4 * squeezed, 3))
    return chain(squeeze, expand)


class SqueezeNet(Classifier):
    """Version "1.0", or the cheaper "1.1"."""

    def __init__(self, version: str, classes: int = 1000, **kwargs: Any) -> None:
        if version not in _VERSIONS:
            raise ValueError(f"version must be '1.0' or '1.1', not {version!r}")
        super().__init__(**kwargs)
        channels, kernel, stages = _VERSIONS[version]
        with self.name_scope():
            self.features = chain(nn.Conv2D(channels, kernel, 2), relu())
            for stage in stages:
                self.features.add(nn.MaxPool2D(3, 2, ceil_mode=True), *map(_fire, stage))
            self.features.add(nn.Dropout(0.5))
            self.output = chain(nn.Conv2D(classes, 1), relu(), nn.AvgPool2D(13), nn.Flatten())


squeezenet1_0, squeezenet1_1 = (model(f"squeezenet{version}", SqueezeNet, version) for version in _VERSIONS)
