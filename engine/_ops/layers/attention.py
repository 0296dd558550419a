"""The two products of multi-head attention, over projections that are interleaved head by head.

Sequences have shape (steps, batch, heads * projections * features), and scores (batch * heads, queries, keys).
"""

from __future__ import annotations

from math import sqrt
from operator import index

from engine._ops.declare import op
from engine._ops.layers.arguments import require_shape
from engine._ops.products import batch_dot
from engine._ops.tracing import Value


def _projections(x: Value, heads: int, count: int) -> list[Value]:
    """Each with shape (batch * heads, steps, features)."""
    if x.ndim != 3 or index(heads) < 1 or x.shape[2] % (heads * count):
        raise ValueError(f"expected the shape (steps, batch, {heads} * {count} * features), not {x.shape}")
    parts = x.reshape((x.shape[0], x.shape[1] * heads, count, x.shape[2] // (heads * count)))
    return [parts[:, :, each].swapaxes(0, 1) for each in range(count)]


def _scores(queries: Value, keys: Value) -> Value:
    return batch_dot(queries / sqrt(queries.shape[2]), keys, transpose_b=True)


def _attended(attention: Value, values: Value, heads: int) -> Value:
    rows, steps, features = values.shape
    require_shape("attention", attention, (rows, *attention.shape[1:2], steps))
    return batch_dot(attention, values).swapaxes(0, 1).reshape((attention.shape[1], rows // heads, heads * features))


@op(nd="contrib.interleaved_matmul_selfatt_qk")
def self_attention_scores(queries_keys_values: Value, *, heads: int) -> Value:
    """Each query's product with each key, over the square root of their length."""
    return _scores(*_projections(queries_keys_values, heads, 3)[:2])


@op(nd="contrib.interleaved_matmul_selfatt_valatt")
def self_attention_values(queries_keys_values: Value, attention: Value, *, heads: int) -> Value:
    """The values weighted by `attention`, in the shape (steps, batch, heads * features)."""
    return _attended(attention, _projections(queries_keys_values, heads, 3)[2], heads)


@op(nd="contrib.interleaved_matmul_encdec_qk")
def cross_attention_scores(queries: Value, keys_values: Value, *, heads: int) -> Value:
    """Each query's product with each key of another sequence, over the square root of their length."""
    return _scores(_projections(queries, heads, 1)[0], _projections(keys_values, heads, 2)[0])


@op(nd="contrib.interleaved_matmul_encdec_valatt")
def cross_attention_values(keys_values: Value, attention: Value, *, heads: int) -> Value:
    """The values weighted by `attention`, in the shape (queries, batch, heads * features)."""
    return _attended(attention, _projections(keys_values, heads, 2)[1], heads)
