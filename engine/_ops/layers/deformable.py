"""Convolutions whose taps are moved by an offset at each position (Dai et al., 2017; Zhu et al., 2019)."""

from __future__ import annotations

from typing import Any

import numpy as np

from engine._ops.declare import op
from engine._ops.elementwise import minimum, where
from engine._ops.layers.arguments import along_axis, per_axis, require_bias, require_choice, require_shape, working
from engine._ops.layers.interpolation import interpolate
from engine._ops.layout import stack
from engine._ops.products import matmul
from engine._ops.tracing import Value, constant

_FAR_OUTSIDE = -2  # a place whose neighbours are both beyond the image


def _bounded(place: Value, length: int, fades: bool) -> Value:
    """Where to interpolate for each place along one axis.

    Beyond the image, values fade to zero over one pixel if `fades`. Otherwise the last pixel holds until the next
    one would begin, and all else is zero.
    """
    counts = (place > -1 if fades else place >= 0) & (place < length)
    return where(counts, place if fades else minimum(place, length - 1), _FAR_OUTSIDE)


def _deformed(
    x: Value, offset: Value, mask: Value | None, weight: Value, bias: Value | None, window: Any, filters: int,
    groups: int, fields: int,
) -> Value:  # fmt: skip
    """`window` is the kernel, stride, dilation and padding. Each of `fields` groups of channels has its own offsets."""
    if x.ndim != 4 or min(groups, fields) < 1 or x.shape[1] % groups or x.shape[1] % fields or filters % groups:
        raise ValueError(
            f"data must be images whose channels, like num_filter, split into {groups} and {fields} groups"
        )
    batch, channels, *image = x.shape
    names = ("kernel", "stride", "dilate", "pad")
    kernel, *rest = [per_axis(name, value, 2, int(name != "pad")) for name, value in zip(names, window, strict=True)]
    # Along each axis, where each tap lies at each position, before it is moved.
    rows, columns = [
        np.add.outer(np.arange(size) * dilation, np.arange(-pad, length + pad - dilation * (size - 1), stride))
        for length, size, stride, dilation, pad in zip(image, kernel, *rest, strict=True)
    ]
    taps, positions = kernel[0] * kernel[1], (rows.shape[1], columns.shape[1])
    require_shape("offset", offset, (batch, 2 * fields * taps, *positions))
    require_shape("weight", weight, (filters, channels // groups, *kernel))

    pixels = working(x).reshape((batch * fields, channels // fields, *image))
    moves = working(offset).reshape((batch, fields, *kernel, 2, *positions))
    down = moves[..., 0, :, :] + constant(rows[:, None, :, None], pixels.dtype)
    across = moves[..., 1, :, :] + constant(columns[None, :, None, :], pixels.dtype)
    points, fades = taps * positions[0] * positions[1], mask is not None
    places = stack(_bounded(across, image[1], fades), _bounded(down, image[0], fades), axis=2)
    sampled = interpolate(pixels, places.reshape((batch * fields, 2, points)), slopes=(False, False))
    if mask is not None:
        require_shape("mask", mask, (batch, fields * taps, *positions))
        sampled = sampled * working(mask).reshape((batch * fields, 1, points))

    depth = channels // groups * taps
    patches = sampled.reshape((batch, groups, depth, positions[0] * positions[1]))
    y = matmul(working(weight).reshape((groups, filters // groups, depth)), patches).reshape(
        (batch, filters, *positions)
    )
    if bias is not None:
        require_shape("bias", bias, (filters,))
        y = y + along_axis(bias, 1, 4)
    return y.astype(x.dtype)


@op(name="DeformableConvolution", nd="contrib.DeformableConvolution")
def deformable_convolution(
    x: Value, offset: Value, weight: Value, bias: Value | None = None, *, kernel: Any, stride: Any = (),
    dilate: Any = (), pad: Any = (), num_filter: int, num_group: int = 1, num_deformable_group: int = 1,
    workspace: int = 1024, no_bias: bool = False, layout: str | None = None,
) -> Value:  # fmt: skip
    """`Convolution` of images, read by bilinear interpolation at moved places.

    `offset` has the result's height and width, and a channel for the row and one for the column of each tap of each of
    `num_deformable_group` groups of channels. `workspace` is only a hint.
    """
    require_choice("layout", layout, (None, "NCHW"))
    require_bias(bias, no_bias)
    window = kernel, stride, dilate, pad
    return _deformed(x, offset, None, weight, bias, window, num_filter, num_group, num_deformable_group)


@op(name="ModulatedDeformableConvolution", nd="contrib.ModulatedDeformableConvolution")
def modulated_deformable_convolution(
    x: Value, offset: Value, mask: Value, weight: Value, bias: Value | None = None, *, kernel: Any, stride: Any = (),
    dilate: Any = (), pad: Any = (), num_filter: int, num_group: int = 1, num_deformable_group: int = 1,
    workspace: int = 1024, no_bias: bool = False, im2col_step: int = 64, layout: str | None = None,
) -> Value:  # fmt: skip
    """`DeformableConvolution` in which `mask` scales what each tap reads. `im2col_step` is only a hint."""
    require_choice("layout", layout, (None, "NCHW"))
    require_bias(bias, no_bias)
    window = kernel, stride, dilate, pad
    return _deformed(x, offset, mask, weight, bias, window, num_filter, num_group, num_deformable_group)
