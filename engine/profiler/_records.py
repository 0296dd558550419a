"""Reads the core's records in bulk. This runs while the program does, so nothing here loops over every record."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine._core.trace import Event
from engine._runtime import gpus, timeline
from engine._runtime.timeline import Label, labels, number_of

# trace.pxd's Record. In a labelled one, `a` is a label's number, `b` is when it began or 0, and `c` a task or a value.
RECORD = np.dtype([("event", "i4"), ("thread", "u8"), *[(name, "i8") for name in ("time", *"abcd")]], align=True)
Records = NDArray[Any]

LIVE_BYTES = Label(timeline.COUNTER, "Memory: cpu/0", "Device Storage")
_IS_LABELLED = np.isin(range(len(Event)), [Event.RAN, Event.STEP, Event.HELPED, Event.MEMORY, Event.NOTED])
_FIRST_STREAM = 1 << 23  # the number of its lane, which is above any that Linux gives a thread
_KINDS = {Event.RAN: timeline.OPERATOR, Event.STEP: timeline.KERNEL, Event.HELPED: timeline.HELP}


def is_labelled(records: Records) -> NDArray[np.bool_]:
    return _IS_LABELLED.take(records["event"])


class Labeller:
    """Replaces the addresses in records by the numbers of labels."""

    def __init__(self) -> None:
        self._merged: dict[int, list[str]] = defaultdict(list)  # by leader, whose own record may be in the next batch

    def __call__(self, records: Records, names: dict[int, str]) -> None:
        events = records["event"].copy()
        for name, leader in records[["a", "d"]][events == Event.MERGED].tolist():
            self._merged[leader].append(names[name])
        ran = np.flatnonzero(events == Event.RAN)
        fused = ran[np.isin(records["c"][ran], list(self._merged))] if self._merged else ran[:0]
        groups = [[names[name], *self._merged.pop(leader)] for name, leader in records[["a", "c"]][fused].tolist()]
        for event, kind in _KINDS.items():
            rows = np.flatnonzero(events == event)
            keys, inverse = np.unique(records["a"][rows], return_inverse=True)
            records["a"][rows] = np.array([number_of(kind, names[key]) for key in keys.tolist()], np.int64)[inverse]
        records["a"][fused] = [number_of(timeline.OPERATOR, f"fused({', '.join(group)})") for group in groups]
        memory = np.flatnonzero(events == Event.MEMORY)
        records["c"][memory], records["a"][memory] = records["a"][memory], number_of(*LIVE_BYTES)


@dataclass
class Totals:
    """Of durations in nanoseconds, or of a counter's values."""

    count: int = 0
    total: float = 0
    min: float = float("inf")
    max: float = -float("inf")

    @property
    def avg(self) -> float:
        return self.total / self.count


def _grouped(keys: NDArray[Any], values: NDArray[Any]) -> Iterator[tuple[int, int, float, float, float]]:
    """Each key, with the count, sum, least and greatest of its values."""
    order = np.argsort(keys)
    keys, values = keys[order], values[order].astype(float)
    starts = np.flatnonzero(np.r_[len(keys) > 0, keys[1:] != keys[:-1]])
    folds = [fold.reduceat(values, starts).tolist() for fold in (np.add, np.minimum, np.maximum)]
    return zip(keys[starts].tolist(), np.diff(np.r_[starts, len(keys)]).tolist(), *folds, strict=True)


@dataclass
class Statistics:
    totals: dict[Label, Totals] = field(default_factory=lambda: defaultdict(Totals))
    native_time: dict[int, float] = field(default_factory=lambda: defaultdict(float))  # by lane
    elapsed: int = 0  # nanoseconds of recording

    def add(self, records: Records) -> None:
        """Count labelled records."""
        values = np.where(records["b"], records["time"] - records["b"], records["c"])
        for number, count, total, least, most in _grouped(records["a"], values):
            own = self.totals[labels[number]]
            own.count, own.total = own.count + count, own.total + total
            own.min, own.max = min(own.min, least), max(own.max, most)
        native = (records["event"] == Event.RAN) | (records["event"] == Event.HELPED)
        for lane, _, total, _, _ in _grouped(records["thread"][native], values[native]):
            self.native_time[lane] += total


class Lanes:
    """A name for each thread, and for each stream of a GPU."""

    def __init__(self) -> None:
        self.names: dict[int, str] = {}
        self._known: dict[int | None, str] = {}
        self._counts: Counter[str] = Counter()

    def look_at_threads(self) -> None:
        # threading makes up a name for a thread that it did not start.
        self._known |= {t.native_id: t.name for t in threading.enumerate() if not t.name.startswith("Dummy-")}

    def take_streams(self) -> Records:
        """Labelled records of what the GPUs have finished since the last call."""
        rows = []
        for lane, stopwatch in enumerate(gpus.stopwatches, _FIRST_STREAM):
            self._known[lane] = stopwatch.name
            for name, start, end in stopwatch.take():
                rows.append((Event.NOTED, lane, end, number_of(timeline.STREAM, name), start, 0, 0))
        return np.array(rows, RECORD)

    def add(self, records: Records) -> None:
        """Name the threads of labelled records."""
        lanes = np.where(records["event"] == Event.MEMORY, 0, records["thread"])  # any thread may free memory
        for lane in np.unique(lanes).tolist():
            if not lane or lane in self.names:
                continue
            if lane in self._known:
                self.names[lane] = self._known[lane]
                continue
            own = records[lanes == lane]
            kinds = {labels[number].kind for number in np.unique(own["a"]).tolist()}
            role = "worker" if own["d"].any() else "task thread" if timeline.JOB in kinds else "thread"
            self._counts[role] += 1
            self.names[lane] = f"{role} {self._counts[role]}"
