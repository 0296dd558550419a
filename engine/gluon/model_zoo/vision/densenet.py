"""DenseNet (Huang et al., 2017), in which each layer sees the outputs of all before it in its stage."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from engine.gluon import nn
from engine.gluon.model_zoo.vision._parts import Classifier, chain, model, relu

__all__ = ["DenseNet", "densenet121", "densenet161", "densenet169", "densenet201"]


def _normalized_conv(channels: int, kernel: int) -> list[Any]:
    return [nn.BatchNorm(), relu(), nn.Conv2D(channels, kernel, padding=kernel // 2, use_bias=False)]


class DenseNet(Classifier):
    """Stages of `block_config[i]` layers, each adding `growth_rate` channels through `bn_size` times as many."""

    def __init__(
        self,
        num_init_features: int,
        growth_rate: int,
        block_config: Sequence[int],
        bn_size: int = 4,
        dropout: float = 0,
        classes: int = 1000,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            channels = num_init_features
            stem = nn.Conv2D(channels, 7, 2, 3, use_bias=False)
            self.features = chain(stem, nn.BatchNorm(), relu(), nn.MaxPool2D(3, 2, 1))
            for number, depth in enumerate(block_config, 1):
                stage = nn.HybridSequential(prefix=f"stage{number}_")
                with stage.name_scope():
                    for _ in range(depth):
                        added = chain(*_normalized_conv(bn_size * growth_rate, 1), *_normalized_conv(growth_rate, 3))
                        if dropout:
                            added.add(nn.Dropout(dropout))
                        layer = nn.HybridConcatenate(axis=1, prefix="")
                        layer.add(nn.Identity(), added)
                        stage.add(layer)
                self.features.add(stage)
                channels += depth * growth_rate
                if number < len(block_config):
                    channels //= 2
                    self.features.add(chain(*_normalized_conv(channels, 1), nn.AvgPool2D(2, 2)))
            self.features.add(nn.BatchNorm(), relu(), nn.AvgPool2D(7), nn.Flatten())
            self.output = nn.Dense(classes)


densenet121 = model("densenet121", DenseNet, 64, 32, (6, 12, 24, 16))
densenet161 = model("densenet161", DenseNet, 96, 48, (6, 12, 36, 24))
densenet169 = model("densenet169", DenseNet, 64, 32, (6, 12, 32, 32))
densenet201 = model("densenet201", DenseNet, 64, 32, (6, 12, 48, 32))
