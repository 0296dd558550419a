"""The future of a Python task."""

from __future__ import annotations

import concurrent.futures
import contextvars
from collections.abc import Generator
from typing import Any, NoReturn

from engine._core.hooks import acting_for
from engine._core.scheduler import State
from engine._runtime.failures import as_error
from engine._runtime.frontend import abi
from engine._runtime.jobs import Job, name_of
from engine._runtime.waiting import block

_Base = concurrent.futures.Future
_BASE_FIELDS = frozenset(vars(_Base()))


class Future(Job, _Base):
    """A `concurrent.futures.Future` that can also be awaited. It is done when the task and its children have ended.

    Its state is the task's own, in the core. The base class's condition and lists are made only when something asks
    for them (a callback, `concurrent.futures.wait`), and a follower task then brings them up to date.
    """

    __slots__ = ()

    def done(self) -> bool:
        return abi.state(self._ticket) >= State.ENDED

    def running(self) -> bool:
        return State.RUNNING <= abi.state(self._ticket) < State.ENDED

    def cancelled(self) -> bool:
        return abi.state(self._ticket) == State.CANCELLED

    def cancel(self) -> bool:
        """Stop the task from running, if it has not started. What it would have written then counts as failed."""
        if abi.cancel(self._ticket):
            self._publish()
        return self.cancelled()

    def exception(self, timeout: float | None = None) -> BaseException | None:
        """The function's own exception, or an MXNetError if it was skipped because an input had failed."""
        if not self.done():
            block(abi.wait_for_task, self._ticket, acting_for.get(), False, timeout=timeout)
        if self.cancelled():
            raise concurrent.futures.CancelledError
        return self._error(observe=True)

    def result(self, timeout: float | None = None) -> Any:
        error = self.exception(timeout)
        if error is None:
            return self._value
        try:
            raise error
        finally:
            del error, self  # the traceback keeps this frame

    def set_result(self, result: Any) -> NoReturn:
        raise concurrent.futures.InvalidStateError("only its task can finish this future")

    set_exception = set_result  # type: ignore[assignment]

    def __await__(self) -> Generator[Any, None, Any]:
        import asyncio

        return asyncio.wrap_future(self).__await__()

    def _get_snapshot(self) -> tuple[bool, bool, Any, BaseException | None]:
        """How asyncio reads an outcome from Python 3.15 on, in place of `exception`. A failure then counts as seen."""
        if not (done := self.done()) or self.cancelled():
            return done, done, None, None
        return True, False, self._value, self.exception()

    def __repr__(self) -> str:
        state = State(abi.state(self._ticket)).name.lower()
        return f"<Future of task {self._ticket.serial} ({name_of(self._label)}): {state}>"

    def _error(self, observe: bool) -> BaseException | None:
        failure = abi.failure(self._ticket, observe)
        if failure is None:
            return None
        origin, _, _, report = failure
        return report.error if report and origin == self._ticket.serial else as_error(failure)

    def __getattr__(self, name: str) -> Any:
        if name not in _BASE_FIELDS:
            raise AttributeError(f"'Future' object has no attribute {name!r}")
        fields = vars(self)
        for field, value in vars(_Base()).items():
            fields.setdefault(field, value)
        notice = Job()
        if fields.setdefault("_notices", notices := [notice]) is notices:
            notice._call, notice._label = (contextvars.Context(), self._publish, ()), "done callbacks"
            if self.done():
                self._publish()
            else:
                abi.follow(self._ticket, notice)
        return fields[name]

    def _publish(self) -> None:
        """Tell the base class the outcome, once, if anything has asked for it."""
        try:
            vars(self)["_notices"].pop()
        except LookupError:
            return
        if self.cancelled():
            _Base.cancel(self)
            _Base.set_running_or_notify_cancel(self)
        elif (error := self._error(observe=False)) is not None:
            _Base.set_exception(self, error)
        else:
            _Base.set_result(self, self._value)
