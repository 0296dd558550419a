"""Arrays on cpu_shared, and how they cross to other processes.

Each lies in a segment: a memory file with no name, which /dev/shm's size does not limit. Nothing counts its users.
The kernel frees it with its last mapping and descriptor, however the processes that held them ended.
"""

from __future__ import annotations

import os
import weakref
from functools import partial
from multiprocessing import reduction
from multiprocessing.context import get_spawning_popen
from typing import Any

from engine._core.handles import Array, Spec
from engine._core.mappings import Descriptor, Mapping, memory_file
from engine._runtime.context import Context, kind_of
from engine._runtime.errors import MXNetError
from engine._runtime.frontend import abi
from engine._runtime.waiting import wait_for

_memory_by_variable: dict[int, weakref.ref[Any]] = {}
# A segment is mapped once in a process, so that the core can tell by their addresses when two arrays overlap.
_segment_by_inode: dict[int, weakref.ref[Any]] = {}


def _remember(table: dict[int, weakref.ref[Any]], key: int, value: object) -> None:
    # Unlike WeakValueDictionary's, this callback runs no Python code, in which an interrupt could be lost.
    table[key] = weakref.ref(value, partial(table.pop, key))


def new_segment(size: int) -> Mapping:
    """Zeros. Raises OSError if the system refuses."""
    descriptor = memory_file()
    os.ftruncate(descriptor.fileno(), max(size, 1))
    return Mapping(descriptor, max(size, 1))


def _array_over(segment: Mapping, spec: Spec, offset: int) -> Any:
    memory = segment.window(offset, spec.shape, spec.kind.dtype)
    array = abi.adopt(spec, memory, True)
    _remember(_memory_by_variable, array._variable, memory)
    _remember(_segment_by_inode, os.fstat(segment.descriptor.fileno()).st_ino, segment)
    return array


def new_array(spec: Spec) -> Any:
    """What the core calls in place of its own allocator."""
    try:
        segment = new_segment(spec.nbytes)
    except OSError as error:
        raise MXNetError(f"cannot get {spec.nbytes} bytes of shared memory for shape {spec.shape}: {error}") from error
    return _array_over(segment, spec, 0)


def send_by_reference(array_class: type[Array]) -> None:
    """Have multiprocessing send this class's shared arrays without a copy. Plain pickling still copies."""
    reduction.register(array_class, _reduce)


def _reduce(array: Any) -> Any:
    memory = _memory_by_variable.get(array._variable)
    if memory is None:
        return array.__reduce__()
    wait_for(array, readers_too=True)
    segment, kind = memory().base, array._spec.kind  # type: ignore[union-attr]
    offset = abi.expose(array, False).ctypes.data - segment.address
    number = segment.descriptor.fileno()
    if spawning := get_spawning_popen():
        # A new process is handed its descriptors by number, all at once, and each may be listed only once.
        copy = Descriptor(number := os.dup(number))
        vars(spawning).setdefault("_shared_segments", []).append(copy)
    handle = reduction.DupFd(number)
    return _rebuild, (handle, os.getpid(), kind.dtype, kind.context, kind.array_class, array.shape, offset)


def _rebuild(
    handle: Any, sender: int, dtype: Any, context: Context, array_class: Any, shape: tuple[int, ...], offset: int
) -> Any:
    try:
        descriptor = Descriptor(handle.detach())
    except (OSError, EOFError, RuntimeError) as error:
        raise MXNetError(
            f"cannot receive a shared array from process {sender}, which must live until it has arrived: {error!r}"
        ) from error
    status = os.fstat(descriptor.fileno())
    known = _segment_by_inode.get(status.st_ino)
    segment = (known and known()) or Mapping(descriptor, status.st_size)
    return _array_over(segment, kind_of(dtype, context, array_class).spec(shape), offset)
