"""The suite can fail: each planted fault is reported under the rule that it breaks."""

import pytest

from tests.conformance.verdict import first_difference

SEEDS = range(10)
CAUGHT = "conformance", {"planted faults caught": 1}

# Serves the ctypes frontend under the Cython one's name, so that even engine.info() is deceived.
SILENT_FALLBACK = """
import sys, types

class Impostor(types.ModuleType):
    NAME, __spec__ = "cython", None

    def __getattr__(self, name):
        import engine._ctypes_fallback
        return getattr(engine._ctypes_fallback, name)

sys.modules["engine._cy"] = Impostor("engine._cy")
"""


@pytest.mark.parametrize("frontend", ["cython", "ctypes"])
@pytest.mark.parametrize(
    ("fault", "rule"),
    [
        ("gil_held_in_a_wait", "gil"),
        ("write_declared_as_a_read", "declaration"),
        ("lost_release_of_a_variable", "release"),
        ("lost_release_of_an_array", "release"),
        ("inverted_lock_order", "order"),
        ("ignored_priority", "declaration"),
        ("wait_that_returns_early", "wait"),
    ],
)
def test_the_model_catches(run_batch, fault, rule, frontend, record_property):
    # Nothing runs by itself in a paused engine, so the shortest stall is a hang.
    verdict = run_batch("paused", frontend, SEEDS, "--plant", fault, MXNET_ENGINE_STALL_SECONDS=0.01)
    assert rule in verdict.rules_broken(), verdict.violations
    record_property(*CAUGHT)


def test_a_silent_fallback_is_caught(run_batch, record_property):
    verdict = run_batch("paused", "cython", SEEDS[:1], prelude=SILENT_FALLBACK)
    assert verdict.violations == ["frontend: ctypes loaded, and calls itself cython"]
    record_property(*CAUGHT)


def test_frontends_that_differ_harmlessly_are_caught(run_batch, record_property):
    cython = run_batch("paused", "cython", SEEDS[:1])
    ctypes = run_batch("paused", "ctypes", SEEDS[:1], "--plant", "decision_in_a_frontend")
    assert cython.violations == ctypes.violations == []
    assert "'state'" in first_difference(cython, ctypes)
    record_property(*CAUGHT)
