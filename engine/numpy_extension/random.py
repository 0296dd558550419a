"""The distributions that np.random lacks, and `seed`."""

from __future__ import annotations

from typing import Any

from engine._ops import np_sampling, sampling
from engine._ops.errors import OperatorValueError
from engine._ops.shapes import as_shape, broadcast_shapes
from engine._runtime import random_keys
from engine._runtime.context import Context
from engine.numpy.creation import takes_device
from engine.numpy.random import Where, draw
from engine.numpy.searching import shape

__all__ = ["bernoulli", "normal_n", "seed", "uniform_n"]


def seed(seed: int, ctx: Context | str = "all") -> None:
    """The same as `random.seed`."""
    random_keys.seed(seed, ctx)


@takes_device
def bernoulli(
    prob: Any = None, logit: Any = None, size: Any = None, dtype: Any = None, ctx: Where = None, out: Any = None
) -> Any:
    """1 with probability `prob`, or `sigmoid(logit)`, and otherwise 0."""
    if (prob is None) == (logit is None):
        raise OperatorValueError("bernoulli: give exactly one of prob and logit")
    if prob is None:
        return draw(np_sampling.bernoulli_of_logit, (logit,), size, dtype, ctx, out)
    return draw(sampling.bernoulli, (prob,), size, dtype, ctx, out)


def _batched(law: sampling.Distribution, parameters: tuple[Any, ...], batch_shape: Any, dtype: Any, ctx: Where) -> Any:
    size = None if batch_shape is None else as_shape(batch_shape) + broadcast_shapes(map(shape, parameters))
    return draw(law, parameters, size, dtype, ctx, None)


@takes_device
def uniform_n(low: Any = 0.0, high: Any = 1.0, batch_shape: Any = None, dtype: Any = None, ctx: Where = None) -> Any:
    """`np.random.uniform`, in the shape `batch_shape` followed by that of the parameters."""
    return _batched(np_sampling.uniform, (low, high), batch_shape, dtype, ctx)


@takes_device
def normal_n(loc: Any = 0.0, scale: Any = 1.0, batch_shape: Any = None, dtype: Any = None, ctx: Where = None) -> Any:
    """`np.random.normal`, in the shape `batch_shape` followed by that of the parameters."""
    return _batched(np_sampling.normal, (loc, scale), batch_shape, dtype, ctx)
