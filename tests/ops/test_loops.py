"""The edges of our own elementwise loops."""

import itertools
import math
from statistics import NormalDist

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


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_special_functions_are_accurate_to_the_last_digits(dtype):
    info, spread = np.finfo(dtype), np.linspace(-1, 1, 4001)[1:-1]
    small, tolerance = np.geomspace(float(info.tiny), 0.9, 500), 8 * info.eps if dtype == "float64" else info.eps

    def check(function, reference, *parts, atol=0):
        x = np.concatenate(parts).astype(dtype)
        expected = [reference(each) for each in x.tolist()]
        np.testing.assert_allclose(function(array_of(x)).asnumpy(), expected, tolerance, atol)

    def erfinv(y):
        """The library's estimate is corrected by Newton's method."""
        x = -NormalDist().inv_cdf((1 - abs(y)) / 2) / math.sqrt(2)
        for _ in range(2):
            excess = math.erf(x) - abs(y) if abs(y) < 0.5 else 1 - abs(y) - math.erfc(x)
            x -= excess * math.sqrt(math.pi) / 2 * math.exp(x * x)
        return math.copysign(x, y)

    check(nd.erf, math.erf, 7 * spread, small, -1 / small, atol=info.smallest_subnormal)
    check(
        nd.erfinv, erfinv, spread, small, np.geomspace(float(info.epsneg), 0.5, 500) - 1, atol=info.smallest_subnormal
    )
    # Python's own is accurate only absolutely, near its zeros.
    check(nd.gammaln, math.lgamma, 10 * spread + 10, small, 1 + 0.001 / small, -np.arange(0.125, 30, 0.25), atol=4e-15)


@pytest.mark.main_memory
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_special_functions_of_special_values(dtype):
    least, inf, nan = float(np.finfo(dtype).smallest_subnormal), math.inf, math.nan
    for function, x, expected in (
        (nd.erf, [0, -0.0, least, inf, -inf, nan], [0, -0.0, least, 1, -1, nan]),
        (nd.erfinv, [0, -0.0, least, inf, -1.5, nan], [0, -0.0, least, nan, nan, nan]),
        (nd.gammaln, [1, 2, 0, -3, -1e30, inf, -inf, nan], [0, 0, inf, inf, inf, inf, inf, nan]),
    ):
        y = function(nd.array(x, dtype=dtype)).asnumpy()
        np.testing.assert_array_equal(y, expected)
        assert np.signbit(y[:2]).tolist() == np.signbit(expected[:2]).tolist()
    assert nd.gammaln(nd.array([least, -least], dtype=dtype)).tolist() == pytest.approx([-math.log(least)] * 2)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_remainder_has_the_bits_of_numpys(dtype):
    def check(a, b):
        with np.errstate(all="ignore"):
            expected = a % b
        actual = (array_of(a).as_np_ndarray() % array_of(b).as_np_ndarray()).asnumpy()
        np.testing.assert_array_equal(actual, expected, strict=True)
        np.testing.assert_array_equal(np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0]))

    generator, info = np.random.default_rng(0), np.finfo(dtype)
    b = generator.uniform(-9, 9, 3000).astype(dtype)
    multiples = b * generator.integers(-(2**info.nmant) // 2, 2**info.nmant // 2, b.size).astype(dtype)
    for a in (b[::-1].copy(), multiples, np.nextafter(multiples, info.max), np.nextafter(multiples, info.min)):
        check(a, b)
        check(a, b[:1])
        check(a[:1], b)
    # One at a time, since a single awkward pair sends all to NumPy's loop.
    sizes = np.array([0, info.smallest_subnormal, info.tiny, 0.1, 1, 3, 1 / info.eps, info.max, np.inf, np.nan], dtype)
    for a, b in itertools.product(np.r_[sizes, -sizes][:, None], repeat=2):
        check(a, b)
