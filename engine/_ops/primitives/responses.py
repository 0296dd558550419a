"""Local response normalization with the exponent 0.75, in float32 or float64."""

from __future__ import annotations

from engine._core.kernels.responses import KERNELS, STRIP_LENGTH
from engine._ops.primitives.layout import around
from engine._ops.primitives.panels import pieces
from engine._ops.tracing import Value, constant, contiguous, emit, empty


def damp(x: Value, reach: int, scale: float, shift: float) -> Value:
    """`x / (shift + scale * s) ** 0.75`, where `s` sums the squares in the channels up to `reach` away."""
    (batch, channels, plane), y = around(x.shape, 1), empty(x.shape, x.dtype)
    reads, units = [contiguous(x), constant([scale, shift], x.dtype)], batch * pieces(plane, STRIP_LENGTH)
    emit(KERNELS[x.dtype.name], reads, [y], [channels, plane, reach], units, x.size * (0.3 + 0.05 * reach))
    return y
