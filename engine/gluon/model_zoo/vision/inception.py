"""Inception, version 3 (Szegedy et al., 2016), for images of 299 by 299."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from engine.gluon import nn
from engine.gluon.model_zoo.vision._parts import Classifier, chain, model, relu

__all__ = ["Inception3", "inception_v3"]

_ROW, _COLUMN = (1, 7), (7, 1)


def _conv(channels: int, kernel: Any = 1, stride: int = 1, padded: bool = True) -> Any:
    """A stride of 2 never has padding."""
    kernel = (kernel, kernel) if isinstance(kernel, int) else kernel
    padding = [length // 2 if padded and stride == 1 else 0 for length in kernel]
    return chain(nn.Conv2D(channels, kernel, stride, padding, use_bias=False), nn.BatchNorm(epsilon=0.001), relu())


def _side_by_side(*branches: Any) -> Any:
    joined = nn.HybridConcatenate(axis=1, prefix="")
    joined.add(*branches)
    return joined


def _pooled(channels: int) -> list[Any]:
    return [nn.AvgPool2D(3, 1, 1), _conv(channels)]


def _at_35(pooled: int) -> list[list[Any]]:
    return [[_conv(64)], [_conv(48), _conv(64, 5)], [_conv(64), _conv(96, 3), _conv(96, 3)], _pooled(pooled)]


def _down_to_17() -> list[list[Any]]:
    return [[_conv(384, 3, 2)], [_conv(64), _conv(96, 3), _conv(96, 3, 2)], [nn.MaxPool2D(3, 2)]]


def _at_17(inner: int) -> list[list[Any]]:
    return [
        [_conv(192)],
        [_conv(inner), _conv(inner, _ROW), _conv(192, _COLUMN)],
        [_conv(inner), _conv(inner, _COLUMN), _conv(inner, _ROW), _conv(inner, _COLUMN), _conv(192, _ROW)],
        _pooled(192),
    ]


def _down_to_8() -> list[list[Any]]:
    return [
        [_conv(192), _conv(320, 3, 2)],
        [_conv(192), _conv(192, _ROW), _conv(192, _COLUMN), _conv(192, 3, 2)],
        [nn.MaxPool2D(3, 2)],
    ]


def _at_8() -> list[list[Any]]:
    def forked(*stem: Any) -> list[Any]:
        return [chain(*stem), _side_by_side(chain(_conv(384, (1, 3))), chain(_conv(384, (3, 1))))]

    return [[_conv(320)], forked(_conv(384)), forked(_conv(448), _conv(384, 3)), _pooled(192)]


def _module(name: str, branches: Callable[..., list[list[Any]]], *args: int) -> Any:
    module = nn.HybridConcatenate(axis=1, prefix=f"{name}_")
    with module.name_scope():
        module.add(*[chain(*branch) for branch in branches(*args)])
    return module


class Inception3(Classifier):
    """Modules of parallel branches, on grids of 35, 17 and 8."""

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(
                _conv(32, 3, 2), _conv(32, 3, padded=False), _conv(64, 3), nn.MaxPool2D(3, 2),
                _conv(80), _conv(192, 3, padded=False), nn.MaxPool2D(3, 2),
                *[_module(f"A{number}", _at_35, pooled) for number, pooled in enumerate((32, 64, 64), 1)],
                _module("B", _down_to_17),
                *[_module(f"C{number}", _at_17, inner) for number, inner in enumerate((128, 160, 160, 192), 1)],
                _module("D", _down_to_8),
                _module("E1", _at_8), _module("E2", _at_8),
                nn.AvgPool2D(8), nn.Dropout(0.5),
            )  # fmt: skip
            self.output = nn.Dense(classes)


inception_v3 = model("inceptionv3", Inception3)
