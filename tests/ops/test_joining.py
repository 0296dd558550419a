"""Joining many arrays, whose plan is not traced, agrees with NumPy."""

import numpy as np
import pytest

import engine as mx
from engine import autograd, nd
from engine._ops.joining import FEWEST_PIECES


@pytest.mark.parametrize("dtype", ["float32", "uint8", "float64", "bool"])
@pytest.mark.parametrize("row", [(), (3,), (2, 0), (40, 50)])
def test_pieces_of_any_lengths(dtype, row):
    generator = np.random.default_rng(0)
    pieces = [generator.integers(9, size=(length, *row)).astype(dtype) for length in generator.integers(4, size=40)]
    arrays = [mx.np.array(piece, dtype) for piece in pieces]
    np.testing.assert_array_equal(mx.np.concatenate(arrays).asnumpy(), np.concatenate(pieces), strict=True)
    rows = [array[-1] for array in arrays if len(array)]  # views that start inside their arrays
    np.testing.assert_array_equal(mx.np.stack(rows).asnumpy(), np.stack([x.asnumpy() for x in rows]), strict=True)


def test_the_gradient_reaches_each_piece():
    pieces = [nd.ones((length, 2), mx.cpu(1)) for length in range(1, FEWEST_PIECES + 1)]
    for piece in pieces:
        piece.attach_grad()
    with autograd.record():
        y = nd.concat(*pieces, dim=0)
    head = nd.arange(y.size, ctx=mx.cpu(1)).reshape(y.shape)
    y.backward(head)
    assert y.context == mx.cpu(1)
    assert np.concatenate([piece.grad.asnumpy() for piece in pieces]).tolist() == head.tolist()


@pytest.mark.parametrize(
    ("last", "message"), [(((2, 4), "float32"), "shape"), (((3,), "float32"), "shape"), (((2, 3), "int32"), "dtype")]
)
def test_a_piece_that_does_not_fit_is_refused(last, message):
    pieces = [*[nd.ones((2, 3))] * FEWEST_PIECES, nd.ones(last[0], dtype=last[1])]
    for join in (nd.stack, lambda *arrays: nd.concat(*arrays, dim=0)):
        with pytest.raises(mx.MXNetError, match=message):
            join(*pieces)
