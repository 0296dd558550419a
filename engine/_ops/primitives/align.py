"""Connectionist temporal classification, in float32 or float64."""

from __future__ import annotations

from engine._core.kernels.alignments import KERNELS
from engine._ops.primitives.softmax import softmax
from engine._ops.tracing import Value, assign, contiguous, emit, empty


def align(
    x: Value, label: Value, steps: Value, lengths: Value, blank: int, padding: int | None, gradient: bool
) -> Value:
    """The loss of each example, or else its gradient. All but the scores `x` are int64."""
    losses, dx = empty(x.shape[1:2], x.dtype), empty(x.shape if gradient else (0,), x.dtype)
    assign(dx, 0)
    reads = [contiguous(each) for each in (softmax(x, 2, logarithm=True), label, steps, lengths)]
    params = [*x.shape, label.shape[1], blank, padding or 0, padding is not None, gradient]
    cells = (x.shape[0] + 3) * (2 * label.shape[1] + 1)
    emit(KERNELS[x.dtype.name], reads, [losses, dx], params, losses.size, 30 * cells * losses.size, 8 * cells)
    return dx if gradient else losses
