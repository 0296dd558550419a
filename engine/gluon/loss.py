"""Loss functions. Each gives one number for each example along `batch_axis`: the mean over its other axes.

`weight` scales a loss. `sample_weight` is an array that is broadcast against its elements before they are averaged.
"""

from __future__ import annotations

import math
from collections.abc import Container
from inspect import signature
from typing import Any

import numpy as np

from engine import ndarray
from engine._core.handles import Array
from engine._runtime.errors import refuser
from engine.gluon.block import HybridBlock

__all__ = [
    "CTCLoss", "CosineEmbeddingLoss", "HingeLoss", "HuberLoss", "KLDivLoss", "L1Loss", "L2Loss", "LogisticLoss", "Loss",
    "PoissonNLLLoss", "SDMLLoss", "SigmoidBCELoss", "SigmoidBinaryCrossEntropyLoss", "SoftmaxCELoss",
    "SoftmaxCrossEntropyLoss", "SquaredHingeLoss", "TripletLoss",
]  # fmt: skip


def _apply_weighting(F: Any, loss: Any, weight: float | None = None, sample_weight: Any = None) -> Any:
    if sample_weight is not None:
        loss = F.broadcast_mul(loss, sample_weight)
    return loss if weight is None or weight == 1 else loss * float(weight)


def _reshape_like(F: Any, x: Any, y: Any) -> Any:
    return F.reshape_like(x, y)


def _softplus(F: Any, x: Any) -> Any:
    return F.Activation(x, act_type="softrelu")


class Loss(HybridBlock):
    """The base of losses."""

    def __init__(self, weight: float | None, batch_axis: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._weight, self._batch_axis = weight, batch_axis

    def __repr__(self) -> str:
        return f"{type(self).__name__}(batch_axis={self._batch_axis}, w={self._weight})"


class _BuiltIn(Loss):
    """Runs as one compiled graph from the start, unless a subclass has its own `hybrid_forward`."""

    _positions: Container[int] = ()  # the inputs that hold classes or lengths, whose dtype does not matter

    def __init__(self, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._compiles = type(self).hybrid_forward.__module__ == __name__

    def hybridize(self, active: bool = True, *options: Any, **kwargs: Any) -> None:
        super().hybridize(active, *options, **kwargs)
        self._compiles = active

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name not in ("_traces", "_latest", "_in_format", "_out_format"):
            self._traces = {}  # a graph has the old settings in it

    def forward(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        args = (x, *args, *self._in_order(len(args) + 1, kwargs)) if kwargs else (x, *args)
        if args[1:] and getattr(x, "_numpy_semantics", False) and isinstance(x, Array):
            args = self._promoted(args)
        trace = self._traces.get(tuple(map(type, args)))
        if trace is not None:
            return trace.run(args, trace.out_format)
        plain = isinstance(x, Array) and all(each is None or isinstance(each, Array) for each in args)
        if plain and self._compiles:
            trace, arrays = self._trace_for(args)
            if trace is not None:
                return trace.run(arrays, trace.out_format)
        return super().forward(*args)

    def _promoted(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        """The inputs in one dtype, since mx.np lets integer labels and masks meet real predictions."""
        dtypes = {at: x.dtype for at, x in enumerate(args) if hasattr(x, "_spec") and at not in self._positions}
        if len(set(dtypes.values())) == 1:
            return args
        common = np.result_type(*[dtype for dtype in dtypes.values() if np.dtype(dtype).kind == "f"] or [np.float32])
        return tuple([x.astype(common, copy=False) if at in dtypes else x for at, x in enumerate(args)])

    def _in_order(self, given: int, named: dict[str, Any]) -> list[Any]:
        """Keyword arguments, which MXNet 2 allows, as the positional ones that follow the first `given`."""
        call = signature(self.hybrid_forward).bind(*[None] * (given + 1), **named)
        call.apply_defaults()
        return list(call.args[given + 1 :])

    def _averaged(self, F: Any, loss: Any, sample_weight: Any) -> Any:
        return F.mean(_apply_weighting(F, loss, self._weight, sample_weight), axis=self._batch_axis, exclude=True)


class L2Loss(_BuiltIn):
    """`(label - pred) ** 2 / 2`."""

    def __init__(self, weight: float = 1.0, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._averaged(F, F.square(_reshape_like(F, label, pred) - pred) * 0.5, sample_weight)


class L1Loss(_BuiltIn):
    """`abs(label - pred)`."""

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._averaged(F, F.abs(_reshape_like(F, label, pred) - pred), sample_weight)


class HuberLoss(_BuiltIn):
    """`error ** 2 / (2 * rho)` for errors up to `rho`, and `abs(error) - rho / 2` beyond."""

    def __init__(self, rho: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._rho = rho

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        error, rho = F.abs(_reshape_like(F, label, pred) - pred), self._rho
        return self._averaged(F, F.where(error > rho, error - rho / 2, F.square(error) * (0.5 / rho)), sample_weight)


class SigmoidBinaryCrossEntropyLoss(_BuiltIn):
    """Cross-entropy for labels from 0 to 1. `pred` holds logits or, with `from_sigmoid`, probabilities.

    `pos_weight` is an array that scales the term of the positive label.
    """

    def __init__(
        self, from_sigmoid: bool = False, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_sigmoid = from_sigmoid

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None, pos_weight: Any = None) -> Any:
        label = _reshape_like(F, label, pred)
        if self._from_sigmoid:
            if_positive, if_negative = -F.log(pred + 1e-12), -F.log(1 - pred + 1e-12)
        else:
            if_positive, if_negative = _softplus(F, -pred), _softplus(F, pred)
        loss = _apply_weighting(F, label * if_positive, None, pos_weight) + (1 - label) * if_negative
        return self._averaged(F, loss, sample_weight)


class SoftmaxCrossEntropyLoss(_BuiltIn):
    """Cross-entropy of the softmax of `pred` along `axis`. With `from_logits`, `pred` is already a log-softmax.

    A label is the number of a class or, without `sparse_label`, a probability for each class.
    """

    def __init__(
        self,
        axis: int = -1,
        sparse_label: bool = True,
        from_logits: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._axis, self._sparse_label, self._from_logits = axis, sparse_label, from_logits
        self._positions = (1,) if sparse_label else ()

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        if not self._from_logits:
            pred = F.log_softmax(pred, axis=self._axis)
        if self._sparse_label:
            chosen = F.pick(pred, label, axis=self._axis, keepdims=True)
        else:
            chosen = F.sum(pred * _reshape_like(F, label, pred), axis=self._axis, keepdims=True)
        return self._averaged(F, -chosen, sample_weight)


SigmoidBCELoss, SoftmaxCELoss = SigmoidBinaryCrossEntropyLoss, SoftmaxCrossEntropyLoss


class KLDivLoss(_BuiltIn):
    """`label * (log(label) - pred)`, summed and not averaged.

    `pred` holds log-probabilities or, without `from_logits`, scores to which log-softmax is applied along `axis`.
    """

    def __init__(
        self, from_logits: bool = True, axis: int = -1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._axis = from_logits, axis

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        if not self._from_logits:
            pred = F.log_softmax(pred, axis=self._axis)
        loss = _apply_weighting(F, label * (F.log(label + 1e-12) - pred), self._weight, sample_weight)
        return F.sum(loss, axis=self._batch_axis, exclude=True)


class CTCLoss(_BuiltIn):
    """Connectionist temporal classification (Graves et al., 2006), of unnormalized scores.

    The last class is the blank, and -1 pads the labels. In the layouts, N is the batch, T time and C the classes.
    """

    _positions = (1, 2, 3)

    def __init__(
        self, layout: str = "NTC", label_layout: str = "NT", weight: float | None = None, **kwargs: Any
    ) -> None:
        if layout not in ("NTC", "TNC") or label_layout not in ("NT", "TN"):
            raise ValueError(f"the layouts must be NTC or TNC, and NT or TN, not {layout!r} and {label_layout!r}")
        super().__init__(weight, label_layout.index("N"), **kwargs)
        self._layout = layout

    def hybrid_forward(
        self, F: Any, pred: Any, label: Any, pred_lengths: Any = None, label_lengths: Any = None,
        sample_weight: Any = None,
    ) -> Any:  # fmt: skip
        pred = F.swapaxes(pred, dim1=0, dim2=1) if self._layout == "NTC" else pred
        label = F.swapaxes(label, dim1=0, dim2=1) if self._batch_axis else label
        lengths = [each for each in (pred_lengths, label_lengths) if each is not None]
        given = {"use_data_lengths": pred_lengths is not None, "use_label_lengths": label_lengths is not None}
        loss = F.CTCLoss(pred, label, *lengths, blank_label="last", **given)
        return _apply_weighting(F, loss, self._weight, sample_weight)


class _WithMargin(_BuiltIn):
    def __init__(self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def _shortfall(self, F: Any, pred: Any, label: Any) -> Any:
        return F.relu(self._margin - pred * _reshape_like(F, label, pred))


class HingeLoss(_WithMargin):
    """`max(0, margin - pred * label)`, for labels of -1 and 1."""

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._averaged(F, self._shortfall(F, pred, label), sample_weight)


class SquaredHingeLoss(_WithMargin):
    """The square of HingeLoss's elements."""

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._averaged(F, F.square(self._shortfall(F, pred, label)), sample_weight)


class TripletLoss(_WithMargin):
    """`max(0, margin + |positive - pred| ** 2 - |negative - pred| ** 2)` for each example."""

    def hybrid_forward(self, F: Any, pred: Any, positive: Any, negative: Any) -> Any:
        near, far = (F.square(_reshape_like(F, other, pred) - pred) for other in (positive, negative))
        gap = F.sum(near - far, axis=self._batch_axis, exclude=True)
        return _apply_weighting(F, F.relu(gap + self._margin), self._weight)


class LogisticLoss(_BuiltIn):
    """`log(1 + exp(-pred * label))`, for "signed" labels of -1 and 1. "binary" labels are 0 and 1."""

    def __init__(
        self, weight: float | None = None, batch_axis: int = 0, label_format: str = "signed", **kwargs: Any
    ) -> None:
        if label_format not in ("signed", "binary"):
            raise ValueError(f"label_format must be signed or binary, not {label_format!r}")
        super().__init__(weight, batch_axis, **kwargs)
        self._label_format = label_format

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        label = _reshape_like(F, label, pred)
        if self._label_format == "signed":
            label = (label + 1) * 0.5
        return self._averaged(F, label * _softplus(F, -pred) + (1 - label) * _softplus(F, pred), sample_weight)


class PoissonNLLLoss(_BuiltIn):
    """Minus the Poisson log-likelihood, averaged over the whole batch. With `from_logits`, `pred` is the log-rate.

    `compute_full` adds Stirling's approximation of `log(target!)`, which does not depend on `pred`.
    """

    def __init__(
        self,
        weight: float | None = None,
        from_logits: bool = True,
        batch_axis: int = 0,
        compute_full: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._compute_full = from_logits, compute_full

    def hybrid_forward(self, F: Any, pred: Any, target: Any, sample_weight: Any = None, epsilon: float = 1e-8) -> Any:
        target = _reshape_like(F, target, pred)
        loss = F.exp(pred) - target * pred if self._from_logits else pred - target * F.log(pred + epsilon)
        if self._compute_full:
            count = F.relu(target - 1) + 1  # at least 1, which keeps the unused branch finite
            stirling = count * F.log(count) - count + 0.5 * F.log(2 * math.pi * count)
            loss = loss + F.where(target > 1, stirling, F.zeros_like(stirling))
        return F.mean(_apply_weighting(F, loss, self._weight, sample_weight))


class CosineEmbeddingLoss(_BuiltIn):
    """`1 - cos` of the angle between two vectors whose label is 1, and `max(0, cos - margin)` if it is -1.

    The result has shape (batch, 1).
    """

    def __init__(self, weight: float | None = None, batch_axis: int = 0, margin: float = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def hybrid_forward(self, F: Any, input1: Any, input2: Any, label: Any, sample_weight: Any = None) -> Any:
        input1 = _reshape_like(F, input1, input2)
        lengths = F.norm(input1, axis=-1) * F.norm(input2, axis=-1)
        cosine = F.reshape(F.sum(input1 * input2, axis=-1) / F.clip(lengths, 1e-12, 3e38), shape=(-1, 1))
        label, zeros = F.reshape(label, shape=(-1, 1)), F.zeros_like(cosine)
        loss = F.where(label == 1, 1 - cosine, F.where(label == -1, F.relu(cosine - self._margin), zeros))
        return _apply_weighting(F, loss, self._weight, sample_weight)


class SDMLLoss(Loss):
    """Smoothed deep metric learning (Bonadiman et al., 2019): row i of `x1` should be nearest to row i of `x2`.

    It needs the batch size, so it cannot be hybridized.
    """

    def __init__(
        self, smoothing_parameter: float = 0.3, weight: float = 1.0, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self.kl_loss, self.smoothing_parameter = KLDivLoss(weight=weight), smoothing_parameter

    def forward(self, x1: Any, x2: Any) -> Any:
        count, spread = x1.shape[0], self.smoothing_parameter
        distances = ndarray.sum(ndarray.square(ndarray.expand_dims(x1, 1) - ndarray.expand_dims(x2, 0)), axis=2)
        matches = ndarray.eye(count, ctx=x1.context, dtype=x1.dtype)
        labels = matches * (1 - spread) + (1 - matches) * (spread / max(count - 1, 1))
        labels = labels.as_np_ndarray() if x1._numpy_semantics else labels
        return self.kl_loss(ndarray.log_softmax(-distances, axis=1), labels)


__getattr__ = refuser(__name__)
