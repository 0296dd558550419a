"""Lets one thread at a time do a block's first-call work: initializing parameters, and tracing `hybrid_forward`.

A lock could be left held by Ctrl-C or a fork, and would deadlock a signal handler. So a thread's place in the queue is
a generator, which counts only while it is running: the interpreter itself ends that, however the work ends. A thread
that is already in the queue goes by its first place. The work checks again, in its turn, whether it is still needed.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from threading import get_ident
from typing import Any, TypeVar

Result = TypeVar("Result")

PATIENCE = 60.0  # seconds; the thread ahead runs users' code, which may be waiting for this one

_queue: list[tuple[int, Any]] = []  # (thread, generator); changed only by single list operations


def in_turn(work: Callable[[], Result]) -> Result:
    thread = get_ident()

    def first_in_line() -> bool:
        return next(owner for owner, turn in _queue.copy() if turn.gi_running) == thread

    def take_turn() -> Iterator[Result]:
        _queue.append((thread, own))
        deadline = time.monotonic() + PATIENCE
        while not first_in_line() and time.monotonic() < deadline:
            time.sleep(0.001)
        yield work()

    own: Any = take_turn()
    try:
        return next(own)
    finally:
        own.close()
        _forget(lambda _, turn: not turn.gi_running)


def _forget(is_over: Callable[[int, Any], bool]) -> None:
    for place in _queue.copy():
        if is_over(*place):
            with suppress(ValueError):  # another thread was quicker
                _queue.remove(place)


os.register_at_fork(after_in_child=lambda: _forget(lambda owner, _: owner != get_ident()))
