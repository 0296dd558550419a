"""Modes that follow the flow of control. Context variables keep threads and asyncio tasks apart."""

from __future__ import annotations

from contextlib import ContextDecorator
from contextvars import ContextVar
from typing import Any, Self

from engine._core.hooks import recording

__all__ = ["Scope", "capturing", "numpy_arrays", "numpy_shapes", "recording", "training"]

training: ContextVar[bool] = ContextVar("training", default=False)
numpy_shapes: ContextVar[bool] = ContextVar("numpy_shapes", default=False)
numpy_arrays: ContextVar[bool] = ContextVar("numpy_arrays", default=False)
# While a graph is being traced, the engine._graph.capture.Capture that stands in for the core. Recording is then on.
capturing: ContextVar[Any] = ContextVar("capturing", default=None)

# What the open scopes replaced, innermost first, as nested (values, rest) pairs. It lives here and not on the Scope,
# so one Scope may be open in several threads, or twice in one.
_replaced: ContextVar[Any] = ContextVar("replaced", default=None)


class Scope(ContextDecorator):
    """Sets context variables for the length of a `with` block or of a decorated function."""

    def __init__(self, *settings: tuple[ContextVar[Any], Any]) -> None:
        self._settings = settings

    def __enter__(self) -> Self:
        _replaced.set(([(variable, variable.get()) for variable, _ in self._settings], _replaced.get()))
        for variable, value in self._settings:
            variable.set(value)
        return self

    def __exit__(self, *exception: object) -> None:
        values, rest = _replaced.get()
        for variable, value in values:
            variable.set(value)
        _replaced.set(rest)
