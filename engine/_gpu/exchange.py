"""Sharing device memory with other libraries. CuPy makes and consumes the DLPack capsules.

As in main memory, sharing first waits for the array's work. From then on every call on that memory starts after what
the default stream has been given, and has finished when it returns.
"""

from __future__ import annotations

from typing import Any

from engine._core.handles import Array
from engine._gpu import cuda
from engine._gpu.cells import Cell
from engine._gpu.devices import device
from engine._gpu.steps import view
from engine._ops.dtypes import as_dtype
from engine._runtime.context import Context, kind_of
from engine._runtime.frontend import abi
from engine._runtime.waiting import wait_for


def _share(array: Array) -> tuple[Cell, int]:
    cell, offset = abi.locate(array, True)
    if not cell.shared:
        cell.shared = True
        cell.device.guard(cell)
    return cell, offset


def to_cupy(array: Array) -> Any:
    """An up-to-date CuPy array over the same memory, which it keeps alive."""
    cell, offset = _share(array)
    wait_for(array, readers_too=True)
    with cell.device.compute as lane:
        fresh, address = not cell.blocks, cell.address(lane) + offset
        if fresh:  # the block's last owner may still be at work
            wait_for(array, readers_too=True)
        return view(cell.device, address, array.shape, array._spec.kind.dtype, None, array._spec.nbytes, cell)


def to_dlpack(array: Array, **options: Any) -> Any:
    memory = to_cupy(array)
    with array._spec.kind.gpu.handle:
        return memory.__dlpack__(**{**options, "stream": -1})  # no work is left for the consumer's stream to follow


def from_device(array_class: Any, source: Any, copy: bool | None) -> Any:
    """An array over the memory of a capsule, or of an object with `__dlpack__` or `__cuda_array_interface__`."""
    cuda.require(0)
    cupy = cuda.cupy
    if hasattr(source, "__dlpack__"):
        number = source.__dlpack_device__()[1]
    elif hasattr(source, "__cuda_array_interface__"):
        address = source.__cuda_array_interface__["data"][0]
        number = cupy.cuda.runtime.pointerGetAttributes(address).device if address else 0
    else:
        source = cupy.from_dlpack(source)
        number = source.device.id
    gpu = device(number)
    with gpu.compute:
        # A CuPy array has its consumer follow the stream that is current, so that must still be the caller's.
        theirs = cupy.cuda.get_current_stream()
        memory = cupy.from_dlpack(source) if hasattr(source, "__dlpack__") else cupy.asarray(source)
        spec = kind_of(as_dtype(memory.dtype), Context("gpu", number), array_class).spec(memory.shape)
        if copy is False and not memory.flags.c_contiguous:
            raise BufferError("only C-contiguous memory can be shared")
        copied = copy or not memory.flags.c_contiguous
        if copied:
            memory = memory.copy(order="C")
        gpu.compute.stream.wait_event(theirs.record())
        array = abi.new_array(spec)
        cell = abi.locate(array, False)[0]
        cell.blocks.append(memory.data)
        cell.written = gpu.compute.record()
    if copied:
        gpu.guard(cell)
    else:
        _share(array)
    return array
