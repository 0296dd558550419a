"""The NDArray class."""

from __future__ import annotations

from math import prod
from typing import TYPE_CHECKING, Any

import engine
from engine._arrays.base import BaseArray, arithmetic
from engine._core.handles import Spec
from engine._ops import elementwise, layout, nd_layout
from engine._ops.autodiff.tape import recast
from engine._ops.declare import Op
from engine._ops.errors import REFUSALS, refusal, require_dense
from engine._ops.shapes import Shape, as_shape
from engine._ops.spelling import add_methods
from engine._runtime.errors import refuser
from engine._runtime.frontend import invoke
from engine._runtime.memo import Memo
from engine._runtime.repeats import repeatable, unscoped

if TYPE_CHECKING:
    from engine._stubs.ndarray_methods import Methods
else:

    class Methods:
        """To a type checker, this has the methods that `add_methods` gives NDArray."""

        __slots__ = ()


# The special methods that mean the same in mx.nd and mx.np.
OPERATORS = {
    "add": elementwise.add,
    "sub": elementwise.subtract,
    "mul": elementwise.multiply,
    "floordiv": elementwise.floor_divide,
    "pow": elementwise.power,
    "lt": elementwise.less,
    "le": elementwise.less_equal,
    "eq": elementwise.equal,
    "ne": elementwise.not_equal,
    "gt": elementwise.greater,
    "ge": elementwise.greater_equal,
    "neg": elementwise.negative,
}


class NDArray(BaseArray, Methods):
    """An array of mx.nd. Make one with `array`, `zeros` and the like.

    Operations return at once and run when their inputs are ready; `asnumpy` and `wait_to_read` wait for them. Results
    keep their inputs' dtype, and a single number is an array of shape (1,). `reshape` and contiguous slices share
    memory with the array; everything else is a copy.
    """

    __slots__ = ()
    _numpy_semantics = False
    writable = True
    _arithmetic = arithmetic(**OPERATORS, truediv=elementwise.divide_in_dtype, mod=elementwise.modulo)

    @property
    def dtype(self) -> type[Any]:
        """The element type, such as `numpy.float32`."""
        return self._spec.kind.dtype.type

    @property
    @unscoped
    def T(self) -> NDArray:
        """A copy with the axes reversed, or the array itself if it has only one."""
        return self if self.ndim < 2 else invoke(_TRANSPOSE, (self,), None)

    def asscalar(self) -> Any:
        """The only element, as a NumPy scalar. Waits for it."""
        return self.dtype(self.item())

    def as_nd_ndarray(self) -> NDArray:
        """The array itself."""
        return self

    def as_np_ndarray(self) -> Any:
        """An mx.np array with the same memory and the same gradient."""
        return recast(self, engine.np.ndarray)

    def tostype(self, stype: str) -> NDArray:
        """A copy. Only "default" storage is supported."""
        require_dense(stype)
        return self.copy()

    @repeatable
    def reshape(self, *lengths: Any, shape: Any = None, reverse: bool = False) -> NDArray:
        """A view in another shape, given as one tuple or as separate lengths. `nd.reshape` explains their codes."""
        return self._viewed_as(_reshaped(self._spec, lengths, shape, reverse))

    @repeatable
    def flatten(self, inplace: bool = False) -> NDArray:
        """A matrix with one row for each entry of the first axis: a copy, or with `inplace` a view."""
        if not inplace:
            return nd_layout.flatten(self)
        return self._viewed_as(self._spec.kind.spec((prod(self.shape[:1]), prod(self.shape[1:]))))

    @repeatable
    def expand_dims(self, axis: int, inplace: bool = False) -> NDArray:
        """The array with a new axis of length 1: a copy, or with `inplace` a view."""
        return (_EXPAND_DIMS_VIEW if inplace else layout.expand_dims)(self, axis=axis)

    @repeatable
    def squeeze(self, axis: Any = None, inplace: bool = False) -> NDArray:
        """The array without these axes of length 1, or without all such: a copy, or with `inplace` a view."""
        return (_SQUEEZE_VIEW if inplace else layout.squeeze)(self, axis=axis)

    def slice_assign(self, rhs: Any, begin: Any, end: Any, step: Any) -> NDArray:
        """Assign an array or a number to the part that `slice` would copy, and return this array."""
        self[nd_layout.slices(begin, end, step)] = rhs
        return self

    def slice_assign_scalar(self, value: float, begin: Any, end: Any, step: Any) -> NDArray:
        """The same as `slice_assign`."""
        return self.slice_assign(value, begin, end, step)

    def __repr__(self) -> str:
        return f"\n{self.asnumpy()}\n<NDArray {'x'.join(map(str, self.shape))} @{self.context}>"


_TRANSPOSE = nd_layout.permute.operator({})
_EXPAND_DIMS_VIEW = Op(layout.expand_dims.function, view=True)
_SQUEEZE_VIEW = Op(layout.squeeze.function, view=True)


@Memo
def _reshaped(spec: Spec, lengths: Shape, shape: Any, reverse: bool) -> Spec:
    if shape is None:
        shape = lengths[0] if len(lengths) == 1 else lengths
    elif lengths:
        raise TypeError("reshape takes the shape either by position or by name, not both")
    try:
        return spec.kind.spec(nd_layout.decoded(spec.shape, as_shape(shape), reverse))
    except REFUSALS as error:
        raise refusal(error, f"reshape of {spec.shape} to {shape}: {error}") from None


add_methods(NDArray, "nd")
__getattr__ = refuser(__name__, or_package=True)
