"""Importing on first use, without the hazards that it adds to threads and to fork.

Python locks a submodule before its package, so two threads that enter one package by different doors can each hold
what the other needs. Our imports therefore take turns, under a lock of the import system's own kind, which is
re-entrant and takes part in its search for deadlocks.

A child forked while another thread is importing a module would wait forever for that module's lock. So a fork waits
for our imports. One that slips past it is undone in the child, as if it had failed, and can be made again.
"""

from __future__ import annotations

import os
import sys
import time
from importlib import _bootstrap, import_module
from threading import get_ident
from types import ModuleType
from typing import Any

PATIENCE = 3.0  # seconds; the importer may be waiting for this thread

_module_locks: dict[str, Any] = _bootstrap._module_locks  # type: ignore[attr-defined]


def load(name: str) -> ModuleType:
    """`import_module`, for any module that is first needed after start-up."""
    if name in sys.modules:
        return import_module(name)
    with _bootstrap._ModuleLockManager("engine.<first use>"):  # type: ignore[attr-defined]
        return import_module(name)


def load_extra(name: str, extra: str, purpose: str) -> ModuleType:
    """`load`, for a package that comes with one of our extras."""
    try:
        return load(name)
    except ImportError as error:
        raise ImportError(f"{purpose} needs {name}, which engine's `{extra}` extra installs ({error})") from error


def _imports_in_other_threads() -> list[Any]:
    """The module locks held by threads that are importing for us, by `load` or by an import statement."""
    locks = [lock for reference in _module_locks.copy().values() if (lock := reference())]
    ours = {lock.owner for lock in locks if lock.name.partition(".")[0] in ("engine", "mxnet")}
    threads = ours - {get_ident(), None}
    return [lock for lock in locks if lock.owner in threads]


def wait_for_imports() -> None:
    deadline = time.monotonic() + PATIENCE
    while _imports_in_other_threads() and time.monotonic() < deadline:
        time.sleep(0.001)


def _undo_lost_imports() -> None:
    for lock in _imports_in_other_threads():
        del _module_locks[lock.name]
        if getattr(getattr(sys.modules.get(lock.name), "__spec__", None), "_initializing", False):
            del sys.modules[lock.name]


os.register_at_fork(after_in_child=_undo_lost_imports)
