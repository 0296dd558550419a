"""The core's records as arrays, and the statistics and lanes that they add up to."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine._core.trace import Event
from engine._runtime import gpus, timeline
from engine._runtime.timeline import Label, labels, number_of
from engine.profiler._scanning import has_label, tally

# trace.pxd's Record. In a labelled one, `a` is a label's number, `b` is when it began or 0, and `c` a task or a value.
RECORD = np.dtype([("event", "i4"), ("thread", "u8"), *[(name, "i8") for name in ("time", *"abcd")]], align=True)
Records = NDArray[Any]

_IS_LABELLED = np.array([has_label(event) for event in sorted(Event)])
_FIRST_STREAM = 1 << 23  # the number of its lane, which is above any that Linux gives a thread


def is_labelled(records: Records) -> NDArray[np.bool_]:
    return _IS_LABELLED.take(records["event"])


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


@dataclass
class Statistics:
    totals: dict[Label, Totals] = field(default_factory=lambda: defaultdict(Totals))
    native_time: dict[int, float] = field(default_factory=lambda: defaultdict(float))  # by lane
    elapsed: int = 0  # nanoseconds of recording

    def add(self, records: Records) -> Iterable[int]:
        """Count records that have been labelled, and return their lanes."""
        totals, native_time = tally(records.view(np.uint8))
        for number, (count, total, least, most) in totals.items():
            own = self.totals[labels[number]]
            own.count, own.total = own.count + count, own.total + total
            own.min, own.max = min(own.min, least), max(own.max, most)
        for lane, total in native_time.items():
            if total:
                self.native_time[lane] += total
        return native_time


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

    def add(self, lanes: Iterable[int], records: Records) -> None:
        """Name these lanes, from their labelled records if need be."""
        for lane in sorted({*lanes} - self.names.keys()):
            if lane in self._known:
                self.names[lane] = self._known[lane]
                continue
            own = records[is_labelled(records) & (records["thread"] == lane)]
            kinds = {labels[number].kind for number in np.unique(own["a"]).tolist()}
            role = "worker" if own["d"].any() else "task thread" if timeline.JOB in kinds else "thread"
            self._counts[role] += 1
            self.names[lane] = f"{role} {self._counts[role]}"
