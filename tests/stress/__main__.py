"""Mixes the scenarios on several threads, in rounds, and fails on a hang, a wrong value or a leak."""

import argparse
import faulthandler
import gc
import itertools
import os
import random
import signal
import sys
import threading
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import engine
from tests.conformance.driver import PATIENCE, Trial, some_gpu
from tests.stress import resources
from tests.stress.scenarios import SCENARIOS, Round, interrupt

THREADS = 4
SCENARIOS_PER_THREAD = 3


def fail(reason):
    print(f"stress: FAILED: {reason}", file=sys.stderr, flush=True)
    os._exit(1)  # a normal exit would wait for whatever is stuck


def report_hang():
    faulthandler.dump_traceback()
    fail(f"a round has not ended\n{engine.dump()}")


@contextmanager
def watchdog(seconds):
    timer = threading.Timer(seconds, report_hang)
    timer.start()
    faulthandler.dump_traceback_later(seconds + 10, exit=True)  # needs no GIL, in case the hang holds it
    yield
    faulthandler.cancel_dump_traceback_later()
    timer.cancel()
    timer.join()


def play(names, seed, this_round):
    rng = random.Random(seed)
    for name in names:
        try:
            with this_round.trial.context(0):
                SCENARIOS[name][0](rng, this_round)
        except BaseException:
            fail(f"{name}\n{traceback.format_exc()}")


def run_round(rng, scripts, context, counts):
    """`scripts` has the scenarios' names for each thread."""
    this_round = Round(Trial(context=context), itertools.count(rng.getrandbits(32)), interrupted=rng.random() < 0.5)
    own_rng = random.Random(rng.random())  # how often this thread draws depends on timing
    with ThreadPoolExecutor(len(scripts)) as pool:
        players = [pool.submit(play, names, rng.random(), this_round) for names in scripts]
        while this_round.interrupted and not all(player.done() for player in players):
            try:
                with context(0):
                    interrupt(own_rng)
            except AssertionError:
                fail(f"interrupt\n{traceback.format_exc()}")
            counts["interrupts"] += 1
    counts.update(itertools.chain(*scripts))
    if problems := this_round.trial.finish():
        fail(problems)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.stress", description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=random.getrandbits(32))
    parser.add_argument("--without", nargs="+", default=[], choices=SCENARIOS, help="scenarios to leave out")
    parser.add_argument("--gpu", dest="context", action="store_const", const=some_gpu, default=engine.cpu)
    parser.add_argument("--hang-after", type=float, default=PATIENCE / 2, help="seconds that one round may take")
    options = parser.parse_args()
    print(f"stress: seed {options.seed}, {options.seconds:g} s, {engine.info()}", flush=True)
    faulthandler.enable()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with it ignored
    sys.setswitchinterval(0.0005)

    rng, counts, samples = random.Random(options.seed), Counter(), []
    names = [name for name in SCENARIOS if name not in options.without]
    weights = [SCENARIOS[name][1] for name in names]
    # One thread first, to finish the imports: Python's lock for one in progress does not survive a fork.
    with watchdog(options.hang_after):
        run_round(rng, [names * 3], options.context, counts)
    gc.collect()
    gc.freeze()
    deadline = time.monotonic() + options.seconds
    while time.monotonic() < deadline or len(samples) < resources.LEAST_SAMPLES:
        with watchdog(options.hang_after):
            scripts = [rng.choices(names, weights, k=SCENARIOS_PER_THREAD) for _ in range(THREADS)]
            run_round(rng, scripts, options.context, counts)
        samples.append(tuple(resources.sample()))  # the collector does not count a plain tuple of numbers

    print(f"stress: {len(samples)} rounds:", ", ".join(f"{count} {name}" for name, count in counts.items()))
    trends = list(resources.trends(samples))
    if "SANITIZE" in os.environ:  # a sanitizer's own records of threads and freed blocks keep growing
        trends = [trend for trend in trends if trend[0] != "rss_mib"]
    for name, early, late, flat in trends:
        print(f"  {name:<15}{early:>10g} -> {late:<10g}{'flat' if flat else 'GROWING'}", flush=True)
    if growing := [name for name, *_, flat in trends if not flat]:
        fail(f"growing: {', '.join(growing)}")
    print("stress: passed")


if __name__ == "__main__":
    main()
