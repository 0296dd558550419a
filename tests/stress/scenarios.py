"""What the stress test's threads do. To add a scenario, write a function with `@scenario`.

It gets a seeded `random.Random` and the `Round`, takes well under a second, and raises if anything is wrong. It lets
go of all that it made, and leaves no failure of its own unread.
"""

import faulthandler
import gc
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
import weakref
from contextlib import suppress
from typing import NamedTuple

import numpy as np

import engine
from engine import nd
from engine.gluon import data
from tests.conformance.driver import PATIENCE, Trial
from tests.conformance.programs import SIZES, generate

SCENARIOS = {}  # by name: (function, weight)


class Round(NamedTuple):
    trial: Trial
    seeds: object  # an iterator over seeds that no other program of the round has
    interrupted: bool  # whether the main thread is being sent SIGINT


def scenario(weight):
    def register(function):
        SCENARIOS[function.__name__] = function, weight
        return function

    return register


def count_in(array):
    values = array.asnumpy()
    assert (values == values[0]).all(), f"a counter holds {np.unique(values)}"
    return int(values[0])


def add_one(array):
    array += 1


def run_checked(trial, seed, length):
    problems = trial.run(generate(seed, length))
    assert not problems, f"generate({seed}, {length}): {problems}"


@scenario(weight=8)
def programs(rng, this_round):
    """Operators, tasks, CustomOps, failures, cancellations and refused deadlocks, against the serial model."""
    run_checked(this_round.trial, next(this_round.seeds), rng.randint(5, 60))


@scenario(weight=2)
def programs_in_a_task(rng, this_round):
    engine.push(programs, rng, this_round).result()


@scenario(weight=2)
def short_lived_threads(rng, this_round):
    counter = nd.zeros(rng.choice(SIZES))
    threads = [threading.Thread(target=add_one, args=[counter]) for _ in range(rng.randint(1, 6))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert count_in(counter) == len(threads)


@scenario(weight=2)
def garbage(rng, this_round):
    """Cycles that hold arrays with work pending, collected by any thread, with finalizers that use the engine."""
    finalized, finished, count = nd.zeros(rng.choice(SIZES)), threading.Semaphore(0), rng.randint(1, 20)

    def finalize():
        add_one(finalized)
        finished.release()

    for _ in range(count):
        array = nd.ones(rng.choice(SIZES)) * 2 + 1
        cycle = Cycle(array, engine.push(add_one, array, writes=[array]))
        if this_round.interrupted:
            finalize()  # Python discards an interrupt that lands in a finalizer
        else:
            weakref.finalize(cycle, finalize)
    del cycle
    engine.push(gc.collect).result()
    for _ in range(count):
        while not finished.acquire(timeout=0.01):
            gc.collect()
    assert count_in(finalized) == count


class Cycle:
    def __init__(self, *held):
        self.held = (self, *held)


def fork_and_check(counter, count, seed):
    child = os.fork()
    if child == 0:
        status = 1
        try:
            faulthandler.register(signal.SIGALRM, chain=True)
            signal.alarm(PATIENCE // 4)
            assert count_in(counter) == count
            with suppress(engine.MXNetError):  # operators of the parent's other threads resume, and some fail
                engine.wait_all()
            trial = Trial()
            run_checked(trial, seed, 10)
            assert trial.finish() == []
            status = 0
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


@scenario(weight=1)
def fork(rng, this_round):
    """From a thread or from inside a task, with work pending. The child reads it, and runs a program."""
    counter, count = nd.zeros(rng.choice(SIZES)), rng.randint(1, 30)
    for _ in range(count):
        counter += 1
    arguments = counter, count, next(this_round.seeds)
    in_task = rng.random() < 0.5
    status = (
        engine.push(fork_and_check, *arguments, reads=[counter]).result() if in_task else fork_and_check(*arguments)
    )
    assert status == 0, f"a child forked from a {'task' if in_task else 'thread'} ended with {status}"


@scenario(weight=0.3)
def spawn(rng, this_round):
    status = rng.randrange(100)
    assert subprocess.run([sys.executable, "-S", "-c", f"raise SystemExit({status})"]).returncode == status


@scenario(weight=1)
def loaders(rng, this_round):
    """Created beside busy threads, then abandoned, or bereft of a worker, and read to the end afterwards."""
    size, count, threads = rng.choice([1, 100_000]), rng.randint(1, 3), rng.random() < 0.2
    dataset = data.SimpleDataset(range(16)).transform(lambda i: (nd.full(size, i), os.getpid()))
    loader = data.DataLoader(dataset, 2, num_workers=count, thread_pool=threads, timeout=PATIENCE / 4)

    def check(number, batch):
        assert [count_in(sample) for sample in batch[0]] == [2 * number, 2 * number + 1]

    epoch = enumerate(loader)
    kept = list(itertools.islice(epoch, rng.randint(1, 4)))
    if not threads and rng.random() < 0.5:
        os.kill(victim := int(kept[-1][1][1][0]), signal.SIGKILL)
        with suppress(ChildProcessError):  # another thread has reaped it
            os.waitid(os.P_PID, victim, os.WEXITED | os.WNOWAIT)
        try:
            kept.extend(epoch)
            assert len(kept) == 8  # the worker had made all of its batches
        except engine.MXNetError as error:
            assert "killed by signal 9" in str(error), error
    del epoch
    if rng.random() < 0.7:
        kept.extend(enumerate(loader))
        assert kept[-1][0] == 7
    del loader
    for number, batch in kept:
        check(number, batch)


def interrupt(rng):
    """For the main thread: SIGINT must arrive, and the push that it lands in happens wholly or not at all."""
    counter, pushes = nd.zeros(rng.choice(SIZES), dtype="int32"), 0
    steps = [add_one, lambda array: engine.push(add_one, array, writes=[array])]
    waits = [nd.NDArray.asnumpy, nd.NDArray.wait_to_read, engine.wait, *[id] * 6]
    armed, delay = threading.Lock(), rng.random() * 0.01
    armed.acquire()
    sender = threading.Thread(target=lambda: (armed.acquire(), time.sleep(delay), os.kill(os.getpid(), signal.SIGINT)))
    sender.start()
    try:
        armed.release()
        deadline = time.monotonic() + PATIENCE // 4
        while time.monotonic() < deadline:
            rng.choice(steps)(counter)
            pushes += 1
            rng.choice(waits)(counter)
        raise AssertionError("an interrupt was swallowed")
    except KeyboardInterrupt:
        sender.join()
    assert count_in(counter) - pushes in (0, 1)
