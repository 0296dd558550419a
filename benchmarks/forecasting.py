"""Times GluonTS, unmodified, on this engine and on MXNet: `python -m benchmarks.forecasting [MODEL ...]`.

Training includes compiling, and GluonTS's own preparation of each batch with pandas, which no engine can shorten.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile

PROGRAM = "tests/oracle/clients/forecasting.py"


def seconds(python: list[str], model: str) -> dict[str, float]:
    environment = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
    with tempfile.TemporaryDirectory() as folder:
        command = [*python, PROGRAM, "train", model, folder]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])["seconds"]


def main() -> None:
    print("| Work | engine | MXNet | Ratio |\n|---|---|---|---|")
    for model in sys.argv[1:] or ("DeepAR", "MQCNN", "SimpleFeedForward"):
        ours = seconds([os.environ["GLUONTS_PYTHON"], "-m", "engine", "run"], model)
        theirs = seconds([os.environ["MXNET_ORACLE_PYTHON"]], model)
        for phase, time in ours.items():
            print(
                f"| {model}: {phase} | {time:.3g} s | {theirs[phase]:.3g} s | {theirs[phase] / time:.3g}x |", flush=True
            )


main()
