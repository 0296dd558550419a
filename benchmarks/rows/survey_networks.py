"""Networks, and ways of running them, that have no target but to be faster than in MXNet."""

from __future__ import annotations

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from importlib import import_module
from itertools import pairwise
from typing import Any

import numpy as np

from benchmarks.harness import Work, survey
from benchmarks.rows.networks import (
    BATCH,
    MOMENTUM,
    RATE,
    examples,
    gluon_steps,
    inference,
    mlp_steps,
    resnet18,
    seeded_weight,
    torch_steps,
)


@survey("MLP training step with Adam")
def mlp_adam(library: str) -> Work:
    return mlp_steps(library, True, adam=True)


@survey("MLP training step in float64")
def mlp_float64(library: str) -> Work:
    return mlp_steps(library, True, dtype="float64")


@survey("MLP training step, batch 1")
def mlp_single(library: str) -> Work:
    return mlp_steps(library, True, batch=1)


@survey("MLP training step in `Module.fit`, with its iterator and accuracy")
def module_fit(library: str) -> Work:
    if library == "torch":
        return mlp_steps(library, True)
    mx, (x, y), repeats = import_module(library), examples(784), 25
    net = mx.sym.var("data")
    for units in (128, 64):
        net = mx.sym.Activation(mx.sym.FullyConnected(net, num_hidden=units), act_type="relu")
    module = mx.mod.Module(mx.sym.SoftmaxOutput(mx.sym.FullyConnected(net, num_hidden=10), name="softmax"))
    data = mx.io.NDArrayIter(np.tile(x.reshape(-1, 784), (repeats, 1)), np.tile(y.ravel(), repeats), BATCH, True)
    accuracy, settings = mx.metric.Accuracy(), {"learning_rate": RATE, "momentum": MOMENTUM}
    logging.disable(logging.WARNING)  # each later `fit` remarks that the module is set up already

    def work() -> float:
        module.fit(data, None, accuracy, optimizer_params=settings, initializer=mx.init.Xavier(), num_epoch=1)
        return accuracy.get()[1]

    return work, repeats * len(x), lambda accuracy: accuracy > 0.7


def language_model(library: str, words: int, size: int, steps: int, batch: int, hybridize: bool) -> Work:
    """Two LSTM layers learn a text in which each of twenty words is followed by the next."""
    text, count = (np.arange(steps + 1)[:, None] + np.arange(batch)) % 20, 5
    if library == "torch":
        torch = import_module("torch")
        nn = torch.nn
        embed, lstm, decode = net = nn.ModuleList(
            [nn.Embedding(words, size), nn.LSTM(size, size, 2), nn.Linear(size, words)]
        )
        optimizer, tokens = torch.optim.Adam(net.parameters(), 0.01, fused=True), torch.from_numpy(text)

        def step() -> Any:
            optimizer.zero_grad()
            scores = decode(lstm(embed(tokens[:-1]))[0])
            loss = nn.functional.cross_entropy(scores.flatten(0, 1), tokens[1:].flatten())
            loss.backward()
            nn.utils.clip_grad_norm_(net.parameters(), 0.25)
            optimizer.step()
            return loss

        return lambda: [step() for _ in range(count)][-1].item(), count, lambda loss: loss < 3.5

    mx = import_module(library)
    gluon, tokens = mx.gluon, mx.nd.array(text)
    net, cross_entropy = gluon.nn.HybridSequential(), gluon.loss.SoftmaxCrossEntropyLoss()
    net.add(gluon.nn.Embedding(words, size), gluon.rnn.LSTM(size, 2, input_size=size))
    net.add(gluon.nn.Dense(words, flatten=False))
    net.initialize(mx.init.Xavier())
    for block in (net, cross_entropy):
        block.hybridize(hybridize, static_alloc=True)
    parameters = net.collect_params()
    trainer = gluon.Trainer(parameters, "adam", {"learning_rate": 0.01})

    def work() -> float:
        for _ in range(count):
            with mx.autograd.record():
                loss = cross_entropy(net(tokens[:-1]), tokens[1:]).mean()
            loss.backward()
            gluon.utils.clip_global_norm([each.grad() for each in parameters.values()], 0.25)
            trainer.step(1)
        mx.nd.waitall()
        return loss.asscalar()

    return work, count, lambda loss: loss < 3.5  # guessing among 100 words gives 4.6


@survey("LSTM language model training step: 10,000 words, 2 x 200 units, 35 steps, batch 20")
def lstm(library: str) -> Work:
    return language_model(library, 10_000, 200, 35, 20, hybridize=True)


@survey("The same, small and not hybridized: 100 words, 2 x 32 units, 10 steps, batch 4")
def lstm_small(library: str) -> Work:
    return language_model(library, 100, 32, 10, 4, hybridize=False)


@survey("ResNet-18 inference, batch 1")
def resnet18_single(library: str) -> Work:
    return resnet18(library, batch=1)


def torch_mobilenet() -> Any:
    nn = import_module("torch").nn

    def unit(before: int, after: int, kernel: int, stride: int, groups: int = 1) -> list[Any]:
        convolution = nn.Conv2d(before, after, kernel, stride, kernel // 2, groups=groups, bias=False)
        return [convolution, nn.BatchNorm2d(after), nn.ReLU(True)]

    widths, layers = [32, 64, 128, 128, 256, 256, *[512] * 6, 1024, 1024], unit(3, 32, 3, 2)
    for before, after in pairwise(widths):
        layers += unit(before, before, 3, 2 if 32 < before < after else 1, before) + unit(before, after, 1, 1)
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(1024, 1000, bias=False)).eval()


@survey("MobileNet inference, batch 8, 224x224")
def mobilenet(library: str, batch: int = 8) -> Work:
    work = inference(library, "mobilenet1.0", torch_mobilenet, batch)
    return work, 1, lambda scores: np.allclose(scores[-1, :3], MOBILENET_SCORES, rtol=1e-3, atol=0)


MOBILENET_SCORES = [-0.00012, 7.1242e-05, -4.8303e-05]  # of the last image, as PyTorch computes them


@survey("The same, batch 1")
def mobilenet_single(library: str) -> Work:
    return mobilenet(library, batch=1)


@survey("MobileNet training step, batch 16, 64x64")
def mobilenet_training(library: str) -> Work:
    x, y = examples(3, 64, 64)
    data, steps = (x[:1, :16], y[:1, :16]), 5
    if library == "torch":
        return torch_steps(list(torch_mobilenet().train()), *data, steps), steps, lambda loss: loss < 5
    mx = import_module(library)
    layers = [mx.gluon.model_zoo.vision.mobilenet1_0()]
    return gluon_steps(mx, layers, *data, steps, True), steps, lambda loss: loss < 5  # guessing gives 6.9


@survey("Four threads serving one MLP, for each request of one example")
def serving(library: str) -> Work:
    weights, count = [seeded_weight(shape) for shape in ((512, 784), (512, 512), (10, 512))], 200
    requests = np.random.default_rng(0).standard_normal((4, count, 1, 784), dtype="float32")
    expected = np.maximum(np.maximum(requests @ weights[0].T, 0) @ weights[1].T, 0) @ weights[2].T
    if library == "torch":
        torch = import_module("torch")
        first, second, last = [torch.from_numpy(weight).T for weight in weights]

        def answer(request: Any) -> Any:
            return (((torch.from_numpy(request) @ first).relu_() @ second).relu_() @ last).numpy()
    else:
        mx = import_module(library)
        net = mx.gluon.nn.HybridSequential()
        for weight, activation in zip(weights, ("relu", "relu", None), strict=True):
            net.add(mx.gluon.nn.Dense(len(weight), activation, False, in_units=weight.shape[1]))
            net[-1].initialize(mx.init.Constant(mx.nd.array(weight)))
        net.hybridize()
        # MXNet does not allow two threads in one block at once. They can still wait for their results together.
        turn = threading.Lock() if library == "mxnet" else nullcontext()

        def answer(request: Any) -> Any:
            x = mx.nd.array(request)
            with turn:
                y = net(x)
            return y.asnumpy()

    pool = ThreadPoolExecutor(4)

    def work() -> Any:
        return list(pool.map(lambda queue: list(map(answer, queue)), requests))

    return work, 4 * count, lambda answers: np.allclose(answers, expected, atol=1e-4)
