"""Operators that make an array from numbers. Constant arrays need none: they are `store` into a new array."""

from __future__ import annotations

from engine._core.kernels import progressions
from engine._ops import layout
from engine._ops.declare import op
from engine._ops.dtypes import FLOAT32, FLOAT64, INT64, DType
from engine._ops.tracing import Value, assign, converted, emit, empty


@op(own_dtype=True, differentiable=False)
def arange(start: Value, step: Value, *, count: int, dtype: DType, repeat: int = 1) -> Value:
    """`start + i * step` for each `i` below `count`, each repeated. Exact for integers."""
    exact = dtype.kind in "iu" and start.dtype.kind != "f" and step.dtype.kind != "f"
    wide = INT64 if exact else FLOAT64
    y = empty((count,), FLOAT32 if dtype is FLOAT32 else wide)
    reads = [converted(start, wide), converted(step, wide)]
    emit(progressions.KERNELS[y.dtype.name], reads, [y], [], count, 0.2 * count)
    return converted(y if repeat == 1 else layout.repeat(y, repeats=repeat), dtype)


@op(own_dtype=True, differentiable=False)
def eye(*, rows: int, columns: int, k: int, dtype: DType) -> Value:
    """Ones on the diagonal that is `k` above the main one, and zeros elsewhere."""
    y = empty((rows, columns), dtype)
    assign(y, 0)
    corner = y[max(-k, 0) :, max(k, 0) :]
    assign(corner.restrided((min(corner.shape),), (sum(y.strides),)), 1)
    return y
