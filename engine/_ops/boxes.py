"""Bounding boxes: four numbers along the last axis, as two "corner"s or as a "center" and a size."""

from __future__ import annotations

import math
from collections.abc import Sequence

from engine._core.kernels import boxes as kernels
from engine._ops.declare import op
from engine._ops.dtypes import FLOAT64, INT64
from engine._ops.elementwise import filled, log, maximum, minimum, where
from engine._ops.functions import exp
from engine._ops.gathering import gather, positions
from engine._ops.layout import concat, stack
from engine._ops.ordering import ranking
from engine._ops.tracing import Value, constant, contiguous, emit, empty

_FORMATS = ("corner", "center")


def _spans(boxes: Value, given: str, wanted: str) -> list[tuple[Value, Value]]:
    """Across and down: both ends, or the center and the size. Apart, so that no loop runs over an axis of two."""
    if given not in _FORMATS or wanted not in _FORMATS:
        raise ValueError(f"a format must be 'corner' or 'center', not {wanted if given in _FORMATS else given!r}")
    if boxes.shape[-1:] != (4,):
        raise ValueError(f"boxes need a last axis of length 4, not shape {boxes.shape}")
    spans = [(boxes[..., axis], boxes[..., axis + 2]) for axis in (0, 1)]
    if given == wanted:
        return spans
    return [(a - b / 2, a + b / 2) if wanted == "corner" else ((a + b) / 2, b - a) for a, b in spans]


def _boxes(spans: Sequence[tuple[Value, Value]]) -> Value:
    return stack(*[span[end] for end in (0, 1) for span in spans], axis=-1)


def _area(spans: Sequence[tuple[Value, Value]]) -> Value:
    width, height = [maximum(high - low, 0) for low, high in spans]
    return width * height


@op(nd="contrib.box_iou", npx="box_iou", differentiable=False)
def box_iou(a: Value, b: Value, *, format: str = "corner") -> Value:
    """The area of intersection over that of union, for each box of `lhs` with each box of `rhs`."""
    first = _spans(a.reshape(a.shape[:-1] + (1,) * (b.ndim - 1) + a.shape[-1:]), format, "corner")
    second = [(contiguous(low), contiguous(high)) for low, high in _spans(b, format, "corner")]
    areas = _area(first), _area(second)
    shared = _area([(maximum(p[0], q[0]), minimum(p[1], q[1])) for p, q in zip(first, second, strict=True)])
    return where(shared > 0, shared / (areas[0] + areas[1] - shared), 0)


@op(own_dtype=True, differentiable=False)
def unsuppressed(boxes: Value, valid: Value, *, threshold: float) -> Value:
    """The places of the boxes that no earlier one with their label suppresses, and then -1s."""
    (images, count), places = valid.shape, empty(valid.shape, INT64)
    reads = [contiguous(boxes.astype(FLOAT64)), contiguous(valid), constant(threshold, FLOAT64)]
    scratch = (count + kernels.BATCH) * boxes.shape[-1] * FLOAT64.itemsize
    emit(kernels.SUPPRESS, reads, [places], [count], images if count else 0, 0.2 * images * count * count, scratch)
    return places


@op(nd="contrib.box_nms contrib.box_non_maximum_suppression", npx="box_nms")
def box_nms(
    x: Value,
    *,
    overlap_thresh: float = 0.5,
    valid_thresh: float = 0,
    topk: int = -1,
    coord_start: int = 2,
    score_index: int = 1,
    id_index: int = -1,
    background_id: int = -1,
    force_suppress: bool = False,
    in_format: str = "corner",
    out_format: str = "corner",
) -> Value:
    """The rows, best score first, whose boxes no better row of their class overlaps by more than `overlap_thresh`.

    Rows of -1 follow them. Only the `topk` best compete, of those that score over `valid_thresh` and are not
    background. With `force_suppress` or no `id_index`, all rows are of one class.
    """
    if x.ndim < 2:
        raise ValueError("the input must hold one row for each box")
    rows = x.reshape((math.prod(x.shape[:-2]), *x.shape[-2:]))
    (images, count, width), coordinates = rows.shape, slice(coord_start, coord_start + 4)
    valid = rows[..., score_index] > valid_thresh
    if id_index >= 0:
        valid = valid & (rows[..., id_index] != background_id)
    competing = count if topk < 0 else min(topk, count)
    best = ranking(where(valid, rows[..., score_index], -math.inf), axis=1, descending=True, count=competing)
    rows, valid = gather(rows, best[..., None], axis=1, along=True), gather(valid, best, axis=1, along=True)
    labels = filled(valid.shape, 0, x.dtype) if force_suppress or id_index < 0 else rows[..., id_index]
    boxes = concat(_boxes(_spans(rows[..., coordinates], in_format, "corner")), labels[..., None], dim=-1)
    places = unsuppressed(boxes, valid, threshold=overlap_thresh)[..., None]
    if in_format != out_format:
        converted = _boxes(_spans(rows[..., coordinates], in_format, out_format))
        rows = concat(rows[..., :coord_start], converted, rows[..., coordinates.stop :], dim=-1)
    kept = where(places < 0, -1, gather(rows, places, axis=1, mode="clip", along=True))
    return concat(kept, filled((images, count - competing, width), -1, x.dtype), dim=1).reshape(x.shape)


@op(nd="contrib.bipartite_matching", npx="bipartite_matching", differentiable=False)
def bipartite_matching(
    x: Value, *, is_ascend: bool = False, threshold: float | None = None, topk: int = -1
) -> tuple[Value, Value]:
    """Each row's column and each column's row, or -1, when up to `topk` pairs are taken greedily by score.

    The highest scores above `threshold` go first or, with `is_ascend`, the lowest below it.
    """
    if x.ndim < 2 or threshold is None:
        raise ValueError("give a matrix of scores and a threshold")
    *batch, rows, columns = x.shape
    scores = x.reshape((math.prod(batch), rows * columns))
    order = contiguous(ranking(scores, axis=1, descending=not is_ascend))
    valid = contiguous(gather(scores < threshold if is_ascend else scores > threshold, order, axis=1, along=True))
    results = empty((*batch, rows), INT64), empty((*batch, columns), INT64)
    most = min(rows, columns, topk if topk > 0 else rows)
    emit(kernels.MATCH, [order, valid], results, [rows, columns, most], math.prod(batch), 2.0 * x.size)
    return results


@op(nd="contrib.box_encode", npx="box_encode", differentiable=False)
def box_encode(
    samples: Value, matches: Value, anchors: Value, refs: Value, means: Value, stds: Value
) -> tuple[Value, Value]:
    """The standardised offsets from each anchor to the box of `refs` that it matches, and a mask of those that count.

    Both are 0 unless the anchor's sample is positive. Boxes are given by their corners.
    """
    positive = samples > 0.5
    images = positions(math.prod(refs.shape[:-2])).reshape((*refs.shape[:-2], 1))
    matched = refs.reshape((images.size, *refs.shape[-2:]))[images, where(positive, matches, 0)]
    pairs = zip(_spans(matched, "corner", "center"), _spans(anchors, "corner", "center"), strict=True)
    shifts, growths = zip(
        *[((center - origin) / unit, log(size / unit)) for (center, size), (origin, unit) in pairs], strict=True
    )
    means, stds = [each.broadcast_to((*each.shape[:-1], 4)) for each in (means, stds)]
    offsets = [where(positive, (x - means[..., at]) / stds[..., at], 0) for at, x in enumerate((*shifts, *growths))]
    return stack(*offsets, axis=-1), positive[..., None].broadcast_to((*offsets[0].shape, 4))


@op(nd="contrib.box_decode", npx="box_decode", differentiable=False)
def box_decode(
    x: Value,
    anchors: Value,
    *,
    std0: float = 1,
    std1: float = 1,
    std2: float = 1,
    std3: float = 1,
    clip: float = -1,
    format: str = "center",
) -> Value:
    """The corners of the boxes at these offsets from the anchors. A positive `clip` limits the sizes' logarithms."""
    stds, spans = ((std0, std2), (std1, std3)), []
    for (shift, growth), (origin, unit), std in zip(
        _spans(x, "center", "center"), _spans(anchors, format, "center"), stds, strict=True
    ):
        center, growth = origin + shift * std[0] * unit, growth * std[1]
        half = exp(minimum(growth, clip) if clip > 0 else growth) * unit / 2
        spans.append((center - half, center + half))
    return _boxes(spans)
