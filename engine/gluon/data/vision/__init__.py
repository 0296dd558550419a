"""Image data sets, and transforms for them."""

from engine._runtime.errors import refuser
from engine.gluon.data.vision import datasets, transforms
from engine.gluon.data.vision.datasets import (
    CIFAR10,
    CIFAR100,
    MNIST,
    FashionMNIST,
    ImageFolderDataset,
    ImageRecordDataset,
)

__all__ = [
    "CIFAR10",
    "CIFAR100",
    "MNIST",
    "FashionMNIST",
    "ImageFolderDataset",
    "ImageRecordDataset",
    "datasets",
    "transforms",
]


__getattr__ = refuser(__name__)
