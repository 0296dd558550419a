"""mx.nd's less common operators: diagonals, blocks, positions and the like."""

from __future__ import annotations

from functools import reduce
from math import prod, sqrt
from operator import index
from typing import Any

from engine._core.kernels import histogram
from engine._ops import layout, linalg
from engine._ops.creation import arange
from engine._ops.declare import Op, op
from engine._ops.dtypes import FLOAT32, FLOAT64, INT64, UINT8, UINT64
from engine._ops.elementwise import sign
from engine._ops.errors import require_dense
from engine._ops.functions import round_half_away
from engine._ops.gathering import flat_index, pick, positions
from engine._ops.reductions import all_
from engine._ops.selection import AXIS, with_selected
from engine._ops.shapes import as_axes, as_axis, as_shape
from engine._ops.tracing import Value, contiguous, emit, empty


@op(name="nd_diag", nd="diag", method=True)
def diag(x: Value, *, k: int = 0, axis1: int = 0, axis2: int = 1) -> Value:
    """The diagonal that is `k` above the main one of two axes, as the last axis. A vector is put on that diagonal."""
    if x.ndim == 1:
        return linalg.diagonal_matrix(x, k=k)
    return linalg.matrix_diagonal(layout.moveaxis(x, source=(axis1, axis2), destination=(-2, -1)), k=k)


def _image_shape(x: Value, block_size: int, divided: slice, power: int) -> tuple[int, ...]:
    if x.ndim != 4 or index(block_size) < 1 or any(length % block_size**power for length in x.shape[divided]):
        raise ValueError(f"the input must be (batch, channels, height, width), in whole blocks of size {block_size}")
    return x.shape


@op(nd="depth_to_space", method=True)
def depth_to_space(x: Value, *, block_size: int) -> Value:
    """Channels moved into square blocks of pixels: (n, c * b * b, h, w) becomes (n, c, h * b, w * b)."""
    (n, c, h, w), b = _image_shape(x, block_size, slice(1, 2), 2), block_size
    return x.reshape((n, b, b, c // b**2, h, w)).transpose((0, 3, 4, 1, 5, 2)).reshape((n, c // b**2, h * b, w * b))


@op(nd="space_to_depth", method=True)
def space_to_depth(x: Value, *, block_size: int) -> Value:
    """Square blocks of pixels moved into channels: the inverse of `depth_to_space`."""
    (n, c, h, w), b = _image_shape(x, block_size, slice(2, 4), 1), block_size
    blocks = x.reshape((n, c, h // b, b, w // b, b))
    return blocks.transpose((0, 3, 5, 1, 2, 4)).reshape((n, c * b * b, h // b, w // b))


@op(nd="khatri_rao")
def khatri_rao(*args: Value) -> Value:
    """The Kronecker product of the matrices' first columns, beside that of their second columns, and so on."""
    if not args or any(x.ndim != 2 or x.shape[1] != args[0].shape[1] for x in args):
        raise ValueError("the inputs must be matrices with the same number of columns")
    return reduce(lambda a, b: (a[:, None] * b).reshape((a.shape[0] * b.shape[0], b.shape[1])), args)


@op(name="nd_ravel_multi_index", nd="ravel_multi_index", differentiable=False)
def ravel_multi_index(x: Value, *, shape: Any) -> Value:
    """The position in a flattened array of this shape that each column of coordinates names. `shape[0]` may be -1."""
    shape = as_shape(shape)
    if x.shape[:1] != (len(shape),):
        raise ValueError(f"the input needs one row for each axis of shape {shape}")
    lengths = (2**53 // max(prod(shape[1:]), 1), *shape[1:]) if shape[0] < 0 else shape
    return flat_index(*[x[row] for row in range(len(shape))], lengths=lengths)


@op(name="nd_unravel_index", nd="unravel_index", differentiable=False)
def unravel_index(x: Value, *, shape: Any) -> Value:
    """The coordinates of positions in a flattened array, one row for each axis. `shape[0]` may be -1."""
    shape, flat = as_shape(shape), x.astype(INT64)
    rows = []
    for length in reversed(shape):
        rest = flat // length
        rows.append(flat - rest * length if length > 0 else flat)  # NumPy vectorises a quotient, but no remainder
        flat = rest
    return layout.stack(*reversed(rows))


op(name="choose_element_0index", nd="choose_element_0index", indices="index")(pick.function)


@op(nd="fill_element_0index", indices="rhs")
def fill_element_0index(lhs: Value, mhs: Value, rhs: Value) -> Value:
    """A copy of the matrix `lhs` in which row `i` has `mhs[i]` in column `rhs[i]`."""
    if lhs.ndim != 2 or not mhs.shape == rhs.shape == lhs.shape[:1]:
        raise ValueError("lhs must be a matrix, and mhs and rhs must have one element for each of its rows")
    return with_selected(lhs, mhs, positions(rhs.size), rhs, pattern=(AXIS, AXIS))


@op(nd="contrib.index_copy", indices="index_vector")
def index_copy(old_tensor: Value, index_vector: Value, new_tensor: Value) -> Value:
    """A copy of `old_tensor` whose entries at `index_vector` along the first axis are those of `new_tensor`."""
    if new_tensor.shape != index_vector.shape + old_tensor.shape[1:]:
        raise ValueError(f"new_tensor must have shape {index_vector.shape + old_tensor.shape[1:]}")
    return with_selected(old_tensor, new_tensor, index_vector, pattern=(AXIS,))


@op(nd="contrib.arange_like", npx="arange_like", differentiable=False)
def arange_like(
    x: Value, *, start: float = 0, step: float = 1, repeat: int = 1, ctx: Any = None, axis: int | None = None
) -> Value:
    """Evenly spaced numbers, each `repeat` times, in the input's shape or as long as one of its axes.

    They are on the input's context, whatever `ctx` is, as in MXNet.
    """
    shape = x.shape if axis is None else (x.shape[as_axis(axis, x.ndim)],)
    if index(repeat) < 1:
        raise ValueError(f"repeat must be positive, not {repeat}")
    numbers = arange(start, step, count=-(-prod(shape) // repeat), dtype=x.dtype, repeat=repeat)
    return numbers[: prod(shape)].reshape(shape)


@op(nd="contrib.index_array", own_dtype=True, differentiable=False)
def index_array(x: Value, *, axes: Any = None) -> Value:
    """Each element's int64 coordinates along these axes, or along all, in a new last axis."""
    lines = [positions(x.shape[axis]).reshape((-1,) + (1,) * (x.ndim - axis - 1)) for axis in as_axes(axes, x.ndim)]
    return layout.stack(*[line.broadcast_to(x.shape) for line in lines], axis=-1)


@op(name="nd_allclose", nd="contrib.allclose", own_dtype=True, differentiable=False)
def allclose(x: Value, y: Value, *, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = True) -> Value:
    """A uint8 that is 1 if every `abs(x - y)` is at most `atol + rtol * abs(y)`."""
    a, b = x.astype(FLOAT64), y.astype(FLOAT64)
    x, y = (x, y) if x.dtype is y.dtype is FLOAT32 else (a, b)  # the exact tests are quicker on narrow numbers
    close = (x == y) | (abs(a - b) - (atol + rtol * abs(b)) <= 0)  # NaN on the left, if `b` is infinite
    return all_(close | ((x != x) & (y != y)) if equal_nan else close).astype(UINT8)


@op(own_dtype=True, differentiable=False)
def bin_counts(x: Value, edges: Value, *, equal: bool = False) -> Value:
    """How many elements lie between each ascending edge and the next. The last bin includes its right edge.

    That the bins are about `equal` is a speed hint.
    """
    if edges.ndim != 1 or edges.size < 2:
        raise ValueError("the edges must be a vector of at least two numbers")
    whole, bins = "f" not in (x.dtype.kind, edges.dtype.kind) and UINT64 not in (x.dtype, edges.dtype), edges.size - 1
    x = x.astype(INT64 if whole else FLOAT32 if x.dtype is FLOAT32 else FLOAT64)
    reads, block = [contiguous(x), contiguous(edges.astype(INT64 if whole else FLOAT64))], max(2**16, 16 * bins)
    counts = empty((x.size // block + 1, bins), INT64)
    params, cost = [x.size, block, bins, equal], x.size * (1 if equal else 5) + counts.size
    emit(histogram.COUNT[x.dtype.name], reads, [counts], params, counts.shape[0], cost)
    return counts.sum(0)


@op(nd="contrib.quadratic", elementwise=True)
def quadratic(x: Value, *, a: float = 0, b: float = 0, c: float = 0) -> Value:
    """`a * data ** 2 + b * data + c`."""
    return a * x * x + b * x + c


@op(nd="contrib.div_sqrt_dim")
def div_sqrt_dim(x: Value) -> Value:
    """The input over the square root of its last axis's length."""
    return x / sqrt(x.shape[-1])


@op(nd="contrib.gradientmultiplier", elementwise=True)
def gradientmultiplier(x: Value, *, scalar: float = 1.0) -> Value:
    """A copy, whose gradient is multiplied by `scalar` on its way back."""
    return x


gradientmultiplier.gradient(lambda dy, y, x, scalar: dy * scalar)


def _straight_through(name: str, step: Op) -> None:
    def function(x: Value) -> Value:
        return step(x)

    function.__doc__ = f"`{step.label}`, with the gradient of the identity."
    op(name=name, nd=f"contrib.{name}", elementwise=True)(function).gradient(lambda dy, y, x: dy)


_straight_through("round_ste", round_half_away)
_straight_through("sign_ste", sign)


@op(nd="cast_storage", elementwise=True)
def cast_storage(x: Value, *, stype: str) -> Value:
    """A copy. Only "default" storage is supported."""
    require_dense(stype)
    return x
