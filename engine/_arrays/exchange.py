"""Sharing memory with other libraries. NumPy makes and consumes the DLPack capsules.

The other library knows nothing of pending work. So sharing first waits for all of it, and from then on every call on
that memory has finished when it returns.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from engine._arrays import making
from engine._core.handles import Array
from engine._ops.autodiff.nodes import bare
from engine._ops.autodiff.tape import recast
from engine._runtime import gpus
from engine._runtime.context import Context
from engine._runtime.frontend import abi
from engine._runtime.host import share_with_host

CPU_DEVICE = 1, 0  # DLPack's code for main memory, and its only id
CUDA = 2  # and for a GPU's
_CPU = Context("cpu")
# Early releases of NumPy 2 mark all that they import as read-only, whatever the producer says.
_NUMPY_IMPORTS_WRITABLE = np.from_dlpack(np.empty(1)).flags.writeable


def device_of(array: Array) -> tuple[int, int]:
    gpu = array._spec.kind.gpu
    return CPU_DEVICE if gpu is None else (CUDA, gpu.number)


def cuda_interface(array: Array) -> dict[str, Any]:
    if array._spec.kind.gpu is None:
        raise AttributeError(f"an array on {array._spec.kind.context} has no __cuda_array_interface__")
    return {**gpus.backend().exchange.to_cupy(array).__cuda_array_interface__, "stream": None}


def to_dlpack(array: Any, copy: bool | None = None, **options: Any) -> Any:
    """A capsule over the array's memory, or with `copy` over a copy. The options are those of `__dlpack__`."""
    if array._spec.kind.gpu is not None:
        if options["dl_device"] != CPU_DEVICE:
            return gpus.backend().exchange.to_dlpack(array.copy() if copy else array, **options)
        if copy is False:
            raise BufferError(f"an array on {array.context} can reach main memory only as a copy")
        copy = True
    memory = array.asnumpy() if copy else share_with_host(array)
    if options.get("dl_device") == CPU_DEVICE:
        del options["dl_device"]  # which NumPy 2.0 does not know
    return memory.__dlpack__(**{name: value for name, value in options.items() if value is not None})


def from_numpy(array_class: type[Array], memory: np.ndarray[Any, Any], copy: bool | None) -> Any:
    """An array on cpu(0) over this memory. Without `copy`, it is a copy only where it has to be."""
    spec = making.spec_of(array_class, memory.shape, memory.dtype.newbyteorder("="), _CPU)
    if not copy and memory.flags.carray and memory.dtype.isnative:
        return abi.adopt(spec, memory, True)
    if copy is False:
        raise BufferError("only writable, aligned, C-contiguous memory can be shared")
    return making.converted(array_class, memory, spec.kind.dtype, _CPU)


class _Producer:
    """Offers NumPy a capsule that has already been made."""

    def __init__(self, capsule: Any) -> None:
        self._capsule = capsule

    def __dlpack__(self, **_: Any) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU_DEVICE


class _Writable:
    """Offers NumPy the memory of an array that it has marked read-only."""

    def __init__(self, memory: np.ndarray[Any, Any]) -> None:
        self._owner = memory
        self.__array_interface__ = {**memory.__array_interface__, "data": (memory.ctypes.data, False)}


def from_dlpack(array_class: type[Array], source: Any, copy: bool | None) -> Any:
    """An array over the memory of a capsule, or of anything with a `__dlpack__` method."""
    if isinstance(source, Array):  # a view keeps the two in one order, and asynchronous
        view = recast(bare(source), array_class)
        return view.copy() if copy else view
    on_gpu = hasattr(source, "__dlpack_device__") and source.__dlpack_device__()[0] == CUDA
    if on_gpu or (not hasattr(source, "__dlpack__") and hasattr(source, "__cuda_array_interface__")):
        return gpus.backend().exchange.from_device(array_class, source, copy)
    if isinstance(source, np.ndarray):
        return from_numpy(array_class, source, copy)
    if hasattr(source, "__dlpack__"):
        if _NUMPY_IMPORTS_WRITABLE:
            return from_numpy(array_class, np.from_dlpack(source), copy)
        source = source.__dlpack__()
    if type(source).__name__ != "PyCapsule":
        raise TypeError(f"from_dlpack needs a DLPack capsule or an object with __dlpack__, not {type(source).__name__}")
    # A capsule from before DLPack 1.0 cannot say that it may be written to, and NumPy takes that for a no.
    unversioned = '"dltensor"' in repr(source)
    try:
        memory = np.from_dlpack(_Producer(source))
    except (RuntimeError, BufferError) as error:  # NumPy leaves a capsule that it refuses unused
        if "Unsupported device" not in str(error):
            raise
        return gpus.backend().exchange.from_device(array_class, source, copy)
    return from_numpy(array_class, np.asarray(_Writable(memory)) if unversioned else memory, copy)
