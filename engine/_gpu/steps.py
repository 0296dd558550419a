"""What a plan's steps hold on a device, beside Kernels: elementwise programs, and calls of CuPy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from engine._core.plan import Strided, TileProgram
from engine._gpu import cuda
from engine._gpu.devices import Device
from engine._ops.shapes import Shape
from engine._ops.tracing import Value


class Tiles(NamedTuple):
    """An elementwise step as lowering hands it over. It becomes a Launch."""

    program: TileProgram
    shape: Shape
    memory: Sequence[Strided]


def view(device: Device, address: int, shape: Shape, dtype: Any, strides: Shape | None, nbytes: int, owner: Any) -> Any:
    """A CuPy array over memory that it does not own."""
    api = cuda.cupy.cuda
    return cuda.cupy.ndarray(
        shape, dtype, api.MemoryPointer(api.UnownedMemory(address, nbytes, owner, device.number), 0), strides
    )


class LibraryCall:
    """`function(cupy, *operands)`, which must be safe to repeat. CuPy refuses to capture cuBLAS."""

    def __init__(self, function: Callable[..., None], operands: Sequence[Value], libraries: Sequence[str]) -> None:
        self._function, self._libraries = function, libraries
        self._layouts = [(x.shape, x.dtype, x.strides, x.buffer.nbytes - x.offset) for x in operands]

    def run(self, device: Device, addresses: Sequence[int]) -> None:
        views = [view(device, at, *layout, None) for at, layout in zip(addresses, self._layouts, strict=True)]
        cuda.prepare_handles(*self._libraries)
        with device.compute.stream:
            device.with_room(self._function, cuda.cupy, *views)
