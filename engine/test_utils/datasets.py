"""Files and data for examples. What is on disk already is never downloaded."""

from __future__ import annotations

import gzip
import os
from pathlib import Path
from typing import Any

import numpy as np

import engine
from engine._formats.files import replacing
from engine._runtime import lazy

__all__ = ["download", "get_mnist", "get_mnist_iterator", "get_mnist_ubyte"]


def download(
    url: str, fname: str | None = None, dirname: str | None = None, overwrite: bool = False, retries: int = 5
) -> str:
    """Fetch `url` into `dirname`, as `fname` or under its own name, and return the file's path."""
    path = os.path.join(dirname or "", fname or "")
    return lazy.load("engine.gluon._download").download(url, path, overwrite, retries=retries)


def get_mnist(path: str = ".") -> dict[str, Any]:
    """MNIST as NumPy arrays: "train_data", "train_label", "test_data" and "test_label".

    Images are float32 from 0 to 1, in shape (count, 1, 28, 28).
    """
    arrays = {}
    for part in ("train", "test"):
        images, labels = engine.gluon.data.vision.MNIST(path, part == "train")[:]
        arrays[f"{part}_data"] = np.moveaxis(images.asnumpy(), -1, 1).astype(np.float32) / 255
        arrays[f"{part}_label"] = labels.astype(np.int8)
    return arrays


def _mnist_files(part: str) -> tuple[str, str]:
    return f"data/{part}-images-idx3-ubyte", f"data/{part}-labels-idx1-ubyte"


def get_mnist_ubyte() -> None:
    """See that MNIST's four files are in the folder `data`, uncompressed."""
    for part in ("train", "t10k"):
        if missing := [path for path in _mnist_files(part) if not os.path.exists(path)]:
            engine.gluon.data.vision.MNIST("data", part == "train")
        for path in missing:
            with replacing(path) as file:
                file.write(gzip.decompress(Path(f"{path}.gz").read_bytes()))


def get_mnist_iterator(batch_size: int, input_shape: Any, num_parts: int = 1, part_index: int = 0) -> tuple[Any, Any]:
    """Iterators over MNIST's training and test sets. Images are flat unless `input_shape` has three axes."""
    get_mnist_ubyte()
    options = {
        "batch_size": batch_size,
        "flat": len(input_shape) != 3,
        "num_parts": num_parts,
        "part_index": part_index,
    }
    train, test = [
        engine.io.MNISTIter(image=images, label=labels, **options)
        for images, labels in map(_mnist_files, ("train", "t10k"))
    ]
    return train, test
