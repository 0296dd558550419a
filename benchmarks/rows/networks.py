"""Whole networks. Training must get its loss down, and inference must give the same scores in every library."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.harness import Work, row

BATCH, RATE, MOMENTUM = 64, 0.02, 0.9


def gluon_steps(mx: Any, layers: list[Any], x: Any, y: Any, steps: int, hybridize: bool, adam: bool = False) -> Any:
    """`x` and `y` hold the batches. The network takes the dtype of `x`."""
    mx.random.seed(0)
    net, cross_entropy = mx.gluon.nn.HybridSequential(), mx.gluon.loss.SoftmaxCrossEntropyLoss()
    net.add(*layers)
    net.cast(x.dtype.name)
    net.initialize(mx.init.Xavier())
    for block in (net, cross_entropy):
        block.hybridize(hybridize, static_alloc=True, static_shape=True)
    optimizer = ("adam",) if adam else ("sgd", {"learning_rate": RATE, "momentum": MOMENTUM})
    trainer = mx.gluon.Trainer(net.collect_params(), *optimizer)
    batches = [[mx.nd.array(each, dtype=x.dtype) for each in batch] for batch in zip(x, y, strict=True)]

    def work() -> float:
        for step in range(steps):
            images, labels = batches[step % len(batches)]
            with mx.autograd.record():
                loss = cross_entropy(net(images), labels)
            loss.backward()
            trainer.step(BATCH)
        mx.nd.waitall()
        return loss.asnumpy().mean()

    return work


def torch_steps(layers: list[Any], x: Any, y: Any, steps: int, adam: bool = False) -> Any:
    torch = import_module("torch")
    net = torch.nn.Sequential(*layers).to(getattr(torch, x.dtype.name))
    if adam:
        optimizer = torch.optim.Adam(net.parameters(), fused=True)
    else:
        optimizer = torch.optim.SGD(net.parameters(), lr=RATE * len(y[0]) / BATCH, momentum=MOMENTUM, fused=True)
    batches = list(zip(torch.tensor(x), torch.tensor(y), strict=True))

    def work() -> float:
        for step in range(steps):
            images, labels = batches[step % len(batches)]
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(net(images), labels)
            loss.backward()
            optimizer.step()
        return loss.item()

    return work


def examples(*shape: int) -> tuple[Any, Any]:
    """Eight batches of one pattern for each class, with a fifth of the labels wrong so that gradients never vanish."""
    rng = np.random.default_rng(0)
    classes = rng.integers(0, 10, (8, BATCH))
    labels = np.where(rng.random(classes.shape) < 0.2, rng.integers(0, 10, classes.shape), classes)
    return rng.standard_normal((10, *shape), dtype="float32")[classes], labels


def has_learned(loss: float) -> bool:
    return loss < 1.8  # guessing gives 2.3


def mlp_steps(library: str, hybridize: bool, dtype: str = "float32", adam: bool = False, batch: int = BATCH) -> Work:
    steps, (x, y) = 200, examples(784)
    data = x[:, :batch].astype(dtype), y[:, :batch]
    if library == "torch":
        nn = import_module("torch").nn
        layers = [nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 10)]
        return torch_steps(layers, *data, steps, adam), steps, has_learned
    mx = import_module(library)
    layers = [mx.gluon.nn.Dense(128, "relu"), mx.gluon.nn.Dense(64, "relu"), mx.gluon.nn.Dense(10)]
    return gluon_steps(mx, layers, *data, steps, hybridize, adam), steps, has_learned


@row("MLP 784-128-64-10 training step, batch 64, hybridized", peer="torch", reach=1.5, goal=2, others=("mxnet",))
def mlp(library: str) -> Work:
    return mlp_steps(library, True)


@row("The same, not hybridized", peer="mxnet", reach=1, goal=2, others=("torch",))
def mlp_eager(library: str) -> Work:
    return mlp_steps(library, False)


@row("LeNet training step, batch 64", peer="torch", reach=2, goal=3, others=("mxnet",))
def lenet(library: str) -> Work:
    """The network of MXNet's MNIST example: 20 and 50 filters of 5x5, 500 hidden units, and tanh."""
    steps, data = 20, examples(1, 28, 28)
    if library == "torch":
        nn = import_module("torch").nn
        layers = [nn.Conv2d(1, 20, 5), nn.Tanh(), nn.MaxPool2d(2), nn.Conv2d(20, 50, 5), nn.Tanh(), nn.MaxPool2d(2)]
        layers += [nn.Flatten(), nn.Linear(800, 500), nn.Tanh(), nn.Linear(500, 10)]
        return torch_steps(layers, *data, steps), steps, has_learned
    mx = import_module(library)
    nn = mx.gluon.nn
    layers = [nn.Conv2D(20, 5, activation="tanh"), nn.MaxPool2D(), nn.Conv2D(50, 5, activation="tanh"), nn.MaxPool2D()]
    return gluon_steps(mx, [*layers, nn.Dense(500, "tanh"), nn.Dense(10)], *data, steps, True), steps, has_learned


def torch_resnet18() -> Any:
    nn = import_module("torch").nn

    def normalized(before: int, after: int, kernel: int, stride: int) -> list[Any]:
        return [nn.Conv2d(before, after, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(after)]

    class Unit(nn.Module):
        def __init__(self, before: int, after: int) -> None:
            super().__init__()
            stride = after // before
            self.body = nn.Sequential(
                *normalized(before, after, 3, stride), nn.ReLU(True), *normalized(after, after, 3, 1)
            )
            self.shortcut = nn.Sequential(*normalized(before, after, 1, stride)) if stride > 1 else nn.Identity()

        def forward(self, x: Any) -> Any:
            return self.body(x).add_(self.shortcut(x)).relu_()

    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    stem = [*normalized(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000, bias=False)]
    return nn.Sequential(*stem, *map(Unit, widths, widths[1:]), *head).eval()


def seeded_weight(shape: Any) -> Any:
    return np.random.RandomState(0).randn(*shape).astype("float32") / np.float32(np.prod(shape[1:]) ** 0.5)


def inference(library: str, name: str, torch_model: Any, batch: int) -> Any:
    """A function that gives a seeded model's scores for the last `batch` of eight images."""
    images = np.random.RandomState(0).randn(8, 3, 224, 224).astype("float32")[-batch:]
    if library == "torch":
        torch, net = import_module("torch"), torch_model().requires_grad_(False)
        for weight in net.parameters():
            if weight.ndim > 1:
                weight.copy_(torch.from_numpy(seeded_weight(weight.shape)))
        x = torch.from_numpy(images)
        return torch.inference_mode()(lambda: net(x).numpy())
    mx = import_module(library)

    class Seeded(mx.init.Initializer):
        def _init_weight(self, name: str, arr: Any) -> None:
            arr[:] = seeded_weight(arr.shape)

    net, x = mx.gluon.model_zoo.vision.get_model(name), mx.nd.array(images)
    net.initialize(Seeded())
    net.hybridize(static_alloc=True, static_shape=True)
    return lambda: net(x).asnumpy()


@row("ResNet-18 inference, batch 8, 224x224", peer="torch", reach=1.2, goal=2, others=("mxnet",))
def resnet18(library: str, batch: int = 8) -> Work:
    work = inference(library, "resnet18_v1", torch_resnet18, batch)
    return work, 1, lambda scores: np.allclose(scores[-1, :3], RESNET_SCORES, rtol=1e-3)


RESNET_SCORES = [-2.2728, -2.3906, 0.3999]  # of the last image, as PyTorch computes them
