"""Drops dead effects, and gathers elementwise ones into groups that each run as one tile program.

One group is open for each shape. Open groups never depend on each other, so they may close in any order. An effect
that conflicts with an open group closes it first, unless it belongs there and touches the very same elements: within a
group, each element then sees the effects in program order.

Shapes and windows are compared and never hashed, since hashing would fix the value of each Unknown in them.
"""

from __future__ import annotations

from collections.abc import Sequence

from engine._core.plan import MAX_REGISTERS, Instruction, TileProgram
from engine._ops.loops import Loop
from engine._ops.shapes import Shape
from engine._ops.tracing.epilogues import absorb_epilogues
from engine._ops.tracing.record import Elementwise, KernelCall
from engine._ops.tracing.value import Buffer, Value

# Which elements an effect touches: (buffer, offset, strides over the group's shape, item size).
Window = tuple[Buffer, int, Shape, int]


def _window(value: Value, shape: Shape) -> Window:
    return value.buffer, value.offset, value.strides_over(shape), value.dtype.itemsize


class Group:
    """Elementwise effects over one shape."""

    __slots__ = ("effects", "registers", "shape", "uses", "windows", "written")

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.effects: list[tuple[Loop, list[Window], Window]] = []
        self.windows: dict[Buffer, Window | None] = {}  # None: read through several windows
        self.written: set[Buffer] = set()
        self.uses: dict[Buffer, int] = {}
        self.registers = 0  # never fewer than the program will have

    def admits(self, reads: list[Window], target: Window) -> bool:
        """Whether the registers suffice, and each buffer that is written is seen through one window only."""
        registers = self.registers + 1
        for window in reads:
            buffer = window[0]
            if self.windows.get(buffer) != window:
                if buffer in self.written:
                    return False
                registers += buffer.weight or 1
        return registers <= MAX_REGISTERS and self.windows.get(target[0], target) == target

    def add(self, loop: Loop, reads: list[Window], target: Window) -> None:
        windows, uses = self.windows, self.uses
        self.effects.append((loop, reads, target))
        self.registers += 1
        for window in reads:
            buffer = window[0]
            if windows.get(buffer) != window:
                windows[buffer] = None if buffer in windows else window
                self.registers += buffer.weight or 1
            uses[buffer] = uses.get(buffer, 0) + 1
        buffer = target[0]
        windows[buffer] = target
        uses[buffer] = uses.get(buffer, 0) + 1
        self.written.add(buffer)

    def program(self, memory: Sequence[Window] = ()) -> tuple[TileProgram, list[Window]]:
        """The tile program, and the windows that its first registers are bound to, which start with `memory`."""
        builder = _ProgramBuilder(memory)
        for loop, reads, target in self.effects:
            buffer = target[0]
            # A buffer that only this group uses needs no memory: it lives in a register.
            private = buffer.slot is None and not buffer.weight and self.uses[buffer] == buffer.uses
            builder.add(loop, reads, target, private)
        return builder.finish()


class _ProgramBuilder:
    """Registers are (class, index) pairs until the size of each class is known."""

    MEMORY, CONSTANT, TEMPORARY = range(3)

    def __init__(self, memory: Sequence[Window]) -> None:
        self.memory = list(memory)
        self.constants: list[Buffer] = []
        self.temporaries: list[int] = []
        self.registers = [(window, (self.MEMORY, index)) for index, window in enumerate(memory)]
        self.scalars = {window[0]: register for window, register in self.registers if window[0].weight}
        self.instructions: list[tuple[Loop, list[tuple[int, int]]]] = []
        self.cost = 0.0

    def add(self, loop: Loop, reads: list[Window], target: Window, private: bool) -> None:
        registers = [self.scalar(w[0], len(w[2])) if w[0].weight else self.bound(w) for w in reads]
        if private:
            result = self.temporary(target[3])
            self.registers.append((target, result))
        else:
            result = self.bound(target)
            last = self.instructions[-1][1] if self.instructions else None
            if loop.copies and last and last[-1] == registers[0] and last[-1][0] == self.TEMPORARY:
                source = reads[0][0]
                if source.uses == 2 and not source.weight:  # written and copied, no more: write straight to the target
                    self.temporaries.pop()
                    last[-1] = result
                    return
        registers.append(result)
        self.instructions.append((loop, registers))
        self.cost += loop.cost

    def bound(self, window: Window) -> tuple[int, int]:
        for other, register in reversed(self.registers):
            if other == window:
                return register
        self.registers.append((window, (self.MEMORY, len(self.memory))))
        self.memory.append(window)
        return self.registers[-1][1]

    def temporary(self, itemsize: int) -> tuple[int, int]:
        self.temporaries.append(itemsize)
        return self.TEMPORARY, len(self.temporaries) - 1

    def scalar(self, buffer: Buffer, ndim: int) -> tuple[int, int]:
        register = self.scalars.get(buffer)
        if register is None:
            if buffer.formula is not None:
                registers = [self.scalar(value.buffer, ndim) for value in buffer.formula.reads]
                register = self.temporary(buffer.nbytes)
                self.instructions.append((buffer.formula.loop, [*registers, register]))
            elif buffer.data is not None:
                register = (self.CONSTANT, len(self.constants))
                self.constants.append(buffer)
            else:
                register = self.bound((buffer, 0, (0,) * ndim, buffer.nbytes))
            self.scalars[buffer] = register
        return register

    def finish(self) -> tuple[TileProgram, list[Window]]:
        memory, constants = self.memory, self.constants
        first = (0, len(memory), len(memory) + len(constants))
        itemsizes = [window[3] for window in memory] + [buffer.nbytes for buffer in constants] + self.temporaries
        instructions = [
            Instruction(loop.address, loop.extra, [first[kind] + index for kind, index in registers])
            for loop, registers in self.instructions
        ]
        data = [buffer.data for buffer in constants if buffer.data is not None]
        return TileProgram(itemsizes, data, instructions, self.cost), memory


def live_effects(effects: list[Elementwise | KernelCall]) -> list[Elementwise | KernelCall]:
    """The effects that reach an operand or an output. Counts each buffer's uses."""
    live = []
    for effect in reversed(effects):
        if isinstance(effect, Elementwise):
            buffer = effect.target.buffer
            if not buffer.uses and buffer.slot is None:
                continue
            buffer.uses += 1
            for value in effect.reads:
                if value.buffer.formula is None:
                    value.buffer.uses += 1
        elif any(value.buffer.uses or value.buffer.slot is not None for value in effect.writes):
            for value in (*effect.reads, *effect.writes):
                value.buffer.uses += 1
        else:
            continue
        live.append(effect)
    live.reverse()
    return live


def schedule(effects: list[Elementwise | KernelCall]) -> list[Group | KernelCall]:
    """The steps that have the same outcome as `effects`, in order."""
    steps: list[Group | KernelCall] = []
    groups: list[Group] = []

    def close_conflicts(reads: Sequence[Value], writes: Sequence[Value], but: Group | None) -> None:
        for group in list(groups):
            if group is not but and (
                any(value.buffer in group.written for value in reads)
                or any(value.buffer in group.windows for value in writes)
            ):
                groups.remove(group)
                steps.append(group)

    for effect in absorb_epilogues(live_effects(effects)):
        if isinstance(effect, KernelCall):
            if groups:
                close_conflicts(effect.reads, effect.writes, None)
            steps.append(effect)
            continue
        shape = effect.target.shape
        reads, target = [_window(value, shape) for value in effect.reads], _window(effect.target, shape)
        group = next((each for each in groups if each.shape == shape), None)
        if len(groups) > (group is not None):
            close_conflicts(effect.reads, (effect.target,), group)
        if group is None or not group.admits(reads, target):
            if group is not None:
                groups.remove(group)
                steps.append(group)
            groups.append(group := Group(shape))
        group.add(effect.loop, reads, target)
    steps.extend(groups)
    return steps
