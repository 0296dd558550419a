from itertools import groupby, product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine import MXNetError, nd
from tests.ops.checks import array_of, check_first_gradient

LABELS = np.array([[0, 2, 1], [1, 1, 3]])


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


@pytest.mark.parametrize(
    ("options", "scale"),
    [
        ({"preserve_shape": True, "grad_scale": 3}, 3),
        ({"preserve_shape": True, "normalization": "batch", "smooth_alpha": 0.3}, 1 / 6),
        ({"preserve_shape": True, "normalization": "valid", "use_ignore": True, "ignore_label": 1}, 1 / 3),
        ({"multi_output": True, "out_grad": True}, 1 / 3),
        ({"multi_output": True, "normalization": "batch", "use_ignore": True, "ignore_label": 1}, 1 / 6),
        ({"multi_output": True, "normalization": "valid"}, 1 / 6),
    ],
)
def test_softmax_output(normal, differentiate, agree, options, scale):
    x, dy, alpha = normal(2, 3, 4), normal(2, 3, 4), options.get("smooth_alpha", 0)
    y = softmax(x, 2)
    dx = scale * (y - np.where(np.eye(4)[LABELS], 1 - alpha, alpha / 3)) * (dy if "out_grad" in options else 1)
    dx[options.get("ignore_label") == LABELS] = 0
    if "multi_output" in options:
        x, dy, y, dx = [each.swapaxes(1, 2) for each in (x, dy, y, dx)]
    agree(differentiate(lambda x: nd.SoftmaxOutput(x, nd.array(LABELS), **options), [x], dy, "float32"), [y, dx])


def test_softmax_output_takes_probabilities_and_counts_labels(normal, differentiate, agree):
    x, label = normal(3, 4), softmax(normal(3, 4), 1)
    agree(differentiate(nd.SoftmaxOutput, [x, label]), [softmax(x, 1), softmax(x, 1) - label, 0 * label])
    with pytest.raises(MXNetError, match="expected 3 labels"):
        nd.SoftmaxOutput(nd.array(x), nd.zeros(4))


@pytest.mark.parametrize("kind", ["Linear", "MAE", "Logistic"])
def test_regression_outputs(normal, differentiate, agree, kind):
    x, label, output = normal(3, 4), normal(3, 4), getattr(nd, f"{kind}RegressionOutput")
    y = 1 / (1 + np.exp(-x)) if kind == "Logistic" else x
    dx = np.sign(y - label) if kind == "MAE" else y - label
    agree(differentiate(lambda *inputs: output(*inputs, grad_scale=2), [x, label], normal(3, 4)), [y, dx / 2, 0 * x])


@pytest.mark.parametrize(("normalization", "gradient"), [("null", 6), ("batch", 3), ("valid", 1.5)])
def test_make_loss(differentiate, agree, normalization, gradient):
    options = {"grad_scale": 6, "valid_thresh": 1, "normalization": normalization}
    x = np.arange(6.0).reshape(2, 3)
    agree(differentiate(lambda x: nd.MakeLoss(x, **options), [x], x), [x, np.full(x.shape, gradient)])


def enumerated_loss(scores, label, blank):
    """Sums over every path."""
    chances = softmax(scores, 1)
    paths = product(range(scores.shape[1]), repeat=len(scores))
    spelling = [path for path in paths if [symbol for symbol, _ in groupby(path) if symbol != blank] == label]
    return -np.log(sum(chances[range(len(path)), path].prod() for path in spelling)) if spelling else 0


@pytest.mark.parametrize("blank_label", ["first", "last"])
@pytest.mark.parametrize("counted", [False, True])
def test_ctc_loss(normal, blank_label, counted):
    labels, steps = [[1, 2, 1], [2, 2], [], [1], [1, 1, 1]], [5, 3, 2, 4, 4] if counted else [5] * 5
    blank, padding = (0, 0) if blank_label == "first" else (3, -1)
    padded = nd.array([label + [1 if counted else padding] * (3 - len(label)) for label in labels])
    lengths = [nd.array(steps), nd.array([len(label) for label in labels])] if counted else []

    def loss(x):
        return nd.CTCLoss(
            x, padded, *lengths, use_data_lengths=counted, use_label_lengths=counted, blank_label=blank_label
        )

    x = normal(5, 5, 4)
    expected = [enumerated_loss(x[: steps[n], n], label, blank) for n, label in enumerate(labels)]
    assert_allclose(loss(array_of(x)).asnumpy(), expected)
    check_first_gradient(loss, [x])


@pytest.mark.parametrize(("label", "length", "message"), [(7, 1, "a label holds 7"), (1, 2, "label_lengths holds 2")])
def test_ctc_loss_fails_on_values_out_of_range(label, length, message):
    loss = nd.CTCLoss(nd.ones((3, 1, 4)), nd.array([[label]]), label_lengths=nd.array([length]), use_label_lengths=True)
    with pytest.raises(MXNetError, match=message):
        loss.asnumpy()


@pytest.mark.parametrize(("linear", "expected"), [(False, [[-1, 0, 6]]), (True, [[-1, 0, 1]])])
def test_hinge_loss(differentiate, linear, expected):
    y, dx = differentiate(lambda x: nd.SVMOutput(x, nd.zeros(1), use_linear=linear), [[[0.5, -2, 2]]])
    assert (y.tolist(), dx.tolist()) == ([[0.5, -2, 2]], expected)
