"""Softmax, its logarithm and their gradients. Axes count from the start."""

from __future__ import annotations

from engine._core.kernels.softmax import GRADIENTS, KERNELS
from engine._ops.dtypes import FLOAT32, DType
from engine._ops.loops import Loop, find_loop
from engine._ops.primitives.layout import around, widened
from engine._ops.primitives.reduce import reduce
from engine._ops.tracing import Value, contiguous, converted, emit, empty
from engine._ops.tracing.record import apply

# A row longer than this leaves the cache, and is better split across workers pass by pass.
_LONGEST_ROW = 2**18


def _exponential(dtype: DType) -> Loop:
    """For arguments up to 0."""
    return find_loop("decay" if dtype is FLOAT32 else "exp", dtype)


def _suits_rows(x: Value, axis: int) -> bool:
    _, length, inner = around(x.shape, axis)
    return inner == 1 and length <= _LONGEST_ROW


def _by_rows(kernels: dict[str, dict[str, int]], logarithm: bool, axis: int, *inputs: Value) -> Value:
    result = empty(inputs[0].shape, inputs[0].dtype)
    (rows, length, _), exp = around(result.shape, axis), _exponential(result.dtype)
    kernel = kernels[result.dtype.name]["log_softmax" if logarithm else "softmax"]
    cost = 15 * rows + (exp.cost + 0.1) * result.size
    emit(kernel, [contiguous(x) for x in inputs], [result], [length, exp.address, exp.extra], rows, cost)
    return result


def softmax(x: Value, axis: int, logarithm: bool = False) -> Value:
    """Of a floating-point Value."""
    if not x.size:
        return x
    source = widened(x)
    dtype = source.dtype
    if _suits_rows(x, axis):
        y = _by_rows(KERNELS, logarithm, axis, source)
    else:
        peak = reduce("max", source, (axis,))
        powers = apply(_exponential(dtype), [source - peak], dtype)
        total = reduce("sum", powers, (axis,))
        y = source - peak - apply(find_loop("log", dtype), [total], dtype) if logarithm else powers / total
    return converted(y, x.dtype)


def gradient(dy: Value, y: Value, axis: int, logarithm: bool) -> Value:
    """That of the input, from a result and its gradient."""
    if not y.size:
        return y
    result = widened(y)
    dy = converted(dy, result.dtype).broadcast_to(y.shape)
    if _suits_rows(y, axis):
        return converted(_by_rows(GRADIENTS, logarithm, axis, dy, result), y.dtype)
    return converted(gradient_in_passes(dy, result, axis, logarithm), y.dtype)


def gradient_in_passes(dy: Value, y: Value, axis: int, logarithm: bool) -> Value:
    if logarithm:
        return dy - apply(_exponential(y.dtype), [y], y.dtype) * reduce("sum", dy, (axis,))
    return y * (dy - reduce("sum", dy * y, (axis,)))
