"""The functions of npx that are not simply operators."""

from __future__ import annotations

from typing import Any

import numpy as np

from engine._arrays import files
from engine._formats.files import PathLike
from engine.ndarray.random import dropout
from engine.numpy import fallback
from engine.numpy.multiarray import ndarray

__all__ = ["dropout", "load", "nonzero", "save"]


def save(file: PathLike, arr: Any) -> None:
    """Write an array, a list of arrays or a dict of them by name, as MXNet 1.9.1 does in NumPy mode."""
    files.save(file, arr, ndarray)


def load(file: PathLike) -> Any:
    """The arrays of a parameter, npz or npy file, on cpu(0): a dict if they were saved with names, or else a list."""
    loaded = files.load(file, ndarray)
    return [loaded] if isinstance(loaded, ndarray) else loaded


def _argwhere(a: Any) -> Any:
    return np.argwhere(np.atleast_1d(a))


def nonzero(a: ndarray) -> ndarray:
    """One row of int64 positions for each element that is not zero. Waits for them."""
    return fallback.call(_argwhere, (a,), {})
