"""The exceptions that users catch."""

import sys
from collections.abc import Callable
from typing import Any


class MXNetError(RuntimeError):
    """An operator was called wrongly, or the task that computes an array failed."""


class DeadlockError(MXNetError):
    """A push or a wait would have closed a cycle of tasks that wait for each other."""


class StallError(MXNetError):
    """A wait saw no task finish for MXNET_ENGINE_STALL_SECONDS, and MXNET_ENGINE_STALL_ERROR is set."""


class KernelError(MXNetError):
    """A Python task passes on a kernel's failure: (message, the operator's name or None for the task's own)."""


def lacking(module: str, name: str) -> AttributeError:
    """What a public module's `__getattr__` raises for a name that it does not have."""
    return AttributeError(f"module {module!r} has no attribute {name!r}; if MXNet has it, engine does not provide it")


def refuser(module: str, or_package: bool = False) -> Callable[[str], Any]:
    """Such a `__getattr__`. With `or_package` it tries the package first, whose files MXNet divides up differently."""

    def look_up(name: str) -> Any:
        if module == f"engine.{name}" and name in ("image", "io", "kvstore", "optimizer"):  # as in mx.io.io
            return sys.modules[module]
        package = vars(sys.modules[module.rpartition(".")[0]]) if or_package else {}
        if name not in package.get("__all__", ()) or name not in package:
            raise lacking(module, name)
        return package[name]

    return look_up
