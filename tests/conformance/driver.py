"""Runs programs on the engine, through its public interface."""

import concurrent.futures
import contextvars
import re
import threading
import zlib
from collections import Counter
from typing import Any, NamedTuple

import engine
from engine import nd
from engine._core.scheduler import Status
from engine._runtime import jobs
from engine._runtime.frontend import abi
from tests.conformance import programs as p
from tests.conformance.journal import Journal
from tests.conformance.model import Use
from tests.conformance.serial import Failed, Serial, differences

PATIENCE = 120  # seconds


class Cell(NamedTuple):
    """A Var, and the value that it guards."""

    var: engine.Var
    value: list


class Array(NamedTuple):
    var: Any
    whole: bool = True  # not a view of a part


forward_of_next_call = contextvars.ContextVar("forward_of_next_call")


class Delegate(engine.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        forward_of_next_call.get()(*in_data, *out_data)


@engine.operator.register("conformance")
class DelegateProp(engine.operator.CustomOpProp):
    def create_operator(self, ctx, in_shapes, in_dtypes):
        return Delegate()


def tags_in(error):
    text = "\n".join([str(error), *getattr(error, "__notes__", ())])
    return [int(tag) for tag in re.findall(r"\b1\d{9}\b", text)] + [p.CANCELLED] * ("cancelled" in text)


def some_gpu(number):
    return engine.gpu(number % engine.num_gpus())


class Trial:
    """Programs that run in turn or on several threads at once, and what must hold of them together."""

    def __init__(self, paused=False, context=engine.cpu):
        self.paused, self.context, self.journal = paused, context, Journal()
        self.array, self.cell = nd.array([0], engine.cpu(), "int32"), Cell(engine.Var(), [0])
        self.errors = []
        self.expected = []  # (tally, raised) for each program
        self.seen, self.reported = set(), []  # tags of the failures that reads and wait_all have raised

    def run(self, program):
        """Returns where its results differ from the serial model's."""
        serial, driver = Serial(program), Driver(self)
        self.expected.append((serial.tally, serial.raised))
        # The second wait is for the callbacks that tasks added during the first.
        driver.run((*program, p.WaitAll(), p.WaitAll()), {})
        for called in driver.callbacks:  # inside a task, wait_all does not cover them
            called.wait(PATIENCE)
        return list(differences(driver.observed, serial.observed))

    def finish(self):
        """Once no program is running: where the shared variables and the reported failures are wrong."""
        driver, problems = Driver(self), []
        driver.run([p.WaitAll(), p.Read(0, "tally")], {"tally": Array(self.array)})
        tally = sum(tally for tally, _ in self.expected)
        if driver.observed[0] != zlib.crc32((tally - self.cell.value[0]).to_bytes(4, "little", signed=True)):
            problems.append(f"result: the shared array and Var do not add up to {tally}")
        raised = set().union(*[raised for _, raised in self.expected])
        if lost := raised - self.seen - set(self.reported):
            problems.append(f"result: nobody was told of the failures {lost}")
        if wrong := Counter(self.reported) - Counter(raised):
            problems.append(f"result: wait_all raised {set(wrong)} more often than they happened")
        # A failed array owns its error, and through it the frames of a thread that names the array.
        for error in self.errors:
            error.__traceback__ = None
        del self.array, self.cell, self.errors
        return problems


class Driver:
    def __init__(self, trial):
        self.trial, self.declaring = trial, trial.journal.statement
        self.observed, self.futures, self.callbacks = {}, {}, []

    def run(self, statements, names):
        for statement in statements:
            match statement:
                case p.Release(name):
                    del names[name]
                case p.Hold():
                    self.hold(statement, names)
                case p.Refused(label, refused):
                    try:
                        self.execute(refused, names, refused=True)
                    except engine.DeadlockError:
                        self.observed[label] = "refused"
                case _:
                    self.execute(statement, names)

    def execute(self, statement, names, **facts):
        match statement:
            case p.Push():
                self.push(statement, names, self.answer_at_once if statement.asynchronous else self.call, **facts)
            case p.Read() | p.Wait() | p.Result() | p.WaitAll():
                self.wait(statement, names, **facts)
            case p.Custom(task):
                self.custom(task, names)
            case p.Tally():
                self.tally(statement)
            case p.Apply(name, operation, inputs, k):
                arrays = [names[name].var for name in inputs]
                with self.declaring(statement, device=arrays[0].context.device_id) as declare:
                    declare(Use.READ, *arrays)
                    names[name] = Array(p.OPERATIONS[operation].on_engine(nd, *arrays, k))
                    declare(Use.OVERWRITE, names[name].var)
            case p.Store():
                self.store(statement, names, **facts)
            case _:
                with self.declaring(statement) as declare:
                    names[statement.name] = self.make(statement, names)
                    made = names[statement.name].var
                    uploaded = isinstance(statement, p.NewArray) and made.context.device_type == "gpu"
                    declare(Use.OVERWRITE if uploaded else Use.NONE, made)

    def make(self, statement, names):
        match statement:
            case p.NewVar():
                return Cell(engine.Var(), [0])
            case p.NewArray(device=device):
                return Array(nd.array(p.initial_values(statement), self.trial.context(device), "int32"))
            case p.View(_, base, start, size):
                return Array(names[base].var[start : start + size], names[base].whole and size == names[base].var.size)

    def store(self, statement, names, **facts):
        (target, whole), form = names[statement.target], statement.form
        sources = [names[name].var for name in statement.sources]
        value = sources[0] if sources else statement.k
        with self.declaring(
            statement, device=None if form == "copyto" else target.context.device_id, **facts
        ) as declare:
            declare(Use.READ, *sources)
            declare(Use.OVERWRITE if whole and form not in ("+=", "*=") else Use.UPDATE, target)
            if form == "+=":
                target += value
            elif form == "*=":
                target *= value
            elif form == "[:]=":
                target[:] = value
            elif form == "out=":
                nd.elemwise_add(*sources, out=target)
            else:
                value.copyto(target)

    def tally(self, statement):
        cell = self.trial.cell
        with self.declaring(statement) as declare:
            if statement.as_task:
                declare(Use.OVERWRITE, cell.var)
                engine.push(lambda: cell.value.append(cell.value.pop() + 1), writes=[cell.var])
            else:
                declare(Use.UPDATE, self.trial.array)
                self.trial.array += 1

    def push(self, task, names, function, **facts):
        own = {name: names[name] for name in (*task.reads, *task.writes, *task.undeclared)}
        reads, writes = [own[name].var for name in task.reads], [own[name].var for name in task.writes]
        push = engine.push_async if task.asynchronous else engine.push
        with self.declaring(task, priority=task.priority, asynchronous=task.asynchronous, **facts) as declare:
            declare(Use.READ, *reads)
            for handle in writes:
                declare(Use.OVERWRITE if isinstance(handle, engine.Var) else Use.WRITE, handle)
            future = push(function, task, own, reads=reads, writes=writes, priority=task.priority)
            if task.callback:
                self.callbacks.append(called := threading.Event())
                future.add_done_callback(lambda _: self.call_back(task.label, called))
            if task.cancelled:
                future.cancel()
        self.futures[task.label] = future

    def custom(self, task, names):
        (source,), (result,) = task.reads, task.writes
        own, whole = {name: names[name] for name in task.undeclared}, names[source].whole

        def forward(lent_source, lent_result):
            own.update({source: Array(lent_source, whole), result: Array(lent_result)})
            self.call(task, own)

        with self.declaring(task, custom=True) as declare:
            token = forward_of_next_call.set(forward)
            names[result] = Array(nd.Custom(names[source].var, op_type="conformance"))
            forward_of_next_call.reset(token)
            declare(Use.READ, names[source].var)
            declare(Use.OVERWRITE, names[result].var)

    def call_back(self, label, called):
        self.observed[-label] = "called twice" if -label in self.observed else "called back"
        called.set()

    def call(self, task, names):
        cells = [names[name] for name in (*task.reads, *task.writes) if isinstance(names[name], Cell)]
        value = p.stirred(task.label, [cell.value[0] for cell in cells])
        self.observed[task.label] = "ran twice" if task.label in self.observed else value
        for name in task.writes:
            if isinstance(names[name], Cell):
                names[name].value[0] = value
        try:
            self.run(task.body, names)
        finally:
            names.clear()
        if task.fails:
            self.trial.errors.append(error := ArithmeticError(task.label))
            raise error
        return value

    def answer_at_once(self, done, task, names):
        with done:
            self.call(task, names)

    def hold(self, statement, names):
        started = concurrent.futures.Future()
        self.push(statement.task, names, lambda *arguments: started.set_result((contextvars.copy_context(), arguments)))
        while self.trial.paused and not started.done():
            status = abi.step()
            assert status != Status.QUIET, "the held task cannot start"
            if status == Status.RUN_JOB:
                jobs.run_next()
        context, arguments = started.result(PATIENCE)
        try:
            self.run(statement.meanwhile, names)
        finally:
            context.run(self.answer_at_once, *arguments)

    def wait(self, statement, names, refused=False):
        times_out = isinstance(statement, p.Wait) and statement.times_out
        facts = {"waits": True, "drains": isinstance(statement, p.WaitAll), "refused": refused}
        with self.declaring(statement, **facts) as declare:
            try:
                match statement:
                    case p.WaitAll():
                        return engine.wait_all()
                    case p.Result(_, task):
                        outcome = self.futures.pop(task).result()
                    case p.Read(_, name):
                        declare(Use.READ, names[name].var)
                        outcome = zlib.crc32(names[name].var.asnumpy())
                    case p.Wait(_, name, readers_too=False):
                        declare(Use.READ, names[name].var)
                        outcome = names[name].var.wait_to_read()
                    case p.Wait(_, name):
                        declare(Use.READ | Use.LAST, names[name].var)
                        outcome = engine.wait(names[name].var, 0 if times_out else None)
            except TimeoutError:
                outcome = "timed out"
            except concurrent.futures.CancelledError:
                outcome = Failed(frozenset([p.CANCELLED]))
            except (engine.MXNetError, ArithmeticError) as error:
                if not (tags := tags_in(error)) or isinstance(error, engine.StallError | engine.DeadlockError):
                    raise
                if isinstance(statement, p.WaitAll):
                    return self.trial.reported.extend(tags)
                self.trial.seen.update(tags)
                error.__traceback__ = None  # a future raises the very error that the failed variables keep
                outcome = Failed(frozenset(tags))
            self.observed[statement.label] = outcome


def in_threads(functions):
    """Calls each on a thread of its own, all at once, and returns their results."""
    start = threading.Barrier(len(functions))
    with concurrent.futures.ThreadPoolExecutor(len(functions), initializer=start.wait) as pool:
        return list(pool.map(lambda function: function(), functions))
