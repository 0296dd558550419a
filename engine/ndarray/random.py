"""Random NDArrays. `engine.random.seed` makes them reproducible.

A distribution's parameters are numbers or NDArrays. With numbers the result has `shape`, by default (1,) or that of
`out`. With arrays it has their shape followed by `shape`: so many samples for each set of parameters. `dtype` is
float32 by default. A number outside its range raises at the call, and an array's element when the result is read.
Only a graph uses `name`.
"""

from __future__ import annotations

from functools import partial
from typing import Any

from engine._ops import sampling
from engine._ops.dtypes import FLOAT32, INT32, as_dtype
from engine._ops.errors import REFUSALS, OperatorTypeError, OperatorValueError, refusal
from engine._ops.shapes import Shape, as_shape, broadcast_shapes
from engine._runtime.context import Context, default_context
from engine._runtime.frontend import invoke
from engine._runtime.memo import Memo
from engine._runtime.random_keys import next_key
from engine._runtime.repeats import repeatable
from engine._runtime.scopes import numpy_shapes, training
from engine.ndarray.ndarray import NDArray

__all__ = [
    "exponential",
    "exponential_like",
    "gamma",
    "gamma_like",
    "generalized_negative_binomial",
    "generalized_negative_binomial_like",
    "multinomial",
    "negative_binomial",
    "negative_binomial_like",
    "normal",
    "normal_like",
    "poisson",
    "poisson_like",
    "randint",
    "randn",
    "shuffle",
    "uniform",
    "uniform_like",
]

Parameter = float | NDArray
Out = NDArray | None


def _shape(name: str, shape: Any) -> Shape:
    try:
        return () if shape is None else as_shape(shape)
    except TypeError as error:
        raise refusal(error, f"{name}: shape: {error}") from None


def _key(name: str, data: NDArray) -> int:
    if not isinstance(data, NDArray):
        raise OperatorTypeError(f"{name}: data must be an NDArray, not {type(data).__name__}")
    return next_key(data.context)


@partial(Memo, variable=default_context)
def _of_numbers(
    distribution: sampling.Distribution, parameters: Any, shape: Any, dtype: Any, ctx: Context | None, zero_dim: bool
) -> Any:
    """The Operator and context for a draw whose parameters are not arrays. The Operator depends on `zero_dim`."""
    if any(isinstance(parameter, NDArray) for parameter in parameters):
        return None
    return distribution.prepared(NDArray, ctx, parameters, _shape(distribution.name, shape), as_dtype(dtype))


def _draw(
    distribution: sampling.Distribution,
    parameters: tuple[Any, ...],
    shape: Any,
    dtype: Any,
    ctx: Context | None,
    out: NDArray | None,
) -> NDArray:
    if out is None and (ready := _of_numbers(distribution, parameters, shape, dtype, ctx, numpy_shapes.get())):
        return invoke(ready[0], (next_key(ready[1]), *parameters), None)
    default_dtype = FLOAT32
    lengths = _shape(distribution.name, shape)
    if arrays := [parameter for parameter in parameters if isinstance(parameter, NDArray)]:
        ctx, ones = ctx or arrays[0].context, (1,) * len(lengths)
        try:
            lengths = broadcast_shapes([array.shape for array in arrays]) + lengths
        except REFUSALS as error:
            raise refusal(error, f"{distribution.name}: {error}") from None
        if ones:
            parameters = tuple([x.reshape((-2, *ones)) if isinstance(x, NDArray) else x for x in parameters])
    if isinstance(out, NDArray):
        ctx, default_dtype = ctx or out.context, as_dtype(out.dtype)
        lengths = out.shape if shape is None and not arrays else lengths
    dtype = as_dtype(dtype, default_dtype)
    return distribution.draw(NDArray, ctx, *parameters, shape=lengths, dtype=dtype, out=out)


@repeatable
def uniform(
    low: Parameter = 0,
    high: Parameter = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: Out = None,
    name: str | None = None,
) -> NDArray:
    """Samples spread evenly from `low` up to `high`."""
    return _draw(sampling.uniform, (low, high), shape, dtype, ctx, out)


@repeatable
def normal(
    loc: Parameter = 0,
    scale: Parameter = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: Out = None,
    name: str | None = None,
) -> NDArray:
    """Gaussian samples with mean `loc` and standard deviation `scale`."""
    return _draw(sampling.normal, (loc, scale), shape, dtype, ctx, out)


@repeatable
def exponential(
    scale: Parameter = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: Out = None,
    name: str | None = None,
) -> NDArray:
    """Exponential samples with mean `scale`."""
    return _draw(sampling.exponential, (scale,), shape, dtype, ctx, out)


@repeatable
def gamma(
    alpha: Parameter = 1,
    beta: Parameter = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: Out = None,
    name: str | None = None,
) -> NDArray:
    """Gamma samples with shape `alpha` and scale `beta`."""
    return _draw(sampling.gamma, (alpha, beta), shape, dtype, ctx, out)


@repeatable
def poisson(
    lam: Parameter = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: Out = None,
    name: str | None = None,
) -> NDArray:
    """Poisson counts with mean `lam`."""
    return _draw(sampling.poisson, (lam,), shape, dtype, ctx, out)


@repeatable
def negative_binomial(
    k: Parameter = 1,
    p: Parameter = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: Out = None,
    name: str | None = None,
) -> NDArray:
    """The number of failures before the `k`th success, each trial succeeding with probability `p`."""
    return _draw(sampling.negative_binomial, (k, p), shape, dtype, ctx, out)


@repeatable
def generalized_negative_binomial(
    mu: Parameter = 1,
    alpha: Parameter = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: Out = None,
    name: str | None = None,
) -> NDArray:
    """Counts with mean `mu` and variance `mu + alpha * mu ** 2`."""
    return _draw(sampling.generalized_negative_binomial, (mu, alpha), shape, dtype, ctx, out)


@repeatable
def uniform_like(data: NDArray, low: float = 0, high: float = 1, out: Out = None, name: str | None = None) -> NDArray:
    """`uniform` with the shape, dtype and context of `data`."""
    return _draw(sampling.uniform, (low, high), data.shape, data.dtype, data.context, out)


@repeatable
def normal_like(data: NDArray, loc: float = 0, scale: float = 1, out: Out = None, name: str | None = None) -> NDArray:
    """`normal` with the shape, dtype and context of `data`."""
    return _draw(sampling.normal, (loc, scale), data.shape, data.dtype, data.context, out)


@repeatable
def exponential_like(data: NDArray, lam: float = 1, out: Out = None, name: str | None = None) -> NDArray:
    """`exponential` with the shape, dtype and context of `data`. Its scale is `1 / lam`."""
    return _draw(sampling.exponential_by_rate, (lam,), data.shape, data.dtype, data.context, out)


@repeatable
def gamma_like(data: NDArray, alpha: float = 1, beta: float = 1, out: Out = None, name: str | None = None) -> NDArray:
    """`gamma` with the shape, dtype and context of `data`."""
    return _draw(sampling.gamma, (alpha, beta), data.shape, data.dtype, data.context, out)


@repeatable
def poisson_like(data: NDArray, lam: float = 1, out: Out = None, name: str | None = None) -> NDArray:
    """`poisson` with the shape, dtype and context of `data`."""
    return _draw(sampling.poisson, (lam,), data.shape, data.dtype, data.context, out)


@repeatable
def negative_binomial_like(
    data: NDArray, k: float = 1, p: float = 1, out: Out = None, name: str | None = None
) -> NDArray:
    """`negative_binomial` with the shape, dtype and context of `data`."""
    return _draw(sampling.negative_binomial, (k, p), data.shape, data.dtype, data.context, out)


@repeatable
def generalized_negative_binomial_like(
    data: NDArray, mu: float = 1, alpha: float = 1, out: Out = None, name: str | None = None
) -> NDArray:
    """`generalized_negative_binomial` with the shape, dtype and context of `data`."""
    return _draw(sampling.generalized_negative_binomial, (mu, alpha), data.shape, data.dtype, data.context, out)


@repeatable
def randn(
    *shape: int,
    loc: float = 0,
    scale: float = 1,
    dtype: Any = None,
    ctx: Context | None = None,
    out: Out = None,
    name: str | None = None,
) -> NDArray:
    """`normal`, with the lengths of the shape as separate arguments."""
    return normal(loc, scale, shape or None, dtype, ctx, out)


@repeatable
def randint(
    low: int,
    high: int,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: Out = None,
    name: str | None = None,
) -> NDArray:
    """Integers from `low` up to but not including `high`, all equally likely; int32 by default."""
    wanted = as_dtype(dtype, INT32 if out is None else as_dtype(out.dtype))
    return _draw(sampling.randint, sampling.integer_bounds(low, high, wanted), shape, wanted, ctx, out)


@repeatable
def multinomial(
    data: NDArray,
    shape: Any = None,
    get_prob: bool = False,
    out: Any = None,
    dtype: Any = "int32",
    name: str | None = None,
) -> Any:
    """Positions along the last axis of `data`, drawn with the probabilities there; `shape` replaces that axis.

    With `get_prob`, a list of those and of the logarithms of their probabilities, which have a gradient.
    """
    key, out = _key("multinomial", data), tuple(out) if isinstance(out, list) else out
    shape, dtype = _shape("multinomial", shape), as_dtype(dtype, INT32)
    result = sampling.multinomial(key, data, shape=shape, get_prob=get_prob, dtype=dtype, out=out)
    return list(result) if get_prob else result


@repeatable
def shuffle(data: NDArray, out: Out = None, name: str | None = None) -> NDArray:
    """A copy with the entries of the first axis in random order."""
    return sampling.shuffle(_key("shuffle", data), data, out=out)


@repeatable
def dropout(
    data: NDArray,
    p: float = 0.5,
    mode: str = "training",
    axes: Any = (),
    cudnn_off: bool | None = None,
    out: Out = None,
    name: str | None = None,
) -> NDArray:
    """Zero each element with probability `p`, and divide the rest by `1 - p`. A choice is shared along `axes`.

    Outside training this only copies, unless `mode` is "always". `cudnn_off` is a speed hint.
    """
    if mode not in ("training", "always"):
        raise OperatorValueError(f"Dropout: mode must be training or always, not {mode!r}")
    active = mode == "always" or training.get()
    return sampling.dropout(_key("Dropout", data) if active else 0, data, p=p, axes=axes, active=active, out=out)
