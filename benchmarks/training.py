"""The networks and the training step that the profiler's and MPI's benchmarks share."""

from __future__ import annotations

from collections.abc import Callable

import engine as mx
from engine import autograd, gluon
from engine.gluon import nn

BATCH = 64


def mlp() -> list[gluon.Block]:
    return [nn.Dense(128, activation="relu"), nn.Dense(64, activation="relu"), nn.Dense(10)]


def lenet() -> list[gluon.Block]:
    convolutions = [[nn.Conv2D(channels, 5, activation="tanh"), nn.MaxPool2D(2)] for channels in (20, 50)]
    return [*convolutions[0], *convolutions[1], nn.Dense(500, activation="tanh"), nn.Dense(10)]


def training(layers: list[gluon.Block], hybridize: bool = True, kvstore: str = "device") -> Callable[[int], float]:
    """A function that takes so many steps on one batch of this process's own, and returns the last loss."""
    net = nn.HybridSequential()
    net.add(*layers)
    net.initialize(mx.init.Xavier())
    net.hybridize(hybridize)
    store = mx.kv.create(kvstore)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.02, "momentum": 0.9}, kvstore=store)
    loss = gluon.loss.SoftmaxCrossEntropyLoss()
    mx.random.seed(store.rank)
    images, labels = mx.nd.random.normal(shape=(BATCH, 1, 28, 28)), mx.nd.arange(BATCH) % 10

    def train(steps: int) -> float:
        for _ in range(steps):
            with autograd.record():
                losses = loss(net(images), labels)
            losses.backward()
            trainer.step(BATCH * store.num_workers)
        mx.nd.waitall()
        return float(losses.mean().asscalar())

    return train
