"""Declaring a row, and timing one library on it. MXNet's interpreter imports this too, so it needs only NumPy."""

from __future__ import annotations

import importlib
import pkgutil
import resource
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

# The work, which includes its final wait; how many units that is; and a check of what the work returned.
Work = tuple[Callable[[], Any], int, Callable[[Any], Any]]

SECONDS = 1.0  # of timing, for each library in each round
LEAST_RUNS = 3


class Row(NamedTuple):
    title: str
    prepare: Callable[[str], Work]  # given a library's name
    peer: str
    reach: float
    goal: float
    others: tuple[str, ...]  # timed for scale
    frontend: str
    is_target: bool = True  # the others are a survey of everyday work, in which we must not be slower than MXNet


ROWS: dict[str, Row] = {}


def row(
    title: str, *, peer: str, reach: float, goal: float, others: tuple[str, ...] = (), frontend: str = "cython"
) -> Callable[[Callable[[str], Work]], Callable[[str], Work]]:
    def declare(prepare: Callable[[str], Work]) -> Callable[[str], Work]:
        ROWS[prepare.__name__] = Row(title, prepare, peer, reach, goal, others, frontend)
        return prepare

    return declare


def survey(
    title: str, others: tuple[str, ...] = ("torch",)
) -> Callable[[Callable[[str], Work]], Callable[[str], Work]]:
    def declare(prepare: Callable[[str], Work]) -> Callable[[str], Work]:
        ROWS[prepare.__name__] = Row(title, prepare, "mxnet", 1, 2, others, "cython", is_target=False)
        return prepare

    return declare


def load_rows() -> dict[str, Row]:
    package = importlib.import_module("benchmarks.rows")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return ROWS


def best_time(name: str, library: str, clock: Callable[[], float]) -> float:
    """Seconds for one unit, in the fastest run."""
    work, units, check = load_rows()[name].prepare(library)
    work()
    times: list[float] = []
    deadline = time.perf_counter() + SECONDS
    while len(times) < LEAST_RUNS or time.perf_counter() < deadline:
        start = clock()
        result = work()
        times.append(clock() - start)
        if not check(result):
            raise AssertionError(f"{library} gave a wrong result for {name}")
        del result
    return min(times) / units


def main() -> None:
    """Prints the seconds for a unit, and the most bytes that the process has had in memory."""
    name, library, clock = sys.argv[1:]
    print(best_time(name, library, getattr(time, clock)), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)
