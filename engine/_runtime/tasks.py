"""`push` and `push_async`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from engine._core.abi import PushFlag
from engine._core.handles import Handle, Ticket
from engine._core.hooks import acting_for
from engine._runtime.context import Context
from engine._runtime.errors import MXNetError
from engine._runtime.failures import Report
from engine._runtime.frontend import abi
from engine._runtime.futures import Future
from engine._runtime.jobs import name_of
from engine._runtime.pushing import push_job
from engine._runtime.scopes import Scope

_ASYNCHRONOUS = int(PushFlag.ASYNCHRONOUS)


def push(
    fn: Callable[..., Any],
    /,
    *args: Any,
    reads: Iterable[Handle] = (),
    writes: Iterable[Handle] = (),
    priority: int = 0,
    ctx: Context | None = None,
    name: str | None = None,
) -> Future:
    """Run `fn(*args)` on an engine thread once earlier tasks are done with its variables.

    Parameters
    ----------
    reads, writes : the Vars and arrays that it uses. It is skipped if one that it reads has failed.
    priority : among ready tasks, higher starts first
    ctx : the default context inside the task
    name : for error messages and `dump`; by default the function's
    """
    return push_job(fn, args, reads, writes, name or fn, 0, priority, ctx)


class Done:
    """Ends an asynchronous task: call `done()` or `done(error)` once, from any thread.

    A `with done:` block acts as part of the task, so it may use the task's arrays. Leaving the block ends the task,
    which takes over any exception.
    """

    def __init__(self, ticket: Ticket, name: str) -> None:
        self._ticket, self._name, self._scope = ticket, name, Scope((acting_for, ticket))

    def __call__(self, error: BaseException | None = None) -> None:
        if error is not None and not isinstance(error, BaseException):
            raise TypeError(f"done takes an exception or nothing, got {error!r}")
        if not abi.answer(self._ticket, None if error is None else Report(self._name, error)):
            raise MXNetError(f"done was called for {self._name}, which had already ended") from error

    def __enter__(self) -> None:
        self._scope.__enter__()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        self._scope.__exit__()
        self(error)
        return isinstance(error, Exception)


def _start_asynchronous(function: Callable[..., Any], name: str, args: tuple[Any, ...]) -> None:
    ticket = abi.running_ticket()
    acting_for.set(ticket)
    function(Done(ticket, name), *args)


def push_async(
    fn: Callable[..., Any],
    /,
    *args: Any,
    reads: Iterable[Handle] = (),
    writes: Iterable[Handle] = (),
    priority: int = 0,
    ctx: Context | None = None,
    name: str | None = None,
) -> Future:
    """Like `push`, but calls `fn(done, *args)`, and the task holds its variables until `done` is called."""
    if not callable(fn):
        raise TypeError(f"a task must be callable, got {fn!r}")
    name = name_of(name or fn)
    return push_job(_start_asynchronous, (fn, name, args), reads, writes, name, _ASYNCHRONOUS, priority, ctx)
