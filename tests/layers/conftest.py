import numpy as np
import pytest

from engine import autograd, nd


@pytest.fixture
def normal():
    """Makes float64 samples that float32 holds exactly."""
    rng = np.random.default_rng(11)
    return lambda *shape: rng.standard_normal(shape, np.float32).astype(np.float64)


@pytest.fixture
def differentiate():
    """Gives a function's result and its inputs' gradients, for the result's gradient `dy`."""

    def run(function, inputs, dy=None, dtype="float64"):
        arrays = [nd.array(x, dtype=dtype) for x in inputs]
        for array in arrays:
            array.attach_grad()
        with autograd.record():
            y = function(*arrays)
        y.backward(None if dy is None else nd.array(dy, dtype=dtype))
        return [y.asnumpy(), *[array.grad.asnumpy() for array in arrays]]

    return run


@pytest.fixture
def agree():
    """Compares lists of arrays, to the precision of the first one's dtype at the expected values' scale."""

    def check(actual, expected):
        tolerance = {"float16": 4e-3, "float32": 1e-5, "float64": 1e-12}[actual[0].dtype.name]
        for position, (ours, wanted) in enumerate(zip(actual, expected, strict=True)):
            assert ours.shape == wanted.shape
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
            np.testing.assert_allclose(ours, wanted, 0, tolerance * scale, err_msg=f"array {position}")

    return check
