"""The engine beside CuPy and eager PyTorch on gpu(0), in one run: `python -m benchmarks.gpu`. Needs a CUDA PyTorch."""

from __future__ import annotations

import timeit
from collections.abc import Callable
from typing import Any

import cupy
import numpy as np
import torch

import engine as mx
from benchmarks.rows import networks
from engine._gpu.forms.products import MOST_OF_OUR_OWN

LINKS, CHAINS, ELEMENTS = 25, 200, 1024
COPY_ELEMENTS, SIDE, ROUNDS = 1 << 24, 4096, 10


def best(work: Callable[[], Any], units: int = 1, check: Callable[[Any], Any] = lambda result: True) -> float:
    """Seconds for one unit. The first runs compile kernels and capture graphs."""
    for _ in range(3):
        result = work()
    if not check(result):
        raise AssertionError(f"a wrong result: {result}")
    return min(timeit.repeat(work, number=1, repeat=5)) / units


def chain(x: Any) -> Any:
    for _ in range(LINKS):
        x = x * 0.5 + 1
    return x


def chain_time(function: Callable[[Any], Any], x: Any, read: Callable[[Any], Any]) -> float:
    def work() -> Any:
        return read([function(x) for _ in range(CHAINS)][-1])

    return best(work, CHAINS * LINKS * 2, lambda values: np.allclose(values, 2))


def resnet18(library: str) -> float:
    images = np.random.default_rng(0).standard_normal((8, 3, 224, 224), "float32")
    if library == "torch":
        net, x = networks.torch_resnet18(), torch.tensor(images)
        return best(torch.inference_mode()(lambda: net(x).cpu()))
    net, x = mx.gluon.model_zoo.vision.resnet18_v1(), mx.nd.array(images)
    net.initialize()
    net.hybridize()
    return best(lambda: net(x).asnumpy())


def overlap() -> tuple[float, float, float]:
    """The times of copies, of products, and of both together."""
    source, matrix = mx.nd.ones(COPY_ELEMENTS, mx.cpu_pinned()), mx.nd.ones((SIDE, SIDE))

    def work(copies: bool, products: bool) -> None:
        for _ in range(ROUNDS):
            if copies:
                source.copyto(mx.gpu())
            if products:
                mx.nd.dot(matrix, matrix)
        mx.nd.waitall()

    return best(lambda: work(True, False)), best(lambda: work(False, True)), best(lambda: work(True, True))


def largest_own_product(ours: bool) -> float:
    """Just below the size at which cuBLAS takes over, or just above."""
    depth = MOST_OF_OUR_OWN // (64 * 128) + (0 if ours else 8)
    left, right = mx.nd.ones((64, depth)), mx.nd.ones((128, depth))
    return best(lambda: [mx.nd.dot(left, right, transpose_b=True) for _ in range(CHAINS)][-1].asnumpy(), CHAINS)


def report(title: str, ours: float, peer: str, theirs: float, goal: str = "") -> None:
    print(f"{title:42} {ours * 1e6:10.1f} us  {peer:8} {theirs * 1e6:10.1f} us  {theirs / ours:6.2f}x  {goal}")


def main() -> None:
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode(), mx.info())
    torch.set_default_device("cuda")
    torch.backends.cudnn.allow_tf32 = False  # ours computes in float32
    plain = chain_time(chain, cupy.ones(ELEMENTS, "float32"), cupy.asnumpy)
    block = mx.gluon.nn.HybridLambda(lambda F, x: chain(x))
    block.hybridize()
    x, read = mx.nd.ones(ELEMENTS), mx.nd.NDArray.asnumpy
    report("A small operator in a chain", chain_time(chain, x, read), "CuPy", plain, "goal 1x")
    report("The same, hybridized", chain_time(block, x, read), "CuPy", plain, "goal 5x")
    for title, prepare, goal in (("MLP", networks.mlp, "goal 2x"), ("LeNet", networks.lenet, "")):
        report(f"{title} training step, batch 64", best(*prepare("engine")), "PyTorch", best(*prepare("torch")), goal)
    report("ResNet-18 inference, batch 8", resnet18("engine"), "PyTorch", resnet18("torch"))
    report("The largest product of our own", largest_own_product(True), "cuBLAS", largest_own_product(False))
    copying, multiplying, together = overlap()
    report("Copies beside products", together, "in turn", copying + multiplying)


if __name__ == "__main__":
    with mx.gpu():
        main()
