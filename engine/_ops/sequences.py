"""Batches of sequences that have been padded to one length."""

from __future__ import annotations

from engine._ops.declare import op
from engine._ops.dtypes import INT64
from engine._ops.elementwise import filled, where
from engine._ops.gathering import positions
from engine._ops.tracing import Value


@op(name="SequenceMask", nd="SequenceMask", npx="sequence_mask", indices="sequence_length")
def sequence_mask(
    x: Value,
    sequence_length: Value | None = None,
    *,
    use_sequence_length: bool = False,
    value: float = 0.0,
    axis: int = 0,
) -> Value:
    """The input with `value` at the steps past each sequence's length; a plain copy unless `use_sequence_length`.

    Of the first two axes, `axis` is the steps and the other the sequences.
    """
    if axis not in (0, 1) or x.ndim < 2:
        raise ValueError(f"the input needs two axes or more, and axis must be 0 or 1, not {axis}")
    if not use_sequence_length:
        return x
    if sequence_length is None or sequence_length.size != x.shape[1 - axis]:
        raise ValueError(f"sequence_length must hold {x.shape[1 - axis]} lengths")
    kept = positions(x.shape[axis])[:, None] < sequence_length.astype(INT64).reshape((sequence_length.size,))
    kept = (kept.T if axis else kept).reshape(x.shape[:2] + (1,) * (x.ndim - 2))
    return where(kept, x, filled((), float(value), x.dtype))
