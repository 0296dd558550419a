"""`python -m engine demo`: trains a small network to read digits, or any other images in MNIST's format.

The default data is the test set of "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak (1998, UCI
Machine Learning Repository, CC BY 4.0), as scikit-learn bundles it.
"""

from __future__ import annotations

import argparse
import hashlib
import math
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import engine
from engine import autograd, gluon, initializer, lr_scheduler, ndarray
from engine._formats.idx import read_idx

BATCH_SIZE = 64
# About this many examples are seen in all, over at least LEAST_EPOCHS and at most MOST_EPOCHS.
EXAMPLES, LEAST_EPOCHS, MOST_EPOCHS = 300_000, 5, 20


class DataError(Exception):
    """The data cannot be had."""


class Examples(NamedTuple):
    images: np.ndarray[Any, Any]  # (count, pixels)
    labels: np.ndarray[Any, Any]


def digits() -> tuple[Examples, Examples]:
    try:
        from sklearn.datasets import load_digits  # type: ignore[import-untyped]
    except ImportError:
        raise DataError("the bundled digits need scikit-learn: pip install scikit-learn, or pass --data") from None
    images, labels = load_digits(return_X_y=True)
    held_out = np.arange(len(labels)) % 5 == 0
    return Examples(images[~held_out], labels[~held_out]), Examples(images[held_out], labels[held_out])


def idx_files(folder: Path) -> tuple[Examples, Examples]:
    if not folder.is_dir():
        raise DataError(f"there is no folder '{folder}'")
    paths = {path.name.lower().replace(".idx", "-idx"): path for path in folder.iterdir() if path.is_file()}

    def read(name: str) -> Any:
        if name not in paths and f"{name}.gz" not in paths:
            raise DataError(f"'{folder}' has neither {name} nor {name}.gz")
        return read_idx(paths.get(name) or paths[f"{name}.gz"])

    parts = []
    for part in ("train", "t10k"):
        images, labels = read(f"{part}-images-idx3-ubyte"), read(f"{part}-labels-idx1-ubyte")
        if not images.size or labels.shape != images.shape[:1] or labels.dtype != np.uint8:
            found = f"{labels.dtype} labels of shape {labels.shape} for images of shape {images.shape}"
            raise DataError(f"the {part} files in '{folder}' must have one byte of label for each image, not {found}")
        parts.append(Examples(images.reshape(len(images), -1), labels))
    train, test = parts
    if train.images.shape[1] != test.images.shape[1]:
        raise DataError(f"the images in '{folder}' differ: {train.images.shape[1]} and {test.images.shape[1]} pixels")
    return train, test


def fit(net: Any, images: Any, labels: Any) -> float:
    """Train, print each epoch's loss, and return the examples per second."""
    count = len(labels)
    epochs = min(max(EXAMPLES // count, LEAST_EPOCHS), MOST_EPOCHS)
    schedule = lr_scheduler.CosineScheduler(epochs * math.ceil(count / BATCH_SIZE), base_lr=0.05)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"lr_scheduler": schedule, "momentum": 0.9})
    cross_entropy = gluon.loss.SoftmaxCrossEntropyLoss()
    start = time.perf_counter()
    for epoch in range(1, epochs + 1):
        order, losses = ndarray.random.shuffle(ndarray.arange(count, dtype="int32")), []
        for first in range(0, count, BATCH_SIZE):
            rows = order[first : first + BATCH_SIZE]
            x, y = images.take(rows), labels.take(rows)
            with autograd.record():
                loss = cross_entropy(net(x), y)
            loss.backward()
            trainer.step(BATCH_SIZE)
            losses.append(loss)
        print(f"epoch {epoch:2}/{epochs}  loss {sum(loss.asnumpy().sum() for loss in losses) / count:.4f}", flush=True)
    ndarray.waitall()
    return epochs * count / (time.perf_counter() - start)


def main(arguments: list[str]) -> int | str:
    parser = argparse.ArgumentParser(prog="python -m engine demo", description="Train a small image classifier.")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="a folder with MNIST's four idx files")
    folder = parser.parse_args(arguments).data
    try:
        train, test = digits() if folder is None else idx_files(folder.expanduser())
    except (DataError, OSError, engine.MXNetError) as error:
        return f"demo: {error}"
    source = folder or "handwritten digits by E. Alpaydin and C. Kaynak (UCI), bundled with scikit-learn"
    print(f"data: {source}\n{len(train.labels):,} images to train on, {len(test.labels):,} to test on")

    engine.random.seed(0)
    net = gluon.nn.HybridSequential()
    classes = int(train.labels.max()) + 1
    net.add(gluon.nn.Dense(128, activation="relu"), gluon.nn.Dense(64, activation="relu"), gluon.nn.Dense(classes))
    net.initialize(initializer.Xavier())
    net.hybridize()

    brightest = float(train.images.max()) or 1.0
    speed = fit(net, ndarray.array(train.images) / brightest, ndarray.array(train.labels))
    guesses = net(ndarray.array(test.images) / brightest).argmax(axis=1).asnumpy()
    weights = b"".join(parameter.data().asnumpy().tobytes() for parameter in net.collect_params().values())
    info = engine.info()
    print(f"test accuracy: {np.mean(guesses == test.labels):.2%}")
    print(f"samples per second: {speed:,.0f}")
    print(f"frontend: {info.frontend} ({info.engine_type}, {info.workers} workers)")
    print(f"weights: {hashlib.sha256(weights).hexdigest()[:16]}")
    return 0
