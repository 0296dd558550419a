"""Arithmetic on shapes and axes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import index
from typing import Any

from numpy import integer

Shape = tuple[int, ...]

_BASIC = frozenset((int, slice, type(None), type(...)))


def as_length(length: Any) -> int:
    """`operator.index`, except that an Unknown stays one."""
    return length if isinstance(length, int) and type(length) is not bool else index(length)


def as_shape(shape: Any) -> Shape:
    """An integer or a sequence of integers, as a tuple."""
    try:
        return tuple(map(as_length, shape)) if hasattr(shape, "__len__") else (as_length(shape),)
    except TypeError:
        raise TypeError(f"expected an integer or a sequence of integers, got {shape!r}") from None


def as_axis(axis: Any, ndim: int) -> int:
    """An axis that may count from the end, as one that counts from the start."""
    axis = index(axis)
    if not -ndim <= axis < ndim:
        raise IndexError(f"axis {axis} is out of range for {ndim} dimensions")
    return axis % ndim


def as_axes(axes: Any, ndim: int) -> tuple[int, ...]:
    """One axis, several distinct ones, or None for all, in the order given."""
    if axes is None or (not ndim and axes in (0, -1)):  # NumPy lets a 0-d array be reduced along either
        return tuple(range(ndim))
    result = tuple([as_axis(axis, ndim) for axis in as_shape(axes)])
    if len(set(result)) < len(result):
        raise ValueError(f"axes {axes} name an axis twice")
    return result


def broadcast_shapes(shapes: Iterable[Shape]) -> Shape:
    result: Shape = ()
    for shape in shapes:
        if not result:
            result = shape
        elif shape and shape != result:
            longer, shorter = (shape, result) if len(shape) > len(result) else (result, shape)
            merged = list(longer)
            for axis, length in enumerate(shorter, len(longer) - len(shorter)):
                if merged[axis] == 1:
                    merged[axis] = length
                elif length != 1 and length != merged[axis]:
                    raise ValueError(f"shapes {result} and {shape} cannot be broadcast together")
            result = tuple(merged)
    return result


def broadcast_strides(shape: Shape, strides: Shape, target: Shape) -> Shape:
    """The strides that repeat an array over `target`, to which it must be broadcastable."""
    if shape == target:
        return strides
    kept = [0 if shape[axis] == 1 else stride for axis, stride in enumerate(strides)]
    return (0,) * (len(target) - len(shape)) + tuple(kept)


def dense_strides(shape: Shape, itemsize: int) -> Shape:
    """The strides, in bytes, of a C-contiguous array."""
    strides = []
    for length in shape[::-1]:
        strides.append(itemsize)
        itemsize *= length
    return tuple(strides[::-1])


def is_dense(shape: Shape, strides: Shape, itemsize: int) -> bool:
    """Whether these strides, in bytes, walk memory as a C-contiguous array's do."""
    for axis in range(len(shape) - 1, -1, -1):
        if strides[axis] != itemsize and shape[axis] != 1:
            return 0 in shape
        itemsize *= shape[axis]
    return True


def merged_axes(shape: Sequence[int], strides: Sequence[Sequence[int]]) -> list[list[int]]:
    """[length, each operand's stride] for the axes that remain when those that step as one are joined."""
    axes: list[list[int]] = []
    for length, *steps in zip(shape, *strides, strict=True):
        if length != 1:
            joins = axes and axes[-1][1:] == [step * length for step in steps]
            axes.append([length * axes.pop()[0] if joins else length, *steps])
    return axes


def is_basic(key: Any) -> bool:
    """Whether an index holds only integers, slices, None and Ellipsis."""
    for item in key if type(key) is tuple else (key,):
        if type(item) not in _BASIC and (type(item) is bool or not isinstance(item, (int, integer))):
            return False
    return True


def walked(part: slice, length: int) -> tuple[int, int, int]:
    """A slice's start, step and count along an axis. Unlike `slice.indices`, this keeps Unknowns general."""
    step = 1 if part.step is None else as_length(part.step)
    if not step:
        raise ValueError("a slice's step cannot be zero")
    low, high = (0, length) if step > 0 else (-1, length - 1)
    start, stop = (low, high) if step > 0 else (high, low)
    if part.start is not None:
        start = as_length(part.start)
        start = max(start + length, low) if start < 0 else min(start, high)
    if part.stop is not None:
        stop = as_length(part.stop)
        stop = max(stop + length, low) if stop < 0 else min(stop, high)
    return start, step, max(stop - start if step == 1 else -((start - stop) // step), 0)


def sliced(shape: Shape, strides: Shape, key: Any) -> tuple[Shape, Shape, int]:
    """The shape, strides and offset that an index of integers, slices, None and Ellipsis selects."""
    items = key if isinstance(key, tuple) else (key,)
    consumed = len([item for item in items if item is not None and item is not Ellipsis])
    if consumed > len(shape):
        raise IndexError(f"{consumed} indices are too many for shape {shape}")
    lengths: list[int] = []
    steps: list[int] = []
    axis = offset = 0
    expanded = False
    for item in items:
        if item is None:
            lengths.append(1)
            steps.append(0)
        elif item is Ellipsis:
            if expanded:
                raise IndexError("an index may hold only one Ellipsis")
            end, expanded = axis + len(shape) - consumed, True
            lengths += shape[axis:end]
            steps += strides[axis:end]
            axis = end
        elif isinstance(item, slice):
            start, step, length = walked(item, shape[axis])
            lengths.append(length)
            steps.append(strides[axis] * (step if length > 1 else 1))
            offset += start * strides[axis]
            axis += 1
        else:
            position = as_length(item)
            if not -shape[axis] <= position < shape[axis]:
                raise IndexError(f"index {position} is out of range for axis {axis} of length {shape[axis]}")
            offset += position % shape[axis] * strides[axis]
            axis += 1
    lengths += shape[axis:]
    return tuple(lengths), (*steps, *strides[axis:]), 0 if 0 in lengths else offset
