"""The symbolic arrays that operators are written over."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import TYPE_CHECKING, Any, ClassVar

from engine._ops.dtypes import DType
from engine._ops.shapes import Shape, broadcast_strides, is_basic, is_dense

if TYPE_CHECKING:
    from engine._ops.tracing.record import Elementwise

# Every Op by its name. A Value's operators and methods are these Ops, so they have gradients.
OPS: dict[str, Any] = {}


class Buffer:
    """Memory that Values look into. It gets an address only if some step needs it to have one."""

    __slots__ = ("base", "data", "formula", "nbytes", "opaque", "slot", "uses", "weight")

    def __init__(self, nbytes: int, slot: int | None = None) -> None:
        self.nbytes = nbytes
        self.slot = slot  # of an operand or an output; None for the arena and for constants
        self.base = 0  # where it starts in its slot, which several buffers may share
        self.data: bytes | None = None  # a constant's contents
        # Nonzero for one element that never changes: a scalar operand, a constant, or a `formula` over such elements,
        # which each tile program that reads it computes for itself. It counts the registers which that takes.
        self.weight = 0
        self.formula: Elementwise | None = None
        self.uses = 0  # accesses by effects that are not dead
        self.opaque = False  # written by something that has no gradient rule


def _forward(name: str) -> Callable[[Value, Any], Value]:
    return lambda self, other: OPS[name](self, other)


def _reflected(name: str) -> Callable[[Value, Any], Value]:
    return lambda self, other: OPS[name](other, self)


class Value:
    """A strided window on a Buffer, with NumPy's semantics. Its elements are unknown.

    Strides and the offset are in bytes. Any Value may have zero or negative strides, the result of arithmetic
    included: a kernel either takes the strides as parameters or asks for `contiguous(value)`.
    A `weak` Value stands for a Python scalar, and takes the dtype of the arrays that it meets.
    """

    __slots__ = ("buffer", "dtype", "offset", "shape", "strides", "weak")
    __array_ufunc__ = None  # NumPy's scalars then leave `scalar * value` to us
    select: ClassVar[Callable[[Value, Any], Value]]  # advanced indexing, which `selection` supplies

    def __init__(
        self, buffer: Buffer, dtype: DType, shape: Shape, strides: Shape, offset: int = 0, weak: bool = False
    ) -> None:
        self.buffer = buffer
        self.dtype = dtype
        self.shape = shape
        self.strides = strides
        self.offset = offset
        self.weak = weak

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def is_contiguous(self) -> bool:
        return is_dense(self.shape, self.strides, self.dtype.itemsize)

    def restrided(self, shape: Shape, strides: Shape, offset: int = 0) -> Value:
        """Another window on the same buffer, `offset` bytes further on. Unchecked, and without a gradient."""
        return Value(self.buffer, self.dtype, shape, strides, self.offset + offset, self.weak)

    def strides_over(self, shape: Shape) -> Shape:
        """The strides that repeat this value over `shape`, to which it must be broadcastable."""
        return self.strides if shape == self.shape else broadcast_strides(self.shape, self.strides, shape)

    def astype(self, dtype: Any) -> Value:
        return self if dtype is self.dtype and not self.weak else OPS["cast"](self, dtype=dtype)

    def reshape(self, shape: Any) -> Value:
        return self if shape == self.shape else OPS["reshape"](self, newshape=shape)

    def transpose(self, axes: Any = None) -> Value:
        return OPS["transpose"](self, axes=axes)

    @property
    def T(self) -> Value:
        return self.transpose()

    def swapaxes(self, first: int, second: int) -> Value:
        return OPS["swapaxes"](self, dim1=first, dim2=second)

    def broadcast_to(self, shape: Shape) -> Value:
        return self if shape == self.shape else OPS["broadcast_to"](self, shape=shape)

    def sum(self, axis: Any = None, keepdims: bool = False) -> Value:
        return OPS["sum"](self, axis=axis, keepdims=keepdims)

    def __getitem__(self, key: Any) -> Value:
        return OPS["getitem"](self, key=key) if is_basic(key) else self.select(key)

    def __neg__(self) -> Value:
        return OPS["negative"](self)

    def __abs__(self) -> Value:
        return OPS["absolute"](self)

    def __bool__(self) -> bool:
        raise TypeError("an array's elements are not known while its operator is traced; use where()")

    def __repr__(self) -> str:
        return f"{self.dtype} scalar" if self.weak else f"{self.dtype} {self.shape}"

    __add__, __radd__ = _forward("add"), _reflected("add")
    __sub__, __rsub__ = _forward("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _forward("multiply"), _reflected("multiply")
    __truediv__, __rtruediv__ = _forward("divide"), _reflected("divide")
    __floordiv__, __rfloordiv__ = _forward("floor_divide"), _reflected("floor_divide")
    __mod__, __rmod__ = _forward("mod"), _reflected("mod")
    __pow__, __rpow__ = _forward("power"), _reflected("power")
    __and__, __or__ = _forward("logical_and"), _forward("logical_or")
    __lt__, __le__ = _forward("less"), _forward("less_equal")
    __gt__, __ge__ = _forward("greater"), _forward("greater_equal")
    __eq__, __ne__ = _forward("equal"), _forward("not_equal")  # type: ignore[assignment]
    __hash__ = object.__hash__
