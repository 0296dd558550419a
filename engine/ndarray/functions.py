"""The functions of mx.nd that do more than call one operator."""

from __future__ import annotations

import operator
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from engine._ops import gathering, nd_extras
from engine._ops.declare import SPELLINGS
from engine._ops.errors import OperatorTypeError
from engine._runtime.frontend import invoke
from engine._runtime.repeats import repeatable
from engine.ndarray.creation import array
from engine.ndarray.ndarray import NDArray

# What each of these functions gives for two plain numbers.
_ON_NUMBERS: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "true_divide": operator.truediv,
    "modulo": operator.mod,
    "power": operator.pow,
    "maximum": max,
    "minimum": min,
    "equal": lambda a, b: int(a == b),
    "not_equal": lambda a, b: int(a != b),
    "greater": lambda a, b: int(a > b),
    "greater_equal": lambda a, b: int(a >= b),
    "lesser": lambda a, b: int(a < b),
    "lesser_equal": lambda a, b: int(a <= b),
    "logical_and": lambda a, b: int(bool(a and b)),
    "logical_or": lambda a, b: int(bool(a or b)),
    "logical_xor": lambda a, b: int(bool(a) != bool(b)),
}


def _binary(spelling: str) -> Callable[..., Any]:
    op, on_numbers = SPELLINGS["nd"][spelling], _ON_NUMBERS[spelling]
    on_arrays = op.operator({})

    def function(lhs: Any, rhs: Any, out: Any = None, name: str | None = None) -> Any:
        try:
            return invoke(on_arrays, (lhs, rhs), out)
        except OperatorTypeError:
            if out is not None or not (isinstance(lhs, Real) and isinstance(rhs, Real)):
                raise
        return on_numbers(lhs, rhs)

    function.__name__ = function.__qualname__ = spelling
    function.__doc__ = f"{op.__doc__}\n\nEither input may be a number. If both are, so is the result."
    return repeatable(function, ())


BINARY = {spelling: _binary(spelling) for spelling in _ON_NUMBERS}
_power = BINARY["power"]


def power(base: Any, exp: Any, out: Any = None, name: str | None = None) -> Any:
    """`base` raised to `exp`, with broadcasting. Either may be a number. If both are, so is the result."""
    return _power(base, exp, out)


BINARY["power"] = power


def histogram(a: NDArray, bins: int | NDArray = 10, range: tuple[float, float] | None = None) -> list[NDArray]:
    """How many elements fall in each bin, as int64, and the bins' edges.

    `bins` is the edges, or the number of equal bins in `range`. Without a range, this waits for the least and the
    greatest element.
    """
    if isinstance(bins, NDArray):
        return [nd_extras.bin_counts(a, bins), bins.copy()]
    edges = np.histogram_bin_edges([] if range else [a.min().item(), a.max().item()], bins, range)
    counts = nd_extras.bin_counts(a, array(edges, a.context, "float64"), equal=True)
    return [counts, array(edges, a.context, a.dtype if np.issubdtype(a.dtype, np.floating) else None)]


def onehot_encode(indices: NDArray, out: NDArray) -> NDArray:
    """Fill the matrix `out` with `one_hot` of the indices."""
    return gathering.one_hot(indices, depth=out.shape[-1], dtype=out.dtype, out=out)
