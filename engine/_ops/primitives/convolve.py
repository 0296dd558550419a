"""Convolution and its two gradients, in float32 or float64. Each picks a kernel by the shapes alone.

`x` is the image, `y` has one element for each filter and window, and a weight is (filters, channels / groups, *kernel).
"""

from __future__ import annotations

from collections.abc import Iterable
from math import prod
from operator import mul

from engine._core.kernels.convolutions import KERNELS, PAD
from engine._core.kernels.panels import LINE_BYTES, PANEL_BYTES, PANEL_DEPTH
from engine._ops.elementwise import filled
from engine._ops.primitives import pool, winograd
from engine._ops.primitives.layout import packed
from engine._ops.primitives.panels import COST, evenly, pieces, rounded_up
from engine._ops.primitives.reduce import reduce
from engine._ops.primitives.windows import Windows
from engine._ops.shapes import Shape, dense_strides
from engine._ops.tracing import Value, contiguous, emit, empty, native
from engine._ops.tracing.epilogues import TAKE_EPILOGUES

TAKE_EPILOGUES.update([kernels[name] for kernels in KERNELS.values() for name in kernels if "contract" in name])

_SOME_UNITS = 16
# Rows in a block, each of which packs its panels anew. Whole register tiles and whole lines fill a multiple of 48.
_FEWEST_ROWS, _MOST_ROWS = 48, 384
# A weight's gradient is summed in parts: short ones if that gives more units, and none so long that rounding builds up.
_SHORTEST_PART, _LONGEST_PART = 512, 2**15
# Where vectors along the pixels start to win.
_FULL_ENOUGH, _SHORTEST_RUN, _FEW_FILTERS = 0.65, 6, 12
# With no more windows than this, they are worth unfolding whole, to spare the weight its packing.
_FEW_WINDOWS, _FILTERS_IN_BLOCK = 200, 24
_ALIASING = 2048  # rows that lie a multiple of so many bytes apart evict each other from the caches

Grid = tuple[Shape, Shape]  # lengths, and strides in elements


@native
def correlate(x: Value, weight: Value, windows: Windows, groups: int) -> Value:
    filters = weight.shape[0]
    if x.shape[1] == filters == groups:
        return pool.fold("correlate", x, windows, weight)
    if winograd.is_faster(x, filters, windows, groups):
        return winograd.correlate(x, weight, windows, groups)
    y = empty((x.shape[0], filters, *windows.counts), x.dtype)
    x, places, taps = _unrolled(x, windows, groups)
    if y.size:
        contract = _contract_pixels if _suits_pixels(y, prod(taps[0]), windows, groups) else _contract
        if groups == 1 and prod(places[0]) <= min(filters // 2, _FEW_WINDOWS):
            contract = _contract_unfolded
        contract(x, places, taps, packed(weight, (1, filters, prod(taps[0]))), y, groups)
    return y


@native
def match(x: Value, y: Value, windows: Windows, groups: int) -> Value:
    """The gradient of the weight."""
    batch, filters = y.shape[:2]
    shape = (filters, x.shape[1] // groups, *windows.kernel)
    if not batch:
        return filled(shape, 0, x.dtype)
    if x.shape[1] == filters == groups:
        return pool.match(x, y, windows)
    if winograd.is_faster(x, filters, windows, groups, matching=True):
        return winograd.match(x, y, windows, groups)
    x, places, taps = _unrolled(x, windows, groups)
    depth = prod(places[0])
    units = _panels(x, filters, groups) * pieces(prod(taps[0]), _MOST_ROWS)
    part = evenly(depth, min(max(pieces(depth, pieces(_SOME_UNITS, units)), _SHORTEST_PART), _LONGEST_PART))
    parts = empty((pieces(depth, part), *shape), x.dtype)
    _contract(x, taps, places, contiguous(y), parts, groups, part)
    return packed(reduce("sum", parts, (0,)), shape)


@native
def spread(y: Value, weight: Value, windows: Windows, groups: int) -> Value:
    """The gradient of the image."""
    filters, channels = weight.shape[0] // groups, weight.shape[1]
    if filters == channels == 1:
        return pool.spread(y, windows, weight)
    if max(windows.stride) > 1 and (x := winograd.spread(y, weight, windows, groups)) is not None:
        return x
    mirror = windows.mirrored()
    # Without a stride it is a convolution of `y`, which pays unless much of that is padding or the lanes are empty.
    # Vectors along the pixels are full, but pack each filter's windows, so those must be few.
    by_pixels = filters <= min(4 * channels, _FEW_FILTERS) and windows.image[-1] >= _SHORTEST_RUN
    work = prod(windows.image) * (channels if by_pixels else rounded_up(channels, LINE_BYTES // y.dtype.itemsize))
    if max(windows.stride) == 1 and min(mirror.pad) >= 0 and work <= 1.25 * prod(windows.counts) * channels:
        if windows.kernel == (3, 3) and winograd.is_faster(y, groups * channels, mirror, groups):
            return winograd.correlate(y, weight, mirror, groups, mirrored=True)
        return correlate(y, _mirrored(weight, groups), mirror, groups)
    return _scatter(y, weight.reshape((groups, filters, channels, *windows.kernel)), windows)


def _mirrored(weight: Value, groups: int) -> Value:
    """With the filters and the channels of each group exchanged, and the taps in reverse."""
    filters, channels, taps = weight.shape[0] // groups, weight.shape[1], prod(weight.shape[2:])
    shape = (groups * channels, filters, *weight.shape[2:])
    if taps == 1:
        return packed(weight.reshape((groups, filters, channels)).swapaxes(1, 2), shape)
    result, kernel = empty(shape, weight.dtype), KERNELS[weight.dtype.name]["mirror"]
    emit(kernel, [contiguous(weight)], [result], [filters, channels, taps], groups * channels, 0.5 * weight.size)
    return result


def _panels(x: Value, columns: int, groups: int) -> int:
    return groups * pieces(columns // groups, PANEL_BYTES // x.dtype.itemsize)


def _params(*grids: Grid) -> Iterable[int]:
    """Each grid with four axes. Its first stays first, and its last stays last."""
    for lengths, strides in grids:
        spare = 4 - len(lengths)
        yield from (lengths[0], *[1] * spare, *lengths[1:], strides[0], *[0] * spare, *strides[1:])


def _padded(x: Value, windows: Windows) -> Value:
    if windows.padded == windows.image:
        return x
    whole = empty((*x.shape[:2], *windows.padded), x.dtype)
    plane, *strides = dense_strides((1, *windows.padded), x.dtype.itemsize)
    lines = (1, *windows.image[:-1]), (plane, *strides[:-1])
    count, planes = prod(lines[0]), prod(x.shape[:2])
    params = [*_params(lines), sum(map(mul, strides, windows.pad)), count, windows.image[-1] * x.dtype.itemsize]
    emit(PAD, [contiguous(x)], [whole], params, planes, planes * (4 * count + 0.03 * plane), 8 * count)
    return whole


def _unrolled(x: Value, windows: Windows, groups: int) -> tuple[Value, Grid, Grid]:
    """The padded image, where its windows start, and where the taps of a group lie from there."""
    x = _padded(x, windows)
    example, channel, *spatial = [stride // x.dtype.itemsize for stride in x.strides]
    places = (x.shape[0], *windows.counts), (example, *map(mul, spatial, windows.stride))
    return x, places, ((x.shape[1] // groups, *windows.kernel), (channel, *map(mul, spatial, windows.dilate)))


def _contraction(x: Value, across: Grid, along: Grid, factor: Value, result: Value, groups: int) -> list[int]:
    """The fields of a Contraction up to its blocks."""
    params = [0, *_params(across, along), x.shape[1] // groups * x.strides[1] // x.dtype.itemsize, groups]
    params += [prod(across[0]), prod(along[0]), result.shape[1] // groups]
    adjacent = 1
    for length, stride in zip(across[0][::-1], across[1][::-1], strict=True):
        if stride != adjacent:
            break
        adjacent *= length
    return [*params, prod(factor.shape[2:]), prod(result.shape[2:]), adjacent]


def _suits_pixels(y: Value, depth: int, windows: Windows, groups: int) -> bool:
    """Whether vectors along the image's rows are easy to fill, and those along the filters would be largely empty, or
    would have more results to transpose than there are taps to pack."""
    filled_bytes = y.shape[1] // groups * y.dtype.itemsize
    sparse = filled_bytes < _FULL_ENOUGH * rounded_up(filled_bytes, LINE_BYTES)
    shallow = depth < y.shape[1] // groups and windows.counts[-1] * y.dtype.itemsize >= LINE_BYTES
    return (sparse or shallow) and windows.stride[-1] == 1 and windows.counts[-1] >= _SHORTEST_RUN


def _contract_pixels(x: Value, across: Grid, along: Grid, weight: Value, y: Value, groups: int) -> None:
    rows, filters, item = prod(across[0]), y.shape[1] // groups, x.dtype.itemsize
    units = groups * pieces(rows * item, PANEL_BYTES)
    block = evenly(filters, min(max(pieces(filters, pieces(_SOME_UNITS, units)), _FEWEST_ROWS), _MOST_ROWS), 24)
    params = [*_contraction(x, across, along, weight, y, groups), block, 0, 0]
    cost = COST * groups * (filters + 4) * (prod(along[0]) + 20) * rounded_up(rows * item, LINE_BYTES)
    kernel, scratch = KERNELS[x.dtype.name]["contract pixels"], (PANEL_DEPTH + block) * PANEL_BYTES
    emit(kernel, [x, weight], [y], params, units * pieces(filters, block), cost, scratch)


def _contract_unfolded(x: Value, across: Grid, along: Grid, weight: Value, y: Value, groups: int) -> None:
    rows, depth, filters, line = prod(across[0]), prod(along[0]), y.shape[1], LINE_BYTES // x.dtype.itemsize
    loose = rows % line if rows % line <= line // 3 else 0
    unfolded = [empty((depth, rounded_up(rows - loose, line)), x.dtype), empty((loose, depth), x.dtype)]
    block = _FILTERS_IN_BLOCK
    params, kernels = [*_contraction(x, across, along, weight, y, groups), block, loose, 0], KERNELS[x.dtype.name]
    emit(kernels["unfold"], [x], unfolded, params, pieces(depth, PANEL_DEPTH), 0.2 * rows * depth, 8 * rows)
    cost = COST * x.dtype.itemsize * filters * (depth + 20) * (rows + 6)
    scratch = block * (pieces(rows, line) + 1) * LINE_BYTES
    emit(kernels["contract unfolded"], [*unfolded, weight], [y], params, pieces(filters, block), cost, scratch)


def _contract(x: Value, across: Grid, along: Grid, factor: Value, result: Value, groups: int, part: int = 0) -> None:
    """See Contraction in the kernel. `factor` and `result` have their columns on axis 1."""
    rows, depth, columns, item = prod(across[0]), prod(along[0]), result.shape[1], x.dtype.itemsize
    part = part or depth
    units = _panels(x, columns, groups) * pieces(depth, part)
    wanted = pieces(rows, pieces(_SOME_UNITS, units))
    block = evenly(rows, min(max(wanted, 2 * _FEWEST_ROWS), _MOST_ROWS), _FEWEST_ROWS)
    params = [*_contraction(x, across, along, factor, result, groups), block, 0, part]
    cost = COST * rows * (depth + 20) * groups * rounded_up(columns // groups * item, LINE_BYTES)
    scratch = (PANEL_DEPTH + block) * PANEL_BYTES + 8 * block
    emit(KERNELS[x.dtype.name]["contract"], [x, factor], [result], params, units * pieces(rows, block), cost, scratch)


def _scatter(y: Value, grouped: Value, windows: Windows) -> Value:
    """See Spreading in the kernel. The weight is (groups, filters, channels, *kernel)."""
    batch, (groups, filters, channels), item = y.shape[0], grouped.shape[:3], y.dtype.itemsize
    bundle = channels
    while bundle * item % (2 * LINE_BYTES) == 0 and (
        bundle * item > PANEL_BYTES or batch * groups * channels // bundle < _SOME_UNITS
    ):
        bundle //= 2
    bundles, taps, count = channels // bundle, prod(windows.kernel), prod(windows.counts)
    together = pieces(batch, pieces(_SOME_UNITS, groups * bundles)) or 1

    canvas, *strides = dense_strides((1, *windows.padded), bundle)
    merged = windows.kernel[-1] if windows.dilate[-1] == 1 else 1
    places = (1, *windows.counts), (0, *map(mul, strides, windows.stride))
    runs = (1, *windows.kernel[:-1], windows.kernel[-1] // merged), (0, *map(mul, strides, windows.dilate))
    lines = (1, *windows.image[:-1]), (canvas, *strides[:-1])
    tile_row = rounded_up(taps * bundle * item, 2 * LINE_BYTES) + LINE_BYTES  # an odd number, to use all cache sets
    block = evenly(count, 2 * _FEWEST_ROWS, 6)
    canvas_start = rounded_up((block + 1) * tile_row + 8 * (block + taps + prod(lines[0])), LINE_BYTES)
    params = [*_params(places, runs, lines), sum(map(mul, strides, windows.pad)), count, taps // merged]
    params += [merged * bundle, prod(lines[0]), windows.image[-1], filters, bundle, groups * bundles, bundles]
    params += [batch, together, tile_row // item, evenly(taps * bundle, PANEL_BYTES // item, LINE_BYTES // item), block]
    # A weight that one block of windows reads, in its own order, is not worth packing unless its rows share cache sets.
    once = together == 1 and count <= block and (taps == 1 or count < filters)
    in_place = once and taps * bundle * item % LINE_BYTES == 0 and taps * channels * item % _ALIASING != 0
    x = empty((batch, groups * channels, *windows.image), y.dtype)
    cost = COST * item * batch * count * groups * channels * taps * (filters + 20)
    emit(
        KERNELS[y.dtype.name]["spread"],
        [contiguous(y), contiguous(grouped)],
        [x],
        [*params, canvas_start // item, in_place],
        pieces(batch, together) * groups * bundles,
        cost,
        filters * tile_row + canvas_start + canvas * item,
    )
    return x
