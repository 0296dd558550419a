import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine import nd

EXACT = {"sigmoid": lambda x: np.exp(-np.logaddexp(0, -x)), "softrelu": lambda x: np.logaddexp(0, x)}


@pytest.mark.parametrize("kind", EXACT)
def test_within_a_few_last_bits(kind):
    x = np.linspace(-87, 100, 200_001, dtype=np.float32)
    assert_allclose(nd.Activation(nd.array(x), kind).asnumpy(), EXACT[kind](x.astype(np.float64)), rtol=4e-7)


@pytest.mark.parametrize(("kind", "large"), [("sigmoid", [1, 1]), ("softrelu", [2.0**100, np.inf])])
def test_extremes(kind, large):
    x = nd.array([-np.inf, -1e30, np.nan, 2.0**100, np.inf] * 9)
    assert_array_equal(nd.Activation(x, kind).asnumpy(), [0, 0, np.nan, *large] * 9)
