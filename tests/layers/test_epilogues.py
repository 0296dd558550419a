"""Arithmetic that moves into a kernel gives the bits that it gives apart."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from engine import nd
from engine._ops.declare import Op
from engine._ops.elementwise import maximum, minimum
from engine._ops.layers.convolution import convolution
from engine._ops.tracing import assign
from engine._ops.tracing.fusion import schedule
from engine._ops.tracing.record import Trace, empty


def convolve(x, weight):
    options = {"num_filter": weight.shape[0], "num_group": x.shape[1] // weight.shape[1], "no_bias": True}
    return convolution(x, weight, kernel=weight.shape[2:], **options)


def block(x, weight, vector, shortcut):
    return minimum(maximum(shortcut + vector * (convolve(x, weight) - vector), 0), 6)


def two_branches(x, weight, vector, shortcut):
    return convolve(x, weight) * vector + (convolve(x, weight) + vector)


def shared_result(x, weight, vector, shortcut):
    y = convolve(x, weight) + vector
    return y * y + y


def reversed_operands(x, weight, vector, shortcut):
    return vector - maximum(shortcut, convolve(x, weight))


def long_chain(x, weight, vector, shortcut):
    y = convolve(x, weight)
    for _ in range(9):
        y = y * vector + 0.3
    return y


@pytest.mark.parametrize("function", [block, two_branches, shared_result, reversed_operands, long_chain])
@pytest.mark.parametrize(
    ("shape", "weight", "dtype"),
    [
        ((3, 48, 18, 15), (70, 48, 3, 3), "float32"),
        ((1, 130, 9, 9), (150, 130, 3, 3), "float32"),
        ((2, 9, 3, 3), (53, 9, 1, 1), "float32"),
        ((2, 3, 7, 6), (21, 3, 2, 2), "float64"),
        ((3, 8, 5, 23), (18, 4, 2, 2), "float32"),
        ((2, 3, 4, 9), (3, 3, 3, 3), "float32"),
        ((2, 5, 9, 20), (53, 5, 1, 1), "float32"),
        ((2, 2, 5, 30), (13, 2, 2, 2), "float64"),
        ((2, 70, 9, 21), (3, 70, 2, 2), "float32"),
        ((2, 3, 3, 1), (5, 3, 1, 1), "float32"),
        ((5, 7, 9, 9), (7, 1, 3, 3), "float32"),
    ],
)
def test_same_bits(normal, function, shape, weight, dtype):
    x, weight = nd.array(normal(*shape), dtype=dtype), nd.array(normal(*weight), dtype=dtype)
    shortcut = normal(*convolve(x, weight).shape)
    shortcut.flat[::5] = np.nan
    inputs = [x, weight, nd.array(normal(1, len(weight), 1, 1), dtype=dtype), nd.array(shortcut, dtype=dtype)]
    expected = function(*inputs).asnumpy()
    assert_array_equal(Op(function)(*inputs).asnumpy(), expected)
    assert_array_equal(Op(function)(*inputs, out=inputs[3]).asnumpy(), expected)


def test_a_block_is_one_step():
    shapes = [(2, 3, 5, 5), (4, 3, 2, 2), (1, 4, 1, 1), (2, 4, 4, 4)]
    with Trace() as trace:
        block(*[empty(shape, np.dtype("float32"), slot) for slot, shape in enumerate(shapes)]).buffer.slot = 4
    assert len(schedule(trace.effects)) == 1


def test_a_kernel_does_not_move_past_a_change_of_its_input():
    def overwrite(x, weight):
        y = convolve(x, weight)
        assign(x, 0)
        return y + 1

    assert Op(overwrite)(nd.ones((1, 2, 2, 2)), nd.ones((1, 2, 2, 2))).asscalar() == 9
