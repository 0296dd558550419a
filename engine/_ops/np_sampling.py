"""np.random's distributions. Those that transform one standard sample have a gradient with respect to parameters."""

from __future__ import annotations

from collections.abc import Callable
from math import prod

from engine._ops.declare import op
from engine._ops.dtypes import FLOAT64, DType
from engine._ops.elementwise import log
from engine._ops.functions import exp, expm1, log1p, sigmoid, sqrt
from engine._ops.gathering import gather
from engine._ops.ordering import ranking
from engine._ops.primitives import sample
from engine._ops.sampling import Distribution, Rule, at_least_0, positive
from engine._ops.shapes import Shape
from engine._ops.tracing import Value, constant


@op(own_dtype=True, differentiable=False)
def noise(key: Value, *, law: str, shape: Shape, dtype: DType) -> Value:
    return sample.standard(law, key, shape, dtype)


def _transformed(
    name: str, law: str, transform: Callable[..., Value], *rules: Rule, wide: bool = False
) -> Distribution:
    """`transform(sample, *parameters)`. It is `wide` if a sample of 0, which float32 does draw, would be infinite."""

    def formula(key: Value, shape: Shape, dtype: DType, *parameters: Value) -> Value:
        dtype = FLOAT64 if wide else dtype
        return transform(noise(key, law=law, shape=shape, dtype=dtype), *[x.astype(dtype) for x in parameters])

    return Distribution(f"np_{name}", formula, *rules, differentiable=True)


_SCALE = at_least_0(1, "scale")
uniform = _transformed("uniform", "uniform", lambda u, low, high: (high - low) * u + low)
normal = _transformed("normal", "normal", lambda z, loc, scale: scale * z + loc, _SCALE)
lognormal = _transformed("lognormal", "normal", lambda z, mean, sigma: exp(sigma * z + mean), at_least_0(1, "sigma"))
logistic = _transformed("logistic", "uniform", lambda u, loc, s: s * (log(u) - log1p(-u)) + loc, _SCALE, wide=True)
gumbel = _transformed("gumbel", "exponential", lambda e, loc, scale: loc - scale * log(e), _SCALE, wide=True)
exponential = _transformed("exponential", "exponential", lambda e, scale: scale * e, at_least_0(0, "scale"))
rayleigh = _transformed("rayleigh", "exponential", lambda e, scale: scale * sqrt(2 * e), at_least_0(0, "scale"))
weibull = _transformed("weibull", "exponential", lambda e, a: e ** (1 / a), positive(0, "a"))
pareto = _transformed("pareto", "exponential", lambda e, a: expm1(e / a), positive(0, "a"))
power = _transformed("power", "exponential", lambda e, a: exp(-e / a), positive(0, "a"))


def _log_gamma(key: Value, alpha: Value, shape: Shape, stream: int) -> Value:
    """The logarithm of a gamma sample, which for a small `alpha` would itself underflow."""
    boosted = sample.gamma(key, alpha + 1, shape, stream)
    return log(boosted) - sample.standard("exponential", key, shape, FLOAT64, stream + 1) / alpha


beta = Distribution(
    "np_beta",
    lambda key, shape, dtype, a, b: sigmoid(_log_gamma(key, a, shape, 0) - _log_gamma(key, b, shape, 2)),
    positive(0, "a"),
    positive(1, "b"),
)
chisquare = Distribution(
    "np_chisquare", lambda key, shape, dtype, df: sample.gamma(key, df / 2, shape) * 2, positive(0, "df")
)
bernoulli_of_logit = Distribution(
    "np_bernoulli",
    lambda key, shape, dtype, logit: sample.standard("uniform", key, shape, FLOAT64) < sigmoid(logit.astype(FLOAT64)),
    kinds="fiub",
)


@op(name="np_choice", own_dtype=True, indices="key p")
def choice(key: Value, x: Value, p: Value | None = None, *, length: int | None, shape: Shape, replace: bool) -> Value:
    """Entries of `x` or, given a `length`, positions below it."""
    if length is None and not x.ndim:
        raise ValueError("a must be an integer, or an array with at least one axis")
    among, count = x.shape[0] if length is None else length, prod(shape)
    if min((among, *shape)) < 0 or (count and not among) or (count > among and not replace):
        raise ValueError(
            f"cannot take shape {shape} from {among} entries {'with' if replace else 'without'} replacement"
        )
    if p is not None and p.shape != (among,):
        raise ValueError(f"p must have shape {(among,)}, not {p.shape}")
    drawn = _positions(key, p, among=among, count=count, replace=replace).reshape(shape)
    return gather(x, drawn, axis=0) if length is None else drawn


@op(name="np_choice_positions", own_dtype=True, differentiable=False)
def _positions(key: Value, p: Value | None = None, *, among: int, count: int, replace: bool) -> Value:
    if not count:
        return sample.permutation(key, 0)
    if p is None:
        return (
            sample.integers(key, constant(0), constant(among), (count,))
            if replace
            else sample.distinct(key, among, count)
        )
    if replace:
        return sample.categorical(key, p, count)
    # Each entry waits for an exponential time at the rate of its probability, and the first to arrive are taken.
    rates = sample.required(p.astype(FLOAT64), p >= 0, "probabilities must be at least 0")
    first = ranking(rates / sample.standard("exponential", key, p.shape, FLOAT64), axis=0, descending=True, count=count)
    return sample.required(first, gather(rates, first, axis=0) > 0, "each choice must have a probability above 0")
