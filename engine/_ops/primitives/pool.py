"""Sliding windows that keep channels apart, in float32 or float64: pooling, depthwise convolution, their gradients."""

from __future__ import annotations

from math import prod

from engine._core.kernels.panels import LINE_BYTES
from engine._core.kernels.planes import FORMS, KERNELS
from engine._ops.primitives.gather import put_along
from engine._ops.primitives.layout import packed
from engine._ops.primitives.panels import evenly, pieces
from engine._ops.primitives.reduce import locate, reduce
from engine._ops.primitives.windows import Windows
from engine._ops.tracing import Value, assign, contiguous, emit, empty, native
from engine._ops.tracing.epilogues import TAKE_EPILOGUES

TAKE_EPILOGUES.update(KERNELS.values())

# About this many lines of the image are worked on at a time, unless the windows' overlap would outweigh them.
_BAND_LINES = 512
_BAND_WINDOWS = 4


@native
def fold(form: str, x: Value, windows: Windows, weight: Value | None = None) -> Value:
    """Each window's "max" or "sum", or its "correlate" with its channel's `weight`."""
    if weight is None and _is_global(windows):
        return reduce(form, x, range(2, x.ndim))
    y = empty((*x.shape[:2], *windows.counts), x.dtype)
    _slide(form, [x] if weight is None else [x, weight], y, windows, _bands_of_windows(windows))
    return y


@native
def spread(y: Value, windows: Windows, weight: Value | None = None) -> Value:
    """The transpose of the fold "sum", or with a weight of "correlate"."""
    if weight is None and _is_global(windows):
        return y.broadcast_to((*y.shape[:2], *windows.image))
    x = empty((*y.shape[:2], *windows.image), y.dtype)
    form, reads = ("spread", [y]) if weight is None else ("spread weighted", [y, weight])
    _slide(form, reads, x, windows, _bands_of_image(windows))
    return x


@native
def route(y: Value, x: Value, windows: Windows) -> Value:
    """An image that sums `y` at the first maximum of each window of `x`."""
    result = empty(x.shape, y.dtype)
    if _is_global(windows) and x.size:
        shape = (y.size, prod(windows.image))
        assign(result, 0)
        put_along(packed(result, shape), locate("max", packed(x, shape), 1), packed(y, (y.size, 1)), 1)
    else:
        _slide("route", [y, x], result, windows, _bands_of_image(windows))
    return result


@native
def match(x: Value, y: Value, windows: Windows) -> Value:
    """For each channel, the sum of its windows times `y`."""
    bands = _bands_of_windows(windows)
    parts = empty((len(bands) * x.shape[0], x.shape[1], prod(windows.kernel)), x.dtype)
    _slide("match", [y, x], parts, windows, bands)
    return packed(reduce("sum", parts, (0,)), (x.shape[1], 1, *windows.kernel))


def _is_global(windows: Windows) -> bool:
    return windows.kernel == windows.image == windows.padded


def _band_height(windows: Windows) -> int:
    """In windows."""
    stride, span = windows.stride[0], windows.span[0]
    return max(_BAND_LINES // (prod(windows.image[1:]) * stride), _BAND_WINDOWS * (span - 1) // stride, 1)


def _covered(windows: Windows, first: int, end: int) -> tuple[int, int]:
    """The rows of the image that these rows of windows cover."""
    length, stride, pad = windows.image[0], windows.stride[0], windows.pad[0]
    top = min(max(first * stride - pad, 0), length)
    return top, max(min((end - 1) * stride - pad + windows.span[0], length), top)


def _bands_of_windows(windows: Windows) -> list[tuple[int, ...]]:
    """The kernel's Bands, for a form that writes no image: rows of windows, and the rows that they cover."""
    count = windows.counts[0]
    height = evenly(count, _band_height(windows))
    rows = [(first, min(first + height, count)) for first in range(0, count, height)]
    return [(*each, *_covered(windows, *each), 0, 0) for each in rows]


def _bands_of_image(windows: Windows) -> list[tuple[int, ...]]:
    """Each band has all the windows that touch its own rows, so that no two write the same element."""
    length, count, stride, pad = windows.image[0], windows.counts[0], windows.stride[0], windows.pad[0]
    height = evenly(length, _band_height(windows) * stride)
    bands: list[tuple[int, ...]] = []
    for top in range(0, length, height):
        bottom = min(top + height, length)
        end = min(pieces(bottom + pad, stride), count)
        first = min(max(pieces(top + pad - windows.span[0] + 1, stride), 0), end)
        low, high = _covered(windows, first, end) if first < end else (top, bottom)
        bands.append((first, end, min(low, top), max(high, bottom), top, bottom))
    return bands


def _slide(form: str, reads: list[Value], result: Value, windows: Windows, bands: list[tuple[int, ...]]) -> None:
    """See Sliding in the kernel. It takes three axes, so any that are missing go in the middle with length 1."""
    axes = list(zip(*windows, strict=True))
    axes[1:1] = [(1, 1, 1, 1, 1, 0)] * (3 - len(axes))
    channels, taps = reads[0].shape[1], prod(windows.kernel)
    planes, lanes = reads[0].shape[0] * channels, LINE_BYTES // result.dtype.itemsize
    image_lines = max(band[3] - band[2] for band in bands) * prod(windows.image[1:])
    result_lines = max(band[1] - band[0] for band in bands) * prod(windows.counts[1:])
    params = [0, FORMS[form], *sum(axes, ()), planes, channels, image_lines, result_lines, len(bands)]
    params += [number for band in bands for number in band]
    units = pieces(planes, lanes) * len(bands)
    cost = units * (100 + 2 * image_lines + result_lines * (2 + 0.4 * taps))
    scratch = (2 * image_lines + 2 * result_lines + taps) * LINE_BYTES + 16 * taps
    emit(KERNELS[result.dtype.name], [contiguous(x) for x in reads], [result], params, units, cost, scratch)
