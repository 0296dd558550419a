"""Metrics that follow from how often each class was predicted for each label."""

from __future__ import annotations

from math import nan, sqrt
from typing import Any

import numpy as np

from engine.metric.base import EvalMetric, Names, on_host, register
from engine.metric.sums import checked_average


def _merged(first: Any, second: Any) -> Any:
    """The sum of two tallies, of which one may have more classes."""
    if first.shape[1] < second.shape[1]:
        first, second = second, first
    total = first.copy()
    total[:, : second.shape[1]] += second
    return total


class _Confusion(EvalMetric):
    """The "macro" average is the mean of the batches' scores, and the "micro" one is the score of all examples.

    A tally has three rows, with each class's number of labels, of predictions, and of right predictions.
    """

    average = "micro"

    def _classes(self, label: Any, pred: Any) -> tuple[Any, Any]:
        return label, pred if pred.shape == label.shape else pred.argmax(axis=1)

    def _tally(self, label: Any, pred: Any) -> Any:
        label, pred = label.astype(np.int64), pred.astype(np.int64, copy=False)
        rows = np.bincount(label), np.bincount(pred), np.bincount(label, label == pred)
        tally = np.zeros((3, max(map(len, rows))))
        for target, row in zip(tally, rows, strict=True):
            target[: len(row)] = row
        return tally

    def _score(self, labelled: Any, predicted: Any, right: Any) -> float:
        raise NotImplementedError

    def reset(self) -> None:
        super().reset()
        self._local = self._global = np.zeros((3, 2))

    def reset_local(self) -> None:
        super().reset_local()
        self._local = np.zeros((3, 2))

    def update(self, labels: Any, preds: Any) -> None:
        tally = np.zeros((3, 2))
        for pair in on_host(labels, preds):
            label, pred = self._classes(*pair)
            if label.size != pred.size:
                raise ValueError(f"there are {label.size} labels for {pred.size} predictions")
            tally = _merged(tally, self._tally(label.ravel(), pred.ravel()))
        if self.average == "macro":
            self._add(self._score(*tally), 1)
            return
        self._local, self._global = _merged(self._local, tally), _merged(self._global, tally)
        self.num_inst, self.global_num_inst = int(self._local[0].sum()), int(self._global[0].sum())
        self.sum_metric = self._score(*self._local) * self.num_inst
        self.global_sum_metric = self._score(*self._global) * self.global_num_inst


class _Binary(_Confusion):
    """Labels are 0 and 1, and predictions are rows of two scores."""

    def __init__(
        self, name: str | None = None, output_names: Names = None, label_names: Names = None, average: str = "macro"
    ) -> None:
        self.average = checked_average(average)
        super().__init__(name or self._default_name, output_names, label_names, average=average, has_global_stats=True)

    _default_name: str

    def _classes(self, label: Any, pred: Any) -> tuple[Any, Any]:
        ones = label == 1
        if np.count_nonzero(label != 0) > np.count_nonzero(ones) and len(classes := np.unique(label)) > 2:
            raise ValueError(f"{type(self).__name__} is for two classes, but the labels have {len(classes)}")
        return ones, pred.argmax(axis=1) == 1

    def _tally(self, label: Any, pred: Any) -> Any:
        labelled, predicted, both = map(np.count_nonzero, (label, pred, label & pred))
        neither = len(label) - labelled - predicted + both
        return np.array(
            [[len(label) - labelled, labelled], [len(label) - predicted, predicted], [neither, both]], float
        )


@register
class F1(_Binary):
    """The harmonic mean of the precision and the recall of class 1."""

    _default_name = "f1"

    def _score(self, labelled: Any, predicted: Any, right: Any) -> float:
        return right[1] and 2 * right[1] / (labelled[1] + predicted[1])


def _correlation(labelled: Any, predicted: Any, right: Any, undefined: float) -> float:
    total = labelled.sum()
    spread = sqrt((total**2 - labelled @ labelled) * (total**2 - predicted @ predicted))
    return (right.sum() * total - labelled @ predicted) / spread if spread else undefined


@register
class MCC(_Binary):
    """Matthews's correlation coefficient, from -1 to 1."""

    _default_name = "mcc"

    def _score(self, labelled: Any, predicted: Any, right: Any) -> float:
        return _correlation(labelled, predicted, right, 0.0)


@register
class PCC(_Confusion):
    """`MCC` for any number of classes, over all examples. Predictions are classes, or rows of scores."""

    def __init__(
        self, name: str = "pcc", output_names: Names = None, label_names: Names = None, has_global_stats: bool = True
    ) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=has_global_stats)

    def _score(self, labelled: Any, predicted: Any, right: Any) -> float:
        return _correlation(labelled, predicted, right, nan)
