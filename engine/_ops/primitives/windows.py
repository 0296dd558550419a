"""Where a sliding window lies. Arrays here have a batch axis, a channel axis, and then the spatial axes."""

from __future__ import annotations

from typing import NamedTuple

from engine._ops.shapes import Shape


class Windows(NamedTuple):
    """Along each spatial axis, tap `t` of window `i` is element `i * stride + t * dilate - pad` of the image.

    Taps that miss the image, on either side, are padding.
    """

    image: Shape
    counts: Shape
    kernel: Shape
    stride: Shape
    dilate: Shape
    pad: Shape

    @property
    def span(self) -> Shape:
        """The lengths that one window covers."""
        return tuple([(kernel - 1) * dilate + 1 for kernel, dilate in zip(self.kernel, self.dilate, strict=True)])

    @property
    def padded(self) -> Shape:
        """The lengths of the image with the padding before it, and with as much after it as the windows need."""
        return tuple([max(most, n + pad) for most, n, pad in zip(self.reach, self.image, self.pad, strict=True)])

    @property
    def reach(self) -> Shape:
        """The lengths that the windows cover, from the start of the padding."""
        return tuple([(n - 1) * step + span for n, step, span in zip(self.counts, self.stride, self.span, strict=True)])

    def mirrored(self) -> Windows:
        """Without a stride: those over the results whose taps, in reverse, give the image. `pad` may be negative."""
        margins = tuple([span - 1 - pad for span, pad in zip(self.span, self.pad, strict=True)])
        return self._replace(image=self.counts, counts=self.image, pad=margins)


def slack(image: Shape, kernel: Shape, dilate: Shape, pad: Shape) -> Shape:
    """How far a window can move inside the padded image."""
    room = tuple([n + 2 * p - (k - 1) * d - 1 for n, k, d, p in zip(image, kernel, dilate, pad, strict=True)])
    if min(room) < 0 or 0 in image:
        dilated = f" dilated by {dilate}" if max(dilate) > 1 else ""
        raise ValueError(f"the kernel {kernel}{dilated} does not fit an image of {image} padded by {pad}")
    return room
