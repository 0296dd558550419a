"""Carrying batches from a worker process to its parent.

A batch is pickled, and its arrays' memory goes into a *slot*: a segment that the worker owns and the parent can
read. Slots are reused, because the kernel takes longer to supply fresh pages than a worker takes to fill them.

The parent copies small arrays out. It maps large ones privately, which holds no descriptor, and makes them ordinary
arrays: a write to one is seen by no other process. The worker may fill a slot again once those mappings are gone,
unless a fork has handed them to a child meanwhile. A slot that cannot be reused is left to the kernel.
"""

import io
import math
import mmap
import os
import pickle
import socket
import struct
import weakref
from array import array
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine._arrays import making
from engine._arrays.base import BaseArray
from engine._core.mappings import Descriptor, Mapping, forks_begun, forks_ended
from engine._runtime.context import Context
from engine._runtime.frontend import abi
from engine._runtime.host import values_of
from engine._runtime.sharing import new_segment
from engine.io.arrays import array_class, blank

MAPPED_FROM = 512 << 10  # bytes; a smaller array is copied in less time than it takes to map and unmap
_ALIGNMENT = 64
_LENGTH = struct.Struct("Q")
_CPU = Context("cpu")

Extent = tuple[int, int]  # offset and size in a slot


class Channel:
    """Messages, some with a descriptor, over a stream socket that may or may not block."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self.descriptors: deque[Descriptor] = deque()
        self.unsent = bytearray()
        self._received = bytearray()

    def send(self, message: Any, descriptor: Descriptor | None = None) -> None:
        """Only a channel that blocks can send a descriptor."""
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        self.unsent += _LENGTH.pack(len(data)) + data
        if descriptor:
            del self.unsent[: socket.send_fds(self.socket, [self.unsent[:1]], [descriptor.fileno()])]
        self.flush()

    def flush(self) -> None:
        # A peer that has gone is reported by `receive`, after all that it sent.
        with suppress(BlockingIOError, ConnectionError):
            while self.unsent:
                del self.unsent[: self.socket.send(self.unsent, socket.MSG_NOSIGNAL)]

    def receive(self) -> Any:
        """Raises BlockingIOError if no whole message has come yet, and EOFError if none ever will."""
        data, start = self._received, _LENGTH.size
        while len(data) < start or len(data) < (end := start + _LENGTH.unpack_from(data)[0]):
            try:
                chunk, extras, flags, _ = self.socket.recvmsg(1 << 16, socket.CMSG_SPACE(4), socket.MSG_CMSG_CLOEXEC)
            except ConnectionError:
                raise EOFError from None
            for _, _, numbers in extras:
                self.descriptors.extend(map(Descriptor, array("i", numbers)))
            if flags & socket.MSG_CTRUNC:
                raise OSError("cannot receive a batch in shared memory: this process has too many open files")
            if not chunk:
                raise EOFError
            data += chunk
        message = pickle.loads(data[start:end])
        del data[:end]
        return message


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def _adopted(array_type: Any, shape: tuple[int, ...], dtype: Any, context: Context, buffer: Any) -> Any:
    memory = np.frombuffer(buffer, dtype)
    if context.device_type == "gpu":
        return making.converted(array_type, memory.reshape(shape), dtype, context)
    return abi.adopt(making.spec_of(array_type, shape, dtype, context), memory, False)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, BaseArray):
            return NotImplemented
        kind = value._spec.kind
        context = _CPU if kind.context.device_type == "cpu_shared" else kind.context
        memory = pickle.PickleBuffer(values_of(value).reshape(-1).data)
        return _adopted, (kind.array_class, value.shape, kind.dtype.char, context, memory)


class WorkerSlot:
    """The worker's side of a slot."""

    def __init__(self) -> None:
        self._segment: Mapping | None = None
        self._used = 0

    def allocate(self, shape: tuple[int, ...], dtype: Any) -> tuple[Any, NDArray[Any]]:
        """An array and its memory: in the slot if there is room, so that packing need not copy it."""
        size = math.prod(shape) * dtype.itemsize
        if self._segment is None or not 0 < size <= self._segment.size - self._used:
            return blank(shape, dtype)
        memory = self._segment.window(self._used, shape, dtype)
        self._used += _aligned(size)
        return abi.adopt(making.spec_of(array_class(), shape, dtype, _CPU), memory, False), memory

    def clear(self) -> None:
        self._used = 0

    def pack(self, batch: Any) -> tuple[bytes, Sequence[Extent | bytearray], Descriptor | None]:
        """The pickle, where its buffers are, and the slot's descriptor if it is a new one."""
        file, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
        _Pickler(file, pickle.HIGHEST_PROTOCOL, buffer_callback=buffers.append).dump(batch)
        parts = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
        offsets = [self._offset_of(part) for part in parts]
        missing = sum(_aligned(part.size) for part, offset in zip(parts, offsets, strict=True) if offset is None)
        descriptor = None
        if parts and (self._segment is None or self._used + missing > self._segment.size):
            try:
                # Room to spare costs nothing until it is written, and batches may vary in size.
                self._segment = new_segment(_aligned(sum(_aligned(part.size) for part in parts) * 5 // 4))
            except OSError:
                return file.getvalue(), [bytearray(part.data) for part in parts], None
            self._used, offsets, descriptor = 0, [None] * len(parts), self._segment.descriptor
        extents = [
            (self._append(part) if offset is None else offset, part.size)
            for part, offset in zip(parts, offsets, strict=True)
        ]
        return file.getvalue(), extents, descriptor

    def _offset_of(self, part: NDArray[Any]) -> int | None:
        offset = part.ctypes.data - self._segment.address if self._segment else -1
        return offset if 0 <= offset < self._used else None

    def _append(self, part: NDArray[Any]) -> int:
        assert self._segment is not None
        offset = self._used
        self._segment.window(offset, part.size)[:] = part
        self._used += _aligned(part.size)
        return offset


class ParentSlot:
    """The parent's side of a slot."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.descriptor: Descriptor | None = None
        self._mappings: list[weakref.ref[Mapping]] = []
        self._forks = 0

    def is_mapped(self) -> bool:
        return any(mapping() is not None for mapping in self._mappings)

    def reclaim(self) -> bool:
        """Get ready for another batch. False if the worker must put that one in a new segment."""
        if self._mappings and (self.is_mapped() or forks_begun() != self._forks):
            self.descriptor = None
        self._mappings.clear()
        return self.descriptor is not None

    def unpack(self, pickled: bytes, buffers: Sequence[Extent | bytearray]) -> Any:
        self._forks = forks_ended()
        return pickle.loads(pickled, buffers=[self._read(*each) if type(each) is tuple else each for each in buffers])

    def _read(self, offset: int, size: int) -> NDArray[Any]:
        assert self.descriptor is not None
        if size < MAPPED_FROM:
            memory = np.empty(size, np.uint8)
            os.preadv(self.descriptor.fileno(), [memory.data], offset)
            return memory
        lead = offset % mmap.PAGESIZE
        mapping = Mapping(self.descriptor, lead + size, offset - lead, private=True)
        self._mappings.append(weakref.ref(mapping))
        return mapping.window(lead, size)
