import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from engine._ops.declare import Op


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("relation", [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge])
def test_every_pair_of_special_values(run, relation, dtype):
    limits = np.finfo(dtype)
    values = np.array([-np.inf, -1, -0.0, 0, limits.smallest_subnormal, 1, 1 + limits.eps, np.inf, np.nan], dtype)
    compare = Op(lambda a, b: relation(a, b), name="compare")
    a, b = np.repeat(values, 27), np.tile(values, 27)
    for pair in [(a, b), *[(a, value) for value in values], *[(value, b) for value in values], values[:2]]:
        assert_array_equal(run(compare, *pair), relation(*pair), strict=True)
