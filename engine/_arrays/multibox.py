"""Training targets and detections for single-shot detectors, for either array class.

Both are greedy searches of uneven length, which run in NumPy as one task each. Their results are constants to autograd.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from engine._core.handles import Array
from engine._ops.errors import OperatorTypeError, OperatorValueError
from engine._runtime.frontend import abi
from engine._runtime.host import run_on_host

_VARIANCES = 0.1, 0.1, 0.2, 0.2


def _overlaps(first: Any, second: Any) -> Any:
    """Intersection over union, for each of the first boxes with each of the second."""
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    shared = sides.clip(0).prod(-1)
    union = _sizes(first).prod(-1)[:, None] + _sizes(second).prod(-1) - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=union > 0)


def _sizes(boxes: Any) -> Any:
    return boxes[:, 2:] - boxes[:, :2]


def _centres(boxes: Any) -> Any:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def _launch(name: str, function: Any, inputs: list[Any], shapes: list[tuple[int, ...]]) -> list[Any]:
    results = [abi.new_array(inputs[0]._spec.kind.spec(shape)) for shape in shapes]
    run_on_host(name, function, inputs, results)
    return results


def _checked(name: str, anchor: Any, predictions: Any, other: Any, variances: Any) -> tuple[int, int]:
    """The batch size and the number of anchors."""
    if not all(isinstance(x, Array) for x in (anchor, predictions, other)):
        raise OperatorTypeError(f"{name} takes three arrays")
    if predictions.ndim != 3 or anchor.shape != (1, predictions.shape[2], 4) or len(variances) != 4:
        raise OperatorValueError(
            f"{name} needs anchors of shape (1, n, 4), classes of shape (batch, classes, n) and four variances, "
            f"not {anchor.shape}, {predictions.shape} and {variances}"
        )
    return predictions.shape[0], predictions.shape[2]


def _matches(overlaps: Any, threshold: float) -> Any:
    """Each anchor's object, or -1. Each object first gets the best anchor that is still free."""
    matched, free = np.full(len(overlaps), -1), overlaps.copy()
    if threshold > 0:
        matched = np.where(overlaps.max(1) > threshold, overlaps.argmax(1), -1)
    for _ in range(min(overlaps.shape)):
        anchor, truth = np.unravel_index(free.argmax(), free.shape)
        if free[anchor, truth] <= 1e-6:
            break
        matched[anchor], free[anchor], free[:, truth] = truth, 0, 0
    return matched


def _targets(options: tuple[Any, ...], anchor: Any, label: Any, scores: Any, *results: Any) -> None:
    threshold, ignored, ratio, negative_threshold, fewest, variances = options
    anchors, classes = anchor[0], results[2]
    offsets, mask = [each.reshape(*classes.shape, 4) for each in results[:2]]
    offsets[...], mask[...], classes[...] = 0, 0, ignored
    for image, rows in enumerate(label):
        rows = rows[np.logical_and.accumulate(rows[:, 0] != -1)]
        if not (len(rows) and len(anchors)):
            continue
        overlaps = _overlaps(anchors, rows[:, 1:5])
        matched = _matches(overlaps, threshold)
        positive, negative = matched >= 0, np.flatnonzero(matched < 0)
        if ratio > 0:
            negative = negative[overlaps[negative].max(1) < negative_threshold]
            odds = np.exp(scores[image][:, negative] - scores[image][:, negative].max(0))
            hardest = np.argsort(odds[0] / odds.sum(0), kind="stable")
            negative = negative[hardest[: max(int(positive.sum() * ratio), fewest)]]
        truths, own = rows[matched[positive]], anchors[positive]
        moves = (_centres(truths[:, 1:5]) - _centres(own)) / _sizes(own)
        offsets[image, positive] = np.hstack([moves, np.log(_sizes(truths[:, 1:5]) / _sizes(own))]) / variances
        mask[image, positive], classes[image, positive], classes[image, negative] = 1, truths[:, 0] + 1, 0


def multibox_target(
    anchor: Any,
    label: Any,
    cls_pred: Any,
    overlap_threshold: float = 0.5,
    ignore_label: float = -1,
    negative_mining_ratio: float = -1,
    negative_mining_thresh: float = 0.5,
    minimum_negative_samples: int = 0,
    variances: Any = _VARIANCES,
    name: str | None = None,
) -> list[Any]:
    """For each image and anchor, the offsets to its object, a mask of those that have one, and its class (0 for none).

    An image's rows of `label` hold a class and four corners, until one has class -1. With a positive
    `negative_mining_ratio`, only that many anchors for each match are background: those that `cls_pred` least expects
    to be, of the ones that overlap no object by `negative_mining_thresh`. The rest get `ignore_label`.
    """
    batch, count = _checked("multibox_target", anchor, cls_pred, label, variances)
    if label.ndim != 3 or label.shape[0] != batch or label.shape[2] < 5:
        raise OperatorValueError(f"multibox_target: label must have shape ({batch}, objects, 5), not {label.shape}")
    mining = negative_mining_ratio, negative_mining_thresh, minimum_negative_samples
    function = partial(_targets, (overlap_threshold, ignore_label, *mining, tuple(variances)))
    shapes: list[Any] = [(batch, count * 4), (batch, count * 4), (batch, count)]
    return _launch("multibox_target", function, [anchor, label, cls_pred], shapes)


def _detections(options: tuple[Any, ...], probabilities: Any, offsets: Any, anchor: Any, result: Any) -> None:
    clip, threshold, background, nms_threshold, force, variances, topk = options
    result[...] = -1
    for image, rows in enumerate(result):
        scores = np.delete(probabilities[image], background, axis=0)
        found = np.flatnonzero(scores.max(0) >= threshold)
        suppressing = 0 < nms_threshold <= 1
        if suppressing:
            found = found[np.argsort(-scores.max(0)[found], kind="stable")]
        rows, own, steps = rows[: len(found)], anchor[0, found], offsets[image].reshape(-1, 4)[found] * variances
        centres, halves = _centres(own) + steps[:, :2] * _sizes(own), np.exp(steps[:, 2:]) * _sizes(own) / 2
        boxes = np.hstack([centres - halves, centres + halves])
        rows[:, 0], rows[:, 1] = scores.argmax(0)[found], scores.max(0)[found]
        rows[:, 2:] = boxes.clip(0, 1) if clip else boxes
        if suppressing and topk > 0:
            rows[topk:, 0], rows = -1, rows[:topk]
        for position, row in enumerate(rows if suppressing else ()):
            if row[0] >= 0:
                later = rows[position + 1 :]
                rivals = np.flatnonzero(later[:, 0] >= 0 if force else later[:, 0] == row[0])
                later[rivals[_overlaps(row[None, 2:], later[rivals, 2:])[0] >= nms_threshold], 0] = -1


def multibox_detection(
    cls_prob: Any,
    loc_pred: Any,
    anchor: Any,
    clip: bool = True,
    threshold: float = 0.01,
    background_id: int = 0,
    nms_threshold: float = 0.5,
    force_suppress: bool = False,
    variances: Any = _VARIANCES,
    nms_topk: int = -1,
    name: str | None = None,
) -> Any:
    """For each image, rows of a class, its probability and four corners, best first. Classes skip `background_id`.

    Anchors below `threshold` leave rows of -1 at the end. A row gets class -1 if it is not among the `nms_topk` best,
    or if a better one of its class, or with `force_suppress` of any class, overlaps it by `nms_threshold`.
    """
    batch, count = _checked("multibox_detection", anchor, cls_prob, loc_pred, variances)
    if loc_pred.shape != (batch, count * 4):
        raise OperatorValueError(f"multibox_detection: loc_pred must be {(batch, count * 4)}, not {loc_pred.shape}")
    options = clip, threshold, background_id, nms_threshold, force_suppress, tuple(variances), nms_topk
    inputs = [cls_prob, loc_pred, anchor]
    return _launch("multibox_detection", partial(_detections, options), inputs, [(batch, count, 6)])[0]
