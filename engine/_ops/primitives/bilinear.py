"""Bilinear interpolation, in float32 or float64, of images that are 0 beyond their edges.

`places` is (batch, 2, points): columns and then rows, in pixels. `values` is (batch, channels, points). Where `slopes`
is true for one of those two axes, the interpolant's derivative along it is used.
"""

from __future__ import annotations

from engine._core.kernels.bilinear import KERNELS, MARGIN_PIXELS
from engine._ops.elementwise import filled
from engine._ops.primitives.layout import embedded
from engine._ops.shapes import Shape
from engine._ops.tracing import Value, contiguous, emit, empty, native

Slopes = tuple[bool, bool]


def read(x: Value, places: Value, slopes: Slopes) -> Value:
    """The values of the images at the places."""
    return read_framed(embedded(x, _framed(x.shape[2:]), (MARGIN_PIXELS,) * 2), places, slopes)


def spread(values: Value, places: Value, size: Shape, slopes: Slopes) -> Value:
    """The transpose of `read`: images of this size, in which the pixels around each place share its values."""
    if not values.size:
        return filled((*values.shape[:2], *size), 0, values.dtype)
    inside = slice(MARGIN_PIXELS, -MARGIN_PIXELS)
    return spread_framed(values, places, _framed(size), slopes)[:, :, inside, inside]


def _framed(size: Shape) -> Shape:
    return tuple([length + 2 * MARGIN_PIXELS for length in size])


@native
def read_framed(x: Value, places: Value, slopes: Slopes) -> Value:
    values = empty((*x.shape[:2], places.shape[2]), x.dtype)
    _emit("read", places, x, values, x.shape[2:], slopes)
    return values


@native
def spread_framed(values: Value, places: Value, size: Shape, slopes: Slopes) -> Value:
    x = empty((*values.shape[:2], *size), values.dtype)
    _emit("spread", places, values, x, size, slopes)
    return x


def _emit(way: str, places: Value, source: Value, result: Value, size: Shape, slopes: Slopes) -> None:
    (batch, channels), points = source.shape[:2], places.shape[2]
    params, cost = [channels, points, *size[::-1], *slopes], 1.5 * batch * (channels + 1) * points
    reads = [contiguous(places), contiguous(source)]
    emit(KERNELS[result.dtype.name][way], reads, [result], params, batch * channels, cost)
