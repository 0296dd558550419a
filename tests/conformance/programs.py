"""Generates programs from a seed. A program is plain data: `serial` and `driver` each give it a meaning.

Every program has one outcome, whatever the schedule: a task touches only what it declares, arrays that nobody writes,
and what it is meant to be refused.
"""

import itertools
import random
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# Runs under the lock; runs on the caller or fuses; is queued, fuses and splits.
SIZES = (8, 4096, 1 << 17)
DEVICES = 3
MAX_DEPTH = 3
MAX_ARRAYS = 7
CANCELLED = 0  # the tag of the failure that a cancelled task leaves


class Operation(NamedTuple):
    """Arrays are int32, which wraps around exactly, so one misordered step changes everything computed from it."""

    inputs: int
    on_engine: Callable  # (nd, *inputs, k)
    on_numpy: Callable | None  # (*inputs, k); None fails, with the tag k
    size: int | None = None  # of the result, if not that of the inputs


def _both(inputs, function):
    return Operation(inputs, lambda nd, *operands: function(*operands), function)


def _dot(nd, a, b, k):
    a, b = [(x % 4).astype("float32") for x in (a, b)]
    return nd.dot(a.reshape(1, -1), b.reshape(-1, 1)).reshape(1).astype("int32")


def _take_outside(nd, a, k):
    if a.context.device_type == "gpu":  # the model has tasks skipped for a failure, so the host must find it
        return _take_outside(nd, a.copyto(type(a.context)("cpu", a.context.device_id)), k).as_in_context(a.context)
    return nd.take(a, nd.array([k], a.context, "int32"), mode="raise")


ELEMENTWISE = {
    "add": _both(2, lambda a, b, k: a + b),
    "subtract": _both(2, lambda a, b, k: a - b),
    "multiply": _both(2, lambda a, b, k: a * b),
    "scale": _both(1, lambda a, k: a * k),
    "subtract_from": _both(1, lambda a, k: k - a),
    "negate": _both(1, lambda a, k: -a),
}
OPERATIONS = {
    **ELEMENTWISE,
    "max": Operation(1, lambda nd, a, k: a.max(), lambda a, k: a.max(keepdims=True), 1),
    "dot": Operation(2, _dot, lambda a, b, k: np.dot(a % 4, b % 4).reshape(1), 1),
    "take_outside": Operation(1, _take_outside, None, 1),
}


# Statements. Variables have names, and a `label` names what a statement observes or the failure that it causes.
class NewVar(NamedTuple):
    name: str


class NewArray(NamedTuple):
    name: str
    size: int
    device: int
    k: int


class View(NamedTuple):
    name: str
    base: str
    start: int
    size: int


class Release(NamedTuple):
    name: str


class Apply(NamedTuple):
    name: str
    operation: str
    inputs: tuple
    k: int


class Store(NamedTuple):
    target: str
    form: str  # "+=", "*=", "[:]=", "out=" (the sum of two sources) or "copyto"
    sources: tuple  # names; none stands for the number k
    k: int


class Push(NamedTuple):
    """The function stirs its Vars' values, runs `body`, and then raises if it `fails`."""

    label: int
    reads: tuple
    writes: tuple
    undeclared: tuple = ()
    body: tuple = ()
    priority: int = 0
    fails: bool = False
    asynchronous: bool = False
    callback: bool = False
    cancelled: bool = False


class Custom(NamedTuple):
    """A CustomOp whose forward is the task: it reads one array, and the one that it writes is the new result."""

    task: Push


class Hold(NamedTuple):
    """Starts an asynchronous task, runs `meanwhile`, and only then runs the task's body, in a `with done` block."""

    task: Push
    meanwhile: tuple


class Refused(NamedTuple):
    """The statement would close a cycle."""

    label: int
    statement: tuple


class Read(NamedTuple):
    label: int
    name: str


class Wait(NamedTuple):
    label: int
    name: str
    readers_too: bool
    times_out: bool = False


class Result(NamedTuple):
    label: int
    task: int


class WaitAll(NamedTuple):
    pass


class Tally(NamedTuple):
    """Adds one to an array and a Var that all threads share."""

    as_task: bool


def initial_values(statement):
    return np.arange(statement.size, dtype=np.int32) * np.int32(statement.k) + np.int32(1)


def stirred(label, values):
    return hash((label, *values)) % 1_000_003


class _Slot(NamedTuple):
    variable: str  # the name under which its memory was made
    size: int | None  # None for a Var
    device: int = 0
    writable: bool = True


class _Block:
    """Writes the statements of the top level or of one task."""

    def __init__(self, rng, labels, slots, constants, depth):
        self.rng, self.labels, self.slots, self.constants, self.depth = rng, labels, slots, constants, depth
        self.statements, self.tasks = [], []
        self.gate = None  # the Var of the task being held, while nothing may wait

    def emit(self, statement):
        self.statements.append(statement)

    def bind(self, size, device=0, base=None):
        name = f"{'a' if size else 'v'}{next(self.labels) % 10_000}"
        self.slots[name] = self.slots[base]._replace(size=size) if base else _Slot(name, size, device)
        return name

    def names(self, fits=lambda slot: True):
        return [name for name, slot in self.slots.items() if fits(slot)]

    def number(self):
        return self.rng.randrange(3, 100, 2)

    def new_var(self):
        self.emit(NewVar(name := self.bind(None)))
        return name

    def new_array(self, size, device):
        self.emit(NewArray(name := self.bind(size, device), size, device, self.number()))
        return name

    def view(self, base, size):
        start = self.rng.randint(0, min(3, self.slots[base].size - size))
        self.emit(View(name := self.bind(size, base=base), base, start, size))
        return name

    def array(self, size=None, device=None, writable=False):
        """An array that fits: one at hand, a view of a longer one, or a new one."""
        found = self.names(
            lambda slot: (slot.size or 0) >= (size or 1) and device in (None, slot.device) and slot.writable >= writable
        )
        if not found or self.rng.random() < 0.08:
            size, device = size or self.rng.choice(SIZES), self.rng.randrange(DEVICES) if device is None else device
            found = [self.new_array(size + self.rng.choice((0, 0, 0, 3)), device)]
        name = self.rng.choice(found)
        return name if size in (None, self.slots[name].size) else self.view(name, size)

    def like(self, name):
        return self.array(self.slots[name].size, self.slots[name].device)

    def release(self, name):
        del self.slots[name]
        self.emit(Release(name))

    def apply(self, operation=None, first=None):
        operation = operation or self.rng.choice([*ELEMENTWISE, *OPERATIONS])
        rule, first = OPERATIONS[operation], first or self.array()
        inputs = (first, *[self.like(first) for _ in range(rule.inputs - 1)])
        name = self.bind(rule.size or self.slots[first].size, self.slots[first].device)
        self.emit(Apply(name, operation, inputs, self.number() if rule.on_numpy else next(self.labels)))
        return name

    def chain(self):
        links = [self.array(self.rng.choice(SIZES[1:]))]
        for _ in range(self.rng.randint(2, 5)):
            links.append(self.apply(self.rng.choice(list(ELEMENTWISE)), links[-1]))
            if self.rng.random() < 0.2:
                self.emit(Store(links[-1], "+=", (self.like(links[-1]),), 0))
        for name in links[1:-1]:
            if self.rng.random() < 0.8:
                self.release(name)

    def store(self):
        target = self.array(self.rng.choice((None, *SIZES)), writable=True)
        form = self.rng.choice(("+=", "+=", "*=", "[:]=", "out=", "copyto"))
        if form == "copyto":
            sources = (self.array(self.slots[target].size),)
            if self.slots[sources[0]].variable == self.slots[target].variable:
                form = "+="
        else:
            count = 2 if form == "out=" else 0 if form == "*=" else self.rng.randint(0, 1)
            sources = tuple(self.like(target) for _ in range(count))
        if form != "[:]=" or all(self.slots[name].variable != self.slots[target].variable for name in sources):
            self.emit(Store(target, form, sources, self.number()))

    def some(self, names, most):
        names = [name for name in names if name != self.gate and self.slots[name].variable not in self.constants]
        return tuple(self.rng.sample(names, min(len(names), self.rng.randint(0, most))))

    def task(self, reads, writes, **options):
        slots = {name: self.slots[name]._replace(writable=False) for name in (*reads, *self.constants)}
        slots |= {name: self.slots[name] for name in writes}
        body = _Block(self.rng, self.labels, slots, self.constants, self.depth + 1)
        written = {self.slots[name].variable for name in writes}
        only_read = [name for name in reads if self.slots[name].variable not in written]
        if only_read and self.rng.random() < 0.15:
            name = self.rng.choice(only_read)
            native = slots[name].size and self.rng.random() < 0.5
            write = Store(name, "+=", (), 1) if native else Push(next(self.labels), (), (name,))
            body.emit(Refused(next(self.labels), write))
        body.fill(self.rng.choice((0, 0, 1, 2, 4)))
        label, priority, fails = next(self.labels), self.rng.choice((0, 0, 0, -1, 1, 5)), self.rng.random() < 0.08
        self.tasks.append(label)
        return Push(label, reads, writes, self.constants, tuple(body.statements), priority, fails, **options)

    def push(self, also_reads=(), cancelled=False):
        reads, writes = self.some(self.names(), 2), self.some(self.names(lambda slot: slot.writable), 2)
        options = {"asynchronous": self.rng.random() < 0.2, "callback": self.rng.random() < 0.1}
        self.emit(self.task(reads + also_reads, writes, cancelled=cancelled, **options))

    def custom(self):
        source = self.array(self.rng.choice(SIZES))
        if self.slots[source].variable not in self.constants:
            name = self.bind(self.slots[source].size, self.slots[source].device)
            task = self.task((source,), (name,))
            self.tasks.remove(task.label)  # it has no future
            self.emit(Custom(task._replace(body=(Store(name, "[:]=", (source,), 0), *task.body), priority=0)))

    def hold(self):
        # It reads nothing, so it cannot be skipped, and whatever names the gate is sure to be blocked.
        gate, behind = self.new_var(), self.new_var()
        del self.slots[behind]
        task = self.task((), (gate, *self.some(self.names(lambda slot: slot.writable), 3)), asynchronous=True)
        before, self.statements, self.gate = self.statements, [], gate
        self.fill(self.rng.randint(2, 10))
        if self.rng.random() < 0.5:
            self.emit(Push(next(self.labels), (gate,), (behind,)))
            cycle = self.rng.choice((Push(next(self.labels), (behind,), ()), Wait(0, behind, True)))
            task = task._replace(
                body=(*task.body, Refused(next(self.labels), cycle)), undeclared=(*task.undeclared, behind)
            )
        self.statements, self.gate = [*before, Hold(task, tuple(self.statements)), Release(behind)], None
        self.release(gate)

    def cancel(self):
        self.push((self.gate,), cancelled=True)

    def time_out(self):
        self.emit(Wait(next(self.labels), self.gate, True, times_out=True))

    def read(self):
        self.emit(Read(next(self.labels), self.array()))

    def wait(self):
        for name in self.some(self.names(), 1):
            self.emit(Wait(next(self.labels), name, not self.slots[name].size or self.rng.random() < 0.5))

    def result(self):
        if self.tasks:
            self.emit(Result(next(self.labels), self.tasks.pop(self.rng.randrange(len(self.tasks)))))

    def fill(self, count):
        weights = {self.apply: 5, self.store: 6, self.chain: 2}
        if self.depth < MAX_DEPTH:
            weights |= {self.push: 6, self.custom: 2}
        if self.gate:
            weights |= {self.cancel: 2, self.time_out: 1}
        else:
            weights |= {self.read: 2, self.wait: 1, self.result: 1, lambda: self.emit(WaitAll()): 0.5}
        if not self.depth:
            weights[lambda: self.emit(Tally(self.rng.random() < 0.5))] = 1
            weights[self.hold] = 0 if self.gate else 1
        for _ in range(count):
            self.rng.choices(list(weights), list(weights.values()))[0]()
            spare = [name for name in self.names(lambda slot: slot.size) if name not in self.constants]
            for name in self.rng.sample(spare, max(0, len(spare) - MAX_ARRAYS)):
                if not self.gate and self.rng.random() < 0.3:
                    self.emit(Read(next(self.labels), name))
                self.release(name)


def generate(seed, length=30):
    """Labels have ten digits, and programs whose seeds are within 100,000 of each other share none."""
    block = _Block(random.Random(seed), itertools.count(10**9 + seed % 10**5 * 10**4), {}, (), 0)
    block.constants = (block.new_array(SIZES[0], 0), block.new_array(SIZES[-1], 0))
    block.slots = {name: slot._replace(writable=False) for name, slot in block.slots.items()}
    for _ in range(3):
        block.new_var()
    block.fill(length)
    for name, slot in block.slots.items():
        block.emit(Read(next(block.labels), name) if slot.size else Wait(next(block.labels), name, True))
    while len(block.tasks) > 2:
        block.result()
    return tuple(block.statements)
