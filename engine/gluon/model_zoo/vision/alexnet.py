"""AlexNet, in the single-tower form of Krizhevsky (2014)."""

from __future__ import annotations

from typing import Any

from engine.gluon import nn
from engine.gluon.model_zoo.vision._parts import Classifier, chain, model

__all__ = ["AlexNet", "alexnet"]

# channels, kernel, stride, padding, and whether pooling follows
_CONVOLUTIONS = [
    (64, 11, 4, 2, True),
    (192, 5, 1, 2, True),
    (384, 3, 1, 1, False),
    (256, 3, 1, 1, False),
    (256, 3, 1, 1, True),
]


class AlexNet(Classifier):
    """Five convolutions and three dense layers."""

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain()
            for channels, kernel, stride, padding, pooled in _CONVOLUTIONS:
                self.features.add(nn.Conv2D(channels, kernel, stride, padding, activation="relu"))
                if pooled:
                    self.features.add(nn.MaxPool2D(3, 2))
            self.features.add(nn.Flatten())
            for _ in range(2):
                self.features.add(nn.Dense(4096, activation="relu"), nn.Dropout(0.5))
            self.output = nn.Dense(classes)


alexnet = model("alexnet", AlexNet)
