"""The base of the array classes that users see."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np

from engine._arrays import exchange, indexing, making
from engine._core import hooks
from engine._core.handles import Array, Spec
from engine._ops import elementwise, layout
from engine._ops.autodiff import tape
from engine._ops.autodiff.backward import BackwardPass
from engine._ops.autodiff.nodes import Leaf, node_of
from engine._ops.declare import Op, Operator, bind
from engine._ops.dtypes import as_dtype
from engine._ops.errors import OperatorValueError, require_dense
from engine._runtime import lazy
from engine._runtime.context import Context
from engine._runtime.frontend import ArrayBase, abi, invoke
from engine._runtime.repeats import on_arrays, repeatable, unscoped
from engine._runtime.scopes import recording


@lru_cache(maxsize=64)
def _cast_to(dtype: Any) -> Operator:
    return elementwise.cast.operator({"dtype": as_dtype(dtype)})


def arithmetic(**ops: Op) -> tuple[Operator, ...]:
    """An array class's `_arithmetic`, from the Op behind each special method."""
    operators = tuple([bind(ops[method], {}) for method in hooks.ARITHMETIC])
    for each in operators:
        each.defers = True
    return operators


class BaseArray(ArrayBase):
    """An array whose operations return at once and run when their inputs are ready. Reading it waits for them."""

    __slots__ = ()
    # False for mx.nd's conventions: see engine._ops.calls.evaluate.
    _numpy_semantics: ClassVar[bool]
    __array_priority__ = 1000.0  # NumPy's operators then leave mixed expressions to ours

    @property
    def context(self) -> Context:
        """The device that holds the array."""
        return self._spec.kind.context

    ctx = device = context

    @property
    def stype(self) -> str:
        """The storage type, which is always "default"."""
        return "default"

    # ---- Reading

    def item(self) -> Any:
        """The only element, as a Python number. Waits for it."""
        if self.size != 1:
            raise OperatorValueError(f"an array of shape {self.shape} is not a single number")
        return self.asnumpy().item()

    def tolist(self) -> Any:
        """The elements, as nested lists of Python numbers. Waits for them."""
        return self.asnumpy().tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("NumPy can have only a copy of this array")
        return np.asarray(self.asnumpy(), dtype)

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> Any:
        """A DLPack capsule over the array's memory. Waits for its work, and makes later calls on it synchronous."""
        return exchange.to_dlpack(self, copy, stream=stream, max_version=max_version, dl_device=dl_device)

    def __dlpack_device__(self) -> tuple[int, int]:
        return exchange.device_of(self)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """Only an array on a GPU has one. Asking for it shares the memory as `__dlpack__` does."""
        return exchange.cuda_interface(self)

    def to_dlpack_for_write(self) -> Any:
        """`__dlpack__`, in the unversioned form that every consumer takes."""
        return self.__dlpack__()

    to_dlpack_for_read = to_dlpack_for_write

    def __bool__(self) -> bool:
        if self.size > 1:
            raise OperatorValueError(f"the truth value of an array of shape {self.shape} is ambiguous")
        return bool(self.size and self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        if self.size != 1 or self._spec.kind.dtype.kind not in "iu":
            raise TypeError(f"only a single integer can be an index, not {self._spec.kind.dtype} {self.shape}")
        return operator.index(self.item())

    def __reduce__(self) -> tuple[Any, ...]:
        kind = self._spec.kind
        return making.converted, (kind.array_class, self.asnumpy(), kind.dtype, kind.context)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Only arrays that MXNet itself pickled come this way."""
        values = lazy.load("engine._formats.params").load_pickled(state["handle"])
        abi.become(self, making.converted(type(self), values, values.dtype, Context("cpu")))

    # ---- Indexing

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("a 0-d array has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return map(self.__getitem__, range(len(self)))

    def _viewed_as(self, spec: Spec) -> Self:
        """A view with another shape of the same size."""
        if not recording.get():
            return abi.view(self, spec, 0)
        return layout.reshape(self, newshape=spec.shape) if node_of(self) else tape.untracked_view(self, spec, 0)

    # ---- Copying

    @unscoped
    def copy(self) -> Self:
        """A new array with the same elements, on the same context."""
        return invoke(tape.STORE, (self,), abi.new_array(self._spec))

    __copy__ = __pos__ = copy

    @repeatable
    def __abs__(self) -> Self:
        return elementwise.absolute(self)

    @repeatable
    def astype(self, dtype: Any, copy: bool = True) -> Self:
        """A copy with this dtype. With `copy=False`, the array itself if it has that dtype."""
        if not copy and as_dtype(dtype) == self._spec.kind.dtype:
            return self
        return invoke(_cast_to(dtype), (self,), None)

    @repeatable
    def copyto(self, other: Array | Context) -> Any:
        """Copy into an array of the same shape, or into a new array on a context, and return that array."""
        if isinstance(other, Context):
            spec = making.spec_of(type(self), self.shape, self._spec.kind.dtype, other)
            return invoke(tape.STORE, (self,), abi.new_array(spec))
        if not isinstance(other, Array):
            raise TypeError(f"copyto needs an array or a Context, not {type(other).__name__}")
        if other.shape != self.shape:
            raise OperatorValueError(f"copyto: cannot copy shape {self.shape} into shape {other.shape}")
        return other if other is self else invoke(tape.STORE, (self,), other)

    def as_in_context(self, context: Context) -> Self:
        """The array itself if it is on this context, or else a copy there."""
        return self if self._spec.kind.context == context else self.copyto(context)

    def as_in_ctx(self, ctx: Context) -> Self:
        """The same as `as_in_context`."""
        return self.as_in_context(ctx)

    def to_device(self, device: Context) -> Self:
        """The same as `as_in_context`."""
        return self.as_in_context(device)

    # ---- Gradients

    def attach_grad(self, grad_req: str = "write", stype: str | None = None) -> None:
        """Give the array a `grad` of zeros, which `backward` will "write" or "add" to, or none for "null".

        The array forgets how it was computed.
        """
        require_dense(stype)
        tape.mark(self, None if grad_req == "null" else tape.filled(self._spec, 0), grad_req)

    @property
    def grad(self) -> Any:
        """The array that receives this one's gradient, or None."""
        return tape.grad_of(self._node)

    @property
    def _fresh_grad(self) -> bool:
        """Whether a backward pass has reached this array since this was last set to False."""
        return getattr(self._node, "fresh", False)

    @_fresh_grad.setter
    def _fresh_grad(self, fresh: bool) -> None:
        if type(self._node) is Leaf:
            self._node.fresh = fresh

    def detach(self) -> Self:
        """A view of the same memory through which no gradient flows."""
        return abi.view(self, self._spec, 0)

    def backward(self, out_grad: Array | None = None, retain_graph: bool = False, train_mode: bool = True) -> None:
        """Compute this array's gradients: see `autograd.backward`."""
        BackwardPass(retain_graph, False, bool(train_mode)).into_leaves((self,), (out_grad,))


hooks.index, hooks.assign = on_arrays(indexing.get), on_arrays(indexing.put)
