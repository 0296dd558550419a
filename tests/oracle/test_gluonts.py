"""GluonTS, unmodified, on this engine and on real MXNet."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

PROGRAM = Path(__file__).with_name("clients") / "forecasting.py"
# The others draw their forecasts at random, and each library has a generator of its own.
DETERMINISTIC = ("MQCNN", "MQRNN", "TFT", "LSTNet", "NBEATS")
pytestmark = pytest.mark.timeout(900)


def forecast(library, *arguments):
    if library == "engine":
        python = [os.environ["GLUONTS_PYTHON"], "-m", "engine", "run"]
    else:
        python = [os.environ["MXNET_ORACLE_PYTHON"]]
    output = subprocess.check_output([*python, PROGRAM, *arguments], cwd=PROGRAM.parents[3], text=True, timeout=400)
    report = json.loads(output.splitlines()[-1])
    assert report["library"] == library and np.isfinite(report["medians"]).all()
    return report


def assert_agree(model, one, other):
    difference = np.abs(np.subtract(one["medians"], other["medians"])) / np.abs(other["medians"]).mean()
    assert difference.max() < 1e-3 if model in DETERMINISTIC else difference.mean() < 0.03


@pytest.mark.parametrize("model", ["DeepAR", "MQCNN", "SimpleFeedForward"])
@pytest.mark.parametrize(("trainer", "reader"), [("engine", "mxnet"), ("mxnet", "engine")])
def test_a_model_learns_and_the_other_library_reads_it(model, trainer, reader, tmp_path):
    trained = forecast(trainer, "train", model, tmp_path)
    assert trained["error"] < 0.1  # each series' mean would give 0.32
    assert_agree(model, forecast(reader, "load", model, tmp_path), trained)
    if trainer == "engine":
        assert forecast("engine", "load", model, tmp_path)["medians"] == trained["medians"]


@pytest.mark.parametrize(
    "model",
    "MQRNN TFT LSTNet NBEATS Transformer DeepState DeepFactor GaussianProcess WaveNet DeepVAR GPVAR".split(),  # noqa: SIM905
)
def test_the_other_models_run(model, tmp_path):
    trained = forecast("engine", "train", model, tmp_path, "--epochs=1", "--batches=2")
    if model in DETERMINISTIC:
        assert_agree(model, forecast("mxnet", "load", model, tmp_path), trained)
