"""A plan on one device: binds a task's operands to memory, and gives the compute lane its steps or its graphs."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np

from engine._core.plan import Place, Plan
from engine._gpu import copies, cuda
from engine._gpu.cells import acquire, checks_of, publish
from engine._gpu.checks import ENTRY_BYTES, Check, raise_failure
from engine._gpu.devices import Device
from engine._gpu.elementwise import kernel_for
from engine._gpu.lanes import this_thread
from engine._gpu.launches import Launch
from engine._gpu.source import Kernel
from engine._gpu.steps import Tiles
from engine._runtime import timeline
from engine._runtime.errors import KernelError

# A graph costs two launches, one of them to fill its table. It is captured once a plan has shown that it repeats.
_FEWEST_CAPTURED = 4
_RUNS_BEFORE_CAPTURE = 2
_RUNS_BEFORE_RETRY = 100
_TABLE_PIECE = 64  # slots that one launch writes
_BRIEF_BYTES = 8 << 20  # a GPU passes over this much in about the time that the host takes to launch a few kernels


class Routine:
    """Slots are the plan's, and then two more: the table of all slots, and the words of the task's Check.

    `sizes` has the bytes of each operand and output, or None for a scalar and for a view.
    """

    def __init__(self, name: str, device: Device, plan: Plan, inputs: int, sizes: Sequence[int | None]) -> None:
        self._name, self._device, self._sizes, self._inputs = name, device, sizes, inputs
        self._lane, self._current_device = device.compute, cuda.cupy.cuda.runtime.getDevice
        self._only_lane = [self._lane]
        arrays = [slot for slot, size in enumerate(sizes) if size is not None]
        self._reads = [slot for slot in arrays if slot < inputs]
        self._writes = [slot for slot in arrays if slot >= inputs or slot in plan.updated]
        self._arena, self._constants = plan.arena, np.frombuffer(plan.constants, np.uint8)
        self._constants_block: list[Any] = []
        self._messages: list[str] = []
        self._needs_table = False
        scalars = set(range(inputs)) - set(arrays)
        steps = [self._prepared(step, scalars) for step in plan.steps]
        # Runs of launches, and between them single steps of other kinds.
        self._parts: list[Any] = []
        for launches, run in groupby(steps, lambda step: isinstance(step, Launch)):
            members = list(run)
            self._parts += [members] if launches else members
        self._capturable = any(map(_is_worth_capturing, self._parts))
        self._runs = 0
        self._idle: list[tuple[Any, list[Any]]] = []  # tables with their graphs. A task takes one for itself.
        launches_only = all(isinstance(step, Launch) for step in steps) and not self._messages
        self.is_brief = launches_only and plan.arena + sum(filter(None, sizes)) <= _BRIEF_BYTES
        bare = len(steps) == 1 and not (plan.arena or plan.constants or self._needs_table)
        self._sole_launch = steps[0] if launches_only and bare else None

    def _prepared(self, step: Any, scalars: Collection[int]) -> Any:
        if isinstance(step, Tiles):
            return Launch(kernel_for(*step, scalars), [each.place for each in step.memory], self._device)
        table = len(self._sizes) + 2
        # Only elementwise kernels take scalars by value. The others find them in the table.
        places = [Place(table, 8 * place.slot) if place.slot in scalars else place for place in step.operands]
        self._needs_table |= places != list(step.operands)
        if not isinstance(step.kernel, Kernel):
            return step.kernel, places
        if step.kernel.messages:
            places.append(Place(table + 1, ENTRY_BYTES * len(self._messages)))
            self._messages += step.kernel.messages
        return Launch(step.kernel, places, self._device)

    def run_briefly(self, operands: Sequence[Any], overlapping: Collection[int]) -> None:
        """`run` for little work, whose cost is the host's. Cells that only the compute lane uses need no events."""
        device, lane = self._device, self._lane
        if overlapping or timeline.wants_streams:
            return self.run(operands, overlapping)
        if not this_thread.is_bound or self._current_device() != device.number:
            with lane:
                return self.run_briefly(operands, overlapping)
        if device.dead:
            device.sweep()
        slots = []
        for operand in operands:
            if type(operand) is tuple:
                cell, offset = operand
                written, readers, blocks = cell.written, cell.readers, cell.blocks
                if not readers:
                    readers.append(lane)
                if readers != self._only_lane or cell.shared or cell.checks or (written and written.lane is not lane):
                    return self.run(operands, overlapping)
                if not blocks:
                    try:
                        blocks.append(lane.pool.malloc(cell.nbytes))
                    except MemoryError:
                        return self.run(operands, overlapping)
                operand = blocks[0].ptr + offset
            slots.append(operand)
        try:
            if self._sole_launch:
                self._sole_launch.run(slots, operands)
            else:
                self._enqueue(slots, (), None)
        finally:
            mark = lane.open or lane.reopen()
            for slot in self._writes:
                operands[slot][0].written = mark

    def run(self, operands: Sequence[Any], overlapping: Collection[int]) -> None:
        reads = [operands[slot][0] for slot in self._reads]
        writes = [operands[slot][0] for slot in self._writes]
        sources = reads[:]
        for slot, cell in zip(self._writes, writes, strict=True):
            if self._sizes[slot] != cell.nbytes:
                sources.append(cell)
            if cell.shared:  # two cells may lie over the same foreign memory
                aliased = [slot for slot in self._reads if slot not in self._writes and operands[slot][0].shared]
                overlapping = {*overlapping, *aliased}
        with self._lane as lane:
            if lane.open:
                lane.record()  # so that readers of brief work need not wait for this
            lane.backlog.flush()  # another thread may have closed that mark, and not have flushed yet
            slots = [x if type(x) is int else x[0].address(lane) + x[1] for x in operands]
            causes, check = checks_of(sources), None
            skipped = bool(causes and causes[0].failure)
            if self._messages and not skipped:
                lane.let_go()
                check = Check(self._name, self._messages, causes)
            acquire(lane, reads, writes)
            try:
                if not skipped:
                    lane.stopwatch.run(self._name, self._enqueue, slots, overlapping, check)
            except KernelError:  # a library has waited for the device, and found fault with its input
                raise_failure([*causes, check] if check else causes)
                raise
            finally:
                publish(lane, reads, writes, causes, check)

    def _enqueue(self, slots: list[int], overlapping: Collection[int], check: Check | None) -> None:
        device, lane = self._device, self._lane
        blocks = []  # the pool may have them back once the steps are in the stream, since their next user follows there
        for slot in overlapping:
            blocks.append(device.allocate(lane, nbytes := self._sizes[slot] or 0))
            copies.copy(lane, blocks[-1].ptr, slots[slot], nbytes)
            slots[slot] = blocks[-1].ptr
        arena = device.allocate(lane, self._arena) if self._arena else None
        slots += [arena.ptr if arena else 0, self._constants_address(), 0, check.address if check else 0]

        replay = self._take_replay()
        table, graphs = replay or (device.allocate(lane, 8 * len(slots)) if self._needs_table else None, None)
        try:
            if table is not None:
                slots[-2] = table.ptr
                _fill_table(device, table.ptr, slots)
            for position, part in enumerate(self._parts):
                graph = graphs and graphs[position]
                if type(part) is list and not graph:
                    for launch in part:
                        launch.run(slots)
                    continue
                lane.backlog.flush()
                if graph:
                    graph.launch(lane.stream)
                else:
                    part[0].run(device, [slots[slot] + offset for slot, offset in part[1]])
        finally:
            lane.backlog.flush()  # before the pool has the blocks back, which it may free
            if replay:
                self._idle.append(replay)
        self._runs += 1

    def _constants_address(self) -> int:
        if not self._constants.size:
            return 0
        if not self._constants_block:
            block = self._device.allocate(self._lane, self._constants.size)
            copies.send(self._lane, block.ptr, self._constants)
            self._constants_block.append(block)
        return self._constants_block[0].ptr

    def _take_replay(self) -> tuple[Any, list[Any]] | None:
        # By now every kernel has been compiled and loaded, which must not happen during a capture.
        if not self._capturable or self._runs < _RUNS_BEFORE_CAPTURE:
            return None
        with suppress(IndexError):
            return self._idle.pop()
        table = self._device.allocate(self._lane, 8 * (len(self._sizes) + 4))
        try:
            return table, [_is_worth_capturing(part) and _captured(part, table.ptr) for part in self._parts]
        except RuntimeError:  # CUDA ends every capture when any thread synchronizes the whole device
            self._runs = -_RUNS_BEFORE_RETRY
            return None


def _is_worth_capturing(part: Any) -> bool:
    return type(part) is list and len(part) >= _FEWEST_CAPTURED


def _captured(launches: Sequence[Launch], table: int) -> Any:
    # A stream of its own, so that the work of other tasks is not caught in it.
    stream = cuda.cupy.cuda.Stream(non_blocking=True)
    backlog = cuda.backlog_of(stream)
    stream.begin_capture()
    try:
        for launch in launches:
            launch.run_through(table, backlog)
        backlog.flush()
    finally:
        graph = stream.end_capture()
    return graph


@cache
def _table_writer(device: Device, length: int) -> Launch:
    places = {"words": "i64*", **{f"w{i}": "i64" for i in range(length)}}
    kernel = Kernel("table", " ".join(f"words[{i}] = w{i};" for i in range(length)), places, {}, 1)
    return Launch(kernel, [Place(slot) for slot in range(length + 1)], device)


def _fill_table(device: Device, table: int, slots: Sequence[int]) -> None:
    """A launch takes its arguments at once, so unlike a copy this needs no memory that outlives the task."""
    for start in range(0, len(slots), _TABLE_PIECE):
        piece = slots[start : start + _TABLE_PIECE]
        _table_writer(device, len(piece)).run([table + 8 * start, *piece])
