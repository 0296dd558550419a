"""Environment variables, read once at import."""

from __future__ import annotations

import math
import os
from contextlib import suppress
from typing import NamedTuple

from engine._runtime import launcher

ENGINE_TYPES = ("ThreadedEnginePerDevice", "ThreadedEngine", "NaiveEngine")
MAX_THREADS = 1024
MEBIBYTE = 1 << 20


class Settings(NamedTuple):
    enable_cython: bool | None
    enforce_cython: bool
    engine_type: str
    workers: int
    runners: int
    pending_tasks: int
    pending_bytes: int
    cache_bytes: int
    stall_seconds: float
    stall_is_error: bool
    profiler_records: int
    profiler_autostart: bool
    join_seconds: float


def _choice(name: str, choices: tuple[str, ...]) -> str | None:
    value = os.environ.get(name, "").strip()
    if value and value not in choices:
        raise ValueError(f"{name}={value!r} is not valid: choose from {', '.join(choices)}")
    return value or None


def _switch(name: str) -> bool | None:
    value = _choice(name, ("0", "1"))
    return None if value is None else value == "1"


def _number(name: str, default: float, least: float, most: float, kind: type[float] = int) -> float:
    text = os.environ.get(name, "").strip()
    with suppress(ValueError):
        value = kind(text or default)
        if least <= value <= most:
            return value
    noun = "a whole number" if kind is int else "a number"
    raise ValueError(f"{name}={text!r} is not valid: give {noun} from {least} to {most}")


def _words(path: str) -> list[str]:
    with suppress(OSError), open(path) as file:
        return file.read().split()
    return []


def usable_cores(cgroups: str = "/sys/fs/cgroup", membership: str = "/proc/self/cgroup") -> int:
    """The cores in this process's affinity mask, or fewer if its control group or one above it has a quota."""
    cores = len(os.sched_getaffinity(0))
    groups = {"/"}
    for line in _words(membership):
        group = line.rpartition(":")[2]
        while group.startswith("/") and group not in groups:
            groups.add(group)
            group = os.path.dirname(group)
    for group in groups:
        version_1 = f"{cgroups}/cpu{group}/cpu.cfs_"
        limit = _words(f"{cgroups}{group}/cpu.max") or _words(f"{version_1}quota_us") + _words(f"{version_1}period_us")
        if len(limit) == 2 and limit[0].isdigit():
            cores = min(cores, math.ceil(int(limit[0]) / int(limit[1])))
    return cores


def _read() -> Settings:
    enable_cython, enforce_cython = _switch("ENABLE_CYTHON"), bool(_switch("MXNET_ENFORCE_CYTHON"))
    if enable_cython is None:
        enable_cython = _switch("MXNET_ENABLE_CYTHON")
    if enforce_cython and enable_cython is False:
        raise ValueError("MXNET_ENFORCE_CYTHON=1 contradicts ENABLE_CYTHON=0: unset one of them")
    return Settings(
        enable_cython=enable_cython,
        enforce_cython=enforce_cython,
        engine_type=_choice("MXNET_ENGINE_TYPE", ENGINE_TYPES) or ENGINE_TYPES[0],
        workers=int(
            _number("MXNET_CPU_WORKER_NTHREADS", min(launcher.own_share(usable_cores()), MAX_THREADS), 1, MAX_THREADS)
        ),
        runners=int(_number("MXNET_CUSTOM_OP_NUM_THREADS", 16, 1, MAX_THREADS)),
        pending_tasks=int(_number("MXNET_ENGINE_MAX_PENDING_TASKS", 16384, 1, 1 << 30)),
        pending_bytes=int(_number("MXNET_ENGINE_MAX_PENDING_MB", 512, 1, 1 << 30)) * MEBIBYTE,
        cache_bytes=int(_number("MXNET_CPU_MEM_POOL_MB", 512, 0, 1 << 30)) * MEBIBYTE,
        stall_seconds=_number("MXNET_ENGINE_STALL_SECONDS", 60, 0, math.inf, float),
        stall_is_error=bool(_switch("MXNET_ENGINE_STALL_ERROR")),
        profiler_records=int(_number("MXNET_PROFILER_MAX_RECORDS", 1_000_000, 1, 1 << 40)),
        profiler_autostart=bool(_switch("MXNET_PROFILER_AUTOSTART")),
        join_seconds=_number("MXNET_KVSTORE_JOIN_SECONDS", 300, 0.1, 1e6, float),
    )


settings = _read()
