"""The Python half of a task, and the loop of the threads that run such tasks."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import Context
from typing import Any

from engine._core.scheduler import Status
from engine._runtime import foreign_threads, timeline
from engine._runtime.failures import Report
from engine._runtime.frontend import abi

_take_job, _finish_job = abi.take_job, abi.finish_job


class Job:
    __slots__ = ("_call", "_label", "_value")

    _call: tuple[Context, Callable[..., Any], tuple[Any, ...]]  # deleted when it starts, to let go of the arguments
    _label: Any  # the name that the pusher gave, or else the function
    _value: Any


def name_of(label: Any) -> str:
    return label if isinstance(label, str) else getattr(label, "__qualname__", type(label).__name__)


def run_next() -> bool:
    """Run a ready task on this thread, if there is one."""
    job = _take_job()
    if job is None:
        return False
    context, function, args = job._call
    del job._call
    report = None
    began = timeline.wants_jobs and timeline.now()
    try:
        job._value = context.run(function, *args)
    except BaseException as error:
        report = Report(name_of(job._label), error)
    finally:
        # A traceback keeps this frame, which must not keep the task's arrays or its failure.
        job._label = name_of(job._label)
        if began:
            timeline.note_job(job._label, began)
        del job, context, function, args
        _finish_job(report)
        del report
    return True


def serve() -> None:
    """A runner thread's whole life. The core starts these threads as they are needed."""
    while run_next() or abi.wait_for_job() != Status.RETIRE:
        pass
    foreign_threads.forget()
