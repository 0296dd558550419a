"""Handing NumPy results to the user as engine arrays."""

from typing import Any

from numpy.typing import NDArray as NumpyArray

import engine
from engine._arrays import making
from engine._runtime.context import Context
from engine._runtime.scopes import numpy_arrays
from engine.ndarray import NDArray

_CPU = Context("cpu")


def array_class() -> Any:
    return engine.np.ndarray if numpy_arrays.get() else NDArray


def to_array(values: NumpyArray[Any]) -> Any:
    """A copy of `values` on cpu(0), of the array class that the current mode calls for."""
    return making.converted(array_class(), values, values.dtype, _CPU)


def blank(shape: tuple[int, ...], dtype: Any) -> tuple[Any, NumpyArray[Any]]:
    """Such an array and its memory, to be filled before the array is used."""
    return making.blank(array_class(), shape, dtype, _CPU)
