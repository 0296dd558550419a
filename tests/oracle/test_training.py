"""Optimizers, initializers, schedules, kvstores and Gluon, here and in real MXNet."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

PROGRAMS = sorted(Path(__file__).with_name("training").glob("*.py"))
# Each program defines `cases(mx)`, which yields names and values: arrays, numbers, strings, and lists of them.
DRIVER = """
import importlib, json, runpy, sys, warnings
warnings.simplefilter("ignore")
cases = runpy.run_path(sys.argv[1])["cases"](importlib.import_module(sys.argv[2]))
def plain(x):
    return {"shape": x.shape, "dtype": str(x.asnumpy().dtype), "values": x.asnumpy().ravel().tolist()}
print(json.dumps({name: json.loads(json.dumps(value, default=plain)) for name, value in cases}))
"""


def same(ours, theirs):
    if isinstance(theirs, list):
        return isinstance(ours, list) and len(ours) == len(theirs) and all(map(same, ours, theirs))
    if isinstance(theirs, dict) and "values" in theirs:
        tolerance = 3e-3 if theirs["dtype"] == "float16" else 2e-5
        layout = isinstance(ours, dict) and (ours["shape"], ours["dtype"]) == (theirs["shape"], theirs["dtype"])
        return layout and np.allclose(ours["values"], theirs["values"], 10 * tolerance, tolerance)
    return ours == (pytest.approx(theirs, rel=1e-4) if isinstance(theirs, float) else theirs)


@pytest.mark.timeout(600)
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_program(program):
    def run(python, module):
        output = subprocess.check_output([python, "-c", DRIVER, program, module], text=True, timeout=280)
        return json.loads(output.splitlines()[-1])

    ours, theirs = run(sys.executable, "engine"), run(os.environ["MXNET_ORACLE_PYTHON"], "mxnet")
    assert list(ours) == list(theirs)
    wrong = [f"{n}: {ours[n]!s:.400}\n  != {theirs[n]!s:.400}" for n in theirs if not same(ours[n], theirs[n])]
    assert not wrong, "\n".join(wrong)
