"""LeakyReLU: rectifiers that let some of a negative input through."""

from __future__ import annotations

from math import pi, sqrt

from engine._ops.declare import op
from engine._ops.elementwise import filled, looped, maximum, where
from engine._ops.functions import exp
from engine._ops.layers.arguments import along_axis, require_choice, working
from engine._ops.sampling import uniform
from engine._ops.shapes import broadcast_shapes
from engine._ops.tracing import Value, constant

# The constants of Klambauer et al., "Self-Normalizing Neural Networks" (2017).
_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


@op(elementwise=True)
def gelu(x: Value) -> Value:
    """`x` times the probability that a standard normal variable is below it."""
    return looped("gelu", x)


@op(elementwise=True)
def gelu_slope(x: Value) -> Value:
    """The derivative of `gelu`."""
    return looped("gelu_slope", x)


gelu.gradient(lambda dy, y, x: dy * gelu_slope(x))
gelu_slope.gradient(lambda dy, y, x: dy * exp(-0.5 * x * x) * (2 - x * x) * (1 / sqrt(2 * pi)))


@op(elementwise=True)
def elu(x: Value, *, alpha: float) -> Value:
    """`x` above 0, and else `alpha * (exp(x) - 1)`."""
    return looped("elu", x, constant(alpha))


elu.gradient(lambda dy, y, x, alpha: dy * where(x > 0, 1, y + alpha))


@op(elementwise=True)
def leaky(x: Value, *, slope: float) -> Value:
    """`x` above 0, and else `slope * x`."""
    return maximum(x, x * slope) if 0 < slope <= 1 else where(x > 0, x, x * slope)


leaky.gradient(lambda dy, y, x, slope: where(x > 0, dy, dy * slope))


def _learned_slope(x: Value, gamma: Value) -> Value:
    slope = along_axis(gamma, 1, x.ndim) if gamma.ndim == 1 and x.ndim > 1 else gamma
    if slope.ndim > x.ndim or broadcast_shapes((slope.shape, x.shape)) != x.shape:
        raise ValueError(f"gamma of shape {gamma.shape} does not fit data of shape {x.shape}")
    return slope


@op(name="LeakyReLU", nd="LeakyReLU", npx="leaky_relu", indices="key")
def leaky_relu(
    key: Value,
    x: Value,
    gamma: Value | None = None,
    *,
    act_type: str = "leaky",
    slope: float = 0.25,
    lower_bound: float = 0.125,
    upper_bound: float = 0.334,
    training: bool = False,
) -> Value | tuple[Value, Value]:
    """The activation "leaky", "prelu", "rrelu", "elu", "selu" or "gelu".

    Below zero, "leaky" has the given `slope`, and "elu" is `slope * (exp(x) - 1)`. The slope of "prelu" is gamma, with
    one value or one for each channel. That of "rrelu" is uniform between the bounds in training, and else their mean;
    the slopes are its second result.
    """
    require_choice("act_type", act_type, ("leaky", "prelu", "rrelu", "elu", "selu", "gelu"))
    if (gamma is not None) != (act_type == "prelu"):
        raise ValueError("gamma must be given exactly when act_type is 'prelu'")
    source = working(x)
    if act_type == "gelu":
        y = gelu(source)
    elif act_type == "elu":
        y = elu(source, alpha=float(slope))
    elif act_type == "selu":
        y = _SELU_SCALE * elu(source, alpha=_SELU_ALPHA)
    elif act_type == "rrelu":
        if lower_bound > upper_bound:
            raise ValueError(f"lower_bound {lower_bound} exceeds upper_bound {upper_bound}")
        if training:
            slopes = uniform.op(key, float(lower_bound), float(upper_bound), shape=x.shape, dtype=x.dtype)
        else:
            slopes = filled(x.shape, (lower_bound + upper_bound) / 2, x.dtype)
        return where(x > 0, x, x * slopes), slopes
    elif gamma is None:
        y = leaky(source, slope=1.0 * slope)
    else:
        y = where(source > 0, source, source * _learned_slope(x, gamma))
    return y.astype(x.dtype)
