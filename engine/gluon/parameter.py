"""A network's weights: each with a copy and a gradient on every context that it lives on."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

import engine
from engine import initializer
from engine._arrays.base import BaseArray
from engine._arrays.making import spec_of
from engine._ops.autodiff import tape
from engine._ops.errors import require_dense
from engine._runtime.context import Context, current_context, usable
from engine._runtime.errors import MXNetError
from engine._runtime.frontend import abi, submit
from engine._runtime.scopes import Scope, numpy_arrays, numpy_shapes, recording, training
from engine.gluon._checkpoints import ParameterError
from engine.gluon._parameter_dict import ParameterDict, as_contexts
from engine.gluon._turns import in_turn
from engine.ndarray import NDArray
from engine.symbol import Symbol, var

__all__ = ["Constant", "DeferredInitializationError", "Parameter", "ParameterDict", "tensor_types"]

tensor_types = (Symbol, NDArray)


class DeferredInitializationError(MXNetError):
    """A parameter has no values yet, because its shape will only be known at the first forward pass."""


def place_of(context: Context) -> int:
    """A cheap key for a context. Pinned and shared memory count as the CPU's."""
    return context.device_id << 1 | context.device_typeid & 1


def _array_class() -> Any:
    return engine.np.ndarray if numpy_arrays.get() else NDArray


def _store(values: Any, target: Any) -> Any:
    """Copy between arrays of any classes, off the tape."""
    submit(tape.STORE, (values.as_nd_ndarray(),), target.as_nd_ndarray())
    return target


class Parameter:
    """A weight, or another array that a Block keeps. It has no values until it is initialized or loaded.

    Parameters
    ----------
    name : unique within a model
    grad_req : whether `backward` should "write" its gradient, "add" to it, or do neither ("null")
    shape : a length that is not known yet is 0 or -1
    lr_mult, wd_mult : multiply the learning rate and the weight decay
    init : its own initializer, which wins over the model's
    allow_deferred_init : let `initialize` wait for the first forward pass if the shape is not complete
    differentiable : False keeps `grad_req` at "null"
    stype, grad_stype : only "default" is supported
    """

    def __init__(
        self,
        name: str = "weight",
        grad_req: str = "write",
        shape: Any = None,
        dtype: Any = np.float32,
        lr_mult: float = 1.0,
        wd_mult: float = 1.0,
        init: Any = None,
        allow_deferred_init: bool = False,
        differentiable: bool = True,
        stype: str = "default",
        grad_stype: str = "default",
    ) -> None:
        require_dense(stype)
        require_dense(grad_stype)
        self.name, self.lr_mult, self.wd_mult, self.init = name, lr_mult, wd_mult, init
        self._dtype, self._stype, self._grad_stype = dtype, stype, grad_stype
        self._allow_deferred_init, self._differentiable = allow_deferred_init, differentiable
        self._shape: tuple[int, ...] | None = None
        self._contexts: list[Context] = []  # known from `initialize` on, even if that is deferred
        self._data: Any = None  # a list with an array for each context
        self._placed: dict[int, int] = {}  # their positions by `place_of`, since programs replace entries of `_data`
        self._deferred_init: Any = ()  # (own initializer, the model's, array class), while waiting for a shape
        self._after_fill: Any = None  # called once with this parameter, when it has been given initial values
        self._var: Any = None
        self._in_dict = False
        self._grad_req = "null"
        self.grad_req = grad_req
        if shape is not None:
            self.shape = shape

    def __repr__(self) -> str:
        return f"{type(self).__name__} {self.name} (shape={self.shape}, dtype={self.dtype})"

    # ---- Description

    @property
    def grad_req(self) -> str:
        return self._grad_req

    @grad_req.setter
    def grad_req(self, req: str) -> None:
        if req not in tape.GRAD_REQS:
            raise ParameterError(f"the grad_req of {self.name} must be 'write', 'add' or 'null', not {req!r}")
        req = req if self._differentiable else "null"
        if req != self._grad_req:
            self._grad_req = req
            for array in self._data or ():
                array.attach_grad(req)

    @property
    def dtype(self) -> Any:
        """Setting it casts the values."""
        return self._dtype

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        self.cast(dtype)

    @property
    def shape(self) -> Any:
        """Setting it fills in the lengths that are not known yet."""
        if self._shape is not None and numpy_shapes.get():
            return tuple([length or -1 for length in self._shape])
        return self._shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        shape = tuple([max(int(length), 0) for length in (shape if np.iterable(shape) else (shape,))])
        if not self._fits(shape):
            raise ParameterError(f"Parameter {self.name!r} has shape {self.shape}, which does not fit {shape}")
        self._shape = tuple(map(max, shape, self._shape or shape))

    def _fits(self, shape: Sequence[int]) -> bool:
        own = self._shape
        if own is None or (not own and self._data is None):
            return True
        unknown = (0,) if self._data is None else ()
        return len(own) == len(shape) and all(a == b or not b or a in unknown for a, b in zip(own, shape, strict=True))

    def _has_shape(self) -> bool:
        return self._shape is not None and all(self._shape) and (bool(self._shape) or numpy_shapes.get())

    def var(self) -> Any:
        """The Symbol that stands for this parameter."""
        if self._var is None:
            init = self.init if isinstance(self.init, str) or hasattr(self.init, "dumps") else None
            options: dict[str, Any] = {"lr_mult": self.lr_mult, "wd_mult": self.wd_mult, "stype": self._stype}
            self._var = var(self.name, shape=self.shape, dtype=self.dtype, init=init, **options)
        return self._var.as_np_ndarray() if numpy_arrays.get() else self._var

    # ---- Getting values

    def initialize(
        self,
        init: Any = None,
        ctx: Any = None,
        default_init: Any = None,
        force_reinit: bool = False,
        *,
        device: Any = None,
    ) -> None:
        """Make the arrays on a context or a list of them: now, or at the first forward pass if the shape must wait.

        The values come from `init`, or else the parameter's own initializer, or else `default_init`, or else Uniform.
        """
        if self._data is not None and not force_reinit:
            warnings.warn(f"Parameter {self.name!r} is already initialized; pass force_reinit=True", stacklevel=2)
            return
        contexts = as_contexts(ctx, device) or [usable(None)]
        if not (self._has_shape() or self._allow_deferred_init):
            raise ParameterError(f"cannot initialize Parameter {self.name!r}: its shape {self.shape} is not complete")
        default = _as_initializer(default_init or initializer.Uniform())
        self._deferred_init = _as_initializer(init or self.init or default), default, _array_class()
        self._contexts, self._placed, self._data = contexts, {}, None
        if self._has_shape():
            self._finish_deferred_init()

    def _finish_deferred_init(self, array_class: Any = None) -> None:
        if self._deferred_init:
            in_turn(lambda: self._fill(array_class))

    def _fill(self, array_class: Any) -> None:
        if not self._deferred_init:
            return
        own, default, chosen_class = self._deferred_init
        if not self._has_shape():
            raise ParameterError(
                f"cannot initialize Parameter {self.name!r}: its shape {self.shape} could not be inferred; "
                "give the layer in_units, in_channels or the like"
            )
        array_class = array_class or chosen_class
        values = tape.filled(spec_of(array_class, self._shape, self.dtype, self._contexts[0]), 0)
        with Scope((recording, False), (training, False), (numpy_arrays, array_class._numpy_semantics)):
            if not isinstance(own, initializer.Initializer):
                own(initializer.InitDesc(self.name), values)
            else:
                outer = default if isinstance(default, initializer.Initializer) else own
                outer(initializer.InitDesc(self.name, {"__init__": own}), values)
        self._place(values, self._contexts, array_class, owned=True)
        after_fill, self._after_fill = self._after_fill, None
        if after_fill:
            after_fill(self)

    def _place(self, values: Any, contexts: list[Context], array_class: Any, owned: bool = False) -> None:
        """Replace the arrays by copies of `values`. If those are `owned`, they are used as the first copy."""
        arrays = [values] if owned else []
        for context in contexts[len(arrays) :]:
            arrays.append(_store(values, abi.new_array(spec_of(array_class, values.shape, self.dtype, context))))
        for array in arrays:
            array.attach_grad(self._grad_req)
        # Whoever finds that nothing is deferred must also find the arrays.
        self._shape, self._contexts, self._data = values.shape, contexts, arrays
        self._placed = {place_of(context): position for position, context in enumerate(contexts)}
        self._deferred_init = ()

    def _load_init(self, data: Any, ctx: Any, cast_dtype: bool = False, dtype_source: str = "current") -> None:
        """Take loaded values, whether or not the parameter was initialized."""
        if cast_dtype and dtype_source == "saved" and np.dtype(data.dtype) != np.dtype(self.dtype):
            self.cast(data.dtype)
        if self._data is not None:
            self.set_data(data)
            return
        self.shape = data.shape
        array_class = self._deferred_init[2] if self._deferred_init else _array_class()
        self._place(data, self._contexts or as_contexts(ctx) or [Context("cpu")], array_class)

    def set_data(self, data: Any) -> None:
        """Copy an array into the parameter on every context."""
        if not isinstance(data, BaseArray):
            data = engine.nd.array(data, dtype=self.dtype)
        self.shape = data.shape
        if self._deferred_init:
            self._load_init(data, None)
            return
        for array in self.list_data():
            _store(data, array)

    def reset_ctx(self, ctx: Any = None, *, device: Any = None) -> None:
        """Move the parameter to a context, or to a list of them."""
        contexts = as_contexts(ctx, device) or [usable(None)]
        if self._deferred_init:
            self._contexts = contexts
        else:
            self._place(self._reduce(), contexts, type(self._data[0]))

    reset_device = reset_ctx

    def cast(self, dtype: Any) -> None:
        """Change the dtype of the values and of the gradients."""
        spec_of(NDArray, (), dtype, Context("cpu"))  # refuses a wrong one before anything changes
        self._dtype, self._var = dtype, None
        if self._data is not None:
            old = self._data
            self._place(old[0], self._contexts, type(old[0]))
            for before, after in zip(old[1:], self._data[1:], strict=True):
                _store(before, after)

    # ---- Reading

    def list_data(self) -> list[Any]:
        """The array on each context."""
        if self._data is not None:
            return list(self._data)
        if self._deferred_init:
            raise DeferredInitializationError(
                f"Parameter {self.name!r} has not been initialized yet, because its shape {self.shape} is not "
                "complete; run a batch through the network first, or give the layer in_units or in_channels"
            )
        raise MXNetError(
            f"Parameter {self.name!r} has not been initialized; call initialize() or load_parameters() on the model"
        )

    def data(self, ctx: Context | None = None, *, device: Context | None = None) -> Any:
        """The array on this context, which may be left out if there is only one, or it is the current one."""
        ctx, arrays = ctx or device, self._data or self.list_data()
        if ctx is None and len(arrays) == 1:
            return arrays[0]
        ctx = ctx or current_context()
        position = self._placed.get(place_of(ctx))
        if position is None:
            raise MXNetError(f"Parameter {self.name!r} was not initialized on context {ctx}, but on {self._contexts}")
        return arrays[position]

    def _data_like(self, other: Any) -> Any:
        """The array to combine with `other`: on its context, and of its class."""
        array = self.data(other.context)
        return array.as_np_ndarray() if other._numpy_semantics else array.as_nd_ndarray()

    def _gradient_of(self, array: Any) -> Any:
        if array.grad is None:
            raise MXNetError(f"Parameter {self.name!r} has no gradient, because its grad_req is 'null'")
        return array.grad

    def grad(self, ctx: Context | None = None, *, device: Context | None = None) -> Any:
        """The gradient of `data(ctx)`."""
        return self._gradient_of(self.data(ctx or device))

    def list_grad(self) -> list[Any]:
        """The gradient on each context."""
        return [self._gradient_of(array) for array in self.list_data()]

    @property
    def _grad(self) -> list[Any] | None:
        return None if self._data is None or self._grad_req == "null" else self.list_grad()

    def list_ctx(self) -> list[Context]:
        """The contexts that it was initialized on."""
        return list(self._contexts) or self.list_data()

    list_device = list_ctx

    def zero_grad(self) -> None:
        """Set the gradients to zero, if it has any."""
        for gradient in self._grad or ():
            submit(tape.STORE, (0,), gradient)

    def _reduce(self) -> Any:
        """The average of the copies, which differ for such things as running means. It may share their memory."""
        first, *others = [abi.view(array, array._spec, 0) for array in self.list_data()]
        if not others or np.dtype(first.dtype).kind != "f":
            return first
        return first + sum((other - first) / len(self._contexts) for other in others)  # exact if they are equal

    def row_sparse_data(self, row_id: Any) -> Any:
        """Not provided."""
        require_dense("row_sparse")

    list_row_sparse_data = row_sparse_data

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_var": None, "_after_fill": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for array in self._data or ():
            if array.grad is None:
                array.attach_grad(self._grad_req)


def _as_initializer(init: Any) -> Any:
    """An Initializer, or another callable such as Mixed."""
    return init if callable(init) and not isinstance(init, type) else initializer.create(init)


class Constant(Parameter):
    """A parameter that training does not change. MXNet 2's `Constant(value)` works too."""

    def __init__(self, name: Any, value: Any = None) -> None:
        if value is None:
            name, value = "const", name
        self.value: Any = value
        if not isinstance(value, BaseArray):
            self.value = engine.nd.array(value)
        super().__init__(name, "null", self.value.shape, self.value.dtype, differentiable=False)
        self.init = _Copy(self.value)


class _Copy:
    """An initializer without `dumps`, so that a large constant is not written into graphs as text."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __call__(self, name: str, array: Any) -> None:
        _store(self._value, array)
