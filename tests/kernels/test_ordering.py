import numpy as np
import pytest
from numpy.testing import assert_array_equal

from engine import MXNetError, nd
from engine._ops import ordering


def stable_order(x, axis, descending):
    return np.argsort((-x if x.dtype.kind == "f" else ~x) if descending else x, axis, kind="stable")


def check(run, x):
    for axis in range(x.ndim):
        for descending in (False, True):
            order, options = stable_order(x, axis, descending), {"axis": axis, "descending": descending}
            assert_array_equal(run(ordering.sorted_, x, **options), np.take_along_axis(x, order, axis), strict=True)
            for count in {min(count, x.shape[axis]) for count in (0, 1, 4, x.size)}:
                assert_array_equal(run(ordering.ranking, x, count=count, **options), order.take(range(count), axis))


def test_every_dtype_with_ties_and_extremes(run, numbers, rng, dtype):
    x = numbers((3, 300), dtype, high=20)
    if dtype.kind == "f":
        x[1:, ::2] = rng.choice([np.nan, -np.nan, np.inf, -np.inf, -0.0], (2, 150))
        x[2, :290] = np.nan
    elif dtype.kind != "b":
        x[1, ::50], x[1, 1::50] = np.iinfo(dtype).max, np.iinfo(dtype).min
    check(run, x)


@pytest.mark.parametrize("shape", [(1,), (0,), (2, 0), (2, 5, 3), (5000,)], ids=str)
def test_shapes(run, rng, shape):
    check(run, rng.standard_normal(shape).astype(np.float32))


def test_values_that_differ_only_in_their_last_bits(run, rng):
    check(run, rng.choice([-1.0, 1.0], 1000) * (1 + rng.integers(0, 3000, 1000) * 2.0**-52))


def test_the_conventions_of_nd():
    x = nd.array([[1, 5, 3], [4, 2, 6]], dtype="int32")
    assert x.sort(axis=None, is_ascend=False).tolist() == [6, 5, 4, 3, 2, 1]
    assert_array_equal(x.argsort(axis=0).asnumpy(), np.float32([[0, 1, 0], [1, 0, 1]]), strict=True)
    assert [y.tolist() for y in x.topk(k=2, ret_typ="both")] == [[[5, 3], [6, 4]], [[1, 2], [2, 0]]]
    assert x.topk(axis=None, k=2, ret_typ="mask").tolist() == [[0, 1, 0], [0, 0, 1]]
    assert x.topk(k=0, is_ascend=True, ret_typ="value").tolist() == [[1, 3, 5], [2, 4, 6]]
    with pytest.raises(MXNetError, match="cannot take 4 elements from an axis of length 3"):
        x.topk(k=4)
    with pytest.raises(MXNetError, match="float16 cannot hold every position"):
        nd.zeros(3000).argsort(dtype="float16")


@pytest.mark.parametrize(
    "function",
    [nd.sort, lambda x: nd.sort(x, axis=0, is_ascend=False), lambda x: nd.topk(x, k=2, ret_typ="both")[0]],
)
def test_gradients(check_gradient, function):
    check_gradient(function, (3, 4))
