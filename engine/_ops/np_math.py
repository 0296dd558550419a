"""The elementwise functions that only mx.np has."""

from __future__ import annotations

import math
from operator import index
from typing import Any

import numpy as np

from engine._ops.declare import Op, op
from engine._ops.dtypes import FLOAT16, FLOAT32, FLOAT64, as_dtype, floating, promote
from engine._ops.elementwise import isinf, isnan, limited, looped, real, sign, where
from engine._ops.functions import exp, rint, trunc
from engine._ops.tracing import Value


def _integral(name: str, meaning: str) -> Op:
    def function(a: Value, b: Value) -> Value:
        return looped(name, a, b)

    function.__doc__ = f"{meaning}, with broadcasting."
    return op(name=name, np=name, elementwise=True, differentiable=False)(function)


bitwise_and = _integral("bitwise_and", "The bits that two integers or booleans share")
bitwise_or = _integral("bitwise_or", "The bits that either of two integers or booleans has")
bitwise_xor = _integral("bitwise_xor", "The bits in which two integers or booleans differ")
left_shift = _integral("left_shift", "The first integer's bits, moved left by the second")
right_shift = _integral("right_shift", "The first integer's bits, moved right by the second")
gcd = _integral("gcd", "The greatest common divisor of two integers")
lcm = _integral("lcm", "The least common multiple of two integers")


@op(np="invert bitwise_not", elementwise=True, differentiable=False)
def invert(x: Value) -> Value:
    """Each integer or boolean with all its bits flipped."""
    return looped("invert", x)


@op(np="positive", elementwise=True)
def positive(x: Value) -> Value:
    """A copy."""
    return x


@op(np="fabs", elementwise=True)
def fabs(x: Value) -> Value:
    """The absolute value."""
    return abs(x)


@op(np="exp2", elementwise=True)
def exp2(x: Value) -> Value:
    """2 raised to each element."""
    return real("exp2", x)


exp2.gradient(lambda dy, y, x: dy * y * math.log(2))


@op(np="ldexp", elementwise=True)
def ldexp(a: Value, b: Value) -> Value:
    """`x1 * 2 ** x2`, with broadcasting."""
    return (a.astype(FLOAT64) * exp2(b.astype(FLOAT64))).astype(floating(promote((a, b))))


@op(np="arctan2", elementwise=True)
def arctan2(a: Value, b: Value) -> Value:
    """The angle of the point with ordinate `x1` and abscissa `x2`, with broadcasting."""
    return real("arctan2", a, b)


@arctan2.gradient
def _(dy: Value, y: Value, a: Value, b: Value) -> tuple[Value, Value]:
    scaled = dy / (a * a + b * b)
    return scaled * b, -scaled * a


@op(np="logaddexp", elementwise=True)
def logaddexp(a: Value, b: Value) -> Value:
    """`log(exp(x1) + exp(x2))` without overflow, with broadcasting."""
    return real("logaddexp", a, b)


logaddexp.gradient(lambda dy, y, a, b: (dy * exp(a - y), dy * exp(b - y)))


@op(np="copysign", elementwise=True)
def copysign(a: Value, b: Value) -> Value:
    """The first input's magnitude with the second's sign, with broadcasting."""
    return looped("copysign", a, b) if promote((a, b)).kind == "f" else where(b < 0, -abs(a), abs(a))


copysign.gradient(lambda dy, y, a, b: dy * sign(a) * sign(y))


@op(np="fmod", elementwise=True)
def fmod(a: Value, b: Value) -> Value:
    """The remainder, which has the dividend's sign."""
    return looped("fmod", a, b)


fmod.gradient(lambda dy, y, a, b: (dy, -dy * trunc(a / b)))


@op(np="fmax", elementwise=True)
def fmax(a: Value, b: Value) -> Value:
    """The larger of each pair, or the one that is not NaN."""
    return where((a >= b) | isnan(b), a, b)


@op(np="fmin", elementwise=True)
def fmin(a: Value, b: Value) -> Value:
    """The smaller of each pair, or the one that is not NaN."""
    return where((a <= b) | isnan(b), a, b)


@op(np="isposinf", elementwise=True, differentiable=False)
def isposinf(x: Value) -> Value:
    """Whether each element is positive infinity."""
    return isinf(x) & (x > 0)


@op(np="isneginf", elementwise=True, differentiable=False)
def isneginf(x: Value) -> Value:
    """Whether each element is negative infinity."""
    return isinf(x) & (x < 0)


@op(np="around round round_", elementwise=True, differentiable=False)
def around(x: Value, *, decimals: int = 0) -> Value:
    """Each element rounded to this many decimals, and from halfway to the even digit."""
    if not index(decimals) or (x.dtype.kind != "f" and decimals > 0):
        return rint(x)
    wide = x.astype(FLOAT32 if x.dtype in (FLOAT16, FLOAT32) else FLOAT64)
    scale = 10.0 ** abs(decimals)
    return (rint(wide * scale) / scale if decimals > 0 else rint(wide / scale) * scale).astype(x.dtype)


@op(elementwise=True)
def nan_to_num(x: Value, *, nan: float, posinf: float | None, neginf: float | None) -> Value:
    if x.dtype.kind != "f":
        return x
    largest = float(np.finfo(x.dtype).max)
    above, below = largest if posinf is None else posinf, -largest if neginf is None else neginf
    return where(isnan(x), nan, where(x == math.inf, above, where(x == -math.inf, below, x)))


@op(name="np_clip", elementwise=True)
def clip(x: Value, *bounds: Value, lower: bool, upper: bool) -> Value:
    """`bounds` holds those of the two bounds that the attributes say are given."""
    x = x.astype(promote((x, *bounds)))
    x = limited(x, bounds[0], False) if lower else x
    return limited(x, bounds[-1], True) if upper else x


@op(indices="x")
def full_like(x: Value, fill: Value, *, dtype: Any) -> Value:
    return fill.astype(as_dtype(dtype, x.dtype)).broadcast_to(x.shape)
