"""Starts each new thread outside all of our scopes, as in MXNet.

Free-threaded Python gives a thread a copy of its starter's context variables. A pool's thread that happened to start
inside `autograd.record()` would then record and apply dropout for good. Other libraries' variables are still inherited,
and so is all of a context that is passed to `Thread`. Ours are those whose names begin with "engine.".
"""

from __future__ import annotations

import sys
from contextvars import Context, copy_context
from functools import wraps
from threading import Thread
from typing import Any

_start = Thread.start


@wraps(_start)
def _start_outside_our_scopes(self: Any) -> None:
    if self._context is None:
        context = Context()
        for variable, value in copy_context().items():
            if not variable.name.startswith("engine."):
                context.run(variable.set, value)
        self._context = context
    _start(self)


if getattr(sys.flags, "thread_inherit_context", False):
    Thread.start = _start_outside_our_scopes  # type: ignore[method-assign]
