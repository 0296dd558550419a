"""Plans that are replayed for new lengths must be the very plans that a trace would give."""

import gc
import operator

import numpy as np
import pytest

from engine import autograd, nd
from engine._ops import calls, families
from engine._ops.autodiff import derivative
from engine._ops.tracing.unknowns import Script, deferred

# `x` has shape (n, m, 4) and `w` has shape (4, 4).
GENERAL = """
x.sum(1); x.mean(); x.max((0, 2)); x + w[0]; x * x[:, :1]; nd.dot(x, w); nd.batch_dot(x, x, True); x.softmax()
x.reshape((n, -1)); x.T; x[1:, ::-2]; x[n // 2]; nd.concat(x, x, dim=0); nd.stack(x, x); x.tile((2, 1, 1))
x.slice_axis(0, 1, n); x.norm(axis=2); x[:, :, [3, 0]]; x.flatten() * nd.arange(n)[:, None]; nd.linalg.syrk(x)
"""
OTHER = """
x.sort(1); x.topk(0, ret_typ='value'); x[nd.arange(n), 0]; nd.Pooling(x, 2, 'max'); nd.linalg.gelqf(x[:, :1])[0]
nd.linalg.trsm(w, x[0], rightside=True); x.sum() * nd.histogram(x, w[0])[0][0].astype('float32')
nd.random.multinomial(x[..., 0], 2, True)[1]; nd.contrib.ROIAlign(x[None], nd.zeros((n, 5)), (2, 2), 1)
"""


def split(text):
    return [code.strip() for code in text.strip().replace("\n", ";").split(";")]


def run(code, n, m, **more):
    x, w = nd.ones((n, m, 4)), nd.ones((4, 4))
    x.attach_grad()
    with autograd.record():
        y = eval(code, {"nd": nd, "x": x, "w": w, "n": n, **more})
    y.backward()


@pytest.fixture
def traces(monkeypatch):
    """Checks each replay against a trace, and lists the traces that were needed."""
    needed = []

    def checked(table, key, attributes, shapes, build):
        def counted(*arguments):
            needed.append(key)
            return build(*arguments)

        result = families.recalled(table, key, attributes, shapes, counted)
        assert result == build(attributes, shapes)
        return result

    monkeypatch.setattr(calls, "recalled", checked)
    monkeypatch.setattr(derivative, "recalled", checked)
    monkeypatch.setattr(families, "FIRST_ATTEMPT", 2)
    return needed


@pytest.mark.parametrize("code", split(GENERAL) + split(OTHER))
def test_a_replay_equals_a_trace(traces, code):
    generator = np.random.default_rng(0)
    for n, m in [*generator.integers(2, 40, (24, 2)).tolist(), (1, 5), (5, 1), (4, 4), (3000, 2), (2, 600)]:
        run(code, n, m)
    nd.waitall()


@pytest.mark.parametrize("code", split(GENERAL))
def test_new_lengths_soon_need_no_trace(traces, code):
    for start in range(101, 1101, 50):
        traces.clear()
        for n in range(start, start + 50, 2):
            run(code, n, 3)
        if not traces:
            return
    pytest.fail(f"still tracing {traces[-1]}")


FLOATS = """
x.softmax(temperature=v); nd.LeakyReLU(x, slope=v); nd.Dropout(x, p=v)
nd.concat(*[x[:length] for length in lengths], dim=0)
"""


@pytest.mark.parametrize("code", split(FLOATS))
def test_new_floats_and_ragged_lengths_soon_need_no_trace(traces, code):
    generator = np.random.default_rng(0)
    for _ in range(150):
        traces.clear()
        run(code, 30, 3, v=generator.uniform(0.1, 0.9), lengths=generator.integers(2, 29, 12).tolist())
        if not traces:
            return
    pytest.fail(f"still tracing {traces[-1]}")


@pytest.mark.parametrize("slope", [0.0, -0.0, 1.0, -2.5, 1e300, 5e-324, float("inf")])
def test_unusual_floats_after_ordinary_ones(traces, slope):
    x = nd.array([-1], dtype="float64")
    for ordinary in np.linspace(0.1, 0.9, 20).tolist():
        nd.LeakyReLU(x, slope=ordinary)
    assert nd.LeakyReLU(x, slope=slope).asnumpy().tobytes() == np.float64(-slope).tobytes()


def test_lengths_that_never_repeat_take_bounded_memory():
    x, counts = nd.ones(40_000), []
    for start in (1, 20_001):
        for n in range(start, start + 20_000):
            x[:n].sum()
        nd.waitall()
        gc.collect()
        counts.append(len(gc.get_objects()))
    assert counts[1] - counts[0] < 5_000


@pytest.mark.parametrize(
    ("function", "general"),
    [
        (lambda n: [(n * 4 + 1) // 3, -n % 8, divmod(100, n), 2.5 * n, np.int64(2) * n], [3, 5, 7, 9]),
        (lambda n: (min(n, 6), "odd" if n % 2 else "even"), [3, 5]),
        (lambda n: deferred(operator.mul, (0,), n), [3, 5, 7, 9]),
        (lambda n: (0,) * n, [5]),
        (lambda n: {5: "five"}.get(n, "other"), [5]),
        (lambda n: [len(range(n)), n], [5]),
        (lambda n: n.bit_length(), [5]),
    ],
)
def test_a_script_is_right_or_declines(function, general):
    with Script() as script:
        result = function(script.line("numbers[0]", 5))
    replay = script.compile(result)
    for n in (3, 5, 7, 9):
        assert replay([n]) == (function(n) if n in general else None)
