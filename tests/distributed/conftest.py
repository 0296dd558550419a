import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

import engine

TRANSPORTS = {
    "shared memory": {},
    "tcp": {"MPIR_CVAR_NOLOCAL": "1", "MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"},
}
PRELUDE = """\
import os, signal, sys, threading, time
import numpy as np
import engine
import mxnet as mx
from mxnet import nd
RANK = int(os.environ["PMI_RANK"])
"""


@pytest.fixture(params=TRANSPORTS)
def transport(request):
    return TRANSPORTS[request.param]


@pytest.fixture
def mpi_job(tmp_path):
    """Runs source text on several ranks of this machine. The result also has `ended`, by time.time()."""

    def run(source, *, ranks=2, fails=False, **environment):
        (tmp_path / "job.py").write_text(PRELUDE + textwrap.dedent(source))
        mpiexec = Path(sys.executable).with_name("mpiexec")
        process = subprocess.Popen(
            [mpiexec, "-hosts", "127.0.0.1", "-n", str(ranks), sys.executable, "-m", "engine", "run", "job.py"],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(Path(engine.__file__).parents[1]), **environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        try:
            process.output = process.communicate(timeout=60)[0]
        except subprocess.TimeoutExpired:
            process.terminate()  # mpiexec passes it on to the ranks
            pytest.fail(f"no end after 60 s\n{process.communicate()[0]}")
        process.ended = time.time()
        assert (process.returncode != 0) == fails, process.output
        return process

    return run
