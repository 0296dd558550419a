import numpy as np
import pytest
from numpy.testing import assert_array_equal

import engine
from engine import MXNetError, nd
from engine._ops import gathering


def test_every_dtype_of_elements_and_of_indices(run, numbers, dtype):
    x, indices = numbers((3, 4, 2), dtype), np.array([[1, 0], [1, 1]])
    for axis in (None, 0, 1, 2):
        assert_array_equal(run(gathering.take, x, indices.astype(dtype), axis=axis), x.take(indices, axis), strict=True)
    expected = np.zeros((2, 2), dtype)
    np.add.at(expected, indices.ravel(), x[0])
    assert_array_equal(run(gathering.scatter, x[0], indices.ravel(), shape=(2, 2), axis=0), expected, strict=True)


@pytest.mark.parametrize("mode", ["clip", "wrap", "raise"])
@pytest.mark.parametrize("shape", [(9,), (9, 700), (700, 9), (30, 9, 5), (3, 9, 520)], ids=str)
def test_take_and_its_inverse(run, numbers, rng, shape, mode):
    x, axis = numbers(shape), shape.index(9)
    for count in ((), (0,), (2, 150)):
        indices = rng.integers(*((-9, 9) if mode == "raise" else (-30, 30)), count)
        picked = x.take(indices, axis, mode=mode)
        assert_array_equal(run(gathering.take, x, indices, axis=axis, mode=mode), picked, strict=True)
        key = (*[slice(None)] * axis, np.arange(9).take(indices, mode=mode))
        values, added, assigned = numbers(picked.shape), np.zeros_like(x), np.zeros_like(x)
        np.add.at(added, key, values)
        assigned[key] = values
        for add, expected in ((True, added), (False, assigned)):
            result = run(gathering.scatter, values, indices, shape=shape, axis=axis, mode=mode, add=add)
            assert_array_equal(result, expected)


@pytest.mark.parametrize("axis", range(3))
def test_take_along_axis_and_its_inverse(run, numbers, rng, axis):
    x = numbers((11, 12, 13), np.float64)
    indices = rng.integers(-11, 11, [20 if each == axis else n for each, n in enumerate(x.shape)])
    picked = np.take_along_axis(x, indices, axis)
    assert_array_equal(run(gathering.take_along_axis, x, indices, axis=axis), picked)
    narrow = indices[:1, :, :1]
    assert_array_equal(run(gathering.take_along_axis, x, narrow, axis=axis), np.take_along_axis(x, narrow, axis))
    expected = np.zeros_like(x)
    np.put_along_axis(expected, indices, picked, axis)
    result = run(gathering.scatter, picked, indices, shape=x.shape, axis=axis, along=True, add=False)
    assert_array_equal(result, expected)


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (3, "index 3 is out of range"),
        (-4, "index -4 is out of range"),
        (-(2**63), f"index {-(2**63)} is out of range"),
        (np.uint64(2**64 - 1), "is out of range"),
        (1e30, "is out of range"),
        (np.nan, "position 1 is NaN"),
    ],
)
def test_a_bad_index_fails_the_task(run, index, message):
    indices = np.array([0, index], type(index))
    with pytest.raises(MXNetError, match=message):
        run(gathering.take, np.ones(3), indices)
    with pytest.raises(MXNetError, match=message):
        run(gathering.scatter, np.ones(2), indices, shape=(3,), axis=0)


@pytest.mark.parametrize("mode", ["clip", "wrap", "raise"])
def test_nothing_can_be_taken_from_an_empty_axis(run, mode):
    with pytest.raises(MXNetError, match="index 0 is out of range"):
        run(gathering.take, np.ones((0, 2)), np.zeros(1, int), axis=0, mode=mode)


def test_the_conventions_of_nd():
    x = nd.array([[1, 5, 3], [4, 2, 6]])
    assert nd.take(x, nd.array([-1, 1.7, np.inf]), axis=1).tolist() == [[1, 5, 3], [4, 2, 6]]
    assert nd.pick(x, nd.array([-1, 7])).tolist() == [1, 6]
    assert nd.pick(x, nd.array([[1, 0, 3]]), axis=0, keepdims=True, mode="wrap").tolist() == [[4, 5, 6]]
    assert nd.batch_take(x, nd.array([1, 0], dtype="int32")).tolist() == [5, 4]
    assert nd.Embedding(nd.array([[-1, 5]]), x, input_dim=2, output_dim=3).tolist() == [[[1, 5, 3], [4, 2, 6]]]
    assert nd.one_hot(nd.array([-1, 1.5, 3, np.nan]), 3).tolist() == [[0, 0, 0], [0, 1, 0], [0, 0, 0], [0, 0, 0]]
    assert nd.one_hot(nd.array([1], dtype="uint8"), 300, 8, -1, "int32").tolist() == [[-1, 8] + [-1] * 298]
    assert nd.gather_nd(x, nd.array([[-1, 0], [0, -1]])).tolist() == [4, 3]
    assert nd.scatter_nd(nd.array([7, 8]), nd.array([[0, 0], [1, 1]]), (2, 2)).tolist() == [[0, 8], [0, 0]]
    with pytest.raises(MXNetError, match="index 3 is out of range"):  # although element 3 exists
        nd.gather_nd(x, nd.array([[0], [3]])).asnumpy()
    with pytest.raises(MXNetError, match=r"index must have shape \(2,\) or \(2, 1\), not \(3,\)"):
        nd.pick(x, nd.zeros(3))
    with pytest.raises(MXNetError, match="mode must be one of"):
        nd.take(x, x, mode="reflect")


@pytest.mark.parametrize(
    "function",
    [
        lambda x: nd.take(x, nd.array([[0, 2], [2, 9]]), axis=1),
        lambda x: nd.pick(x, nd.array([0, 2, 2])),
        lambda x: nd.Embedding(nd.array([1, 1, 0]), x, input_dim=3, output_dim=4),
        lambda x: nd.gather_nd(x, nd.array([[0, 0, 2], [1, 1, 3]])),
        lambda x: nd.scatter_nd(x, nd.array([[4, 0, 2]]), (5, 4)),
    ],
)
def test_gradients(check_gradient, function):
    check_gradient(function, (3, 4))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("bins", "span"), [(10, (0, 1)), (7, (-3, 4)), (100, (0.1, 0.7)), (1, (0, 2))])
def test_a_histogram_puts_values_at_an_edge_on_the_right_side(dtype, bins, span):
    edges = np.linspace(*span, bins + 1)
    x = np.concatenate([edges, np.nextafter(edges, -9), np.nextafter(edges, 9), [np.nan, np.inf, -np.inf]]).astype(
        dtype
    )
    expected = np.histogram(x.astype("float64"), bins, span)[0]
    assert nd.histogram(nd.array(x, dtype=dtype), bins, span)[0].tolist() == expected.tolist()


@pytest.mark.filterwarnings("ignore:Converting input from bool")
@pytest.mark.parametrize("size", [0, 2**16, 200_001])
def test_a_histogram_of_any_dtype_and_size(numbers, dtype, size):
    x, edges = numbers(size, dtype, 9), [-np.inf, -2, 0.5, 0.5, 1, 8]
    wide = x.astype("float64")
    assert nd.histogram(nd.array(x, dtype=dtype), nd.array(edges))[0].tolist() == np.histogram(wide, edges)[0].tolist()
    counts, found = engine.np.histogram(engine.np.array(x, dtype=dtype), 7, (-3, 5))
    assert_array_equal(counts.asnumpy(), np.histogram(wide, 7, (-3, 5))[0], strict=True)
    np.testing.assert_allclose(found.asnumpy(), np.linspace(-3, 5, 8), atol=0.01)


def test_a_histogram_tells_large_integers_apart():
    x = nd.array(2**60 + np.arange(5), dtype="int64")
    assert nd.histogram(x, x[1:])[0].tolist() == [1, 1, 2]
