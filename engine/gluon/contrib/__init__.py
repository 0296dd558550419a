"""Gluon's less settled parts."""

from typing import Any

from engine._runtime import lazy
from engine._runtime.errors import lacking

__all__ = ["cnn", "data", "nn", "rnn"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise lacking(__name__, name)
    return lazy.load(f"{__name__}.{name}")
