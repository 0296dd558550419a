"""Arrays of any class, to and from parameter files. Values move between the file and the array without a copy."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine._arrays import making
from engine._core.handles import Array
from engine._formats import params
from engine._formats.files import PathLike
from engine._runtime.context import Context
from engine._runtime.host import values_of
from engine._runtime.scopes import numpy_shapes

_CPU = Context("cpu")


def save(file: PathLike, data: Any, array_class: type[Array]) -> None:
    """Write an array, a list of arrays or a dict of them by name. Any class is taken; `array_class` picks the mode."""
    names = list(data) if isinstance(data, Mapping) else []
    arrays = list(data.values()) if isinstance(data, Mapping) else data if isinstance(data, list | tuple) else [data]
    wrong = [name for name in names if not isinstance(name, str)] + [x for x in arrays if not isinstance(x, Array)]
    if wrong:
        kind = type(wrong[0])
        raise TypeError(f"save takes an array, a list of arrays or a dict from str to array; found {kind}")
    params.save(file, arrays, names, values_of, numpy_shapes.get() or getattr(array_class, "_numpy_semantics", False))


def _read(reader: Callable[..., Any], source: Any, array_class: type[Array]) -> Any:
    latest: tuple[Any, Any] = None, None

    def allocate(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        nonlocal latest
        latest = making.blank(array_class, shape, dtype, _CPU)
        return latest[1]

    def convert(values: NDArray[Any]) -> Any:
        return latest[0] if values is latest[1] else making.converted(array_class, values, values.dtype, _CPU)

    return reader(source, convert, allocate)


def load(file: PathLike, array_class: type[Array]) -> Any:
    """The file's arrays on cpu(0): a dict if they have names, the bare array of an npy file, or else a list."""
    return _read(params.load, file, array_class)


def load_buffer(data: bytes | bytearray | memoryview, array_class: type[Array]) -> Any:
    return _read(params.load_buffer, data, array_class)
