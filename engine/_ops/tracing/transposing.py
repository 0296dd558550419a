"""Recognises the copies that the blocked transposing kernel does faster than a tile program."""

from __future__ import annotations

from math import prod

from engine._core.kernels.transpose import BLOCK, KERNELS, SIDE
from engine._ops.shapes import Shape, merged_axes


def transposition(
    shape: Shape, source: Shape, target: Shape, itemsize: int
) -> tuple[int, list[int], int, float] | None:
    """The kernel, parameters, extent and cost for a copy between these strides, if it is such a copy."""
    if itemsize not in KERNELS or (source[-1] == target[-1] == itemsize and shape[-1] > 1):
        return None
    axes = merged_axes(shape, (source, target))
    # The kernel wants first the axis along which the target's elements are adjacent, and then the source's.
    axes.sort(key=lambda axis: (axis[2] != itemsize, axis[1] != itemsize))
    if len(axes) < 2 or axes[0][2] != itemsize or axes[1][1] != itemsize or min(axes[0][0], axes[1][0]) < SIDE:
        return None
    units = prod(max(1, axis[0] // BLOCK) for axis in axes[:2]) * prod(axis[0] for axis in axes[2:])
    params = [len(axes), *[number for axis in axes for number in axis]]
    return KERNELS[itemsize], params, units, 0.04 * itemsize * prod(shape)
