import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine import nd


def by_hat_functions(x, grid):
    height, width = x.shape[2:]
    across = np.maximum(1 - abs((grid[:, 0, ..., None] + 1) * (width - 1) / 2 - np.arange(width)), 0)
    down = np.maximum(1 - abs((grid[:, 1, ..., None] + 1) * (height - 1) / 2 - np.arange(height)), 0)
    return np.einsum("bchw,bijh,bijw->bcij", x, down, across)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 5e-3), ("float32", 1e-5), ("float64", 1e-12)])
@pytest.mark.parametrize("shape", [(2, 19, 5, 7), (1, 1, 1, 1), (0, 2, 3, 3)], ids=str)
def test_values_inside_and_outside(rng, shape, dtype, tolerance):
    x, grid = rng.standard_normal(shape).astype(dtype), rng.uniform(-2.5, 2.5, (shape[0], 2, 23, 13)).astype(dtype)
    y = nd.BilinearSampler(nd.array(x, dtype=dtype), nd.array(grid, dtype=dtype))
    assert y.dtype == np.dtype(dtype)
    assert_allclose(y.asnumpy(), by_hat_functions(x.astype(float), grid.astype(float)), atol=tolerance)


def test_places_far_outside_give_zero_whatever_the_image_holds():
    far = [np.nan, np.inf, -np.inf, 1e30, -1e30, 3]
    y = nd.BilinearSampler(nd.full((1, 1, 3, 3), np.inf), nd.array([[[far, [0] * 6], [[0] * 6, far]]]))
    assert_array_equal(y.asnumpy(), 0)


def test_gradients(check_gradient, rng):
    check_gradient(nd.BilinearSampler, (2, 2, 3, 4), rng.uniform(-2.2, 2.2, (2, 2, 2, 3)), order=3)
