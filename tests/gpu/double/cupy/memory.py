"""Pools that, like CuPy's, take a block back as soon as its last reference goes, whatever streams still use it."""

import ctypes
from bisect import bisect, insort
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from . import streams

capacity = 1 << 30  # of each device


class OutOfMemoryError(MemoryError):
    pass


class _Block(NamedTuple):
    start: int
    size: int
    device: int | None  # None for pinned memory
    storage: np.ndarray


_blocks = []


def _new_block(size, device):
    storage = np.full(size, 0xFD, np.uint8)
    block = _Block(storage.ctypes.data, size, device, storage)
    insort(_blocks, block, key=lambda block: block.start)
    return block


def block_at(address, nbytes=0):
    with streams.lock:
        block = _blocks[bisect(_blocks, address, key=lambda block: block.start) - 1]
    assert block.start <= address <= block.start + block.size - nbytes, "the memory is neither pinned nor a device's"
    return block


def info():
    with streams.lock:
        return capacity - sum(block.size for block in _blocks if block.device == streams.current_device()), capacity


class _Lease:
    def __init__(self, block, free):
        self.block, self.free, self.ptr, self.device_id = block, free, block.start, block.device

    def __del__(self):
        if self.block.device is None:
            self.block.storage[:] = 0xFD
        self.free.append(self.block)


class UnownedMemory:
    def __init__(self, ptr, size, owner, device_id):
        self.ptr, self.owner, self.device_id = ptr, owner, device_id


class MemoryPointer:
    def __init__(self, mem, offset):
        self.mem, self.ptr, self.device_id = mem, mem.ptr + offset, mem.device_id


class _Pool:
    def __init__(self):
        self._free = defaultdict(list)

    def _lease(self, nbytes, device, stream):
        streams.initialize()
        size = max(nbytes + -nbytes % 512, 512)
        with streams.lock:
            free = self._free[device, stream, size]
            if not free and device is not None and size > info()[0]:
                raise OutOfMemoryError(f"Out of memory allocating {size:,} bytes")
            return _Lease(free.pop() if free else _new_block(size, device), free)


class MemoryPool(_Pool):
    def malloc(self, size):
        return MemoryPointer(self._lease(size, streams.current_device(), streams.current_stream().ptr), 0)

    def free_all_blocks(self):
        with streams.lock:
            own = [free for (device, *_), free in self._free.items() if device == streams.current_device()]
            freed = {free.pop().start for free in own for _ in range(len(free))}
        streams.finish_everything()  # as cudaFree does
        with streams.lock:
            _blocks[:] = [block for block in _blocks if block.start not in freed]


class _PinnedPool(_Pool):
    def malloc(self, size):
        lease = self._lease(size, None, None)
        memory = _Pinned.__new__(_Pinned, (lease.block.size,), np.uint8, lease.block.storage)
        memory.lease = lease
        return memoryview(memory)


class _Pinned(np.ndarray):
    pass


device_pool, pinned_pool = MemoryPool(), _PinnedPool()


def copy(target, source, nbytes, kind, stream, /):
    if nbytes:
        devices = {block_at(address, nbytes).device for address in (target, source)}
        assert devices - {None} == {streams.current_device()}
    streams.by_pointer(stream).enqueue(lambda: ctypes.memmove(target, source, nbytes))


def copy_between(target, target_device, source, source_device, nbytes, stream, /):
    assert (block_at(target, nbytes).device, block_at(source, nbytes).device) == (target_device, source_device)
    streams.by_pointer(stream).enqueue(lambda: ctypes.memmove(target, source, nbytes))
