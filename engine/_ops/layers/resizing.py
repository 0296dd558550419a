"""Operators that change the height and width of a batch of images."""

from __future__ import annotations

from math import prod
from operator import index
from typing import Any

import numpy as np

from engine._ops.declare import op
from engine._ops.dtypes import INT64
from engine._ops.elementwise import add_n, where
from engine._ops.gathering import gather
from engine._ops.layers.arguments import along_axis, per_axis, require_choice, require_images, working
from engine._ops.layers.convolution import deconvolution
from engine._ops.layers.pooling import pooling, window_spread
from engine._ops.layout import concat, laid_out, repeat
from engine._ops.primitives.windows import Windows
from engine._ops.shapes import as_shape
from engine._ops.tracing import Value, constant

# For each mode, the parity that a side must have, and what is added if it has not.
_PARITIES = {"to_even_down": (0, -1), "to_even_up": (0, 1), "to_odd_down": (1, -1), "to_odd_up": (1, 1)}


def _enlarged(x: Value, height: int, width: int) -> Value:
    factor = height // x.shape[2]
    if (factor * x.shape[2], factor * x.shape[3]) != (height, width):
        raise ValueError(f"no whole factor enlarges images of {x.shape[2:]} to {(height, width)}")
    if x.dtype.kind != "f":
        return repeat(repeat(x, repeats=factor, axis=3), repeats=factor, axis=2)
    windows = Windows((height, width), x.shape[2:], (factor, factor), (factor, factor), (1, 1), (0, 0))
    return window_spread(working(x), windows=windows).astype(x.dtype)


@op(name="UpSampling", nd="UpSampling")
def up_sampling(
    *data: Value,
    scale: int,
    num_filter: int = 0,
    sample_type: str,
    multi_input_mode: str = "concat",
    workspace: int = 512,
    num_args: int | None = None,
) -> Value:
    """Enlarges images `scale` times.

    "nearest" repeats pixels. Further inputs are brought to the first one's new size, and then "concat" joins their
    channels or "sum" adds them. "bilinear" takes data and a weight, and deconvolves each of the `num_filter` channels
    with a kernel whose side is `2 * scale - scale % 2`.
    """
    require_choice("sample_type", sample_type, ("nearest", "bilinear"))
    require_choice("multi_input_mode", multi_input_mode, ("concat", "sum"))
    if index(scale) < 1 or not data:
        raise ValueError(f"expected images and a positive scale, got {len(data)} inputs and {scale}")
    if sample_type == "bilinear":
        if len(data) != 2:
            raise ValueError(f"bilinear sampling takes data and a weight, not {len(data)} inputs")
        geometry = {"kernel": (2 * scale - scale % 2,) * 2, "stride": (scale,) * 2, "pad": (scale // 2,) * 2}
        return deconvolution(*data, num_filter=num_filter, num_group=num_filter, **geometry)
    if num_args not in (None, len(data)):
        raise ValueError(f"num_args is {num_args}, but there are {len(data)} inputs")
    for x in data:
        require_images(x)
    images = [_enlarged(x, scale * data[0].shape[2], scale * data[0].shape[3]) for x in data]
    if multi_input_mode == "sum" and len({x.shape for x in images}) > 1:
        raise ValueError("the inputs of a sum must have one batch size and one number of channels")
    return add_n(*images) if multi_input_mode == "sum" or len(images) == 1 else concat(*images, dim=1)


def _averaged(x: Value, axis: int, count: int) -> Value:
    """Along an axis, the means of `count` stretches that are as alike as can be, and overlap if they must."""
    edges = np.arange(count + 1) * x.shape[axis]
    starts, ends = edges[:-1] // count, -(-edges[1:] // count)
    places = starts + np.arange((ends - starts).max())[:, None]
    inside = constant(places < ends).reshape((*places.shape, *[1] * (x.ndim - 1 - axis)))
    total = where(inside, gather(x, constant(places, INT64), axis=axis, mode="clip"), 0).sum(axis)
    return total / along_axis(constant(ends - starts, x.dtype), axis, x.ndim)


@op(name="_contrib_AdaptiveAvgPooling2D", nd="contrib.AdaptiveAvgPooling2D")
def adaptive_avg_pooling(x: Value, *, output_size: Any = ()) -> Value:
    """Averages images down to `output_size`: a height and a width, one number for both, or by default 1."""
    require_images(x)
    size = as_shape(output_size)
    height, width = per_axis("output_size", size * 2 if len(size) == 1 else size, 2, 1)
    if x.shape[2] % height or x.shape[3] % width:
        planes = x.shape[0] * x.shape[1]  # last, so that all the work is on long rows
        pixels = laid_out(working(x).reshape((planes, x.shape[2] * x.shape[3])).T).reshape((*x.shape[2:], planes))
        means = _averaged(_averaged(pixels, 0, height), 1, width).reshape((height * width, planes))
        return laid_out(means.T).reshape((*x.shape[:2], height, width)).astype(x.dtype)
    kernel = x.shape[2] // height, x.shape[3] // width
    return pooling(x, kernel=kernel, stride=kernel, pool_type="avg", global_pool=height == width == 1)


def _interpolated(x: Value, axis: int, count: int, align_corners: bool) -> Value:
    length = x.shape[axis]
    if count == length:
        return x
    if align_corners or count == 1:
        places = np.linspace(0, length - 1, count)
    else:
        places = np.clip((np.arange(count) + 0.5) * length / count - 0.5, 0, length - 1)
    low, high = [gather(x, constant(side(places), INT64), axis=axis) for side in (np.floor, np.ceil)]
    return low + (high - low) * along_axis(constant(places % 1, x.dtype), axis, x.ndim)


def _widened(x: Value, count: int, align_corners: bool) -> Value:
    """Transposed meanwhile, so that whole rows are gathered and not single pixels."""
    if count == x.shape[3]:
        return x
    columns = laid_out(x.reshape((prod(x.shape[:3]), x.shape[3])).T)
    return laid_out(_interpolated(columns, 0, count, align_corners).T).reshape((*x.shape[:3], count))


def _resized_side(mode: str, length: int, given: int, scale: float | None) -> int:
    if mode in _PARITIES:
        parity, step = _PARITIES[mode]
        return length if length % 2 == parity else length + step
    if scale is None:
        if mode == "odd_scale":
            raise ValueError("the mode 'odd_scale' needs scale_height and scale_width")
        return index(given)
    corner = length % 2 if mode == "odd_scale" else 0
    return int(np.float32(scale) * np.float32(length - corner)) + corner  # MXNet's sizes round in float32


@op(name="_contrib_BilinearResize2D", nd="contrib.BilinearResize2D", indices="like")
def bilinear_resize(
    x: Value,
    like: Value | None = None,
    *,
    height: int = 1,
    width: int = 1,
    scale_height: float | None = None,
    scale_width: float | None = None,
    mode: str = "size",
    align_corners: bool = True,
) -> Value:
    """Resizes images by linear interpolation between the centres of their corner pixels, or else of their edges.

    The mode "size" takes each side or its scale, and "like" the size of a second input. "odd_scale" scales the gaps
    between the pixels of an odd side. "to_even_down", "to_even_up", "to_odd_down" and "to_odd_up" change a side by 1.
    """
    require_choice("mode", mode, ("size", "like", "odd_scale", *_PARITIES))
    require_images(x)
    if (like is not None) != (mode == "like"):
        raise ValueError("a second input must be given exactly when the mode is 'like'")
    if like is None:
        size = (
            _resized_side(mode, x.shape[2], height, scale_height),
            _resized_side(mode, x.shape[3], width, scale_width),
        )
    else:
        require_images(like)
        size = like.shape[2], like.shape[3]
    if min(size) < 1:
        raise ValueError(f"the new size must be positive, not {size}")
    if size[0] < x.shape[2]:  # the width changes where there are fewer rows
        y = _widened(_interpolated(working(x), 2, size[0], align_corners), size[1], align_corners)
    else:
        y = _interpolated(_widened(working(x), size[1], align_corners), 2, size[0], align_corners)
    return y.astype(x.dtype)
