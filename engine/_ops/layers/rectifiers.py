"""LeakyReLU: rectifiers that let some of a negative input through."""

from __future__ import annotations

from math import sqrt

from engine._ops.declare import op
from engine._ops.elementwise import filled, minimum, where
from engine._ops.functions import erf, expm1
from engine._ops.layers.arguments import along_axis, require_choice, working
from engine._ops.sampling import uniform
from engine._ops.shapes import broadcast_shapes
from engine._ops.tracing import Value

# The constants of Klambauer et al., "Self-Normalizing Neural Networks" (2017).
_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def _exponential(x: Value, alpha: float) -> Value:
    return where(x > 0, x, alpha * expm1(minimum(x, 0)))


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
        y = 0.5 * source * (1 + erf(source * sqrt(0.5)))
    elif act_type == "elu":
        y = _exponential(source, float(slope))
    elif act_type == "selu":
        y = _SELU_SCALE * _exponential(source, _SELU_ALPHA)
    elif act_type == "rrelu":
        if lower_bound > upper_bound:
            raise ValueError(f"lower_bound {lower_bound} exceeds upper_bound {upper_bound}")
        if training:
            slopes = uniform.op(key, float(lower_bound), float(upper_bound), shape=x.shape, dtype=x.dtype)
        else:
            slopes = filled(x.shape, (lower_bound + upper_bound) / 2, x.dtype)
        return where(x > 0, x, x * slopes), slopes
    else:
        y = where(source > 0, source, source * (float(slope) if gamma is None else _learned_slope(x, gamma)))
    return y.astype(x.dtype)
