import json
import os
import re
import subprocess
import sys
from pathlib import Path

import engine

PROGRAM = """\
import sys, time
import engine
import mxnet as mx

x = mx.nd.ones((300, 300))
for _ in range(7):
    y = mx.nd.dot(x, x)
engine.push(time.sleep, 0.3, writes=[y], name="nap $^$")
y.wait_to_read()
print(__name__, sys.argv[1:])
sys.exit(3)
"""


def command(folder, *arguments, **environment):
    environment = {**os.environ, "PYTHONPATH": str(Path(engine.__file__).parents[1]), **environment}
    arguments = [sys.executable, "-m", "engine", *arguments]
    return subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True, timeout=60)


def test_profile_runs_a_program_unchanged_and_says_where_the_time_went(tmp_path):
    (tmp_path / "train.py").write_text(PROGRAM)
    result = command(tmp_path, "profile", "-o", "out.json", "train.py", "--top", "-o")
    assert (result.returncode, result.stdout) == (3, "__main__ ['--top', '-o']\n"), result.stderr
    assert re.search(r"Costliest operators.*\n-.*\nnap \$\^\$ \(Python\) +1 ", result.stderr)
    assert re.search(r"\ndot +7 ", result.stderr)
    assert re.search(r"Longest waits.*\n-.*\ntrain.py:9 +y.wait_to_read\(\) +1 ", result.stderr)
    assert "Worker use" in result.stderr
    assert json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_profile_refuses_an_output_that_it_cannot_or_must_not_write(tmp_path):
    (tmp_path / "train.py").write_text(PROGRAM)
    assert "cannot write" in command(tmp_path, "profile", "-o", "missing/out.json", "train.py").stderr
    assert "would overwrite" in command(tmp_path, "profile", "-o", "train.py", "train.py").stderr


def test_diagnose(tmp_path):
    result = command(tmp_path, "diagnose", ENABLE_CYTHON="0", MXNET_CPU_WORKER_NTHREADS="3", API_TOKEN="hidden")
    lines = {line[:14].strip(): line[15:] for line in result.stdout.splitlines()}
    assert lines["Frontend"] == "ctypes, because of: ENABLE_CYTHON=0"
    assert lines["Workers"].startswith("3 native")
    assert "right result" in lines["Self-test"]
    assert "FAILED" not in result.stdout and "hidden" not in result.stdout
