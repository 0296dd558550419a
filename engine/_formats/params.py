"""Parameter files: MXNet's own format in its four versions, and the npz and npy files of MXNet 2.

    file   = 0x112:u64  0:u64  count:u64  array...  count:u64  (length:u64  name)...
    array  = version:u32  storage:i32  [values' shape]  shape  device:i32[2]  dtype:i32
             [(dtype:i32  shape) for each index array]  values  [index arrays]
    shape  = ndim:i32  length:i64...

Bracketed fields belong to sparse arrays. Version 1 has no `storage`. Before it, an array began with a shape of u32s.
Every length is checked against the bytes left in the file before anything is allocated for it.
"""

import io
import math
import os
import struct
import tokenize
import zlib
from collections.abc import Callable, Sequence
from typing import IO, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from engine._formats.files import PathLike, file_errors, local_path, replacing
from engine._formats.source import BFLOAT16, Source
from engine._runtime.errors import MXNetError

T = TypeVar("T")
Convert = Callable[[NDArray[Any]], T]
View = Callable[[T], NDArray[Any]]
Allocate = Callable[[tuple[int, ...], np.dtype[Any]], NDArray[Any]]

_FILE_MAGIC = 0x112
_VERSION_1, _VERSION_2, _NUMPY_SHAPES = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
_DENSE, _ROW_SPARSE, _CSR = range(3)  # also how many index arrays each has
# By MXNet's number for each, which graphs use too.
NUMBERED_DTYPES = list(map(np.dtype, ["<f4", "<f8", "<f2", "u1", "<i4", "i1", "<i8", "?", "<i2", "<u2", "<u4", "<u8"]))
_CPU_0 = (1, 0)
_SMALLEST_ARRAY_BYTES = 4
_MAX_DEFLATE_RATIO = 1032


def _values(source: Source, shape: tuple[int, ...], code: int) -> NDArray[Any]:
    if code != BFLOAT16:
        return source.array(shape, NUMBERED_DTYPES[code])
    wide = source.array(shape, np.dtype("<u2")).astype(np.uint32)
    wide <<= 16
    return wide.view(np.float32)


def _densify(source: Source, shape: tuple[int, ...], values: NDArray[Any], *indexes: NDArray[Any]) -> NDArray[Any]:
    """A row-sparse array from (rows,), or a CSR matrix from (row starts, columns)."""
    nbytes, memory = math.prod(shape) * values.itemsize, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if nbytes > memory // 2:
        raise source.error(f"a sparse array of shape {shape} would take {nbytes} bytes dense, over half of the memory")
    mismatch = source.error(f"the indexes of a sparse array do not fit its shape {shape} and its values")
    if len(shape) < len(indexes) or any(index.ndim != 1 or index.dtype.kind != "i" for index in indexes):
        raise mismatch
    if values.size and len(indexes) == _CSR:
        starts, columns = indexes
        counts = np.diff(starts)
        if len(shape) != 2 or len(starts) != shape[0] + 1 or not len(counts):
            raise mismatch
        if starts[0] != 0 or starts[-1] != len(columns) or starts.min() < 0 or counts.min() < 0:
            raise mismatch
        indexes = (np.repeat(np.arange(shape[0]), counts), columns)
    dense = np.zeros(shape, values.dtype)
    if values.size:
        if values.shape != (len(indexes[0]), *shape[len(indexes) :]):
            raise mismatch
        if any(index.min() < 0 or index.max() >= length for index, length in zip(indexes, shape, strict=False)):
            raise mismatch
        dense[indexes] = values
    return dense


def _read_array(source: Source) -> NDArray[Any]:
    version = source.natural(4, "an array")
    storage = source.int32("a storage type") if version in (_VERSION_2, _NUMPY_SHAPES) else _DENSE
    if storage not in (-1, _DENSE, _ROW_SPARSE, _CSR):
        raise source.error(f"unknown storage type {storage}")
    stored_shape = source.shape() if storage > _DENSE else None
    versioned = version in (_VERSION_1, _VERSION_2, _NUMPY_SHAPES)
    ndim = source.int32("a number of axes") if versioned else version
    if ndim == -1 or (ndim == 0 and version != _NUMPY_SHAPES):
        return np.empty(0, np.float32)  # an array that was never given a shape: nothing more is stored
    shape = source.lengths(ndim, versioned)
    source.take(8, "a device")
    code = source.type_code()
    if stored_shape is None:
        return _values(source, shape, code)
    layouts = [(source.type_code(), source.shape()) for _ in range(storage)]
    values = _values(source, stored_shape, code)
    return _densify(source, shape, values, *[_values(source, lengths, code) for code, lengths in layouts])


def _read_native(source: Source, convert: Convert[T]) -> list[T] | dict[str, T]:
    if struct.unpack("<QQ", source.take(16, "the header"))[0] != _FILE_MAGIC:
        raise source.error("not a parameter file: it starts like neither MXNet's format nor npz nor npy")
    count = source.natural(8, "the number of arrays")
    if count * _SMALLEST_ARRAY_BYTES > source.size - source.offset:
        raise source.error(f"truncated or damaged: {count} arrays cannot fit in {source.size} bytes")
    arrays = [convert(_read_array(source)) for _ in range(count)]
    name_count = source.natural(8, "the number of names")
    if name_count == 0:
        return arrays
    if name_count != count:
        raise source.error(f"{name_count} names for {count} arrays")
    named = {}
    for array in arrays:
        try:
            name = source.take(source.natural(8, "a name's length"), "a name").decode()
        except UnicodeDecodeError:
            raise source.error("a name is not UTF-8") from None
        if name in named:
            raise source.error(f"two arrays are named {name!r}")
        named[name] = array
    return named


def _read_npy(source: Source) -> NDArray[Any]:
    npy = np.lib.format
    try:
        version = npy.read_magic(source.file)
        length_layout = "<H" if version == (1, 0) else "<I"
        source.offset = npy.MAGIC_LEN
        length = source.take(struct.calcsize(length_layout), "the npy header")
        header = io.BytesIO(length + source.take(struct.unpack(length_layout, length)[0], "the npy header"))
        shape, fortran_order, dtype = (npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0)(
            header
        )
    except (ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError) as error:
        raise source.error(f"bad npy header: {error}") from None
    if dtype.newbyteorder("<") not in NUMBERED_DTYPES:
        raise source.error(f"an array of dtype {dtype} cannot be loaded: only numbers are, and nothing is unpickled")
    source.check_shape(shape)
    array = source.array(shape[::-1], dtype).T if fortran_order else source.array(shape, dtype)
    if source.offset != source.size:
        raise source.error(f"{source.size - source.offset} bytes follow an array of shape {shape}")
    return array.astype(dtype.newbyteorder("="), order="C", copy=False)


def _read_npz(source: Source, convert: Convert[T]) -> dict[str, T]:
    import zipfile

    named = {}
    try:
        with zipfile.ZipFile(source.file) as archive:
            if sum(member.compress_size for member in archive.infolist()) > source.size:
                raise source.error("the archive's members claim more bytes than it has")
            members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}

            def read(name: str) -> NDArray[Any]:
                member = members[name]
                source.field = member.header_offset
                ratio = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: _MAX_DEFLATE_RATIO}.get(member.compress_type, 0)
                if member.header_offset < 0 or member.file_size > member.compress_size * ratio or not ratio:
                    raise source.error(f"{member.filename} has an impossible place, size or compression method")
                with archive.open(member) as file:
                    return _read_npy(
                        Source(file, member.file_size, f"{source.name}, member {member.filename}", source.allocate)
                    )

            for name in members:
                folder, _, part = name.rpartition("/")
                # A sparse array is a folder of parts. MXNet garbles the header of its `format`, so that goes unread.
                if not all(f"{folder}/{each}" in members for each in ("data", "indices", "shape", "format")):
                    named[name] = convert(read(name))
                elif part == "data":
                    shape = tuple(read(f"{folder}/shape").astype(np.int64, casting="safe").ravel().tolist())
                    source.check_shape(shape)
                    indexes = [read(each) for each in (f"{folder}/indptr", f"{folder}/indices") if each in members]
                    named[folder] = convert(_densify(source, shape, read(name), *indexes))
    except MXNetError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, TypeError, ValueError, OverflowError) as error:
        raise source.error(f"truncated or damaged npz archive: {error}") from error
    return named


def _read(file: IO[bytes], name: str, convert: Convert[T], allocate: Allocate) -> list[T] | dict[str, T] | T:
    source = Source(file, file.seek(0, os.SEEK_END), name, allocate)
    file.seek(0)
    start = file.read(6)
    file.seek(0)
    try:
        if start.startswith(b"PK"):
            return _read_npz(source, convert)
        if start == b"\x93NUMPY":
            return convert(_read_npy(source))
        return _read_native(source, convert)
    except MemoryError as error:
        raise source.error(f"out of memory: {error}") from None


def load(uri: PathLike, convert: Convert[T], allocate: Allocate = np.empty) -> list[T] | dict[str, T] | T:
    """The file's arrays: by name if they have names, and bare for an npy file.

    Each is handed to `convert` as soon as it is read, as a C-contiguous array that nobody else refers to. Unless
    it had to be rearranged, it is the latest that `allocate` gave, so a caller can have it read into its own memory.
    """
    path = local_path(uri)
    with file_errors(path), open(path, "rb") as file:
        return _read(file if file.seekable() else io.BytesIO(file.read()), path, convert, allocate)


def load_buffer(
    data: bytes | bytearray | memoryview, convert: Convert[T], allocate: Allocate = np.empty
) -> list[T] | dict[str, T] | T:
    """`load` for a file's contents."""
    return _read(io.BytesIO(data), "the buffer", convert, allocate)


def load_pickled(data: bytes | bytearray) -> NDArray[Any]:
    """One array with no file around it: what MXNet puts in a pickle."""
    return _read_array(Source(io.BytesIO(data), len(data), "the pickled array", np.empty))


def save(uri: PathLike, arrays: Sequence[T], names: Sequence[str], view: View[T], numpy_shapes: bool = False) -> None:
    """Replace the file atomically. `names` is empty for a list; `view` gives one array's values at a time.

    MXNet 1.9.1 reads a file only in the mode that wrote it: `numpy_shapes` is for its NumPy mode. An array without
    axes exists only in that mode, and is always marked so.
    """
    encoded_names = [name.encode() for name in names]
    with replacing(uri) as file:
        file.write(struct.pack("<QQQ", _FILE_MAGIC, 0, len(arrays)))
        for array in map(view, arrays):
            if array.dtype not in NUMBERED_DTYPES:
                raise TypeError(f"a parameter file cannot hold dtype {array.dtype}")
            version = _NUMPY_SHAPES if numpy_shapes or array.ndim == 0 else _VERSION_2
            code = NUMBERED_DTYPES.index(array.dtype)
            file.write(struct.pack(f"<Iii{array.ndim}qiii", version, _DENSE, array.ndim, *array.shape, *_CPU_0, code))
            file.write(array.ravel().data)
        file.write(struct.pack("<Q", len(encoded_names)))
        for name in encoded_names:
            file.write(struct.pack("<Q", len(name)) + name)
