"""Elementwise work, from one small operator to long chains."""

from __future__ import annotations

import itertools
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.harness import Work, row


def namespace(library: str) -> Any:
    return import_module(library).nd if library in ("engine", "mxnet") else import_module(library)


def to_numpy(array: Any) -> Any:
    return array.asnumpy() if hasattr(array, "asnumpy") else array


def finished(array: Any) -> Any:
    if hasattr(array, "wait_to_read"):
        array.wait_to_read()
    return array


@row("`a = a + b`, 16 elements", peer="numpy", reach=1.5, goal=2.5, others=("mxnet",))
def small_add(library: str) -> Work:
    xp, count = namespace(library), 20_000
    start, step = xp.zeros(16, dtype="float32"), xp.ones(16, dtype="float32")

    def work() -> Any:
        a, b = start, step
        for _ in range(count):
            a = a + b
        return finished(a)

    return work, count, lambda a: (to_numpy(a) == count).all()


@row("The same with `ENABLE_CYTHON=0`", peer="mxnet", reach=5, goal=10, frontend="ctypes")
def small_add_ctypes(library: str) -> Work:
    return small_add(library)


@row("`(a + a).asnumpy()`, 16 elements", peer="torch", reach=3, goal=6, others=("mxnet",))
def read_back(library: str) -> Work:
    a, count = namespace(library).ones(16), 5_000

    def work() -> Any:
        for _ in range(count):
            result = (a + a).asnumpy()
        return result

    def torch_work() -> Any:
        for _ in range(count):
            result = (a + a).numpy()
        return result

    return torch_work if library == "torch" else work, count, lambda result: (result == 2).all()


@row("`np.empty_like(np.array(0))`", peer="mxnet", reach=100, goal=400)
def empty_like(library: str) -> Work:
    mx, count = import_module(library), 1_000
    mx.npx.set_np()
    xp = mx.np

    def work() -> Any:
        for _ in range(count):
            result = xp.empty_like(xp.array(0))
        mx.npx.waitall()
        return result

    return work, count, lambda result: result.shape == ()


@row("8 chains of 100 `tanh(x) + x * 0.5`, 200,000 elements", peer="numpy", reach=1.7, goal=3, others=("mxnet",))
def chains(library: str) -> Work:
    xp, values = namespace(library), np.random.default_rng(0).random((8, 200_000), dtype="float32")
    starts = [xp.array(chain) for chain in values]

    def one_by_one(xp: Any, starts: Any) -> Any:
        results = []
        for x in starts:
            for _ in range(100):
                x = xp.tanh(x) + x * 0.5
            results.append(x)
        return results

    def interleaved() -> Any:
        xs = starts
        for _ in range(100):
            xs = [xp.tanh(x) + x * 0.5 for x in xs]
        return [finished(x) for x in xs]

    expected = one_by_one(np, values)
    work = (lambda: one_by_one(np, starts)) if library == "numpy" else interleaved
    return work, 1, lambda xs: np.allclose([to_numpy(x) for x in xs], expected)


@row("`(a*b + c) * (a - c) + b*0.5`, 8 million elements", peer="numpy", reach=4, goal=6, others=("mxnet",))
def expression(library: str) -> Work:
    values = np.random.default_rng(0).random((3, 8_000_000), dtype="float32")
    arrays = [namespace(library).array(each) for each in values]

    def formula(a: Any, b: Any, c: Any) -> Any:
        return (a * b + c) * (a - c) + b * 0.5

    expected = formula(*values)
    return lambda: finished(formula(*arrays)), 1, lambda y: np.allclose(to_numpy(y), expected, atol=1e-6)


def new_shapes(library: str, recorded: bool) -> Work:
    """A small model's loss over batches whose number of rows has not been seen before."""
    mx, count = import_module(library), 500
    sizes = itertools.count(1)
    data, weight, bias = mx.nd.ones((100_000, 4)), mx.nd.ones((4, 4)), mx.nd.ones(4)
    weight.attach_grad()

    def loss(x: Any) -> Any:
        return (mx.nd.relu(mx.nd.dot(x, weight) + bias) * 0.5).mean()

    def work() -> Any:
        for _ in range(count):
            x = data[: next(sizes)]
            if recorded:
                with mx.autograd.record():
                    y = loss(x)
                y.backward()
            else:
                y = loss(x)
        mx.nd.waitall()
        return y

    return work, count, lambda y: abs(y.asscalar() - 2.5) < 1e-3


@row("`(relu(dot(x, w) + b) * 0.5).mean()`, shapes that never repeat", peer="mxnet", reach=1, goal=2)
def new_shapes_forward(library: str) -> Work:
    return new_shapes(library, recorded=False)


@row("The same, recorded and with its backward pass", peer="mxnet", reach=1, goal=2)
def new_shapes_backward(library: str) -> Work:
    return new_shapes(library, recorded=True)
