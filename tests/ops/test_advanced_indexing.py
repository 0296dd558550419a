"""Indexing and assignment with arrays, lists and masks, against NumPy."""

import numpy as np
import pytest

import engine
from engine import autograd, nd
from engine._ops import selection
from engine._ops.declare import Op
from tests.ops.checks import Case, array_of, check_gradients

SHAPE = (4, 3, 5, 2)


def random_key(generator):
    """A valid index for SHAPE with at least one array in it."""
    while True:
        key, axis, count = [], 0, generator.integers(0, 4)
        while axis < len(SHAPE) and generator.random() > 0.15:
            length, kind = SHAPE[axis], generator.integers(9)
            if kind < 3:
                shape = [(count,), (2, 1), (2, count)][kind]
                key.append(generator.integers(-length, length, shape))
            elif kind == 3:
                key.append(int(generator.integers(-length, length)))
            elif kind == 4:
                key.append(generator.random(SHAPE[axis : axis + generator.integers(3)]) < 0.6)
                axis += np.ndim(key[-1]) - 1
                key[-1] = np.asarray(key[-1])
            elif kind == 5:
                key.append(None)
                axis -= 1
            elif kind == 6:
                key.append(...)
                axis += generator.integers(2) - 1
            else:
                key.append([slice(None), slice(1, None), slice(None, None, -2), slice(2, 2)][generator.integers(4)])
            axis += 1
        try:
            if np.empty(SHAPE)[tuple(key)].ndim and any(isinstance(item, np.ndarray) for item in key):
                return tuple(key)
        except IndexError:
            pass


def respelled(key, generator):
    def respell(item):
        if not isinstance(item, np.ndarray):
            return item
        forms = [item, array_of(item), item.tolist() if item.size else item]
        return [*forms, forms[1] if item.dtype == bool else nd.array(item)][generator.integers(4)]

    return tuple(map(respell, key))


@pytest.mark.parametrize("seed", range(4))
def test_reading_and_assigning_match_numpy(seed):
    generator = np.random.default_rng(seed)
    for _ in range(100):
        key, values = random_key(generator), generator.random(SHAPE, "float32")
        x, ours = nd.array(values), respelled(key, generator)
        np.testing.assert_array_equal(x[ours].asnumpy(), values[key], str(key), strict=True)
        shape = values[key].shape
        new = [7, generator.random(shape), generator.random(shape[-1:]), generator.random((1, *shape))][seed]
        x[ours], values[key] = nd.array(new) if seed % 2 else new, new
        np.testing.assert_array_equal(x.asnumpy(), values, str(key))


@pytest.mark.parametrize("key", [[2, 0, 2], ([1, 1], slice(None), [0, 3]), (slice(1, None), np.eye(3, 4) > 0)], ids=str)
def test_gradients(key):
    check_gradients(Case("index", lambda x: x[key], None, [[(3, 3, 4)]]))


def test_only_the_value_that_is_kept_has_a_gradient():
    def updated(x, value):
        return selection.with_selected(x, value, nd.array([2, 0, 2]), pattern=(selection.AXIS,))

    check_gradients(Case("update", updated, None, [[(4, 2), (3, 2)], [(4, 2), (2,)]]))


def test_an_index_gets_no_gradient():
    x, index = nd.array([1, 2, 3]), nd.array([2, 2])
    x.attach_grad()
    index.attach_grad()
    with autograd.record():
        y = x[index]
    y.backward()
    assert (x.grad.tolist(), index.grad.tolist()) == ([0, 0, 2], [0, 0])


def test_values_are_indexed_inside_a_trace():
    traced = Op(lambda x, rows: x[rows, ::-1, [0, 2]], indices="rows")
    values = np.arange(24, dtype="float32").reshape(2, 3, 4)
    np.testing.assert_array_equal(traced(nd.array(values), nd.array([1, 0])), values[[1, 0], ::-1, [0, 2]])
    with pytest.raises(IndexError, match="mask"):
        Op(lambda x: x[x > 0])(nd.array(values))


def test_assignment_reaches_views_and_may_read_the_array_itself():
    x = nd.arange(6).reshape(2, 3)
    x[1][[2, 1, 0]] = x[1]
    x[0][x[0]] = x[0] + 1
    x[(x > 4).astype(bool)] = -1
    assert x.tolist() == [[1, 2, 3], [-1, 4, 3]]


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ([0, 2], "index 2 is out of range for axis 0 of length 2"),
        ((nd.array([0]), -4), "index -4 is out of range for axis 1"),
        ([float("nan")], "nan"),
        ([True], r"mask of shape \(1,\)"),
        (([0, 1], [0, 1, 2]), "cannot be broadcast"),
        (([0], [0], [0]), "too many"),
        (1.5, "1.5 is not an integer"),
        ("a", "'a' is not an integer"),
    ],
)
def test_a_wrong_index_raises_at_once_and_changes_nothing(key, message):
    x = nd.ones((2, 3))
    with pytest.raises(IndexError, match=message):
        x[key]
    with pytest.raises(IndexError, match=message):
        x[key] = 5
    assert x.tolist() == [[1] * 3] * 2


def test_an_index_array_out_of_range_fails_the_result():
    with pytest.raises(engine.MXNetError, match="index 3 is out of range"):
        nd.ones((2, 3))[:, nd.array([3])].asnumpy()


def test_np_arrays_are_indexed_alike():
    x = engine.np.arange(6).reshape(2, 3)
    assert x[engine.np.array(1), engine.np.array(2)].shape == ()
    x[x < 2] = engine.np.array([7, 8])
    x.attach_grad()
    with autograd.record():
        y = x[x > 4].sum() + x[engine.np.array(1, dtype="int32") :].sum()
    y.backward()
    assert (type(y), y.item(), x.grad.tolist()) == (engine.np.ndarray, 32, [[1, 1, 0], [1, 1, 2]])


def test_long_rows_are_assigned_and_summed_in_order():
    generator = np.random.default_rng(0)
    picks, rows = generator.integers(40, size=300), generator.integers(9, size=(300, 2000)).astype("float32")
    assigned, summed = np.zeros((2, 40, 2000), "float32")
    assigned[picks] = rows
    np.add.at(summed, picks, rows)
    x = nd.zeros((40, 2000))
    x[nd.array(picks)] = nd.array(rows)
    x.attach_grad()
    with autograd.record():
        y = x.take(nd.array(picks))
    y.backward(nd.array(rows))
    np.testing.assert_array_equal(x.asnumpy(), assigned)
    np.testing.assert_array_equal(x.grad.asnumpy(), summed)
