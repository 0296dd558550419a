"""The arithmetic whose parameters are not simply an operator's inputs followed by its attributes."""

from __future__ import annotations

from string import ascii_lowercase, ascii_uppercase
from typing import Any

import numpy as np

from engine._ops import elementwise, np_algebra, np_math
from engine._ops.errors import OperatorValueError
from engine._runtime.repeats import repeatable
from engine.numpy.arranging import operand
from engine.numpy.methods import Methods
from engine.numpy.searching import nonzero

__all__ = [
    "average",
    "clip",
    "diff",
    "ediff1d",
    "einsum",
    "mean",
    "nan_to_num",
    "prod",
    "product",
    "sometrue",
    "std",
    "var",
    "where",
]


@repeatable
def prod(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    """The product over these axes, or over all."""
    return Methods.prod(a, axis, dtype, out, keepdims)


product = prod


@repeatable
def mean(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    """The average over these axes, or over all. That of integers is float32 by default."""
    return Methods.mean(a, axis, dtype, out, keepdims)


@repeatable
def var(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, ddof: float = 0, keepdims: bool = False) -> Any:
    """The sum of squared deviations from the mean, divided by their number less `ddof`."""
    return Methods.var(a, axis, dtype, out, ddof, keepdims)


@repeatable
def std(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, ddof: float = 0, keepdims: bool = False) -> Any:
    """The square root of `var`."""
    return Methods.std(a, axis, dtype, out, ddof, keepdims)


@repeatable
def sometrue(a: Any, axis: Any = None, keepdims: bool = False, out: Any = None) -> Any:
    """Another name for `any`."""
    return Methods.any(a, axis, out, keepdims)


@repeatable
def average(a: Any, axis: Any = None, weights: Any = None, returned: bool = False, out: Any = None) -> Any:
    """The weighted mean over these axes or over all; with `returned`, a list of that and the sum of the weights."""
    if returned and out is not None:
        mean, total = average(a, axis, weights, True)
        return [elementwise.identity(mean, out=out), total]
    result = np_algebra.average(a, operand(weights), axis=axis, returned=bool(returned), out=out)
    return list(result) if returned else result


@repeatable
def clip(a: Any, a_min: Any, a_max: Any, out: Any = None) -> Any:
    """Each element, limited by the bounds that are not None."""
    if np.isscalar(a) and not any(isinstance(bound, Methods) for bound in (a_min, a_max)):
        return np.clip(a, a_min, a_max)
    return Methods.clip(a, a_min, a_max, out)


@repeatable
def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    """`x` where the condition is not zero and `y` elsewhere, with broadcasting. Without them, `nonzero`."""
    if (x is None) != (y is None):
        raise OperatorValueError("where: give both x and y, or neither")
    if x is None:
        return nonzero(condition)
    if type(x) is int and type(y) is int:
        x = float(x)  # two numbers give the default dtype
    return (x if condition else y) if np.isscalar(condition) else elementwise.where(condition, x, y)


@repeatable
def nan_to_num(x: Any, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    """NaN and the infinities replaced, the latter by default by the dtype's extremes. In place, without `copy`."""
    if np.isscalar(x):
        return np.nan_to_num(x, True, nan, posinf, neginf)
    return np_math.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf, out=None if copy else x)


def _parts(before: Any, x: Any, after: Any) -> list[Any]:
    return [operand(part) for part in (before, x, after) if part is not None]


@repeatable
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    """Each element less the one before it along an axis, `n` times over, once `prepend` and `append` are joined on."""
    return np_algebra.diff(*_parts(prepend, a, append), position=int(prepend is not None), n=n, axis=axis)


@repeatable
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    """The differences of the flattened array, between `to_begin` and `to_end`."""
    return np_algebra.ediff1d(*_parts(to_begin, ary, to_end), position=int(to_begin is not None))


def _subscripts(axes: Any) -> str:
    letters = ascii_uppercase + ascii_lowercase
    if not all(axis is Ellipsis or 0 <= axis < len(letters) for axis in axes):
        raise OperatorValueError(f"einsum: axes are numbered from 0 to {len(letters) - 1}, unlike {axes}")
    return "".join("..." if axis is Ellipsis else letters[axis] for axis in axes)


@repeatable
def einsum(*operands: Any, out: Any = None, optimize: Any = False) -> Any:
    """The sum of products that subscripts describe: `einsum("ij,jk->ik", a, b)` or `einsum(a, [0, 1], b, [1, 2])`.

    `optimize` is a speed hint: operands are always multiplied in pairs, in the order that keeps results small.
    """
    if len(operands) < 2:
        raise OperatorValueError("einsum needs subscripts and at least one operand")
    if isinstance(operands[0], str):
        return np_algebra.einsum(*operands[1:], subscripts=operands[0], out=out)
    subscripts = ",".join(map(_subscripts, operands[1::2]))
    if len(operands) % 2:
        subscripts += "->" + _subscripts(operands[-1])
    return np_algebra.einsum(*operands[:-1:2], subscripts=subscripts, out=out)
