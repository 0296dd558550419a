"""Elementwise work on operands far larger than the caches, whose results are stored in another way."""

import numpy as np
import pytest

from engine import nd

LENGTH = 9_000_003


@pytest.fixture(scope="module")
def values():
    return np.arange(LENGTH, dtype="float32") % 1001


def test_a_fused_expression(values):
    x = nd.array(values)
    np.testing.assert_array_equal(((x * x + 1) * (x - 2)).asnumpy(), (values * values + 1) * (values - 2))


@pytest.mark.parametrize("start", [0, 1])
def test_an_operator_of_several_loops_stays_inside_its_window(values, start):
    x, target = nd.array(values), nd.full(LENGTH + 2, -1)
    nd.clip(x, 10, 900, out=target[start : start + LENGTH])
    expected = np.full(LENGTH + 2, -1, "float32")
    expected[start : start + LENGTH] = values.clip(10, 900)
    np.testing.assert_array_equal(target.asnumpy(), expected)


def test_in_place(values):
    x = nd.array(values)
    nd.clip(x, 10, 900, out=x)
    np.testing.assert_array_equal(x.asnumpy(), values.clip(10, 900))
