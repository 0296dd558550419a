"""Anchor boxes over an image, and pooling over regions of one."""

from __future__ import annotations

from math import prod, sqrt
from typing import Any

from engine._core.kernels import aligning
from engine._core.kernels import regions as kernels
from engine._ops.declare import op
from engine._ops.dtypes import FLOAT32, FLOAT64, INT64, floating
from engine._ops.elementwise import clip as clipped
from engine._ops.elementwise import maximum, where
from engine._ops.functions import ceil, floor, round_half_away
from engine._ops.gathering import gather, positions
from engine._ops.layers.arguments import require_images
from engine._ops.layout import concat, stack
from engine._ops.shapes import Shape, as_shape
from engine._ops.tracing import Value, assign, constant, contiguous, emit, empty


@op(name="MultiBoxPrior", nd="contrib.MultiBoxPrior", npx="multibox_prior", own_dtype=True, differentiable=False)
def multibox_prior(
    x: Value,
    *,
    sizes: Any = (1,),
    ratios: Any = (1,),
    clip: bool = False,
    steps: Any = (-1, -1),
    offsets: Any = (0.5, 0.5),
) -> Value:
    """The corners of anchor boxes around each pixel, as fractions of the image, in shape (1, boxes, 4).

    A pixel gets each size at the first ratio of width to height, and then the first size at each other ratio. `steps`
    is the distance between centres, down and across, by default one pixel; `offsets` places the first, in steps.
    """
    sizes, ratios = [each if isinstance(each, tuple) else (each,) for each in (sizes, ratios)]
    if x.ndim < 4 or 0 in x.shape[2:4] or not sizes or min(ratios, default=0) <= 0:
        raise ValueError("the input must be (batch, channels, height, width), with a size and a positive ratio")
    height, width = x.shape[2:4]
    if steps[0] <= 0 or steps[1] <= 0:
        steps = 1 / height, 1 / width
    down, across = [(positions(n).astype(FLOAT64) + offsets[i]) * steps[i] for i, n in enumerate((height, width))]
    shapes = [(size, sqrt(ratios[0])) for size in sizes] + [(sizes[0], sqrt(ratio)) for ratio in ratios[1:]]
    halves = [(size * height / width * root / 2, size / root / 2) for size, root in shapes]
    corners = constant([(-w, -h, w, h) for w, h in halves], FLOAT64)
    # Each coordinate depends on the column or on the row alone, so only one sum has the result's size.
    horizontal, dtype = constant([True, False] * 2), floating(x.dtype)
    by_column = where(horizontal, across[:, None, None] + corners, 0).astype(dtype).reshape((width, -1))
    by_row = where(horizontal, 0, down[:, None, None] + corners).astype(dtype).reshape((height, 1, -1))
    boxes = (by_column + by_row).reshape((1, -1, 4))
    return clipped(boxes, 0, 1) if clip else boxes


def _cells(first: Value, last: Value, count: int) -> Value:
    """The start and stop of each of `count` cells that cover each region along one axis."""
    steps, length = positions(count).astype(first.dtype), (maximum(last - first + 1, 1) / count)[:, None]
    return contiguous(
        (stack(floor(steps * length), ceil((steps + 1) * length), axis=2) + first[:, None, None]).astype(INT64)
    )


@op(own_dtype=True, differentiable=False)
def region_peaks(x: Value, rois: Value, *, cells: Shape, scale: float) -> Value:
    """The flat position of each cell's largest element, or -1."""
    dtype = FLOAT64 if x.dtype is FLOAT64 else FLOAT32
    corners = round_half_away(rois[:, 1:].astype(dtype) * scale)
    rows, columns = _cells(corners[:, 1], corners[:, 3], cells[0]), _cells(corners[:, 0], corners[:, 2], cells[1])
    reads = [contiguous(x.astype(dtype)), contiguous(rois[:, 0].astype(INT64)), rows, columns]
    peaks = empty((rois.shape[0], x.shape[1], *cells), INT64)
    units = rois.shape[0] * -(-x.shape[1] // kernels.CHANNELS)
    emit(kernels.LOCATE[dtype.name], reads, [peaks], [*x.shape, *cells], units, rois.shape[0] * prod(x.shape[1:]) / 8)
    return peaks


@op(name="ROIPooling", nd="ROIPooling", npx="roi_pooling", indices="rois")
def roi_pooling(x: Value, rois: Value, *, pooled_size: Any, spatial_scale: float) -> Value:
    """The maximum in each cell of a `pooled_size` grid over each region, or 0 for a cell outside the images.

    A row of `rois` is an image's position in the batch and the region's left, top, right and bottom, which
    `spatial_scale` turns into pixels.
    """
    cells = as_shape(pooled_size)
    if x.ndim != 4 or rois.shape[1:] != (5,) or len(cells) != 2 or min(cells) < 1:
        raise ValueError(f"expected images with 4 axes, rois with 5 columns and two positive sizes, not {cells}")
    peaks = region_peaks(x, rois, cells=cells, scale=float(spatial_scale))
    return where(peaks < 0, 0, gather(x.reshape((x.size,)), peaks, axis=0, mode="clip"))


@op(indices="regions")
def region_means(x: Value, regions: Value, *, images: Shape, cells: Shape, samples: int, backward: bool) -> Value:
    """From images to cells or, `backward`, its transpose. A region is an image, a left, a top, a width and a height."""
    source = contiguous(x.astype(FLOAT64 if x.dtype is FLOAT64 else FLOAT32))
    y = empty(images if backward else cells, source.dtype)
    assign(y, 0)
    kernel, units = aligning.ALIGN[source.dtype.name][backward], -(-cells[1] // aligning.CHANNELS)
    scratch = aligning.TAP_BYTES * (cells[2] * (images[2] + 1) + cells[3] * (images[3] + 1))
    emit(kernel, [contiguous(regions), source], [y], [*images, *cells, samples], units, 4.0 * prod(cells), scratch)
    return y.astype(x.dtype)


region_means.gradient(
    lambda dy, y, x, regions, backward, **rest: region_means(dy, regions, backward=not backward, **rest)
)


@op(name="ROIAlign", nd="contrib.ROIAlign", indices="rois")
def roi_align(
    x: Value,
    rois: Value,
    *,
    pooled_size: Any,
    spatial_scale: float,
    sample_ratio: int = -1,
    position_sensitive: bool = False,
    aligned: bool = False,
) -> Value:
    """Like `ROIPooling`, but the mean of `sample_ratio` squared bilinear samples in each cell, or of one per pixel.

    With `position_sensitive` each cell reads channels of its own. With `aligned`, pixels have their centres at halves.
    A region whose image is negative gives zeros.
    """
    require_images(x)
    size = as_shape(pooled_size)
    if rois.shape[1:] != (5,) or len(size) != 2 or min(size) < 1 or (position_sensitive and x.shape[1] % prod(size)):
        raise ValueError(f"expected rois with 5 columns, and two positive sizes that suit the channels, not {size}")
    rois = rois.astype(FLOAT64)
    start, extent = rois[:, 1:3] * spatial_scale, (rois[:, 3:] - rois[:, 1:3]) * spatial_scale
    regions = concat(rois[:, :1], *((start - 0.5, extent) if aligned else (start, maximum(extent, 1))))
    cells = (rois.shape[0], x.shape[1] // prod(size) if position_sensitive else x.shape[1], *size)
    return region_means(x, regions, images=x.shape, cells=cells, samples=sample_ratio, backward=False)
