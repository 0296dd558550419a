"""The edges of our own elementwise loops."""

import math

import numpy as np
import pytest

from engine import nd
from engine._ops.dtypes import DTYPES
from tests.ops.checks import array_of


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_casts_match_numpy(source):
    values = np.linspace(0, 127, 333).astype(source)
    for target in DTYPES:
        np.testing.assert_array_equal(array_of(values).astype(target).asnumpy(), values.astype(target), strict=True)


@pytest.mark.parametrize("wide", ["float32", "float64"])
def test_every_half_converts_and_rounds_as_in_numpy(wide):
    halves = np.arange(2**16, dtype="uint16").view("float16")
    np.testing.assert_array_equal(array_of(halves).astype(wide).asnumpy(), halves.astype(wide))
    ordered = np.append(np.unique(halves[np.isfinite(halves)]).astype(wide), [65536]).astype(wide)
    ties = (ordered[1:] + ordered[:-1]) / 2
    extremes = np.array([np.nan, np.inf, -np.inf, np.finfo(wide).max, np.finfo(wide).tiny, -0.0], wide)
    values = np.concatenate([ordered, ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), extremes])
    with np.errstate(over="ignore"):
        expected = values.astype("float16")
    np.testing.assert_array_equal(array_of(values).astype("float16").asnumpy(), expected)


def test_integer_division_and_power_never_trap():
    a = nd.array([-7, 7, -(2**31), 5, -1, 1, 0], dtype="int32")
    b = nd.array([2, -2, -1, 0, -3, -3, -1], dtype="int32")
    assert (a / b).tolist() == [-3, -3, -(2**31), 0, 0, 0, 0]
    assert (a % b).tolist() == [1, -1, 0, 0, -1, -2, 0]
    assert (a**b).tolist() == [49, 0, 0, 1, -1, 1, 0]
    assert (nd.array([200], dtype="uint8") / 255).tolist() == [0]


def test_extremes_propagate_nan():
    a, b = nd.array([np.nan, 1] * 20), nd.array([1, np.nan] * 20)
    assert np.isnan(nd.maximum(a, b).asnumpy()).all()
    assert np.isnan(nd.minimum(a, b).asnumpy()).all()
    assert nd.contrib.isnan(nd.relu(a)).tolist() == [1, 0] * 20


def test_special_functions_at_their_edges():
    y = np.array([0, 1e-300, 1e-9, 0.0099, 0.5, 1 - 1e-9, -(1 - 2**-53)])
    x = nd.erfinv(array_of(y)).asnumpy()
    np.testing.assert_allclose([math.erf(v) for v in x], y, rtol=1e-14)
    np.testing.assert_allclose([math.erfc(abs(v)) for v in x], 1 - abs(y), rtol=1e-12)
    np.testing.assert_array_equal(nd.erfinv(nd.array([1, -1, 2])).asnumpy(), [np.inf, -np.inf, np.nan])
    at_half = -np.euler_gamma - 2 * math.log(2)
    digammas = nd.digamma(nd.array([1, 0.5, -0.5], dtype="float64")).asnumpy()
    np.testing.assert_allclose(digammas, [-np.euler_gamma, at_half, at_half + 2], rtol=1e-12)
    below_zero = nd.array([-1e-10, -1e-20], dtype="float64")
    np.testing.assert_allclose(nd.digamma(below_zero).asnumpy(), [1e10 - np.euler_gamma, 1e20], rtol=1e-14)
    assert nd.sigmoid(nd.array([-1e4, 1e4])).tolist() == [0, 1]
    assert nd.Activation(nd.array([-1e4, 1e4]), "softrelu").tolist() == [0, 1e4]
