"""Devices."""

from __future__ import annotations

from engine._runtime.context import Context, current_context

__all__ = ["Context", "cpu", "cpu_pinned", "current_context", "gpu", "num_gpus"]


def cpu(device_id: int = 0) -> Context:
    """A CPU context. All share memory and cores, but by default each has its own queue of ready tasks."""
    return Context("cpu", device_id)


def cpu_pinned(device_id: int = 0) -> Context:
    """CPU memory for copies to a GPU."""
    return Context("cpu_pinned", device_id)


def gpu(device_id: int = 0) -> Context:
    """A GPU context. Naming one always works; putting an array on one needs the device."""
    return Context("gpu", device_id)


def num_gpus() -> int:
    """How many GPUs arrays can be put on: none, as this version has no GPU backend."""
    return 0
