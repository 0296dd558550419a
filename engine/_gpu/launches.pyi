from collections.abc import Sequence

from engine._core.plan import Place
from engine._gpu.devices import Device
from engine._gpu.source import Kernel

OFFSET_BITS: int
THREADS: int

class Backlog:
    def __init__(self, launch_kernel: int, stream: int) -> None: ...
    def flush(self) -> None: ...

class Launch:
    def __init__(self, kernel: Kernel, places: Sequence[Place], device: Device) -> None: ...
    def run(self, slots: list[int], kept: object = None) -> None: ...
    def run_through(self, table: int, backlog: Backlog) -> None: ...
