"""NumPy's own functions on our arrays, under mx.np's names and under NumPy's."""

import numpy
import pytest
from numpy.testing import assert_allclose

import engine
from engine import MXNetError, autograd, np

VALUES = numpy.array([[3, 1, 2], [0.5, 4, 9]], "float32")


@pytest.mark.parametrize(
    "code",
    [
        "np.median(x, 1)",
        "np.median(x)",
        "np.cumprod(x)",
        "np.modf(x)[0]",
        "np.percentile(x, [10, 50], axis=0)",
        "np.unique(x)",
        "np.nonzero(x > 2)[1]",
        "np.histogram(x, 3)[0]",
        "np.select([x > 2, x > 1], [x, -x])",
        "np.interp(x, numpy.arange(3), x[0])",
        "np.apply_along_axis(sorted, 1, x)",
        "np.pad(x, 1, 'linear_ramp')",
        "np.linalg.pinv(x)",
        "np.linalg.matrix_power(x[:, :2], 3)",
        "np.geomspace(1, 8, 4)",
    ],
)
def test_it_gives_numpys_answer(code):
    actual, expected = [eval(code, {"np": each, "numpy": numpy, "x": each.array(VALUES)}) for each in (np, numpy)]
    assert isinstance(actual, np.ndarray) == isinstance(expected, numpy.ndarray)
    assert_allclose(numpy.asarray(actual), expected, 1e-6)


@pytest.mark.skipif(engine.info().engine_type == "NaiveEngine", reason="every call waits")
def test_a_call_with_a_fixed_shape_does_not_wait(hold):
    x, cuts = np.array(VALUES, ctx=engine.cpu(1)), [50]
    release = hold(x)
    median, parts = np.percentile(x, cuts, 1), numpy.modf(x)
    x += 100
    cuts[0] = 0
    release()
    assert (median.tolist(), parts[0][1, 0].item(), median.ctx) == ([[2, 4]], 0.5, engine.cpu(1))


def test_a_failure_goes_with_the_result():
    y = np.choose(np.array([5], "int32"), [np.ones(1), np.ones(1)])
    with pytest.raises(MXNetError, match="choose"):
        y.asnumpy()


@pytest.mark.parametrize("function", [np.cumprod, np.median, np.unique, numpy.cumprod, lambda x: VALUES + x])
def test_a_gradient_is_never_lost_in_silence(function):
    x = np.array(VALUES)
    x.attach_grad()
    with autograd.record():
        with pytest.raises(MXNetError, match="no gradient"):
            function(x)
        function(x.detach())
        assert np.argwhere(x).shape == (6, 2)


def test_arguments_are_changed_in_place_where_numpy_would():
    x, out = np.zeros((2, 2)), np.zeros(2)
    np.fill_diagonal(x, 3)
    numpy.add.at(x, (0, [1, 1]), 1)
    assert np.median(x, 1, out=out) is out
    assert (x.tolist(), out.tolist()) == ([[3, 2], [0, 3]], [2.5, 1.5])
    with pytest.raises(ValueError, match="read-only"):
        np.median(x, 1, out)


def test_numpys_functions_are_ours_on_our_arrays():
    x = np.array(VALUES)
    x.attach_grad()
    with autograd.record():
        y = numpy.sum(numpy.concatenate([numpy.square(x), numpy.float32(2) * x])) + numpy.linalg.norm(x[:1, :1])
    y.backward()
    assert_allclose(x.grad, 2 * VALUES + 2 + numpy.eye(1, 6).reshape(2, 3))


def test_what_only_numpy_takes_runs_in_numpy():
    x = np.array(VALUES)
    assert numpy.sum(x, initial=1) == VALUES.sum() + 1
    assert type(numpy.add.reduce(x)) is type(numpy.add(x, 1, dtype="float64")) is np.ndarray
    assert numpy.linalg.svd(x).Vh.shape == (3, 3)
    assert_allclose(numpy.fft.fft(x), numpy.fft.fft(VALUES))


def test_a_numpy_operand_makes_the_result_numpys():
    x, total = np.array(VALUES), VALUES.copy()
    total += x
    for result in (total, VALUES + x, numpy.stack([x, VALUES]).sum(0)):
        numpy.testing.assert_array_equal(result, 2 * VALUES, strict=True)
