"""Batches of sequences that have been padded to one length."""

from __future__ import annotations

from engine._ops.declare import op
from engine._ops.dtypes import INT64
from engine._ops.elementwise import filled, where
from engine._ops.gathering import gather, positions
from engine._ops.tracing import Value


def _require_lengths(sequence_length: Value | None, used: bool, count: int) -> None:
    if (sequence_length is not None) != bool(used):
        raise ValueError("sequence_length must be given exactly when use_sequence_length is set")
    if sequence_length is not None and sequence_length.size != count:
        raise ValueError(f"sequence_length must hold {count} lengths")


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
    _require_lengths(sequence_length, use_sequence_length, x.shape[1 - axis])
    if sequence_length is None:
        return x
    kept = positions(x.shape[axis])[:, None] < sequence_length.astype(INT64).reshape((sequence_length.size,))
    kept = (kept.T if axis else kept).reshape(x.shape[:2] + (1,) * (x.ndim - 2))
    return where(kept, x, filled((), float(value), x.dtype))


def _lengths(x: Value, sequence_length: Value | None, used: bool) -> Value:
    """The length of each sequence of `x`, whose first axis is the steps, with axes to broadcast against it."""
    if x.ndim < 2:
        raise ValueError("the input needs two axes or more")
    _require_lengths(sequence_length, used, x.shape[1])
    shape = (1, x.shape[1]) + (1,) * (x.ndim - 2)
    return filled(shape, x.shape[0], INT64) if sequence_length is None else sequence_length.astype(INT64).reshape(shape)


@op(name="SequenceLast", nd="SequenceLast", npx="sequence_last", indices="sequence_length")
def sequence_last(
    x: Value, sequence_length: Value | None = None, *, use_sequence_length: bool = False, axis: int = 0
) -> Value:
    """The last step of each sequence. Of the first two axes, `axis` is the steps and the other the sequences."""
    if axis not in (0, 1):
        raise ValueError(f"axis must be 0 or 1, not {axis}")
    x = x.swapaxes(0, axis)
    return gather(x, _lengths(x, sequence_length, use_sequence_length) - 1, axis=0, along=True)[0]


@op(name="SequenceReverse", nd="SequenceReverse", npx="sequence_reverse", indices="sequence_length")
def sequence_reverse(
    x: Value, sequence_length: Value | None = None, *, use_sequence_length: bool = False, axis: int = 0
) -> Value:
    """Each sequence backwards, with its padding left in place. The steps run along the first axis."""
    if axis != 0:
        raise ValueError(f"axis must be 0, not {axis}")
    lengths = _lengths(x, sequence_length, use_sequence_length)
    if not use_sequence_length:
        return x[::-1]
    steps = positions(x.shape[0]).reshape((x.shape[0],) + (1,) * (x.ndim - 1))
    return gather(x, where(steps < lengths, lengths - 1 - steps, steps), axis=0, along=True)
