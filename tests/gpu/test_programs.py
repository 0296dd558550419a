"""The conformance suite's generated programs, on GPUs and from several threads, against its serial model."""

from contextlib import nullcontext
from functools import partial

import pytest

import engine
from tests.conformance.batch import run_all
from tests.conformance.driver import Trial, in_threads
from tests.gpu.support import other_gpu


@pytest.mark.parametrize(("seed", "second"), [(0, other_gpu), (100, engine.cpu)], ids=["two GPUs", "GPU and CPU"])
def test_programs_give_the_serial_results(cupy, seed, second):
    trial = Trial(context=lambda number: second() if number else engine.gpu())
    with cupy.streams.jittering(seed) if hasattr(cupy, "IS_DOUBLE") else nullcontext():
        found = in_threads([partial(run_all, trial, range(seed + first, seed + 9, 3)) for first in range(3)])
        assert [*found, trial.finish()] == [[]] * 4
