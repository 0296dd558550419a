"""Metrics against scikit-learn's and SciPy's."""

import copy
import json
import threading

import numpy as np
import pytest
from scipy.stats import pearsonr
from sklearn import metrics

import engine as mx
from engine import nd

RNG = np.random.default_rng(0)
LABELS, SCORES = RNG.integers(4, size=40), RNG.dirichlet([1] * 4, size=40)
FLAGS, PAIRS = RNG.integers(2, size=40), RNG.dirichlet([1] * 2, size=40)
TARGETS, GUESSES = RNG.normal(size=(2, 40))
MICRO = {"average": "micro"}

CASES = [
    ("acc", {}, LABELS, SCORES, metrics.accuracy_score(LABELS, SCORES.argmax(1))),
    ("acc", {}, LABELS, FLAGS, metrics.accuracy_score(LABELS, FLAGS)),
    ("top_k_accuracy", {"top_k": 2}, LABELS, SCORES, metrics.top_k_accuracy_score(LABELS, SCORES, k=2)),
    ("ce", {}, LABELS, SCORES, metrics.log_loss(LABELS, SCORES)),
    ("nll_loss", {}, LABELS, SCORES, metrics.log_loss(LABELS, SCORES)),
    ("perplexity", {"ignore_label": None}, LABELS, SCORES, np.exp(metrics.log_loss(LABELS, SCORES))),
    ("pcc", {}, LABELS, SCORES, metrics.matthews_corrcoef(LABELS, SCORES.argmax(1))),
    ("mcc", MICRO, FLAGS, PAIRS, metrics.matthews_corrcoef(FLAGS, PAIRS.argmax(1))),
    ("f1", MICRO, FLAGS, PAIRS, metrics.f1_score(FLAGS, PAIRS.argmax(1))),
    ("mae", {}, TARGETS, GUESSES[:, None], metrics.mean_absolute_error(TARGETS, GUESSES)),
    ("mse", {}, TARGETS, GUESSES, metrics.mean_squared_error(TARGETS, GUESSES)),
    ("pearsonr", MICRO, TARGETS, GUESSES, pearsonr(TARGETS, GUESSES)[0]),
    ("loss", {}, TARGETS, GUESSES, GUESSES.mean()),
    (lambda y, p: ((y * p).sum(), len(y)), {}, TARGETS, GUESSES, (TARGETS * GUESSES).mean()),
]


@pytest.mark.parametrize("array", [nd.array, mx.np.array])
@pytest.mark.parametrize(("name", "options", "labels", "preds", "expected"), CASES, ids=range(len(CASES)))
def test_batches_add_up(name, options, labels, preds, expected, array):
    metric, last = mx.metric.create(name, **options), mx.metric.create(name, **options)
    assert np.isnan(metric.get()[1])
    for rows in (slice(20), slice(20, 40)):
        metric.reset_local()
        metric.update([array(labels[rows])], [array(preds[rows])])
    last.update(array(labels[20:]), array(preds[20:]))
    assert metric.get_global()[1] == pytest.approx(expected, rel=1e-5)
    assert metric.get()[1] == pytest.approx(last.get()[1])


@pytest.mark.skipif(mx.info().engine_type == "NaiveEngine", reason="every call waits")
def test_accuracy_does_not_wait_for_its_inputs():
    metric, scores, gate = mx.metric.Accuracy(), nd.array([[0, 1], [1, 0]]), threading.Event()
    held = mx.push(gate.wait, 30, writes=[scores])
    metric.update([nd.ones(2)], [scores])
    gate.set()
    assert held.result()
    twin = copy.copy(metric)
    metric.update([nd.array([1, 0])], [scores])
    assert (twin.get(), metric.get(), metric.sum_metric) == (("accuracy", 0.5), ("accuracy", 0.75), 3)


def test_composites_choose_their_arrays_and_survive_their_config():
    both = mx.metric.create([mx.metric.MAE(output_names=["b"]), mx.metric.Loss("total", output_names=["a"])])
    both = mx.metric.create(both.get_config())
    both.update_dict({"label": nd.ones(2)}, {"a": nd.full(2, 7), "b": nd.full(2, 3)})
    assert both.get() == (["mae", "total"], [2, 7])


def test_mismatched_batches_are_refused():
    with pytest.raises(ValueError, match="3 labels for 2 predictions"):
        mx.metric.Accuracy().update([nd.ones(3)], [nd.ones((2, 4))])
    with pytest.raises(ValueError, match="for two classes"):
        mx.metric.F1().update([nd.arange(3)], [nd.ones((3, 2))])
    with pytest.raises(ValueError, match="no metric called 'auc'"):
        mx.metric.create("auc")


@pytest.mark.parametrize(
    ("name", "options", "labels", "predictions", "expected"), [case for case in CASES if isinstance(case[0], str)]
)
def test_a_config_makes_the_same_metric(name, options, labels, predictions, expected):
    original = mx.metric.create(json.dumps([name, options]))
    remade = mx.metric.create(**original.get_config())
    for metric in original, remade:
        for part in slice(10), slice(10, None):
            metric.update([labels[part]], [predictions[part]])
    assert remade.get() == original.get()
    assert type(remade.get()[1]) is float
