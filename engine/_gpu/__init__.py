"""The GPU backend, on CuPy. The rest of the engine reaches it through `engine._runtime.gpus`. See docs/gpu.md."""

from engine._gpu import exchange, forms
from engine._gpu.cuda import count
from engine._gpu.devices import device, empty_cache
from engine._gpu.planning import plan
from engine._gpu.staging import from_host, pinned_allocator, run_on_host, to_host

__all__ = [
    "count",
    "device",
    "empty_cache",
    "exchange",
    "forms",
    "from_host",
    "pinned_allocator",
    "plan",
    "run_on_host",
    "to_host",
]
