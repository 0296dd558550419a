"""Convolution and Deconvolution.

`correlate`, `spread` and `match` are the derivatives of one trilinear form with respect to the result, the image and
the weight. So each has the other two as its gradients, to any order.
"""

from __future__ import annotations

from operator import index
from typing import Any

from engine._ops.declare import op
from engine._ops.dtypes import promote
from engine._ops.layers.arguments import (
    along_axis,
    channels_back,
    channels_first,
    has_channels_last,
    per_axis,
    require_shape,
    working,
)
from engine._ops.primitives import convolve
from engine._ops.primitives.windows import Windows, slack
from engine._ops.shapes import Shape, as_shape
from engine._ops.tracing import Value


@op(name="convolution_forward")
def correlate(x: Value, weight: Value, *, windows: Windows, groups: int) -> Value:
    """Each window of the image times each filter."""
    return convolve.correlate(x, weight, windows, groups)


@op(name="convolution_transposed")
def spread(y: Value, weight: Value, *, windows: Windows, groups: int) -> Value:
    """The image in which each window has received the filters, scaled by `y`."""
    return convolve.spread(y, weight, windows, groups)


@op(name="convolution_filters")
def match(x: Value, y: Value, *, windows: Windows, groups: int) -> Value:
    """For each filter, the sum of the image's windows, scaled by `y`."""
    return convolve.match(x, y, windows, groups)


correlate.gradient(lambda dy, y, x, weight, **form: (spread(dy, weight, **form), match(x, dy, **form)))
spread.gradient(lambda dx, x, y, weight, **form: (correlate(dx, weight, **form), match(dx, y, **form)))
match.gradient(lambda dw, weight, x, y, **form: (spread(y, dw, **form), correlate(x, dw, **form)))


def _geometry(x: Value, kernel: Any, stride: Any, dilate: Any, pad: Any) -> tuple[Shape, ...]:
    axes = len(as_shape(kernel))
    if x.ndim != axes + 2:
        raise ValueError(f"a kernel of {kernel} needs data with {axes + 2} axes, not of shape {x.shape}")
    named = {"kernel": kernel, "stride": stride, "dilate": dilate, "pad": pad}
    return tuple([per_axis(name, value, axes, int(name != "pad")) for name, value in named.items()])


def _require_groups(channels: int, num_filter: int, num_group: int) -> None:
    if index(num_filter) < 1 or not channels:
        raise ValueError(f"num_filter and the data's channels must be positive, got {num_filter} and {channels}")
    if index(num_group) < 1 or channels % num_group or num_filter % num_group:
        raise ValueError(f"num_group={num_group} must divide the {channels} channels and num_filter={num_filter}")


def _operands(
    x: Value, weight: Value, bias: Value | None, shape: Shape, filters: int, no_bias: bool, last: bool
) -> tuple[Value, Value, Value | None]:
    """The inputs in one working dtype, with channels first. The weight has `shape` once they are."""
    require_shape("the weight", weight, (shape[0], *shape[2:], shape[1]) if last else shape)
    if (bias is None) != bool(no_bias):
        raise ValueError("a bias was given, but no_bias is True" if no_bias else "give a bias, or pass no_bias=True")
    x = working(x.astype(promote((x, weight))))
    if bias is not None:
        require_shape("the bias", bias, (filters,))
        bias = along_axis(bias.astype(x.dtype), 1, x.ndim)
    return x, channels_first(weight.astype(x.dtype), last), bias


@op(name="Convolution", nd="Convolution Convolution_v1", npx="convolution")
def convolution(
    x: Value,
    weight: Value,
    bias: Value | None = None,
    *,
    kernel: Any,
    stride: Any = (),
    dilate: Any = (),
    pad: Any = (),
    num_filter: int,
    num_group: int = 1,
    workspace: int = 1024,
    no_bias: bool = False,
    cudnn_tune: str | None = None,
    cudnn_off: bool = False,
    layout: str | None = None,
) -> Value:
    """Slides `num_filter` filters over 1 to 3 spatial axes, without flipping them, and adds a bias.

    The weight has shape (num_filter, channels / num_group, *kernel). A `layout` that ends in C puts the channels of the
    data, the weight and the result last. `workspace` and the cuDNN options are speed hints, and change nothing.
    """
    kernel, stride, dilate, pad = _geometry(x, kernel, stride, dilate, pad)
    last, dtype = has_channels_last(layout, x), promote((x, weight))
    x = channels_first(x, last)
    _require_groups(x.shape[1], num_filter, num_group)
    shape = (num_filter, x.shape[1] // num_group, *kernel)
    x, weight, bias = _operands(x, weight, bias, shape, num_filter, no_bias, last)
    count = tuple(
        [room // step + 1 for room, step in zip(slack(x.shape[2:], kernel, dilate, pad), stride, strict=True)]
    )
    y = correlate(x, weight, windows=Windows(x.shape[2:], count, kernel, stride, dilate, pad), groups=num_group)
    return channels_back(y if bias is None else y + bias, last).astype(dtype)


@op(name="Deconvolution", nd="Deconvolution", npx="deconvolution")
def deconvolution(
    x: Value,
    weight: Value,
    bias: Value | None = None,
    *,
    kernel: Any,
    stride: Any = (),
    dilate: Any = (),
    pad: Any = (),
    adj: Any = (),
    target_shape: Any = (),
    num_filter: int,
    num_group: int = 1,
    workspace: int = 512,
    no_bias: bool = True,
    cudnn_tune: str | None = None,
    cudnn_off: bool = False,
    layout: str | None = None,
) -> Value:
    """The transpose of `Convolution`, with a weight of shape (channels, num_filter / num_group, *kernel).

    `pad` is cut from both ends of each spatial axis of the result, and `adj` is added at its far end. A `target_shape`
    chooses both.
    """
    kernel, stride, dilate, pad = _geometry(x, kernel, stride, dilate, pad)
    last, dtype = has_channels_last(layout, x), promote((x, weight))
    x = channels_first(x, last)
    _require_groups(x.shape[1], num_filter, num_group)
    shape = (x.shape[1], num_filter // num_group, *kernel)
    x, weight, bias = _operands(x, weight, bias, shape, num_filter, no_bias, last)
    windows = Windows((), x.shape[2:], kernel, stride, dilate, pad)
    image = per_axis("target_shape", target_shape, len(kernel), 0)
    if any(image):
        if any(length > most for length, most in zip(image, windows.reach, strict=True)):
            raise ValueError(f"target_shape {image} exceeds {windows.reach}, the largest that this input gives")
        pad = tuple([(most - length + 1) // 2 for length, most in zip(image, windows.reach, strict=True)])
    else:
        adj = per_axis("adj", adj, len(kernel), 0)
        if any(extra >= step for extra, step in zip(adj, stride, strict=True)):
            raise ValueError(f"adj {adj} must be less than the stride {stride}")
        image = tuple([most - 2 * cut + extra for most, cut, extra in zip(windows.reach, pad, adj, strict=True)])
    if min(image + windows.counts) < 1:
        raise ValueError(f"an image of {windows.counts} with pad {pad} leaves a result of {image}")
    y = spread(x, weight, windows=windows._replace(image=image, pad=pad), groups=num_group)
    return channels_back(y if bias is None else y + bias, last).astype(dtype)
