"""Starts the engine, and sees it through fork and exit. The core's own fork handlers do what needs no Python."""

from __future__ import annotations

import _thread
import atexit
import logging  # noqa: F401 (its fork hook must be older than ours, or its lock would be held while we wait)
import os
import signal
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from engine._core.scheduler import Status
from engine._runtime import dispatch, foreign_threads, gpus, jobs, launcher, lazy, new_threads  # noqa: F401 (some only set hooks)
from engine._runtime.errors import MXNetError, StallError
from engine._runtime.explain import dump
from engine._runtime.frontend import abi
from engine._runtime.settings import settings
from engine._runtime.waiting import block, raise_unseen

FORK_PATIENCE = 3.0  # seconds that pending work gets before a fork goes ahead without it
ANSWER_PATIENCE = 5.0  # seconds that an exit waits for a done() when nothing else is left
INTERRUPTED_PATIENCE = 0.5  # seconds that pending work gets when Ctrl-C is what ended the program
THREAD_PATIENCE = 2.0  # seconds that an exit then gives threads to leave

last_words: list[Callable[[], None]] = []  # called at exit, newest first, once the work is over or abandoned

_interrupted_forks: set[int] = set()
_exiting = _abandoned = False


def _before_fork() -> None:
    try:
        with suppress(TimeoutError, StallError):
            block(abi.wait_before_fork, abi.horizon(), timeout=FORK_PATIENCE)
        lazy.wait_for_imports()
        foreign_threads.introduce()
    except KeyboardInterrupt:
        _interrupted_forks.add(threading.get_ident())


def _interrupt_later(thread: int) -> None:
    time.sleep(0.01)
    signal.pthread_kill(thread, signal.SIGINT)


def _after_fork_in_parent() -> None:
    foreign_threads.forget()
    # Python discards what a fork hook raises, so the interrupt must come again once every hook is over.
    if threading.get_ident() in _interrupted_forks:
        _interrupted_forks.clear()
        _thread.start_new_thread(_interrupt_later, (threading.get_ident(),))


def _drain() -> None:
    horizon = abi.horizon()
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt) and not hasattr(sys, "ps1"):
        try:
            block(abi.wait_for_scope, horizon, None, False, timeout=INTERRUPTED_PATIENCE)
        except TimeoutError:
            raise KeyboardInterrupt from None
    while block(abi.wait_for_scope, horizon, None, True) == Status.QUIET:
        finished = abi.stats()["finished_tasks"]
        with suppress(TimeoutError):
            block(abi.wait_for_scope, horizon, None, False, timeout=ANSWER_PATIENCE)
            return
        if abi.stats()["finished_tasks"] == finished:
            raise StallError(f"a push_async task has not called done() after {ANSWER_PATIENCE:g} s\n{dump()}")


def _finish_work() -> None:
    global _abandoned
    try:
        if not _abandoned:
            _drain()
            for catch_up in gpus.catch_up:
                catch_up(None)
    except (KeyboardInterrupt, StallError) as reason:
        _abandoned = True
        print(f"engine: exiting with tasks unfinished: {str(reason) or 'interrupted'}", file=sys.stderr)
    try:
        raise_unseen()
    except MXNetError as error:
        print("engine: a task failed, and nobody read its result:", file=sys.stderr)
        traceback.print_exception(error.with_traceback(None))


def work_was_abandoned() -> bool:
    return _abandoned


def _before_multiprocessing_exit() -> None:
    # Such a child leaves through os._exit as soon as its other threads end, so their pushes must not run ahead.
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and multiprocessing.parent_process():
        abi.make_synchronous()
        _finish_work()


def _at_exit() -> None:
    global _exiting
    _exiting = True
    _finish_work()


def _after_all_exit_functions(_: object) -> None:
    if _exiting:
        _finish_work()
        while last_words:
            last_words.pop()()
        abi.shut_down()
        with suppress(TimeoutError, StallError, KeyboardInterrupt):
            block(abi.wait_for_threads, not _abandoned, timeout=THREAD_PATIENCE)


def _serve() -> None:
    """A runner thread's whole life. The core starts these threads as they are needed."""
    while jobs.run_next() or abi.wait_for_job() != Status.RETIRE:
        pass
    foreign_threads.forget()


abi.configure(settings, _serve)
if launcher.RANKS > 1:
    last_words.append(lazy.load("engine._runtime.ranks").end_job_if_failed)
os.register_at_fork(before=_before_fork, after_in_parent=_after_fork_in_parent)
with suppress(RuntimeError):  # the main thread has already ended
    threading._register_atexit(_before_multiprocessing_exit)  # type: ignore[attr-defined]
# Exit functions older than ours run after it, and may push work or join threads that do. atexit lets go of its
# functions only when all have run and before the interpreter finalizes, which is the moment to shut down. No frame
# refers to the partial, so no traceback can delay that.
_last_call = weakref.ref(atexit.register(partial(_at_exit)), _after_all_exit_functions)
