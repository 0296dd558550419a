import numpy as np
import pytest

from engine import nd
from engine._arrays.making import converted
from engine._ops.dtypes import DTYPES
from tests.ops.checks import check_first_gradient, gradient_of


class NumpyStyle(nd.NDArray):
    """Operators treat it as they do mx.np's arrays: they may return 0-d results, and choose their dtypes."""

    __slots__ = ()
    _numpy_semantics = True


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(params=DTYPES, ids=str)
def dtype(request):
    return request.param


@pytest.fixture
def numbers(rng):
    """Makes small whole numbers, with ties, whose sums and products are exact in any order."""

    def make(shape, dtype=np.float32, high=4):
        return rng.integers(0 if np.dtype(dtype).kind in "ub" else -high, high, shape).astype(dtype)

    return make


@pytest.fixture
def run():
    """Applies an Op to NumPy arrays with NumPy's conventions."""

    def apply(op, *inputs, **attributes):
        return op(*[converted(NumpyStyle, x, x.dtype, None) for x in map(np.asarray, inputs)], **attributes).asnumpy()

    return apply


@pytest.fixture
def check_gradient(rng):
    """Compares derivatives with finite differences. An input is its values, or a shape to fill at random."""

    def check(function, *inputs, order=2):
        values = [rng.standard_normal(x) if isinstance(x, tuple) else np.array(x, np.float64) for x in inputs]
        for _ in range(order):
            check_first_gradient(function, values)
            function = gradient_of(function)

    return check
