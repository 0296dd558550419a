from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine import MXNetError, nd
from engine._ops import products
from engine._ops.declare import Op
from engine._ops.primitives import matmul

FLAGS = [{"transpose_a": a, "transpose_b": b} for a, b in product((False, True), repeat=2)]


def test_every_dtype(run, numbers, dtype):
    a, b = numbers((5, 9), dtype), numbers((9, 3), dtype)
    assert_array_equal(run(products.matmul, a, b), a @ b, strict=True)
    assert_array_equal(run(products.matmul, a[:, :1], b[:1]), a[:, :1] @ b[:1], strict=True)


@pytest.mark.parametrize(
    "sizes",
    [*product((0, 1, 3), repeat=3), (65, 784, 129), (600, 90, 1100), (1, 3000, 1025), (2, 140_001, 3), (1, 2**17, 1)],
    ids=str,
)
def test_blocks_and_transposes(run, numbers, sizes):
    a, b = numbers(sizes[:2]), numbers(sizes[1:])
    for flags in FLAGS:
        result = run(products.product, a.T if flags["transpose_a"] else a, b.T if flags["transpose_b"] else b, **flags)
        assert_array_equal(result, a @ b, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_panels_on_any_processor(run, numbers, rng, dtype, monkeypatch):
    monkeypatch.setattr(matmul, "_suits_panels", lambda *_: True)
    sizes = [(16, 300, 512), (3, 70, 1000), (1700, 1100, 20), (200, 520, 600), (5, 2, 3), (40, 4200, 16)]
    for rows, depth, columns in sizes + rng.integers(2, 150, (12, 3)).tolist():
        batch = (2,) if rows * depth * columns < 10**6 else ()
        a, b = numbers((*batch, rows, depth), dtype), numbers((*batch[:1], depth, columns), dtype)
        for flags in FLAGS:
            inputs = [x.mT if flag else x for x, flag in zip((a, b), flags.values(), strict=True)]
            fresh = Op(lambda a, b, flags=flags: products.product(a, b, **flags), name="fresh")
            assert_array_equal(run(fresh, *inputs), a @ b, strict=True)
    a, b = numbers((150, 90), dtype), numbers((90, 200), dtype)
    windows = Op(lambda a, b: products.matmul(a[1:, 3:80], b[5:82, 7:190]), name="windows")
    assert_array_equal(run(windows, a, b), a[1:, 3:80] @ b[5:82, 7:190])


def test_rounding_does_not_build_up_over_a_deep_product(run):
    a, b = np.full((20, 50_000), 0.1, np.float32), np.ones((50_000, 70), np.float32)
    assert_allclose(run(products.matmul, a, b), 5000, rtol=2e-5)


@pytest.mark.parametrize(
    "shapes",
    [
        ((4,), (4,)),
        ((4,), (2, 4, 3)),
        ((2, 3, 4), (4,)),
        ((2, 3, 4), (4, 5)),
        ((3, 4), (2, 4, 5)),
        ((2, 1, 3, 4), (5, 4, 2)),
        ((0, 3, 4), (1, 4, 2)),
    ],
    ids=str,
)
def test_vectors_and_batches(run, numbers, shapes):
    a, b = map(numbers, shapes)
    assert_array_equal(run(products.matmul, a, b), a @ b, strict=True)
    assert_array_equal(run(products.dot, a, b), np.tensordot(a, b, (-1, -min(b.ndim, 2))), strict=True)


def test_operands_with_strides_that_blas_cannot_take(run, numbers):
    a, b = numbers((6, 8)), numbers((8, 6))
    for left, right in [(np.s_[::-1, ::2], np.s_[::2, ::-1]), (np.s_[1:4, 2:6], np.s_[:4, 1:2])]:
        sliced = Op(lambda a, b, left=left, right=right: products.matmul(a[left], b[right]), name="sliced")
        assert_array_equal(run(sliced, a, b), a[left] @ b[right])
    repeated = Op(lambda a, b: products.matmul(a[:1].broadcast_to((6, 8)), b), name="repeated")
    assert_array_equal(run(repeated, a, b), a[[0] * 6] @ b)


def test_tensordot(run, numbers):
    a, b = numbers((2, 3, 4)), numbers((3, 4, 2))
    for axes in (0, 2, (0, 2), ((2, 1), (1, 0)), ((0, 1, 2), (2, 0, 1))):
        assert_array_equal(run(products.tensordot, a, b, axes=axes), np.tensordot(a, b, axes), strict=True)


def test_the_conventions_of_nd(numbers):
    a, b, weight, bias = numbers((2, 3, 4)), numbers((5, 6, 2)), numbers((5, 12)), numbers(5)
    result = nd.dot(nd.array(a), nd.array(b), transpose_a=True, transpose_b=True)
    assert_array_equal(result.asnumpy(), np.einsum("kab,cdk->abcd", a, b))
    assert nd.dot(nd.ones(3), nd.ones(3)).tolist() == [3]
    result = nd.FullyConnected(nd.array(a), nd.array(weight), nd.array(bias), num_hidden=5)
    assert_array_equal(result.asnumpy(), a.reshape(2, 12) @ weight.T + bias)
    result = nd.FullyConnected(nd.array(a), nd.array(weight[:, :4]), num_hidden=5, no_bias=True, flatten=False)
    assert_array_equal(result.asnumpy(), a @ weight[:, :4].T)


def test_the_result_may_overwrite_an_operand(numbers):
    a = numbers((70, 70))
    x = nd.array(a)
    assert_array_equal(nd.dot(x, x, out=x).asnumpy(), a @ a)


def test_wrong_calls():
    x = nd.ones((2, 3))
    with pytest.raises(MXNetError, match="different lengths, 3 and 2"):
        nd.dot(x, x)
    with pytest.raises(MXNetError, match="same lengths before the last two"):
        nd.batch_dot(nd.ones((1, 2, 2)), nd.ones((3, 2, 2)))
    with pytest.raises(MXNetError, match=r"weight must have shape \(4, 3\), not \(2, 3\)"):
        nd.FullyConnected(x, x, num_hidden=4, no_bias=True)
    with pytest.raises(MXNetError, match="give a bias"):
        nd.FullyConnected(x, x, num_hidden=2)


@pytest.mark.parametrize("flags", FLAGS, ids=str)
def test_gradients_with_transposes(check_gradient, flags):
    a, b = (4, 3) if flags["transpose_a"] else (3, 4), (5, 4) if flags["transpose_b"] else (4, 5)
    check_gradient(lambda a, b: nd.dot(a, b, **flags), a, b)
    check_gradient(lambda a, b: nd.batch_dot(a, b, **flags), (2, *a), (2, *b))


def test_other_gradients(check_gradient):
    check_gradient(lambda x, weight, bias: nd.FullyConnected(x, weight, bias, num_hidden=3), (2, 2, 2), (3, 4), (3,))
    check_gradient(products.matmul, (2, 1, 3, 4), (5, 4, 2))
    check_gradient(nd.dot, (3,), (3,))
