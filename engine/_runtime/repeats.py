"""Taking a function's Python frames off the calls that keep coming with the same arguments."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from engine._core import hooks
from engine._runtime.context import Context, default_context
from engine._runtime.frontend import repeater
from engine._runtime.scopes import numpy_shapes, training

Function = TypeVar("Function", bound=Callable[..., Any])

_SCOPES: tuple[ContextVar[Any], ...] = numpy_shapes, default_context, training

# Calls read these all the time. CPython caches a variable's value, but searches anew for one that was never set.
for _variable in (*_SCOPES, hooks.recording):
    _variable.set(_variable.get())


def repeatable(function: Function, scopes: tuple[ContextVar[Any], ...] = _SCOPES) -> Function:
    """Let the frontend skip the function, and make the ABI calls that it made before for such arguments.

    Unless recording, the function must do nothing but make ABI calls, and choose them only by its arrays' Specs, by
    which of those arrays are the same one, by its other arguments and by `scopes`. A call that reads elements, or runs
    more than one operator, is never skipped.
    """
    return repeater(function, scopes, Context)


def unscoped(function: Function) -> Function:
    """`repeatable`, for a function whose calls depend on its arguments alone."""
    return repeatable(function, ())


def on_arrays(function: Function) -> Function:
    """`repeatable`, for a function that takes its context from an array, and does not follow the training mode."""
    return repeatable(function, (numpy_shapes,))
