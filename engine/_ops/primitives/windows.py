"""Where a sliding window lies. Arrays here have a batch axis, a channel axis, and then the spatial axes."""

from __future__ import annotations

from typing import NamedTuple

from engine._ops.shapes import Shape


class Windows(NamedTuple):
    """Along each spatial axis, tap `t` of window `i` is element `i * stride + t * dilate - pad` of the image.

    Taps that miss the image, on either side, are padding.
    """

    image: Shape
    count: Shape
    kernel: Shape
    stride: Shape
    dilate: Shape
    pad: Shape

    @property
    def reach(self) -> Shape:
        """The lengths that the windows cover, from the start of the padding."""
        axes = zip(self.count, self.kernel, self.stride, self.dilate, strict=True)
        return tuple([(count - 1) * stride + (kernel - 1) * dilate + 1 for count, kernel, stride, dilate in axes])


def slack(image: Shape, kernel: Shape, dilate: Shape, pad: Shape) -> Shape:
    """How far a window can move inside the padded image."""
    room = tuple([n + 2 * p - (k - 1) * d - 1 for n, k, d, p in zip(image, kernel, dilate, pad, strict=True)])
    if min(room) < 0 or 0 in image:
        dilated = f" dilated by {dilate}" if max(dilate) > 1 else ""
        raise ValueError(f"the kernel {kernel}{dilated} does not fit an image of {image} padded by {pad}")
    return room
