"""A network's last operators. Each gives a prediction forwards, and backwards starts the gradient of its own loss."""

from __future__ import annotations

from collections.abc import Callable
from math import prod

from engine._ops.declare import Op, op
from engine._ops.elementwise import filled, identity, maximum, sign, where
from engine._ops.functions import sigmoid, trunc
from engine._ops.gathering import positions
from engine._ops.layers.arguments import along_axis, require_axes, require_choice, working
from engine._ops.primitives.layout import around
from engine._ops.shapes import Shape
from engine._ops.softmax import normalized_exp
from engine._ops.tracing import Value

_NORMALIZATIONS = ("null", "batch", "valid")


def _count(flags: Value) -> Value:
    """How many are set, but at least 1."""
    return maximum(flags.sum(), 1)


def _around_classes(shape: Shape, multi_output: bool, preserve_shape: bool) -> Shape:
    if multi_output or preserve_shape:
        return around(shape, 1 if multi_output else len(shape) - 1)
    return shape[0], prod(shape[1:]), 1


def _require_labels(label: Value, shape: Shape) -> None:
    if label.size != shape[0] * shape[2]:
        raise ValueError(f"expected {shape[0] * shape[2]} labels for {shape[1]} classes, not the shape {label.shape}")


@op(name="SoftmaxOutput", nd="SoftmaxOutput Softmax", indices="label")
def softmax_output(
    x: Value,
    label: Value,
    *,
    grad_scale: float = 1.0,
    ignore_label: float = -1.0,
    multi_output: bool = False,
    use_ignore: bool = False,
    preserve_shape: bool = False,
    normalization: str = "null",
    out_grad: bool = False,
    smooth_alpha: float = 0.0,
) -> Value:
    """The softmax of the data. Its gradient is that of the cross entropy with the labels, times `grad_scale`.

    The classes are all axes but the first, axis 1 with `multi_output`, or the last with `preserve_shape`. Labels are
    class numbers, or probabilities in the data's shape. The rest shapes the gradient of class numbers:

    use_ignore : the label `ignore_label` gives none
    normalization : "batch" divides it by the number of examples, and "valid" by the labels other than `ignore_label`
    smooth_alpha : this much of each label's probability is shared among the other classes

    The gradient that arrives from later operators is multiplied in only with `out_grad`.
    """
    require_choice("normalization", normalization, _NORMALIZATIONS)
    require_axes(x, 1 + bool(multi_output))
    if not 0 <= smooth_alpha <= 1:
        raise ValueError(f"smooth_alpha must be between 0 and 1, got {smooth_alpha}")
    shape = _around_classes(x.shape, multi_output, preserve_shape)
    if label.shape not in (x.shape, x.shape[:-1]):  # a graph infers the second, and it serves for prediction
        _require_labels(label, shape)
    return normalized_exp(working(x).reshape(shape), axis=1).reshape(x.shape).astype(x.dtype)


@softmax_output.gradient
def _(
    dy: Value,
    y: Value,
    x: Value,
    label: Value,
    *,
    grad_scale: float,
    ignore_label: float,
    multi_output: bool,
    use_ignore: bool,
    preserve_shape: bool,
    normalization: str,
    out_grad: bool,
    smooth_alpha: float,
) -> Value:
    y = working(y)
    if label.shape == x.shape:
        dx = (y - label.astype(y.dtype)) * float(grad_scale)
    else:
        examples, classes, places = shape = _around_classes(x.shape, multi_output, preserve_shape)
        _require_labels(label, shape)
        wanted = trunc(label.astype(y.dtype)).reshape((examples, 1, places))
        is_wanted = wanted == along_axis(positions(classes).astype(y.dtype), 1, 3)
        others = filled((), smooth_alpha / max(classes - 1, 1), y.dtype)
        dx = y.reshape(shape) - where(is_wanted, 1.0 - smooth_alpha, others)
        valid = wanted != int(ignore_label)
        if use_ignore:
            dx = where(valid, dx, 0)
        if normalization == "valid":
            dx = dx * (float(grad_scale) / _count(valid).astype(y.dtype))
        else:
            dx = dx * (grad_scale / max(places * (examples if normalization == "batch" else 1), 1))
    return dx.reshape(x.shape) * dy if out_grad else dx.reshape(x.shape)


def _regression(name: str, meaning: str, predict: Op, pull: Callable[[Value], Value]) -> Op:
    def output(x: Value, label: Value, *, grad_scale: float = 1.0) -> Value:
        require_axes(x, 1)
        if label.shape[:1] != x.shape[:1] or label.size != x.size:
            raise ValueError(f"the label must have shape {x.shape}, not {label.shape}")
        return predict(x)

    def rule(dy: Value, y: Value, x: Value, label: Value, *, grad_scale: float) -> Value:
        return pull(y - label.reshape(y.shape)) * (grad_scale / max(prod(y.shape[1:]), 1))

    output.__doc__ = f"{meaning}, averaged over each example's elements, times `grad_scale`."
    declared = op(name=name, nd=name, indices="label")(output)
    declared.gradient(rule)
    return declared


linear_regression_output = _regression(
    "LinearRegressionOutput", "The data. Its gradient is that of half the squared error", identity, identity
)
mae_regression_output = _regression(
    "MAERegressionOutput", "The data. Its gradient is that of the absolute error", identity, sign
)
logistic_regression_output = _regression(
    "LogisticRegressionOutput", "The sigmoid of the data. Its gradient is that of the cross entropy", sigmoid, identity
)


@op(name="SVMOutput", nd="SVMOutput", indices="label")
def svm_output(
    x: Value, label: Value, *, margin: float = 1.0, regularization_coefficient: float = 1.0, use_linear: bool = False
) -> Value:
    """The data. Its gradient is that of each class's squared hinge loss against the rest, times the coefficient.

    With `use_linear`, the loss is not squared.
    """
    require_axes(x, 1)
    _require_labels(label, _around_classes(x.shape, False, False))
    return x


@svm_output.gradient
def _(
    dy: Value, y: Value, x: Value, label: Value, *, margin: float, regularization_coefficient: float, use_linear: bool
) -> Value:
    scores = working(y).reshape(_around_classes(x.shape, False, False)[:2])
    is_wanted = trunc(label.astype(scores.dtype)).reshape((label.size, 1)) == positions(scores.shape[1])
    side = where(is_wanted, -1.0, 1.0).astype(scores.dtype)
    shortfall = maximum(float(margin) + side * scores, 0)
    return (side * (sign(shortfall) if use_linear else 2 * shortfall) * regularization_coefficient).reshape(x.shape)


@op(name="MakeLoss", nd="MakeLoss make_loss")
def make_loss(x: Value, *, grad_scale: float = 1.0, valid_thresh: float = 0.0, normalization: str = "null") -> Value:
    """The data, as a loss: its gradient is `grad_scale`, whatever arrives from later operators.

    "batch" normalization divides that by the number of examples, and "valid" by the elements above `valid_thresh`.
    """
    require_choice("normalization", normalization, _NORMALIZATIONS)
    return x


@make_loss.gradient
def _(dy: Value, y: Value, x: Value, *, grad_scale: float, valid_thresh: float, normalization: str) -> Value:
    if normalization == "valid":
        return float(grad_scale) / _count(x > float(valid_thresh)).astype(working(x).dtype)
    return filled(x.shape, grad_scale / max(prod(x.shape[:1]) if normalization == "batch" else 1, 1), x.dtype)
