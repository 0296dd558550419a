"""The scheduling and locking rules, as a checker of traces.

It knows the trace's format, which entries abi.pxd marks as blocking, and what the program declared. It shares no code
with the core, and favours the plainest statement of each rule over speed. A violation starts with its rule's name.
"""

import enum
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from engine._core import abi
from engine._core.locks import Rank
from engine._core.scheduler import Mode, TaskKind
from engine._core.trace import Event

# Each entry's name, and whether it blocks.
ENTRIES = {
    name: result == "Blocking"
    for result, name in re.findall(r"^cdef (\w+) (\w+)\(", Path(abi.__file__).with_name("abi.pxd").read_text(), re.M)
}
ENDED_BY_REQUEST = -1  # stands in the trace for the origin of a cancellation


class Use(enum.IntFlag):
    NONE = 0
    READ = Mode.INHERITS
    LAST = Mode.AFTER_READERS
    WRITE = Mode.EXCLUSIVE | Mode.WRITES
    UPDATE = READ | WRITE
    OVERWRITE = WRITE | Mode.CLEARS


@dataclass
class Declaration:
    label: int
    statement: Any
    parent: int  # the label of the statement that pushed the task in which this one runs, or 0
    uses: dict  # by variable number
    priority: int = 0
    device: int | None = None
    asynchronous: bool = False
    custom: bool = False
    waits: bool = False
    drains: bool = False
    refused: bool = False


class Limits(NamedTuple):
    engine_type: str
    pending_tasks: int


@dataclass(eq=False)
class Task:
    serial: int
    parent: "Task | None"
    kind: int
    priority: int
    asynchronous: bool = False
    device: int | None = None
    leader: "Task | None" = None  # the task that it follows
    modes: dict = field(default_factory=dict)  # by variable
    queues: dict = field(default_factory=dict)
    granted: set = field(default_factory=set)
    children: set = field(default_factory=set)  # pending
    started: bool = False
    closed: bool = False
    ended: bool = False
    may_be_cancelled: bool = False

    def __repr__(self):
        return f"task {self.serial}"

    def lineage(self):
        return [self, *self.parent.lineage()] if self.parent else []

    def is_ready(self):
        unblocked = len(self.granted) == len(self.modes) and (not self.leader or self.leader.ended)
        return unblocked and not self.started and not self.closed


@dataclass
class Statement:
    declaration: Declaration
    earlier: list  # the tasks of its scope that were pending when it began
    asynchronous_pushes: int | None  # how many there had been then, or None if such a task was pending
    tasks: list = field(default_factory=list)
    modes: Counter = field(default_factory=Counter)


@dataclass
class Thread:
    locks: list = field(default_factory=list)
    statements: list = field(default_factory=list)
    leader: Task | None = None
    has_room: bool = True  # a wait for room admits one push, and may have come before the trace began
    over_limit: Task | None = None


def conflict(later, earlier):
    return (later | earlier) & Mode.EXCLUSIVE or later & Mode.AFTER_READERS


def essence(mode):
    """Clearing means nothing to an access that inherits."""
    return mode & ~Mode.CLEARS if mode & Mode.INHERITS else int(mode)


class Model:
    def __init__(self, trace, declarations, variables, limits):
        self.declarations, self.variables, self.limits = declarations, variables, limits
        self.violations, self.counts = [], Counter()
        self.root = Task(0, None, TaskKind.PYTHON, 0, started=True)
        self.tasks, self.pending, self.pushed_by = {0: self.root}, set(), {0: self.root}
        self.queues = defaultdict(list)  # by (variable, the task whose private scope it is): tasks in push order
        self.touched = set()  # keys of the queues that changed since the scheduler's lock was taken
        self.failed = {}  # by variable: the origin
        self.temporaries, self.dropped = {}, set()
        self.holders, self.threads = {}, defaultdict(Thread)
        self.group, self.inline_scope = [], None
        # A task's failure reaches its variables as it releases them, just before the record that names it.
        self.origins = {row[2]: row[3] for row in trace if row[0] == Event.END}
        handlers = {int(event): getattr(self, f"on_{event.name.lower()}") for event in Event if event < Event.RAN}
        unguarded = {Event.ENTER, Event.ARGUMENT, Event.LOCK, Event.UNLOCK, Event.DROP}
        for self.position, (event, thread, *fields) in enumerate(trace):
            self.thread = self.threads[thread]
            if event not in unguarded:
                self.require(Rank.SCHEDULER in self.thread.locks, "lock", f"{Event(event).name} without the lock")
            handlers[event](*fields)
        for task in self.pending:
            self.require(False, "release", f"{task} never ended, and holds the variables {task.granted}")
        kept = (variables | self.temporaries.keys()) - self.dropped
        self.require(not kept, "release", f"the variables {kept} were never dropped")

    def require(self, holds, rule, message):
        if not holds:
            during = [statement.declaration.statement for statement in self.thread.statements[-1:]]
            self.violations.append(f"{rule}: {message} (record {self.position}, during {during})"[:600])

    # The ABI and the locks.

    def on_enter(self, name, holds_gil, first, _):
        self.counts[name] += 1
        self.require(holds_gil != ENTRIES[name], "gil", f"{name} entered with{'' if holds_gil else 'out'} the GIL")
        self.require(not self.thread.locks, "lock", f"{name} entered under a lock")
        if name == "annotate":
            self.begin(self.declarations[first]) if first > 0 else self.end(self.thread.statements[-1])
        elif name == "cancel":
            self.tasks[first].may_be_cancelled = True
        elif name == "follow":
            self.thread.leader = self.tasks[first]
        elif name == "wait_for_room":
            self.thread.has_room = True

    def on_argument(self, variable, *_):
        self.require(variable not in self.dropped, "release", f"variable {variable} is used after it was dropped")

    def on_lock(self, rank, *_):
        held = self.thread.locks
        if held and held[-1] >= rank:
            self.require(False, "order", f"{Rank(rank).name} taken under {Rank(held[-1]).name}")
        self.require(rank not in self.holders, "lock", "a lock has two holders")
        self.holders[rank] = self.thread
        held.append(rank)

    def on_unlock(self, rank, *_):
        if self.holders.pop(rank, None) is not self.thread:
            return self.require(False, "lock", f"{Rank(rank).name} released by a thread that does not hold it")
        self.thread.locks.remove(rank)
        if rank != Rank.SCHEDULER:
            return
        while self.touched:
            variable, _ = key = self.touched.pop()
            for task in self.queues[key]:
                if variable not in task.granted:
                    self.require(self.blockers(task, variable), "grant", f"{task} is denied free variable {variable}")
                    if not task.modes[variable] & Mode.AFTER_READERS:
                        break
        if task := self.thread.over_limit:
            self.thread.over_limit = None
            if not (task.started or task.ended):
                self.require(self.thread.has_room, "bound", f"{task} was queued past the limit with no wait for room")
                self.thread.has_room = False

    # Statements.

    def begin(self, declaration):
        earlier = list(self.pushed_by[declaration.parent].children) if declaration.drains else []
        quiet = not any(task.asynchronous for task in self.pending)
        self.thread.statements.append(Statement(declaration, earlier, self.counts["asynchronous"] if quiet else None))

    def end(self, statement):
        declaration = statement.declaration
        declared = {} if declaration.refused else {key: essence(use) for key, use in declaration.uses.items()}
        traced = {key: essence(mode) for key, mode in statement.modes.items() if key in self.variables}
        self.require(traced == declared, "declaration", f"the core got the modes {traced} in place of {declared}")
        self.require(not (declaration.refused and statement.tasks), "declaration", "a refused push had an effect")
        unfinished = [task for task in statement.tasks + statement.earlier if not task.ended]
        if declaration.waits:
            self.require(not unfinished, "wait", f"a wait returned before the end of {unfinished}")
        elif self.limits.engine_type == "NaiveEngine" and statement.asynchronous_pushes == self.counts["asynchronous"]:
            self.require(not unfinished, "naive", f"a push returned before the end of {unfinished}")
        self.counts["refused"] += declaration.refused
        self.counts["custom"] += declaration.custom
        self.thread.statements.pop()

    def current_statement(self, scope):
        if not self.thread.statements:
            return self.require(False, "declaration", "work was pushed by no statement")
        statement = self.thread.statements[-1]
        parent = self.pushed_by[statement.declaration.parent]
        self.require(scope is parent, "declaration", f"work of {parent} became a child of {scope}")
        return statement

    # Tasks.

    def on_push(self, serial, parent, kind, priority):
        task = self.tasks[serial] = Task(serial, self.tasks[parent], kind, priority)
        self.require(task.parent.started and not task.parent.closed, "life", f"{task.parent} is not running")
        if self.thread.leader:
            task.leader, self.thread.leader = self.thread.leader, None
        elif statement := self.current_statement(task.parent):
            declaration = statement.declaration
            statement.tasks.append(task)
            task.device, task.asynchronous = declaration.device, declaration.asynchronous
            self.counts["asynchronous"] += task.asynchronous
            if kind == TaskKind.PYTHON:
                self.pushed_by[declaration.label] = task
                self.require(priority == declaration.priority, "declaration", f"{task} has priority {priority}")
            if not parent and not declaration.waits and len(self.pending) >= self.limits.pending_tasks:
                self.thread.over_limit = task
        self.counts["children"] += parent != 0
        self.pending.add(task)
        task.parent.children.add(task)

    def on_inline(self, scope, *_):
        self.counts["inline"] += 1
        self.inline_scope = self.tasks[scope]
        self.current_statement(self.inline_scope)

    def on_access(self, serial, variable, mode, owner):
        scope = self.tasks[serial].parent if serial else self.inline_scope
        covering = [
            task.serial
            for task in scope.lineage()
            if variable in task.modes and (task.modes[variable] & Mode.WRITES or not mode & Mode.WRITES)
        ]
        key = variable, covering[0] if covering else 0
        self.require(owner == key[1], "scope", f"variable {variable} is queued in scope {owner}, not {key[1]}")
        for statement in self.thread.statements[-1:]:
            statement.modes[variable] |= mode
            if variable not in self.variables:
                maker = self.temporaries.setdefault(variable, statement.declaration.label)
                self.require(maker == statement.declaration.label, "declaration", f"variable {variable} is undeclared")
        if serial:
            task = self.tasks[serial]
            self.require(variable not in task.modes, "declaration", f"{task} names variable {variable} twice")
            task.modes[variable], task.queues[variable] = mode, key
            self.queues[key].append(task)
            self.touched.add(key)
        else:
            busy = [task for task in self.queues[key] if conflict(mode, task.modes[variable])]
            self.require(not busy, "grant", f"brief work on variable {variable} overtook {busy}")
            self.require(variable not in self.failed, "failure", f"brief work ignored that {variable} had failed")

    def blockers(self, task, variable):
        queue = self.queues[task.queues[variable]]
        return [other for other in queue[: queue.index(task)] if conflict(task.modes[variable], other.modes[variable])]

    def inherited(self, task):
        return {self.failed[key] for key, mode in task.modes.items() if mode & Mode.INHERITS and key in self.failed}

    def on_grant(self, serial, variable, *_):
        task = self.tasks[serial]
        blockers = self.blockers(task, variable)
        self.require(not blockers, "grant", f"{task} got variable {variable} ahead of {blockers}")
        self.require(variable not in task.granted, "grant", f"{task} got variable {variable} twice")
        task.granted.add(variable)

    def on_start(self, serial, lane, *_):
        task = self.tasks[serial]
        self.require(task.is_ready(), "life", f"{task} started when it was not ready")
        if task.kind == TaskKind.PYTHON:
            rivals = [other for other in task.parent.children if other.kind == task.kind and other.is_ready()]
            passed = [other for other in rivals if other.priority > task.priority]
            self.require(not passed, "priority", f"{task} started ahead of {passed}")
            self.counts["priorities compared"] += any(other.priority != task.priority for other in rivals)
        elif self.limits.engine_type != "ThreadedEnginePerDevice":
            self.require(lane == 0, "lane", f"{task} ran in lane {lane} of an engine with one")
        elif task.device is not None:
            self.require(lane == task.device, "lane", f"{task} of device {task.device} ran in lane {lane}")
        self.group = []
        self.run(task)

    def on_fuse(self, serial, leader, *_):
        task = self.tasks[serial]
        self.counts["fused"] += 1
        outside = {other for variable in task.modes for other in self.blockers(task, variable)} - set(self.group)
        self.require(not outside, "grant", f"{task} was fused ahead of {outside}")
        self.require(self.group[0].serial == leader, "life", f"{task} joined a group that is not starting")
        self.require(not task.started and not task.closed, "life", f"{task} ran twice")
        self.run(task)

    def run(self, task):
        self.require(not self.inherited(task), "failure", f"{task} ran on a failed input")
        self.require(self.origins.get(task.serial, 0) in (0, task.serial), "failure", f"{task} ran, yet inherited")
        task.started = True
        self.group.append(task)
        for variable, mode in task.modes.items():
            if mode & Mode.CLEARS and self.failed.pop(variable, None):
                self.counts["cleared"] += 1

    def on_close(self, serial, *_):
        task, origin = self.tasks[serial], self.origins.get(serial, 0)
        self.require(not task.closed, "life", f"{task} closed twice")
        # Only a wait that gave up may leave its place early; a cancelled task keeps its neighbours apart.
        if not task.started and not (task.kind == TaskKind.MARKER and task.may_be_cancelled):
            self.require(task.is_ready(), "life", f"{task} was skipped before its turn")
            reasons = self.inherited(task) | ({ENDED_BY_REQUEST} if task.may_be_cancelled else set())
            fine = origin in reasons if reasons or task.kind != TaskKind.MARKER else not origin
            self.require(fine, "failure", f"{task} did not run, and ends with failure {origin}, not one of {reasons}")
            self.counts["skipped"] += task.kind != TaskKind.MARKER
        task.closed = True

    def on_release(self, serial, variable, *_):
        task = self.tasks[serial]
        self.require(task.closed and not task.children, "release", f"{task} let go of variable {variable} too soon")
        key = task.queues.pop(variable)
        self.queues[key].remove(task)
        self.touched.add(key)
        if self.origins.get(serial) and task.modes[variable] & Mode.WRITES:
            self.failed[variable] = self.origins[serial]

    def on_end(self, serial, *_):
        task = self.tasks[serial]
        self.require(task.closed and not task.children, "life", f"{task} ended before its work or its children")
        self.require(not task.queues, "release", f"{task} ended without releasing {set(task.queues)}")
        self.counts["tasks"] += 1
        task.ended = True
        self.pending.remove(task)
        task.parent.children.remove(task)

    def on_drop(self, variable, *_):
        users = [task for task in self.pending if variable in task.queues]
        self.require(not users, "release", f"variable {variable} was dropped under {users}")
        self.require(variable not in self.dropped, "release", f"variable {variable} was dropped twice")
        self.dropped.add(variable)
