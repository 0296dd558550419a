"""Operators written in Python. They run as engine tasks, and may use arrays, wait, nest and fork like any other code.

class Double(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        self.assign(out_data[0], req[0], in_data[0] * 2)

@mx.operator.register("double")
class DoubleProp(mx.operator.CustomOpProp):
    def create_operator(self, ctx, in_shapes, in_dtypes):
        return Double()

y = mx.nd.Custom(x, op_type="double")
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from engine._arrays.custom import REGISTRY
from engine._arrays.making import converted
from engine._runtime.context import Context

__all__ = ["CustomOp", "CustomOpProp", "get_all_registered_operators", "register"]


class CustomOp:
    """The computation. Each call gets an instance of its own, so `forward` may leave things on it for `backward`.

    Both methods get their arguments by name. They may write to `aux` and to their results; their inputs are read-only.
    """

    def forward(self, is_train: bool, req: list[str], in_data: list[Any], out_data: list[Any], aux: list[Any]) -> None:
        """Fill each of `out_data`, as the matching `req` asks: `assign` does that."""
        raise NotImplementedError(f"{type(self).__name__} must define forward")

    def backward(
        self,
        req: list[str],
        out_grad: list[Any],
        in_data: list[Any],
        out_data: list[Any],
        in_grad: list[Any],
        aux: list[Any],
    ) -> None:
        """Fill each of `in_grad`, which start as zeros. Arrays left out by `declare_backward_dependency` are None."""

    def assign(self, dst: Any, req: str, src: Any) -> None:
        """Store `src` in `dst` ("write" or "inplace"), add it ("add"), or do nothing ("null")."""
        if req in ("write", "inplace"):
            dst[...] = src
        elif req == "add":
            dst += converted(type(dst), src, dst.dtype, dst.context)
        elif req != "null":
            raise ValueError(f"req must be write, inplace, add or null, not {req!r}")


class CustomOpProp:
    """Describes a CustomOp. The keyword arguments of the call that are not arrays reach `__init__` as strings.

    Parameters
    ----------
    need_top_grad : False for a loss, whose `backward` does not use `out_grad`
    """

    need_top_grad_ = True

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def list_arguments(self) -> list[str]:
        """The inputs' names."""
        return ["data"]

    def list_outputs(self) -> list[str]:
        """The results' names."""
        return ["output"]

    def list_auxiliary_states(self) -> list[str]:
        """The names of arrays that follow the inputs, have no gradient, and may be changed in place."""
        return []

    def infer_shape(self, in_shape: list[list[int]]) -> tuple[Sequence[Any], ...]:
        """The shapes of the inputs, results and auxiliary states. By default each result is like the first input."""
        return in_shape, [in_shape[0]] * len(self.list_outputs()), []

    def infer_type(self, in_type: list[Any]) -> tuple[Sequence[Any], ...]:
        """The dtypes of the inputs, results and auxiliary states. By default all follow the first input."""
        return in_type, [in_type[0]] * len(self.list_outputs()), [in_type[0]] * len(self.list_auxiliary_states())

    def infer_storage_type(self, in_stype: list[str]) -> tuple[Sequence[str], ...]:
        """The storage types of the inputs, results and auxiliary states. Only "default" is supported."""
        return in_stype, ["default"] * len(self.list_outputs()), ["default"] * len(self.list_auxiliary_states())

    def declare_backward_dependency(self, out_grad: list[int], in_data: list[int], out_data: list[int]) -> list[int]:
        """Given a number for each array, return those that `backward` reads. The rest need not be kept for it."""
        return [*(out_grad if self.need_top_grad_ else []), *in_data, *out_data]

    def create_operator(self, ctx: Context, in_shapes: list[list[int]], in_dtypes: list[Any]) -> CustomOp:
        """The CustomOp for one call."""
        raise NotImplementedError(f"{type(self).__name__} must define create_operator")


Prop = TypeVar("Prop", bound=type[CustomOpProp])


def register(reg_name: str) -> Callable[[Prop], Prop]:
    """A class decorator that makes a CustomOpProp available as `Custom(..., op_type=reg_name)`."""
    if not isinstance(reg_name, str):
        raise TypeError(f'register takes a name, as in @register("softmax"), not {reg_name!r}')

    def decorate(prop_class: Prop) -> Prop:
        REGISTRY[reg_name] = prop_class
        return prop_class

    return decorate


def get_all_registered_operators() -> list[str]:
    """The names of the built-in operators."""
    from engine._ops.spelling import SPELLINGS

    return sorted({*SPELLINGS["nd"], "Custom"})
