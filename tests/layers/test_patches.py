import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine import MXNetError, nd
from tests.ops.checks import array_of

WINDOW = {"kernel": (2, 3), "stride": (2, 1), "dilate": (1, 2), "pad": (1, 2)}


def test_columns_are_what_a_convolution_sees(normal, differentiate, agree):
    x, weight = normal(2, 2, 5, 6), normal(1, 2, 2, 3)
    dy = normal(2, 12, 18)
    columns, dx = differentiate(lambda x: nd.im2col(x, **WINDOW), [x], dy)
    convolved = nd.Convolution(array_of(x), array_of(weight), num_filter=1, no_bias=True, **WINDOW).asnumpy()
    summed = nd.col2im(array_of(dy), output_size=(5, 6), **WINDOW).asnumpy()
    agree([weight.ravel() @ columns, summed], [convolved.reshape(2, -1), dx])


def test_correlation(normal):
    a, b = normal(2, 1, 2, 5, 5)
    y = nd.Correlation(array_of(a), array_of(b), kernel_size=3, pad_size=1).asnumpy()
    assert y.shape == (1, 9, 3, 3)
    assert_allclose(y[0, 2, 1, 1], (a[..., 1:4, 1:4] * b[..., :3, 2:]).mean())
    with pytest.raises(MXNetError, match="odd kernel_size"):
        nd.Correlation(array_of(a), array_of(b), kernel_size=2)


def test_interleaved_attention(normal, agree):
    x = normal(3, 2, 2, 3, 4)
    queries, keys, values = np.moveaxis(x, 3, 0)
    packed, own = array_of(x.reshape(3, 2, -1)), array_of(queries.reshape(3, 2, -1))
    other = array_of(x[:, :, :, 1:].reshape(3, 2, -1))
    scores = np.einsum("qbhf,kbhf->bhqk", queries, keys) / 2
    expected = [scores.reshape(4, 3, 3), np.einsum("bhqk,kbhf->qbhf", scores, values).reshape(3, 2, -1)]
    first = nd.contrib.interleaved_matmul_selfatt_qk(packed, heads=2)
    agree([first.asnumpy(), nd.contrib.interleaved_matmul_selfatt_valatt(packed, first, heads=2).asnumpy()], expected)
    first = nd.contrib.interleaved_matmul_encdec_qk(own, other, heads=2)
    agree([first.asnumpy(), nd.contrib.interleaved_matmul_encdec_valatt(other, first, heads=2).asnumpy()], expected)
