"""Between Python exceptions and the failures that the core attaches to variables."""

from __future__ import annotations

import traceback
import weakref
from collections import deque
from contextlib import suppress
from typing import Any

from engine._core.handles import Handle
from engine._runtime.errors import DeadlockError, KernelError, MXNetError

Failure = tuple[int, str, str | None, Any]  # origin, name, message, Report

# An exception can lead back to the array that failed, which owns it through the core, where the garbage collector
# cannot follow. So only the latest reports keep their tracebacks, and the arrays that they name.
TRACEBACKS_KEPT = 32
_recent: deque[weakref.ref[Report]] = deque()


class Report:
    """The exception of a failed Python task."""

    def __init__(self, name: str, error: BaseException) -> None:
        self.name, self.error = name, error
        traceback.clear_frames(error.__traceback__)
        _recent.append(weakref.ref(self))
        with suppress(IndexError):
            if len(_recent) > TRACEBACKS_KEPT and (oldest := _recent.popleft()()):
                _drop_tracebacks(oldest.error)


def _drop_tracebacks(error: BaseException | None) -> None:
    while error is not None and error.__traceback__ is not None:
        error.__traceback__ = None
        if any(isinstance(argument, Handle) for argument in error.args):
            error.args = tuple([f"<{type(x).__name__}>" if isinstance(x, Handle) else x for x in error.args])
        if isinstance(error, AttributeError):
            error.obj = None
        error = error.__cause__ or error.__context__


def as_error(failure: Failure) -> MXNetError:
    """What reading a failed result raises. It is made anew each time, so no reader's frames are kept."""
    _, name, message, report = failure
    if report is None:
        return MXNetError(f"{name} failed: {message}")
    original = report.error
    if isinstance(original, KernelError):
        return MXNetError(f"{original.args[1] or report.name} failed: {original.args[0]}")
    kind = DeadlockError if isinstance(original, DeadlockError) else MXNetError
    error = kind(f"{report.name} failed: {''.join(traceback.format_exception_only(original)).strip()}")
    error.__cause__ = original
    return error


def as_one_error(failures: list[Failure], not_kept: int) -> MXNetError:
    """The first of several failures, with the others as notes."""
    error = as_error(failures[0]) if failures else MXNetError("tasks failed")
    for failure in failures[1:]:
        error.add_note(f"Also: {as_error(failure)}")
    if not_kept:
        error.add_note(f"{not_kept} more tasks failed; reading their results says why")
    return error
