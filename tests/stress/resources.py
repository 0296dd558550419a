"""What the process holds between rounds, and whether that stays flat."""

import ctypes
import gc
import os
from pathlib import Path
from statistics import median
from typing import NamedTuple

import engine
from engine._runtime.frontend import abi


class Sample(NamedTuple):
    rss_mib: float
    engine_threads: int
    other_threads: int
    descriptors: int
    variables: int
    tasks: int
    failures: int
    segments: int
    python_objects: int


# How far the median may rise. The engine's threads come and go with the load, and its caches take a while to fill.
SLACK = Sample(8, 16, 1, 0, 0, 0, 0, 0, 2000)
LEAST_SAMPLES = 12  # so that one thread caught on its way out cannot move a median


def collect_all():
    """The counts of variables, tasks and failures that no collection frees.

    Without a GIL, what another thread made is freed by that thread, or by the next collection if it sleeps.
    """
    previous, counts = None, ()
    while counts != previous:
        gc.collect()
        stats = engine.stats()
        previous, counts = counts, (stats.live_variables, stats.live_tasks, stats.live_failures)
    return counts


def sample():
    collect_all()
    abi.release_cached_memory()
    ctypes.CDLL(None).malloc_trim(0)
    stats = engine.stats()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    own_threads = stats.worker_threads + stats.python_threads
    return Sample(
        round(pages * os.sysconf("SC_PAGE_SIZE") / 2**20, 1),
        own_threads,
        len(os.listdir("/proc/self/task")) - own_threads,
        len(os.listdir("/proc/self/fd")),
        stats.live_variables,
        stats.live_tasks,
        stats.live_failures,
        stats.live_segments,
        len(gc.get_objects()),
    )


def trends(samples):
    """(name, median of the second quarter, median of the last, whether that is flat). The first quarter warms up."""
    quarter = len(samples) // 4
    for name, slack, values in zip(Sample._fields, SLACK, zip(*samples, strict=True), strict=True):
        early, late = median(values[quarter : 2 * quarter]), median(values[-quarter:])
        yield name, early, late, late <= early + slack
