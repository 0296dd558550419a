"""Containers, and the layers that need no windows."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

from engine import ndarray
from engine._runtime.errors import refuser
from engine.gluon.block import Block, HybridBlock
from engine.gluon.nn.activations import Activation

__all__ = [
    "Concatenate", "Dense", "Dropout", "Embedding", "Flatten", "HybridConcatenate", "HybridLambda", "HybridSequential",
    "Identity", "Lambda", "Sequential",
]  # fmt: skip


class _Container(Block):
    """Its children are numbered, and it can be indexed and sliced like a list of them."""

    _only_chains = True

    def add(self, *blocks: Block) -> None:
        """Append blocks."""
        for block in blocks:
            self.register_child(block)

    def __len__(self) -> int:
        return len(self._children)

    def __getitem__(self, key: int | slice) -> Any:
        chosen = list(self._children.values())[key]
        if not isinstance(key, slice):
            return chosen
        part = self._empty_copy()
        part.add(*chosen)
        return part

    def _empty_copy(self) -> _Container:
        return type(self)(prefix=self._prefix)

    def _chain(self, x: Any, *args: Any) -> Any:
        for block in self._children.values():
            x, args = block(x, *args), ()
        return x


class Sequential(_Container):
    """Gives each block the output of the one before."""

    def forward(self, x: Any, *args: Any) -> Any:
        return self._chain(x, *args)


class HybridSequential(_Container, HybridBlock):
    """Sequential for HybridBlocks, which `hybridize` compiles into one graph."""

    def hybrid_forward(self, F: Any, x: Any, *args: Any) -> Any:
        return self._chain(x, *args)


class _Branches(_Container):
    def __init__(self, axis: int = -1, prefix: str | None = None, params: Any = None) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def _empty_copy(self) -> _Container:
        return type(self)(self.axis, self._prefix)

    def _joined(self, F: Any, x: Any) -> Any:
        return F.concat(*[block(x) for block in self._children.values()], dim=self.axis)


class Concatenate(_Branches, Sequential):
    """Gives every block the same input, and joins their outputs along `axis`."""

    def forward(self, x: Any) -> Any:
        return self._joined(ndarray, x)


class HybridConcatenate(_Branches, HybridSequential):
    """Concatenate for HybridBlocks."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self._joined(F, x)


class Identity(HybridBlock):
    """Returns its input."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x


class Dense(HybridBlock):
    """`activation(dot(x, weight.T) + bias)`, with `units` outputs.

    With `flatten`, (batch, ...) becomes (batch, units). Otherwise only the last axis changes. `in_units` is inferred
    from the first input if it is 0.
    """

    def __init__(
        self,
        units: int,
        activation: str | None = None,
        use_bias: bool = True,
        flatten: bool = True,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_units: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._units, self._in_units, self._flatten = units, in_units, flatten
        options = {"dtype": dtype, "allow_deferred_init": True}
        self.weight = self.params.get("weight", shape=(units, in_units), init=weight_initializer, **options)
        self.bias = self.params.get("bias", shape=(units,), init=bias_initializer, **options) if use_bias else None
        with self.name_scope():
            self.act = None if activation is None else Activation(activation, prefix=f"{activation}_")

    def infer_shape(self, x: Any) -> None:
        self.weight.shape = self._units, prod(x.shape[1:]) if self._flatten else x.shape[-1]

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        y = F.FullyConnected(
            x, weight, bias, no_bias=bias is None, num_hidden=self._units, flatten=self._flatten, name="fwd"
        )
        return y if self.act is None else self.act(y)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.weight.shape[1] or None} -> {self._units}, {self.act or 'linear'})"


class Dropout(HybridBlock):
    """In training, zeroes each element with probability `rate` and scales up the rest. One draw spans `axes`."""

    def __init__(self, rate: float, axes: Any = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._rate, self._axes = rate, axes

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Dropout(x, p=self._rate, axes=self._axes, name="fwd") if self._rate > 0 else F.identity(x)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p = {self._rate}, axes={self._axes})"


class Embedding(HybridBlock):
    """Replaces each index below `input_dim` by a learned vector: (...) becomes (..., output_dim).

    `sparse_grad` is only a hint: the gradient is dense.
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        sparse_grad: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {"input_dim": input_dim, "output_dim": output_dim}
        self.weight = self.params.get(
            "weight", shape=(input_dim, output_dim), init=weight_initializer, dtype=dtype, allow_deferred_init=True
        )

    def hybrid_forward(self, F: Any, x: Any, weight: Any) -> Any:
        return F.Embedding(x, weight, dtype=self.weight.dtype, name="fwd", **self._kwargs)

    def __repr__(self) -> str:
        return "{}({} -> {}, {})".format(type(self).__name__, *self._kwargs.values(), self.weight.dtype)


class Flatten(HybridBlock):
    """(batch, ...) becomes (batch, the rest multiplied)."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Flatten(x)

    def __repr__(self) -> str:
        return type(self).__name__


class _Function(Block):
    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        if not (hasattr(ndarray, function) if isinstance(function, str) else callable(function)):
            raise ValueError(f"function must be callable, or the name of an operator, not {function!r}")
        super().__init__(prefix)
        self._function = function

    def __repr__(self) -> str:
        return f"{type(self).__name__}({getattr(self._function, '__name__', self._function)})"


class Lambda(_Function):
    """A function of arrays, or the name of one in `nd`, as a block."""

    def forward(self, *args: Any) -> Any:
        function = self._function
        return getattr(ndarray, function)(*args) if isinstance(function, str) else function(*args)


class HybridLambda(_Function, HybridBlock):
    """A `function(F, x, ...)`, or the name of an operator, as a HybridBlock."""

    def hybrid_forward(self, F: Any, x: Any, *args: Any) -> Any:
        function = self._function
        return getattr(F, function)(x, *args) if isinstance(function, str) else function(F, x, *args)


__getattr__ = refuser(__name__, or_package=True)
