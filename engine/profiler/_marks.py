"""The user's own ranges, counters and moments."""

from __future__ import annotations

import threading

from engine._ops.layers.arguments import require_choice
from engine._runtime import timeline
from engine._runtime.errors import MXNetError
from engine._runtime.frontend import abi

# MXNet's scopes, as the trace format spells them.
_SCOPES = {"global": "g", "process": "p", "thread": "t", "task": "t", "marker": "t"}


class _Named:
    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f"the name of a {type(self).__name__} must be a str, got {name!r}")
        self.name = name

    def __str__(self) -> str:
        return self.name


class _Range(_Named):
    def __init__(self, name: str, category: str) -> None:
        super().__init__(name)
        self._category, self._began = category, 0

    def start(self) -> None:
        self._began = timeline.now()

    def stop(self) -> None:
        began, self._began = self._began, 0
        if not began:
            raise MXNetError(f"{type(self).__name__} {self.name!r} was stopped without being started")
        abi.note(timeline.number_of(timeline.RANGE, self.name, self._category), began, 0)


class Task(_Range):
    """A stretch of time between `start` and `stop`. It may overlap others, and may end on another thread."""

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(name, domain.name)


class Frame(_Range):
    """Like a Task, for something that repeats, such as an iteration."""

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(name, f"{domain.name},frame")


class Event(_Range):
    """Like a Task, outside any domain."""

    def __init__(self, name: str) -> None:
        super().__init__(name, "event")


class Counter(_Named):
    """A whole number that is plotted over time."""

    def __init__(self, domain: Domain, name: str, value: int | None = None) -> None:
        super().__init__(name)
        self._label = timeline.number_of(timeline.COUNTER, name, domain.name)
        self._lock, self._value = threading.RLock(), 0
        if value is not None:
            self.set_value(value)

    def set_value(self, value: int) -> None:
        value = int(value)
        if not -(2**63) <= value < 2**63:
            raise OverflowError(f"counter {self.name!r} holds 64 bits, too few for {value}")
        with self._lock:
            self._value = value
            abi.note(self._label, 0, value)

    def increment(self, delta: int = 1) -> None:
        with self._lock:
            self.set_value(self._value + int(delta))

    def decrement(self, delta: int = 1) -> None:
        self.increment(-delta)

    def __iadd__(self, delta: int) -> Counter:
        self.increment(delta)
        return self

    def __isub__(self, delta: int) -> Counter:
        self.decrement(delta)
        return self


class Marker(_Named):
    """A moment, recorded at each `mark`."""

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(name)
        self.domain = domain

    def mark(self, scope: str = "process") -> None:
        require_choice("scope", scope, _SCOPES)
        category = f"{self.domain.name},instant_marker"
        abi.note(timeline.number_of(timeline.MARKER, self.name, category, _SCOPES[scope]), 0, 0)


class Domain(_Named):
    """A group of tasks, frames, counters and markers."""

    def new_task(self, name: str) -> Task:
        return Task(self, name)

    def new_frame(self, name: str) -> Frame:
        return Frame(self, name)

    def new_counter(self, name: str, value: int | None = None) -> Counter:
        return Counter(self, name, value)

    def new_marker(self, name: str) -> Marker:
        return Marker(self, name)
