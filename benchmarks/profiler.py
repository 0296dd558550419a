"""What recording costs: the same training steps with the profiler off and on, in turn."""

from __future__ import annotations

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.training import lenet, mlp, training
from engine import profiler

ROUNDS, SECONDS = 15, 0.25  # a run is long enough to include the profiler's own thread


def seconds_per_step(train: Callable[[int], float], steps: int, state: str) -> float:
    start = time.perf_counter()
    profiler.set_state(state)
    train(steps)
    profiler.set_state("stop")
    profiler.dumps()  # so that no record is left to be counted outside the timing
    return (time.perf_counter() - start) / steps


def main() -> None:
    print("| Training step | Off | On | Cost (target for the MLP: under 10%) |\n|---|---|---|---|")
    for title, layers, hybridize in [("MLP, hybridized", mlp, True), ("MLP", mlp, False), ("LeNet", lenet, True)]:
        train = training(layers(), hybridize)
        train(20)
        steps = int(SECONDS / seconds_per_step(train, 50, "stop")) + 1
        rounds = [[seconds_per_step(train, steps, state) for state in ("stop", "run")] for _ in range(ROUNDS)]
        off, on = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {title} | {off * 1e6:.0f} us | {on * 1e6:.0f} us | {on / off - 1:+.1%} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        profiler.set_config(profile_all=True, filename=Path(folder, "profile.json"))
        main()
        profiler.dump()
