"""Moves elementwise arithmetic into the kernel whose result it reads, which then applies it in registers.

So a convolution takes in its bias, an inference's batch normalization, a shortcut and a ReLU, and writes once. The
results are the same bits as they would be apart. See engine/_core/kernels/stages.pxd.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cache

from engine._core.kernels.panels import MOST_STAGES, OPERANDS, OPERATIONS, STAGE_BITS
from engine._ops.dtypes import DType
from engine._ops.loops import find_loop
from engine._ops.tracing.record import Elementwise, KernelCall
from engine._ops.tracing.value import Buffer, Value

# Kernels whose first parameter lists the stages, whose last reads are the stages' operands, and which write one whole
# array that has its channels on axis 1.
TAKE_EPILOGUES: set[int] = set()


def absorb_epilogues(live: list[Elementwise | KernelCall]) -> list[Elementwise | KernelCall]:
    """The same outcome in fewer effects. Needs the counts of `live_effects`, and keeps them true."""
    if not any(isinstance(effect, KernelCall) and effect.kernel in TAKE_EPILOGUES for effect in live):
        return live
    last_read: dict[Buffer, int] = {}
    writes: dict[Buffer, list[int]] = defaultdict(list)
    for position, effect in enumerate(live):
        last_read.update({value.buffer: position for value in effect.reads})
        for value in [effect.target] if isinstance(effect, Elementwise) else effect.writes:
            writes[value.buffer].append(position)

    effects, kept = list(live), []
    for position, effect in enumerate(effects):
        if isinstance(effect, KernelCall) and effect.kernel in TAKE_EPILOGUES:
            # The kernel takes the place of its only reader, and may do so again when this loop gets there.
            buffer = effect.writes[0].buffer
            later = last_read.get(buffer, -1)
            if buffer.slot is None and buffer.uses == 2 and later > position:  # this write, and one read
                merged = _merged(effect, effects[later])
                # It then runs later, so its own inputs must not change in between.
                if merged and not any(position < at <= later for x in merged.reads[:-1] for at in writes[x.buffer]):
                    effects[later] = merged
                    continue
        kept.append(effect)
    return kept


@cache
def _operations(dtype: DType) -> dict[int, str]:
    return {find_loop(name, dtype).address: name for name in OPERATIONS}


def _merged(call: KernelCall, reader: Elementwise | KernelCall) -> KernelCall | None:
    """The call with `reader` as one more stage, if that is a stage on exactly its result."""
    result, (stages, *params), rest = call.writes[0], call.settings[0], call.settings[1:]
    if not isinstance(reader, Elementwise) or (name := _operations(result.dtype).get(reader.loop.address)) is None:
        return None
    (own, other), target = reader.reads, reader.target
    if other.buffer is result.buffer and name in ("add", "multiply"):
        own, other = other, own
    count = -(-stages.bit_length() // STAGE_BITS)
    if own.buffer is not result.buffer or count == MOST_STAGES or other.buffer in (target.buffer, result.buffer):
        return None
    if (own.offset, own.shape, own.strides) != (result.offset, result.shape, result.strides):
        return None
    if target.shape != result.shape or not target.is_contiguous or (kind := _operand_kind(other, result)) is None:
        return None
    stages |= (OPERATIONS[name] | OPERANDS[kind]) << count * STAGE_BITS
    return KernelCall(call.kernel, [*call.reads, other], [target], ([stages, *params], *rest))


def _operand_kind(operand: Value, result: Value) -> str | None:
    if operand.buffer.formula is not None:  # it has no memory
        return None
    strides = zip(operand.strides_over(result.shape), result.shape, strict=True)
    varying = {axis: stride for axis, (stride, length) in enumerate(strides) if stride and length > 1}
    if not varying:
        return "number"
    if varying == {1: result.dtype.itemsize}:
        return "channels"
    return "array" if operand.shape == result.shape and operand.is_contiguous else None
