"""What the engine is, and how much it holds."""

from __future__ import annotations

from typing import NamedTuple

from engine._core.mappings import live_mappings
from engine._runtime import frontend
from engine._runtime.settings import settings


class Info(NamedTuple):
    frontend: str  # "cython" or "ctypes"
    engine_type: str
    workers: int


class Stats(NamedTuple):
    pending_tasks: int
    pending_bytes: int  # of the arrays that pending tasks read or write
    finished_tasks: int  # not counting operators so brief that they never became tasks
    fused_tasks: int  # that ran as part of another
    live_tasks: int
    live_variables: int  # Vars and buffers
    live_buffers: int
    live_failures: int
    live_bytes: int
    live_segments: int  # mappings of shared memory
    cached_bytes: int  # freed, and kept for reuse
    worker_threads: int
    python_threads: int


def info() -> Info:
    """The frontend, engine type and number of workers in use."""
    return Info(frontend.NAME, settings.engine_type, settings.workers)


def stats() -> Stats:
    """Counts of pending work and of live objects."""
    return Stats(**frontend.abi.stats(), live_segments=live_mappings())
