"""Generated programs give the serial results, and leave traces that obey the model and match between frontends."""

import os

import pytest

from tests.conformance.verdict import first_difference

FIRST_SEED = int(os.environ.get("CONFORMANCE_SEED", 0))
PAUSED_PROGRAMS = 40
LIVE_PROGRAMS = 36

# A generator that stopped reaching any of these would make the suite pass for nothing.
ALWAYS_REACHED = {"inline", "children", "skipped", "cleared", "refused", "asynchronous", "cancel", "custom"}
REACHED_BY_RUNNING_AHEAD = {"fused", "wait_for_room", "follow", "priorities compared"}
NATIVE_ONLY = {"inline", "fused"}


def assert_conforms(verdict, engine_type, on_gpu):
    assert not verdict.violations, "\n".join(verdict.violations[:10])
    expected = ALWAYS_REACHED | (set() if engine_type == "NaiveEngine" else REACHED_BY_RUNNING_AHEAD)
    assert expected - (NATIVE_ONLY if on_gpu else set()) <= verdict.counts.keys()


def test_paused_traces_are_identical(run_batch, engine_type, on_gpu, record_property):
    seeds = range(FIRST_SEED, FIRST_SEED + PAUSED_PROGRAMS)
    cython, ctypes = [run_batch("paused", name, seeds, MXNET_ENGINE_TYPE=engine_type) for name in ("cython", "ctypes")]
    assert_conforms(cython, engine_type, on_gpu)
    assert_conforms(ctypes, engine_type, on_gpu)
    difference = first_difference(cython, ctypes)
    assert not difference, difference
    assert list(cython.traces) == list(seeds)
    totals = {"programs with identical traces": len(seeds), "records in those traces": cython.counts["records"]}
    record_property("conformance", totals)


@pytest.mark.parametrize("frontend", ["cython", "ctypes"])
def test_live_threads_keep_the_rules(run_batch, engine_type, frontend, on_gpu, record_property):
    seeds = range(FIRST_SEED, FIRST_SEED + LIVE_PROGRAMS)
    assert_conforms(run_batch("live", frontend, seeds, MXNET_ENGINE_TYPE=engine_type), engine_type, on_gpu)
    record_property("conformance", {"runs of programs on live threads": len(seeds)})
