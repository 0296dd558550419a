"""The memory of one buffer on a device, and the rules that order streams around it.

The scheduler runs the tasks that share a buffer in program order, but a task only gives a stream its work. Between
`acquire` and `publish` it may use its cells on its lane, and the device then keeps the scheduler's order.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from engine._gpu.checks import Check, inherited
from engine._gpu.lanes import Lane, Mark

if TYPE_CHECKING:
    from engine._gpu.devices import Device


class Cell:
    __slots__ = ("__weakref__", "blocks", "checks", "device", "nbytes", "readers", "shared", "written")

    def __init__(self, device: Device, nbytes: int) -> None:
        self.device, self.nbytes = device, nbytes
        # Empty until first used. Two readers of a cell that nobody wrote may both add one; the first counts.
        self.blocks: list[Any] = []
        self.written: Mark | None = None
        self.readers: list[Lane] = []  # since then. A set would double the size of a cell.
        self.checks: tuple[Check, ...] = ()
        self.shared = False  # another library can reach the memory

    def address(self, lane: Lane) -> int:
        """Allocates on first use. The lane's device must be current."""
        if not self.blocks:
            block = self.device.allocate(lane, self.nbytes)
            self.readers.append(lane)  # the block's last owner may still be at work there
            self.blocks.append(block)
            if lane is not self.device.compute:
                self.device.guard(self)
        return self.blocks[0].ptr


Span = tuple[Cell, int]  # and an offset in it


def acquire(lane: Lane, reads: Sequence[Cell], writes: Sequence[Cell]) -> None:
    for cell in (*reads, *writes):
        if cell.shared:
            lane.follow(cell.device.outside.end())
        written = cell.written
        if written is not None and written.lane is not lane:
            lane.follow(written)
    for cell in writes:
        for reader in tuple(cell.readers):
            if reader is not lane:
                lane.follow(reader.end())


def checks_of(sources: Sequence[Cell]) -> tuple[Check, ...]:
    """What a result inherits. Its sources are all the cells that its task uses, but for those that it only fills."""
    found: list[Check] = []
    for cell in sources:
        if cell.checks:
            cell.checks = inherited(cell.checks)
            found += cell.checks
    return inherited(found) if found else ()


def publish(
    lane: Lane, reads: Sequence[Cell], writes: Sequence[Cell], passed_on: tuple[Check, ...], check: Check | None = None
) -> Mark:
    mark = lane.record()
    if check is not None:
        check.mark = mark
        lane.hold(check, check.close)
        passed_on += (check,)
    shared = False
    for cell in reads:
        if lane not in cell.readers:
            cell.readers.append(lane)
        shared |= cell.shared
        if lane is cell.device.compute and cell.written is not None and cell.written.lane is not lane:
            cell.written = mark  # which follows it, and spares the next reader an event
    for cell in writes:
        cell.written, cell.checks = mark, passed_on
        cell.readers.clear()
        shared |= cell.shared
    if shared:
        mark.event.synchronize()
    return mark


def wait(cell: Cell, readers_too: bool) -> None:
    """Block until the device has done what it was given for this cell."""
    if cell.written is not None:
        cell.written.event.synchronize()
    for reader in list(cell.readers) if readers_too else ():
        reader.end().event.synchronize()
