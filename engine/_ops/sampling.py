"""Random operators, and checks on their parameters. The first input of a draw is its key, an int from `next_key`."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from math import inf, prod
from numbers import Real
from typing import Any, NamedTuple

from engine._core.handles import Array
from engine._ops.declare import Op, Operator, bind, op
from engine._ops.dtypes import BOOL, FLOAT32, FLOAT64, INT64, DType
from engine._ops.elementwise import log, where
from engine._ops.errors import OperatorTypeError, OperatorValueError
from engine._ops.gathering import gather, index_dtype
from engine._ops.primitives import sample
from engine._ops.reductions import all_
from engine._ops.shapes import Shape, as_axes
from engine._ops.tracing import Value, converted
from engine._runtime.context import Context, usable
from engine._runtime.frontend import invoke
from engine._runtime.random_keys import next_key
from engine._runtime.scopes import numpy_shapes

_PLAIN_NUMBERS = frozenset((int, float))


class Rule(NamedTuple):
    """A condition on one parameter of a distribution. `holds` takes those it `reads`, as numbers or as Values."""

    reads: slice  # of the parameters; the last is the one that is blamed
    name: str
    demand: str
    holds: Callable[..., Any]


def at_least_0(position: int, name: str) -> Rule:
    return Rule(slice(position, position + 1), name, "finite and at least 0", lambda x: (x >= 0) & (x < inf))


def positive(position: int, name: str) -> Rule:
    return Rule(slice(position, position + 1), name, "finite and positive", lambda x: (x > 0) & (x < inf))


@op(name="required", own_dtype=True, indices="holds")
def _required(x: Value, holds: Value, *, rule: str) -> Value:
    return sample.required(x, holds, rule)


_required.gradient(lambda dy, y, x, holds, rule: dy)


def integer_bounds(low: Any, high: Any, dtype: DType) -> tuple[int, int]:
    """The bounds of `randint`, once they are known to be integers that this dtype can hold."""
    for bound in low, high:
        if type(bound) is not int and not (isinstance(bound, Real) and float(bound).is_integer()):
            raise OperatorTypeError(f"randint: low and high must be integers, got {low!r} and {high!r}")
    span = 1 << 8 * dtype.itemsize
    least = 0 if dtype.kind == "u" else -span // 2
    if low < least or high > min(least + span, 2**63 - 1):
        raise OperatorValueError(f"randint: the range from {low} to {high} does not fit {dtype}")
    return int(low), int(high)


class Distribution:
    """An Op `(key, *parameters, shape, dtype)`, whose parameters broadcast to `shape`.

    `formula(key, shape, working_dtype, *parameters)` makes the samples. A number that breaks a rule raises at the
    call; an array that does fails the task. It is `differentiable` only if the formula calls nothing but Ops.
    """

    def __init__(
        self, name: str, formula: Callable[..., Value], *rules: Rule, kinds: str = "f", differentiable: bool = False
    ) -> None:
        self.name, self.rules = name.removeprefix("np_"), rules

        def function(key: Value, *parameters: Value, shape: Shape, dtype: DType) -> Value:
            if dtype.kind not in kinds:
                raise TypeError(f"dtype must be {'a float' if kinds == 'f' else 'an integer'} type, not {dtype}")
            checked = list(parameters)
            for rule in rules:
                if not all(parameter.weak for parameter in parameters[rule.reads]):
                    blamed, text = rule.reads.stop - 1, f"{rule.name} must be {rule.demand}"
                    checked[blamed] = _required(checked[blamed], rule.holds(*parameters[rule.reads]), rule=text)
            working = INT64 if "f" not in kinds else FLOAT64 if dtype is FLOAT64 else FLOAT32
            return formula(key, shape, working, *checked).broadcast_to(shape).astype(dtype)

        self.op = op(name=f"random_{name}", own_dtype=True, differentiable=differentiable)(function)

    def draw(
        self, array_class: Any, ctx: Context | None, *parameters: Any, shape: Shape, dtype: DType, out: Any
    ) -> Any:
        """Run the Op with the next key of `ctx`."""
        operator, ctx = self.prepared(array_class, ctx, parameters, shape, dtype)
        return invoke(operator, (next_key(ctx), *parameters), out)

    def prepared(
        self, array_class: Any, ctx: Context | None, parameters: tuple[Any, ...], shape: Shape, dtype: DType
    ) -> tuple[Operator, Context]:
        """The Operator and the context of a draw, once the parameters that are numbers have been checked."""
        plain = _PLAIN_NUMBERS.issuperset(map(type, parameters))
        for parameter in () if plain else parameters:
            if not isinstance(parameter, (Array, Real)):
                raise OperatorTypeError(f"{self.name}: a parameter must be a number or an array, not {parameter!r}")
        for reads, name, demand, holds in self.rules:
            values = parameters[reads]
            if (plain or not any(isinstance(value, Array) for value in values)) and not holds(*values):
                raise OperatorValueError(f"{self.name}: {name} must be {demand}, got {values[-1]}")
        ctx = usable(ctx)
        return _operator(self.op, array_class, ctx, shape, dtype, numpy_shapes.get()), ctx


@lru_cache(maxsize=1024)
def _operator(of: Op, array_class: Any, ctx: Context, shape: Shape, dtype: DType, zero_dim: bool) -> Operator:
    """Cheaper to look up than `Op.operator`, since these attributes are known to be plain."""
    return bind(of, {"shape": shape, "dtype": dtype}, zero_dim, (ctx, array_class))


def _affine(law: str, key: Value, shape: Shape, dtype: DType, scale: Value, shift: Value | None = None) -> Value:
    scaled = converted(scale, dtype) * sample.standard(law, key, shape, dtype)
    return scaled if shift is None else scaled + converted(shift, dtype)


def _poisson_of_gamma(key: Value, shape: Shape, alpha: Value, scale: Value) -> Value:
    return sample.poisson(key, sample.gamma(key, alpha, shape) * scale, shape, stream=1)


def _overdispersed(key: Value, shape: Shape, dtype: DType, mu: Value, alpha: Value) -> Value:
    # As alpha goes to 0 the factor's variance does too, which leaves a Poisson distribution.
    alpha = alpha.astype(FLOAT64) + 1e-200
    return _poisson_of_gamma(key, shape, 1 / alpha, alpha * mu)


uniform = Distribution(
    "uniform",
    lambda key, shape, dtype, low, high: _affine("uniform", key, shape, dtype, high - low, low),
    Rule(slice(2), "high", "at least low", lambda low, high: high >= low),
)
normal = Distribution(
    "normal",
    lambda key, shape, dtype, loc, scale: _affine("normal", key, shape, dtype, scale, loc),
    at_least_0(1, "scale"),
)
exponential = Distribution(
    "exponential",
    lambda key, shape, dtype, scale: _affine("exponential", key, shape, dtype, scale),
    at_least_0(0, "scale"),
)
exponential_by_rate = Distribution(
    "exponential_by_rate",
    lambda key, shape, dtype, lam: _affine("exponential", key, shape, dtype, 1 / lam),
    positive(0, "lam"),
)
gamma = Distribution(
    "gamma",
    lambda key, shape, dtype, alpha, beta: sample.gamma(key, alpha, shape) * beta,
    at_least_0(0, "alpha"),
    at_least_0(1, "beta"),
)
poisson = Distribution("poisson", lambda key, shape, dtype, lam: sample.poisson(key, lam, shape), at_least_0(0, "lam"))
negative_binomial = Distribution(
    "negative_binomial",
    lambda key, shape, dtype, k, p: _poisson_of_gamma(key, shape, k, (1 - p) / p),
    positive(0, "k"),
    Rule(slice(1, 2), "p", "above 0 and at most 1", lambda p: (p > 0) & (p <= 1)),
)
generalized_negative_binomial = Distribution(
    "generalized_negative_binomial", _overdispersed, at_least_0(0, "mu"), at_least_0(1, "alpha")
)
bernoulli = Distribution(
    "bernoulli",
    lambda key, shape, dtype, prob: sample.standard("uniform", key, shape, FLOAT64) < prob,
    Rule(slice(1), "prob", "between 0 and 1", lambda prob: (prob >= 0) & (prob <= 1)),
    kinds="fiub",
)
randint = Distribution(
    "randint",
    lambda key, shape, dtype, low, high: sample.integers(key, low, high, shape),
    Rule(slice(2), "high", "greater than low", lambda low, high: high > low),
    kinds="iu",
)


@op(own_dtype=True, differentiable=False)
def permutation(key: Value, *, length: int) -> Value:
    """The int64 numbers below `length`, in random order."""
    return sample.permutation(key, length)


@op(indices="key")
def shuffle(key: Value, x: Value) -> Value:
    """The entries of the first axis in random order."""
    if not x.ndim:
        raise ValueError("there is no axis to shuffle")
    return gather(x, permutation(key, length=x.shape[0]), axis=0)


@op(own_dtype=True, differentiable=False)
def categorical(key: Value, weights: Value, *, samples: int) -> Value:
    """int64 positions along the last axis, which `samples` of them replace."""
    return sample.categorical(key, weights, samples)


@op(own_dtype=True, indices="key")
def multinomial(key: Value, x: Value, *, shape: Shape, get_prob: bool, dtype: DType) -> Value | tuple[Value, Value]:
    """`shape` positions for each line of probabilities along the last axis and, if asked, their logarithms."""
    if min(shape, default=0) < 0:
        raise ValueError(f"a shape cannot have negative lengths, got {shape}")
    drawn = categorical(key, x, samples=prod(shape))
    shape = x.shape[:-1] + shape
    samples = drawn.reshape(shape).astype(index_dtype(dtype, x.shape[-1]))
    return (samples, log(gather(x, drawn, axis=-1, along=True)).reshape(shape)) if get_prob else samples


@op(own_dtype=True, differentiable=False)
def survivors(key: Value, *, p: float, shape: Shape) -> Value:
    """Flags that are False with probability `p`."""
    return sample.standard("uniform", key, shape, FLOAT32) >= p


@op(name="Dropout", indices="key")
def dropout(key: Value, x: Value, *, p: float = 0.5, axes: Any = (), active: bool = True) -> Value:
    """If `active`, zeroes each element with probability `p` and scales up the rest. A choice is shared along `axes`."""
    if not 0 <= p <= 1:
        raise ValueError(f"p must be between 0 and 1, got {p}")
    shared = as_axes(axes or (), x.ndim)
    if not active or p == 0:
        return x
    kept = survivors(key, p=p, shape=tuple([1 if axis in shared else n for axis, n in enumerate(x.shape)]))
    return where(kept, x * (1 / (1 - p) if p < 1 else 0.0), 0)


@op(npx="constraint_check", own_dtype=True, differentiable=False)
def constraint_check(x: Value, *, msg: str = "the constraint is violated") -> Value:
    """True if no element is zero. Otherwise reading the result raises an error with this message."""
    holds = all_(x)
    return sample.required(holds, holds, msg, exact=True).astype(BOOL)
