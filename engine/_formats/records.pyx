"""RecordIO framing.

A record is one or more parts. A part is the marker, a word holding its kind (3 bits) and length (29 bits), and the
data padded to four bytes. A record is cut into parts wherever it holds the marker on a four-byte boundary, and those
markers are dropped, so in a file every aligned marker starts a part.

All I/O is positional and nothing is buffered for writing, so threads and forked children share no file position and
a child has nothing to flush twice. A descriptor closes with its last user, never under a read in progress.
"""

from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy

import contextlib
import os
import struct
import weakref

from engine._formats.files import damaged, file_errors, local_path

cdef enum:
    WHOLE, FIRST, MIDDLE, LAST

cdef enum:
    HEAD_BYTES = 8
    LENGTH_BITS = 29
    MOST_BYTES = (1 << LENGTH_BITS) - 1
    PAGE = 4096
    READ_AHEAD = 1 << 16

cdef uint32_t MAGIC = 0xCED7230AU
cdef bytes MARKER = struct.pack("<I", MAGIC)
cdef object pack_head = struct.Struct("<II").pack


cdef struct Head:
    int kind
    int64_t length  # of the data
    int64_t step  # from this part to the next


cdef inline uint32_t word(const char* at) noexcept:
    cdef uint32_t value = 0
    memcpy(&value, at, 4)
    return value


class _Descriptor:
    def __init__(self, uri, flags):
        self.path = local_path(uri)
        with file_errors(self.path):
            self._fd = os.open(self.path, flags, 0o666)
        weakref.finalize(self, os.close, self._fd).atexit = False  # exit handlers may still use the file


class RecordReader(_Descriptor):
    """Reads records by byte offset, from any thread or forked process."""

    def __init__(self, uri):
        super().__init__(uri, os.O_RDONLY)
        with file_errors(self.path):
            os.pread(self._fd, 1, 0)  # refuses a folder or a pipe now
        self._window = (0, b"")  # bytes read ahead, and where they start; only ever replaced whole
        self._seen_size = 0  # saves asking again for each record

    @property
    def size(self):
        return os.fstat(self._fd).st_size

    def read_next(self, int64_t offset):
        """The record at `offset` (None at the end of the file) and the offset after it. Reads ahead."""
        cdef int64_t start
        cdef bytes window
        start, window = self._window
        if not (start <= offset and offset - start <= len(window) - HEAD_BYTES):
            start, window = self._window = offset, os.pread(self._fd, READ_AHEAD, offset)
            if not window:
                return None, offset
        return record_at(self, offset, window, offset - start)

    def read_at(self, int64_t offset):
        """The record that an index places at `offset`, and the offset after it."""
        return record_at(self, offset, os.pread(self._fd, PAGE, offset), 0)

    def offsets(self):
        """Where each record starts. Of long records it reads only the heads."""
        cdef int64_t offset = 0, at = 0, size = self.size
        cdef Head head = Head(WHOLE, 0, 0)
        cdef bytes window = b""
        while offset < size:
            if at + HEAD_BYTES > len(window):
                window, at = os.pread(self._fd, READ_AHEAD if head.step < PAGE else HEAD_BYTES, offset), 0
            head = head_at(self, offset, window, at)
            check_fits(self, offset, head)
            if head.kind in (WHOLE, FIRST):
                yield offset
            offset += head.step
            at += head.step


cdef tuple record_at(reader, int64_t offset, bytes window, int64_t at):
    """`window[at:]` holds the file's bytes from `offset` on, as far as it goes."""
    cdef Head head
    cdef list parts = []
    while True:
        head = head_at(reader, offset, window, at)
        if not (head.kind in (MIDDLE, LAST) if parts else head.kind in (WHOLE, FIRST)):
            problem = f"a part of kind {head.kind} cannot {'go on with' if parts else 'start'} a record"
            raise damaged(reader.path, offset, problem)
        if at + head.step <= len(window):
            part = window[at + HEAD_BYTES:at + HEAD_BYTES + head.length]
        else:
            check_fits(reader, offset, head)
            part = os.pread(reader._fd, head.length, offset + HEAD_BYTES)
            if len(part) < head.length:
                raise damaged(reader.path, offset, "the file was truncated while it was being read")
        parts.append(part)
        offset += head.step
        if head.kind in (WHOLE, LAST):
            return MARKER.join(parts), offset
        window, at = os.pread(reader._fd, PAGE, offset), 0


cdef Head head_at(reader, int64_t offset, bytes window, int64_t at) except *:
    if at + HEAD_BYTES > len(window):
        raise damaged(reader.path, offset, f"truncated: a record should be here, but the file has {reader.size} bytes")
    cdef const char* data = window
    cdef uint32_t marker = word(data + at), packed = word(data + at + 4)
    if marker != MAGIC:
        problem = "the file is damaged, is not a record file, or does not match its index"
        raise damaged(reader.path, offset, f"found {marker:#010x} instead of the record marker: {problem}")
    cdef int64_t length = packed & MOST_BYTES
    return Head(packed >> LENGTH_BITS, length, (HEAD_BYTES + length + 3) & ~3)


cdef check_fits(reader, int64_t offset, Head head):
    if offset + head.step > reader._seen_size:
        size = reader._seen_size = reader.size
        if offset + head.step > size:
            problem = f"truncated: a record of {head.length} bytes, but the file has {size} in all"
            raise damaged(reader.path, offset, problem)


def frame(bytes record not None):
    """`record` as it is stored."""
    cdef const char* data = record
    cdef int64_t size = len(record), start = 0, place
    if size > MOST_BYTES:
        raise ValueError(f"a record holds at most {<int64_t>MOST_BYTES} bytes, got {size}")
    cdef list pieces = []
    for place in range(0, size - 3, 4):
        if word(data + place) == MAGIC:
            pieces += [pack_head(MAGIC, head_word(MIDDLE if pieces else FIRST, place - start)), record[start:place]]
            start = place + 4
    head = pack_head(MAGIC, head_word(LAST if pieces else WHOLE, size - start))
    return b"".join([*pieces, head, record[start:] if start else record, b"\0\0\0"[:-size & 3]])


cdef inline uint32_t head_word(uint32_t kind, uint32_t length) noexcept:
    return kind << LENGTH_BITS | length


class Appender(_Descriptor):
    """A new file that grows by whole pieces. Callers take turns."""

    def __init__(self, uri):
        super().__init__(uri, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        self.size = 0

    def append(self, piece):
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

    def cut_to(self, size):
        self.size = size
        with contextlib.suppress(OSError):  # the failure that led here is the one to report
            os.ftruncate(self._fd, size)
