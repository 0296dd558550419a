"""Turns scheduled steps into a plan: gives each buffer an address, and works out which operands may alias."""

from __future__ import annotations

from bisect import insort
from collections.abc import Sequence
from typing import Any

from engine._core.handles import Kind
from engine._core.plan import MAX_DIMENSIONS, MAX_REGISTERS, FlatPlan, Output, Place, Plan, Step, Strided
from engine._core.strided import strided_step
from engine._ops.tracing.fusion import Group, schedule
from engine._ops.tracing.record import KernelCall, Trace, assign, empty
from engine._ops.tracing.unknowns import deferred
from engine._ops.tracing.value import Buffer, Value

_ALIGNMENT = 64

Steps = list[Group | KernelCall]


def deliver(value: Value, slot: int) -> Value:
    """Arrange that `value` ends up in `slot`: by having its producer write there if possible, or else by a copy."""
    buffer = value.buffer
    movable = buffer.slot is None and buffer.data is None and not buffer.weight
    if movable and buffer.nbytes == value.size * value.dtype.itemsize and value.is_contiguous:
        buffer.slot = slot
        return value
    target = empty(value.shape, value.dtype, slot)
    assign(target, value)
    return target


def lower(trace: Trace, inputs: int, operands: int, outputs: Sequence[Output]) -> Plan:
    """The plan for a trace whose results have been delivered. `operands` counts the inputs and the `out` arrays."""
    steps = schedule(trace.effects)
    programs: list[Any] = [step.program() if isinstance(step, Group) else None for step in steps]
    touched = [
        [x.buffer for x in (*step.reads, *step.writes)] if isinstance(step, KernelCall) else [w[0] for w in program[1]]
        for step, program in zip(steps, programs, strict=True)
    ]
    layout = _Layout(touched, operands + len(outputs))
    lowered, tiled = [], strided_step if trace.forms is None else trace.forms.strided_step
    for step, program in zip(steps, programs, strict=True):
        if isinstance(step, KernelCall):
            places = [layout.place(value.buffer, value.offset) for value in (*step.reads, *step.writes)]
            lowered.append(Step(step.kernel, places, *step.settings))
        else:
            if len(step.shape) > MAX_DIMENSIONS:
                raise ValueError(f"an array may have {MAX_DIMENSIONS} dimensions at most, not {len(step.shape)}")
            memory = [Strided(layout.place(buffer, offset), strides) for buffer, offset, strides, _ in program[1]]
            lowered.append(deferred(tiled, program[0], step.shape, memory))
    updated, may_alias = _aliasing(steps, inputs, operands)
    return Plan(outputs, lowered, updated, may_alias, layout.arena, deferred(b"".join, layout.constants))


def lower_flat(
    trace: Trace, inputs: int, operands: Sequence[Value], results: Sequence[Value], kinds: Sequence[Kind]
) -> FlatPlan | None:
    """The plan for any one shape, if the trace is a single pass over whole `operands` and new `results`."""
    steps = schedule(trace.effects)
    if len(steps) != 1 or not isinstance(steps[0], Group):
        return None
    shape = steps[0].shape
    slots = [(v.buffer, 0, v.strides_over(shape), v.dtype.itemsize) for v in (*operands, *results)]
    program, memory = steps[0].program(slots)
    if len(memory) > len(slots) or len(program.itemsizes) > MAX_REGISTERS:
        return None
    return FlatPlan(kinds, program, *_aliasing(steps, inputs, len(operands)))


class _Layout:
    """Addresses. Arena buffers whose lives do not overlap share memory."""

    def __init__(self, touched: list[list[Buffer]], arena_slot: int) -> None:
        self.arena = 0
        self.constants: list[bytes] = []
        filled = 0
        self._starts: dict[Buffer, tuple[int, int]] = {}
        last_step = {buffer: step for step, buffers in enumerate(touched) for buffer in buffers if buffer.slot is None}
        if not last_step:
            return
        taken: list[tuple[int, int, int]] = []  # (start, end, last step), by address
        for step, buffers in enumerate(touched):
            taken = [block for block in taken if block[2] >= step]
            for buffer in buffers:
                if buffer.slot is not None or buffer in self._starts:
                    continue
                if buffer.data is not None:
                    self._starts[buffer] = arena_slot + 1, filled
                    self.constants += buffer.data, bytes(-buffer.nbytes % 8)
                    filled += buffer.nbytes + -buffer.nbytes % 8
                    continue
                # The first gap that is wide enough, or else the end.
                size, start = buffer.nbytes + -buffer.nbytes % _ALIGNMENT, 0
                for begin, end, _ in taken:
                    if begin - start >= size:
                        break
                    start = max(start, end)
                insort(taken, (start, start + size, last_step[buffer]))
                self._starts[buffer] = arena_slot, start
                self.arena = max(self.arena, start + size)

    def place(self, buffer: Buffer, offset: int) -> Place:
        if buffer.slot is not None:
            return Place(buffer.slot, buffer.base + offset)
        slot, start = self._starts[buffer]
        return Place(slot, start + offset)


def _aliasing(steps: Steps, inputs: int, operands: int) -> tuple[list[int], Sequence[int]]:
    """The inputs that are changed, and those that may be the very memory of a written operand.

    An input may be, if each of its elements is last used before any other operand's write could reach it.
    """
    written: set[int] = set()
    clobbered: set[int] = set()
    for step in steps:
        targets = step.written if isinstance(step, Group) else [value.buffer for value in step.writes]
        changed = {buffer.slot for buffer in targets if buffer.slot is not None and buffer.slot < operands}
        if not changed and not written:
            continue
        accesses = _accesses(step)
        changes = [window for _, writes in accesses for window in writes if window[0].slot in changed]
        for reads, writes in accesses:
            for buffer, *pattern in (*reads, *writes):
                slot = buffer.slot
                if slot is not None and slot < inputs and not buffer.weight:
                    too_late = len(written) > (slot in written)
                    if too_late or any(other.slot != slot and own != pattern for other, *own in changes):
                        clobbered.add(slot)
            written.update(changed.intersection([window[0].slot for window in writes]))
    return [slot for slot in written if slot < inputs], [slot for slot in range(inputs) if slot not in clobbered]


def _accesses(step: Group | KernelCall) -> list[tuple[Sequence[Any], Sequence[Any]]]:
    """The windows that a step reads and writes, in order. A kernel's are unknown, so each is unlike any other."""
    if isinstance(step, Group):
        return [(reads, [target]) for _, reads, target in step.effects]
    return [([(x.buffer, object()) for x in step.reads], [(y.buffer, object()) for y in step.writes])]
