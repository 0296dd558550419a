"""A call that keeps coming, and that the frontend therefore repeats by itself, does what the first one did."""

import gc
import inspect
import pickle
import pydoc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import engine as mx
from engine import autograd, nd
from engine._runtime import frontend
from engine._runtime.repeats import repeatable

OFTEN = range(12)


def matrix(start=0, shape=(3, 4), dtype="float32"):
    return nd.array(start + np.arange(np.prod(shape)).reshape(shape), dtype=dtype)


def counting(function):
    def counted(*args, **kwargs):
        entered.append(None)
        return function(*args, **kwargs)

    entered = []
    return repeatable(counted), entered


@pytest.mark.parametrize(
    "code",
    [
        *["a[1]", "a[:, ::2]", "a[b]", "a[b, b]", "a.T", "a.copy()", "a.reshape(-1)", "a.astype('int32')", "a.sum(1)"],
        *["a.take(b, 0)", "xp.arange(5)", "xp.full((2, 3), 7)", "a.__setitem__((0, slice(None, None, 2)), 5) or a"],
    ],
)
@pytest.mark.parametrize("xp", [nd, mx.np])
def test_repeated_calls_use_the_new_operands(xp, code):
    for i in OFTEN:
        a, b = np.arange(12.0).reshape(3, 4) + i, np.array([i % 3, 1])
        ours = eval(code, {"xp": xp, "a": xp.array(a), "b": xp.array(b, dtype="int64")})
        np.testing.assert_array_equal(ours.asnumpy(), eval(code, {"xp": np, "a": a, "b": b}))


def test_the_cython_frontend_stops_entering_the_function():
    function, entered = counting(lambda x, parts: nd.split(x, parts))
    for i in OFTEN:
        first, second = results = function(matrix(i), parts=2)
        assert type(results) is list
        assert (first[0, 0].item(), second[0, 0].item()) == (i, i + 2)
    assert (len(entered) < len(OFTEN)) == (frontend.NAME == "cython")


def test_arguments_that_compare_equal_are_told_apart():
    for _ in OFTEN:
        assert [mx.np.full(1, x).dtype.name for x in (1, True)] == ["float32", "bool"]
        assert [np.signbit(nd.full(1, x).item()) for x in (0.0, -0.0)] == [False, True]
        assert [matrix()[key].shape for key in ((0, 1), [0, 1])] == [(1,), (2, 4)]
        assert [matrix().sum(**{name: 1}).shape for name in ("axis", "keepdims")] == [(3,), (1, 1)]
        assert [nd.ones(1, mx.cpu(i)).context for i in (0, 1)] == [mx.cpu(0), mx.cpu(1)]


def test_a_list_may_change_between_calls():
    shape = [2, 6]
    for _ in OFTEN:
        assert matrix().reshape(shape).shape == (2, 6)
    shape.reverse()
    assert matrix().reshape(shape).shape == (6, 2)


def test_one_array_given_twice_is_not_taken_for_two():
    a, b = matrix(), matrix(100)
    for _ in OFTEN:
        nd.concat(a, a, dim=0)
    assert nd.concat(a, b, dim=0)[3, 0].item() == 100


@pytest.mark.main_memory
def test_scopes_take_effect():
    x = nd.ones(100)
    for _ in OFTEN:
        assert (nd.zeros(1).context, x[0].shape) == (mx.cpu(0), (1,))
        assert nd.Dropout(x).min().item() == 1
    with mx.cpu(1), mx.util.np_shape(True), autograd.train_mode():
        assert (nd.zeros(1).context, x[0].shape) == (mx.cpu(1), ())
        assert nd.Dropout(x).min().item() == 0
    x.attach_grad()
    with autograd.record():
        y = x[0]
    y.backward()
    assert x.grad.sum().item() == 1


def test_each_draw_takes_the_next_key():
    def draws():
        mx.random.seed(5)
        return [nd.random.uniform(shape=1, dtype="float64").item() for _ in OFTEN]

    first = draws()
    assert len(set(first)) == len(first)
    assert draws() == first


def test_a_function_that_reads_elements_always_runs():
    x = mx.np.arange(6)
    for i in OFTEN:
        assert mx.np.arange(mx.np.array(i)).shape == (i,)
        assert x[x < i].shape == (min(i, 6),)
        assert mx.np.split(x, mx.np.array([i % 5]))[0].shape == (i % 5,)


@pytest.mark.parametrize("extra", [lambda x: x.__iadd__(1), lambda x: x.__setitem__(..., 1), lambda x: x.copy()])
def test_a_function_that_runs_two_operators_always_runs(extra):
    function, entered = counting(lambda x: (extra(x), x.T)[1])
    for _ in OFTEN:
        function(matrix())
    assert len(entered) == len(OFTEN)


@pytest.mark.main_memory
def test_no_array_is_kept_alive():
    def arrays():
        gc.collect()
        return sum(type(x) is nd.NDArray for x in gc.get_objects())

    before = arrays()
    for _ in OFTEN:
        nd.stack(matrix(shape=(7, 1)), matrix(shape=(7, 1)))[:, ::3]
    assert arrays() == before


def test_threads_learn_apart():
    def work(length):
        x = matrix(length, (length, 2))
        return all(x[i, 1:].item() == length + 2 * i + 1 for i in range(length) for _ in OFTEN)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(60, 68)))


def test_they_look_like_functions():
    assert inspect.isfunction(nd.zeros)
    assert list(inspect.signature(matrix().astype).parameters) == ["dtype", "copy"]
    assert "astype(self, dtype" in pydoc.render_doc(nd.NDArray, renderer=pydoc.plaintext)
    assert "An array of zeros" in pydoc.render_doc(nd.zeros)
    assert pickle.loads(pickle.dumps([nd.zeros, nd.sum])) == [nd.zeros, nd.sum]
