"""Plans as Python describes them to the core.

An operator call has *operands*: its inputs, then its `out` arrays if it was given any. An input is an array (always
C-contiguous) or a Python scalar, which reaches the plan as one float64, int64 or bool whose value is not in the key.
The call returns `out` as given, or else the plan's outputs: one bare, several as a tuple, none as None.

The core trusts a plan: every address that its steps compute must lie inside a slot.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from engine._core.handles import Kind, Spec

# Limits of one TileProgram. A longer expression is cut into several steps.
MAX_REGISTERS = 48
MAX_DIMENSIONS = 32


class Place(NamedTuple):
    """An address. Slots are numbered: the operands, then the outputs, then the arena, then the constants."""

    slot: int
    offset: int = 0


class Step(NamedTuple):
    """One kernel over `extent` independent units, which the core splits across workers when the cost repays it."""

    kernel: int  # address of a Kernel (kernel.pxd)
    operands: Sequence[Place]
    params: Sequence[int] | bytes  # int64 values, or their bytes
    extent: int
    cost: float  # nanoseconds for all units on one core, roughly
    scratch: int = 0  # bytes for each thread
    uses_blas: bool = False  # BLAS is held to one thread while the plan runs
    name: str = "elementwise"  # for the profiler: the operator that it came from
    infallible: bool = False  # the kernel never returns a message


class Output(NamedTuple):
    """A new array or, given `view_of`, a view that starts `offset` bytes into that operand."""

    spec: Spec
    view_of: int | None = None
    offset: int = 0


class Plan(NamedTuple):
    """Steps for operands of exactly these specs. A plan with no steps makes its outputs and pushes nothing."""

    outputs: Sequence[Output]  # empty when the call has `out`, all of which the steps must fill
    steps: Sequence[Step]
    updated: Collection[int] = ()  # inputs that the steps change in place
    # Inputs that may be the very same memory as a written operand. Any other overlap, checked on each call, makes
    # the core give the steps a copy of the input.
    may_alias: Collection[int] = ()
    arena: int = 0  # bytes for intermediate values, 64-byte aligned
    constants: bytes = b""


class Instruction(NamedTuple):
    loop: int  # address of a Loop (kernel.pxd)
    extra: int  # its last argument
    registers: Sequence[int]  # up to three inputs, then the output


class TileProgram(NamedTuple):
    """Elementwise loops, run in order over one cache-sized tile at a time.

    Registers are numbered: those bound to memory, then the constants, then temporaries. Each temporary is assigned
    once. One that depends only on scalars and constants is computed as a single element.
    """

    itemsizes: Sequence[int]  # of every register
    constants: Sequence[bytes]
    instructions: Sequence[Instruction]
    cost: float  # nanoseconds per element on one core, roughly


class FlatPlan(NamedTuple):
    """An elementwise plan for array operands that all have one shape, whichever it is. Large ones fuse.

    The program's memory registers are the operands, then the outputs. At least one operand is an array.
    """

    outputs: Sequence[Kind]
    program: TileProgram
    updated: Collection[int] = ()
    may_alias: Collection[int] = ()


class GpuPlan(NamedTuple):
    """A call that involves a GPU. It runs as a Python task, and is the only plan whose steps may use arrays there.

    `job(operands, overlapping)` makes that task's job. It gets each operand and then each output: an array on a GPU as
    its cell and the offset in that, any other array as itself, and a scalar as its bits. `overlapping` lists the inputs
    that the job must copy before it writes anything.
    """

    outputs: Sequence[Output]
    job: Callable[[list[Any], list[int]], Any]
    updated: Collection[int] = ()
    may_alias: Collection[int] = ()


class Gpu(Protocol):
    """What the core asks of a device. A *cell* stands for one buffer's memory there; the core only keeps it alive."""

    def new_cell(self, nbytes: int) -> Any: ...

    def job_to_read(self, cell: Any, offset: int, destination: Any) -> Any:
        """One that fills an ndarray."""

    def job_to_wait(self, cell: Any, readers_too: bool) -> Any:
        """One that ends when the device has done what earlier tasks gave it."""


class Strided(NamedTuple):
    """A memory register of `engine._core.strided.strided_step`. Strides are in bytes, and may be zero or negative."""

    place: Place
    strides: Sequence[int]
