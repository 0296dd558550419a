"""The functions of `mx.np`, for Symbols: `F.np` in `hybrid_forward`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numpy import bool_, e, float16, float32, float64, inf, int8, int32, int64, nan, newaxis, pi, uint8

from engine.symbol.nodes import CLASSES
from engine.symbol.spelling import export, numpy_operator, spelled, submodule
from engine.symbol.symbol import Symbol

__all__ = ["bool_", "e", "float16", "float32", "float64", "inf", "int8", "int32", "int64", "linalg", "nan", "newaxis"]
__all__ += ["pi", "random", "uint8"]


def _forward(name: str) -> Callable[[Symbol, Any], Any]:
    return lambda self, other: spelled("np", name)(self, other)


def _reflected(name: str) -> Callable[[Symbol, Any], Any]:
    return lambda self, other: spelled("np", name)(other, self)


def _reduction(name: str) -> Callable[..., Any]:
    """The method, which takes `out` before `keepdims`."""
    return lambda self, axis=None, out=None, keepdims=False: spelled("np", name)(self, axis, keepdims, out)


def _gathered(values: tuple[Any, ...]) -> Any:
    """A shape or axes, given as one tuple or one by one."""
    return values[0] if len(values) == 1 and not isinstance(values[0], int) else values


class _Symbol(Symbol):
    """A Symbol with the methods, indexing and arithmetic of mx.np's arrays."""

    __slots__ = ()
    _numpy_semantics = True

    def __getitem__(self, key: Any) -> Any:
        """Of a group, an output; of one output, some of its elements."""
        if len(self) > 1 or isinstance(key, str):
            return super().__getitem__(key)
        return numpy_operator("_npi_getitem")(self, key)

    @property
    def T(self) -> Any:
        """The axes in reverse order."""
        return self.transpose()

    def astype(self, dtype: Any, copy: bool = True) -> Any:  # type: ignore[override]
        """The elements, converted to `dtype`."""
        return spelled("npx", "cast")(self, dtype=dtype)

    def reshape(self, *shape: Any, order: str = "C") -> Any:
        """The elements in another shape, given as one tuple or as separate lengths."""
        return spelled("np", "reshape")(self, _gathered(shape), **({} if order == "C" else {"order": order}))

    def transpose(self, *axes: Any) -> Any:
        """The axes in the given order, or reversed."""
        return spelled("np", "transpose")(self, _gathered(axes) or None)

    def flatten(self, order: str = "C") -> Any:
        """The elements in one line."""
        return self.reshape(-1, order=order)

    def copy(self) -> Any:
        """The same elements."""
        return spelled("np", "copy")(self)

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Any:
        """Each element, limited by the bounds that are not None."""
        return spelled("np", "clip")(self, min, max, out)

    def sum(self, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        """The sum over these axes, or over all."""
        return spelled("np", "sum")(self, axis, dtype, keepdims, out)

    max, min, all, any = map(_reduction, ("max", "min", "all", "any"))

    def __neg__(self) -> Any:
        return spelled("np", "negative")(self)

    def __invert__(self) -> Any:
        return spelled("np", "invert")(self)

    def __abs__(self) -> Any:
        return spelled("np", "absolute")(self)

    __add__, __radd__ = _forward("add"), _reflected("add")
    __sub__, __rsub__ = _forward("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _forward("multiply"), _reflected("multiply")
    __truediv__, __rtruediv__ = _forward("true_divide"), _reflected("true_divide")
    __floordiv__, __rfloordiv__ = _forward("floor_divide"), _reflected("floor_divide")
    __mod__, __rmod__ = _forward("mod"), _reflected("mod")
    __pow__, __rpow__ = _forward("power"), _reflected("power")
    __and__, __or__, __xor__ = _forward("bitwise_and"), _forward("bitwise_or"), _forward("bitwise_xor")
    __matmul__ = _forward("matmul")
    __lt__, __le__ = _forward("less"), _forward("less_equal")
    __gt__, __ge__ = _forward("greater"), _forward("greater_equal")
    __eq__, __ne__ = _forward("equal"), _forward("not_equal")
    __hash__ = object.__hash__


CLASSES[True] = _Symbol
linalg, random = submodule(__name__, "np", "linalg"), submodule(__name__, "np", "random")
export(globals(), "np")
