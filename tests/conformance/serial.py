"""What a program means: its statements run one by one on NumPy, each task at the moment it is pushed."""

import zlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tests.conformance import programs as p


class Failed(NamedTuple):
    """An observation of a failure. A result with several failed inputs may report any of their tags."""

    tags: frozenset


@dataclass
class Variable:
    size: int | None  # None for a Var
    tags: frozenset = frozenset()  # empty unless it has failed
    value: int = 0


class Handle(NamedTuple):
    variable: Variable
    values: np.ndarray | None = None


def failures_of(handles):
    return frozenset().union(*[handle.variable.tags for handle in handles])


class Serial:
    def __init__(self, program):
        self.observed = {}
        self.raised = set()  # tags
        self.tally = 0
        self.results = {}
        self.run(program, {})

    def observe(self, label, tags, value):
        self.observed[label] = Failed(tags) if tags else value

    def run(self, statements, names):
        for statement in statements:
            match statement:
                case p.NewVar(name):
                    names[name] = Handle(Variable(None))
                case p.NewArray(name, size):
                    names[name] = Handle(Variable(size), p.initial_values(statement))
                case p.View(name, base, start, size):
                    names[name] = Handle(names[base].variable, names[base].values[start : start + size])
                case p.Release(name):
                    del names[name]
                case p.Apply(name, operation, inputs, k):
                    names[name] = self.apply(p.OPERATIONS[operation], [names[name] for name in inputs], k)
                case p.Store(target, form, sources, k):
                    self.store(names[target], form, [names[name] for name in sources], k)
                case p.Push():
                    self.push(statement, names)
                case p.Custom(task):
                    like = names[task.reads[0]].values
                    names[task.writes[0]] = Handle(Variable(like.size), np.empty_like(like))
                    self.push(task, names)
                case p.Hold(task, meanwhile):
                    self.run((task, *meanwhile), names)
                case p.Refused(label):
                    self.observed[label] = "refused"
                case p.Read(label, name):
                    self.observe(label, names[name].variable.tags, zlib.crc32(names[name].values))
                case p.Wait(label, times_out=True):
                    self.observed[label] = "timed out"
                case p.Wait(label, name):
                    self.observe(label, names[name].variable.tags, None)
                case p.Result(label, task):
                    self.observed[label] = self.results[task]
                case p.Tally():
                    self.tally += 1

    def apply(self, operation, inputs, k):
        tags = failures_of(inputs)
        if operation.on_numpy:
            values = operation.on_numpy(*[handle.values for handle in inputs], k)
        else:
            values = np.zeros(operation.size or inputs[0].values.size, np.int32)
            if not tags:
                tags = frozenset([k])
                self.raised.add(k)
        return Handle(Variable(values.size, tags), values)

    def store(self, target, form, sources, k):
        value = sum(source.values for source in sources) if sources else k
        keeps_some = form in ("+=", "*=") or target.values.size < target.variable.size
        target.variable.tags = failures_of([*sources, target] if keeps_some else sources)
        target.values[:] = target.values + value if form == "+=" else target.values * value if form == "*=" else value

    def push(self, task, names):
        names = {name: names[name] for name in (*task.reads, *task.writes, *task.undeclared)}
        written = [names[name].variable for name in task.writes]
        tags = frozenset([p.CANCELLED]) if task.cancelled else failures_of([names[name] for name in task.reads])
        if not tags:
            declared = [names[name].variable for name in (*task.reads, *task.writes)]
            value = p.stirred(task.label, [variable.value for variable in declared if variable.size is None])
            self.observed[task.label] = value
            for variable in written:
                if variable.size is None:
                    variable.value, variable.tags = value, frozenset()
            self.run(task.body, names)
            if task.fails:
                tags = frozenset([task.label])
                self.raised.add(task.label)
        if tags:
            for variable in written:
                variable.tags = tags
        self.results[task.label] = Failed(tags) if tags else None if task.asynchronous else value
        if task.callback:
            self.observed[-task.label] = "called back"


def differences(observed, expected):
    """Where the engine's observations are not the serial ones."""
    for label in sorted(observed.keys() | expected.keys()):
        got, wanted = observed.get(label, "nothing"), expected.get(label, "nothing")
        both_failed = isinstance(got, Failed) and isinstance(wanted, Failed)
        if not (len(got.tags) == 1 and got.tags <= wanted.tags if both_failed else got == wanted):
            yield f"result: statement {label} observed {got}, and the serial model {wanted}"
