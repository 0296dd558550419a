"""MXNet's `mx.npx`: the operators that NumPy lacks, for mx.np arrays, and the switches for NumPy mode."""

from typing import TYPE_CHECKING, Any

from engine._ops.spelling import export
from engine.context import Context, cpu, cpu_pinned, current_context, gpu, gpu_memory_info, num_gpus
from engine.device import Device, current_device
from engine.ndarray import waitall
from engine.numpy_extension import random, utils
from engine.numpy_extension.utils import dropout, load, nonzero, save
from engine.util import is_np_array, is_np_shape, reset_np, set_np, use_np

__all__ = [
    "Context",
    "Device",
    "cpu",
    "cpu_pinned",
    "current_context",
    "current_device",
    "dropout",
    "gpu",
    "gpu_memory_info",
    "is_np_array",
    "is_np_shape",
    "load",
    "nonzero",
    "num_gpus",
    "random",
    "reset_np",
    "save",
    "set_np",
    "use_np",
    "utils",
    "waitall",
]
export(globals(), "npx", lacking="get_cuda_compute_capability")

if TYPE_CHECKING:
    from engine._stubs.numpy_extension import *  # noqa: F403

    def __getattr__(name: str) -> Any: ...
