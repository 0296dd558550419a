"""The sums behind a normalization and its gradient, in float32 or float64."""

from __future__ import annotations

from math import prod

from engine._core.kernels.moments import KERNELS
from engine._ops.dtypes import FLOAT64
from engine._ops.primitives.reduce import reduce
from engine._ops.tracing import Value, contiguous, emit, empty

# With shorter rows, reductions that run across the channels are faster in spite of their extra passes.
_SHORTEST_ROW = 16


def is_one_pass(a: Value, kept: range) -> bool:
    return prod(a.shape[kept.stop :]) >= _SHORTEST_ROW


def centred_sums(a: Value, b: Value, p: Value, q: Value, kept: range) -> tuple[Value, Value]:
    """The float64 sums of `a - p` and `(a - p) * (b - q)` over all axes but `kept`. `p` and `q` have their shape."""
    if not is_one_pass(a, kept):
        centred, others = a - p, [axis for axis in range(a.ndim) if axis not in kept]
        return reduce("sum", centred, others, wide=True), reduce("sum", centred * (b - q), others, wide=True)
    sums, products = empty(p.shape, FLOAT64), empty(p.shape, FLOAT64)
    left = contiguous(a)
    reads = [left, left if b is a else contiguous(b), contiguous(p), contiguous(q)]
    lengths = prod(a.shape[: kept.start]), p.size, prod(a.shape[kept.stop :])
    emit(KERNELS[a.dtype.name], reads, [sums, products], lengths, p.size, 0.15 * a.size + 20 * p.size)
    return sums, products
