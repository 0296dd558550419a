"""Operands, indices and loaders that have no target but to be faster than in MXNet."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.harness import Work, survey
from benchmarks.rows.arrays import finished, to_numpy
from benchmarks.rows.loaders import epoch


def against_numpy(library: str, formula: Callable[..., list[Any]], *operands: Any) -> Work:
    """`formula` takes the library's function for a matrix product, and then the operands."""
    module, count = import_module(library), 5
    if library == "torch":
        arguments = [module.matmul, *map(module.from_numpy, operands)]
    else:
        arguments = [module.nd.dot, *[module.nd.array(each, dtype=each.dtype) for each in operands]]
    expected = formula(np.dot, *operands)

    def work() -> Any:
        for _ in range(count):
            results = list(map(finished, formula(*arguments)))
        return results

    def check(results: Any) -> bool:
        return all(np.allclose(to_numpy(y), right, rtol=1e-3) for y, right in zip(results, expected, strict=True))

    return work, count, check


def uniform(*shape: int) -> Any:
    return np.random.default_rng(0).random(shape, dtype="float32")


@survey("`a.T + b` and `a.T * b.T`, 1000 x 1000")
def transposed(library: str) -> Work:
    return against_numpy(library, lambda dot, a, b: [a.T + b, a.T * b.T], *uniform(2, 1000, 1000))


@survey("`dot(a.T, b)` and `dot(a, b.T)`, 500 x 500")
def transposed_products(library: str) -> Work:
    return against_numpy(library, lambda dot, a, b: [dot(a.T, b), dot(a, b.T)], *uniform(2, 500, 500))


@survey("Broadcasting along each axis of 300 x 1000 x 3, and an outer sum")
def broadcast(library: str) -> Work:
    operands = [uniform(*shape) for shape in ((300, 1000, 3), (1, 1000, 3), (300, 1, 3), (300, 1000, 1))]
    return against_numpy(library, lambda dot, x, a, b, c: [x + a, x * b, x - c, a + b], *operands)


def reductions(library: str, axis: int) -> Work:
    def formula(dot: Any, x: Any) -> list[Any]:
        largest = x.amax(axis) if hasattr(x, "amax") else x.max(axis)  # PyTorch's max also finds where
        return [x.sum(axis), x.mean(axis), largest, x.argmax(axis)]

    return against_numpy(library, formula, uniform(200, 300, 20))


@survey("`sum`, `mean`, `max` and `argmax` of 200 x 300 x 20, on axis 0")
def reduce_first(library: str) -> Work:
    return reductions(library, 0)


@survey("The same on axis 1")
def reduce_middle(library: str) -> Work:
    return reductions(library, 1)


@survey("The same on axis 2")
def reduce_last(library: str) -> Work:
    return reductions(library, 2)


@survey("`a[i]`, `a[:, i]` and `a[i, j]`, 1000 x 1000 with 1000 indices")
def fancy_indexing(library: str) -> Work:
    indices = np.random.default_rng(0).integers(0, 1000, (2, 1000))
    return against_numpy(library, lambda dot, a, i, j: [a[i], a[:, i], a[i, j]], uniform(1000, 1000), *indices)


class Transformed:
    def __init__(self, images: Any, transform: Any) -> None:
        self.images, self.transform = images, transform

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> Any:
        return self.transform(self.images[index]), index


@survey("Epoch over 5,000 images of 32x32, each converted and scaled by array operators, 2 workers")
def transform_epoch(library: str) -> Work:
    images, module = np.random.default_rng(0).integers(0, 256, (5_000, 32, 32, 3), "uint8"), import_module(library)
    if library == "torch":
        dataset = Transformed(module.from_numpy(images), lambda x: x.permute(2, 0, 1).float() / 128 - 1)
    else:
        pairs = module.gluon.data.ArrayDataset(module.nd.array(images, dtype="uint8"), np.arange(len(images)))
        dataset = pairs.transform_first(lambda x: x.transpose((2, 0, 1)).astype("float32") / 128 - 1)
    return epoch(library, dataset, lambda label: images[label].transpose(2, 0, 1) / 128 - 1)
