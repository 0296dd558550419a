"""Random arrays. `seed` makes them reproducible.

A distribution's parameters are numbers or arrays. They broadcast to `size`, which by default is the shape that they
have together. `dtype` is float32 by default. A number outside its range raises at the call, and an array's element
when the result is read. `uniform`, `normal`, `lognormal`, `logistic`, `gumbel`, `exponential`, `rayleigh`, `weibull`,
`pareto` and `power` have gradients with respect to their parameters.
"""

from __future__ import annotations

from functools import partial
from numbers import Integral
from operator import index
from typing import Any

import numpy as np

from engine._arrays import making
from engine._ops import np_sampling, sampling
from engine._ops.dtypes import FLOAT32, INT64, as_dtype
from engine._ops.errors import REFUSALS, OperatorValueError, refusal
from engine._ops.shapes import Shape, as_shape, broadcast_shapes
from engine._runtime.context import Context, usable
from engine._runtime.frontend import abi
from engine._runtime.host import run_on_host
from engine._runtime.random_keys import next_key, seed
from engine._runtime.repeats import repeatable
from engine._runtime.scopes import capturing
from engine.numpy.arranging import operand
from engine.numpy.creation import array, asarray, takes_device
from engine.numpy.fallback import refuse_lost_gradient
from engine.numpy.multiarray import ndarray

__all__ = [
    "beta",
    "chisquare",
    "choice",
    "exponential",
    "gamma",
    "gumbel",
    "logistic",
    "lognormal",
    "multinomial",
    "multivariate_normal",
    "normal",
    "pareto",
    "permutation",
    "poisson",
    "power",
    "rand",
    "randint",
    "randn",
    "random",
    "rayleigh",
    "seed",
    "shuffle",
    "uniform",
    "weibull",
]

Where = Context | None


def _size(size: Any) -> Shape:
    return () if size is None else as_shape(size)


def draw(
    distribution: sampling.Distribution, parameters: tuple[Any, ...], size: Any, dtype: Any, ctx: Where, out: Any
) -> Any:
    """Samples of one of the declared distributions."""
    parameters = tuple(map(operand, parameters))
    arrays = [x for x in parameters if isinstance(x, ndarray)]
    if isinstance(out, ndarray):
        arrays.append(out)
    try:
        shape = broadcast_shapes([x.shape for x in arrays]) if size is None else as_shape(size)
    except REFUSALS as error:
        raise refusal(error, f"{distribution.name}: {error}") from None
    dtype = as_dtype(dtype, as_dtype(out.dtype) if isinstance(out, ndarray) else FLOAT32)
    ctx = ctx or (arrays[0].context if arrays else None)
    return distribution.draw(ndarray, ctx, *parameters, shape=shape, dtype=dtype, out=out)


@repeatable
def uniform(
    low: Any = 0.0,
    high: Any = 1.0,
    size: Any = None,
    dtype: Any = None,
    ctx: Where = None,
    out: Any = None,
    *,
    device: Where = None,
) -> Any:
    """Samples spread evenly from `low` up to `high`."""
    return draw(np_sampling.uniform, (low, high), size, dtype, ctx or device, out)


@repeatable
@takes_device
def rand(*size: int, dtype: Any = None, ctx: Where = None, out: Any = None) -> Any:
    """`uniform` from 0 to 1, with the lengths of the shape as separate arguments."""
    return uniform(0.0, 1.0, size or None, dtype, ctx, out)


@repeatable
@takes_device
def random(size: Any = None, dtype: Any = None, ctx: Where = None) -> Any:
    """`uniform` from 0 to 1."""
    return uniform(0.0, 1.0, size, dtype, ctx)


@repeatable
def normal(
    loc: Any = 0.0,
    scale: Any = 1.0,
    size: Any = None,
    dtype: Any = None,
    ctx: Where = None,
    out: Any = None,
    *,
    device: Where = None,
) -> Any:
    """Gaussian samples with mean `loc` and standard deviation `scale`."""
    return draw(np_sampling.normal, (loc, scale), size, dtype, ctx or device, out)


@repeatable
@takes_device
def randn(*size: int, loc: Any = 0.0, scale: Any = 1.0, dtype: Any = None, ctx: Where = None, out: Any = None) -> Any:
    """`normal`, with the lengths of the shape as separate arguments."""
    return normal(loc, scale, size or None, dtype, ctx, out)


@takes_device
def lognormal(
    mean: Any = 0.0, sigma: Any = 1.0, size: Any = None, dtype: Any = None, ctx: Where = None, out: Any = None
) -> Any:
    """The exponentials of Gaussian samples with this mean and standard deviation."""
    return draw(np_sampling.lognormal, (mean, sigma), size, dtype, ctx, out)


@takes_device
def logistic(loc: Any = 0.0, scale: Any = 1.0, size: Any = None, ctx: Where = None, out: Any = None) -> Any:
    """Logistic samples with mean `loc`."""
    return draw(np_sampling.logistic, (loc, scale), size, None, ctx, out)


@takes_device
def gumbel(loc: Any = 0.0, scale: Any = 1.0, size: Any = None, ctx: Where = None, out: Any = None) -> Any:
    """Gumbel samples with mode `loc`."""
    return draw(np_sampling.gumbel, (loc, scale), size, None, ctx, out)


@takes_device
def exponential(scale: Any = 1.0, size: Any = None, ctx: Where = None, out: Any = None) -> Any:
    """Exponential samples with mean `scale`."""
    return draw(np_sampling.exponential, (scale,), size, None, ctx, out)


@takes_device
def rayleigh(scale: Any = 1.0, size: Any = None, ctx: Where = None, out: Any = None) -> Any:
    """Rayleigh samples with mode `scale`."""
    return draw(np_sampling.rayleigh, (scale,), size, None, ctx, out)


@takes_device
def weibull(a: Any, size: Any = None, ctx: Where = None, out: Any = None) -> Any:
    """Weibull samples with shape `a` and scale 1."""
    return draw(np_sampling.weibull, (a,), size, None, ctx, out)


@takes_device
def pareto(a: Any, size: Any = None, ctx: Where = None, out: Any = None) -> Any:
    """Lomax samples with shape `a`: Pareto samples of scale 1, less 1."""
    return draw(np_sampling.pareto, (a,), size, None, ctx, out)


@takes_device
def power(a: Any, size: Any = None, ctx: Where = None, out: Any = None) -> Any:
    """Samples from 0 to 1 whose density is `a * x ** (a - 1)`."""
    return draw(np_sampling.power, (a,), size, None, ctx, out)


@takes_device
def gamma(shape: Any, scale: Any = 1.0, size: Any = None, dtype: Any = None, ctx: Where = None, out: Any = None) -> Any:
    """Gamma samples."""
    return draw(sampling.gamma, (shape, scale), size, dtype, ctx, out)


@takes_device
def beta(a: Any, b: Any, size: Any = None, dtype: Any = None, ctx: Where = None) -> Any:
    """Beta samples with mean `a / (a + b)`."""
    return draw(np_sampling.beta, (a, b), size, dtype, ctx, None)


@takes_device
def chisquare(df: Any, size: Any = None, dtype: Any = None, ctx: Where = None) -> Any:
    """Chi-square samples with `df` degrees of freedom."""
    return draw(np_sampling.chisquare, (df,), size, dtype, ctx, None)


@takes_device
def poisson(lam: Any = 1.0, size: Any = None, dtype: Any = None, ctx: Where = None) -> Any:
    """Poisson counts with mean `lam`."""
    return draw(sampling.poisson, (lam,), size, dtype, ctx, None)


@repeatable
@takes_device
def randint(
    low: int, high: int | None = None, size: Any = None, dtype: Any = None, ctx: Where = None, out: Any = None
) -> Any:
    """Integers from `low` up to but not including `high`, or from 0 up to `low`; int64 by default."""
    dtype = as_dtype(dtype, INT64 if out is None else as_dtype(out.dtype))
    bounds = [x.item() if isinstance(x, ndarray) else x for x in ((0, low) if high is None else (low, high))]
    return draw(sampling.randint, sampling.integer_bounds(bounds[0], bounds[1], dtype), size, dtype, ctx, out)


@takes_device
def choice(a: Any, size: Any = None, replace: bool = True, p: Any = None, ctx: Where = None, out: Any = None) -> Any:
    """Entries of an array's first axis, or int64 numbers below `a`: all equally likely, or in proportion to `p`."""
    a, p = operand(a), operand(p)
    ctx = usable(ctx or getattr(a, "context", None) or getattr(p, "context", None))
    length = index(a) if isinstance(a, Integral) else None
    inputs = (next_key(ctx), a) if p is None else (next_key(ctx), a, p)
    return np_sampling.choice.create(ndarray, ctx, *inputs, length=length, shape=_size(size), replace=replace, out=out)


def permutation(x: Any) -> Any:
    """A copy with the entries of the first axis in random order, or the int64 numbers below `x` in random order."""
    x = operand(x)
    return choice(x, x if isinstance(x, Integral) else len(x), replace=False)


def shuffle(x: ndarray) -> None:
    """Put the entries of the first axis in random order, in place."""
    if not isinstance(x, ndarray):
        raise TypeError(f"shuffle changes an mx.np array in place, so it cannot take {type(x).__name__}")
    sampling.shuffle(next_key(x.context), x, out=x)


def _on_host(name: str, sampler: Any, parameters: list[ndarray], shape: Shape, dtype: Any) -> ndarray:
    """Push `sampler(generator, *parameters, result)`, for a distribution that has no kernel."""
    context = parameters[0].context
    spec = making.spec_of(ndarray, shape, dtype, context)
    if capturing.get() is None:
        refuse_lost_gradient(name, parameters, spec)
    result = abi.new_array(spec)
    run_on_host(name, partial(sampler, np.random.default_rng(next_key(context))), parameters, [result])
    return result


def _multinomial(n: int, generator: np.random.Generator, pvals: Any, counts: Any) -> None:
    pvals = pvals.astype(np.float64)
    total = pvals[:-1].sum()
    if 1 < total < 1 + 1e-4:  # float32 probabilities that were meant to add up to 1
        pvals /= total
    counts[...] = generator.multinomial(n, pvals, counts.shape[:-1])


def multinomial(n: int, pvals: Any, size: Any = None) -> ndarray:
    """How often each outcome occurs in `n` trials, along a new last axis. The last takes the remaining probability."""
    pvals = pvals if isinstance(pvals, ndarray) else array(pvals, np.float64)
    if pvals.ndim != 1 or not pvals.size or index(n) < 0:
        raise OperatorValueError(f"multinomial needs n >= 0 and a vector of pvals, not {n} and shape {pvals.shape}")
    return _on_host("multinomial", partial(_multinomial, index(n)), [pvals], _size(size) + pvals.shape, INT64)


def _multivariate_normal(strict: bool, tol: float, generator: np.random.Generator, mean: Any, cov: Any, y: Any) -> None:
    variances, directions = np.linalg.eigh(cov.astype(np.float64))
    if strict and (variances < -tol * abs(variances).max(-1, keepdims=True)).any():
        raise ValueError("the covariance is not positive semidefinite")
    steps = np.sqrt(variances.clip(0)) * generator.standard_normal(y.shape)
    y[...] = mean + np.einsum("...ij,...j->...i", directions, steps)


def multivariate_normal(mean: Any, cov: Any, size: Any = None, check_valid: Any = None, tol: Any = None) -> ndarray:
    """Gaussian vectors. The leading axes of `mean` and `cov` broadcast, and `size` comes before them.

    A covariance with a negative eigenvalue, beyond `tol` times the largest, fails unless `check_valid` is "ignore".
    """
    if check_valid not in (None, "raise", "ignore"):
        raise OperatorValueError(f"multivariate_normal: check_valid must be 'raise' or 'ignore', not {check_valid!r}")
    mean, cov = asarray(mean), asarray(cov)
    if not mean.ndim or cov.shape[-2:] != mean.shape[-1:] * 2:
        raise OperatorValueError(f"multivariate_normal: a mean of shape {mean.shape} cannot have a cov of {cov.shape}")
    shape = _size(size) + broadcast_shapes((mean.shape, cov.shape[:-1]))
    sampler = partial(_multivariate_normal, check_valid != "ignore", 1e-5 if tol is None else tol)
    return _on_host("multivariate_normal", sampler, [mean, cov], shape, mean.dtype if mean.dtype.kind == "f" else None)
