from collections.abc import Sequence

from engine._core.plan import Place
from engine._gpu.devices import Device
from engine._gpu.source import Kernel

OFFSET_BITS: int
THREADS: int

class Launch:
    def __init__(self, kernel: Kernel, places: Sequence[Place], device: Device) -> None: ...
    def run(self, slots: list[int]) -> None: ...
    def run_through(self, table: int, stream: int) -> None: ...
