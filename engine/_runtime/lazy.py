"""Importing on first use, without the hazard that it adds to fork.

A child forked while another thread is importing a module would wait forever for that module's lock. So a fork waits
for our imports, and they wait for it. Sets and sleeps do this, since a lock would have to be ordered against the
import system's own.
"""

from __future__ import annotations

import os
import time
from importlib import import_module
from threading import get_ident
from types import ModuleType

PATIENCE = 3.0  # seconds; the other side may be waiting for this thread

_importing: set[int] = set()
_forking: set[int] = set()


def _wait_for_others(threads: set[int]) -> bool:
    deadline = time.monotonic() + PATIENCE
    while threads - {get_ident()}:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.001)
    return True


def load(name: str) -> ModuleType:
    """`import_module`, for any module that is first needed after start-up."""
    thread = get_ident()
    if thread in _importing:
        return import_module(name)
    patient = True
    while True:
        # Announce first and look second, as the fork does, so that one of the two always sees the other.
        try:
            _importing.add(thread)
            if not (patient and _forking - {thread}):
                return import_module(name)
        finally:
            _importing.discard(thread)
        patient = _wait_for_others(_forking)


def hold_imports() -> None:
    _forking.add(get_ident())
    _wait_for_others(_importing)


def allow_imports() -> None:
    _forking.discard(get_ident())


def _forget_other_threads() -> None:
    _forking.clear()
    _importing.intersection_update({get_ident()})


os.register_at_fork(after_in_child=_forget_other_threads)
