"""Convolutions that become plain 3x3 ones, and so suit Winograd's method, once their arrays are rearranged."""

from __future__ import annotations

from math import prod

from engine._ops.primitives.layout import embedded, packed
from engine._ops.primitives.panels import pieces
from engine._ops.primitives.windows import Windows
from engine._ops.shapes import Shape
from engine._ops.tracing import Value, contiguous


class Slices:
    """Three axes: each slice of the result is an example, whose channels are those of all the slices under it."""

    def __init__(self, batch: int, channels: int, windows: Windows) -> None:
        self._original = windows
        self.windows = Windows(*[field[1:] for field in windows])
        self.shape = (batch * windows.counts[0], channels * windows.kernel[0], *self.windows.image)

    def image(self, x: Value) -> Value:
        windows = self._original
        x = embedded(x, (windows.padded[0], *windows.image[1:]), (windows.pad[0], 0, 0))
        example, channel, deep, *plane = x.strides
        shape = (x.shape[0], windows.counts[0], x.shape[1], windows.kernel[0], *x.shape[3:])
        strides = (example, deep * windows.stride[0], channel, deep * windows.dilate[0], *plane)
        return packed(x.restrided(shape, strides), self.shape)

    def results(self, y: Value) -> Value:
        return packed(y.swapaxes(1, 2), (self.shape[0], y.shape[1], *self.windows.counts))

    def restored(self, y: Value) -> Value:
        slices = self._original.counts[0]
        return contiguous(y.reshape((y.shape[0] // slices, slices, *y.shape[1:])).swapaxes(1, 2))


class Phases:
    """With a dilation, the pixels that are whole steps of it apart form an example."""

    def __init__(self, batch: int, channels: int, windows: Windows) -> None:
        self._original = windows
        counts = tuple([pieces(count, step) for count, step in zip(windows.counts, windows.dilate, strict=True)])
        # Whole steps of the padding stay padding, which is not moved.
        pad, self._before = zip(*map(divmod, windows.pad, windows.dilate), strict=True)
        image = tuple([count + 2 - 2 * margin for count, margin in zip(counts, pad, strict=True)])
        self.windows = windows._replace(image=image, counts=counts, dilate=(1, 1), pad=pad)
        self.shape = (batch * prod(windows.dilate), channels, *image)

    def _parted(self, x: Value, lengths: Shape, before: Shape) -> Value:
        (height, width), (down, across) = lengths, self._original.dilate
        x = embedded(x, (height * down, width * across), before).reshape((*x.shape[:2], height, down, width, across))
        return packed(x.transpose((0, 3, 5, 1, 2, 4)), (self.shape[0], x.shape[1], height, width))

    def image(self, x: Value) -> Value:
        return self._parted(x, self.windows.image, self._before)

    def results(self, y: Value) -> Value:
        return self._parted(y, self.windows.counts, (0, 0))

    def restored(self, y: Value) -> Value:
        (examples, filters, height, width), (down, across) = y.shape, self._original.dilate
        y = y.reshape((examples // (down * across), down, across, filters, height, width))
        y = packed(y.transpose((0, 3, 4, 1, 5, 2)), (y.shape[0], filters, height * down, width * across))
        return contiguous(y[:, :, : self._original.counts[0], : self._original.counts[1]])


def flattening(x: Value, windows: Windows) -> Slices | Phases | None:
    """The rearrangement that applies, if one does."""
    if windows.kernel[-2:] != (3, 3) or windows.stride[-2:] != (1, 1):
        return None
    if len(windows.kernel) == 3:
        return Slices(x.shape[0], x.shape[1], windows) if windows.dilate[1:] == (1, 1) else None
    return Phases(x.shape[0], x.shape[1], windows) if windows.dilate != (1, 1) else None
