from itertools import permutations

import pytest
from numpy.testing import assert_array_equal

from engine import nd
from tests.ops.checks import array_of


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64"])
@pytest.mark.parametrize("shape", [(16, 16), (17, 31), (15, 300), (130, 400), (18, 3, 33), (2, 5, 20, 4)], ids=str)
def test_every_order_of_axes(numbers, shape, dtype):
    x = numbers(shape, dtype, high=120)
    for axes in permutations(range(x.ndim)):
        assert_array_equal(array_of(x).transpose(axes).asnumpy(), x.transpose(axes), strict=True)


def test_a_matrix_may_be_transposed_into_itself(numbers):
    x = numbers((200, 200), high=1000)
    array = nd.array(x)
    assert_array_equal(nd.transpose(array, out=array).asnumpy(), x.T)
