"""Arithmetic, comparisons, selection and casts."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

from engine._ops.declare import Op, op
from engine._ops.dtypes import BOOL, FLOAT64, INT8, INT64, UINT64, DType, as_dtype, floating, promote
from engine._ops.loops import find_loop
from engine._ops.tracing import Value, constant, converted
from engine._ops.tracing.record import apply


def looped(name: str, *inputs: Value, dtype: DType | None = None, result: DType | None = None) -> Value:
    """A native loop over the inputs, once they are broadcast and converted to `dtype` (by default, promoted)."""
    if dtype is None:
        dtype = promote(inputs)
    weak = all(x.weak for x in inputs)
    return apply(find_loop(name, dtype), [converted(x, dtype) for x in inputs], result or dtype, weak)


def real(name: str, *inputs: Value) -> Value:
    """A loop that only floats have."""
    return looped(name, *inputs, dtype=FLOAT64 if all(x.weak for x in inputs) else floating(promote(inputs)))


def _numeric(name: str, a: Value, b: Value) -> Value:
    """A loop that booleans lack."""
    dtype = promote((a, b))
    return looped(name, a, b, dtype=INT8 if dtype is BOOL else dtype)


@op(nd="cast Cast", npx="cast", elementwise=True, own_dtype=True)
def cast(x: Value, *, dtype: Any) -> Value:
    """Convert each element to `dtype`. Floats become integers by dropping the fraction."""
    y = converted(x, as_dtype(dtype))
    return Value(y.buffer, y.dtype, y.shape, y.strides, y.offset) if y.weak else y


cast.gradient(lambda dy, y, x, dtype: dy)


@op(nd="identity", np="copy", elementwise=True)
def identity(x: Value) -> Value:
    """A copy."""
    return x


@op(name="assign", elementwise=True, own_dtype=True, fills_out=True)
def store(x: Value) -> Value:
    """`out[...] = x`. Since `out` is not an input, this also clears a failure that it holds."""
    return x


@op(nd="stop_gradient BlockGrad", npx="stop_gradient", elementwise=True, differentiable=False)
def stop_gradient(x: Value) -> Value:
    """A copy through which no gradient flows."""
    return x


@op(nd="add broadcast_add broadcast_plus elemwise_add", np="add", elementwise=True)
def add(a: Value, b: Value) -> Value:
    """The sum, with broadcasting."""
    return looped("add", a, b)


add.gradient(lambda dy, y, a, b: (dy, dy))


@op(nd="add_n ElementWiseSum", elementwise=True)
def add_n(*args: Value) -> Value:
    """The sum of all the arguments."""
    return reduce(add, args)


@op(nd="subtract broadcast_sub broadcast_minus elemwise_sub", np="subtract", elementwise=True)
def subtract(a: Value, b: Value) -> Value:
    """The difference, with broadcasting."""
    return looped("subtract", a, b)


subtract.gradient(lambda dy, y, a, b: (dy, -dy))


@op(nd="multiply broadcast_mul elemwise_mul", np="multiply", elementwise=True)
def multiply(a: Value, b: Value) -> Value:
    """The product, with broadcasting."""
    return looped("multiply", a, b)


multiply.gradient(lambda dy, y, a, b: (dy * b, dy * a))


@op(np="divide true_divide", elementwise=True)
def divide(a: Value, b: Value) -> Value:
    """The quotient, with broadcasting."""
    return real("divide", a, b)


@op(name="div", nd="divide true_divide broadcast_div elemwise_div", elementwise=True)
def divide_in_dtype(a: Value, b: Value) -> Value:
    """The quotient, with broadcasting. That of integers is rounded towards zero, and is 0 for a divisor of 0."""
    return looped("divide" if promote((a, b)).kind == "f" else "truncated_divide", a, b)


@divide.gradient
@divide_in_dtype.gradient
def _(dy: Value, y: Value, a: Value, b: Value) -> tuple[Value, Value]:
    da = dy / b
    return da, -da * (a / b)


@op(np="floor_divide", elementwise=True, differentiable=False)
def floor_divide(a: Value, b: Value) -> Value:
    """The quotient rounded down, with broadcasting."""
    return _numeric("floor_divide", a, b)


@op(np="mod remainder", elementwise=True)
def mod(a: Value, b: Value) -> Value:
    """The remainder, which has the divisor's sign."""
    return _numeric("remainder", a, b)


mod.gradient(lambda dy, y, a, b: (dy, -dy * (a // b)))


@op(nd="modulo broadcast_mod", elementwise=True)
def modulo(a: Value, b: Value) -> Value:
    """The remainder, which has the divisor's sign, and is 0 for a divisor of 0."""
    return where(b == 0, 0, a % b)


modulo.rule = mod.rule


@op(nd="power broadcast_power", np="power", elementwise=True)
def power(a: Value, b: Value) -> Value:
    """The first input raised to the second, with broadcasting."""
    return _numeric("power", a, b)


@power.gradient
def _(dy: Value, y: Value, a: Value, b: Value) -> tuple[Value, Value]:
    # Both guards replace 0 * inf by its limit.
    return dy * b * a ** (b - (b != 0)), dy * y * log(where(a == 0, 1, a))


@op(nd="log", np="log", method=True, elementwise=True)
def log(x: Value) -> Value:
    """The natural logarithm."""
    return real("log", x)


log.gradient(lambda dy, y, x: dy / x)


@op(nd="maximum broadcast_maximum", np="maximum", elementwise=True)
def maximum(a: Value, b: Value) -> Value:
    """The larger of each pair, or NaN if either is."""
    return looped("maximum", a, b)


@op(nd="minimum broadcast_minimum", np="minimum", elementwise=True)
def minimum(a: Value, b: Value) -> Value:
    """The smaller of each pair, or NaN if either is."""
    return looped("minimum", a, b)


def _to_winner(dy: Value, a: Value, b: Value, beats: Callable[[Value, Value], Value]) -> tuple[Value, Value]:
    """A tie goes to the first input, unless that is a scalar."""
    first = beats(a, b) if a.buffer.weight else logical_not(beats(b, a))
    return where(first, dy, 0), where(first, 0, dy)


maximum.gradient(lambda dy, y, a, b: _to_winner(dy, a, b, greater))
minimum.gradient(lambda dy, y, a, b: _to_winner(dy, a, b, less))


def limited(x: Value, bound: Value, upper: bool) -> Value:
    """`x`, or the bound where `x` is beyond it. A number that integers cannot hold must not wrap around."""
    if x.dtype.kind in "iu" and bound.weak:
        return where(x > bound if upper else x < bound, bound.astype(x.dtype), x)
    return (minimum if upper else maximum)(x, bound)


@op(nd="clip", method=True, elementwise=True, own_dtype=True)
def clip(x: Value, a_min: Value, a_max: Value) -> Value:
    """Each element, limited to the interval from `a_min` to `a_max`."""
    return limited(limited(x, a_min, False), a_max, True)


@op(nd="negative", np="negative", elementwise=True)
def negative(x: Value) -> Value:
    """Each element with its sign changed."""
    return looped("negative", x)


negative.gradient(lambda dy, y, x: -dy)


@op(nd="sign", np="sign", method=True, elementwise=True, differentiable=False)
def sign(x: Value) -> Value:
    """-1, 0 or 1."""
    return looped("sign", x)


@op(nd="abs", np="abs absolute", method=True, elementwise=True)
def absolute(x: Value) -> Value:
    """The absolute value."""
    return looped("absolute", x)


absolute.gradient(lambda dy, y, x: dy * sign(x))


@op(nd="square", np="square", method=True, elementwise=True)
def square(x: Value) -> Value:
    """Each element times itself."""
    return looped("multiply", x, x)


square.gradient(lambda dy, y, x: dy * (x + x))


@op(elementwise=True, indices="condition")
def where(condition: Value, x: Value, y: Value) -> Value:
    """`x` where the condition is not zero, and `y` elsewhere, with broadcasting."""
    dtype, weak = promote((x, y)), x.weak and y.weak
    if weak and not condition.weak and dtype is FLOAT64:
        dtype = as_dtype(None)
    reads = [converted(condition, BOOL), converted(x, dtype), converted(y, dtype)]
    return apply(find_loop("where", dtype), reads, dtype, weak and condition.weak)


where.gradient(lambda dy, _, condition, x, y: (None, where(condition, dy, 0), where(condition, 0, dy)))


@op(nd="where", indices="condition")
def where_rows(condition: Value, x: Value, y: Value) -> Value:
    """`x` where the condition is not zero, and `y` elsewhere. A vector of conditions chooses whole rows."""
    if x.shape != y.shape or condition.shape not in (x.shape, x.shape[:1]):
        raise ValueError("x and y must have one shape, and the condition that shape or its first axis")
    return where(condition.reshape(condition.shape + (1,) * (x.ndim - condition.ndim)), x, y)


def _comparison(name: str, nd: str, meaning: str) -> Op:
    def compare(a: Value, b: Value) -> Value:
        dtype = promote((a, b))
        if dtype.kind == "f" and not any(x.dtype.kind == "f" and not x.weak for x in (a, b)):
            dtype = FLOAT64  # float32 would round large integers
        elif dtype.kind in "iu" and dtype.itemsize < 8 and any(x.weak for x in (a, b)):
            dtype = INT64  # a number outside the array's range must not wrap around
        exact = looped(name, a, b, dtype=dtype, result=BOOL)
        if dtype is UINT64 and (a.weak or b.weak):  # no integer type holds both it and a negative number
            return where((a if a.weak else b) < 0, looped(name, a, b, dtype=FLOAT64, result=BOOL), exact)
        return exact

    compare.__doc__ = f"Whether {meaning}, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype."
    return op(name=name, nd=f"{nd} broadcast_{nd}", np=name, elementwise=True, differentiable=False)(compare)


equal = _comparison("equal", "equal", "the inputs are equal")
not_equal = _comparison("not_equal", "not_equal", "the inputs differ")
less: Op = _comparison("less", "lesser", "the first input is less than the second")
less_equal = _comparison("less_equal", "lesser_equal", "the first input is at most the second")
greater: Op = _comparison("greater", "greater", "the first input is greater than the second")
greater_equal = _comparison("greater_equal", "greater_equal", "the first input is at least the second")


def _connective(name: str, meaning: str) -> Op:
    def connect(a: Value, b: Value) -> Value:
        return looped(name, a, b, dtype=BOOL)

    connect.__doc__ = f"Whether {meaning} nonzero, with broadcasting."
    return op(name=name, nd=f"{name} broadcast_{name}", np=name, elementwise=True, differentiable=False)(connect)


logical_and = _connective("logical_and", "both inputs are")
logical_or = _connective("logical_or", "either input is")
logical_xor = _connective("logical_xor", "exactly one input is")


@op(nd="logical_not", np="logical_not", elementwise=True, differentiable=False)
def logical_not(x: Value) -> Value:
    """Whether each element is zero."""
    return looped("logical_not", x, dtype=BOOL)


def _classifier(name: str, meaning: str) -> Op:
    def classify(x: Value) -> Value:
        return looped(name, x, dtype=floating(x.dtype), result=BOOL)

    classify.__doc__ = f"Whether each element is {meaning}."
    return op(name=name, nd=f"contrib.{name}", np=name, elementwise=True, differentiable=False)(classify)


isnan = _classifier("isnan", "NaN")
isinf = _classifier("isinf", "infinite")
isfinite = _classifier("isfinite", "neither infinite nor NaN")


def filled(shape: tuple[int, ...], fill: float, dtype: DType) -> Value:
    """A constant of this shape, which takes no memory."""
    return constant(fill, dtype).restrided(shape, (0,) * len(shape))


@op(nd="zeros_like", method=True, elementwise=True, differentiable=False, own_dtype=True)
def zeros_like(x: Value, *, dtype: Any = None) -> Value:
    """Zeros with the input's shape and, by default, its dtype."""
    return filled(x.shape, 0, x.dtype if dtype is None else as_dtype(dtype))


@op(nd="ones_like", method=True, elementwise=True, differentiable=False, own_dtype=True)
def ones_like(x: Value, *, dtype: Any = None) -> Value:
    """Ones with the input's shape and, by default, its dtype."""
    return filled(x.shape, 1, x.dtype if dtype is None else as_dtype(dtype))
