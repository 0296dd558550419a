"""Training targets and detections for single-shot detectors."""

from __future__ import annotations

import math
from typing import Any

from engine._core.kernels.boxes import MATCH_ANCHORS
from engine._ops.boxes import box_decode, box_encode, unsuppressed
from engine._ops.declare import op
from engine._ops.dtypes import FLOAT32, FLOAT64, INT64
from engine._ops.elementwise import clip as clipped
from engine._ops.elementwise import filled, maximum, where
from engine._ops.gathering import gather, positions, scatter
from engine._ops.layout import concat
from engine._ops.ordering import ranking
from engine._ops.reductions import argmax, cumsum, max_
from engine._ops.shapes import as_axis
from engine._ops.softmax import normalized_exp
from engine._ops.tracing import Value, constant, contiguous, emit, empty, native

_VARIANCES = 0.1, 0.1, 0.2, 0.2
LEAST_OVERLAP = 1e-6  # that an object must exceed to claim an anchor


def _counts(anchor: Value, predictions: Value, variances: Any) -> tuple[int, int]:
    """The batch size and the number of anchors."""
    if predictions.ndim != 3 or anchor.shape != (1, predictions.shape[2], 4) or len(variances) != 4:
        raise ValueError(
            "expected anchors of shape (1, n, 4), classes of shape (batch, classes, n) and four variances, "
            f"not {anchor.shape}, {predictions.shape} and {variances}"
        )
    return predictions.shape[0], predictions.shape[2]


@native
def match_anchors(anchors: Value, objects: Value, present: Value) -> tuple[Value, Value, Value]:
    """For each image and anchor: the object that claims it or -1, the one that it overlaps most, and by how much.

    An image's first `present` objects count. Each claims the best anchor that is still free, largest overlaps first.
    """
    (batch, rows, _), count, dtype = objects.shape, anchors.shape[0], anchors.dtype
    reads = [*map(contiguous, (anchors, objects, present)), constant(LEAST_OVERLAP, dtype)]
    matched, nearest, closest = [empty((batch, count), each) for each in (INT64, INT64, dtype)]
    cost = batch * count * (1.0 + rows)
    emit(MATCH_ANCHORS[dtype.name], reads, [matched, nearest, closest], [count, rows], batch, cost, 16 * rows)
    return matched, nearest, closest


@op(name="MultiBoxTarget", nd="contrib.MultiBoxTarget", npx="multibox_target", own_dtype=True, differentiable=False)
def multibox_target(
    anchor: Value,
    label: Value,
    cls_pred: Value,
    *,
    overlap_threshold: float = 0.5,
    ignore_label: float = -1,
    negative_mining_ratio: float = -1,
    negative_mining_thresh: float = 0.5,
    minimum_negative_samples: int = 0,
    variances: Any = _VARIANCES,
) -> tuple[Value, Value, Value]:
    """For each image and anchor, the offsets to its object, a mask of those that have one, and its class (0 for none).

    An image's rows of `label` hold a class and four corners, until one has class -1. With a positive
    `negative_mining_ratio`, only that many anchors for each match are background: those that `cls_pred` least expects
    to be, of the ones that overlap no object by `negative_mining_thresh`. The rest get `ignore_label`.
    """
    batch, count = _counts(anchor, cls_pred, variances)
    if label.ndim != 3 or label.shape[0] != batch or label.shape[2] < 5:
        raise ValueError(f"label must have shape ({batch}, objects, 5), not {label.shape}")
    label = label if label.shape[1] else filled((batch, 1, 5), -1, label.dtype)
    kinds, objects = label[..., 0], label[..., 1:5]
    present = (cumsum((kinds == -1).astype(INT64), axis=1) == 0).astype(INT64).sum(1, keepdims=True)
    working = FLOAT64 if FLOAT64 in (anchor.dtype, label.dtype) else FLOAT32
    matched, nearest, closest = match_anchors(anchor[0].astype(working), objects.astype(working), present)
    if overlap_threshold > 0:
        matched = where((matched < 0) & (closest > overlap_threshold), nearest, matched)
    positive, negative = matched >= 0, (matched < 0) & (present > 0)
    if negative_mining_ratio > 0:
        negative = negative & (closest < negative_mining_thresh)
        hardest = ranking(where(negative, normalized_exp(cls_pred, axis=1)[:, 0], math.inf), axis=1)
        ranks = scatter(positions(count).broadcast_to(hardest.shape), hardest, shape=hardest.shape, axis=1, along=True)
        wanted = (positive.astype(FLOAT64).sum(1, keepdims=True) * negative_mining_ratio).astype(INT64)
        negative = negative & (ranks < maximum(wanted, minimum_negative_samples))
    offsets, mask = box_encode(positive, matched, anchor, objects, 0, constant(variances, anchor.dtype))
    own = gather(kinds, matched, axis=1, mode="clip", along=True) + 1
    classes = where(positive, own, where(negative, 0, ignore_label))
    offsets, mask = [each.astype(anchor.dtype).reshape((batch, 4 * count)) for each in (offsets, mask)]
    return offsets, mask, classes.astype(anchor.dtype)


@op(
    name="MultiBoxDetection",
    nd="contrib.MultiBoxDetection",
    npx="multibox_detection",
    own_dtype=True,
    differentiable=False,
)
def multibox_detection(
    cls_prob: Value,
    loc_pred: Value,
    anchor: Value,
    *,
    clip: bool = True,
    threshold: float = 0.01,
    background_id: int = 0,
    nms_threshold: float = 0.5,
    force_suppress: bool = False,
    variances: Any = _VARIANCES,
    nms_topk: int = -1,
) -> Value:
    """For each image, rows of a class, its probability and four corners, best first. Classes skip `background_id`.

    Anchors below `threshold` leave rows of -1 at the end. A row gets class -1 if it is not among the `nms_topk` best,
    or if a better one of its class, or with `force_suppress` of any class, overlaps it by `nms_threshold`.
    """
    batch, count = _counts(anchor, cls_prob, variances)
    if loc_pred.shape != (batch, count * 4):
        raise ValueError(f"loc_pred must be {(batch, count * 4)}, not {loc_pred.shape}")
    background, suppressing = as_axis(background_id, cls_prob.shape[1]), 0 < nms_threshold <= 1
    scores = concat(cls_prob[:, :background], cls_prob[:, background + 1 :], dim=1)
    best, spreads = max_(scores, axis=1), {f"std{i}": each for i, each in enumerate(variances)}
    boxes = box_decode(loc_pred.reshape((batch, count, 4)), anchor, format="corner", **spreads)
    columns = argmax(scores, axis=1)[..., None], best[..., None], clipped(boxes, 0, 1) if clip else boxes
    rows = where((best >= threshold)[..., None], concat(*[each.astype(best.dtype) for each in columns], dim=2), -1)
    order = ranking(where(best >= threshold, best if suppressing else 0, -math.inf), axis=1, descending=True)
    rows = gather(rows, order[..., None], axis=1, along=True)
    if not suppressing:
        return rows
    rivals = rows[:, : nms_topk if nms_topk > 0 else count]
    labelled = concat(rivals[..., 2:], rivals[..., :1] * (not force_suppress), dim=2)
    places = unsuppressed(labelled, rivals[..., 0] >= 0, threshold=math.nextafter(nms_threshold, 0))
    kept = scatter((places >= 0).astype(INT64), places, shape=(batch, count), axis=1, mode="clip", along=True)
    return concat(where(kept[..., None] > 0, rows[..., :1], -1), rows[..., 1:], dim=2)
