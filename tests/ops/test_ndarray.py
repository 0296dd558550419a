import copy
import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, basic_indices

import engine as mx
from engine import nd
from engine._runtime.scopes import Scope, numpy_shapes


def assert_is(array, expected, dtype="float32"):
    np.testing.assert_array_equal(array.asnumpy(), np.asarray(expected, dtype), strict=True)


def test_creation():
    assert_is(nd.array(np.arange(3)), [0, 1, 2])
    assert_is(nd.array(nd.array([1], dtype="int8")), [1], "int8")
    assert_is(nd.array(np.arange(6, dtype=">f8").reshape(2, 3).T), [[0, 3], [1, 4], [2, 5]])
    assert_is(nd.array([2**62 + 1], dtype="int64"), [2**62 + 1], "int64")
    assert_is(nd.from_numpy(np.array([True])), [True], "bool")
    assert_is(nd.zeros((2, 0)), np.zeros((2, 0)))
    assert_is(nd.ones(2, dtype=np.float16), [1, 1], "float16")
    assert_is(nd.full([2], 3.7, dtype="int32"), [3, 3], "int32")
    assert_is(nd.arange(1, 2, 0.5, repeat=2), [1, 1, 1.5, 1.5])
    assert_is(nd.arange(2**60 + 5, 2**60, -2, dtype="int64"), [2**60 + 5, 2**60 + 3, 2**60 + 1], "int64")
    assert_is(nd.arange(100_000, dtype="float64"), range(100_000), "float64")
    assert_is(nd.linspace(0, 1, 3), [0, 0.5, 1])
    for k in range(-4, 5):
        assert_is(nd.eye(2, 3, k), np.eye(2, 3, k))
    assert_is(nd.ones((2, 3)).shape_array(), [2, 3], "int64")


def test_results_keep_the_dtype_and_context():
    with mx.cpu(1):
        x = nd.array([1, 4], dtype="int32")
    assert (x + 1).context == mx.cpu(1)
    assert_is(x * 2.5, [2, 8], "int32")
    assert_is(x > 2, [0, 1], "int32")
    assert_is(nd.sqrt(x), [1, 2], "int32")
    assert_is(np.float64(2) * x, [2, 8], "int32")
    assert_is(x.sum(np.int64(0)), [5], "int32")
    assert x.astype(bool).sum().item() == 2
    assert x.as_in_context(mx.cpu(1)) is x
    assert x.as_in_context(mx.cpu(0)).context == mx.cpu(0)
    assert x.astype("int32", copy=False) is x


def test_a_single_number_has_one_axis_unless_numpy_shapes_are_on():
    x = nd.ones((1, 1))
    assert (x[0, 0].shape, x.squeeze().shape) == ((1,), (1,))
    with Scope((numpy_shapes, True)):
        assert (x[0, 0].shape, x.squeeze().shape, x.sum().shape) == ((), (1,), (1,))


@pytest.mark.parametrize("xp", [nd, mx.np])
def test_raising_to_a_power_in_place_makes_a_new_array(xp):
    x = y = xp.full(1, 3)
    y **= 2
    assert (x.item(), y.item()) == (3, 9)


def test_inputs_and_devices_by_mxnets_names():
    x = nd.ones((1, 2), name="x")
    assert nd.power(base=nd.take(a=x, indices=x[0]), exp=2).shape == (2, 2)
    assert mx.np.tile(A=mx.np.random.gamma(1, device=mx.Device("cpu", 1)), reps=2).device == mx.cpu(1)
    with mx.cpu(1):
        assert mx.Context.default_ctx == mx.current_device() == mx.cpu(1)


def test_numpy_arrays_compare_with_numbers_outside_their_range():
    x = mx.np.array(np.uint8(3))
    assert (x.dtype, (x > -1).item(), (x == 259).item(), x.sum(axis=0).item()) == (np.uint8, True, False, 3)


def test_in_place_forms_and_out():
    x = original = nd.array([[1, 2], [3, 4]])
    x -= x[0]
    x *= 2
    x[:, 1] += 1
    assert x is original
    assert_is(x, [[0, 1], [4, 5]])
    assert nd.transpose(x, out=x) is x
    assert_is(x, [[0, 4], [1, 5]])
    parts = [nd.empty((2, 1)), nd.empty((2, 1))]
    nd.split(x, 2, out=parts)
    assert_is(parts[1], [[4], [5]])
    assert_is(x.copyto(nd.empty((2, 2), dtype="uint8")), [[0, 4], [1, 5]], "uint8")


@pytest.mark.parametrize(
    ("code", "shared"),
    [
        *[(code, True) for code in ("x[1]", "x[1, 1:]", "x[:1, :1]", "x[None]", "x.reshape(-1)", "x.detach()")],
        *[(code, True) for code in ("x.flatten(True)", "x.expand_dims(0, True)", "x.squeeze(inplace=True)")],
        *[(code, False) for code in ("x[:, 1]", "x[::-1]", "x.T", "nd.reshape(x, -1)", "x.flatten()", "x.copy()")],
        *[(code, False) for code in ("x.expand_dims(0)", "x.slice_axis(0, 0, 1)", "x.astype('float32')")],
    ],
)
def test_what_is_a_view(code, shared):
    x = nd.zeros((2, 3, 4))
    y = eval(code)
    x[:] = 1
    assert y.asnumpy().all() == shared


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_basic_indexing_matches_numpy(data):
    shape = data.draw(array_shapes(min_dims=1, max_dims=4, min_side=0, max_side=4))
    key = data.draw(basic_indices(shape, allow_newaxis=True))
    host = np.arange(np.prod(shape), dtype="float32").reshape(shape)
    x = nd.array(host)
    assert_is(x[key], np.atleast_1d(host[key]))
    for value in (-1, host[key] * 2, x[key] + 1):
        x[key] = value
        host[key] = value.asnumpy().reshape(host[key].shape) if isinstance(value, nd.NDArray) else value
        assert_is(x, host)


def test_assignment_between_overlapping_views():
    host = np.arange(6000, dtype="float32").reshape(1000, 6)
    x = nd.array(host)
    for each in (host, x):
        each[1:] = each[:-1]
        each[::-1] = each
        each[:, ::2] = each[3, :3]
        each[5] = np.arange(6)[None]
    assert_is(x, host)


@pytest.mark.main_memory
def test_an_index_in_a_loop_is_planned_once(monkeypatch):
    from engine._core import hooks

    x, misses, plan_miss = nd.zeros((51, 53)), [], hooks.plan_miss
    monkeypatch.setattr(hooks, "plan_miss", lambda *call: misses.append(call[0].name) or plan_miss(*call))
    for i in range(50):
        x[i] = i
        x[:, i] = x[:, i + 1] + nd.ones(i + 1)[0]
    assert len(misses) <= 5


def test_python_protocols():
    x = nd.array([[0, 1.5], [2, 3]], mx.cpu(1))
    assert repr(x) == "\n[[0.  1.5]\n [2.  3. ]]\n<NDArray 2x2 @cpu(1)>"
    assert [row.tolist() for row in x] == np.asarray(x).tolist() == [[0, 1.5], [2, 3]]
    assert (len(x), float(x[0, 1]), int(x[1, 1]), bool(x[0, 0]), x.dtype) == (2, 1.5, 3, False, np.float32)
    assert type(x[0, 1].asscalar()) is np.float32
    assert (x == None) is False  # noqa: E711
    assert x in {x}
    for twin in (pickle.loads(pickle.dumps(x)), copy.copy(x), copy.deepcopy(x)):
        twin += 1
        assert twin.context == x.context
        assert_is(twin - x, np.ones((2, 2)))


@pytest.mark.parametrize(
    ("code", "kind", "message"),
    [
        ("x + nd.ones(4)", ValueError, "add: shapes (2, 3) and (4,)"),
        ("x * x.astype('int32')", TypeError, "float32 and int32"),
        ("x + np.ones(3)", TypeError, "not numpy.ndarray"),
        ("nd.exp('1')", TypeError, "exp: an input must be an array or a number, not str"),
        ("nd.exp(1)", TypeError, "exp: at least one input must be an array"),
        ("nd.exp(x, out=nd.ones(6))", ValueError, "shape (2, 3), but the array to hold it has (6,)"),
        ("nd.exp(x, out=x.astype('float64'))", TypeError, "float64"),
        ("x[0].__iadd__(x)", ValueError, "add: the result has shape (2, 3)"),
        ("x[2]", IndexError, "index 2 is out of range for axis 0 of length 2"),
        ("x[0, 0, 0]", IndexError, "3 indices"),
        ("x[0.5]", IndexError, "0.5 is not an integer"),
        ("x[::0]", ValueError, "step"),
        ("x.__setitem__((slice(None), 0), x)", ValueError, "cannot assign shape (2, 3) to shape (2,)"),
        ("x.reshape(4, -1)", ValueError, "6 elements into shape (4, -1)"),
        ("x.reshape(-1, -1)", ValueError, "(-1, -1)"),
        ("x.reshape(0, 0, 0)", ValueError, "more axes"),
        ("x.flip(2)", IndexError, "flip: axis 2"),
        ("x.flip(x)", TypeError, "NDArray"),
        ("x.transpose((0, 0))", ValueError, "twice"),
        ("x.slice_axis(1, 1, 9)", IndexError, "from 1 to 9"),
        ("x.tile(-1)", ValueError, "tile"),
        ("x.broadcast_to((2, 4))", ValueError, "(2, 4)"),
        ("nd.concat(x, x.T)", ValueError, "(2, 3) and (3, 2)"),
        ("x.asscalar()", ValueError, "(2, 3)"),
        ("bool(x)", ValueError, "ambiguous"),
        ("nd.zeros(-1)", ValueError, "-1"),
        ("nd.zeros((2**40, 2**40))", ValueError, "1099511627776"),
        ("nd.zeros(2.5)", TypeError, "2.5"),
        ("nd.zeros(2, dtype='complex64')", TypeError, "complex64"),
        ("nd.zeros(2, stype='csr')", ValueError, "sparse"),
        ("nd.arange(0, 1, 0)", ValueError, "steps of 0"),
    ],
)
def test_a_wrong_call_raises_at_once_and_names_the_values(code, kind, message):
    x = nd.ones((2, 3))
    with pytest.raises(kind, match=re.escape(message)) as caught:
        eval(code)
    assert isinstance(caught.value, mx.MXNetError)
    assert_is(x + x, np.full((2, 3), 2))


def test_clip_takes_bounds_that_the_dtype_cannot_hold():
    assert_is(nd.array([0, 200], dtype="uint8").clip(-1, 256), [0, 200], "uint8")
    assert_is(mx.np.array([0, 200], dtype="uint8").clip(-1, 256), [0, 200], "uint8")
    assert_is(nd.array([-3, 2**53 + 1], dtype="int64").clip(0.5, np.inf), [0, 2**53 + 1], "int64")


def test_out_may_be_a_list_of_one():
    y = nd.zeros(2)
    (result,) = nd.relu(nd.ones(2), out=[y])
    assert result is y
    assert_is(y, [1, 1])


def test_a_context_may_be_text():
    assert nd.zeros(2, ctx="cpu(1)").context == mx.cpu(1)
    with pytest.raises(TypeError, match="ctx must be a Context"):
        nd.zeros(2, ctx="cpu")


def test_a_mean_of_long_integers_is_exact():
    rows = np.array([[2**62 + 1, 2**62 + 3, 2**62 + 6], [-7, 0, 0], [-1, -1, -1], [-3, 4, 0]])
    assert nd.array(rows, dtype="int64").mean(axis=1).asnumpy().tolist() == [2**62 + 3, -2, -1, 0]


def test_the_largest_unsigned_indices_wrap():
    indices = nd.array(np.array([2**64 - 1, 2**63, 8], np.uint64), dtype="uint64")
    assert_is(nd.take(nd.arange(7), indices, mode="wrap"), [(2**64 - 1) % 7, 2**63 % 7, 1])


@pytest.mark.parametrize("name", ["less", "less_equal", "equal", "not_equal", "greater", "greater_equal"])
def test_uint64_compares_exactly_with_numbers_of_either_sign(name):
    values = np.array([0, 2**62, 2**62 + 1, 2**64 - 1], "uint64")
    x, ours, theirs = mx.np.array(values, dtype="uint64"), getattr(mx.np, name), getattr(np, name)
    for number in (-1, 0, 2**62):
        assert_is(ours(x, number), theirs(values, number), "bool")
        assert_is(ours(number, x), theirs(number, values), "bool")
    assert_is(x.clip(-1, 7), [0, 7, 7, 7], "uint64")


def test_a_number_is_clipped_by_arrays():
    assert_is(mx.np.clip(3, mx.np.array([1, 5]), 4), [3, 4])
    assert_is(mx.np.clip(3, None, mx.np.array([1, 5])), [1, 3])
    assert mx.np.clip(3, 1, 2) == 2


@pytest.mark.parametrize("shape", [(4,), (1, 4), (1, 1, 4)])
def test_box_encode_broadcasts_means_and_stds(shape):
    anchors, objects = nd.array([[[0, 0, 1, 1]]]), nd.array([[[1, 2, 2, 3]]])
    means, stds = nd.arange(4).reshape(shape), nd.full(shape, 2)
    offsets, _ = nd.contrib.box_encode(nd.ones((1, 1)), nd.zeros((1, 1)), anchors, objects, means, stds)
    assert_is(offsets, [[[0.5, 0.5, -1, -1.5]]])


def test_a_histogram_takes_its_range_from_arrays():
    x = mx.np.array([1, 2, 3, 4])
    for span in ((x.min(), x.max()), mx.np.array([1, 4]), nd.array([1, 4])):
        assert_is(mx.np.histogram(x, 3, span)[0], [1, 1, 2], "int64")
