"""Devices, and the scope that chooses the default one."""

from __future__ import annotations

import operator
import re
from contextvars import ContextVar
from functools import cache
from typing import Any, ClassVar

import numpy as np

from engine._core.handles import Array, Kind
from engine._runtime import gpus, lazy
from engine._runtime.nesting import exit_scope
from engine._runtime.scopes import Innermost, Setting, enter_scope


class Context:
    """A device. `with context:` makes it the default for new arrays in this thread or asyncio task.

    Parameters
    ----------
    device_type : "cpu", "gpu", "cpu_pinned", "cpu_shared", or a Context to copy
    device_id : which device of that type; CPU contexts share memory and cores whatever their id
    """

    devtype2str: ClassVar[dict[int, str]] = {1: "cpu", 2: "gpu", 3: "cpu_pinned", 5: "cpu_shared"}
    devstr2type: ClassVar[dict[str, int]] = {name: code for code, name in devtype2str.items()}

    default_ctx = Innermost(lambda: default_context.get())

    device_typeid: int
    device_id: int

    def __init__(self, device_type: str | Context, device_id: int = 0) -> None:
        if isinstance(device_type, Context):
            device_id, device_type = device_type.device_id, device_type.device_type
        if device_type not in self.devstr2type:
            raise ValueError(f"unknown device type {device_type!r}: choose from {', '.join(self.devstr2type)}")
        self.device_typeid = self.devstr2type[device_type]
        self.device_id = operator.index(device_id)
        if self.device_id < 0:
            raise ValueError(f"a device id cannot be negative, got {device_id}")

    @property
    def device_type(self) -> str:
        return self.devtype2str[self.device_typeid]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Context)
            and self.device_typeid == other.device_typeid
            and self.device_id == other.device_id
        )

    def __hash__(self) -> int:
        return self.device_id << 3 | self.device_typeid

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.device_type, self.device_id)

    @property
    def _settings(self) -> list[Setting]:
        return [(default_context, self)]

    __enter__ = enter_scope
    __exit__ = exit_scope

    def empty_cache(self) -> None:
        """Give the memory that the pool keeps for reuse back to the system now."""
        from engine._runtime.frontend import abi

        if self.device_type == "gpu":
            gpus.backend().empty_cache(self.device_id)
        else:
            abi.release_cached_memory()


def _unpickled(device_type: str, device_id: int) -> Context:
    """A pickle must not name the class, whose module is `mxnet.context` in some processes and not in others."""
    return Context(device_type, device_id)


default_context: ContextVar[Context] = ContextVar("engine.context", default=Context("cpu"))  # noqa: B039 (never mutated)


def current_context() -> Context:
    """The context of the innermost `with` block, or cpu(0)."""
    return default_context.get()


def set_current_context(context: Context) -> None:
    """Change it for this thread, until the innermost `with` block ends."""
    default_context.set(Context(context))


def usable(context: Context | str | None) -> Context:
    """The context that a `ctx` argument asks for, once it is known to exist."""
    if context is None:
        context = default_context.get()
    elif not isinstance(context, Context):
        if not (written := isinstance(context, str) and re.fullmatch(r"(\w+)\((\d+)\)", context)):
            raise TypeError(f"ctx must be a Context such as cpu(0), got {context!r}")
        context = Context(written[1], int(written[2]))
    if context.device_type == "gpu":
        gpus.backend().device(context.device_id)
    return context


def for_results(context: Context) -> Context:
    """Where what is computed from an array on `context` goes. Memory is shared only when that is asked for."""
    return Context("cpu") if context.device_type == "cpu_shared" else context


_kinds: dict[tuple[Any, ...], Kind] = {}


@cache
def kind_of(dtype: np.dtype[Any], context: Context, array_class: type[Array]) -> Kind:
    """The one Kind for this combination."""
    allocator = gpu = None
    if usable(context).device_type == "cpu_shared":
        sharing = lazy.load("engine._runtime.sharing")
        sharing.send_by_reference(array_class)
        allocator = sharing.new_array
    elif context.device_type == "cpu_pinned":
        allocator = gpus.backend().pinned_allocator()
    elif context.device_type == "gpu":
        gpu = gpus.backend().device(context.device_id)
    # Two threads can miss the cache together; setdefault makes them agree.
    kind = Kind(dtype, context, array_class, context.device_id, allocator, gpu)
    return _kinds.setdefault((dtype, context, array_class), kind)
