"""Real functions of each element: roots, exponentials, trigonometry, rounding, special functions, activations."""

from __future__ import annotations

import math
from collections.abc import Callable

from engine._ops.declare import Op, op
from engine._ops.dtypes import FLOAT16, FLOAT32
from engine._ops.elementwise import clip, looped, maximum, real, sign, where
from engine._ops.tracing import Value, converted

_SPECIAL = ("erf", "erfinv", "gamma", "gammaln", "digamma", "trigamma")


@op(nd="broadcast_hypot", np="hypot", elementwise=True)
def hypot(a: Value, b: Value) -> Value:
    """The hypotenuse of a right triangle with these legs, with broadcasting."""
    return real("hypot", a, b)


hypot.gradient(lambda dy, y, a, b: (dy * a / y, dy * b / y))


def _function(name: str, meaning: str, rule: Callable[[Value, Value, Value], Value] | None, public: bool = True) -> Op:
    """Declare the native loop of this name, whose gradient is `rule(dy, y, x)`."""

    def function(x: Value) -> Value:
        if name in _SPECIAL and x.dtype is FLOAT16:
            return converted(looped(name, x, dtype=FLOAT32), FLOAT16)
        return real(name, x)

    function.__doc__ = f"{meaning} of each element."
    names = {"nd": name, "npx" if name in _SPECIAL else "np": name} if public else {}
    declared = op(name=name, method=name not in _SPECIAL, elementwise=True, **names)(function)
    declared.rule = rule
    return declared


sqrt = _function("sqrt", "The square root", lambda dy, y, x: dy / (y + y))
cbrt = _function("cbrt", "The cube root", lambda dy, y, x: dy / (3 * y * y))
exp = _function("exp", "The exponential", lambda dy, y, x: dy * y)
expm1 = _function("expm1", "One less than the exponential", lambda dy, y, x: dy * exp(x))
log2 = _function("log2", "The base-2 logarithm", lambda dy, y, x: dy / (x * math.log(2)))
log10 = _function("log10", "The base-10 logarithm", lambda dy, y, x: dy / (x * math.log(10)))
log1p = _function("log1p", "The logarithm of one plus the value", lambda dy, y, x: dy / (1 + x))
sin: Op = _function("sin", "The sine", lambda dy, y, x: dy * cos(x))
cos: Op = _function("cos", "The cosine", lambda dy, y, x: -dy * sin(x))
tan = _function("tan", "The tangent", lambda dy, y, x: dy * (1 + y * y))
arcsin = _function("arcsin", "The inverse sine", lambda dy, y, x: dy / sqrt(1 - x * x))
arccos = _function("arccos", "The inverse cosine", lambda dy, y, x: -dy / sqrt(1 - x * x))
arctan = _function("arctan", "The inverse tangent", lambda dy, y, x: dy / (1 + x * x))
sinh: Op = _function("sinh", "The hyperbolic sine", lambda dy, y, x: dy * cosh(x))
cosh: Op = _function("cosh", "The hyperbolic cosine", lambda dy, y, x: dy * sinh(x))
tanh = _function("tanh", "The hyperbolic tangent", lambda dy, y, x: dy * (1 - y * y))
arcsinh = _function("arcsinh", "The inverse hyperbolic sine", lambda dy, y, x: dy / hypot(x, 1))
arccosh = _function("arccosh", "The inverse hyperbolic cosine", lambda dy, y, x: dy / sqrt(x * x - 1))
arctanh = _function("arctanh", "The inverse hyperbolic tangent", lambda dy, y, x: dy / (1 - x * x))
erf = _function("erf", "The error function", lambda dy, y, x: dy * (2 / math.sqrt(math.pi)) * exp(-x * x))
erfinv = _function("erfinv", "The inverse error function", lambda dy, y, x: dy * (math.sqrt(math.pi) / 2) * exp(y * y))
gamma = _function("gamma", "The gamma function", lambda dy, y, x: dy * y * digamma(x))
gammaln = _function("gammaln", "The logarithm of the absolute gamma function", lambda dy, y, x: dy * digamma(x))
digamma: Op = _function("digamma", "The derivative of `gammaln`", lambda dy, y, x: dy * trigamma(x))
trigamma: Op = _function("trigamma", "The derivative of the digamma function", None, public=False)


@op(nd="reciprocal", np="reciprocal", method=True, elementwise=True)
def reciprocal(x: Value) -> Value:
    """One over each element."""
    return 1 / x


@op(nd="rsqrt", method=True, elementwise=True)
def rsqrt(x: Value) -> Value:
    """One over the square root."""
    return 1 / sqrt(x)


@op(nd="rcbrt", method=True, elementwise=True)
def rcbrt(x: Value) -> Value:
    """One over the cube root."""
    return 1 / cbrt(x)


@op(nd="degrees", np="degrees rad2deg", method=True, elementwise=True)
def degrees(x: Value) -> Value:
    """Radians as degrees."""
    return x * (180 / math.pi)


@op(nd="radians", np="radians deg2rad", method=True, elementwise=True)
def radians(x: Value) -> Value:
    """Degrees as radians."""
    return x * (math.pi / 180)


def _rounding(name: str, meaning: str, **names: str) -> Op:
    def function(x: Value) -> Value:
        return looped(name, x) if x.dtype.kind == "f" else x

    function.__doc__ = f"Each element rounded {meaning}."
    return op(name=name, method=True, elementwise=True, differentiable=False, **names)(function)


floor = _rounding("floor", "down", nd="floor", np="floor")
ceil = _rounding("ceil", "up", nd="ceil", np="ceil")
trunc = _rounding("trunc", "towards zero", nd="trunc", np="trunc")
rint = _rounding("rint", "to the nearest integer, and from halfway to the even one", np="rint")


@op(nd="fix", np="fix", method=True, elementwise=True)
def fix(x: Value) -> Value:
    """Each element rounded towards zero."""
    return trunc(x)


@op(nd="round", method=True, elementwise=True, differentiable=False)
def round_half_away(x: Value) -> Value:
    """Each element rounded to the nearest integer, and from halfway away from zero."""
    whole = trunc(x)
    return where(abs(x - whole) >= 0.5, whole + sign(x), whole)


@op(nd="rint", method=True, elementwise=True, differentiable=False)
def round_half_down(x: Value) -> Value:
    """Each element rounded to the nearest integer, and from halfway down."""
    below, above = floor(x), ceil(x)
    return where(x - below <= above - x, below, above)


@op(nd="relu", npx="relu", method=True, elementwise=True)
def relu(x: Value) -> Value:
    """Each element, or 0 if it is negative."""
    return maximum(x, 0)


relu.gradient(lambda dy, y, x: where(y > 0, dy, 0))


@op(nd="sigmoid", npx="sigmoid", method=True, elementwise=True)
def sigmoid(x: Value) -> Value:
    """The logistic function, `1 / (1 + exp(-x))`."""
    return looped("sigmoid", x) if x.dtype is FLOAT32 else 1 / (1 + exp(-x))


sigmoid.gradient(lambda dy, y, x: dy * y * (1 - y))


@op(nd="hard_sigmoid", elementwise=True)
def hard_sigmoid(x: Value, *, alpha: float = 0.2, beta: float = 0.5) -> Value:
    """`alpha * x + beta`, limited to the interval from 0 to 1."""
    return clip(float(alpha) * x + float(beta), 0, 1)


hard_sigmoid.gradient(lambda dy, y, x, alpha, beta: where((y > 0) & (y < 1), dy * float(alpha), 0))


@op(elementwise=True)
def softrelu(x: Value) -> Value:
    """`log(1 + exp(x))`, without overflow."""
    return looped("softrelu", x) if x.dtype is FLOAT32 else maximum(x, 0) + log1p(exp(-abs(x)))


softrelu.gradient(lambda dy, y, x: dy * sigmoid(x))


@op(nd="softsign", elementwise=True)
def softsign(x: Value) -> Value:
    """`x / (1 + abs(x))`."""
    return x / (1 + abs(x))


softsign.gradient(lambda dy, y, x: dy / ((1 + abs(x)) * (1 + abs(x))))

_ACTIVATIONS = {"relu": relu, "sigmoid": sigmoid, "tanh": tanh, "softrelu": softrelu, "softsign": softsign}


@op(nd="Activation", npx="activation", elementwise=True)
def activation(x: Value, *, act_type: str) -> Value:
    """Apply "relu", "sigmoid", "tanh", "softrelu" or "softsign" to each element."""
    if act_type not in _ACTIVATIONS:
        raise ValueError(f"act_type must be one of {', '.join(_ACTIVATIONS)}, not {act_type!r}")
    return _ACTIVATIONS[act_type](x)


@op(nd="smooth_l1", npx="smooth_l1", elementwise=True)
def smooth_l1(x: Value, *, scalar: float = 1.0) -> Value:
    """`(scalar * x) ** 2 / 2` within `1 / scalar ** 2` of zero, and growing as `abs(x)` beyond."""
    curvature = float(scalar) ** 2
    if not curvature:
        raise ValueError("scalar must not be 0")
    return where(abs(x) < 1 / curvature, 0.5 * curvature * x * x, abs(x) - 0.5 / curvature)
