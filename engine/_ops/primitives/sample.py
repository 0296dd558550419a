"""Random Values, each a pure function of an int64 `key`.

Draws that share a key are independent if their `stream` numbers differ. Parameters broadcast to the shape asked for.
"""

from __future__ import annotations

import ctypes
from math import prod
from operator import index

from engine._core.kernels import samplers
from engine._ops.dtypes import FLOAT32, FLOAT64, INT64, DType
from engine._ops.primitives.layout import packed
from engine._ops.shapes import Shape, broadcast_shapes
from engine._ops.tracing import Value, contiguous, converted, emit, empty, native

_BLOCK = 32  # weights that share a running total
_SPARSE = 8  # for a smaller share of all positions, drawing again after a repeat beats shuffling them all

# A kernel's message must outlive every plan and failure that points to it.
_messages: dict[str, ctypes.Array[ctypes.c_char]] = {}


def standard(law: str, key: Value, shape: Shape, dtype: DType, stream: int = 0) -> Value:
    """float32 or float64 samples that are "uniform" in [0, 1), standard "normal" or standard "exponential"."""
    cost = 0.4 if law == "uniform" else 1.8
    return _sample(samplers.STANDARD[dtype.name][law], key, [], shape, dtype, stream, cost)


def integers(key: Value, low: Value, high: Value, shape: Shape, stream: int = 0) -> Value:
    """int64 samples in [low, high)."""
    return _sample(samplers.INTEGERS, key, [low, high], shape, INT64, stream, 1.2)


def gamma(key: Value, alpha: Value, shape: Shape, stream: int = 0) -> Value:
    """float64 samples with scale 1."""
    return _sample(samplers.GAMMA, key, [alpha], shape, FLOAT64, stream, 10)


def poisson(key: Value, rate: Value, shape: Shape, stream: int = 0) -> Value:
    """Counts, as float64."""
    return _sample(samplers.POISSON, key, [rate], shape, FLOAT64, stream, 20)


def permutation(key: Value, length: int, stream: int = 0) -> Value:
    """The int64 numbers below `length`, shuffled."""
    result = empty((length,), INT64)
    emit(samplers.PERMUTATION, [_checked(key)], [result], [length, stream], min(length, 1), 3 * length)
    return result


@native
def distinct(key: Value, length: int, count: int) -> Value:
    """`count` different int64 numbers below `length`, in random order."""
    if count * _SPARSE > length:
        return permutation(key, length)[:count]
    result, slots = empty((count,), INT64), 4 << index(count).bit_length()
    emit(samplers.DISTINCT, [_checked(key)], [result], [count, 0, length, slots], 1, 50 + 6 * count, 8 * slots)
    return result


def categorical(key: Value, weights: Value, samples: int, stream: int = 0) -> Value:
    """int64 positions along the last axis, drawn in proportion to `weights`; `samples` replaces that axis."""
    if not weights.ndim or not weights.shape[-1]:
        raise ValueError(f"probabilities need a last axis that is not empty, but have shape {weights.shape}")
    return search_weights(weights, standard("uniform", key, (*weights.shape[:-1], samples), FLOAT64, stream))


@native
def search_weights(weights: Value, fractions: Value) -> Value:
    """Where the running totals along the last axis pass these fractions of their sum."""
    weights = contiguous(converted(weights, FLOAT32 if weights.dtype is FLOAT32 else FLOAT64))
    (*batch, categories), samples = weights.shape, fractions.shape[-1]
    # A total for every weight is slow to make, and a search within a block slow to repeat.
    block = _BLOCK if categories >= _BLOCK // 2 * samples else 1
    totals, result = empty((*batch, -(-categories // block)), FLOAT64), empty(fractions.shape, INT64)
    tally, search = samplers.CATEGORICAL[weights.dtype.name]
    params = [categories, block, totals.shape[-1], samples]
    emit(tally, [weights], [totals], params, prod(batch), 0.2 * weights.size + totals.size)
    emit(search, [weights, totals, fractions], [result], params, result.size, (8 + block / 2) * result.size)
    return result


def required(x: Value, holds: Value, rule: str, exact: bool = False) -> Value:
    """`x` as float64 or int64, in the shape of `holds`. The task fails, quoting `rule`, where that is False.

    The message goes on to name the element, unless it is to be `exact`.
    """
    message = rule if exact else f"{rule}, which element {{}} is not"
    text = _messages.setdefault(message, ctypes.create_string_buffer(message.encode()))
    result = empty(holds.shape, FLOAT64 if x.dtype.kind == "f" else INT64)
    reads = [contiguous(holds), _spread(converted(x, result.dtype), holds.shape)]
    emit(samplers.REQUIRE, reads, [result], [ctypes.addressof(text)], result.size, 0.5 * result.size)
    return result


def _sample(
    kernel: int, key: Value, parameters: list[Value], shape: Shape, dtype: DType, stream: int, cost: float
) -> Value:
    if any(length < 0 for length in shape):
        raise ValueError(f"a shape cannot have negative lengths, got {shape}")
    for parameter in parameters:
        if broadcast_shapes((parameter.shape, shape)) != shape:
            raise ValueError(f"a parameter of shape {parameter.shape} cannot be broadcast to shape {shape}")
    varies = any(parameter.size != 1 for parameter in parameters)
    parameters = [converted(parameter, dtype) for parameter in parameters]
    reads = [_spread(parameter, shape) if varies else packed(parameter, ()) for parameter in parameters]
    size, result = prod(shape), empty(shape, dtype)
    emit(kernel, [_checked(key), *reads], [result], [size, stream, varies], -(-size // samplers.UNIT), 20 + cost * size)
    return result


def _spread(x: Value, shape: Shape) -> Value:
    return contiguous(x.restrided(shape, x.strides_over(shape)))


def _checked(key: Value) -> Value:
    if key.dtype is not INT64 or key.size != 1:
        raise TypeError(f"a random key is one int64, not {key}")
    return key
