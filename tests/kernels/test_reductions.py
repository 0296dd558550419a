from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine import MXNetError, nd
from engine._ops import reductions

FOLDS = {
    "sum": reductions.sum_,
    "prod": reductions.prod_,
    "max": reductions.max_,
    "min": reductions.min_,
    "any": reductions.any_,
    "all": reductions.all_,
}
# Short and long rows, partial blocks and tiles, and axes of length 1.
SHAPES = [(), (1,), (33,), (100_003,), (3, 1, 5), (2, 3, 4, 5), (3, 40_000), (40_000, 3), (300, 1030), (40, 70, 2)]


def every_axes(ndim):
    return [None, *[axes for count in range(ndim + 1) for axes in combinations(range(ndim), count)]]


@pytest.mark.parametrize("name", FOLDS)
def test_every_dtype(run, numbers, name, dtype):
    x = numbers((3, 37, 4), dtype, high=2 if name == "prod" else 4)
    x = np.where(x == 0, 1, x).astype(dtype) if name == "prod" else x
    for axis in (None, 1, -1, (0, 2)):
        with np.errstate(over="ignore"):
            keeps = {"dtype": dtype} if name in ("sum", "prod") and dtype.kind != "b" else {}
            assert_array_equal(run(FOLDS[name], x, axis=axis), getattr(x, name)(axis, **keeps), strict=True)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_every_set_of_axes(run, numbers, shape):
    x = numbers(shape, high=100)
    for axes in every_axes(x.ndim):
        assert_array_equal(run(reductions.sum_, x, axis=axes), x.sum(axes), strict=True)
        assert_array_equal(run(reductions.max_, x, axis=axes, keepdims=True), x.max(axes, keepdims=True), strict=True)
    for axis in (None, *range(x.ndim)):
        assert_array_equal(run(reductions.argmin, x, axis=axis), x.argmin(axis), strict=True)
        assert_array_equal(run(reductions.cumsum, x, axis=axis), x.cumsum(axis), strict=True)


def test_positions_and_running_sums_in_every_dtype(run, numbers, dtype):
    x = numbers((5, 70), dtype, high=50)
    for axis in (None, 0, 1):
        assert_array_equal(run(reductions.argmax, x, axis=axis), x.argmax(axis), strict=True)
        assert_array_equal(run(reductions.argmin, x, axis=axis), x.argmin(axis), strict=True)
        total = np.int64 if dtype.kind == "b" else dtype
        assert_array_equal(run(reductions.cumsum, x, axis=axis), x.cumsum(axis, total), strict=True)


def test_the_extremes_of_integer_types(run):
    for dtype in (np.int8, np.uint32, np.int64, np.uint64):
        x = np.array([1, np.iinfo(dtype).max, np.iinfo(dtype).min], dtype)
        assert (run(reductions.max_, x), run(reductions.min_, x)) == (x.max(), x.min())
        assert (run(reductions.argmax, x), run(reductions.argmin, x)) == (1, 2)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("length", [1, 2, 5, 70])
def test_extremes_of_special_floats(run, rng, dtype, length):
    special = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1, -1, 2, -2, 1e-40, -1e-40], dtype)
    x = rng.choice(special, (400, length))
    x[::2] = rng.choice(special[2:], (200, length))
    for name in ("max", "min", "argmax", "argmin"):
        op = FOLDS.get(name) or getattr(reductions, name)
        assert_array_equal(run(op, x, axis=1), getattr(x, name)(1))
        assert_array_equal(run(op, x.T, axis=0), getattr(x, name)(1))


def test_the_first_nan_wins_across_blocks(run):
    x = np.zeros(200_000, np.float32)
    x[[5, 90_000, 150_000]] = np.inf, np.nan, np.nan
    assert run(reductions.argmax, x) == run(reductions.argmin, x) == 90_000
    assert np.isnan(run(reductions.max_, x))


def test_sums_accumulate_wide(run):
    x = np.full((2_000_000, 2), 0.1, np.float32)
    assert_allclose(run(reductions.sum_, x, axis=0), 200_000, rtol=1e-7)
    assert_allclose(run(reductions.sum_, x), 400_000, rtol=1e-7)
    assert run(reductions.mean, np.full(5000, 60_000, np.float16)) == 60_000
    assert run(reductions.mean, np.full(4, 2**62), dtype="float64") == 2**62
    assert run(reductions.sum_, np.full(300, 200, np.uint8), dtype="int64") == 60_000
    assert_allclose(nd.norm(nd.array([3e30, 4e30])).asnumpy(), [5e30], rtol=1e-6)


def test_statistics(run, rng):
    x = 1000 + rng.standard_normal((4, 50, 3))
    for axis in every_axes(3):
        assert_allclose(run(reductions.mean, x, axis=axis), x.mean(axis), strict=True)
        assert_allclose(run(reductions.var, x, axis=axis), x.var(axis), strict=True)
    assert_allclose(run(reductions.std, x, axis=1, ddof=1), x.std(1, ddof=1), strict=True)
    assert_allclose(run(reductions.std, np.arange(5)), np.float32(2**0.5), strict=True)
    x[1, 2] = np.nan
    assert_allclose(run(reductions.nansum, x, axis=1), np.nansum(x, 1))
    assert_allclose(run(reductions.nanprod, x, axis=0), np.nanprod(x, 0))


def test_empty_inputs(run):
    x = np.zeros((3, 0), np.float32)
    for name in ("sum", "prod", "any", "all"):
        for axis in (None, 0, 1):
            assert_array_equal(run(FOLDS[name], x, axis=axis), getattr(x, name)(axis), strict=True)
    assert np.isnan(run(reductions.mean, x, axis=1)).all()
    assert run(reductions.cumsum, x, axis=1).shape == (3, 0)
    for op in (reductions.max_, reductions.argmax):
        assert run(op, x, axis=0).shape == (0,)
        with pytest.raises(MXNetError, match=r"axis 1 of shape \(3, 0\) is empty"):
            run(op, x, axis=1)


def test_the_conventions_of_nd():
    x = nd.array([[1, 5, 3], [4, 2, 6]], dtype="int32")
    for result, expected in [
        (x.sum(), [21]),
        (x.sum(axis=()), [21]),
        (x.sum(axis=0, exclude=True), [9, 12]),
        (x.max(keepdims=True), [[6]]),
        (x.mean(), [3]),
        (x.argmax(axis=0), [1, 0, 1]),
        (nd.argmax_channel(x), [1, 2]),
        (x.norm(ord=1, axis=1), [9, 12]),
        (nd.cumsum(x), [1, 6, 9, 13, 15, 21]),
    ]:
        assert_array_equal(result.asnumpy(), np.array(expected, np.int32), strict=True)
    assert [y.tolist() for y in nd.moments(x.astype("float32"), axes=0)] == [[2.5, 3.5, 4.5], [2.25] * 3]
    with pytest.raises(MXNetError, match="axis 2 is out of range"):
        x.sum(axis=2)


@pytest.mark.parametrize("options", [{}, {"axis": 1}, {"axis": (0, 2), "keepdims": True}], ids=str)
@pytest.mark.parametrize(
    "function", [nd.sum, nd.mean, nd.prod, nd.max, nd.min, nd.nansum, nd.norm, reductions.var, reductions.std]
)
def test_gradients(check_gradient, function, options):
    check_gradient(lambda x: function(x, **options), (2, 3, 2))


def test_gradients_in_special_cases(check_gradient):
    for axis in (None, 0, -1):
        check_gradient(lambda x, axis=axis: nd.cumsum(x, axis=axis), (3, 4))
    check_gradient(lambda x: nd.prod(x, axis=1), [[2, 0, 3], [0, 0, 5], [1, 2, 3]], order=1)
    check_gradient(nd.norm, [0, 0], order=1)


@pytest.mark.parametrize("length", [1, 3, 17, 100, 512, 513])
def test_positions_in_short_rows_treat_ties_zeros_and_nans_as_numpy_does(run, length):
    values = np.array([0.0, -0.0, -1, 1, -np.inf, np.inf, np.nan, -np.nan], "float32")
    generator = np.random.default_rng(length)
    x = np.concatenate([generator.choice(values[:kinds], (20, length)) for kinds in range(2, 9)])
    for name in ("argmax", "argmin"):
        assert_array_equal(run(getattr(reductions, name), x, axis=1), getattr(x, name)(1))
