"""Residual networks: version 1 (He et al., 2015), and version 2, which normalizes first (He et al., 2016)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from engine.gluon import nn
from engine.gluon.model_zoo.vision._parts import Classifier, chain, get_model, model, relu

__all__ = [
    "BasicBlockV1", "BasicBlockV2", "BottleneckV1", "BottleneckV2", "ResNetV1", "ResNetV2", "get_resnet", "resnet18_v1",
    "resnet18_v2", "resnet34_v1", "resnet34_v2", "resnet50_v1", "resnet50_v2", "resnet101_v1", "resnet101_v2",
    "resnet152_v1", "resnet152_v2",
]  # fmt: skip

_DEPTHS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}


def _conv(channels: int, kernel: int, stride: int = 1, in_channels: int = 0) -> Any:
    return nn.Conv2D(channels, kernel, stride, kernel // 2, use_bias=False, in_channels=in_channels)


class _Unit(nn.HybridBlock):
    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[Any]:
        return [_conv(channels, 3, stride, in_channels), _conv(channels, 3, 1, channels)]


class _UnitV1(_Unit):
    """`relu(body(x) + x)`. With `downsample`, the shortcut is a convolution that gives it the body's shape."""

    def __init__(
        self, channels: int, stride: int, downsample: bool = False, in_channels: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        first, *others = self._convolutions(channels, stride, in_channels)
        self.body = chain(first, nn.BatchNorm())
        for convolution in others:
            self.body.add(relu(), convolution, nn.BatchNorm())
        self.downsample = chain(_conv(channels, 1, stride, in_channels), nn.BatchNorm()) if downsample else None

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Activation(self.body(x) + (x if self.downsample is None else self.downsample(x)), act_type="relu")


class BasicBlockV1(_UnitV1):
    """A unit of two 3x3 convolutions."""


class BottleneckV1(_UnitV1):
    """A unit whose 3x3 convolution has a quarter of the channels."""

    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[Any]:
        narrow = channels // 4
        return [nn.Conv2D(narrow, 1, stride), _conv(narrow, 3, 1, narrow), nn.Conv2D(channels, 1)]


class _UnitV2(_Unit):
    """Batch norm, relu and a convolution, several times, plus the input. `downsample` is as in version 1."""

    def __init__(
        self, channels: int, stride: int, downsample: bool = False, in_channels: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        convolutions = self._convolutions(channels, stride, in_channels)
        self._depth = len(convolutions)
        for number, convolution in enumerate(convolutions, 1):
            setattr(self, f"bn{number}", nn.BatchNorm())
            setattr(self, f"conv{number}", convolution)
        self.downsample = _conv(channels, 1, stride, in_channels) if downsample else None

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        shortcut = x
        for number in range(1, self._depth + 1):
            x = F.Activation(self._children[f"bn{number}"](x), act_type="relu")
            if number == 1 and self.downsample is not None:
                shortcut = self.downsample(x)
            x = self._children[f"conv{number}"](x)
        return x + shortcut


class BasicBlockV2(_UnitV2):
    """A unit of two 3x3 convolutions."""


class BottleneckV2(_UnitV2):
    """A unit whose 3x3 convolution has a quarter of the channels."""

    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[Any]:
        narrow = channels // 4
        return [_conv(narrow, 1), _conv(narrow, 3, stride, narrow), _conv(channels, 1)]


class _ResNet(Classifier):
    """A stem with `channels[0]`, and then stages of `layers[i]` units of the class `block` with `channels[i + 1]`.

    `thumbnail` makes the stem keep the size of small images.
    """

    _normalizes_first = False

    def __init__(
        self,
        block: Any,
        layers: Sequence[int],
        channels: Sequence[int],
        classes: int = 1000,
        thumbnail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = features = chain()
            if self._normalizes_first:
                features.add(nn.BatchNorm(scale=False, center=False))
            if thumbnail:
                features.add(_conv(channels[0], 3))
            else:
                features.add(_conv(channels[0], 7, 2), nn.BatchNorm(), relu(), nn.MaxPool2D(3, 2, 1))
            for number, (depth, before, width) in enumerate(zip(layers, channels[:-1], channels[1:], strict=True), 1):
                stage = nn.HybridSequential(prefix=f"stage{number}_")
                with stage.name_scope():
                    stage.add(block(width, min(number, 2), width != before, in_channels=before, prefix=""))
                    stage.add(*[block(width, 1, False, in_channels=width, prefix="") for _ in range(depth - 1)])
                features.add(stage)
            if self._normalizes_first:
                features.add(nn.BatchNorm(), relu(), nn.GlobalAvgPool2D(), nn.Flatten())
            else:
                features.add(nn.GlobalAvgPool2D())
            self.output = nn.Dense(classes, in_units=channels[-1])


class ResNetV1(_ResNet):
    """A residual network of BasicBlockV1 or BottleneckV1."""


class ResNetV2(_ResNet):
    """A residual network of BasicBlockV2 or BottleneckV2."""

    _normalizes_first = True


def get_resnet(version: int, num_layers: int, *args: Any, **kwargs: Any) -> Any:
    """Version 1 or 2, with 18, 34, 50, 101 or 152 layers."""
    return get_model(f"resnet{num_layers}_v{version}", *args, **kwargs)


def _sizes(version: int, network: Any, basic: Any, bottleneck: Any) -> list[Any]:
    slim, wide = (64, 64, 128, 256, 512), (64, 256, 512, 1024, 2048)
    return [
        model(
            f"resnet{count}_v{version}", network, *((basic, depths, slim) if count < 50 else (bottleneck, depths, wide))
        )
        for count, depths in _DEPTHS.items()
    ]


resnet18_v1, resnet34_v1, resnet50_v1, resnet101_v1, resnet152_v1 = _sizes(1, ResNetV1, BasicBlockV1, BottleneckV1)
resnet18_v2, resnet34_v2, resnet50_v2, resnet101_v2, resnet152_v2 = _sizes(2, ResNetV2, BasicBlockV2, BottleneckV2)
