"""A GPU: its lanes, its memory, and the jobs with which the host waits for it."""

from __future__ import annotations

import contextvars
import os
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from numpy.typing import NDArray

from engine._gpu import cells, checks, copies, cuda
from engine._gpu.cells import Cell
from engine._gpu.lanes import Lane
from engine._runtime import gpus
from engine._runtime.frontend import abi
from engine._runtime.jobs import Job
from engine._runtime.pushing import push_job
from engine._runtime.waiting import block

_Result = TypeVar("_Result")


class Device:
    """A freed block goes straight back to the pool of the lane that allocated it. So a block that other streams use is
    held until they are done: by `Lane.hold` for a copy, and by `guard` for all that may follow.
    """

    def __init__(self, number: int) -> None:
        api = cuda.cupy.cuda
        self.number, self.handle = number, api.Device(number)
        with self.handle:
            self.compute, self.uploads, self.downloads = [
                Lane(self.handle, api.Stream(non_blocking=True), name) for name in ("compute", "uploads", "downloads")
            ]
            self.outside = Lane(self.handle, api.Stream.null, "outside")  # where other libraries work by default
        self.new_cell = partial(Cell, self)
        self._guarded: dict[weakref.ref[Cell], list[Any]] = {}
        self.dead: deque[weakref.ref[Cell]] = deque()

    def job(self, name: str, function: Callable[..., None], *args: Any) -> Job:
        cuda.require(self.number)
        job = Job()
        job._call, job._label = (contextvars.Context(), function, args), name
        return job

    # ---- What the core asks for

    def job_to_read(self, cell: Cell, offset: int, destination: NDArray[Any]) -> Job:
        return self.job("reading an array", copies.download, (cell, offset), destination, False)

    def job_to_wait(self, cell: Cell, readers_too: bool) -> Job:
        return self.job("waiting for an array", _wait, cell, readers_too)

    # ---- Memory

    def allocate(self, lane: Lane, nbytes: int) -> Any:
        self.sweep()
        return self.with_room(lane.pool.malloc, nbytes)

    def with_room(self, function: Callable[..., _Result], *args: Any) -> _Result:
        """Call a function that allocates. If memory runs out, free all that can be freed and call it once more."""
        shortage = cuda.cupy.cuda.memory.OutOfMemoryError
        try:
            return function(*args)
        except shortage:
            pass  # its traceback would keep what the function had allocated
        self.empty_cache()
        try:
            return function(*args)
        except shortage as error:
            raise MemoryError(f"gpu({self.number}) is out of memory, even with its pool emptied: {error}") from None

    def guard(self, cell: Cell) -> None:
        """For memory that the compute lane did not allocate, or that other libraries use: outlive the cell."""
        # The callback runs no Python code, in which an interrupt could be lost.
        self._guarded[weakref.ref(cell, self.dead.append)] = cell.blocks

    def sweep(self) -> None:
        """Hold the memory of guarded cells that have died, and let go of what the lanes have got past."""
        while self.dead:
            with suppress(IndexError, KeyError):  # another thread was quicker, or the cell was guarded twice
                blocks = self._guarded.pop(self.dead.popleft())
                self.compute.hold(blocks)
                self.outside.hold(blocks)
        for lane in (self.compute, self.uploads, self.outside):
            if lane.held:
                lane.let_go()

    def finish(self) -> None:
        self.sweep()
        for lane in (self.compute, self.uploads):
            lane.finish()

    def empty_cache(self) -> None:
        for each in list(_devices.values()):  # another may be copying from this one
            each.finish()
        if self.outside.held:
            self.outside.finish()
        with self.handle:
            for pool in (self.compute.pool, self.uploads.pool, cuda.cupy.get_default_memory_pool()):
                pool.free_all_blocks()

    def memory_info(self) -> tuple[int, int]:
        with self.handle:
            return cuda.cupy.cuda.runtime.memGetInfo()


def _wait(cell: Cell, readers_too: bool) -> None:
    cells.wait(cell, readers_too)
    checks.raise_failure(cell.checks)


_devices: dict[int, Device] = {}


def device(number: int) -> Device:
    """Raises an MXNetError that says why, if it cannot be used."""
    cuda.require(number)
    if number not in _devices:
        gpus.catch_up[:] = [_catch_up]
        made = Device(number)
        if _devices.setdefault(number, made) is made:
            gpus.stopwatches.extend([lane.stopwatch for lane in (made.compute, made.uploads, made.downloads)])
    return _devices[number]


def _as_task(name: str, function: Callable[[], None], timeout: float | None) -> None:
    """CUDA's own waits can be neither interrupted nor timed out. A wait for a task can."""
    block(abi.wait_for_task, push_job(function, (), (), (), name)._ticket, None, False, timeout=timeout)


def _finish_all() -> None:
    for each in list(_devices.values()):
        each.finish()
    checks.raise_unseen()


def _catch_up(timeout: float | None) -> None:
    _as_task("waiting for the GPUs", _finish_all, timeout)


def empty_cache(number: int) -> None:
    _as_task("empty_cache", device(number).empty_cache, None)


os.register_at_fork(after_in_child=gpus.catch_up.clear)
os.register_at_fork(after_in_child=gpus.stopwatches.clear)
