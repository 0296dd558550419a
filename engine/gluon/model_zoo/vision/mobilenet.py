"""MobileNet (Howard et al., 2017) and MobileNetV2 (Sandler et al., 2018). `multiplier` scales the channels."""

from __future__ import annotations

from typing import Any

from engine.gluon import nn
from engine.gluon.model_zoo.model_store import with_weights
from engine.gluon.model_zoo.vision._parts import Classifier, chain, model, relu

__all__ = [
    "MobileNet", "MobileNetV2", "get_mobilenet", "get_mobilenet_v2", "mobilenet0_5", "mobilenet0_25", "mobilenet0_75",
    "mobilenet1_0", "mobilenet_v2_0_5", "mobilenet_v2_0_25", "mobilenet_v2_0_75", "mobilenet_v2_1_0",
]  # fmt: skip

# Each stage's channels, units, and the stride of its first unit.
_STAGES_V1 = [(64, 1, 1), (128, 2, 2), (256, 2, 2), (512, 6, 2), (1024, 2, 2)]
_STAGES_V2 = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
_MULTIPLIERS = (1.0, 0.75, 0.5, 0.25)


class RELU6(nn.HybridBlock):
    """Limits each element to the interval from 0 to 6."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.clip(x, 0, 6, name="relu6")


def _conv(channels: int, activation: Any, kernel: int = 1, stride: int = 1, groups: int = 1) -> list[Any]:
    blocks = [nn.Conv2D(channels, kernel, stride, kernel // 2, groups=groups, use_bias=False), nn.BatchNorm()]
    return [*blocks, activation()] if activation else blocks


def _units(stages: list[tuple[int, int, int]], multiplier: float) -> list[tuple[int, int, int]]:
    """Each unit's channels in and out, and its stride."""
    widths = [int(width * multiplier) for width in [32] + [width for width, count, _ in stages for _ in range(count)]]
    strides = [1 if unit else stride for _, count, stride in stages for unit in range(count)]
    return list(zip(widths, widths[1:], strides, strict=False))


class MobileNet(Classifier):
    """Pairs of a depthwise and a pointwise convolution."""

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(*_conv(int(32 * multiplier), relu, 3, 2))
            for before, after, stride in _units(_STAGES_V1, multiplier):
                self.features.add(*_conv(before, relu, 3, stride, groups=before), *_conv(after, relu))
            self.features.add(nn.GlobalAvgPool2D(), nn.Flatten())
            self.output = nn.Dense(classes)


class LinearBottleneck(nn.HybridBlock):
    """Widens `t` times, convolves depthwise and narrows again. Adds its input if the shapes allow."""

    def __init__(self, in_channels: int, channels: int, t: int, stride: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.use_shortcut, wide = stride == 1 and in_channels == channels, in_channels * t
        with self.name_scope():
            self.out = nn.HybridSequential()
            self.out.add(*_conv(wide, RELU6), *_conv(wide, RELU6, 3, stride, groups=wide), *_conv(channels, None))

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self.out(x) + x if self.use_shortcut else self.out(x)


class MobileNetV2(Classifier):
    """Inverted residual units."""

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = nn.HybridSequential(prefix="features_")
            self.output = nn.HybridSequential(prefix="output_")
        with self.features.name_scope():
            self.features.add(*_conv(int(32 * multiplier), RELU6, 3, 2))
            for unit, (before, after, stride) in enumerate(_units(_STAGES_V2, multiplier)):
                self.features.add(LinearBottleneck(before, after, 6 if unit else 1, stride))
            self.features.add(*_conv(int(1280 * max(multiplier, 1)), RELU6), nn.GlobalAvgPool2D())
        with self.output.name_scope():
            self.output.add(nn.Conv2D(classes, 1, use_bias=False, prefix="pred_"), nn.Flatten())


def get_mobilenet(multiplier: float, pretrained: bool = False, ctx: Any = None, root: Any = None, **kwargs: Any) -> Any:
    """MobileNet with any multiplier."""
    return with_weights(MobileNet(multiplier, **kwargs), f"mobilenet{float(multiplier)}", pretrained, ctx, root)


def get_mobilenet_v2(
    multiplier: float, pretrained: bool = False, ctx: Any = None, root: Any = None, **kwargs: Any
) -> Any:
    """MobileNetV2 with any multiplier."""
    return with_weights(MobileNetV2(multiplier, **kwargs), f"mobilenetv2_{float(multiplier)}", pretrained, ctx, root)


mobilenet1_0, mobilenet0_75, mobilenet0_5, mobilenet0_25 = (model(f"mobilenet{m}", MobileNet, m) for m in _MULTIPLIERS)
mobilenet_v2_1_0, mobilenet_v2_0_75, mobilenet_v2_0_5, mobilenet_v2_0_25 = (
    model(f"mobilenetv2_{m}", MobileNetV2, m) for m in _MULTIPLIERS
)
