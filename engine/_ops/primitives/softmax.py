"""Softmax and its logarithm."""

from __future__ import annotations

from engine._core.kernels.softmax import KERNELS
from engine._ops.loops import find_loop
from engine._ops.primitives.layout import around, widened
from engine._ops.primitives.reduce import reduce
from engine._ops.tracing import Value, contiguous, converted, emit, empty
from engine._ops.tracing.record import apply

# A row longer than this leaves the cache, and is better split across workers pass by pass.
_LONGEST_ROW = 2**18


def softmax(x: Value, axis: int, logarithm: bool = False) -> Value:
    """Of a floating-point Value, along an axis that counts from the start."""
    if not x.size:
        return x
    source = widened(x)
    dtype = source.dtype
    exp = find_loop("exp", dtype)
    rows, length, inner = around(x.shape, axis)
    if inner == 1 and length <= _LONGEST_ROW:
        y = empty(x.shape, dtype)
        kernel = KERNELS[dtype.name]["log_softmax" if logarithm else "softmax"]
        cost = 15 * rows + (exp.cost + 0.2) * x.size
        emit(kernel, [contiguous(source)], [y], [length, exp.address, exp.extra], rows, cost)
    else:
        peak = reduce("max", source, (axis,))
        powers = apply(exp, [source - peak], dtype)
        total = reduce("sum", powers, (axis,))
        y = source - peak - apply(find_loop("log", dtype), [total], dtype) if logarithm else powers / total
    return converted(y, x.dtype)
