import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine import MXNetError, nd
from tests.layers import references
from tests.ops.checks import check_first_gradient


@pytest.mark.parametrize("pool_type", ["max", "sum"])
@pytest.mark.parametrize("convention", ["valid", "full"])
def test_random_geometries(normal, differentiate, agree, pool_type, convention):
    rng = np.random.default_rng(len(convention))
    for _ in range(20):
        axes = rng.integers(1, 4)
        kernel, stride, pad = rng.integers([[1], [1], [0]], [[5], [5], [3]], (3, axes))
        image = kernel + rng.integers(0, {1: 2000, 2: 70, 3: 14}[axes], axes)
        steps = (image + 2 * pad - kernel) / stride
        count = (1 + (np.floor if convention == "valid" else np.ceil)(steps)).astype(int).tolist()
        geometry = {"kernel": kernel.tolist(), "stride": stride.tolist(), "pad": pad.tolist()}
        x = normal(rng.integers(1, 3), rng.choice([1, 5, 19]), *image).round()  # with ties
        dy = normal(*x.shape[:2], *count)
        options = {"pool_type": pool_type, "pooling_convention": convention, **geometry}
        actual = differentiate(lambda x, o=options: nd.Pooling(x, **o), [x], dy, rng.choice(["float32", "float64"]))
        agree(actual, references.pooling(x, dy, pool_type, count, **geometry))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"pool_type": "avg", "pad": 1, "pooling_convention": "full"}, [1, 3, 5, 3]),
        ({"pool_type": "avg", "pad": 1, "pooling_convention": "full", "count_include_pad": False}, [1.5, 3, 5, 6]),
        ({"pooling_convention": "same"}, [3, 5, 6]),
        ({"pool_type": "lp", "p_value": 2}, [14**0.5, 50**0.5]),
        ({"pool_type": "lp", "p_value": 3}, [36 ** (1 / 3), 6]),
        ({"pool_type": "avg", "global_pool": True}, [3.5]),
        ({"global_pool": True}, [6]),
    ],
)
def test_by_hand(normal, options, expected):
    def pool(x):
        return nd.Pooling(x, kernel=(3,), stride=(2,), **options)

    assert_allclose(pool(nd.arange(1, 7).reshape(1, 1, 6)).asnumpy().ravel(), expected, 1e-6)
    check_first_gradient(pool, [normal(2, 3, 6)])


def test_a_nan_is_the_maximum():
    x = nd.array([[[1, np.nan, 3, 2, np.nan, 0]]])
    assert_array_equal(nd.Pooling(x, kernel=2, stride=2).asnumpy(), [[[np.nan, 3, np.nan]]])


def test_channels_last(normal):
    x = normal(2, 5, 6, 3).astype(np.float32)
    y = nd.Pooling(nd.array(x), kernel=(1, 2), stride=(1, 2), layout="NHWC")
    assert_array_equal(y.asnumpy(), x.reshape(2, 5, 3, 2, 3).max(3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs a kernel of 2 values"),
        ({"kernel": (6, 1)}, "does not fit"),
        ({"kernel": (2, 2), "pool_type": "lp"}, "p_value must be one of"),
        ({"kernel": (2, 2), "pooling_convention": "same"}, "one unpadded axis"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(MXNetError, match=message):
        nd.Pooling(nd.ones((1, 3, 5, 5)), **options)
