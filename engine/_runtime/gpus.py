"""The way up to `engine._gpu`, which is imported, as CuPy is, only when something asks about a GPU."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from engine._runtime import lazy

# The task of an operator on a GPU ends once the device has been given the work. So whoever waits for all tasks must go
# on to call each of these, with a timeout. There is none until a GPU is used.
catch_up: list[Callable[[float | None], None]] = []

# One for each stream of each GPU in use. The profiler takes its spans.
stopwatches: list[Any] = []


@cache
def backend() -> Any:
    return lazy.load("engine._gpu")
