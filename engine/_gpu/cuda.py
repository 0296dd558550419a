"""Finds CuPy and its devices, or says why there are none."""

from __future__ import annotations

import ctypes
import os
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine._gpu.launches import Backlog
from engine._runtime import lazy
from engine._runtime.errors import MXNetError

cupy: Any = None  # the module, once it is imported
forked = False  # from a process in which CUDA had started

_FORKED = (
    "this process was forked after CUDA had started, and CUDA cannot be used in such a child; "
    'keep its arrays on cpu(), or start it with multiprocessing\'s "spawn" method'
)


@cache
def _survey() -> tuple[int, str]:
    """How many devices there are, and the reason that there are no more."""
    global cupy
    try:
        module = lazy.load("cupy")
    except ImportError as error:
        fix = "pip install 'engine[cuda12]' or 'engine[cuda13]', to match the driver"
        return 0, f"CuPy cannot be imported ({error}); {fix}"
    try:
        cupy = module
        found = cupy.cuda.runtime.getDeviceCount()
    except module.cuda.runtime.CUDARuntimeError as error:
        cupy = None
        return 0, f"CUDA finds no device ({error}); check the driver with nvidia-smi, and CUDA_VISIBLE_DEVICES"
    return found, f"there {'is 1 GPU' if found == 1 else f'are {found} GPUs'}, numbered from 0"


def count() -> int:
    return 0 if forked else _survey()[0]


def require(number: int) -> None:
    if number >= count():
        raise MXNetError(f"cannot use gpu({number}): {_FORKED if forked else _survey()[1]}")


def backlog_of(stream: Any) -> Backlog:
    return Backlog(_launch_kernel(), stream.ptr)


@cache
def _launch_kernel() -> int:
    """CuPy has loaded the driver by now."""
    return ctypes.cast(ctypes.CDLL("libcuda.so.1").cuLaunchKernel, ctypes.c_void_p).value or 0


def pinned(nbytes: int) -> NDArray[np.uint8]:
    """Main memory that devices can reach, at the same address. It returns to its pool with the last reference."""
    return np.frombuffer(cupy.get_default_pinned_memory_pool().malloc(max(nbytes, 1)), np.uint8, nbytes)


def prepare_handles(*libraries: str) -> None:
    """Call this before CuPy uses "cublas" or "cusolver" on one of our threads.

    CuPy keeps their handles for each thread, and destroys them with it. A fork ends all other threads, so the child
    would call CUDA. The handles made here are destroyed only in the process that made them.
    """
    for name in libraries:
        library = getattr(cupy.cuda, name)
        cupy.cuda.Device()._get_handle(f"{name}_handles", library.create, partial(_destroy, library, os.getpid()))


def _destroy(library: Any, process: int, handle: int) -> None:
    if os.getpid() == process:  # threads end before any fork hook has run
        library.destroy(handle)


def _disown() -> None:
    global forked
    forked = cupy is not None


os.register_at_fork(after_in_child=_disown)
