"""NumPy mode, and a few small helpers.

The mode has two switches. With NumPy shapes, mx.nd may return 0-d arrays. With NumPy arrays, Gluon and the data
loaders make mx.np arrays. As in MXNet, both belong to the thread that sets them: a new thread starts with both off.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

from engine._runtime.scopes import Scope, numpy_arrays, numpy_shapes
from engine.context import gpu_memory_info as get_gpu_memory
from engine.context import num_gpus as get_gpu_count

__all__ = [
    "get_gpu_count",
    "get_gpu_memory",
    "getenv",
    "is_np_array",
    "is_np_shape",
    "np_array",
    "np_shape",
    "reset_np",
    "set_module",
    "set_np",
    "set_np_shape",
    "setenv",
    "use_np",
    "use_np_array",
    "use_np_shape",
]

Target = TypeVar("Target", bound=Callable[..., Any])


def is_np_shape() -> bool:
    """Whether NumPy shapes are on."""
    return numpy_shapes.get()


def is_np_array() -> bool:
    """Whether NumPy arrays are on."""
    return numpy_arrays.get()


def set_np_shape(active: bool) -> bool:
    """Turn NumPy shapes on or off, and return the previous setting."""
    if not active and numpy_arrays.get():
        raise ValueError("NumPy shapes cannot be turned off while NumPy arrays are on; reset_np() turns off both")
    previous = numpy_shapes.get()
    numpy_shapes.set(bool(active))
    return previous


def set_np(shape: bool = True, array: bool = True) -> None:
    """Set both switches."""
    if array and not shape:
        raise ValueError("NumPy arrays need NumPy shapes: array=True cannot go with shape=False")
    numpy_shapes.set(bool(shape))
    numpy_arrays.set(bool(array))


def reset_np() -> None:
    """Turn both switches off."""
    set_np(False, False)


def np_shape(active: bool = True) -> Scope:
    """A `with` block in which NumPy shapes are on, or off."""
    return Scope((numpy_shapes, bool(active)))


def np_array(active: bool = True) -> Scope:
    """A `with` block in which NumPy arrays are on, or off."""
    return Scope((numpy_arrays, bool(active)))


def _within(scope: Scope, target: Any) -> Any:
    """A function that runs in the scope, or a class whose methods and properties now do."""
    if not callable(target):
        raise TypeError(f"only a function or a class can be decorated, not {type(target).__name__}")
    if not isinstance(target, type):
        return scope(target)
    members = {name: member for base in reversed(target.__mro__) for name, member in vars(base).items()}
    for name, member in members.items():
        # An inherited forward runs inside __call__, and wrapping it would make it look overridden.
        if name not in vars(target) and name not in ("__init__", "__call__") and (name[0] == "_" or "forward" in name):
            continue
        if isinstance(member, FunctionType):
            setattr(target, name, scope(member))
        elif isinstance(member, (staticmethod, classmethod)):
            setattr(target, name, type(member)(scope(member.__func__)))
        elif isinstance(member, property) and member.fget:
            setattr(target, name, member.getter(scope(member.fget)))
    return target


def use_np_shape(func: Target) -> Target:
    """Decorate a function or a class to run with NumPy shapes on."""
    return _within(np_shape(), func)


def use_np_array(func: Target) -> Target:
    """Decorate a function or a class to run with NumPy arrays on."""
    return _within(np_array(), func)


def use_np(func: Target) -> Target:
    """Decorate a function or a class to run with both switches on."""
    return _within(Scope((numpy_shapes, True), (numpy_arrays, True)), func)


def set_module(module: str | None) -> Callable[[Target], Target]:
    """A decorator that makes a function or a class report this module as its own."""

    def decorate(func: Target) -> Target:
        if module is not None:
            func.__module__ = module
        return func

    return decorate


def getenv(name: str) -> str | None:
    """An environment variable, or None."""
    return os.environ.get(name)


def setenv(name: str, value: str | None) -> None:
    """Set an environment variable, or remove it for None."""
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
