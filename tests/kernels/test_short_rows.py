"""Operands whose last axis is short, which are moved many rows at a time."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from engine import nd


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64"])
@pytest.mark.parametrize("length", [2, 3, 4, 5, 7, 16, 17, 47])
@pytest.mark.parametrize("rows", [8, 701])
def test_against_numpy(dtype, length, rows):
    rng = np.random.default_rng(length)
    shapes = [(5, rows, length), (5, 1, length), (5, rows, 1), (5, rows, 2 * length), (5, length, rows)]
    given = [rng.integers(0, 11, shape).astype(dtype) for shape in shapes]

    def results(x, row, column, wide, turned):
        found = [x * row, x + column, row + column, wide[:, :, :length], wide[:, ::-1, ::2], turned.swapaxes(1, 2)]
        found = [each.copy() for each in found]
        wide[:, :, 1::2] = x
        found.append(wide.copy())
        wide[:, :, length:] = column
        wide[1:, :, :length] = row[1:]
        return [*found, wide]

    ours = results(*[nd.array(each, dtype=dtype) for each in given])
    for actual, expected in zip(ours, results(*given), strict=True):
        assert_array_equal(actual.asnumpy(), expected)


@pytest.mark.parametrize("seed", range(12))
def test_many_short_axes(seed):
    rng = np.random.default_rng(seed)
    shape, dtype = (150, *rng.integers(2, 6, 4).tolist()), ["uint8", "float16", "float32", "int64"][seed % 4]
    x, axes = rng.integers(0, 100, shape).astype(dtype), (0, *(1 + rng.permutation(4)).tolist())
    ours = nd.array(x, dtype=dtype)
    assert_array_equal(ours.transpose(axes).asnumpy(), x.transpose(axes))
    whole, expected = nd.zeros([n + 1 for n in shape], dtype=dtype), np.zeros([n + 1 for n in shape], dtype)
    whole[1:, :-1, 1:, :-1, 1:], expected[1:, :-1, 1:, :-1, 1:] = ours, x
    assert_array_equal(whole.asnumpy(), expected)
