"""Metrics that follow from how often each class was predicted for each label."""

from __future__ import annotations

from math import nan, sqrt
from typing import Any

import numpy as np

from engine.metric.base import EvalMetric, Names, on_host, register
from engine.metric.sums import checked_average


def _merged(first: Any, second: Any) -> Any:
    size = max(len(first), len(second))
    return np.pad(first, (0, size - len(first))) + np.pad(second, (0, size - len(second)))


class _Confusion(EvalMetric):
    """The "macro" average is the mean of the batches' scores, and the "micro" one is the score of all examples.

    A tally has three rows, with each class's number of labels, of predictions, and of right predictions.
    """

    average = "micro"

    def _classes(self, label: Any, pred: Any) -> tuple[Any, Any]:
        return label, pred if pred.shape == label.shape else pred.argmax(axis=1)

    def _score(self, labelled: Any, predicted: Any, right: Any) -> float:
        raise NotImplementedError

    def reset(self) -> None:
        super().reset()
        self._local = self._global = [np.zeros(2)] * 3

    def reset_local(self) -> None:
        super().reset_local()
        self._local = [np.zeros(2)] * 3

    def update(self, labels: Any, preds: Any) -> None:
        tally = [np.zeros(2)] * 3
        for pair in on_host(labels, preds):
            label, pred = [x.astype(np.int64).ravel() for x in self._classes(*pair)]
            if len(label) != len(pred):
                raise ValueError(f"there are {len(label)} labels for {len(pred)} predictions")
            tally = list(map(_merged, tally, map(np.bincount, (label, pred, label[label == pred]))))
        if self.average == "macro":
            self._add(self._scored(tally), 1)
            return
        self._local, self._global = [list(map(_merged, kept, tally)) for kept in (self._local, self._global)]
        self.num_inst, self.global_num_inst = int(self._local[0].sum()), int(self._global[0].sum())
        self.sum_metric = self._scored(self._local) * self.num_inst
        self.global_sum_metric = self._scored(self._global) * self.global_num_inst

    def _scored(self, tally: list[Any]) -> float:
        zeros = np.zeros(max(map(len, tally)))
        return self._score(*[_merged(row, zeros) for row in tally])


class _Binary(_Confusion):
    """Labels are 0 and 1, and predictions are rows of two scores."""

    def __init__(
        self, name: str | None = None, output_names: Names = None, label_names: Names = None, average: str = "macro"
    ) -> None:
        self.average = checked_average(average)
        super().__init__(name or self._default_name, output_names, label_names, average=average, has_global_stats=True)

    _default_name: str

    def _classes(self, label: Any, pred: Any) -> tuple[Any, Any]:
        if len(classes := np.unique(label)) > 2:
            raise ValueError(f"{type(self).__name__} is for two classes, but the labels have {len(classes)}")
        return label == 1, pred.argmax(axis=1) == 1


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
