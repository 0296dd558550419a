"""Bilinear interpolation, as one gather or scatter for each of a place's four neighbours."""

from __future__ import annotations

from collections.abc import Iterator

from engine._core.kernels.bilinear import MARGIN_PIXELS
from engine._gpu.forms.tools import form
from engine._ops.dtypes import INT64
from engine._ops.elementwise import minimum, where
from engine._ops.functions import floor
from engine._ops.primitives import bilinear
from engine._ops.primitives.gather import put_along, take_along
from engine._ops.primitives.layout import packed
from engine._ops.shapes import Shape
from engine._ops.tracing import Value, assign, converted, empty


def _neighbours(places: Value, size: Shape, slopes: bilinear.Slopes) -> Iterator[tuple[Value, Value]]:
    """Positions in a framed plane, and their weights."""

    def along(axis: int) -> list[tuple[Value, Value]]:
        place = places[:, axis : axis + 1]
        place = minimum(where(place > -MARGIN_PIXELS, place, -MARGIN_PIXELS), size[1 - axis] - 2 * MARGIN_PIXELS)
        pixel, share = converted(floor(place), INT64) + MARGIN_PIXELS, place - floor(place)
        low, high = (share * 0 - 1, share * 0 + 1) if slopes[axis] else (1 - share, share)
        return [(pixel, low), (pixel + 1, high)]

    columns = along(0)
    for row, down in along(1):
        for column, across in columns:
            yield row * size[1] + column, down * across


@form(bilinear.read_framed)
def _read(x: Value, places: Value, slopes: bilinear.Slopes) -> Value:
    planes = packed(x, (*x.shape[:2], x.shape[2] * x.shape[3]))
    first, *rest = [
        take_along(planes, at, 2, "clip") * weight for at, weight in _neighbours(places, x.shape[2:], slopes)
    ]
    return sum(rest, first)


@form(bilinear.spread_framed)
def _spread(values: Value, places: Value, size: Shape, slopes: bilinear.Slopes) -> Value:
    planes = empty((*values.shape[:2], size[0] * size[1]), values.dtype)
    assign(planes, 0)
    for at, weight in _neighbours(places, size, slopes):
        put_along(planes, at, values * weight, 2, "clip", add=True)
    return packed(planes, (*values.shape[:2], *size))
