"""Parameter files."""

from typing import Any

from engine._arrays import files
from engine._formats.files import PathLike
from engine.ndarray.ndarray import NDArray


def save(fname: PathLike, data: NDArray | list[NDArray] | dict[str, NDArray]) -> None:
    """Wait for the arrays and write them in MXNet 1.9.1's format. If this fails, an existing file is left as it was."""
    files.save(fname, data, NDArray)


def _collection(loaded: Any) -> Any:
    return [loaded] if isinstance(loaded, NDArray) else loaded


def load(fname: PathLike) -> Any:
    """The arrays of a parameter, npz or npy file, on cpu(0): a dict if they were saved with names, or else a list."""
    return _collection(files.load(fname, NDArray))


def load_frombuffer(buf: bytes | bytearray | memoryview) -> Any:
    """`load` for a file's contents."""
    return _collection(files.load_buffer(buf, NDArray))
