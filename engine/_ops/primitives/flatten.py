"""Convolutions that become plain 3x3 ones, and so suit Winograd's method, once their arrays are rearranged."""

from __future__ import annotations

from math import prod

from engine._ops.primitives.layout import embedded, packed
from engine._ops.primitives.panels import pieces
from engine._ops.primitives.windows import Windows
from engine._ops.shapes import Shape
from engine._ops.tracing import Value, contiguous


class Flattening:
    """`image`, `results` and `weight` rearrange those three, and the `restored_` methods undo that."""

    windows: Windows
    shape: Shape  # of the rearranged image

    def image(self, x: Value) -> Value:
        raise NotImplementedError

    def results(self, y: Value) -> Value:
        return y

    def restored_results(self, y: Value) -> Value:
        return y

    def weight(self, weight: Value) -> Value:
        return packed(weight, (weight.shape[0], prod(weight.shape[1:-2]), 3, 3))

    def restored_weight(self, weight: Value, shape: Shape) -> Value:
        return packed(weight, shape)

    def moved(self, results: int, weights: int) -> int:
        """How many elements are rearranged, given the new sizes of the two."""
        return prod(self.shape) + results


class Slices(Flattening):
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

    def restored_results(self, y: Value) -> Value:
        slices = self._original.counts[0]
        return contiguous(y.reshape((y.shape[0] // slices, slices, *y.shape[1:])).swapaxes(1, 2))


class Phases(Flattening):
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

    def restored_results(self, y: Value) -> Value:
        (examples, filters, height, width), (down, across) = y.shape, self._original.dilate
        y = y.reshape((examples // (down * across), down, across, filters, height, width))
        y = packed(y.transpose((0, 3, 4, 1, 5, 2)), (y.shape[0], filters, height * down, width * across))
        return contiguous(y[:, :, : self._original.counts[0], : self._original.counts[1]])


class Pieces(Flattening):
    """A larger kernel, or one with a stride, is cut into 3x3 ones. The pixels that each meets become more channels.

    Along an axis the kernel is filled up with zeros, and its taps are numbered by (piece, 3, phase of the stride).
    """

    def __init__(self, batch: int, channels: int, windows: Windows) -> None:
        self._original = windows
        self._taps: list[int] = []  # those three lengths, for each axis
        self._lead: list[int] = []  # zeros before the kernel
        self._before: list[int] = []  # zeros before the image
        margins, image = [], []
        for length, count, kernel, step, _, pad in zip(*windows, strict=True):
            self._taps += pieces(kernel, 3 * step), 3, step
            # If one piece has room for zeros that make the padding whole steps, a step stays padding and is not moved.
            margins.append(int(pad > 0 and -pad % step + kernel <= 3 * step))
            self._lead.append(margins[-1] * (-pad % step))
            self._before.append(self._lead[-1] + pad - margins[-1] * step)
            image.append(min(count + 1, pieces(self._before[-1] + length, step)) if margins[-1] else count + 2)
        self.windows = Windows(tuple(image), windows.counts, (3, 3), (1, 1), (1, 1), tuple(margins))
        self.shape = (batch, channels * prod(self._taps) // 9, *image)
        self.overlaps = max(self._taps[::3]) > 1

    def _covered(self) -> Shape:
        """The lengths of the padded image that the pieces read."""
        axes = zip(self.windows.image, self._taps[::3], self._original.stride, strict=True)
        return tuple([(length + 3 * (count - 1)) * step for length, count, step in axes])

    def image(self, x: Value) -> Value:
        covered, (down, across) = self._covered(), self._original.stride
        x = embedded(x[:, :, : covered[0] - self._before[0], : covered[1] - self._before[1]], covered, self._before)
        example, channel, row, item = x.strides
        shape = (*x.shape[:2], self._taps[0], down, self._taps[3], across, *self.windows.image)
        strides = (example, channel, 3 * down * row, row, 3 * across * item, item, down * row, across * item)
        return packed(x.restrided(shape, strides), self.shape)

    def restored_image(self, x: Value) -> Value:
        """Unless it `overlaps`. Pixels that no piece reads are 0."""
        (down, across), (top, left), image = self._original.stride, self._before, self._original.image
        x = x.reshape((x.shape[0], x.shape[1] // (down * across), down, across, *x.shape[2:]))
        x = packed(x.transpose((0, 1, 4, 2, 5, 3)), (*x.shape[:2], *self._covered()))
        return contiguous(embedded(x[:, :, top : top + image[0], left : left + image[1]], image, (0, 0)))

    def weight(self, weight: Value) -> Value:
        filters, channels = weight.shape[:2]
        whole = embedded(weight, (prod(self._taps[:3]), prod(self._taps[3:])), self._lead)
        whole = whole.reshape((filters, channels, *self._taps)).transpose((0, 1, 2, 4, 5, 7, 3, 6))
        return packed(whole, (filters, channels * prod(self._taps) // 9, 3, 3))

    def restored_weight(self, weight: Value, shape: Shape) -> Value:
        (top, left), taps = self._lead, self._taps
        whole = packed(weight, (*shape[:2], taps[0], taps[2], taps[3], taps[5], 3, 3))
        whole = packed(whole.transpose((0, 1, 2, 6, 3, 4, 7, 5)), (*shape[:2], prod(taps[:3]), prod(taps[3:])))
        return contiguous(whole[:, :, top : top + shape[2], left : left + shape[3]])

    def moved(self, results: int, weights: int) -> int:
        return prod(self.shape) + 2 * weights


def flattening(x: Value, windows: Windows) -> Flattening | None:
    """The rearrangement that applies, if one does."""
    if windows.kernel[-2:] != (3, 3) or windows.stride[-2:] != (1, 1):
        return Pieces(x.shape[0], x.shape[1], windows) if windows.dilate == (1, 1) else None
    if len(windows.kernel) == 3:
        return Slices(x.shape[0], x.shape[1], windows) if windows.dilate[1:] == (1, 1) else None
    return Phases(x.shape[0], x.shape[1], windows) if windows.dilate != (1, 1) else None
