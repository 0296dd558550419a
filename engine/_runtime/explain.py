"""Says in words who waits for whom."""

from __future__ import annotations

import sys
import traceback
from collections import defaultdict
from typing import Any, NamedTuple

from engine._core.scheduler import Mode, State
from engine._runtime.errors import DeadlockError
from engine._runtime.frontend import abi
from engine._runtime.jobs import name_of

MAX_BLOCKED_SHOWN = 40


class PendingTask(NamedTuple):
    serial: int
    parent: int
    awaiting: int
    state: int
    name: str
    job: Any
    thread: int
    accesses: list[tuple[int, int, bool]]  # variable, mode, granted

    def __str__(self) -> str:
        return f"task {self.serial} ({name_of(self.job._label) if self.job else self.name})"


def pending_tasks() -> dict[int, PendingTask]:
    return {row[0]: PendingTask(*row) for row in abi.describe()}


def _status(task: PendingTask) -> str:
    if task.state == State.RUNNING and task.job and not task.thread:
        return "has returned, and waits for its done()"
    return {State.BLOCKED: "is blocked", State.READY: "is ready", State.RUNNING: "is running"}.get(
        State(task.state), "has returned, and waits for its children"
    )


def dump() -> str:
    """Every pending task: what it holds, what it waits for and who holds that, and its Python stack if it runs."""
    tasks = pending_tasks()
    if not tasks:
        return "engine: no task is pending"
    holders = defaultdict(list)
    for task in tasks.values():
        for variable, _, granted in task.accesses:
            if granted:
                holders[variable].append(task)
    blocked = [task for task in tasks.values() if task.state <= State.READY]
    hidden = {task.serial for task in blocked[MAX_BLOCKED_SHOWN:]}
    frames = sys._current_frames()
    lines = [f"engine: {len(tasks)} pending"]
    for task in tasks.values():
        if task.serial in hidden:
            continue
        lines.append(f"{task} {_status(task)}" + (f"; child of {tasks[task.parent]}" if task.parent else ""))
        for variable, mode, granted in task.accesses:
            access = f"variable {variable} to {'write' if mode & Mode.WRITES else 'read'}"
            held_by = ", ".join(map(str, holders[variable][:4]))
            lines.append(f"  holds {access}" if granted else f"  waits for {access}, held by {held_by}")
        if task.awaiting in tasks:
            lines.append(f"  waits for {tasks[task.awaiting]}")
        if task.thread in frames:
            lines += ["  " + line for line in "".join(traceback.format_stack(frames[task.thread])).splitlines()]
    if hidden:
        lines.append(f"and {len(hidden)} more that have not started")
    return "\n".join(lines)


def deadlock_error(action: str) -> DeadlockError:
    """The error for the cycle that the core has just refused this thread."""
    tasks = pending_tasks()
    own, *others = [str(tasks.get(serial, f"task {serial}")) for serial in abi.last_cycle()]
    cycle = ", which waits for ".join([*reversed(others), own])
    advice = (
        "A task should declare what it touches (a CustomOp does so by taking it as an input or auxiliary state), "
        "write only what it declares as written, and not wait for itself"
    )
    return DeadlockError(f"deadlock: {action} in {own} would wait for {cycle}. {advice}")
