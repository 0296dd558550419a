"""`context`, under MXNet 2's names."""

from engine.context import Context as Device
from engine.context import cpu, cpu_pinned, gpu, gpu_memory_info, num_gpus
from engine.context import current_context as current_device

__all__ = ["Device", "cpu", "cpu_pinned", "current_device", "gpu", "gpu_memory_info", "num_gpus"]
