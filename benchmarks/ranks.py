"""LeNet's samples per second on two ranks against one process, each on one core with a batch of its own."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROUNDS, RUNS, STEPS = 15, 4, 40
TCP = {"MPIR_CVAR_NOLOCAL": "1", "MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}


def one_process(kvstore: str, first_core: str) -> None:
    rank, cores = int(os.environ.get("PMI_RANK", 0)), sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[int(first_core) + rank]])  # before the engine counts them
    from benchmarks.training import BATCH, lenet, training

    train = training(lenet(), kvstore=kvstore)
    first, times = train(3), []
    for _ in range(RUNS):
        start = time.perf_counter()
        last = train(STEPS)
        times.append(time.perf_counter() - start)
    if not last < first / 2:
        raise AssertionError(f"the loss went from {first} to {last}")
    if rank == 0:
        print(int(os.environ.get("PMI_SIZE", 1)) * BATCH * STEPS / min(times))


def measure(ranks: int, settings: dict[str, str]) -> float:
    launch = [str(Path(sys.executable).with_name("mpiexec")), "-hosts", "127.0.0.1", "-n", str(ranks)] * (ranks > 1)
    command = [*launch, sys.executable, "-m", "benchmarks.ranks", "dist_sync" if ranks > 1 else "device"]
    environment = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
    # Cores differ in speed, so one process takes its turn on each of the two.
    first_cores = ["0"] if ranks > 1 else ["0", "1"]
    return statistics.mean(
        float(subprocess.check_output([*command, core], env=environment | settings)) for core in first_cores
    )


def main() -> None:
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("this needs two cores")
    setups = {"One process": (1, {}), "Two ranks, shared memory": (2, {}), "Two ranks, TCP on loopback": (2, TCP)}
    rounds = [[measure(*setup) for setup in setups.values()] for _ in range(ROUNDS)]
    print("| LeNet | Samples/s | Ratio (target for two ranks: 1.7x) | Least and greatest |\n|---|---|---|---|")
    for title, rates in zip(setups, zip(*rounds, strict=True), strict=True):
        # A machine's speed drifts, so each rate is compared with the one process of its own round.
        ratios = [rate / each[0] for rate, each in zip(rates, rounds, strict=True)]
        rate, ratio = statistics.median(rates), statistics.median(ratios)
        print(f"| {title} | {rate:,.0f} | {ratio:.2f}x | {min(ratios):.2f}-{max(ratios):.2f}x |")


if __name__ == "__main__":
    one_process(*sys.argv[1:]) if sys.argv[1:] else main()
