"""When a stream ran each piece of its work, for the profiler. No event is made or recorded unless that is running."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any

from engine._gpu import cuda
from engine._runtime import timeline


class Stopwatch:
    """Any task may `run`, and one thread at a time may `take`. Events are used again, and never destroyed: see Lane."""

    def __init__(self, name: str, handle: Any, stream: Any) -> None:
        self.name, self._handle, self._stream = name, handle, stream
        self._spare: list[Any] = []
        self._pending: deque[tuple[str, Any, Any]] = deque()
        self._idle_stream: Any = None
        self._last_end = 0

    def _event(self) -> Any:
        try:
            return self._spare.pop()
        except IndexError:
            return cuda.cupy.cuda.Event()

    def run(self, name: str, give_work: Callable[..., None], *args: Any) -> None:
        """Call a function that gives the stream work. The stream's device must be current."""
        if not timeline.wants_streams:
            give_work(*args)
            return
        start, end = self._event(), self._event()
        start.record(self._stream)
        try:
            give_work(*args)
        finally:
            end.record(self._stream)
            self._pending.append((name, start, end))

    def take(self) -> list[tuple[str, int, int]]:
        """The name, start and end, by `timeline.now`, of the work that has finished since the last call."""
        finished = []
        while self._pending and self._pending[0][2].done:
            finished.append(self._pending.popleft())
        if not finished:
            return []
        # CUDA tells only the time between two events, in float32, so each batch is measured back from a fresh one.
        # A stream with nothing else to do reaches it at once, which ties it to the host's clock.
        api = cuda.cupy.cuda
        with self._handle:
            self._idle_stream = self._idle_stream or api.Stream(non_blocking=True)
            present, now = self._event(), timeline.now()
            present.record(self._idle_stream)
            present.synchronize()
            times = [[now - round(api.get_elapsed_time(x, present) * 1e6) for x in pair] for _, *pair in finished]
        self._spare += [present, *[event for _, *pair in finished for event in pair]]
        spans = []
        for (start, end), (name, _, _) in sorted(zip(times, finished, strict=True), key=lambda row: row[0][1]):
            # Tasks that give one stream work at once interleave it. The time that they share counts once.
            start = max(start, self._last_end)
            self._last_end = max(start, end)
            spans.append((name, start, self._last_end))
        return spans
