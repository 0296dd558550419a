"""The steps of a plan on a device: our own kernels, calls of CuPy, and native kernels that run on the host."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from engine._core.plan import Place, Strided, TileProgram
from engine._gpu import copies, cuda
from engine._gpu.checks import Check, raise_failure
from engine._gpu.devices import Device
from engine._gpu.source import OFFSET_BITS, THREADS, Kernel, compiled
from engine._ops.shapes import Shape
from engine._ops.tracing import Value
from engine._runtime.errors import KernelError

_BLOCK = (THREADS,)
_ALIGNMENT = 64


class Tiles(NamedTuple):
    """An elementwise step as lowering hands it over. It becomes a Launch."""

    program: TileProgram
    shape: Shape
    memory: Sequence[Strided]


class Launch:
    def __init__(self, kernel: Kernel, places: Sequence[Place]) -> None:
        self._function = compiled(kernel.name, kernel.source)
        self._grid, self._places, self._numbers = kernel.grid, places, kernel.numbers

    def run(self, slots: Sequence[int]) -> None:
        self._function(self._grid, _BLOCK, (0, *[slots[slot] + at for slot, at in self._places], *self._numbers))

    def run_through(self, table: int) -> None:
        """With the slots that `table` holds on the device when the kernel runs."""
        places = [slot << OFFSET_BITS | at for slot, at in self._places]
        self._function(self._grid, _BLOCK, (table, *places, *self._numbers))


def view(device: Device, address: int, shape: Shape, dtype: Any, strides: Shape | None, nbytes: int, owner: Any) -> Any:
    """A CuPy array over memory that it does not own."""
    api = cuda.cupy.cuda
    return cuda.cupy.ndarray(
        shape, dtype, api.MemoryPointer(api.UnownedMemory(address, nbytes, owner, device.number), 0), strides
    )


class LibraryCall:
    """`function(cupy, *operands)`, which must be safe to repeat. CuPy refuses to capture cuBLAS."""

    def __init__(self, function: Callable[..., None], operands: Sequence[Value]) -> None:
        self._function = function
        self._layouts = [(x.shape, x.dtype, x.strides, x.buffer.nbytes - x.offset) for x in operands]

    def run(self, device: Device, addresses: Sequence[int], check: Check | None) -> None:
        views = [view(device, at, *layout, None) for at, layout in zip(addresses, self._layouts, strict=True)]
        device.with_room(self._function, cuda.cupy, *views)


class _Call(ctypes.Structure):
    """As in engine/_core/kernel.pxd."""

    _fields_ = (
        ("data", ctypes.POINTER(ctypes.c_void_p)),
        ("params", ctypes.POINTER(ctypes.c_int64)),
        ("scratch", ctypes.c_void_p),
        ("detail", ctypes.c_int64),
    )


_NativeKernel = ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.POINTER(_Call), ctypes.c_int64, ctypes.c_int64)


def _aligned(nbytes: int) -> np.ndarray[Any, Any]:
    memory = np.empty(nbytes + _ALIGNMENT, np.uint8)
    return memory[-memory.ctypes.data % _ALIGNMENT :][:nbytes]


class RoundTrip:
    """A native kernel with no form for the device. Its buffers come to the host, and those that it writes go back."""

    def __init__(
        self, kernel: int, reads: Sequence[Value], writes: Sequence[Value], params: Any, extent: int, scratch: int
    ) -> None:
        self._kernel, self._extent, self._scratch = _NativeKernel(kernel), extent, scratch
        self._params = (ctypes.c_int64 * len(params))(*params)
        self._windows = [(x.offset, x.buffer.nbytes) for x in (*reads, *writes)]
        self._reads = len(reads)

    def run(self, device: Device, addresses: Sequence[int], check: Check | None) -> None:
        lane = device.compute
        buffers = [(at - offset, nbytes) for at, (offset, nbytes) in zip(addresses, self._windows, strict=True)]
        memory = {buffer: _aligned(buffer[1]) for buffer in buffers}
        for (start, _), values in memory.items():
            copies.receive(lane, values, start)
        data = [memory[buffer].ctypes.data + window[0] for buffer, window in zip(buffers, self._windows, strict=True)]
        scratch = _aligned(self._scratch)
        call = _Call((ctypes.c_void_p * len(data))(*data), self._params, scratch.ctypes.data, 0)
        if message := self._kernel(call, 0, self._extent):
            raise_failure([check] if check else ())  # an earlier step's failure is the cause
            raise KernelError(message.decode().replace("{}", str(call.detail)), None)
        for buffer in dict.fromkeys(buffers[self._reads :]):
            copies.send(lane, buffer[0], memory[buffer])
