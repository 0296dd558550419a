"""Reading and writing elements by index. Axes count from the start.

Indices may have any numeric dtype; fractions are dropped. `mode` says what becomes of one outside the axis: "clip"
and "wrap" bring it inside, and "raise" counts a negative one from the end and otherwise fails the task.

NumPy's advanced indexing is `flat_index` over the indexed axes, once they are adjacent and merged, then `take` or
`put` along the merged axis.
"""

from __future__ import annotations

from collections.abc import Sequence

from engine._core.kernels import indexing
from engine._ops.dtypes import INT32, INT64, UINT8, UINT64
from engine._ops.primitives.layout import around, replaced, widened
from engine._ops.shapes import Shape, broadcast_shapes
from engine._ops.tracing import Value, assign, constant, contiguous, converted, copied, emit, empty


def take(x: Value, indices: Value, axis: int, mode: str = "raise") -> Value:
    """`x[:, ..., indices]`: the shape of `indices` replaces `axis`."""
    return _gather(x, *_whole_rows(x, indices, axis), mode)


def take_along(x: Value, indices: Value, axis: int, mode: str = "raise") -> Value:
    """One element for each index. Along the other axes, `indices` broadcasts to the shape of `x`."""
    return _gather(x, *_single_elements(x, indices, axis), mode)


def put(target: Value, indices: Value, values: Value, axis: int, mode: str = "raise", add: bool = False) -> None:
    """Assign or add `values`, in place and in order, to the elements that `take` reads."""
    _scatter(target, *_whole_rows(target, indices, axis), mode, values, add)


def put_along(target: Value, indices: Value, values: Value, axis: int, mode: str = "raise", add: bool = False) -> None:
    """Assign or add `values`, in place and in order, to the elements that `take_along` reads."""
    _scatter(target, *_single_elements(target, indices, axis), mode, values, add)


def flat_index(indices: Sequence[Value], lengths: Shape, mode: str = "raise") -> Value:
    """The int64 positions in C order that one array of indices for each axis names. They broadcast together."""
    total = constant(0, INT64)
    for along, length in zip(indices, lengths, strict=True):
        along, params = _parameters(along, (length, along.size, 1), 0, mode)
        checked = empty(along.shape, INT64)
        emit(indexing.RESOLVE, [along], [checked], params, along.size, 0.5 * along.size)
        total = total * length + checked
    return total


# The indices, the shape of what they pick, the kernels' (length, picks, inner), and the elements in a cell.
_Access = tuple[Value, Shape, Shape, int]


def _whole_rows(x: Value, indices: Value, axis: int) -> _Access:
    _, length, inner = around(x.shape, axis)
    return indices, replaced(x.shape, axis, *indices.shape), (length, indices.size, 1), inner


def _single_elements(x: Value, indices: Value, axis: int) -> _Access:
    shape = replaced(x.shape, axis, indices.shape[axis]) if indices.ndim == x.ndim else None
    if shape is None or any(own not in (1, length) for own, length in zip(indices.shape, shape, strict=True)):
        raise ValueError(f"indices of shape {indices.shape} do not match shape {x.shape} outside axis {axis}")
    _, length, inner = around(x.shape, axis)
    return indices.restrided(shape, indices.strides_over(shape)), shape, (length, shape[axis], inner), 1


def _parameters(indices: Value, extents: Shape, cell: int, mode: str) -> tuple[Value, list[int]]:
    if mode not in indexing.MODES:
        raise ValueError(f"mode must be one of {', '.join(indexing.MODES)}, not {mode!r}")
    if indices.dtype is UINT64 and mode == "wrap":
        indices = indices % extents[0]
    elif indices.dtype is UINT64:  # the largest would wrap to negative indices, which are valid
        indices = indices - (indices > constant(2**63 - 1, UINT64)) * (indices - constant(2**63 - 1, UINT64))
    indices = widened(indices)
    indices = contiguous(converted(indices, INT32) if indices.dtype is UINT8 else indices)
    kind = indexing.INDEX_TYPES.index(indices.dtype.name)
    return indices, [kind, indexing.MODES.index(mode), indices.size, *extents, cell]


def _gather(x: Value, indices: Value, shape: Shape, extents: Shape, elements: int, mode: str) -> Value:
    cell, picked = elements * x.dtype.itemsize, empty(shape, x.dtype)
    indices, params = _parameters(indices, extents, cell, mode)
    if picked.size:
        cells, kernel = picked.size // elements, indexing.GATHER.get(cell, indexing.GATHER[0])
        emit(kernel, [indices, contiguous(x)], [picked], params, cells, cells * (0.4 + 0.02 * cell))
    return picked


def _scatter(
    target: Value, indices: Value, shape: Shape, extents: Shape, elements: int, mode: str, values: Value, add: bool
) -> None:
    if broadcast_shapes((shape, values.shape)) != shape:
        raise ValueError(f"cannot assign shape {values.shape} to the indexed shape {shape}")
    working = target
    if add and target.dtype.name not in indexing.ADD:
        working = widened(target) if target.dtype.kind == "f" else converted(target, INT64)
    if not working.is_contiguous or working.buffer.weight:
        working = copied(working)
    cell = elements * working.dtype.itemsize
    indices, params = _parameters(indices, extents, cell, mode)
    if 0 in shape:
        return
    values = converted(converted(values, target.dtype), working.dtype)
    values = contiguous(values.restrided(shape, values.strides_over(shape)))
    reads = [copied(x) if x.buffer is working.buffer else x for x in (indices, values)]
    cells = values.size // elements
    units = cells // (extents[1] * extents[2]) * -(-cell // indexing.SHARE)
    kernel = indexing.ADD[working.dtype.name] if add else indexing.ASSIGN.get(cell, indexing.ASSIGN[0])
    emit(kernel, reads, [working], params, units, cells * (1.5 + 0.07 * cell))
    if working is not target:
        assign(target, working)
