"""Writes records in Chrome's Trace Event Format, which Perfetto and chrome://tracing open."""

from __future__ import annotations

import itertools
import json
import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from engine._core.scheduler import Mode
from engine._core.trace import Event
from engine._runtime import launcher, timeline
from engine.profiler._records import Records

_HEAD, _TAIL = b'{"displayTimeUnit":"ns","traceEvents":[\n', b"\n]}\n"
_ACCESS, _INLINE, _RAN, _MERGED, _STEP, _PENDING = map(
    int, (Event.ACCESS, Event.INLINE, Event.RAN, Event.MERGED, Event.STEP, Event.PENDING)
)
_WRITES = int(Mode.WRITES)


class _Dependencies:
    """Works out from the accesses, which come in push order, what each piece of work had to follow."""

    def __init__(self) -> None:
        self.spans: dict[int, tuple[int, int]] = {}  # task: its lane and when it began
        self.leaders: dict[int, int] = {}  # of fused tasks
        self._edges: list[tuple[int, int]] = []
        self._writers: dict[tuple[int, int], int] = {}
        self._readers: dict[tuple[int, int], list[int]] = defaultdict(list)

    def access(self, task: int, queue: tuple[int, int], mode: int) -> None:
        if queue in self._writers:
            self._edges.append((self._writers[queue], task))
        if mode & _WRITES:
            self._edges += [(reader, task) for reader in self._readers.pop(queue, ())]
            self._writers[queue] = task
        else:
            self._readers[queue].append(task)

    def arrows(self) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
        leader = self.leaders.get
        for before, after in dict.fromkeys((leader(one, one), leader(other, other)) for one, other in self._edges):
            if before != after and before in self.spans and after in self.spans:
                yield self.spans[before], self.spans[after]


class TraceFile:
    """A file that grows by overwriting its closing brackets."""

    def __init__(self, path: str) -> None:
        self._path, self._pid = path, os.getpid()
        self._ids = itertools.count(1)
        name = f"engine, rank {launcher.RANK}" if launcher.RANKS > 1 else "engine"
        with open(path, "wb") as file:
            self._end = file.write(_HEAD + self._metadata("process_name", 0, name).encode())
            file.write(_TAIL)

    def _metadata(self, what: str, tid: int, name: str) -> str:
        return json.dumps({"ph": "M", "name": what, "pid": self._pid, "tid": tid, "args": {"name": name}})

    def add(self, records: Records, lanes: dict[int, str]) -> None:
        names = [self._metadata("thread_name", lane, name) for lane, name in lanes.items()]
        with open(self._path, "r+b") as file:
            file.seek(self._end)
            file.writelines(f",\n{event}".encode() for event in itertools.chain(names, self._events(records)))
            end = file.tell()
            file.write(_TAIL)
            file.truncate()
        self._end = end

    def _events(self, records: Records) -> Iterator[str]:
        # Formatted by hand, which is several times faster. All text goes through `heading`.
        @cache
        def heading(number: int) -> tuple[timeline.Label, str]:
            label = timeline.labels[number]
            own = label.kind in (timeline.RANGE, timeline.COUNTER, timeline.MARKER)
            fields: dict[str, object] = {"name": label.name, "cat": label.detail if own else label.kind}
            if label.kind == timeline.HELP:
                fields["name"] = f"{label.name} (part)"
            elif label.kind == timeline.WAIT:
                fields["args"] = {"line": label.detail}
            elif label.kind == timeline.MARKER:
                fields["s"] = label.scope
            return label, json.dumps(fields | {"pid": self._pid}, separators=(",", ":"))[:-1]

        pending = f'{{"ph":"C","cat":"engine","pid":{self._pid},"name":"pending'
        dependencies = _Dependencies()
        brief = 0  # work without a task gets a negative number; its records are all made under one lock
        rows = itertools.chain.from_iterable(records[at : at + 4096].tolist() for at in range(0, len(records), 4096))
        for event, thread, time, a, b, c, d in rows:
            if event == _ACCESS:
                dependencies.access(a or brief, (b, d), c)
            elif event == _INLINE:
                brief -= 1
            elif event == _MERGED:
                dependencies.leaders[c] = d
            elif event == _PENDING:
                yield f'{pending} tasks","ts":{time / 1e3:.3f},"args":{{"value":{a}}}}}'
                yield f'{pending} bytes","ts":{time / 1e3:.3f},"args":{{"value":{b}}}}}'
            else:
                label, head = heading(a)
                if label.kind == timeline.COUNTER:
                    yield f'{head},"ph":"C","ts":{time / 1e3:.3f},"args":{{"value":{c}}}}}'
                    continue
                head = f'{head},"tid":{thread}'
                if label.kind == timeline.MARKER:
                    yield f'{head},"ph":"i","ts":{time / 1e3:.3f}}}'
                elif label.kind == timeline.RANGE:
                    head = f'{head},"id2":{{"local":"{next(self._ids):#x}"}}'
                    yield f'{head},"ph":"b","ts":{b / 1e3:.3f}}}'
                    yield f'{head},"ph":"e","ts":{time / 1e3:.3f}}}'
                else:
                    if event == _RAN or label.kind == timeline.JOB:
                        dependencies.spans[c or brief] = thread, b
                        head += f',"args":{{"task":{c}}}' if c else ',"args":{"inline":true}'
                    elif event == _STEP:
                        head += f',"args":{{"step":{c}}}'
                        b = min(b + 2, time)  # after its task's arrows, even if the clock has not ticked
                    yield f'{head},"ph":"X","ts":{b / 1e3:.3f},"dur":{(time - b) / 1e3:.3f}}}'

        # An end of an arrow belongs to the innermost span around it, so each lies just after its span's start.
        arrow = f'{{"name":"dependency","cat":"dependency","pid":{self._pid},"id":'
        for (source, before), (target, after) in dependencies.arrows():
            head = f"{arrow}{next(self._ids)}"
            yield f'{head},"ph":"s","tid":{source},"ts":{(before + 1) / 1e3:.3f}}}'
            yield f'{head},"ph":"f","bp":"e","tid":{target},"ts":{(after + 1) / 1e3:.3f}}}'
