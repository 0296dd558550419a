"""What all metrics share, and those that are made of other metrics or of a function."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import nan
from typing import Any

import numpy

from engine._core.handles import Array
from engine._runtime.host import values_of
from engine._runtime.registry import Registry
from engine.registry import get_alias_func

Names = Sequence[str] | None


def check_label_shapes(labels: Any, preds: Any, wrap: bool = False, shape: bool = False) -> tuple[Any, Any]:
    """Require as many labels as predictions or, with `shape`, one shape. `wrap` puts a lone array in a list."""
    sizes = (labels.shape, preds.shape) if shape else (len(labels), len(preds))
    if sizes[0] != sizes[1]:
        raise ValueError(f"the labels and the predictions differ in shape: {sizes[0]} and {sizes[1]}")
    return (listed(labels), listed(preds)) if wrap else (labels, preds)


def listed(arrays: Any) -> Any:
    return [arrays] if isinstance(arrays, (Array, numpy.ndarray)) else arrays


def paired(labels: Any, preds: Any) -> Iterator[tuple[Any, Any]]:
    return zip(*check_label_shapes(listed(labels), listed(preds)), strict=True)


def on_host(labels: Any, preds: Any) -> Iterator[tuple[Any, Any]]:
    """The pairs as NumPy arrays, which may be the arrays' own memory: so they are to be read at once, and only read."""
    return ((_viewed(label), _viewed(pred)) for label, pred in paired(labels, preds))


def _viewed(array: Any) -> Any:
    return values_of(array) if isinstance(array, Array) else numpy.asarray(array)


class EvalMetric:
    """The base of metrics, whose value is `sum_metric / num_inst`. A subclass defines `update`, which adds to both.

    These *local* totals start again at `reset_local`, as after each report of a Speedometer. With
    `has_global_stats=True`, `update` also keeps `global_sum_metric` and `global_num_inst`, which only `reset` clears.
    `output_names` and `label_names` choose the arrays that `update_dict` uses.
    """

    sum_metric: Any
    num_inst: Any
    global_sum_metric: Any
    global_num_inst: Any

    def __init__(self, name: str, output_names: Names = None, label_names: Names = None, **kwargs: Any) -> None:
        self.name: Any = str(name)
        self.output_names, self.label_names = output_names, label_names
        self._has_global_stats = kwargs.pop("has_global_stats", False)
        self._kwargs = kwargs
        self.reset()

    def __str__(self) -> str:
        return f"EvalMetric: {dict(self.get_name_value())}"

    def get_config(self) -> dict[str, Any]:
        """The arguments from which `create(**config)` makes the same metric."""
        names = {"name": self.name, "output_names": self.output_names, "label_names": self.label_names}
        return {**self._kwargs, "metric": type(self).__name__, **names}

    def update(self, labels: Any, preds: Any) -> None:
        """Take in one batch: an array or a list of them, for the labels and for the predictions."""
        raise NotImplementedError(f"{type(self).__name__} must define update")

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        """`update`, with arrays by name."""
        self.update([*_chosen(label, self.label_names).values()], [*_chosen(pred, self.output_names).values()])

    def _add(self, total: Any, count: int) -> None:
        self.sum_metric += total
        self.global_sum_metric += total
        self.num_inst += count
        self.global_num_inst += count

    def reset(self) -> None:
        """Forget all batches."""
        self.sum_metric, self.num_inst, self.global_sum_metric, self.global_num_inst = 0.0, 0, 0.0, 0

    def reset_local(self) -> None:
        """Start the local totals again."""
        self.sum_metric, self.num_inst = 0.0, 0

    def _value(self, total: Any, count: Any) -> Any:
        value = total / count if count else nan
        return value.item() if isinstance(value, numpy.generic) else value

    def get(self) -> tuple[Any, Any]:
        """The name and the value, which is NaN before the first batch."""
        return self.name, self._value(self.sum_metric, self.num_inst)

    def get_global(self) -> tuple[Any, Any]:
        """`get`, over all batches since `reset`."""
        if not self._has_global_stats:
            return self.get()
        return self.name, self._value(self.global_sum_metric, self.global_num_inst)

    def get_name_value(self) -> list[tuple[str, Any]]:
        """`get`, as a list of pairs."""
        return _pairs(*self.get())

    def get_global_name_value(self) -> list[tuple[str, Any]]:
        """`get_global`, as a list of pairs."""
        return _pairs(*self.get_global()) if self._has_global_stats else self.get_name_value()


def _chosen(arrays: Mapping[str, Any], names: Names) -> Mapping[str, Any]:
    return arrays if names is None else {name: arrays[name] for name in names}


def _pairs(names: Any, values: Any) -> list[tuple[str, Any]]:
    return list(zip(*[x if isinstance(x, list) else [x] for x in (names, values)], strict=False))


_registry = Registry(EvalMetric, "metric")
register, alias = _registry.register, get_alias_func(EvalMetric, "metric")


def create(metric: Any, *args: Any, **kwargs: Any) -> Any:
    """A metric from its name, its config, a function for `CustomMetric`, a metric, or a list of any of those."""
    if isinstance(metric, (list, tuple)):
        return CompositeEvalMetric([create(each, *args, **kwargs) for each in metric])
    if isinstance(metric, str) and metric.startswith("{"):
        metric = json.loads(metric)
    if isinstance(metric, dict):
        return create(**metric)
    if callable(metric):
        return CustomMetric(metric, *args, **kwargs)
    return metric if isinstance(metric, EvalMetric) else _registry.create(metric, *args, **kwargs)


@register
@alias("composite")
class CompositeEvalMetric(EvalMetric):
    """Several metrics, updated together. `get` gives a list of names and a list of values."""

    def __init__(
        self, metrics: Any = None, name: str = "composite", output_names: Names = None, label_names: Names = None
    ) -> None:
        self.metrics = [create(metric) for metric in metrics or ()]
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def add(self, metric: Any) -> None:
        """Add whatever `create` takes."""
        self.metrics.append(create(metric))

    def get_metric(self, index: int) -> Any:
        """The metric at this position."""
        return self.metrics[index]

    def update(self, labels: Any, preds: Any) -> None:
        for metric in self.metrics:
            metric.update(labels, preds)

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        for metric in self.metrics:
            metric.update_dict(_chosen(label, self.label_names), _chosen(pred, self.output_names))

    def reset(self) -> None:
        for metric in self.metrics:
            metric.reset()

    def reset_local(self) -> None:
        for metric in self.metrics:
            metric.reset_local()

    def get(self) -> tuple[Any, Any]:
        return _unzipped([pair for metric in self.metrics for pair in metric.get_name_value()])

    def get_global(self) -> tuple[Any, Any]:
        return _unzipped([pair for metric in self.metrics for pair in metric.get_global_name_value()])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "metrics": [metric.get_config() for metric in self.metrics]}


def _unzipped(pairs: list[tuple[str, Any]]) -> tuple[Any, Any]:
    return [name for name, _ in pairs], [value for _, value in pairs]


@register
class CustomMetric(EvalMetric):
    """The mean of `feval(label, pred)`, which takes NumPy arrays and gives a number, or a total and a count."""

    def __init__(
        self,
        feval: Callable[..., Any],
        name: str | None = None,
        allow_extra_outputs: bool = False,
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        if name is None:
            name = f"custom({feval.__name__})" if "<" in feval.__name__ else feval.__name__
        super().__init__(name, output_names, label_names, has_global_stats=True)
        self._feval, self._allow_extra_outputs = feval, allow_extra_outputs

    def update(self, labels: Any, preds: Any) -> None:
        if self._allow_extra_outputs:
            preds = listed(preds)[: len(listed(labels))]
        for label, pred in paired(labels, preds):
            result = self._feval(numpy.asarray(label), numpy.asarray(pred))
            self._add(*(result if isinstance(result, tuple) else (result, 1)))

    def get_config(self) -> dict[str, Any]:
        raise NotImplementedError("a CustomMetric has no config, since that cannot hold its function")


def np(numpy_feval: Callable[..., Any], name: str | None = None, allow_extra_outputs: bool = False) -> CustomMetric:
    """`CustomMetric` of this function."""
    return CustomMetric(numpy_feval, name, allow_extra_outputs)
