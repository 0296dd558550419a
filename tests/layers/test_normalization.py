import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine import MXNetError, autograd, nd
from tests.ops.checks import Case, array_of, check_first_gradient, check_gradients, check_values


def standardized(x, axes, eps):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps)


def channels(vector, x):
    return vector.reshape(-1, *[1] * (x.ndim - 2))


def batch_norm(x, gamma, beta, **options):
    moving = [nd.ones(gamma.shape, dtype=gamma.dtype) for _ in range(2)]
    with autograd.train_mode():
        return nd.BatchNorm(x, gamma, beta, *moving, **{"fix_gamma": False, **options})


def group_norm(x, gamma, beta):
    y = standardized(x.reshape(len(x), 2, -1), 2, 1e-5).reshape(len(x), len(gamma), -1)
    return (y * gamma[:, None] + beta[:, None]).reshape(x.shape)


def local_response_norm(x):
    squares = np.pad(x * x, [(0, 0), (1, 1), (0, 0), (0, 0)])
    return x / (2 + 0.3 * (squares[:, :-2] + squares[:, 1:-1] + squares[:, 2:])) ** 0.75


def with_vectors(axis, *shapes):
    return [[shape, (shape[axis],), (shape[axis],)] for shape in shapes]


CASES = [
    Case(
        "BatchNorm",
        batch_norm,
        lambda x, g, b: standardized(x, (0, *range(2, x.ndim)), 1e-3) * channels(g, x) + channels(b, x),
        with_vectors(1, (9, 3), (4, 3, 5), (3, 2, 7, 11), (7, 3, 2, 2)),
    ),
    Case(
        "BatchNorm on the last axis",
        lambda *inputs: batch_norm(*inputs, axis=-1, fix_gamma=True, eps=0.1),
        lambda x, g, b: standardized(x, (0, 1), 0.1) + b,
        with_vectors(-1, (4, 5, 3)),
        order=1,
    ),
    Case(
        "LayerNorm", nd.LayerNorm, lambda x, g, b: standardized(x, -1, 1e-5) * g + b, with_vectors(-1, (7,), (3, 2, 70))
    ),
    Case(
        "LayerNorm with statistics",
        lambda *inputs: nd.LayerNorm(*inputs, axis=1, output_mean_var=True),
        lambda x, g, b: [
            standardized(x, 1, 1e-5) * channels(g, x) + channels(b, x),
            x.mean(1, keepdims=True),
            np.sqrt(x.var(1, keepdims=True) + 1e-5),
        ],
        with_vectors(1, (3, 20, 2, 2)),
    ),
    Case(
        "InstanceNorm",
        nd.InstanceNorm,
        lambda x, g, b: standardized(x, (2, 3), 1e-3) * channels(g, x) + channels(b, x),
        with_vectors(1, (2, 3, 4, 5)),
    ),
    Case(
        "GroupNorm",
        lambda *inputs: nd.GroupNorm(*inputs, num_groups=2),
        group_norm,
        [[(3, 4, 9), (2,), (2,)], [(3, 4, 2, 2), (4,), (4,)]],
    ),
    Case(
        "LRN",
        lambda x: nd.LRN(x, nsize=3, alpha=0.9),
        local_response_norm,
        [[(2, 5, 3, 2)], [(2, 4, 17, 16)], [(1, 1, 2, 2)]],
    ),
    *[
        Case(
            f"L2Normalization by {mode}",
            lambda x, mode=mode: nd.L2Normalization(x, mode=mode),
            lambda x, axes=axes: x / np.sqrt((x * x).sum(axes, keepdims=True) + 1e-10),
            [[(2, 3, 4, 2)]],
        )
        for mode, axes in {"instance": (1, 2, 3), "channel": 1, "spatial": (2, 3)}.items()
    ],
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_against_numpy_and_finite_differences(case):
    check_values(case)
    check_gradients(case)


@pytest.mark.parametrize("backward", [False, True])
def test_training_moves_the_statistics_once(normal, backward):
    x = normal(6, 3, 20)
    data, mean, variance = nd.array(x), nd.zeros(3), nd.ones(3)
    data.attach_grad()
    with autograd.record():
        y, *used = nd.BatchNorm(data, nd.ones(3), nd.zeros(3), mean, variance, momentum=0.8, output_mean_var=True)
    if backward:
        y.backward()
    expected = [x.mean((0, 2)), (x.var((0, 2)) + 1e-3) ** -0.5, 0.2 * x.mean((0, 2)), 0.8 + 0.2 * x.var((0, 2))]
    assert_allclose([each.asnumpy() for each in (*used, mean, variance)], expected, atol=1e-6)


@pytest.mark.parametrize("global_stats", [False, True])
def test_moving_statistics_are_used_and_kept(normal, global_stats):
    mean, variance = nd.array([1, 2], dtype="float64"), nd.array([4, 9], dtype="float64")

    def normalize(*inputs):
        with autograd.train_mode() if global_stats else autograd.predict_mode():
            return nd.BatchNorm(*inputs, mean, variance, eps=0, fix_gamma=False, use_global_stats=global_stats)

    x, gamma, beta = inputs = [normal(5, 2), normal(2), normal(2)]
    assert_allclose(normalize(*map(array_of, inputs)).asnumpy(), (x - [1, 2]) / [2, 3] * gamma + beta)
    check_first_gradient(normalize, inputs)
    assert_array_equal([mean.asnumpy(), variance.asnumpy()], [[1, 2], [4, 9]])


@pytest.mark.parametrize("shape", [(500, 2), (5, 2, 100)])
def test_a_large_mean_does_not_cancel_the_variance(normal, shape):
    x = (normal(*shape) + 1e4).astype(np.float32)
    inverse = batch_norm(nd.array(x), nd.ones(2), nd.zeros(2), eps=0, output_mean_var=True)[2]
    assert_allclose(inverse.asnumpy(), 1 / x.astype(np.float64).std((0, *range(2, x.ndim))), 1e-5)


def test_half_precision_data_takes_single_precision_parameters(normal):
    x = normal(8, 2, 30).astype(np.float16)
    y = batch_norm(array_of(x), nd.ones(2), nd.zeros(2)).asnumpy()
    assert_allclose(y, standardized(x.astype(np.float64), (0, 2), 1e-3).astype(np.float16), atol=4e-3, strict=True)


def test_refusals():
    with pytest.raises(MXNetError, match=r"gamma must have shape \(3,\)"):
        batch_norm(nd.ones((2, 3)), nd.ones(2), nd.ones(3))
    with pytest.raises(MXNetError, match="must be floats"):
        batch_norm(nd.ones((2, 3), dtype="int32"), nd.ones(3), nd.ones(3))
    with pytest.raises(MXNetError, match="nsize must be odd"):
        nd.LRN(nd.ones((1, 2, 3, 3)), nsize=2)


def test_synchronized_batch_norm_on_one_device(normal, differentiate, agree):
    def run(layer, **options):
        moving = [nd.ones(2, dtype="float64") for _ in range(2)]
        results = differentiate(lambda *x: layer(*x, *moving, fix_gamma=False, **options), inputs, inputs[0])
        return results + [each.asnumpy() for each in moving]

    inputs = [normal(3, 2, 2), normal(2), normal(2)]
    agree(run(nd.contrib.SyncBatchNorm, key="a"), run(nd.BatchNorm))
    with pytest.raises(MXNetError, match="among 2 devices"):
        run(nd.contrib.SyncBatchNorm, ndev=2)
