"""Images read between their pixels. engine/_ops/primitives/bilinear.py describes the arguments.

Each operator's gradients are the other one and its own slopes, to any order.
"""

from __future__ import annotations

from engine._ops.declare import op
from engine._ops.elementwise import zeros_like
from engine._ops.layout import stack
from engine._ops.primitives import bilinear
from engine._ops.primitives.bilinear import Slopes
from engine._ops.shapes import Shape
from engine._ops.tracing import Value


@op(name="bilinear_read")
def interpolate(x: Value, places: Value, *, slopes: Slopes) -> Value:
    """The values of the images at the places."""
    return bilinear.read(x, places, slopes)


@op(name="bilinear_spread")
def spread(values: Value, places: Value, *, size: Shape, slopes: Slopes) -> Value:
    """Images in which the pixels around each place share its values."""
    return bilinear.spread(values, places, size, slopes)


def _by_places(x: Value, values: Value, places: Value, slopes: Slopes) -> Value:
    """The gradient of the sum of `values * interpolate(x, places)`. Along an axis, a slope is constant."""
    parts = [
        zeros_like(places[:, 0]) if further == slopes else (values * interpolate(x, places, slopes=further)).sum(1)
        for further in ((True, slopes[1]), (slopes[0], True))
    ]
    return stack(*parts, axis=1)


@interpolate.gradient
def _(dy: Value, y: Value, x: Value, places: Value, *, slopes: Slopes) -> tuple[Value, Value]:
    return spread(dy, places, size=x.shape[2:], slopes=slopes), _by_places(x, dy, places, slopes)


@spread.gradient
def _(dx: Value, x: Value, values: Value, places: Value, *, size: Shape, slopes: Slopes) -> tuple[Value, Value]:
    return interpolate(dx, places, slopes=slopes), _by_places(dx, values, places, slopes)
