"""The loss of connectionist temporal classification."""

from __future__ import annotations

from engine._ops.declare import op
from engine._ops.dtypes import INT64
from engine._ops.elementwise import filled
from engine._ops.layers.arguments import along_axis, require_choice, require_shape, working
from engine._ops.primitives.align import align
from engine._ops.tracing import Value


@op(indices="label steps lengths")
def alignment_loss(x: Value, label: Value, steps: Value, lengths: Value, *, blank: int, padding: int | None) -> Value:
    """Minus the logarithm of the probability of each label."""
    return align(x, label, steps, lengths, blank, padding, gradient=False)


@alignment_loss.gradient
def _(dy: Value, y: Value, x: Value, *labelling: Value, blank: int, padding: int | None) -> Value:
    label, steps, lengths = labelling
    return align(x, label, steps, lengths, blank, padding, gradient=True) * along_axis(dy, 1, 3)


@op(
    name="CTCLoss",
    nd="CTCLoss ctc_loss contrib.CTCLoss contrib.ctc_loss",
    indices="label data_lengths label_lengths",
    skips_none=True,
)
def ctc_loss(
    x: Value,
    label: Value,
    data_lengths: Value | None = None,
    label_lengths: Value | None = None,
    *,
    use_data_lengths: bool = False,
    use_label_lengths: bool = False,
    blank_label: str = "first",
) -> Value:
    """For scores of shape (steps, batch, classes), minus the log probability of each label under any alignment.

    The blank is the "first" or the "last" class. Without `label_lengths` a label ends at its first 0 or, if the blank
    is last, its first -1. A label that is too long for its steps has a loss and a gradient of 0.
    """
    require_choice("blank_label", blank_label, ("first", "last"))
    if x.ndim != 3 or label.ndim != 2 or label.shape[0] != x.shape[1] or not x.shape[2]:
        raise ValueError("expected data of shape (steps, batch, classes) and labels of shape (batch, length)")
    given = [each.astype(INT64) for each in (data_lengths, label_lengths) if each is not None]
    if len(given) != bool(use_data_lengths) + bool(use_label_lengths):
        raise ValueError("give data_lengths and label_lengths exactly when their use_ options are True")
    for each in given:
        require_shape("lengths", each, label.shape[:1])
    steps = given[0] if use_data_lengths else filled(label.shape[:1], x.shape[0], INT64)
    lengths = given[-1] if use_label_lengths else filled(label.shape[:1], label.shape[1], INT64)
    blank, padding = (0, 0) if blank_label == "first" else (x.shape[2] - 1, -1)
    marks = {"blank": blank, "padding": None if use_label_lengths else padding}
    return alignment_loss(working(x), label.astype(INT64), steps, lengths, **marks).astype(x.dtype)
