"""Times lines of code in our library and in MXNet, as CPU time on one thread, which other load hardly moves.

A benchmark is a module with a function `measure(mx, line)`, which gives the seconds and the size of the result for each
column of its table. MXNET_ORACLE_PYTHON names MXNet's interpreter, which imports both this and that module.
"""

from __future__ import annotations

import argparse
import importlib
import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

RUN_SECONDS, SECONDS, LEAST_RUNS, ROUNDS = 0.002, 0.015, 2, 3


def best_time(work: Callable[[], Any], wait: Callable[[], None]) -> float:
    def seconds(count: int) -> float:
        start = time.process_time()
        for _ in range(count):
            result = work()
        wait()
        del result
        return (time.process_time() - start) / count

    seconds(1)
    once = seconds(1)
    count = math.ceil(RUN_SECONDS / once)
    return min(seconds(count) for _ in range(max(LEAST_RUNS, int(SECONDS / (once * count)))))


def serve(module: str, library: str) -> None:
    """Prints the measurements for each line on the standard input."""
    # The time of a thread that is running on another core is counted late.
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    measure, mx = importlib.import_module(module).measure, importlib.import_module(library)
    for line in sys.stdin:
        print(json.dumps(measure(mx, line)), flush=True)


def start(python: str, module: str, library: str) -> subprocess.Popen[str]:
    # Settings that pin OpenBLAS to an older kernel would slow one library and not the other.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
    environment |= {"MXNET_CPU_WORKER_NTHREADS": "1", "OMP_NUM_THREADS": "1", "MXNET_SUBGRAPH_VERBOSE": "0"}
    command = [python, "-c", f"from benchmarks.pinned import serve; serve({module!r}, {library!r})"]
    return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def ask(server: Any, call: str) -> Any:
    print(call, file=server.stdin, flush=True)
    return json.loads(server.stdout.readline())


def compare(module: str, description: str | None, calls: Sequence[str], columns: Sequence[str]) -> None:
    """The command line of a benchmark. It prints MXNet's time over ours, worst first."""
    parser = argparse.ArgumentParser(prog=f"python -m {module}", description=description)
    parser.add_argument("words", nargs="*", metavar="WORD", help="time only the calls that contain one of these")
    words, rows = parser.parse_args().words or [""], []
    oracle = os.environ["MXNET_ORACLE_PYTHON"]
    with start(sys.executable, module, "engine") as ours, start(oracle, module, "mxnet") as peer:
        for call in [call for call in calls if any(word in call for word in words)]:
            ratios, cells = [], []
            best = np.min([[ask(ours, call), ask(peer, call)] for _ in range(ROUNDS)], axis=0)
            for (seconds, size), (theirs, expected) in zip(*best.tolist(), strict=True):
                ratios.append(theirs / seconds)
                notes = " (miss)" * (theirs < seconds) + " (differs)" * (not math.isclose(size, expected, rel_tol=0.01))
                cells.append(f"{theirs / seconds:.2f}x, {seconds * 1e6:,.0f} us{notes}")
            rows.append((min(ratios), f"| `{call}` | {' | '.join(cells)} |"))
    print(f"| Call | {' | '.join(columns)} |", "|---" * (len(columns) + 1) + "|", sep="\n")
    print(*[text for _, text in sorted(rows)], sep="\n")
