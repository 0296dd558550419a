"""Command-line tools."""

from typing import Any

from engine._runtime import lazy
from engine._runtime.errors import lacking


def __getattr__(name: str) -> Any:
    if name != "im2rec":
        raise lacking(__name__, name)
    return lazy.load("engine.tools.im2rec")
