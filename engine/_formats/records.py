"""RecordIO framing.

A record is one or more parts. A part is the marker, a word holding its kind (3 bits) and length (29 bits), and the
data padded to four bytes. A record is cut into parts wherever it holds the marker on a four-byte boundary, and those
markers are dropped, so in a file every aligned marker starts a part.

All I/O is positional and nothing is buffered for writing, so threads and forked children share no file position and
a child has nothing to flush twice. A descriptor closes with its last user, never under a read in progress.
"""

import contextlib
import os
import struct
import weakref
from collections.abc import Iterator

from engine._formats.files import PathLike, damaged, file_errors, local_path

_MAGIC = 0xCED7230A
_MARKER = struct.pack("<I", _MAGIC)
_HEAD = struct.Struct("<II")
_WHOLE, _FIRST, _MIDDLE, _LAST = range(4)
_LENGTH_BITS = 29
MAX_RECORD_BYTES = (1 << _LENGTH_BITS) - 1

_PAGE = 4096
_READ_AHEAD = 1 << 16


class _Descriptor:
    def __init__(self, uri: PathLike, flags: int) -> None:
        self.path = local_path(uri)
        with file_errors(self.path):
            self._fd = os.open(self.path, flags, 0o666)
        weakref.finalize(self, os.close, self._fd).atexit = False  # exit handlers may still use the file


class RecordReader(_Descriptor):
    """Reads records by byte offset, from any thread or forked process."""

    def __init__(self, uri: PathLike) -> None:
        super().__init__(uri, os.O_RDONLY)
        with file_errors(self.path):
            os.pread(self._fd, 1, 0)  # refuses a folder or a pipe now
        self._window = (0, b"")  # bytes read ahead, and where they start; only ever replaced whole

    @property
    def size(self) -> int:
        return os.fstat(self._fd).st_size

    def read_next(self, offset: int) -> tuple[bytes | None, int]:
        """The record at `offset` (None at the end of the file) and the offset after it. Reads ahead."""
        start, window = self._window
        if not 0 <= offset - start <= len(window) - 8:
            start, window = self._window = offset, os.pread(self._fd, _READ_AHEAD, offset)
            if not window:
                return None, offset
        return self._record(offset, window, offset - start)

    def read_at(self, offset: int) -> tuple[bytes, int]:
        """The record that an index places at `offset`, and the offset after it."""
        return self._record(offset, os.pread(self._fd, _PAGE, offset), 0)

    def offsets(self) -> Iterator[int]:
        """Where each record starts. Reads only the heads."""
        offset, size = 0, self.size
        while offset < size:
            kind, length = self._head(offset, os.pread(self._fd, 8, offset), 0)
            if kind in (_WHOLE, _FIRST):
                yield offset
            offset = self._end_of_part(offset, length, size)

    def _record(self, offset: int, window: bytes, at: int) -> tuple[bytes, int]:
        """`window[at:]` holds the file's bytes from `offset` on, as far as it goes."""
        if at + 8 <= len(window):
            magic, length = _HEAD.unpack_from(window, at)
            step = (length + 11) & ~3  # any kind but _WHOLE makes this too long for a window
            if magic == _MAGIC and at + step <= len(window):
                return window[at + 8 : at + 8 + length], offset + step
        parts: list[bytes] = []
        size = self.size
        while True:
            kind, length = self._head(offset, window, at)
            if kind not in ((_MIDDLE, _LAST) if parts else (_WHOLE, _FIRST)):
                raise damaged(
                    self.path, offset, f"a part of kind {kind} cannot {'go on with' if parts else 'start'} a record"
                )
            end = self._end_of_part(offset, length, size)
            parts.append(os.pread(self._fd, length, offset + 8))
            if len(parts[-1]) < length:
                raise damaged(self.path, offset, "the file was truncated while it was being read")
            if kind in (_WHOLE, _LAST):
                return _MARKER.join(parts), end
            offset, window, at = end, os.pread(self._fd, 8, end), 0

    def _head(self, offset: int, window: bytes, at: int) -> tuple[int, int]:
        if at + 8 > len(window):
            raise damaged(self.path, offset, f"truncated: a record should be here, but the file has {self.size} bytes")
        magic, word = _HEAD.unpack_from(window, at)
        if magic != _MAGIC:
            problem = "the file is damaged, is not a record file, or does not match its index"
            raise damaged(self.path, offset, f"found {magic:#010x} instead of the record marker: {problem}")
        return word >> _LENGTH_BITS, word & MAX_RECORD_BYTES

    def _end_of_part(self, offset: int, length: int, size: int) -> int:
        end = offset + ((length + 11) & ~3)
        if end > size:
            raise damaged(self.path, offset, f"truncated: a record of {length} bytes, but the file has {size} in all")
        return end


def frame(record: bytes) -> bytes:
    """`record` as it is stored."""
    if len(record) > MAX_RECORD_BYTES:
        raise ValueError(f"a record holds at most {MAX_RECORD_BYTES} bytes, got {len(record)}")
    pieces: list[bytes] = []
    start, found = 0, record.find(_MARKER)
    while found >= 0:
        if found % 4 == 0:
            kind = _MIDDLE if pieces else _FIRST
            pieces += [_HEAD.pack(_MAGIC, kind << _LENGTH_BITS | found - start), record[start:found]]
            start = found + 4
        found = record.find(_MARKER, found + 4)
    head = _HEAD.pack(_MAGIC, (_LAST if pieces else _WHOLE) << _LENGTH_BITS | len(record) - start)
    return b"".join([*pieces, head, record[start:], bytes(-len(record) % 4)])


class Appender(_Descriptor):
    """A new file that grows by whole pieces. Callers take turns."""

    def __init__(self, uri: PathLike) -> None:
        super().__init__(uri, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        self.size = 0

    def append(self, piece: bytes) -> None:
        """Write all of `piece`, or raise and leave the file as it was."""
        try:
            written = os.pwrite(self._fd, piece, self.size)
            while written < len(piece):
                written += os.pwrite(self._fd, memoryview(piece)[written:], self.size + written)
        except BaseException:
            self.cut_to(self.size)
            with file_errors(self.path):
                raise
        self.size += written

    def cut_to(self, size: int) -> None:
        self.size = size
        with contextlib.suppress(OSError):  # the failure that led here is the one to report
            os.ftruncate(self._fd, size)
