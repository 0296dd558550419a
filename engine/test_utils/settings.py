"""The surroundings that a test runs in."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any

from engine._runtime import context
from engine._runtime.waiting import wait_all
from engine.context import num_gpus
from engine.util import getenv, setenv

__all__ = [
    "default_context",
    "discard_stderr",
    "environment",
    "has_tvm_ops",
    "is_aarch64_run",
    "is_op_runnable",
    "list_gpus",
    "retry",
    "set_default_context",
]


def default_context() -> context.Context:
    """The current context."""
    return context.current_context()


def set_default_context(ctx: context.Context) -> None:
    """Make this the current context in this thread, outside any later `with` block."""
    context.set_current_context(ctx)


def list_gpus() -> range:
    """The ids of the GPUs that arrays can be put on."""
    return range(num_gpus())


def has_tvm_ops() -> bool:
    """False: no operator is compiled with TVM."""
    return False


def is_aarch64_run() -> bool:
    """Whether this is a 64-bit ARM machine."""
    return platform.machine() == "aarch64"


def is_op_runnable() -> bool:
    """True: MXNet's condition concerns operators compiled with TVM, of which there are none."""
    return True


@contextmanager
def environment(*args: Any) -> Iterator[None]:
    """Set environment variables for a `with` block or a decorated function. None unsets one.

    Takes a name and a value, or a dict of them. Pending work finishes before each change.
    """
    if len(args) != 2 and not (len(args) == 1 and isinstance(args[0], dict)):
        raise ValueError(f"environment takes a name and a value, or a dict of them, not {args}")
    wanted = args[0] if len(args) == 1 else {args[0]: args[1]}
    previous = {name: getenv(name) for name in wanted}
    wait_all()
    try:
        for name, value in wanted.items():
            setenv(name, value)
        yield
        wait_all()
    finally:
        for name, value in previous.items():
            setenv(name, value)


@contextmanager
def discard_stderr() -> Iterator[None]:
    """Drop what the process writes to its standard error during a `with` block."""
    sys.stderr.flush()
    with open(os.devnull, "w") as nowhere, open(os.dup(2), "w") as original:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(original.fileno(), 2)


def retry(n: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorate a statistical test to run up to `n` times, until it passes its assertions."""
    if n < 1:
        raise ValueError(f"a test must run at least once, not {n} times")

    def decorate(test: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(test)
        def repeated(*args: Any, **kwargs: Any) -> Any:
            for _ in range(n - 1):
                with suppress(AssertionError):
                    return test(*args, **kwargs)
            return test(*args, **kwargs)

        return repeated

    return decorate
