"""Modes that follow the flow of control. Context variables keep threads and asyncio tasks apart."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ContextDecorator
from contextvars import ContextVar
from typing import Any, TypeVar

from engine._core.hooks import recording
from engine._runtime.nesting import exit_scope, opened

__all__ = ["Scope", "Setting", "capturing", "enter_scope", "numpy_arrays", "numpy_shapes", "recording", "training"]

Setting = tuple[ContextVar[Any], Any]
_Scope = TypeVar("_Scope")

training: ContextVar[bool] = ContextVar("engine.training", default=False)
numpy_shapes: ContextVar[bool] = ContextVar("engine.numpy_shapes", default=False)
numpy_arrays: ContextVar[bool] = ContextVar("engine.numpy_arrays", default=False)
# While a graph is being traced, the engine._graph.capture.Capture that stands in for the core. Recording is then on.
capturing: ContextVar[Any] = ContextVar("engine.capturing", default=None)


def enter_scope(self: _Scope) -> _Scope:
    """`__enter__` for a class with `_settings`.

    Python 3.14 runs signal handlers after any call into C, even that of `__enter__`, before `with` guards the block.
    It runs none after a subscript, or on the return from a Python function.
    """
    return opened[self]


class Scope(ContextDecorator):
    """Sets context variables for the length of a `with` block or of a decorated function."""

    def __init__(self, *settings: Setting) -> None:
        self._settings = settings

    __enter__ = enter_scope
    __exit__ = exit_scope


class Innermost:
    """A class attribute that is always the scope now open."""

    def __init__(self, find: Callable[[], Any]) -> None:
        self._find = find

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self._find()
