"""Metrics that are a mean over examples or over batches."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from engine import ndarray as nd
from engine._core.handles import Array
from engine._ops import reductions
from engine._ops.autodiff.tape import filled
from engine._ops.declare import Op, Operator, bind
from engine._ops.dtypes import FLOAT64, INT32
from engine._ops.tracing import Value, assign
from engine._runtime.context import kind_of
from engine._runtime.frontend import submit
from engine.metric.base import EvalMetric, Names, alias, check_label_shapes, listed, on_host, paired, register


def _count_hits(total: Value, label: Value, pred: Value, *, axis: int) -> None:
    if pred.shape != label.shape:
        pred = reductions.argmax(pred, axis=axis)
    if pred.size != label.size:
        raise ValueError(f"there are {label.size} labels for {pred.size} predictions")
    _add_up(total, pred.astype(INT32).reshape((-1,)) == label.astype(INT32).reshape((-1,)))


def _add_up(total: Value, x: Value) -> None:
    assign(total, total + x.astype(FLOAT64).sum())


_HITS = Op(_count_hits, name="accuracy", own_dtype=True)
_ADD_UP = bind(Op(_add_up, name="loss", own_dtype=True), {})


def _settled(name: str) -> Any:
    """An attribute that is brought up to date before it is read or replaced."""

    def get(self: _Pushed) -> Any:
        self._settle()
        return vars(self)[name]

    def put(self: _Pushed, value: Any) -> None:
        self._settle()
        vars(self)[name] = value

    return property(get, put)


class _Pushed(EvalMetric):
    """Adds up in an array, by operators. So `update` returns at once, and only reading the metric waits."""

    _pending: Any = None
    sum_metric, global_sum_metric = _settled("sum_metric"), _settled("global_sum_metric")

    def _push(self, operator: Operator, count: int, *arrays: Any) -> None:
        if self._pending is None:
            self._pending = filled(kind_of(FLOAT64, arrays[0].context, nd.NDArray).spec((1,)), 0)
        submit(operator, (self._pending, *arrays), None)
        self.num_inst += count
        self.global_num_inst += count

    def _settle(self) -> None:
        if self._pending is not None:
            pending, self._pending = self._pending, None
            self._add(pending.item(), 0)

    def reset(self) -> None:
        self._pending = None
        super().reset()

    def __getstate__(self) -> dict[str, Any]:
        self._settle()  # or a copy would share the array
        return vars(self)


def _as_nd(array: Any) -> Any:
    return array.as_nd_ndarray() if isinstance(array, Array) else nd.from_numpy(np.asarray(array))  # type: ignore[attr-defined]


@register
@alias("acc")
class Accuracy(_Pushed):
    """The share of right predictions. Those are classes if they have the labels' shape, or else scores along `axis`."""

    def __init__(
        self, axis: int = 1, name: str = "accuracy", output_names: Names = None, label_names: Names = None
    ) -> None:
        super().__init__(name, output_names, label_names, axis=axis, has_global_stats=True)
        self.axis = axis

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in paired(labels, preds):
            self._push(_HITS.operator({"axis": self.axis}), label.size, _as_nd(label), _as_nd(pred))


@register
class Loss(_Pushed):
    """The mean of the predictions, which are losses. It has no use for labels."""

    _default_name: ClassVar[str] = "loss"

    def __init__(self, name: str | None = None, output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name or self._default_name, output_names, label_names, has_global_stats=True)

    def update(self, _: Any, preds: Any) -> None:
        for pred in listed(preds):
            self._push(_ADD_UP, pred.size, _as_nd(pred))


@register
class Torch(Loss):
    """`Loss`, under another name."""

    _default_name = "torch"


@register
class Caffe(Loss):
    """`Loss`, under another name."""

    _default_name = "caffe"


@register
@alias("top_k_accuracy", "top_k_acc")
class TopKAccuracy(EvalMetric):
    """The share of examples whose label is among the `top_k` highest scores of their row."""

    def __init__(
        self, top_k: int = 1, name: str = "top_k_accuracy", output_names: Names = None, label_names: Names = None
    ) -> None:
        if top_k < 1:
            raise ValueError(f"top_k must be at least 1, not {top_k}")
        super().__init__(f"{name}_{top_k}", output_names, label_names, top_k=top_k, has_global_stats=True)
        self.top_k = top_k

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "name": self.name.removesuffix(f"_{self.top_k}")}

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in on_host(labels, preds):
            if pred.ndim != 2 or label.size != len(pred):
                raise ValueError(f"needs a row of scores for each label, not {pred.shape} for {label.shape}")
            k = min(self.top_k, pred.shape[1])
            best = np.argpartition(pred.astype(np.float32), -k)[:, -k:]
            self._add(int((best == label.astype(np.int32).reshape(-1, 1)).sum()), len(pred))


def _picked(label: Any, pred: Any, axis: int = -1) -> Any:
    """Each label's probability."""
    rows = np.moveaxis(pred, axis, -1).reshape(-1, pred.shape[axis])
    if label.size != len(rows):
        raise ValueError(f"there are {label.size} labels for {len(rows)} rows of probabilities")
    return rows[np.arange(len(rows)), label.astype(np.int64).ravel()].astype(np.float64)


@register
class Perplexity(EvalMetric):
    """The exponential of the mean cross-entropy, over the labels that are not `ignore_label`."""

    def __init__(
        self,
        ignore_label: int | None,
        axis: int = -1,
        name: str = "perplexity",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names, ignore_label=ignore_label, axis=axis, has_global_stats=True)
        self.ignore_label, self.axis = ignore_label, axis

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in on_host(labels, preds):
            counted = label.ravel() != self.ignore_label
            chances = _picked(label.ravel() * counted, pred, self.axis)[counted]
            self._add(-np.log(np.maximum(chances, 1e-10)).sum(), len(chances))

    def _value(self, total: Any, count: Any) -> Any:
        return math.exp(super()._value(total, count))


@register
@alias("ce")
class CrossEntropy(EvalMetric):
    """The mean of `-log(p + eps)`, where `p` is the probability that an example's row gives its label."""

    _default_name: ClassVar[str] = "cross-entropy"

    def __init__(
        self, eps: float = 1e-12, name: str | None = None, output_names: Names = None, label_names: Names = None
    ) -> None:
        super().__init__(name or self._default_name, output_names, label_names, eps=eps, has_global_stats=True)
        self.eps = eps

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in on_host(labels, preds):
            self._add(-np.log(_picked(label, pred) + self.eps).sum(), label.size)


@register
@alias("nll_loss")
class NegativeLogLikelihood(CrossEntropy):
    """`CrossEntropy`, under another name."""

    _default_name = "nll-loss"


class _BatchError(EvalMetric):
    """The mean over batches of a measure of the differences."""

    def __init__(self, name: str | None = None, output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name or self._default_name, output_names, label_names, has_global_stats=True)

    _default_name: ClassVar[str]

    def _measure(self, differences: Any) -> Any:
        """It may overwrite them."""
        raise NotImplementedError

    def update(self, labels: Any, preds: Any) -> None:
        for pair in on_host(labels, preds):
            label, pred = [x[:, None] if x.ndim == 1 else x for x in pair]
            differences = np.atleast_1d(np.subtract(label, pred, dtype=np.result_type(label, pred, np.float32)))
            self._add(np.float64(self._measure(differences)), 1)


@register
class MAE(_BatchError):
    """The mean absolute error, averaged over batches."""

    _default_name = "mae"

    def _measure(self, differences: Any) -> Any:
        return np.abs(differences, out=differences).mean()


@register
class MSE(_BatchError):
    """The mean squared error, averaged over batches."""

    _default_name = "mse"

    def _measure(self, differences: Any) -> Any:
        return np.square(differences, out=differences).mean()


@register
class RMSE(_BatchError):
    """Each batch's root mean squared error, averaged over batches."""

    _default_name = "rmse"

    def _measure(self, differences: Any) -> Any:
        return np.sqrt(np.square(differences, out=differences).mean())


def checked_average(average: str) -> str:
    if average not in ("macro", "micro"):
        raise ValueError(f"average must be 'macro' or 'micro', not {average!r}")
    return average


class _Scatter:
    """The means of two series, and the sums of the products of their deviations."""

    def __init__(self) -> None:
        self.count, self.means, self.products = 0, np.zeros(2), np.zeros((2, 2))

    def add(self, series: Any) -> None:
        count, means = series.shape[1], series.mean(axis=1)
        deviations, shift, share = series - means[:, None], means - self.means, count / (self.count + count)
        self.products += deviations @ deviations.T + np.outer(shift, shift) * self.count * share
        self.count, self.means = self.count + count, self.means + shift * share

    def correlation(self) -> Any:
        return self.products[0, 1] / np.sqrt(self.products[0, 0] * self.products[1, 1])


@register
@alias("pearsonr")
class PearsonCorrelation(EvalMetric):
    """Pearson's r of labels and predictions: the "macro" mean over batches, or the "micro" one over all examples."""

    def __init__(
        self, name: str = "pearsonr", output_names: Names = None, label_names: Names = None, average: str = "macro"
    ) -> None:
        self.average = checked_average(average)
        super().__init__(name, output_names, label_names, average=average, has_global_stats=True)

    def reset(self) -> None:
        super().reset()
        self._local, self._global = _Scatter(), _Scatter()

    def reset_local(self) -> None:
        super().reset_local()
        self._local = _Scatter()

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in on_host(labels, preds):
            check_label_shapes(label, pred, shape=True)
            series = np.array([label.ravel(), pred.ravel()], np.float64)
            self._add(np.corrcoef(series).flat[1] if self.average == "macro" else 0, 1)
            if self.average == "micro":
                self._local.add(series)
                self._global.add(series)
                self.sum_metric = self._local.correlation() * self.num_inst
                self.global_sum_metric = self._global.correlation() * self.global_num_inst
