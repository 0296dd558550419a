"""Record files (.rec), their indexes (.idx), and the header that labels a record."""

import numbers
import os
import struct
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine._formats.files import FormatError, PathLike, local_path
from engine._formats.records import Appender, RecordReader, frame
from engine._formats.tables import read_index
from engine._pixels import codec
from engine._runtime.errors import MXNetError, refuser

__all__ = ["IRHeader", "MXIndexedRecordIO", "MXRecordIO", "pack", "pack_img", "unpack", "unpack_img"]

Buffer = bytes | bytearray | memoryview | NDArray[Any]

_live: "weakref.WeakValueDictionary[int, MXRecordIO]" = weakref.WeakValueDictionary()


def _after_fork() -> None:
    for file in list(_live.values()):
        file._lock = threading.RLock()  # the thread that held it is gone
        file._inherited = True


os.register_at_fork(after_in_child=_after_fork)


def _as_bytes(data: Buffer) -> bytes:
    return data if type(data) is bytes else memoryview(data).tobytes()  # type: ignore[arg-type]


class MXRecordIO:
    """Reads (`flag="r"`) or writes (`flag="w"`) a record file in order.

    Threads may share one: each record goes to one of them. A forked or unpickled reader goes on from the same
    position on its own. A record is in the file when `write` returns.
    """

    def __init__(self, uri: PathLike, flag: str) -> None:
        if flag not in ("r", "w"):
            raise ValueError(f"flag must be 'r' or 'w', got {flag!r}")
        self.uri = local_path(uri)
        self.flag = flag
        self.writable = flag == "w"
        self._folder = os.getcwd()  # so that a relative uri survives chdir and pickling
        self._position = 0
        self._start_closed()
        self.open()

    def _start_closed(self) -> None:
        self._lock = threading.RLock()  # guards _position, and keeps a record and its index line together
        self._sought = threading.local()  # .offset: a seek that this thread has not read from yet
        self._reader: RecordReader | None = None
        self._writer: Appender | None = None
        self._inherited = False
        _live[id(self)] = self

    def _resolve(self, path: str) -> str:
        return os.path.join(self._folder, path)

    @property
    def is_open(self) -> bool:
        return self._reader is not None or self._writer is not None

    def open(self) -> None:
        """Start at the beginning. This empties a file opened for writing."""
        with self._lock:
            if not self.writable:
                self._reader = RecordReader(self._resolve(self.uri))
            elif self._inherited:
                raise self._unusable("open")
            else:
                self._writer = Appender(self._resolve(self.uri))
            self._position, self._sought = 0, threading.local()

    def close(self) -> None:
        with self._lock:
            self._reader = self._writer = None

    def reset(self) -> None:
        """Go back to the first record. This empties a file opened for writing."""
        self.open()

    def _unusable(self, action: str) -> MXNetError:
        if self.writable and self._inherited:
            reason = "only the process that opened it for writing may use it"
        else:
            reason = f"it was opened with flag {self.flag!r}" if self.is_open else "it is closed"
        return MXNetError(f"cannot {action} {self.uri}: {reason}")

    def write(self, buf: Buffer) -> None:
        """Append one record."""
        framed = frame(_as_bytes(buf))
        with self._lock:
            if self._writer is None or self._inherited:
                raise self._unusable("write to")
            self._writer.append(framed)

    def read(self) -> bytes | None:
        """The next record, or None at the end of the file."""
        with self._lock:
            if self._reader is None:
                raise self._unusable("read")
            offset = self._sought.__dict__.pop("offset", None)
            if offset is None:
                record, self._position = self._reader.read_next(self._position)
            else:
                self._position = offset
                record, self._position = self._reader.read_at(offset)
            return record

    def tell(self) -> int:
        """The byte offset of the next record to be written or read."""
        writer = self._writer
        return self._position if writer is None else writer.size

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.read, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        if self.writable and self.is_open:
            raise TypeError(f"cannot pickle the open writer of {self.uri}: two writers would overwrite each other")
        state = {name: value for name, value in vars(self).items() if name not in ("_lock", "_sought")}
        return {**state, "_reader": self.is_open}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_closed()
        if state["_reader"]:
            self._reader = RecordReader(self._resolve(self.uri))


class MXIndexedRecordIO(MXRecordIO):
    """A record file with an index, for access by key.

    `keys` lists the keys in the index's order, and `idx` maps each to its byte offset.
    """

    def __init__(self, idx_path: PathLike, uri: PathLike, flag: str, key_type: Callable[[Any], Any] = int) -> None:
        self.idx_path = local_path(idx_path)
        self.key_type = key_type
        self.keys: list[Any] = []
        self.idx: dict[Any, int] = {}
        self._index_writer: Appender | None = None
        super().__init__(uri, flag)

    def open(self) -> None:
        with self._lock:
            super().open()
            if self.writable:
                self._index_writer = Appender(self._resolve(self.idx_path))
                self.keys, self.idx = [], {}
            else:
                keys, offsets = read_index(self._resolve(self.idx_path), self.key_type)
                if not keys and self._reader and self._reader.size:
                    raise FormatError(f"the index {self.idx_path} is empty, but {self.uri} has records")
                self.keys, self.idx = keys, dict(zip(keys, offsets, strict=True))

    def close(self) -> None:
        with self._lock:
            super().close()
            self._index_writer = None

    def _offset(self, key: Any) -> int:
        try:
            return self.idx[key]
        except KeyError:
            raise KeyError(f"{self.idx_path} has no key {key!r} among its {len(self.idx)}") from None

    def seek(self, idx: Any) -> None:
        """Make the record with key `idx` the next that this thread reads."""
        with self._lock:
            if self._reader is None:
                raise self._unusable("seek in")
            self._position = self._sought.offset = self._offset(idx)

    def read_idx(self, idx: Any) -> bytes:
        """The record with key `idx`. Calls from several threads run in parallel."""
        reader = self._reader
        if reader is None:
            raise self._unusable("read")
        record, end = reader.read_at(self._offset(idx))
        with self._lock:
            self._sought.offset, self._position = None, end
        return record

    def write_idx(self, idx: Any, buf: Buffer) -> None:
        """Append one record under the key `idx`."""
        key = self.key_type(idx)
        text = str(key)
        if "\t" in text or "\n" in text or "\r" in text:
            raise ValueError(f"a key cannot contain a tab or a line break, got {text!r}")
        with self._lock:
            offset = self.tell()
            self.write(buf)
            assert self._writer is not None and self._index_writer is not None
            try:
                self._index_writer.append(f"{text}\t{offset}\n".encode())
            except BaseException:
                self._writer.cut_to(offset)
                raise
            self.idx[key] = offset
            self.keys.append(key)


class IRHeader(NamedTuple):
    """What precedes the data in a labelled record. `flag` counts the labels if there is an array of them, else 0."""

    flag: int
    label: Any
    id: int
    id2: int


_HEADER = struct.Struct("<IfQQ")


def pack(header: Sequence[Any], s: Buffer) -> bytes:
    """A record made of an IRHeader, whose label is a number or an array, and the data `s`."""
    _, label, first_id, second_id = header
    if isinstance(label, numbers.Number):
        labels = b""
    else:
        label, labels = 0, np.asarray(label, "<f4").tobytes()
    try:
        return b"".join([_HEADER.pack(len(labels) // 4, label, first_id, second_id), labels, _as_bytes(s)])
    except struct.error as error:
        raise ValueError(f"cannot pack {header}: ids are whole numbers from 0 to 2**64 - 1 ({error})") from None


def unpack(s: bytes) -> tuple[IRHeader, bytes]:
    """The header and the data of a record made by `pack`."""
    if len(s) < _HEADER.size:
        raise FormatError(f"a record of {len(s)} bytes is too short for a header of {_HEADER.size}")
    flag, label, first_id, second_id = _HEADER.unpack_from(s)
    start = _HEADER.size + 4 * flag
    if flag:
        if start > len(s):
            raise FormatError(f"a record of {len(s)} bytes cannot hold the {flag} labels that its header counts")
        label = np.frombuffer(s[_HEADER.size : start], "<f4")  # sliced, so that a kept label does not keep the image
    return IRHeader(flag, label, first_id, second_id), s[start:]


def pack_img(header: Sequence[Any], img: ArrayLike, quality: int = 95, img_fmt: str = ".jpg") -> bytes:
    """A record holding a BGR or grey image. `quality` is 1-100 for JPEG, and the compression level, 0-9, for PNG."""
    return pack(header, codec.encode(np.asarray(img), img_fmt, quality))


def unpack_img(s: bytes, iscolor: int = -1) -> tuple[IRHeader, NDArray[Any]]:
    """The header and the BGR image of a record. `iscolor` is 1 for colour, 0 for grey and -1 for as stored."""
    header, data = unpack(s)
    return header, codec.decode_as_opencv(data, iscolor)


__getattr__ = refuser(__name__)
