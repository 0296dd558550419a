"""Runs a batch of programs in this process, whose environment chooses the frontend and the engine type.

python -m tests.conformance.batch paused cython 7 8    replays program 7, and prints what is wrong
"""

import argparse
import gc
import os
import pickle
import sys
import time
import traceback
import types
from collections import Counter
from functools import partial
from pathlib import Path

import engine
from engine import nd
from engine._core.trace import Event
from engine._runtime import failures
from engine._runtime.frontend import abi
from engine._runtime.settings import settings
from tests.conformance import faults
from tests.conformance.driver import Trial, in_threads, some_gpu
from tests.conformance.model import Limits, Model
from tests.conformance.programs import generate
from tests.conformance.verdict import Verdict

TRACE_CAPACITY = 1 << 23
THREADS = 3


def loaded_frontend():
    """Judged by what would run, since a silent fallback would also lie about its name."""
    compiled = {
        not isinstance(nd.NDArray.__add__, types.FunctionType),
        type(abi.invoke).__name__ == "cython_function_or_method",
    }
    return {(True,): "cython", (False,): "ctypes"}.get(tuple(compiled), "a mixture")


def settle(baseline):
    """Gives threads that have just finished a task a moment to let go of it."""
    deadline = time.monotonic() + 5
    while gc.collect() or (engine.stats().live_variables > baseline and time.monotonic() < deadline):
        time.sleep(0.001)


def run_all(trial, seeds):
    return [f"{problem} (program {seed})" for seed in seeds for problem in trial.run(generate(seed))]


def check(verdict, seeds, context, paused, traced):
    """Runs the programs as one trial. Returns its trace."""
    baseline = engine.stats().live_variables
    if traced:
        abi.start_trace(TRACE_CAPACITY)
    trial = Trial(paused, context)
    try:
        shares = [partial(run_all, trial, seeds[first::THREADS]) for first in range(THREADS)]
        for problems in [run_all(trial, seeds)] if paused else in_threads(shares):
            verdict.violations += problems
        verdict.violations += trial.finish()
    except Exception:
        verdict.violations.append(f"crash: in programs {seeds}\n{traceback.format_exc()}")
    if paused:
        gc.collect()
    else:
        settle(baseline)
    verdict.counts["programs"] += len(seeds)
    if not traced:
        return None
    trace = abi.stop_trace()
    limits = Limits(settings.engine_type, settings.pending_tasks)
    model = Model(trace, trial.journal.declarations, trial.journal.variables, limits)
    verdict.violations += [f"{violation} (programs {seeds})" for violation in model.violations]
    verdict.counts += model.counts + Counter(records=len(trace))
    return trace


def run_paused(verdict, seeds, context):
    gc.disable()  # it would free variables at moments that depend on what the frontend allocates
    # Tasks run inside waits here, so a kept traceback would hold the waiting frames, which only ctypes has in Python.
    failures.TRACEBACKS_KEPT = 0
    for seed in seeds:
        abi.pause(True, seed)
        trace = check(verdict, range(seed, seed + 1), context, paused=True, traced=True)
        threads = {}
        rows = [(row[0], threads.setdefault(row[1], len(threads)), *row[2:]) for row in trace]
        # After the last entry come only frees. A free-threaded collector makes those in the order of their addresses.
        end = max(position for position, row in enumerate(rows) if row[0] == Event.ENTER) + 1
        verdict.traces[seed] = rows[:end] + sorted(rows[end:])
        if verdict.violations:
            break


def run_live(verdict, seeds, context):
    # The trace begins before any thread does. Its lock orders the threads and so could hide a race: half go without.
    check(verdict, seeds[: len(seeds) // 2], context, paused=False, traced=True)
    check(verdict, seeds[len(seeds) // 2 :], context, paused=False, traced=False)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["paused", "live"])
    parser.add_argument("frontend", choices=["cython", "ctypes"], help="the one that must have loaded")
    parser.add_argument("first", type=int, help="seed")
    parser.add_argument("stop", type=int, help="the seed after the last")
    parser.add_argument("--gpu", dest="context", action="store_const", const=some_gpu, default=engine.cpu)
    parser.add_argument("--plant", choices=faults.FAULTS)
    parser.add_argument("--save", type=Path, help="where to pickle the verdict, in place of printing it")
    options = parser.parse_args(arguments)

    verdict = Verdict()
    if (loaded := loaded_frontend()) != options.frontend or engine.info().frontend != options.frontend:
        verdict.violations.append(f"frontend: {loaded} loaded, and calls itself {engine.info().frontend}")
    if options.plant:
        faults.FAULTS[options.plant]()
    gc.collect()
    gc.freeze()
    (run_paused if options.mode == "paused" else run_live)(verdict, range(options.first, options.stop), options.context)
    if options.save:
        options.save.write_bytes(pickle.dumps(verdict))
    else:
        print(*verdict.violations or [f"passed: {dict(verdict.counts)}"], sep="\n")
    if verdict.violations:
        sys.stdout.flush()
        os._exit(0 if options.save else 1)  # a normal exit would wait for the tasks that a fault has stranded


if __name__ == "__main__":
    main()
