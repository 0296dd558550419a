"""Pooling."""

from __future__ import annotations

from functools import reduce
from math import prod
from typing import Any

import numpy as np

from engine._ops.declare import op
from engine._ops.elementwise import where
from engine._ops.functions import cbrt, sqrt
from engine._ops.layers.arguments import (
    channels_back,
    channels_first,
    has_channels_last,
    per_axis,
    require_choice,
    working,
)
from engine._ops.primitives import pool
from engine._ops.primitives.windows import Windows, slack
from engine._ops.shapes import Shape, as_shape
from engine._ops.tracing import Value, constant


@op()
def window_sum(x: Value, *, windows: Windows) -> Value:
    """The sum of each window."""
    return pool.fold("sum", x, windows)


@op()
def window_spread(y: Value, *, windows: Windows) -> Value:
    """For each element of the image, the sum of `y` over the windows that hold it."""
    return pool.spread(y, windows)


@op()
def window_max(x: Value, *, windows: Windows) -> Value:
    """The largest element of each window."""
    return pool.fold("max", x, windows)


window_sum.gradient(lambda dy, y, x, windows: window_spread(dy, windows=windows))
window_spread.gradient(lambda dx, x, y, windows: window_sum(dx, windows=windows))
window_max.gradient(lambda dy, y, x, windows: pool.route(dy, x, windows))


@op()
def window_norm(x: Value, *, windows: Windows, order: int) -> Value:
    """The root of the sum of each window's squares or cubes."""
    return (sqrt if order == 2 else cbrt)(window_sum(x * x if order == 2 else x * x * x, windows=windows))


@window_norm.gradient
def _(dy: Value, y: Value, x: Value, *, windows: Windows, order: int) -> Value:
    share = where(y == 0, 0, dy / (y if order == 2 else y * y))
    return window_spread(share, windows=windows) * (x if order == 2 else x * x)


def _windows(image: Shape, kernel: Any, stride: Any, pad: Any, convention: str) -> Windows:
    axes = len(image)
    if len(as_shape(kernel)) != axes:
        raise ValueError(f"an image of {image} needs a kernel of {axes} values, or global_pool; got {kernel}")
    kernel, stride = per_axis("kernel", kernel, axes, 1), per_axis("stride", stride, axes, 1)
    pad, dilate = per_axis("pad", pad, axes, 0), (1,) * axes
    if convention == "same":
        if axes > 1 or any(pad):
            raise ValueError(f"pooling_convention='same' is for one unpadded axis, not {image} padded by {pad}")
        count = [-(-image[0] // stride[0])]
    else:
        rooms = zip(slack(image, kernel, dilate, pad), stride, strict=True)
        count = [1 + (room // step if convention == "valid" else -(-room // step)) for room, step in rooms]
    return Windows(image, tuple(count), kernel, stride, dilate, pad)


def _averaged(total: Value, windows: Windows, count_padding: bool) -> Value:
    """What a window overhangs beyond the padding never counts."""
    sizes = []
    for length, count, kernel, stride, _, pad in zip(*windows, strict=True):
        starts, margin = np.arange(count) * stride - pad, pad * count_padding
        sizes.append(np.maximum(np.minimum(starts + kernel, length + margin) - np.maximum(starts, -margin), 1))
    if all(size.min() == size.max() for size in sizes):
        return total / prod(int(size[0]) for size in sizes)
    return total / constant(reduce(np.multiply.outer, sizes), total.dtype)


@op(name="Pooling", nd="Pooling Pooling_v1", npx="pooling")
def pooling(
    x: Value,
    *,
    kernel: Any = (),
    pool_type: str = "max",
    global_pool: bool = False,
    cudnn_off: bool = False,
    pooling_convention: str = "valid",
    stride: Any = (),
    pad: Any = (),
    p_value: int | None = None,
    count_include_pad: bool | None = None,
    layout: str | None = None,
) -> Value:
    """The "max", "avg", "sum" or "lp" norm of each window over 1 to 3 spatial axes, or of the whole image.

    The convention "valid" drops a last window that overhangs the padding, and "full" keeps it. "same" starts a window
    at every `stride`-th element. An average counts the padding unless `count_include_pad` is False.
    """
    require_choice("pool_type", pool_type, ("max", "avg", "sum", "lp"))
    require_choice("pooling_convention", pooling_convention, ("valid", "full", "same"))
    if pool_type == "lp":
        require_choice("p_value", p_value, (1, 2, 3))
    last = has_channels_last(layout, x)
    source = channels_first(working(x), last)
    image = source.shape[2:]
    if global_pool:
        windows = _windows(image, image, (), (), "valid")
    else:
        windows = _windows(image, kernel, stride, pad, pooling_convention)
    if pool_type == "max":
        y = window_max(source, windows=windows)
    elif pool_type == "lp" and p_value != 1:
        y = window_norm(source, windows=windows, order=p_value)
    else:
        y = window_sum(source, windows=windows)
    if pool_type == "avg":
        y = _averaged(y, windows, count_include_pad is None or bool(count_include_pad))
    return channels_back(y, last).astype(x.dtype)
