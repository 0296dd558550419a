"""3x3 convolution by Winograd's method. engine/_core/kernels/winograd.pyx explains it."""

from __future__ import annotations

from math import prod

from engine._core.kernels.panels import LINE_BYTES, PANEL_BYTES
from engine._core.kernels.winograd import CONVOLVE, FEW_CHUNK, FEW_TILES, FILTER_STRIP_BYTES, JOBS
from engine._ops.dtypes import FLOAT32
from engine._ops.primitives.flatten import Pieces, flattening
from engine._ops.primitives.layout import packed
from engine._ops.primitives.panels import COST, evenly, pieces, rounded_up
from engine._ops.primitives.reduce import reduce
from engine._ops.primitives.windows import Windows
from engine._ops.tracing import Value, contiguous, emit, empty
from engine._ops.tracing.epilogues import TAKE_EPILOGUES

TAKE_EPILOGUES.add(CONVOLVE)

_POINTS, _ITEM = 36, FLOAT32.itemsize
_LINE, _WIDE = LINE_BYTES // _ITEM, PANEL_BYTES // _ITEM
# A transform costs about as much as this many multiplications at each point.
_TILE_TRANSFORM, _FILTER_TRANSFORM = 20, 8
_MOVE = 40  # and rearranging an element, as much as this many in all
_DIRECT_TAP = 6  # and fetching a tap for the direct method
# The most tiles in a block and channels in a chunk, for stored filters and for stored tiles. With them, what a unit
# works on is about the size of a second-level cache.
_SIZES = {"filters": (48, 128), "tiles": (64, 64)}
# What a tile costs in multiplications, when there are so few that filters are transformed in registers.
_FEW_TILES_PRODUCT = 60
_SOME_UNITS = 8
# Blocks in a part of a weight's gradient. Rounding builds up in a long one.
_SHORTEST_PART, _LONGEST_PART = 2, 64


def _tiles(x: Value, windows: Windows) -> int:
    return x.shape[0] * prod(pieces(length, 4) for length in windows.counts)


def _has_few_tiles(x: Value, filters: int, windows: Windows, groups: int) -> bool:
    return _tiles(x, windows) <= min(FEW_TILES, filters // groups - 1)


def _multiplications(x: Value, filters: int, windows: Windows, groups: int, few: bool) -> int:
    tiles, channels = _tiles(x, windows), x.shape[1] // groups
    channel_lanes, filter_lanes = rounded_up(channels, _LINE), rounded_up(filters // groups, _LINE)
    products = _FEW_TILES_PRODUCT * (tiles + 1) if few else _POINTS * (tiles + _FILTER_TRANSFORM)
    transforms = _POINTS * _TILE_TRANSFORM * tiles * (channel_lanes + filter_lanes)
    return groups * (products * channels * filter_lanes + transforms)


def is_faster(x: Value, filters: int, windows: Windows, groups: int, matching: bool = False) -> bool:
    taps = x.shape[0] * prod(windows.counts) * x.shape[1] * prod(windows.kernel)
    lanes = min(rounded_up(filters // groups, _LINE), 2 * filters // groups)  # a few get vectors along the pixels
    direct, own = taps * (lanes + _DIRECT_TAP), 0
    if flat := flattening(x, windows):
        x, windows = empty(flat.shape, x.dtype), flat.windows
        own = _MOVE * flat.moved(x.shape[0] * filters * prod(windows.counts), 9 * filters * x.shape[1] // groups)
    if x.dtype is not FLOAT32 or (windows.kernel, windows.stride, windows.dilate) != ((3, 3), (1, 1), (1, 1)):
        return False
    few = not matching and _has_few_tiles(x, filters, windows, groups)
    return own + _multiplications(x, filters, windows, groups, few) < direct


class _Layout:
    """See Layout in the kernel."""

    def __init__(
        self, x: Value, filters: int, windows: Windows, groups: int, most_tiles: int, chunk: int, few: bool = False
    ) -> None:
        self.cost = COST * _ITEM * _multiplications(x, filters, windows, groups, few)
        batch, channels, filters = x.shape[0], x.shape[1] // groups, filters // groups
        panel = min(rounded_up(filters, _LINE), _WIDE)
        down, across = [pieces(length, 4) for length in windows.counts]
        block = evenly(batch * down, max(most_tiles // across, 1))
        self.blocks = pieces(batch * down, block)
        self.chunks, self.panels = pieces(channels, chunk), pieces(filters, panel)
        # A spare line keeps the points' matrices out of each other's cache sets.
        self.tile_point, self.filter_point = block * across * chunk + _LINE, chunk * panel + _LINE
        self.result_point = block * across * panel + _LINE
        strip_lines = (4 * min(block, down) + 2) * max(windows.image[1], windows.counts[1])
        self._strip = max(strip_lines * _LINE, FILTER_STRIP_BYTES // _ITEM)
        self._sizes = [groups, channels, filters, *windows.image, *windows.counts, *windows.pad, down, across]
        self._sizes += [batch * down, block, self.blocks, chunk, panel]
        self._groups = groups

    def emit(
        self,
        job: str,
        reads: list[Value],
        result: Value,
        units: int,
        own: int = 0,
        part: int = 0,
        mirrored: bool = False,
    ) -> None:
        """`units` are those of a group. `own` counts what the job transforms for itself, in elements at each point."""
        # A thread that gets all the panels of a block transforms its tiles only once.
        grain = self.panels if job == "with filters" and self._groups * self.blocks >= _SOME_UNITS else 1
        params = [0, JOBS[job], grain, mirrored, *self._sizes, part, self.tile_point, self.filter_point]
        params += [self.result_point, self._strip]
        cost, scratch = (self.cost, _POINTS * (self.result_point + own)) if own else (0.1 * result.size, 0)
        units, scratch = self._groups * units // grain, (_LINE + self._strip + scratch) * _ITEM
        emit(CONVOLVE, [*map(contiguous, reads)], [result], params, units, cost, scratch)


def correlate(x: Value, weight: Value, windows: Windows, groups: int, mirrored: bool = False) -> Value:
    """With `mirrored`, which needs a 3x3 kernel, the weight is that of the convolution being transposed."""
    filters = groups * weight.shape[1] if mirrored else weight.shape[0]
    if flat := flattening(x, windows):
        return flat.restored_results(correlate(flat.image(x), flat.weight(weight), flat.windows, groups, mirrored))
    stored = "tiles" if _tiles(x, windows) < filters // groups else "filters"
    most_tiles, most_channels = _SIZES[stored]
    few = _has_few_tiles(x, filters, windows, groups)
    chunk = FEW_CHUNK if few else evenly(x.shape[1] // groups, most_channels, _LINE)
    layout = _Layout(x, filters, windows, groups, most_tiles, chunk, few)
    y, units = empty((x.shape[0], filters, *windows.counts), FLOAT32), layout.blocks * layout.panels
    if stored == "tiles":
        tiles = empty((groups, layout.blocks, layout.chunks, _POINTS, layout.tile_point), FLOAT32)
        layout.emit("tiles", [x], tiles, layout.blocks)
        job = "with few tiles" if few else "with tiles"
        layout.emit(job, [tiles, weight], y, units, layout.filter_point, mirrored=mirrored)
    else:
        transformed = empty((groups, layout.panels, layout.chunks, _POINTS, layout.filter_point), FLOAT32)
        layout.emit("filters", [weight], transformed, layout.panels * layout.chunks, mirrored=mirrored)
        layout.emit("with filters", [x, transformed], y, units, layout.chunks * layout.tile_point)
    return y


def spread(y: Value, weight: Value, windows: Windows, groups: int) -> Value | None:
    """The gradient of the image of a convolution with a stride, if this way to it is faster."""
    x = empty((y.shape[0], groups * weight.shape[1], *windows.image), y.dtype)
    flat = flattening(x, windows)
    if not isinstance(flat, Pieces) or flat.overlaps or not is_faster(x, y.shape[1], windows, groups):
        return None
    return flat.restored_image(correlate(y, flat.weight(weight), flat.windows.mirrored(), groups, mirrored=True))


def match(x: Value, y: Value, windows: Windows, groups: int) -> Value:
    """The gradient of the weight."""
    channels = x.shape[1] // groups
    shape = (y.shape[1], channels, *windows.kernel)
    if flat := flattening(x, windows):
        return flat.restored_weight(match(flat.image(x), flat.results(y), flat.windows, groups), shape)
    layout = _Layout(x, y.shape[1], windows, groups, _SIZES["filters"][0], min(rounded_up(channels, _LINE), _WIDE))
    units = layout.chunks * layout.panels
    part = min(max(pieces(layout.blocks, pieces(_SOME_UNITS, groups * units)), _SHORTEST_PART), _LONGEST_PART)
    parts = empty((pieces(layout.blocks, part), *shape), FLOAT32)
    layout.emit("match", [x, y], parts, parts.shape[0] * units, layout.tile_point + layout.filter_point, part)
    return packed(reduce("sum", parts, (0,)), shape)
