"""3x3 convolution by Winograd's method. engine/_core/kernels/winograd.pyx explains it."""

from __future__ import annotations

from math import prod

from engine._core.kernels.panels import LINE_BYTES, PANEL_BYTES
from engine._core.kernels.winograd import CONVOLVE, FILTER_STRIP_BYTES, JOBS
from engine._ops.dtypes import FLOAT32
from engine._ops.primitives.panels import COST, evenly, pieces, rounded_up
from engine._ops.primitives.windows import Windows
from engine._ops.tracing import Value, contiguous, emit, empty
from engine._ops.tracing.epilogues import TAKE_EPILOGUES

TAKE_EPILOGUES.add(CONVOLVE)

_POINTS, _ITEM = 36, FLOAT32.itemsize
_LINE, _WIDE = LINE_BYTES // _ITEM, PANEL_BYTES // _ITEM
# A transform costs about as much as this many multiplications at each point.
_TILE_TRANSFORM, _FILTER_TRANSFORM = 20, 8
# The most tiles in a block and channels in a chunk, for stored filters and for stored tiles. With them, what a unit
# works on fits a second-level cache of 1 MiB.
_SIZES = {"filters": (30, 128), "tiles": (64, 32)}


def _multiplications(x: Value, filters: int, windows: Windows) -> int:
    tiles, channels = x.shape[0] * prod(pieces(length, 4) for length in windows.counts), x.shape[1]
    return _POINTS * ((tiles + _FILTER_TRANSFORM) * channels * filters + _TILE_TRANSFORM * tiles * (channels + filters))


def is_faster(x: Value, filters: int, windows: Windows) -> bool:
    if x.dtype is not FLOAT32 or (windows.kernel, windows.stride, windows.dilate) != ((3, 3), (1, 1), (1, 1)):
        return False
    return _multiplications(x, filters, windows) < 9 * x.shape[0] * prod(windows.counts) * x.shape[1] * filters


def correlate(x: Value, weight: Value, windows: Windows) -> Value:
    x, weight = contiguous(x), contiguous(weight)
    (batch, channels), filters = x.shape[:2], weight.shape[0]
    down, across = [pieces(length, 4) for length in windows.counts]
    stored = "tiles" if batch * down * across < filters else "filters"
    most_tiles, most_channels = _SIZES[stored]
    block, chunk = evenly(batch * down, max(most_tiles // across, 1)), evenly(channels, most_channels, _LINE)
    blocks, chunks, panels = pieces(batch * down, block), pieces(channels, chunk), pieces(filters, _WIDE)
    # A spare line keeps the points' matrices out of each other's cache sets.
    tile_point, filter_point, sum_point = [
        size + _LINE for size in (block * across * chunk, chunk * _WIDE, block * across * _WIDE)
    ]
    strip_lines = (4 * min(block, down) + 2) * max(windows.image[1], windows.counts[1])
    strip = rounded_up(max(strip_lines * _LINE, FILTER_STRIP_BYTES // _ITEM), _LINE)
    params = [
        channels,
        filters,
        *windows.image,
        *windows.counts,
        *windows.pad,
        down,
        across,
        batch * down,
        block,
        chunk,
    ]
    params += [tile_point, filter_point, sum_point, strip]

    def run(job: str, reads: list[Value], result: Value, units: int, cost: float, scratch: int) -> None:
        emit(CONVOLVE, reads, [result], [0, JOBS[job], *params], units, cost, (strip + scratch) * _ITEM)

    cost = COST * _ITEM * _multiplications(x, filters, windows)
    if stored == "tiles":
        x, source = empty((blocks, chunks, _POINTS, tile_point), FLOAT32), x
        run("tiles", [source], x, blocks, 0.1 * x.size, 0)
        own = filter_point
    else:
        weight, source = empty((panels, chunks, _POINTS, filter_point), FLOAT32), weight
        run("filters", [source], weight, panels * chunks, 0.1 * weight.size, 0)
        own = chunks * tile_point
    y = empty((batch, filters, *windows.counts), FLOAT32)
    run(f"with {stored}", [x, weight], y, blocks * panels, cost, _POINTS * (sum_point + own))
    return y
