"""What Python adds to the core's trace for the profiler: its tasks, its waits, and the user's own marks.

Each is one NOTED record: a label's number, when it began (0 for a moment), and a value.
"""

from __future__ import annotations

import itertools
import os
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from engine._runtime.frontend import abi

OPERATOR, KERNEL, HELP, JOB, WAIT = "operator", "kernel", "help", "Python task", "wait"
RANGE, COUNTER, MARKER = "range", "counter", "marker"
STREAM = "GPU stream"  # these come from `gpus.stopwatches`, not through the core

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Label(NamedTuple):
    kind: str
    name: str
    detail: str = ""  # a wait's line of code, or the category of a user's mark
    scope: str = ""  # a marker's


# The profiler sets these.
wants_jobs = wants_waits = wants_streams = False

now = time.monotonic_ns  # the core's clock
labels: dict[int, Label] = {}
_numbers: dict[tuple[str, ...], int] = {}
_unused = itertools.count(1)


def number_of(*label: str) -> int:
    number = _numbers.get(label)
    if number is None:
        number = next(_unused)
        labels[number] = Label(*label)
        number = _numbers.setdefault(label, number)
    return number


def note_job(name: str, began: int) -> None:
    abi.note(number_of(JOB, name), began, abi.running_ticket().serial)


def _users_line() -> str:
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else "inside engine"


def note_wait(entry: Callable[..., int], began: int) -> None:
    awaited = "a result" if entry is abi.wait_for_task else "room" if entry is abi.wait_for_room else "all"
    abi.note(number_of(WAIT, f"wait for {awaited}", _users_line()), began, 0)
