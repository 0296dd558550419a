import gzip
import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from engine import demo


def report(text):
    return dict(line.split(": ", 1) for line in text.splitlines() if ": " in line)


@pytest.fixture
def folder(tmp_path):
    """Images as large as MNIST's, so that kernels are split across workers. The label says which band is bright."""
    rng = np.random.default_rng(0)
    for part, count in (("train", 200), ("t10k", 40)):
        labels = rng.integers(0, 4, count, np.uint8)
        images = rng.integers(0, 100, (count, 28, 28), np.uint8)
        images[np.arange(28) // 7 == labels[:, None]] += 100
        header = struct.pack(">4I", 0x803, *images.shape)
        (tmp_path / f"{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(header + images.tobytes()))
        (tmp_path / f"{part}-labels.idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, count) + labels.tobytes())
    return tmp_path


def test_the_digits_are_learned(capsys):
    assert demo.main([]) == 0
    assert float(report(capsys.readouterr().out)["test accuracy"].rstrip("%")) > 95


def test_weights_are_identical_on_every_frontend_engine_type_and_worker_count(folder):
    digests = set()
    for cython, engine_type, workers in (
        (1, "ThreadedEnginePerDevice", 2),
        (0, "ThreadedEnginePerDevice", 1),
        (1, "ThreadedEngine", 5),
        (0, "NaiveEngine", 3),
    ):
        settings = {"ENABLE_CYTHON": cython, "MXNET_ENGINE_TYPE": engine_type, "MXNET_CPU_WORKER_NTHREADS": workers}
        environment = {**os.environ, **{name: str(value) for name, value in settings.items()}}
        command, root = [sys.executable, "-m", "engine", "demo", "--data", folder], Path(demo.__file__).parents[1]
        lines = report(subprocess.check_output(command, env=environment, cwd=root, text=True, timeout=60))
        assert lines["frontend"] == f"{'cython' if cython else 'ctypes'} ({engine_type}, {workers} workers)"
        assert lines["test accuracy"] == "100.00%"
        digests.add(lines["weights"])
    assert len(digests) == 1


def test_missing_and_damaged_data_get_a_message(folder):
    assert "there is no folder" in demo.main(["--data", str(folder / "nowhere")])
    (folder / "t10k-labels.idx1-ubyte").unlink()
    assert "has neither t10k-labels-idx1-ubyte nor" in demo.main(["--data", str(folder)])
    (folder / "t10k-labels-idx1-ubyte").write_text("<html>")
    assert "not an idx file" in demo.main(["--data", str(folder)])
