"""Turns scheduled steps into a plan: gives each buffer an address, and works out which operands may alias."""

from __future__ import annotations

from bisect import insort
from collections.abc import Sequence
from typing import Any

from engine._core.handles import Kind
from engine._core.plan import MAX_DIMENSIONS, MAX_REGISTERS, FlatPlan, Output, Place, Plan, Step, Strided
from engine._core.tiles import strided_step
from engine._ops.tracing.fusion import Group, schedule
from engine._ops.tracing.record import KernelCall, Trace, assign, empty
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
    programs = [step.program() if isinstance(step, Group) else None for step in steps]
    touched = [
        [window[0] for window in program[1]] if program else [v.buffer for v in (*step.reads, *step.writes)]  # type: ignore[union-attr]
        for step, program in zip(steps, programs, strict=True)
    ]
    layout = _Layout(touched, operands + len(outputs))
    lowered = []
    for step, program in zip(steps, programs, strict=True):
        if isinstance(step, KernelCall):
            places = [layout.place(value.buffer, value.offset) for value in (*step.reads, *step.writes)]
            lowered.append(Step(step.kernel, places, *step.settings))
        elif program is not None:
            if len(step.shape) > MAX_DIMENSIONS:
                raise ValueError(f"an array may have {MAX_DIMENSIONS} dimensions at most, not {len(step.shape)}")
            memory = [Strided(layout.place(buffer, offset), strides) for buffer, offset, strides, _ in program[1]]
            lowered.append(strided_step(program[0], step.shape, memory))
    return Plan(outputs, lowered, *_aliasing(steps, inputs, operands), layout.arena, bytes(layout.constants))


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
        self.constants = bytearray()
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
                    self._starts[buffer] = arena_slot + 1, len(self.constants)
                    self.constants += buffer.data + bytes(-len(buffer.data) % 8)
                    continue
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
            return Place(buffer.slot, offset)
        slot, start = self._starts[buffer]
        return Place(slot, start + offset)


def _aliasing(steps: Steps, inputs: int, operands: int) -> tuple[list[int], Sequence[int]]:
    """The inputs that are changed, and those that may be the very memory of a written operand.

    An input may be, if each of its elements is last used before any other operand's write could reach it.
    """
    written: dict[int, None] = {}
    clobbered: set[int] = set()
    for step in steps:
        accesses: list[tuple[list[tuple[Any, ...]], list[tuple[Any, ...]]]]
        if isinstance(step, Group):
            accesses = [(reads, [target]) for _, reads, target in step.effects]
        else:  # a kernel's accesses have no known pattern: give each a different one
            accesses = [([(v.buffer, object()) for v in step.reads], [(v.buffer, object()) for v in step.writes])]
        writes_here = [w for _, writes in accesses for w in writes if w[0].slot is not None and w[0].slot < operands]
        if not writes_here and not written:
            continue
        for reads, writes in accesses:
            for window in (*reads, *writes):
                slot = window[0].slot
                if slot is not None and slot < inputs and not window[0].weight:
                    too_late = len(written) > (slot in written)
                    if too_late or any(w[0].slot != slot and w[1:] != window[1:] for w in writes_here):
                        clobbered.add(slot)
            for window in writes:
                if window[0].slot is not None and window[0].slot < operands:
                    written[window[0].slot] = None
    return [slot for slot in written if slot < inputs], [slot for slot in range(inputs) if slot not in clobbered]
