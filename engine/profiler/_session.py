"""The profiler's state. While it records, a thread moves the core's records into statistics and a bounded timeline."""

from __future__ import annotations

import copy
import os
import sys
import threading
import time
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from engine._core.trace import Event
from engine._runtime import launcher, process, timeline
from engine._runtime.errors import MXNetError
from engine._runtime.frontend import abi
from engine._runtime.settings import settings
from engine.profiler._chrome import TraceFile
from engine.profiler._records import RECORD, Lanes, Records, Statistics, is_labelled
from engine.profiler._scanning import label

CORE_CAPACITY = 1 << 20  # records; operators of 100 ns make about half as many in one period
PERIOD = 0.02  # seconds between visits to the core
BATCH = 1 << 12  # fewer records than this do not repay a visit

_GRAPHS = ("graph", "graph_backward")
_SWITCHES = {"true": True, "1": True, "false": False, "0": False}


class Config(NamedTuple):
    filename: str
    profile_imperative: bool = True
    profile_symbolic: bool = True
    profile_memory: bool = True
    profile_api: bool = True
    continuous_dump: bool = False
    dump_period: float = 1.0

    @classmethod
    def of(cls, options: dict[str, Any]) -> Config:
        names = (*cls._fields, "profile_all", "aggregate_stats")
        chosen: dict[str, Any] = {"filename": launcher.own_file("profile.json")}
        for name, value in options.items():
            if name not in names:
                raise MXNetError(f"the profiler has no option {name!r}: choose from {', '.join(names)}")
            if name == "filename":
                chosen[name] = os.fsdecode(value)
            elif name == "dump_period":
                chosen[name] = float(value)
                if not chosen[name] > 0:
                    raise ValueError(f"dump_period must be a positive number of seconds, got {value!r}")
            elif str(value).lower() in _SWITCHES:
                chosen[name] = _SWITCHES[str(value).lower()]
            else:
                raise ValueError(f"{name} must be True or False, got {value!r}")
        chosen.pop("aggregate_stats", None)
        if chosen.pop("profile_all", False):
            chosen |= {name: True for name in cls._fields if name.startswith("profile_")}
        return cls(**chosen | {"filename": os.path.abspath(chosen["filename"])})

    def events(self) -> int:
        work = [Event.RAN, Event.MERGED, Event.HELPED, Event.ACCESS, Event.INLINE]
        events = [Event.NOTED, *work * (self.profile_imperative or self.profile_symbolic)]
        events += [Event.STEP] * self.profile_symbolic + [Event.PENDING, Event.MEMORY] * self.profile_memory
        return sum(1 << event for event in events)


class Session:
    def __init__(self) -> None:
        self._lock = threading.RLock()  # guards everything here; no push or wait takes it
        self.config = Config.of({})
        self.lanes = Lanes()
        self.has_recorded = False
        self.missed = 0  # records that the core had no room for: neither statistics nor the timeline have them
        self._statistics = Statistics()
        self._merged: dict[int, list[str]] = {}
        self._timeline: deque[Records] = deque()
        self._kept = self._forgotten = 0
        self._file: TraceFile | None = None
        self._finished = False  # the file is complete, and nothing has been recorded since
        self._since = 0  # when the elapsed time was last brought up to date, or 0 if stopped
        self._stopped = threading.Event()

    def configure(self, config: Config) -> None:
        with self._lock:
            self._collect()
            if config.filename != self.config.filename:
                self._file, self._finished = None, False
            self.config = config
            self._select()

    def _select(self) -> None:
        running = bool(self._since)
        timeline.wants_jobs = running and self.config.profile_imperative
        timeline.wants_waits = running and self.config.profile_api
        timeline.wants_streams = running and (self.config.profile_imperative or self.config.profile_symbolic)
        abi.select_events(self.config.events() if running else 0, CORE_CAPACITY)

    def start(self) -> None:
        with self._lock:
            if not self._since:
                self._stopped, self._finished = threading.Event(), False
                threading.Thread(target=self._serve, args=[self._stopped], name="profiler", daemon=True).start()
                self._since, self.has_recorded = timeline.now(), True
                self._select()

    def stop(self) -> None:
        with self._lock:
            if self._since:
                self._count_time()
                self._since = 0
                self._select()
                self._stopped.set()
                self._collect(BATCH)

    def _count_time(self) -> None:
        if self._since:
            before, self._since = self._since, timeline.now()
            self._statistics.elapsed += self._since - before

    def _serve(self, stopped: threading.Event) -> None:
        dumped_at = time.monotonic()
        while not stopped.wait(PERIOD):
            with self._lock:
                if stopped.is_set():
                    return
                self._collect(BATCH)
                if self.config.continuous_dump and time.monotonic() > dumped_at + self.config.dump_period:
                    try:
                        self.dump(finished=False)
                    except OSError as error:
                        self.config = self.config._replace(continuous_dump=False)
                        print(f"engine: the profiler has stopped dumping periodically: {error}", file=sys.stderr)
                    dumped_at = time.monotonic()

    def _collect(self, least: int = 1) -> None:
        self.lanes.look_at_threads()
        if (taken := abi.take_records(least)) is not None:
            data, missed, names = taken
            self.missed += missed
            label(data, names, self._merged)
            self._keep(np.frombuffer(data, RECORD))
        if len(records := self.lanes.take_streams()):
            self._keep(records)

    def _keep(self, records: Records) -> None:
        if self.config.profile_imperative != self.config.profile_symbolic:
            records = _of_one_style(records, self.config.profile_symbolic)
        self.lanes.add(self._statistics.add(records), records)
        self._timeline.append(records)
        self._kept += len(records)
        while (excess := self._kept - settings.profiler_records) > 0:
            oldest = self._timeline.popleft()
            if len(oldest) > excess:
                self._timeline.appendleft(oldest[excess:])
            self._kept -= min(excess, len(oldest))
            self._forgotten += min(excess, len(oldest))

    def _report_missed(self) -> None:
        if self.missed:
            print(f"engine: the profiler fell behind, and missed {self.missed} records", file=sys.stderr)
            self.missed = 0

    def statistics(self, reset: bool = False) -> Statistics:
        with self._lock:
            self._collect()
            self._count_time()
            self._report_missed()
            result = copy.deepcopy(self._statistics)
            if reset:
                self._statistics = Statistics()
            return result

    def records(self) -> Records:
        """The timeline since the last dump."""
        with self._lock:
            self._collect()
            return np.concatenate([np.empty(0, RECORD), *self._timeline])

    def dump(self, finished: bool) -> None:
        with self._lock:
            if finished:
                self.stop()
            if self._finished:
                return
            records = self.records()
            self._file = self._file or TraceFile(self.config.filename)
            self._file.add(records, self.lanes.names)
            self._report_missed()
            if self._forgotten:
                print(
                    f"engine: {self.config.filename} lacks the {self._forgotten} oldest records, as "
                    f"MXNET_PROFILER_MAX_RECORDS keeps {settings.profiler_records}; the statistics cover all",
                    file=sys.stderr,
                )
            self._timeline.clear()
            self._kept = self._forgotten = 0
            if finished:
                self._file, self._finished = None, True

    def close(self) -> None:
        """Save what nobody has dumped."""
        self.stop()
        try:
            if self.has_recorded and len(self.records()):
                self.dump(finished=True)
        except OSError as error:
            print(f"engine: the profile could not be saved: {error}", file=sys.stderr)


def _of_one_style(records: Records, symbolic: bool) -> Records:
    """Without the spans of single operators, or else without those of compiled graphs."""
    unwanted = [
        number
        for number, each in list(timeline.labels.items())
        if each.kind in (timeline.OPERATOR, timeline.HELP, timeline.STREAM) and (each.name in _GRAPHS) != symbolic
    ]
    return records[~(is_labelled(records) & np.isin(records["a"], unwanted))]


def _start_afresh() -> None:
    # A forked child must not write its parent's records, and has no thread to collect its own.
    global current
    timeline.wants_jobs = timeline.wants_waits = timeline.wants_streams = False
    if current.has_recorded:
        abi.select_events(0, 0)
        abi.take_records(0)
    current = Session()


current = Session()
os.register_at_fork(after_in_child=_start_afresh)
process.last_words.append(lambda: current.close())
