from collections.abc import Sequence

from engine._core.plan import Step, Strided, TileProgram

def strided_step(program: TileProgram, shape: Sequence[int], memory: Sequence[Strided]) -> Step:
    """The step that runs `program` over `shape`, with `memory` as its first registers.

    Axes are merged here, and operands with awkward strides are gathered and scattered a tile at a time.
    """
