"""Works around how `threading`, before Python 3.13, treats threads that it did not start, such as our runners.

A child forked from one that it has never seen takes a lock that another thread may have held, and hangs. One that it
has seen has a stand-in, which is never dropped, and with which a multiprocessing child exits with status 1.
"""

from __future__ import annotations

import sys
import threading
from typing import Any

_threading: Any = threading


class _Forking(threading.Thread):
    """Stands for a foreign thread across a fork, and is the child's main thread."""


def introduce() -> None:
    forget()
    if sys.version_info < (3, 13) and threading.get_ident() not in _threading._active:
        thread: Any = _Forking(daemon=True)
        thread._set_ident()
        thread._set_native_id()
        thread._set_tstate_lock()
        thread._started.set()
        _threading._active[thread.ident] = thread


def forget() -> None:
    thread = _threading._active.get(threading.get_ident())
    if isinstance(thread, (_threading._DummyThread, _Forking)) and thread is not threading.main_thread():
        del _threading._active[threading.get_ident()]
