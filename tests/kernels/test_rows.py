"""Elementwise work that is walked row by row, wherever a thread's share starts and ends."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from engine import nd


@pytest.mark.parametrize("shape", [(7, 50), (5, 2, 49), (3, 4, 5, 61), (41, 37, 3, 70)])
def test_rows_along_several_axes(shape):
    generator = np.random.default_rng(0)
    x = generator.random(shape, "float32")
    y = generator.random([1 if axis % 2 else n for axis, n in enumerate(shape[:-1])] + [shape[-1]], "float32")
    a, b = nd.array(x), nd.array(y)
    inner = (slice(1, None),) * len(shape)
    assert_array_equal(a[inner].asnumpy(), x[inner])
    assert_array_equal(a.repeat(3, -2).asnumpy(), x.repeat(3, -2))
    assert_array_equal((a - b).asnumpy(), x - y)
    assert_array_equal((a > b).asnumpy(), x > y)
    a[..., ::3], x[..., ::3] = b[..., ::3], y[..., ::3]
    assert_array_equal(a.asnumpy(), x)
