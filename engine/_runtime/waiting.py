"""Every wait is a loop of short native slices. Between them Python runs signal handlers, so Ctrl-C always arrives."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable
from typing import Any

from engine._core import hooks
from engine._core.handles import Handle, Ticket, Urgency
from engine._core.scheduler import Status
from engine._runtime import gpus, jobs, timeline
from engine._runtime.errors import StallError
from engine._runtime.explain import deadlock_error, dump
from engine._runtime.failures import as_error, as_one_error
from engine._runtime.frontend import abi
from engine._runtime.settings import settings

# A signal ends a slice at once if it lands on the waiting thread. This bounds the delay when it lands on another.
SLICE = 0.04

_AGAIN, _RUN_JOB, _DEADLOCK = int(Status.AGAIN), int(Status.RUN_JOB), int(Status.DEADLOCK)
_stall_reported_at = -1  # the count of finished tasks; many waiters on one stall print it once


class _StallWatch:
    def __init__(self) -> None:
        self.finished, self.since = -1, 0.0

    def check(self) -> None:
        global _stall_reported_at
        finished, now = abi.stats()["finished_tasks"], time.monotonic()
        if finished != self.finished:
            self.finished, self.since = finished, now
        elif 0 < settings.stall_seconds < now - self.since:
            headline = f"a wait has seen no task finish for {settings.stall_seconds:g} s"
            if settings.stall_is_error:
                raise StallError(f"{headline}\n{dump()}")
            if _stall_reported_at != finished:
                _stall_reported_at = finished
                print(f"engine: {headline}, and goes on waiting\n{dump()}", file=sys.stderr, flush=True)


def block(entry: Callable[..., int], *args: Any, timeout: float | None = None) -> int:
    """Call a blocking ABI entry until it has an answer."""
    began = timeline.wants_waits and timeline.now()
    if timeout is None:
        remaining = deadline = math.inf
    elif math.isnan(timeout):
        raise ValueError("timeout must be a number of seconds or None, got nan")
    else:
        remaining, deadline = timeout, time.monotonic() + timeout
    watch = None
    try:
        while True:
            status = entry(*args, SLICE if remaining > SLICE else remaining)
            if status == _RUN_JOB:
                jobs.run_next()
            elif status == _DEADLOCK:
                raise deadlock_error("a wait")
            elif status != _AGAIN:
                return status
            elif (remaining := deadline - time.monotonic()) <= 0:
                raise TimeoutError(f"the wait timed out after {timeout} s; engine.dump() shows what is pending")
            else:
                watch = watch or _StallWatch()
                watch.check()
    finally:
        if began:
            timeline.note_wait(entry, began)


def await_urgent(ticket: Ticket) -> None:
    """Follow a push with the wait that it asks for. A failure is left for whoever reads the result."""
    block(abi.wait_for_task, ticket, None, ticket.urgency == Urgency.WAIT_WHILE_BUSY)


def _await_result(answer: Ticket | int, timeout: float | None = None) -> Any:
    if isinstance(answer, int):
        raise deadlock_error("a wait")
    try:
        if answer.urgency:
            block(abi.wait_for_task, answer, None, False, timeout=timeout)
    except BaseException:
        abi.cancel(answer)
        raise
    failure = abi.failure(answer, True)
    if failure is not None:
        raise as_error(failure)
    return answer.result


def wait_for(handle: Handle, readers_too: bool, timeout: float | None = None) -> None:
    answer = abi.mark(handle, readers_too)
    if answer is not None:
        _await_result(answer, timeout)


def wait(variable: Handle, timeout: float | None = None) -> None:
    """Wait for every task pushed so far that reads or writes a Var or an array.

    Raises MXNetError if its latest version failed, and TimeoutError after `timeout` seconds.
    """
    wait_for(variable, True, timeout)


def wait_all(timeout: float | None = None) -> None:
    """Wait for every task pushed so far or, inside a task, for the tasks that it has pushed.

    Raises MXNetError, once, for failures that nobody has seen, and TimeoutError after `timeout` seconds.
    """
    began = time.monotonic()
    block(abi.wait_for_scope, abi.horizon(), hooks.acting_for.get(), False, timeout=timeout)
    for catch_up in gpus.catch_up:
        catch_up(timeout and max(began + timeout - time.monotonic(), 0))
    raise_unseen()


def raise_unseen() -> None:
    failures, not_kept = abi.take_failures()
    if failures or not_kept:
        raise as_one_error(failures, not_kept)


hooks.await_result = _await_result
