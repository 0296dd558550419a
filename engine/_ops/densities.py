"""Probability densities. A sample has the parameters' shape and one more axis, along which they are shared."""

from __future__ import annotations

import math

from engine._ops.declare import op
from engine._ops.elementwise import log, stop_gradient, where
from engine._ops.functions import exp, gammaln, log1p
from engine._ops.tracing import Value


def _spread(sample: Value, *parameters: Value) -> list[Value]:
    if any(sample.shape[: x.ndim] != x.shape or sample.ndim > x.ndim + 1 for x in parameters):
        raise ValueError("the sample must have the parameters' shape, and at most one more axis")
    return [x.reshape(x.shape + (1,) * (sample.ndim - x.ndim)) for x in parameters]


def _density(logarithm: Value, is_log: bool) -> Value:
    return logarithm if is_log else exp(logarithm)


@op(nd="random_pdf_uniform")
def pdf_uniform(sample: Value, low: Value, high: Value, *, is_log: bool = False) -> Value:
    """The uniform density, or its logarithm."""
    low, high = _spread(sample, low, high)
    return _density(where((low <= sample) & (sample <= high), -log(high - low), -math.inf), is_log)


@op(nd="random_pdf_normal")
def pdf_normal(sample: Value, mu: Value, sigma: Value, *, is_log: bool = False) -> Value:
    """The normal density, or its logarithm."""
    mu, sigma = _spread(sample, mu, sigma)
    score = (sample - mu) / sigma
    return _density(-0.5 * score * score - log(sigma * math.sqrt(2 * math.pi)), is_log)


@op(nd="random_pdf_gamma")
def pdf_gamma(sample: Value, alpha: Value, beta: Value, *, is_log: bool = False) -> Value:
    """The gamma density with shape `alpha` and rate `beta`, or its logarithm."""
    alpha, beta = _spread(sample, alpha, beta)
    return _density(alpha * log(beta) + (alpha - 1) * log(sample) - beta * sample - gammaln(alpha), is_log)


@op(nd="random_pdf_exponential")
def pdf_exponential(sample: Value, lam: Value, *, is_log: bool = False) -> Value:
    """The exponential density with rate `lam`, or its logarithm."""
    (lam,) = _spread(sample, lam)
    return _density(log(lam) - lam * sample, is_log)


@op(nd="random_pdf_poisson")
def pdf_poisson(sample: Value, lam: Value, *, is_log: bool = False) -> Value:
    """The Poisson probability with mean `lam`, or its logarithm."""
    (lam,), sample = _spread(sample, lam), stop_gradient(sample)
    return _density(sample * log(lam) - lam - gammaln(sample + 1), is_log)


@op(nd="random_pdf_negative_binomial")
def pdf_negative_binomial(sample: Value, k: Value, p: Value, *, is_log: bool = False) -> Value:
    """The probability of this many failures before `k` successes of probability `p`, or its logarithm."""
    (k, p), sample = _spread(sample, k, p), stop_gradient(sample)
    return _density(gammaln(sample + k) - gammaln(sample + 1) - gammaln(k) + k * log(p) + sample * log1p(-p), is_log)


@op(nd="random_pdf_generalized_negative_binomial")
def pdf_generalized_negative_binomial(sample: Value, mu: Value, alpha: Value, *, is_log: bool = False) -> Value:
    """The negative binomial probability with mean `mu` and dispersion `alpha`, or its logarithm."""
    return pdf_negative_binomial(sample, 1 / alpha, 1 / (mu * alpha + 1), is_log=is_log)


@op(nd="random_pdf_dirichlet")
def pdf_dirichlet(sample: Value, alpha: Value, *, is_log: bool = False) -> Value:
    """The Dirichlet density of the points along the last axis, or its logarithm."""
    if sample.ndim > alpha.ndim:
        alpha = alpha[..., None, :]
    return _density(((alpha - 1) * log(sample) - gammaln(alpha)).sum(-1) + gammaln(alpha.sum(-1)), is_log)
