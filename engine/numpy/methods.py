"""The methods of mx.np's arrays that only call operators, and so serve symbolic arrays as well."""

from __future__ import annotations

from typing import Any

from engine._ops import elementwise, gathering, layout, np_layout, np_math, ordering, products, reductions
from engine._runtime.repeats import on_arrays, unscoped


def _together(lengths: tuple[Any, ...]) -> Any:
    """What `f(2, 3)` and `f((2, 3))` both mean."""
    return lengths[0] if len(lengths) == 1 else lengths


class Methods:
    """Each is the function of the same name in mx.np, and returns a new array."""

    __slots__ = ()

    @property
    @unscoped
    def T(self) -> Any:
        """A copy with the axes reversed."""
        return layout.transpose(self)

    @on_arrays
    def reshape(self, *shape: Any, order: str = "C") -> Any:
        """A copy in another shape, given as one tuple or as separate lengths. One length may be -1."""
        if not shape:
            raise TypeError("reshape needs a shape")
        return np_layout.reshape(self, newshape=_together(shape), order=order)

    @on_arrays
    def flatten(self, order: str = "C") -> Any:
        """A copy with one axis."""
        return np_layout.reshape(self, newshape=-1, order=order)

    ravel = flatten

    @on_arrays
    def transpose(self, *axes: Any) -> Any:
        """A copy with the axes in the given order, or reversed."""
        return layout.transpose(self, axes=_together(axes) if axes else None)

    @on_arrays
    def swapaxes(self, axis1: int, axis2: int) -> Any:
        """A copy with two axes exchanged."""
        return layout.swapaxes(self, dim1=axis1, dim2=axis2)

    @on_arrays
    def squeeze(self, axis: Any = None) -> Any:
        """A copy without these axes of length 1, or without all such axes."""
        return layout.squeeze(self, axis=axis)

    @on_arrays
    def repeat(self, repeats: Any, axis: int | None = None) -> Any:
        """Each element repeated along an axis, or in the flattened array."""
        return np_layout.repeat(self, repeats=repeats, axis=axis)

    @on_arrays
    def take(self, indices: Any, axis: int | None = None, mode: str = "raise") -> Any:
        """The entries at `indices` along an axis, or in the flattened array."""
        return gathering.take(self, indices, axis=axis, mode=mode)

    @on_arrays
    def dot(self, b: Any, out: Any = None) -> Any:
        """The sum of products over the last axis and the last but one of `b`, or its only one."""
        return products.dot(self, b, out=out)

    @on_arrays
    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Any:
        """Each element, limited by the bounds that are not None."""
        bounds = [bound for bound in (min, max) if bound is not None]
        return np_math.clip(self, *bounds, lower=min is not None, upper=max is not None, out=out)

    @on_arrays
    def round(self, decimals: int = 0, out: Any = None) -> Any:
        """Each element rounded to this many decimals, and from halfway to the even digit."""
        return np_math.around(self, decimals=decimals, out=out)

    @on_arrays
    def sum(self, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        """The sum over these axes, or over all."""
        return reductions.sum_(self, axis=axis, dtype=dtype, keepdims=keepdims, out=out)

    @on_arrays
    def prod(self, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        """The product over these axes, or over all."""
        return reductions.prod_(self, axis=axis, dtype=dtype, keepdims=keepdims, out=out)

    @on_arrays
    def mean(self, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        """The average over these axes, or over all. That of integers is float32 by default."""
        return reductions.mean(self, axis=axis, dtype=dtype, keepdims=keepdims, out=out)

    @on_arrays
    def var(self, axis: Any = None, dtype: Any = None, out: Any = None, ddof: float = 0, keepdims: bool = False) -> Any:
        """The sum of squared deviations from the mean, divided by their number less `ddof`."""
        return reductions.var(self, axis=axis, dtype=dtype, ddof=ddof, keepdims=keepdims, out=out)

    @on_arrays
    def std(self, axis: Any = None, dtype: Any = None, out: Any = None, ddof: float = 0, keepdims: bool = False) -> Any:
        """The square root of `var`."""
        return reductions.std(self, axis=axis, dtype=dtype, ddof=ddof, keepdims=keepdims, out=out)

    @on_arrays
    def max(self, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        """The largest element over these axes, or over all."""
        return reductions.max_(self, axis=axis, keepdims=keepdims, out=out)

    @on_arrays
    def min(self, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        """The smallest element over these axes, or over all."""
        return reductions.min_(self, axis=axis, keepdims=keepdims, out=out)

    @on_arrays
    def all(self, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        """Whether no element over these axes, or over all, is zero."""
        return reductions.all_(self, axis=axis, keepdims=keepdims, out=out)

    @on_arrays
    def any(self, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        """Whether any element over these axes, or over all, is not zero."""
        return reductions.any_(self, axis=axis, keepdims=keepdims, out=out)

    @on_arrays
    def argmax(self, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Any:
        """The position of the first largest element or NaN, along an axis or in the flattened array."""
        return reductions.argmax(self, axis=axis, keepdims=keepdims, out=out)

    @on_arrays
    def argmin(self, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Any:
        """The position of the first smallest element or NaN, along an axis or in the flattened array."""
        return reductions.argmin(self, axis=axis, keepdims=keepdims, out=out)

    @on_arrays
    def cumsum(self, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
        """The running sum along an axis, or of the flattened array."""
        return reductions.cumsum(self, axis=axis, dtype=dtype, out=out)

    @on_arrays
    def argsort(self, axis: int | None = -1, kind: str | None = None, order: Any = None) -> Any:
        """The positions that sort the array along an axis, or flattened."""
        return ordering.argsort(self, axis=axis, kind=kind, order=order)

    @on_arrays
    def __round__(self, decimals: int = 0) -> Any:
        return np_math.around(self, decimals=decimals)

    @on_arrays
    def __abs__(self) -> Any:
        return elementwise.absolute(self)

    @on_arrays
    def __invert__(self) -> Any:
        return np_math.invert(self)

    @on_arrays
    def __matmul__(self, other: Any) -> Any:
        return products.matmul(self, other)

    @on_arrays
    def __rmatmul__(self, other: Any) -> Any:
        return products.matmul(other, self)

    @on_arrays
    def __and__(self, other: Any) -> Any:
        return np_math.bitwise_and(self, other)

    @on_arrays
    def __or__(self, other: Any) -> Any:
        return np_math.bitwise_or(self, other)

    @on_arrays
    def __xor__(self, other: Any) -> Any:
        return np_math.bitwise_xor(self, other)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__
