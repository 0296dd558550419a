"""A double for the part of CuPy that the engine uses, with two devices. Put its folder on PYTHONPATH.

It is as unhelpful as CUDA may be. A stream runs nothing until some wait needs it, a freed block is handed out again at
once, and freed pinned memory is spoiled. Kernels are the engine's own CUDA source, compiled for the CPU.
"""

import ctypes
from types import SimpleNamespace

import numpy as np

from . import memory, streams
from .kernels import RawKernel
from .streams import current_stream

__all__ = ["RawKernel"]
IS_DOUBLE = True


def get_default_memory_pool():
    return memory.device_pool


def get_default_pinned_memory_pool():
    return memory.pinned_pool


class ndarray:
    """What streams hold of one is its `raw` view, which does not keep the memory alive."""

    def __init__(self, shape, dtype=float, memptr=None, strides=None):
        self.shape, self.dtype = tuple(shape), np.dtype(dtype)
        self.data = memptr or memory.device_pool.malloc(int(np.prod(shape)) * self.dtype.itemsize)
        self.device = streams.Device(self.data.device_id)
        self.raw = _raw(self.data.ptr, self.shape, self.dtype, strides)
        self.flags = self.raw.flags

    def __getitem__(self, key):
        return _over(self.raw[key], self, self.device.id)

    def __setitem__(self, key, value):
        _later(np.copyto, self[key], value)

    def copy(self, order):
        result = ndarray(self.shape, self.dtype)
        result[...] = self
        return result

    def get(self):
        current_stream().synchronize()
        return self.raw.copy()

    @property
    def __cuda_array_interface__(self):
        return {**self.raw.__array_interface__, "stream": current_stream().ptr or 1}

    def __dlpack_device__(self):
        return 2, self.device.id

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        if stream != -1:
            streams.by_pointer(stream).wait_event(current_stream().record())
        capsule = _raw(self.data.ptr, self.shape, self.dtype, self.raw.strides, self).__dlpack__()
        _device_in(capsule)[:] = self.__dlpack_device__()
        return capsule


def _raw(address, shape, dtype, strides, owner=None):
    interface = {"data": (address, False), "shape": shape, "typestr": dtype.str, "strides": strides, "version": 3}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))


def _over(raw, owner, device):
    pointer = memory.MemoryPointer(memory.UnownedMemory(raw.ctypes.data, raw.nbytes, owner, device), 0)
    return ndarray(raw.shape, raw.dtype, pointer, raw.strides)


def _device_in(capsule):
    """The device's type and number, which follow the data pointer in a DLTensor."""
    pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return (ctypes.c_int * 2).from_address(
        pointer_in(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor") + 8
    )


def _later(function, *arguments):
    stream = current_stream()
    assert all(x.device.id == streams.current_device() for x in arguments if isinstance(x, ndarray))
    if stream.is_capturing():
        raise NotImplementedError("the engine must not capture a library call")
    plain = [x.raw if isinstance(x, ndarray) else x for x in arguments]
    stream.enqueue(lambda: function(*plain))


def from_dlpack(source):
    capsule = source.__dlpack__(stream=current_stream().ptr or 1) if hasattr(source, "__dlpack__") else source
    device = _device_in(capsule)[1]
    _device_in(capsule)[:] = 1, 0
    producer = type("Producer", (), {"__dlpack__": lambda self, **_: capsule})()  # NumPy 2.0 asks the class
    raw = np.from_dlpack(producer)
    return _over(raw, raw, device)


def asarray(source):
    if not hasattr(source, "__cuda_array_interface__"):
        result = ndarray(source.shape, source.dtype)
        result[...] = source.copy()
        return result
    interface = source.__cuda_array_interface__
    if interface["stream"] is not None:
        streams.by_pointer(interface["stream"]).synchronize()
    raw = _raw(interface["data"][0], interface["shape"], np.dtype(interface["typestr"]), interface["strides"])
    return _over(raw, source, memory.block_at(raw.ctypes.data).device)


def matmul(left, right, out):
    assert left.dtype == right.dtype == out.dtype
    streams.use_library("cublas")
    _later(np.matmul, left, right, out)


def _sorter(function, dtype):
    def run(x, axis):
        result = ndarray(x.shape, dtype or x.dtype)
        _later(lambda y, x: np.copyto(y, function(x, axis, kind="stable")), result, x)
        return result

    return run


sort, argsort = _sorter(np.sort, None), _sorter(np.argsort, np.int64)


def _solver(function):
    def run(*arguments, **options):
        streams.use_library("cusolver")
        found = function(*[x.get() if isinstance(x, ndarray) else x for x in arguments], **options)
        return tuple(map(asarray, found)) if isinstance(found, tuple) else asarray(found)

    return run


def _slogdet(a):
    streams.use_library("cublas")
    results = [ndarray(a.shape[:-2], a.dtype) for _ in range(2)]
    for part, result in enumerate(results):
        _later(lambda y, a, part=part: np.copyto(y, np.linalg.slogdet(a)[part]), result, a)
    return results


_SOLVERS = "cholesky", "solve", "eigh", "qr", "svd"
linalg = SimpleNamespace(**{name: _solver(getattr(np.linalg, name)) for name in _SOLVERS}, slogdet=_slogdet)

cuda = SimpleNamespace(
    cublas=streams.library,
    cusolver=streams.library,
    Device=streams.Device,
    Event=streams.Event,
    get_elapsed_time=streams.get_elapsed_time,
    Stream=streams.Stream,
    get_current_stream=current_stream,
    MemoryPool=memory.MemoryPool,
    MemoryPointer=memory.MemoryPointer,
    UnownedMemory=memory.UnownedMemory,
    memory=memory,
    runtime=SimpleNamespace(
        CUDARuntimeError=streams.CUDARuntimeError,
        getDevice=streams.current_device,
        getDeviceCount=streams.device_count,
        memGetInfo=memory.info,
        memcpyAsync=memory.copy,
        memcpyDefault=4,
        memcpyPeerAsync=memory.copy_between,
        pointerGetAttributes=memory.block_at,
    ),
)
