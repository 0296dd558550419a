import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine import MXNetError, autograd, nd


def log_softmax(x, axis):
    return x - np.logaddexp.reduce(x.astype(np.float64), axis, keepdims=True)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 2e-3), ("float32", 1e-5), ("float64", 1e-9)])
@pytest.mark.parametrize("shape", [(1,), (300, 10), (3, 2500), (2, 33, 4), (300_000,)], ids=str)
def test_against_numpy(rng, shape, dtype, tolerance):
    x = (100 + 2 * rng.standard_normal(shape)).astype(dtype)
    array = nd.array(x, dtype=dtype)
    for axis in range(x.ndim):
        expected = log_softmax(x, axis)
        assert_allclose(array.log_softmax(axis=axis).asnumpy(), expected, rtol=tolerance, atol=tolerance)
        assert_allclose(array.softmax(axis=axis).asnumpy(), np.exp(expected), rtol=tolerance, atol=tolerance / 1e4)
    assert array.softmax().dtype == array.dtype


def test_infinities_nan_and_nothing():
    x = nd.array([[-np.inf, 0, 0], [1e30, 0, -1e30], [np.nan, 0, 0]])
    assert_allclose(x.softmax().asnumpy(), [[0, 0.5, 0.5], [1, 0, 0], [np.nan] * 3])
    assert_allclose(x.log_softmax().asnumpy()[1], [0, -1e30, -2e30])
    assert nd.zeros((2, 0)).softmax().shape == (2, 0)


def test_options(rng):
    x = rng.standard_normal((3, 4)).astype(np.float32)
    array = nd.array(x)
    result = nd.softmax(array, temperature=2.5, dtype="float64").asnumpy()
    assert_allclose(result, np.exp(log_softmax(x.astype(np.float64) / 2.5, 1)), strict=True)
    expected = np.exp(log_softmax(x, 1))
    assert_allclose(nd.softmin(array).asnumpy(), np.exp(log_softmax(-x, 1)), rtol=1e-5)
    assert_allclose(nd.SoftmaxActivation(array.reshape((3, 2, 2))).asnumpy().reshape(3, 4), expected, rtol=1e-5)
    loss = nd.softmax_cross_entropy(array, nd.array([0, 3, 1])).asnumpy()
    assert_allclose(loss, [-log_softmax(x, 1)[range(3), [0, 3, 1]].sum()], rtol=1e-5)
    masked = nd.softmax(nd.ones((3, 4)), nd.array([2, 0, 9], dtype="int32"), use_length=True)
    assert masked.tolist() == [[0.5, 0.5, 0, 0], [0] * 4, [0.25] * 4]
    with pytest.raises(MXNetError, match="use_length"):
        nd.softmax(array, nd.ones(3))
    assert_allclose(nd.log_softmax(array, out=array).asnumpy(), log_softmax(x, 1), rtol=1e-5)


@pytest.mark.parametrize("options", [{}, {"axis": 0}, {"temperature": 0.7}], ids=str)
@pytest.mark.parametrize("function", [nd.softmax, nd.log_softmax, nd.softmin])
def test_gradients(check_gradient, function, options):
    check_gradient(lambda x: function(x, **options), (3, 4))


@pytest.mark.parametrize("shape", [(300, 10), (3, 2500)], ids=str)
def test_gradients_of_long_and_many_rows(rng, shape):
    x, dy = rng.standard_normal((2, *shape)).astype(np.float32)
    array, y = nd.array(x), np.exp(log_softmax(x, 1))
    array.attach_grad()
    for function, expected in (
        (nd.softmax, y * (dy - (dy * y).sum(1, keepdims=True))),
        (nd.log_softmax, dy - y * dy.sum(1, keepdims=True)),
    ):
        with autograd.record():
            result = function(array)
        result.backward(nd.array(dy))
        assert_allclose(array.grad.asnumpy(), expected, rtol=1e-4, atol=1e-5 * abs(expected).max())


def test_gradient_with_lengths(check_gradient):
    check_gradient(lambda x: nd.softmax(x, nd.array([2, 0, 4]), use_length=True), (3, 4), order=1)
