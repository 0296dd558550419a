"""Streams, the events that order them, and what must stay alive until they catch up.

Several tasks may give one lane work at once. Nothing here locks: each shared step is one operation on a list, a set or
a counter, and it is always safe to wait for a later point of a stream than the one that was meant.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

from engine._gpu import cuda
from engine._gpu.stopwatch import Stopwatch

# A lane's events are recorded again in turn. So a task makes none, and none is ever destroyed, which a forked child
# could not do. A Mark that is this many records old has moved on to a later point.
_EVENTS = 512


class _Thread(threading.local):
    # A new thread counts as being on device 0, but the driver can launch nothing there until a device has been set.
    is_bound = False


this_thread = _Thread()


class Mark:
    """A point in a lane. One that `Lane.reopen` made costs no event until something asks for that."""

    __slots__ = ("_event", "lane")

    def __init__(self, lane: Lane) -> None:
        self.lane = lane
        self._event: Any = None

    @property
    def event(self) -> Any:
        if self._event is None:
            with self.lane:
                self.lane.record(self)
        return self._event


class _Held:
    __slots__ = ("mark", "then", "thing")

    def __init__(self, mark: Mark, thing: Any, then: Callable[[], None] | None) -> None:
        self.mark, self.thing, self.then = mark, thing, then


class Lane:
    """One stream of one device, and the pool of the blocks that it allocates. `with lane:` makes the device current."""

    def __init__(self, handle: Any, stream: Any, name: str) -> None:
        api = cuda.cupy.cuda
        self.handle, self.stream, self.name, self.pool = handle, stream, name, api.MemoryPool()
        self.stopwatch = Stopwatch(f"gpu({handle.id}) {name}", handle, stream)
        self.backlog = cuda.backlog_of(stream)
        self.held: list[_Held] = []
        self.open: Mark | None = None  # not yet recorded, so it lies after whatever work the lane already has
        self._events = [api.Event(block=True, disable_timing=True) for _ in range(_EVENTS)]
        self._turns = count()

    def __enter__(self) -> Lane:
        self.handle.__enter__()
        if not this_thread.is_bound:
            self.handle.use()
            this_thread.is_bound = True
        return self

    def __exit__(self, *exception: object) -> None:
        self.handle.__exit__(*exception)

    def reopen(self) -> Mark:
        mark = self.open = Mark(self)
        return mark

    def record(self, mark: Mark | None = None) -> Mark:
        """Put a mark at the end of the work so far. The lane's device must be current."""
        mark = mark or self.open or Mark(self)
        if mark is self.open:
            self.open = None  # first, so that no later work is taken to lie before it
        self.backlog.flush()
        event = self._events[next(self._turns) % _EVENTS]
        event.record(self.stream)
        mark._event = event
        return mark

    def end(self) -> Mark:
        """`record`, whichever device is current."""
        with self:
            return self.record()

    def follow(self, mark: Mark) -> None:
        """Later work on this lane starts after that point. The host does not wait."""
        self.stream.wait_event(mark.event)

    def hold(self, thing: Any, then: Callable[[], None] | None = None) -> None:
        """Keep `thing` alive until the work so far is done, and then call `then`, perhaps more than once."""
        self.held.append(_Held(self.end(), thing, then))

    def let_go(self, most: int | None = None) -> None:
        """Drop what need no longer be held, and wait until there are at `most` so many things left."""
        while oldest := self.held[:1]:
            if most is not None and len(self.held) > most:
                oldest[0].mark.event.synchronize()
            elif not oldest[0].mark.event.done:
                return
            self._drop(oldest[0])

    def finish(self) -> None:
        """Wait for the work so far."""
        held = self.held[:]
        self.end().event.synchronize()
        for entry in held:
            self._drop(entry)

    def _drop(self, entry: _Held) -> None:
        if entry.then is not None:
            entry.then()
        with suppress(ValueError):  # another thread was quicker
            self.held.remove(entry)
