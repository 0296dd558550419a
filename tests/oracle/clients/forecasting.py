"""Forecasting with GluonTS, which knows only of MXNet. Prints what it measured as JSON.

`train MODEL FOLDER` trains a model on synthetic series, and saves it. `load MODEL FOLDER` reads it back. Both then
forecast the series' last day.
"""

import argparse
import json
import time
from pathlib import Path

import mxnet
import numpy as np
import pandas as pd
from gluonts import mx as models
from gluonts.model.predictor import Predictor
from gluonts.mx.distribution import LowrankMultivariateGaussianOutput

SERIES, DAYS, DAY = 32, 20, 24
JOINT = 4  # series in one multivariate target
HOURLY = {"freq": "h", "prediction_length": DAY}
# Each estimator's class, and the arguments that have no default.
ESTIMATORS = {
    "DeepAR": (models.DeepAREstimator, HOURLY),
    "MQCNN": (models.MQCNNEstimator, HOURLY),
    "SimpleFeedForward": (models.SimpleFeedForwardEstimator, {"prediction_length": DAY}),
    "MQRNN": (models.MQRNNEstimator, HOURLY),
    "Transformer": (models.TransformerEstimator, HOURLY),
    "DeepState": (models.DeepStateEstimator, {**HOURLY, "cardinality": [SERIES]}),
    "DeepFactor": (models.DeepFactorEstimator, {**HOURLY, "cardinality": [SERIES]}),
    "GaussianProcess": (models.GaussianProcessEstimator, {**HOURLY, "cardinality": SERIES}),
    "WaveNet": (models.WaveNetEstimator, {**HOURLY, "cardinality": [SERIES]}),
    "NBEATS": (models.NBEATSEstimator, HOURLY),
    "TFT": (models.TemporalFusionTransformerEstimator, HOURLY),
    "LSTNet": (
        models.LSTNetEstimator,
        {"prediction_length": DAY, "context_length": 4 * DAY, "num_series": JOINT}
        | {"skip_size": DAY, "ar_window": DAY, "channels": DAY},
    ),
    "DeepVAR": (
        models.DeepVAREstimator,
        {**HOURLY, "target_dim": JOINT, "distr_output": LowrankMultivariateGaussianOutput(JOINT, rank=2)},
    ),
    "GPVAR": (models.GPVAREstimator, {**HOURLY, "target_dim": JOINT}),
}
MULTIVARIATE = ("LSTNet", "DeepVAR", "GPVAR")


def targets(model):
    """Daily waves of several levels and phases, with noise."""
    rng = np.random.default_rng(0)
    level, phase = rng.uniform(5, 10, (SERIES, 1)), rng.uniform(0, 2 * np.pi, (SERIES, 1))
    waves = 1 + 0.5 * np.sin(np.arange(DAYS * DAY) * 2 * np.pi / DAY + phase)
    values = (level * (waves + rng.normal(0, 0.03, waves.shape))).astype("float32")
    return values.reshape(-1, JOINT, DAYS * DAY) if model in MULTIVARIATE else values


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("train", "load"))
    parser.add_argument("model", choices=ESTIMATORS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--batches", type=int, default=50, help="in an epoch")
    options = parser.parse_args()
    mxnet.random.seed(0)
    np.random.seed(0)
    values, start = targets(options.model), pd.Period("2020-01-01", "h")
    history = [{"start": start, "target": x[..., :-DAY], "feat_static_cat": [i]} for i, x in enumerate(values)]

    began = time.perf_counter()
    if options.action == "train":
        estimator, arguments = ESTIMATORS[options.model]
        trainer = models.Trainer(epochs=options.epochs, num_batches_per_epoch=options.batches, learning_rate=3e-3)
        predictor = estimator(**arguments, trainer=trainer).train(history)
        predictor.serialize(options.folder)
    else:
        predictor = Predictor.deserialize(options.folder)
    ready = time.perf_counter()
    mxnet.random.seed(1)
    np.random.seed(1)
    medians = np.array([forecast.quantile(0.5).T for forecast in predictor.predict(history)])
    report = {
        "library": mxnet.nd.NDArray.__module__.partition(".")[0],
        "seconds": {options.action: ready - began, "forecast": time.perf_counter() - ready},
        "medians": medians.tolist(),
        "error": float(np.abs(medians - values[..., -DAY:]).mean() / values.mean()),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
