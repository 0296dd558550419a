"""Operators over an image's patches, composed from one strided slice for each tap of the window."""

from __future__ import annotations

from functools import reduce
from itertools import product
from math import prod
from typing import Any

from engine._ops.declare import op
from engine._ops.elementwise import add
from engine._ops.layers.arguments import per_axis, require_shape
from engine._ops.layout import embed, stack
from engine._ops.primitives.windows import Windows, slack
from engine._ops.shapes import Shape, as_shape
from engine._ops.tracing import Value


def _windows(image: Shape, kernel: Any, stride: Any, dilate: Any, pad: Any) -> Windows:
    if not image or len(as_shape(kernel)) != len(image):
        raise ValueError(f"the kernel {kernel} must have one length for each axis of an image of {image}")
    given = {"kernel": kernel, "stride": stride, "dilate": dilate, "pad": pad}
    kernel, stride, dilate, pad = [per_axis(name, x, len(image), int(name != "pad")) for name, x in given.items()]
    counts = [room // step + 1 for room, step in zip(slack(image, kernel, dilate, pad), stride, strict=True)]
    return Windows(image, tuple(counts), kernel, stride, dilate, pad)


def _inside(windows: Windows) -> tuple[Any, ...]:
    """Where the image is within its padding."""
    return ..., *[slice(pad, pad + n) for pad, n in zip(windows.pad, windows.image, strict=True)]


def _taps(windows: Windows) -> list[tuple[Any, ...]]:
    """For each tap, where it is in the padded image for all windows."""
    along_axes = [
        [slice(tap * dilate, tap * dilate + (count - 1) * stride + 1, stride) for tap in range(kernel)]
        for count, kernel, stride, dilate in zip(*windows[1:5], strict=True)
    ]
    return [(..., *key) for key in product(*along_axes)]


@op(nd="im2col")
def im2col(x: Value, *, kernel: Any, stride: Any = (), dilate: Any = (), pad: Any = ()) -> Value:
    """The windows that a convolution would see, in the shape (batch, channels * taps, windows)."""
    windows = _windows(x.shape[2:], kernel, stride, dilate, pad)
    padded = embed(x, shape=x.shape[:2] + windows.padded, key=_inside(windows))
    columns = stack(*[padded[key] for key in _taps(windows)], axis=2)
    return columns.reshape((x.shape[0], x.shape[1] * prod(windows.kernel), prod(windows.counts)))


@op(nd="col2im")
def col2im(x: Value, *, output_size: Any, kernel: Any, stride: Any = (), dilate: Any = (), pad: Any = ()) -> Value:
    """Images of `output_size`, in which each element is the sum of those that `im2col` would copy from it."""
    windows = _windows(as_shape(output_size), kernel, stride, dilate, pad)
    taps = _taps(windows)
    if x.ndim != 3 or x.shape[1] % len(taps) or x.shape[2] != prod(windows.counts):
        raise ValueError(f"data must have shape (batch, channels * {len(taps)}, {prod(windows.counts)})")
    planes = (x.shape[0], x.shape[1] // len(taps))
    columns = x.reshape((*planes, len(taps), *windows.counts))
    shares = [embed(columns[:, :, tap], shape=planes + windows.padded, key=key) for tap, key in enumerate(taps)]
    return reduce(add, shares)[_inside(windows)]


@op(nd="Correlation")
def correlation(
    data1: Value,
    data2: Value,
    *,
    kernel_size: int = 1,
    max_displacement: int = 1,
    stride1: int = 1,
    stride2: int = 1,
    pad_size: int = 0,
    is_multiply: bool = True,
) -> Value:
    """The mean product, or else absolute difference, of the first images' patches and the second's displaced ones.

    Patches are `stride1` apart. There is a channel for each displacement, row by row, in steps of `stride2`.
    """
    require_shape("data2", data2, data1.shape)
    if data1.ndim != 4 or kernel_size % 2 == 0 or min(kernel_size, stride2, max_displacement + 1) < 1:
        raise ValueError("expected images with 4 axes, an odd kernel_size, stride2 > 0 and max_displacement >= 0")
    whole = _windows(data1.shape[2:], (1, 1), (), (), (pad_size,) * 2)
    first, second = [embed(x, shape=x.shape[:2] + whole.padded, key=_inside(whole)) for x in (data1, data2)]
    inner = tuple([max(n - 2 * max_displacement, 0) for n in whole.padded])
    taps = _taps(_windows(inner, (kernel_size,) * 2, (stride1,) * 2, (), ()))

    def displaced(x: Value, down: int, right: int) -> Value:
        return x[..., max_displacement + down :, max_displacement + right :][..., : inner[0], : inner[1]]

    reach, channels = max_displacement // stride2 * stride2, []
    for shift in product(range(-reach, reach + 1, stride2), repeat=2):
        a, b = displaced(first, 0, 0), displaced(second, *shift)
        total = (a * b if is_multiply else abs(a - b)).sum(1)
        channels.append(reduce(add, [total[key] for key in taps]))
    return stack(*channels, axis=1) / (len(taps) * data1.shape[1])
