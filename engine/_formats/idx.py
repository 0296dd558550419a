"""The idx format, in which MNIST and its relatives are published."""

import gzip
import math
import struct
import zlib
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from engine._formats.files import PathLike, damaged, file_errors, local_path

_DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_MAX_AXES = 32
_CHUNK_BYTES = 1 << 20


def read_idx(uri: PathLike) -> NDArray[Any]:
    """The array in an idx file, whether plain or gzipped: (count, rows, columns) uint8 for MNIST's images."""
    path = local_path(uri)
    with file_errors(path), open(path, "rb") as file:
        if not file.peek(2).startswith(b"\x1f\x8b"):
            return _parse(file, path)
        try:
            with gzip.open(file) as unzipped:
                return _parse(unzipped, path)  # type: ignore[arg-type]
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise damaged(path, file.tell(), f"truncated or damaged gzip data: {error}") from None


def _parse(file: IO[bytes], path: str) -> NDArray[Any]:
    magic = file.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _DTYPES or not 0 < magic[3] <= _MAX_AXES:
        raise damaged(path, 0, f"not an idx file: it starts with {magic!r}")
    dtype, ndim = np.dtype(_DTYPES[magic[2]]), magic[3]
    lengths = file.read(4 * ndim)
    if len(lengths) < 4 * ndim:
        raise damaged(path, 4, f"truncated in the lengths of its {ndim} axes")
    shape = struct.unpack(f">{ndim}I", lengths)
    if math.prod(filter(None, shape)) >= 1 << 59:
        raise damaged(path, 4, f"impossible shape {shape}")
    expected = math.prod(shape) * dtype.itemsize
    data = bytearray()  # grows with what is really there, whatever the header claims
    while len(data) <= expected and (chunk := file.read(_CHUNK_BYTES)):
        data += chunk
    if len(data) != expected:
        found = f"only {len(data)}" if len(data) < expected else "more"
        problem = f"shape {shape} needs {expected} bytes of data, but the file has {found}"
        raise damaged(path, 4 + 4 * ndim + min(len(data), expected), problem)
    return np.frombuffer(data, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)
