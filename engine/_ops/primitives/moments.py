"""The sums behind a normalization and its gradient, in float32 or float64."""

from __future__ import annotations

from engine._core.kernels.moments import KERNELS
from engine._ops.dtypes import FLOAT64
from engine._ops.primitives.reduce import reduce
from engine._ops.tracing import Value, contiguous, emit, empty

# With shorter rows, reductions that run across the channels are faster in spite of their extra passes.
_SHORTEST_ROW = 16


def is_one_pass(a: Value) -> bool:
    return a.shape[2] >= _SHORTEST_ROW


def centred_sums(a: Value, b: Value, p: Value, q: Value) -> tuple[Value, Value]:
    """The float64 sums of `a - p` and `(a - p) * (b - q)` over the first and last of three axes.

    `p` and `q` have the results' shape, (1, channels, 1).
    """
    if not is_one_pass(a):
        centred = a - p
        return reduce("sum", centred, (0, 2), wide=True), reduce("sum", centred * (b - q), (0, 2), wide=True)
    sums, products = empty(p.shape, FLOAT64), empty(p.shape, FLOAT64)
    left = contiguous(a)
    reads = [left, left if b is a else contiguous(b), contiguous(p), contiguous(q)]
    emit(KERNELS[a.dtype.name], reads, [sums, products], a.shape, a.shape[1], 0.15 * a.size + 20 * a.shape[1])
    return sums, products
