"""test_utils and runtime. Each check must pass what is right and fail what is wrong."""

import gzip
import os
import struct
from statistics import NormalDist

import numpy
import pytest

import engine
from engine import nd, np, sym
from engine import test_utils as utils
from engine.runtime import Features

X = numpy.array([1, 2, 3], "float32")


@pytest.fixture(autouse=True)
def seeded():
    numpy.random.seed(0)


def test_import_star_gives_what_mxnets_does():
    names = {}
    exec("from engine.test_utils import *", names)
    assert (names["mx"], names["np"], names["rnd"], names["os"]) == (engine, numpy, numpy.random, os)


def test_tolerances_follow_the_less_precise_dtype():
    utils.assert_almost_equal(nd.array(X), X.astype("float64") + 5e-4)
    with pytest.raises(AssertionError):
        utils.assert_almost_equal(X.astype("float64"), X.astype("float64") + 5e-4)
    assert utils.almost_equal(nd.array(X), X + 5e-6) and not utils.almost_equal(nd.array(X), X + 5e-4)
    assert utils.same(np.array(X), X) and not utils.same(X, X[None])
    utils.assert_almost_equal_with_err(X, [1, 2, 9], etol=0.4)
    utils.assert_almost_equal_ignore_nan(X, [1, numpy.nan, 3])
    with pytest.raises(AssertionError, match=r"2 of 3 .*\n  at \(2,\): ours=3.0, theirs=9\n  at \(0,\)"):
        utils.assert_almost_equal(np.array(X), [0, 2, 9], names=("ours", "theirs"))
    with pytest.raises(AssertionError, match="shapes"):
        utils.assert_almost_equal(X, X[None], use_broadcast=False)


def test_small_helpers():
    x, cube = nd.ones((2, 2)), numpy.arange(24).reshape(2, 3, 4)
    assert utils.same_array(x, x.detach()) and not utils.same_array(x, x.copy())
    assert utils.same(utils.np_reduce(cube, (0, -1), True, numpy.max), cube.max((0, 2), keepdims=True))
    assert utils.same(utils.collapse_sum_like(cube, (3, 1)), cube.sum((0, 2))[:, None])
    assert utils.rand_ndarray((2, 3), dtype="float64", modifier_func=abs).min().item() > 0
    assert set(utils.rand_shape_nd(50, 2)) == {1, 2}
    assert sorted(utils.random_sample("abc", 3)) == list("abc")
    utils.assert_exception(utils.rand_ndarray, engine.MXNetError, (2, 2), "csr")
    with pytest.raises(AssertionError, match="did not raise"):
        utils.assert_exception(int, ValueError)


def test_retry_stops_at_the_first_pass_or_the_last_failure():
    def check(results):
        assert results.pop()

    utils.retry(3)(check)(left := [False, True, False])
    assert left == [False]
    with pytest.raises(AssertionError):
        utils.retry(2)(check)([True, False, False])


def test_surroundings_are_put_back(capfd):
    with utils.environment({"ENGINE_TEST_NAME": "1", "PATH": None}), utils.discard_stderr(), engine.cpu(0):
        utils.set_default_context(engine.cpu(3))
        os.write(2, b"hidden")
        assert (os.environ["ENGINE_TEST_NAME"], "PATH" in os.environ, nd.ones(1).ctx) == ("1", False, engine.cpu(3))
    os.write(2, b"shown")
    assert ("ENGINE_TEST_NAME" in os.environ, "PATH" in os.environ, capfd.readouterr().err) == (False, True, "shown")


@pytest.mark.parametrize(
    ("counts", "p"), [((60, 40), 0.0455003), ((45, 25, 20), 0.00292830), ((35, 25, 20, 20), 0.111610)]
)
def test_chi_square_p_values(counts, p):
    values = range(len(counts))
    found = utils.chi_square_check(
        lambda n: numpy.repeat(values, counts), values, [1 / len(counts)] * len(counts), sum(counts)
    )
    assert found[0] == pytest.approx(p, 1e-4)


def test_a_generator_is_verified():
    buckets, probs = utils.gen_buckets_probs_with_ppf(lambda q: NormalDist().inv_cdf(min(max(q, 1e-12), 1 - 1e-12)), 5)
    utils.verify_generator(numpy.random.standard_normal, buckets, probs, 5000)
    assert utils.mean_check(numpy.random.standard_normal, 0, 1, 5000)
    assert not utils.var_check(numpy.random.standard_normal, 2, 5000)
    with pytest.raises(AssertionError, match="p-values"):
        utils.verify_generator(numpy.random.random, buckets, probs, 5000)


def test_symbol_checks():
    a, b = sym.var("a"), sym.var("b")
    assert utils.simple_forward(a * b, a=X, b=X).tolist() == [1, 4, 9]
    utils.check_symbolic_forward(a * b, [X, X + 1], [X * (X + 1)])
    utils.check_symbolic_backward(a * b, [X, X + 1], [X], {"a": X * (X + 1), "b": X * X}, grad_req=["add", "write"])
    utils.check_numeric_gradient(sym.tanh(a) * b, {"a": X, "b": X}, grad_nodes=["a"])
    normalized, states = sym.BatchNorm(a, fix_gamma=False), [X * 0, X]
    utils.check_numeric_gradient(normalized, [numpy.random.rand(4, 3), X, X], states, atol=1e-5, dtype="float64")
    for wrong in (
        lambda: utils.check_symbolic_forward(a * b, [X, X], [X]),
        lambda: utils.check_symbolic_backward(a * b, [X, X], [X], [X, X]),
        lambda: utils.check_numeric_gradient(sym.BlockGrad(a) * a, [X]),
    ):
        with pytest.raises(AssertionError, match="differ"):
            wrong()


def test_mnist_is_read_from_disk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    files = {"images-idx3": struct.pack(">4I", 0x803, 4, 28, 28) + b"\xff" * 4 * 784}
    files["labels-idx1"] = struct.pack(">2I", 0x801, 4) + bytes([7] * 4)
    for part in ("train", "t10k"):
        for name, content in files.items():
            (tmp_path / "data" / f"{part}-{name}-ubyte.gz").write_bytes(gzip.compress(content))
    arrays = utils.get_mnist("data")
    assert utils.same(arrays["test_data"], numpy.ones((4, 1, 28, 28))) and arrays["train_label"].tolist() == [7] * 4
    batch = next(utils.get_mnist_iterator(2, (784,))[1])
    assert (batch.data[0].shape, batch.label[0].tolist()) == ((2, 784), [7, 7])


def test_features():
    features = Features()
    assert features.is_enabled("int64_tensor_size") and not features["MKLDNN"].enabled
    assert features.is_enabled("CUDA") == (engine.num_gpus() > 0)
    with pytest.raises(RuntimeError, match="no feature 'x'"):
        features.is_enabled("x")


def test_consistency_across_dtypes():
    net = sym.FullyConnected(sym.var("x"), num_hidden=2, name="fc")
    bindings = [{"ctx": engine.cpu(), "x": (3, 4), "type_dict": {"x": dtype}} for dtype in ("float32", "float64")]
    reference = utils.check_consistency(net, bindings)
    assert reference["fc_bias"].dtype == numpy.float64
    utils.assert_almost_equal(reference["fc_bias"], reference["fc_output"].sum(0))
    with pytest.raises(AssertionError, match="fc_output of binding 0"):
        utils.check_consistency([net, net * 2], bindings)
    assert utils.same_symbol_structure(net * 3, net * 2) and not utils.same_symbol_structure(net, net * 2)


def test_comparing_optimizers_and_blocks():
    sgd, dense = engine.optimizer.SGD, lambda: engine.gluon.nn.Dense(1, weight_initializer="ones")
    utils.compare_optimizer(sgd(momentum=0.9), sgd(momentum=0.9), [(2,), (3,)], "float32", ntensors=2)
    with pytest.raises(AssertionError):
        utils.compare_optimizer(sgd(), sgd(learning_rate=1), (20,), "float32")
    utils.check_gluon_hybridize_consistency(dense, [nd.ones((1, 2))], lambda x: x.sum(1))
    with pytest.raises(AssertionError):
        utils.check_gluon_hybridize_consistency(dense, [nd.ones((1, 2))], lambda x: x)


def test_numeric_grad_and_matrices():
    square = sym.square(sym.var("x"))
    slopes = utils.numeric_grad(square.simple_bind(engine.cpu(), x=(2,)), {"x": numpy.array([1, 2])}, eps=0.5)
    assert slopes["x"].tolist() == [2, 4]
    assert utils.check_speed(square, N=1, x=(2,)) > 0
    assert numpy.isreal(numpy.linalg.eigvals(utils.new_matrix_with_real_eigvals_nd((3, 4, 4)))).all()
