"""Operators that rescale their input by its own statistics."""

from __future__ import annotations

from math import prod
from operator import index
from typing import Any

from engine._ops.declare import op
from engine._ops.elementwise import add_n, filled, log, maximum, stop_gradient
from engine._ops.functions import exp, rsqrt, sqrt
from engine._ops.layers.arguments import along_axis, require_axes, require_choice, require_shape, working
from engine._ops.layout import laid_out
from engine._ops.primitives.moments import centred_sums, is_one_pass
from engine._ops.primitives.responses import damp
from engine._ops.reductions import sum_of_squares
from engine._ops.shapes import as_axis
from engine._ops.tracing import Value, assign, empty

# Vectors run across lines that are shorter, and not along them.
_SHORT_LINE = 64

# These three keep the statistics of each position along the axes `kept`, which are adjacent, in a shape that broadcasts
# against `x`. And `x` keeps its own shape, so that the arithmetic shares a pass with its neighbours.


@op()
def channel_moments(x: Value, *, kept: range) -> tuple[Value, Value]:
    """The mean and the biased variance."""
    others = tuple([axis for axis in range(x.ndim) if axis not in kept])
    count = prod(x.shape[axis] for axis in others)
    # Sums about a value that is near the mean do not cancel. Only the kernel's are exact enough for a mere sample.
    if count and is_one_pass(x, kept):
        centre = x[tuple([slice(None if axis in kept else 1) for axis in range(x.ndim)])]
    else:
        centre = x.sum(others, keepdims=True) / count
    offset, square = [total / count for total in centred_sums(x, x, centre, centre, kept)]
    return (centre + offset).astype(x.dtype), maximum(square - offset * offset, 0).astype(x.dtype)


@channel_moments.gradient
def _(dy: tuple[Value, Value], y: tuple[Value, Value], x: Value, *, kept: range) -> Value:
    share = y[0].size / max(x.size, 1)
    return (x - y[0]) * (dy[1] * (2 * share)) + dy[0] * share


@op()
def weighted_totals(weights: Value, x: Value, mean: Value, *, kept: range) -> tuple[Value, Value]:
    """The sums of `weights` and of `weights * (x - mean)`."""
    total, moment = centred_sums(weights, x, filled(mean.shape, 0, x.dtype), mean, kept)
    return total.astype(x.dtype), moment.astype(x.dtype)


@weighted_totals.gradient
def _(dy: tuple[Value, ...], y: tuple[Value, ...], weights: Value, x: Value, mean: Value, *, kept: range) -> Any:
    return dy[0] + dy[1] * (x - mean), dy[1] * weights, -dy[1] * y[0]


@op()
def rescaled(x: Value, mean: Value, scale: Value, shift: Value, *, kept: range) -> Value:
    """`(x - mean) * scale + shift`."""
    return (x - mean) * scale + shift


@rescaled.gradient
def _(dy: Value, y: Value, x: Value, mean: Value, scale: Value, shift: Value, *, kept: range) -> tuple[Value, ...]:
    total, moment = weighted_totals(dy, x, mean, kept=kept)
    return dy * scale, -total * scale, moment, total


@op(name="moving_average_update", differentiable=False, own_dtype=True)
def _update(average: Value, sample: Value, *, momentum: float) -> None:
    assign(average, average * momentum + sample * (1 - momentum))


def _vectors(length: int, like: Value, **named: Value) -> list[Value]:
    for name, vector in named.items():
        require_shape(name, vector, (length,))
    return [working(vector).astype(like.dtype) for vector in named.values()]


def _pooled_moments(means: Value, variances: Value, axes: tuple[int, ...]) -> tuple[Value, Value]:
    """Those of a whole, from those of its parts of equal size."""
    parts = prod(means.shape[axis] for axis in axes)
    mean = means.sum(axes, keepdims=True) / parts
    return mean, (variances + (means - mean) * (means - mean)).sum(axes, keepdims=True) / parts


@op(name="BatchNorm", nd="BatchNorm BatchNorm_v1", npx="batch_norm", own_dtype=True, indices="moving_mean moving_var")
def batch_norm(
    x: Value,
    gamma: Value,
    beta: Value,
    moving_mean: Value,
    moving_var: Value,
    *,
    eps: float = 1e-3,
    momentum: float = 0.9,
    fix_gamma: bool = True,
    use_global_stats: bool = False,
    output_mean_var: bool = False,
    axis: int = 1,
    cudnn_off: bool = False,
    training: bool = False,
) -> Value | tuple[Value, Value, Value]:
    """`(data - mean) / sqrt(variance + eps) * gamma + beta`, for each position along `axis`.

    In training, unless `use_global_stats`, the statistics are the batch's, and the moving ones step towards them in
    place. Otherwise they are the moving ones. `fix_gamma` takes gamma as 1. `output_mean_var` adds two results: the
    mean and `1 / sqrt(variance + eps)`.
    """
    source, axis = working(x), as_axis(axis, x.ndim)
    channels, kept = x.shape[axis], range(axis, axis + 1)
    vectors = _vectors(channels, source, gamma=gamma, beta=beta, moving_mean=moving_mean, moving_var=moving_var)
    gamma, beta, mean, variance = [along_axis(vector, axis, x.ndim) for vector in vectors]
    from_batch = training and not use_global_stats and x.size
    # Arithmetic on small planes goes along whole examples, with each channel's numbers repeated over its plane.
    by_pixel = from_batch and 1 < prod(x.shape[axis + 1 :]) < min(_SHORT_LINE, prod(x.shape[:axis]))
    if by_pixel:
        kept = range(axis, x.ndim)
    if from_batch:
        mean, variance = channel_moments(source, kept=kept)
        if by_pixel:
            mean, variance = _pooled_moments(mean, variance, tuple(kept[1:]))
        _update(moving_mean, mean.reshape((channels,)), momentum=float(momentum))
        _update(moving_var, variance.reshape((channels,)), momentum=float(momentum))
    else:
        mean, variance = stop_gradient(mean), stop_gradient(variance)
    inverse = rsqrt(variance + float(eps))
    terms = [mean, inverse if fix_gamma else inverse * gamma, beta]
    if by_pixel:
        terms = [laid_out(term.broadcast_to((1,) * axis + x.shape[axis:])) for term in terms]
    y = rescaled(source, *terms, kept=kept).astype(x.dtype)
    return (y, mean.reshape((channels,)), inverse.reshape((channels,))) if output_mean_var else y


@op(name="SyncBatchNorm", nd="contrib.SyncBatchNorm", own_dtype=True, indices="moving_mean moving_var")
def sync_batch_norm(
    x: Value, gamma: Value, beta: Value, moving_mean: Value, moving_var: Value, *, eps: float = 1e-3,
    momentum: float = 0.9, fix_gamma: bool = True, use_global_stats: bool = False, output_mean_var: bool = False,
    ndev: int = 1, key: str = "", training: bool = False,
) -> Value | tuple[Value, Value, Value]:  # fmt: skip
    """`BatchNorm` over the batches of the `ndev` devices that share a `key`. Training supports only one device."""
    if ndev != 1 and training and not use_global_stats:
        raise ValueError(f"statistics cannot be shared among {ndev} devices; use one, or BatchNorm")
    y, mean, inverse = batch_norm(
        x, gamma, beta, moving_mean, moving_var, eps=eps, momentum=momentum, fix_gamma=fix_gamma,
        use_global_stats=use_global_stats, output_mean_var=True, training=training,
    )  # fmt: skip
    return (y, mean, 1 / (inverse * inverse) - float(eps)) if output_mean_var else y


def _standardized(x: Value, kept: range, eps: float) -> tuple[Value, Value, Value]:
    """`x` with mean 0 and variance 1 at each position along the axes `kept`, and what it had of both."""
    mean, variance = channel_moments(x, kept=kept)
    deviation = sqrt(variance + float(eps))
    return rescaled(x, mean, 1 / deviation, filled(mean.shape, 0, x.dtype), kept=kept), mean, deviation


@op(name="LayerNorm", nd="LayerNorm", npx="layer_norm")
def layer_norm(
    x: Value, gamma: Value, beta: Value, *, axis: int = -1, eps: float = 1e-5, output_mean_var: bool = False
) -> Value | tuple[Value, Value, Value]:
    """Standardizes each line along `axis`, then scales it by gamma and shifts it by beta.

    `output_mean_var` adds two results: the mean and `sqrt(variance + eps)`.
    """
    source = working(x).swapaxes(axis, -1)
    *others, length = source.shape
    gamma, beta = _vectors(length, source, gamma=gamma, beta=beta)
    if length < _SHORT_LINE:
        columns = source.reshape((prod(others), length)).T
        y, mean, deviation = _standardized(laid_out(columns), range(1, 2), eps)
        y = laid_out((y * gamma[:, None] + beta[:, None]).T).reshape(source.shape)
        results = y, mean.reshape((*others, 1)), deviation.reshape((*others, 1))
    else:
        y, mean, deviation = _standardized(source, range(x.ndim - 1), eps)
        results = y * gamma + beta, mean, deviation
    y, mean, deviation = [each.swapaxes(axis, -1).astype(x.dtype) for each in results]
    return (y, mean, deviation) if output_mean_var else y


@op(name="InstanceNorm", nd="InstanceNorm")
def instance_norm(x: Value, gamma: Value, beta: Value, *, eps: float = 1e-3) -> Value:
    """Standardizes each channel of each example, then scales and shifts it by that channel's gamma and beta."""
    require_axes(x, 3)
    y = _standardized(working(x), range(2), eps)[0]
    gamma, beta = [along_axis(each, 1, x.ndim) for each in _vectors(x.shape[1], y, gamma=gamma, beta=beta)]
    return (y * gamma + beta).astype(x.dtype)


@op(name="GroupNorm", nd="GroupNorm")
def group_norm(
    x: Value, gamma: Value, beta: Value, *, num_groups: int = 1, eps: float = 1e-5, output_mean_var: bool = False
) -> Value | tuple[Value, Value, Value]:
    """Standardizes each group of channels of each example, then scales and shifts it.

    gamma and beta have one value for each group or, as in MXNet 2, for each channel. `output_mean_var` adds two
    results: the mean and `sqrt(variance + eps)`.
    """
    require_axes(x, 3)
    batch, channels = x.shape[:2]
    if index(num_groups) < 1 or channels % num_groups:
        raise ValueError(f"num_groups={num_groups} must divide the {channels} channels")
    size = prod(x.shape[1:])
    y, mean, deviation = _standardized(working(x).reshape((batch, num_groups, size // num_groups)), range(2), eps)
    length = channels if channels and gamma.shape == (channels,) else num_groups
    gamma, beta = [along_axis(each, 1, 3) for each in _vectors(length, y, gamma=gamma, beta=beta)]
    y = (y.reshape((batch, length, size // length)) * gamma + beta).reshape(x.shape).astype(x.dtype)
    mean, deviation = [each.reshape((batch, num_groups)).astype(x.dtype) for each in (mean, deviation)]
    return (y, mean, deviation) if output_mean_var else y


@op()
def neighbour_sum(x: Value, *, reach: int) -> Value:
    """The sum of each channel and those up to `reach` from it."""
    channels = x.shape[1]
    padded = empty((x.shape[0], channels + 2 * reach, *x.shape[2:]), x.dtype)
    assign(padded[:, reach : reach + channels], x)
    assign(padded[:, :reach], 0)
    assign(padded[:, reach + channels :], 0)
    return add_n(*[padded[:, shift : shift + channels] for shift in range(2 * reach + 1)])


neighbour_sum.gradient(lambda dy, y, x, reach: neighbour_sum(dy, reach=reach))


@op()
def damped(x: Value, *, reach: int, scale: float, shift: float) -> Value:
    """`LRN` with the usual exponent, for which roots are quicker than logarithms."""
    return damp(x, reach, scale, shift)


@damped.gradient
def _(dy: Value, y: Value, x: Value, *, reach: int, scale: float, shift: float) -> Value:
    base = shift + scale * neighbour_sum(x * x, reach=reach)
    root = sqrt(base)
    direct = dy / (root * sqrt(root))
    return direct - 1.5 * scale * x * neighbour_sum(direct * x / base, reach=reach)


@op(name="LRN", nd="LRN")
def local_response_norm(x: Value, *, alpha: float = 1e-4, beta: float = 0.75, knorm: float = 2, nsize: int) -> Value:
    """`data / (knorm + alpha / nsize * s) ** beta`, where `s` sums the squares of the `nsize` nearest channels."""
    require_axes(x, 3)
    if index(nsize) < 1 or nsize % 2 == 0:
        raise ValueError(f"nsize must be odd and positive, got {nsize}")
    if not x.size:
        return x
    source, reach = working(x), min(nsize // 2, x.shape[1] - 1)
    if beta == 0.75:
        return damped(source, reach=reach, scale=alpha / nsize, shift=float(knorm)).astype(x.dtype)
    base = float(knorm) + alpha / nsize * neighbour_sum(source * source, reach=reach)
    return (source * exp(-float(beta) * log(base))).astype(x.dtype)


@op(name="L2Normalization", nd="L2Normalization")
def l2_normalization(x: Value, *, eps: float = 1e-10, mode: str = "instance") -> Value:
    """`data / sqrt(s + eps)`, where `s` sums the squares over an "instance", its "channel" or "spatial" axes."""
    axes = {"instance": range(1, x.ndim), "channel": range(1, 2), "spatial": range(2, x.ndim)}
    require_choice("mode", mode, axes)
    require_axes(x, {"instance": 1, "channel": 2, "spatial": 3}[mode])
    source = working(x)
    return (source / sqrt(sum_of_squares(source, axis=tuple(axes[mode]), keepdims=True) + float(eps))).astype(x.dtype)
