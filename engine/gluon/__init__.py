"""MXNet's Gluon interface."""

from typing import Any as _Any

from engine._runtime import lazy as _lazy

_LAZY = ("contrib", "data")


def __getattr__(name: str) -> _Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _lazy.load(f"{__name__}.{name}")
