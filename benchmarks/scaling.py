"""How CPU time and memory grow with ten times the work: `python -m benchmarks.scaling [CASE ...]`.

Each size runs in a process of its own. The first step includes building and compiling. No ratio should be far above 10.
"""

from __future__ import annotations

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import engine as mx
from engine import autograd, gluon, nd
from engine.gluon import nn

Model = tuple[gluon.Block, Any]  # and its input


class Over(gluon.HybridBlock):
    """`function(F, block, x)`."""

    def __init__(self, block: gluon.HybridBlock, function: Callable[..., Any]) -> None:
        super().__init__()
        self.block, self.function = block, function

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self.function(F, self.block, x)


def fused_sequence(length: int) -> Model:
    return gluon.rnn.LSTM(64, input_size=16), nd.ones((length, 32, 16))


def unrolled_sequence(length: int) -> Model:
    def unroll(F: Any, cell: Any, x: Any) -> Any:
        return cell.unroll(length, x, merge_outputs=True)[0]

    return Over(gluon.rnn.LSTMCell(64), unroll), nd.ones((32, length, 16))


def sliced_sequence(length: int) -> Model:
    def add_steps(F: Any, dense: Any, x: Any) -> Any:
        x = dense(x)
        return F.add_n(*[x.slice_axis(axis=1, begin=step, end=step + 1).tanh() for step in range(length)])

    return Over(nn.Dense(64, flatten=False), add_steps), nd.ones((32, length, 16))


def scanned_sequence(length: int) -> Model:
    def scan(F: Any, cell: Any, x: Any) -> Any:
        return F.contrib.foreach(cell, x, [F.zeros((32, 64))])[0]

    return Over(gluon.rnn.GRUCell(64, input_size=16), scan), nd.ones((length, 32, 16))


def depth(layers: int) -> Model:
    net = nn.HybridSequential()
    for _ in range(layers):
        net.add(nn.Dense(32), nn.BatchNorm(), nn.Activation("tanh"))
    return net, nd.random.normal(shape=(32, 32))


def branches(count: int) -> Model:
    net = gluon.contrib.nn.HybridConcurrent(axis=1)
    net.add(*[nn.Dense(8, "tanh") for _ in range(count)])
    return net, nd.ones((32, 32))


def width(hundreds: int) -> Model:
    return nn.Dense(100 * hundreds), nd.ones((32, 128))


CASES = {
    case.__name__: case
    for case in (fused_sequence, unrolled_sequence, sliced_sequence, scanned_sequence, depth, branches, width)
}
SMALL = 100


def steps(name: str, size: int, hybridize: bool) -> list[float]:
    """The seconds of the first training step and of the best later one."""
    times, start = [], time.process_time()
    net, x = CASES[name](size)
    net.initialize(mx.init.Xavier())
    net.hybridize(hybridize)
    trainer = gluon.Trainer(net.collect_params(), "adam")
    for _ in range(4):
        with autograd.record():
            y = net(x)
        y.backward()
        trainer.step(32)
        nd.waitall()
        times.append(time.process_time() - start)
        start = time.process_time()
    return [times[0], min(times[1:])]


def measure(name: str, size: int, hybridize: bool) -> list[float]:
    steps(name, 2, hybridize)  # imports
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    first, later = steps(name, size, hybridize)
    return [first * 1e3, later * 1e3, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1e3]


def main() -> None:
    print("| Case | First step, ms | Later step, ms | Memory, MB |\n|---|---|---|---|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name in sys.argv[1:] or CASES:
            for hybridize in (True, False):
                small, large = [pool.apply(measure, (name, size, hybridize)) for size in (SMALL, 10 * SMALL)]
                cells = [f"{a:.1f} to {b:.1f}: {b / max(a, 0.1):.0f}x" for a, b in zip(small, large, strict=True)]
                print(f"| {name}{'' if hybridize else ', not hybridized'} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
