"""Operators that read or write elements by index. `primitives.gather` explains indices and modes."""

from __future__ import annotations

from math import prod
from operator import index
from typing import Any

from engine._ops.creation import arange
from engine._ops.declare import op
from engine._ops.dtypes import FLOAT64, INT64, DType, as_dtype
from engine._ops.elementwise import where
from engine._ops.layout import lines
from engine._ops.primitives import gather as kernels
from engine._ops.primitives.layout import replaced
from engine._ops.shapes import Shape, as_axis, as_shape
from engine._ops.tracing import Value, assign, constant, empty


@op(indices="indices")
def gather(x: Value, indices: Value, *, axis: int, mode: str = "raise", along: bool = False) -> Value:
    """NumPy's `take` or, with `along`, its `take_along_axis`."""
    return (kernels.take_along if along else kernels.take)(x, indices, as_axis(axis, x.ndim), mode)


@op(indices="indices")
def scatter(
    x: Value, indices: Value, *, shape: Shape, axis: int, mode: str = "raise", along: bool = False, add: bool = True
) -> Value:
    """Zeros of this shape, with `x` added or assigned to the elements that `gather` would read."""
    y = empty(shape, x.dtype)
    assign(y, 0)
    (kernels.put_along if along else kernels.put)(y, indices, x, as_axis(axis, len(shape)), mode, add)
    return y


gather.gradient(lambda dy, y, x, indices, **access: scatter(dy, indices, shape=x.shape, **access))
scatter.gradient(lambda dy, y, x, indices, shape, add, **access: gather(dy, indices, **access))


@op(own_dtype=True, differentiable=False)
def flat_index(*indices: Value, lengths: Shape, mode: str = "raise") -> Value:
    """The positions in C order that one array of indices for each of these axes names."""
    return kernels.flat_index(indices, lengths, mode)


def index_dtype(dtype: Any, length: int) -> DType:
    """What a `dtype` argument for positions means, once it is known to hold those below `length` exactly."""
    result = as_dtype(dtype)
    exact_bits = {2: 11, 4: 24, 8: 53}[result.itemsize] if result.kind == "f" else 8 * result.itemsize
    if length > 2 ** (1 if result.kind == "b" else exact_bits - (result.kind == "i")):
        raise ValueError(f"{result} cannot hold every position in an axis of length {length}; pass dtype='int64'")
    return result


def positions(count: int) -> Value:
    """0, 1, ... as int64."""
    return arange(0, 1, count=count, dtype=INT64)


@op(np="take", method=True, indices="indices")
def take(x: Value, indices: Value, *, axis: int | None = None, mode: str = "raise") -> Value:
    """The entries at `indices` along an axis, or in the flattened input. `mode` is "raise", "clip" or "wrap"."""
    x, axis = lines(x, axis)
    return gather(x, indices, axis=axis, mode=mode)


@op(np="take_along_axis", indices="indices")
def take_along_axis(x: Value, indices: Value, *, axis: int | None = -1) -> Value:
    """For each index, the element at that position along the axis, and at the index's own along the others."""
    x, axis = lines(x, axis)
    if indices.ndim == x.ndim:
        lengths = tuple([other if own == 1 else own for own, other in zip(x.shape, indices.shape, strict=True)])
        x = x.broadcast_to(replaced(lengths, axis, x.shape[axis]))
    return gather(x, indices, axis=axis, along=True)


@op(nd="take", method=True, indices="indices")
def nd_take(x: Value, indices: Value, *, axis: int = 0, mode: str = "clip") -> Value:
    """The entries at `indices` along an axis. `mode` is "clip", "wrap" or "raise"."""
    return gather(x, indices, axis=axis, mode=mode)


@op(nd="pick", npx="pick", method=True, indices="index", keeps_axis=True)
def pick(x: Value, index: Value, *, axis: int = -1, keepdims: bool = False, mode: str = "clip") -> Value:
    """One element along `axis` for each position along the other axes. `mode` is "clip", "wrap" or "raise"."""
    axis = as_axis(axis, x.ndim)
    kept, dropped = replaced(x.shape, axis, 1), replaced(x.shape, axis)
    if [n for n in index.shape if n != 1] != [n for n in dropped if n != 1]:
        raise ValueError(f"index must have shape {dropped} or {kept}, not {index.shape}")
    return gather(x, index.reshape(kept), axis=axis, mode=mode, along=True).reshape(kept if keepdims else dropped)


@op(nd="batch_take", indices="indices")
def batch_take(x: Value, indices: Value) -> Value:
    """One element of each row."""
    return pick(x, indices, axis=-1)


@op(name="Embedding", nd="Embedding", npx="embedding", indices="x")
def embedding(
    x: Value, weight: Value, *, input_dim: int, output_dim: int, dtype: Any = None, sparse_grad: bool = False
) -> Value:
    """The rows of `weight` that `data` names. An index outside the table gets its first or last row."""
    if sparse_grad:
        raise ValueError("sparse_grad needs sparse storage, which is not supported")
    if weight.shape != (input_dim, output_dim):
        raise ValueError(f"the weight must have shape {(input_dim, output_dim)}, not {weight.shape}")
    as_dtype(dtype)  # It types a weight that a graph has to infer. One that exists decides for itself, as in MXNet.
    return gather(weight, x, axis=0, mode="clip")


@op(nd="one_hot", npx="one_hot", method=True, own_dtype=True, differentiable=False)
def one_hot(indices: Value, *, depth: int, on_value: float = 1.0, off_value: float = 0.0, dtype: Any = None) -> Value:
    """A new last axis that holds `on_value` at each index and `off_value` elsewhere. One out of range sets nothing."""
    if index(depth) < 0:
        raise ValueError(f"depth cannot be negative, got {depth}")
    on, off = [constant(value).astype(as_dtype(dtype)) for value in (on_value, off_value)]
    y, wanted = empty((*indices.shape, depth), on.dtype), indices.astype(FLOAT64).reshape((*indices.shape, 1))
    assign(y, off)
    if depth:
        inside = (wanted > -1) & (wanted < depth)
        kernels.put_along(y, where(inside, wanted, 0), where(inside, on, off), indices.ndim)
    return y


def _merged(shape: Shape, indices: Value) -> tuple[Shape, Value]:
    """`shape` with the axes that the rows of `indices` index as one, and the indices along that."""
    if not indices.ndim or not 0 < indices.shape[0] <= len(shape):
        raise ValueError(f"indices need one row for each of 1 to {len(shape)} axes, but have shape {indices.shape}")
    count = indices.shape[0]
    merged = (prod(shape[:count]), *shape[count:])
    return merged, flat_index(*[indices[row] for row in range(count)], lengths=shape[:count])


@op(nd="gather_nd", npx="gather_nd", indices="indices")
def gather_nd(x: Value, indices: Value) -> Value:
    """`data[indices[0], indices[1], ...]`."""
    merged, flat = _merged(x.shape, indices)
    return gather(x.reshape(merged), flat, axis=0)


@op(nd="scatter_nd", indices="indices")
def scatter_nd(x: Value, indices: Value, *, shape: Any) -> Value:
    """Zeros of this shape, with `data` at `[indices[0], indices[1], ...]`. The last of repeated indices wins."""
    shape = as_shape(shape)
    merged, flat = _merged(shape, indices)
    if x.shape != flat.shape + merged[1:]:
        raise ValueError(f"data must have shape {flat.shape + merged[1:]}, not {x.shape}")
    return scatter(x, flat, shape=merged, axis=0, add=False).reshape(shape)
