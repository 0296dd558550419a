"""Statistical tests of a `generator(count)`, which returns that many samples."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

__all__ = ["chi_square_check", "gen_buckets_probs_with_ppf", "mean_check", "var_check", "verify_generator"]

Generator = Callable[[int], Any]


def gen_buckets_probs_with_ppf(ppf: Callable[[float], float], nbuckets: int) -> tuple[list[Any], list[float]]:
    """Equally likely (low, high) intervals of the distribution with this quantile function, and their probabilities."""
    return list(pairwise(ppf(edge / nbuckets) for edge in range(nbuckets + 1))), [1 / nbuckets] * nbuckets


def mean_check(generator: Generator, mu: float, sigma: float, nsamples: int = 1000000) -> bool:
    """Whether the samples' mean is within three standard errors of `mu`."""
    return bool(abs(np.asarray(generator(nsamples), np.float64).mean() - mu) < 3 * sigma / math.sqrt(nsamples))


def var_check(generator: Generator, sigma: float, nsamples: int = 1000000) -> bool:
    """Whether the samples' variance is within three standard errors of `sigma ** 2`, were they Gaussian."""
    variance = np.asarray(generator(nsamples), np.float64).var()
    return bool(abs(variance - sigma**2) < 3 * sigma**2 * math.sqrt(2 / (nsamples - 1)))


def _chi_square_tail(statistic: float, freedom: int) -> float:
    """The probability of a larger statistic. For whole degrees of freedom, that is a finite series."""
    if not 0 < statistic < math.inf:
        return float(statistic == 0)
    half, odd = statistic / 2, freedom % 2
    powers = [term + odd / 2 for term in range(freedom // 2)]
    series = sum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return series + odd * math.erfc(math.sqrt(half))


def chi_square_check(
    generator: Generator, buckets: Sequence[Any], probs: Sequence[float], nsamples: int = 1000000
) -> tuple[float, Any, Any]:
    """Pearson's test: the p-value, and the observed and expected counts. A bucket is a value, or (low, high)."""
    samples = np.asarray(generator(nsamples)).ravel()
    inside = [(samples >= b[0]) & (samples < b[1]) if np.ndim(b) else samples == b for b in buckets]
    observed, expected = np.array([flags.sum() for flags in inside]), nsamples * np.asarray(probs, np.float64)
    with np.errstate(all="ignore"):
        statistic = np.where(observed == expected, 0, (observed - expected) ** 2 / expected).sum()
    return _chi_square_tail(statistic, len(buckets) - 1), observed, expected


def verify_generator(
    generator: Generator,
    buckets: Sequence[Any],
    probs: Sequence[float],
    nsamples: int = 1000000,
    nrepeat: int = 5,
    success_rate: float = 0.2,
    alpha: float = 0.05,
) -> list[float]:
    """The p-values of `nrepeat` chi-square tests. Raises unless a fraction `success_rate` of them exceed `alpha`."""
    tests = [chi_square_check(generator, buckets, probs, nsamples) for _ in range(nrepeat)]
    p_values = [test[0] for test in tests]
    if sum(p > alpha for p in p_values) < nrepeat * success_rate:
        raise AssertionError(f"the p-values are {p_values}; the last counts were {tests[-1][1]}, not {tests[-1][2]}")
    return p_values
