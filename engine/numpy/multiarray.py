"""The ndarray class."""

from __future__ import annotations

from typing import Any

import numpy as np

import engine
from engine._arrays.base import arithmetic
from engine._ops import elementwise, functions, np_math, ordering, products
from engine._ops.autodiff.tape import recast
from engine._ops.dtypes import BOOL, FLOAT32, as_dtype
from engine._ops.errors import OperatorTypeError, OperatorValueError
from engine._runtime.repeats import repeatable
from engine.ndarray.ndarray import OPERATORS, NDArray
from engine.numpy.methods import Methods


def require_c_order(order: str) -> None:
    if order not in ("C", "K", "A"):
        raise OperatorValueError(f"arrays are always in C order, so order cannot be {order!r}")


def _is_foreign(operand: Any) -> bool:
    """Whether this is another library's array, which should get its turn."""
    return hasattr(operand, "__array_ufunc__") and not isinstance(operand, (ndarray, np.ndarray))


class ndarray(Methods, NDArray):  # type: ignore[misc]
    """An array of mx.np. Make one with `array`, `zeros` and the like.

    Operations return at once and run when their inputs are ready; `asnumpy`, `item` and printing wait for them.
    Shapes and dtypes follow NumPy, but the default float is float32. A contiguous slice shares memory with the array;
    everything else, `reshape` included, is a copy.
    """

    __slots__ = ()
    _numpy_semantics = True
    _arithmetic = arithmetic(**OPERATORS, truediv=elementwise.divide, mod=elementwise.mod)

    @property
    def dtype(self) -> Any:
        """The element type, as a NumPy dtype."""
        return self._spec.kind.dtype

    def as_np_ndarray(self) -> ndarray:
        """The array itself."""
        return self

    def as_nd_ndarray(self) -> NDArray:
        """An NDArray with the same memory and the same gradient."""
        return recast(self, NDArray)

    def reshape_view(self, *shape: Any, **options: Any) -> Any:
        """A view in another shape, with the codes of `NDArray.reshape`."""
        return NDArray.reshape(self, *shape, **options)

    def item(self, *position: Any) -> Any:
        """The only element, or the one at this flat or full position, as a Python number. Waits for it."""
        return self.asnumpy().item(*position) if position else super().item()

    @repeatable
    def astype(  # type: ignore[override]
        self, dtype: Any, order: str = "K", casting: Any = "unsafe", subok: bool = True, copy: bool = True
    ) -> Any:
        """A copy with this dtype. With `copy=False`, the array itself if it has that dtype."""
        require_c_order(order)
        if casting != "unsafe" and not np.can_cast(self.dtype, as_dtype(dtype), casting):
            raise OperatorTypeError(f"cannot cast {self.dtype} to {as_dtype(dtype)} by the rule {casting!r}")
        return NDArray.astype(self, dtype, copy)

    @repeatable
    def copy(self, order: str = "C") -> Any:
        """A new array with the same elements, on the same context."""
        require_c_order(order)
        return NDArray.copy(self)

    def sort(self, axis: int = -1, kind: str | None = None, order: Any = None) -> None:  # type: ignore[override]
        """Sort in place, along an axis."""
        ordering.sort(self, axis=axis, kind=kind, order=order, out=self)

    def nonzero(self) -> tuple[ndarray, ...]:
        """For each axis, the positions of the elements that are not zero. Waits for them."""
        return engine.np.nonzero(self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if any(map(_is_foreign, (*inputs, *kwargs.get("out", ())))):
            return NotImplemented
        return engine.np.protocols.dispatch_ufunc(ufunc, method, inputs, kwargs)

    def __array_function__(self, function: Any, types: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not all(issubclass(kind, (ndarray, np.ndarray)) for kind in types):
            return NotImplemented
        return engine.np.protocols.dispatch(function, args, kwargs)

    def __floor__(self) -> ndarray:
        return functions.floor(self)

    def __ceil__(self) -> ndarray:
        return functions.ceil(self)

    def __trunc__(self) -> ndarray:
        return functions.trunc(self)

    def __iand__(self, other: Any) -> Any:
        return np_math.bitwise_and(self, other, out=self)

    def __ior__(self, other: Any) -> Any:
        return np_math.bitwise_or(self, other, out=self)

    def __ixor__(self, other: Any) -> Any:
        return np_math.bitwise_xor(self, other, out=self)

    def __imatmul__(self, other: Any) -> Any:
        return products.matmul(self, other, out=self)

    def __repr__(self) -> str:
        values, dtype = self.asnumpy(), self.dtype
        text = "array(" + np.array2string(values, separator=", ", prefix="array(", suffix=")")
        if not values.size and values.ndim > 1:
            text += f", shape={values.shape}"
        if dtype != FLOAT32 and (dtype != BOOL or not values.size):
            text += f", dtype={dtype}"
        return f"{text}, ctx={self.context})" if self.context.device_type == "gpu" else text + ")"

    def __str__(self) -> str:
        text = str(self.asnumpy())
        return f"{text} @{self.context}" if self.context.device_type == "gpu" and self.ndim else text

    def __format__(self, specification: str) -> str:
        return object.__format__(self, specification) if self.ndim else format(self.item(), specification)


def _hidden(name: str) -> property:
    def refuse(self: ndarray) -> None:
        raise AttributeError(f"an mx.np array has no attribute {name!r}; mx.nd's is at as_nd_ndarray().{name}")

    return property(refuse)


# Programs test for either class with isinstance(x, NDArray), but NDArray's own methods have other conventions.
for _name in vars(NDArray).keys() - vars(ndarray).keys() - vars(Methods).keys():
    if not _name.startswith("_"):
        setattr(ndarray, _name, _hidden(_name))
