"""VGG (Simonyan and Zisserman, 2015)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from engine.gluon import nn
from engine.gluon.model_zoo.vision._parts import Classifier, chain, get_model, model, relu
from engine.initializer import Xavier

__all__ = ["VGG", "get_vgg", "vgg11", "vgg11_bn", "vgg13", "vgg13_bn", "vgg16", "vgg16_bn", "vgg19", "vgg19_bn"]

_DEPTHS = {11: (1, 1, 2, 2, 2), 13: (2, 2, 2, 2, 2), 16: (2, 2, 3, 3, 3), 19: (2, 2, 4, 4, 4)}
_WIDTHS = (64, 128, 256, 512, 512)


class VGG(Classifier):
    """Stages of `layers[i]` 3x3 convolutions with `filters[i]` channels, each stage followed by pooling."""

    def __init__(
        self,
        layers: Sequence[int],
        filters: Sequence[int],
        classes: int = 1000,
        batch_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain()
            for depth, width in zip(layers, filters, strict=True):
                for _ in range(depth):
                    self.features.add(nn.Conv2D(width, 3, padding=1, weight_initializer=Xavier("gaussian", "out", 2)))
                    self.features.add(*[nn.BatchNorm()] if batch_norm else [], relu())
                self.features.add(nn.MaxPool2D())
            for _ in range(2):
                self.features.add(nn.Dense(4096, activation="relu", weight_initializer="normal"), nn.Dropout(0.5))
            self.output = nn.Dense(classes, weight_initializer="normal")


def get_vgg(num_layers: int, *args: Any, batch_norm: bool = False, **kwargs: Any) -> Any:
    """VGG with 11, 13, 16 or 19 layers."""
    return get_model(f"vgg{num_layers}{'_bn' * bool(batch_norm)}", *args, **kwargs)


vgg11, vgg13, vgg16, vgg19 = (model(f"vgg{count}", VGG, depths, _WIDTHS) for count, depths in _DEPTHS.items())
vgg11_bn, vgg13_bn, vgg16_bn, vgg19_bn = (
    model(f"vgg{count}_bn", VGG, depths, _WIDTHS, batch_norm=True) for count, depths in _DEPTHS.items()
)
