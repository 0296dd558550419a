"""Devices."""

from __future__ import annotations

from engine._runtime import gpus
from engine._runtime.context import Context, current_context

__all__ = ["Context", "cpu", "cpu_pinned", "current_context", "gpu", "gpu_memory_info", "num_gpus"]


def cpu(device_id: int = 0) -> Context:
    """A CPU context. All share memory and cores, but by default each has its own queue of ready tasks."""
    return Context("cpu", device_id)


def cpu_pinned(device_id: int = 0) -> Context:
    """Main memory that a GPU copies to and from directly. With no GPU, it is ordinary memory."""
    return Context("cpu_pinned", device_id)


def gpu(device_id: int = 0) -> Context:
    """A GPU context. Naming one always works; putting an array on one needs the device."""
    return Context("gpu", device_id)


def num_gpus() -> int:
    """How many GPUs arrays can be put on: 0 without CuPy or a driver, and in a child forked after CUDA started."""
    return gpus.backend().count()


def gpu_memory_info(device_id: int = 0) -> tuple[int, int]:
    """The free and the total bytes of a GPU's memory. What the pool keeps for reuse is not free."""
    return gpus.backend().device(gpu(device_id).device_id).memory_info()
