"""Makes one rank's uncaught exception end the whole MPI job. Importing this arms it.

Left alone, the rank would wait in MPI_Finalize for ranks that wait for it. MPICH's launcher also overlooks a rank that
exits before MPI starts, unless a signal ended it, and one whose forked children still hold its socket.
"""

from __future__ import annotations

import fcntl
import os
import signal
import stat
import sys
import termios
import threading
import time
from contextlib import suppress
from typing import Any, NoReturn

from engine._runtime import launcher

GRACE = 3.0  # seconds that a failed rank gets for its exit functions and pending work
DELIVERY_PATIENCE = 1.0  # seconds that the launcher gets to read the last of the output

_pid = os.getpid()
_previous_hook = sys.excepthook


def is_forked_child() -> bool:
    return os.getpid() != _pid


def _holds_connection() -> bool:
    with suppress(OSError):
        return stat.S_ISSOCK(os.fstat(launcher.CONNECTION).st_mode) and os.get_inheritable(launcher.CONNECTION)
    return False


def _running_mpi() -> Any:
    mpi = sys.modules.get("mpi4py.MPI")
    return mpi if mpi and mpi.Is_initialized() and not mpi.Is_finalized() else None


def _others_may_wait() -> bool:
    if is_forked_child() or hasattr(sys, "ps1"):
        return False
    mpi = _running_mpi()
    return mpi.COMM_WORLD.size > 1 if mpi else _connected and _holds_connection()


def _has_unread(pipe: int) -> bool:
    with suppress(OSError):
        return stat.S_ISFIFO(os.fstat(pipe).st_mode) and any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))
    return False


def say(message: str) -> None:
    """Print at once and in one piece, since the job may be about to end, and ranks share the terminal."""
    with suppress(OSError, ValueError, AttributeError):
        sys.stdout.flush()
    with suppress(OSError, ValueError, AttributeError):
        sys.stderr.write(f"engine: {message}\n")
        sys.stderr.flush()
    # An abort that the launcher hears of first makes it drop whatever is still in the pipes.
    deadline = time.monotonic() + DELIVERY_PATIENCE
    while (_has_unread(1) or _has_unread(2)) and time.monotonic() < deadline:
        time.sleep(0.001)


def end_job(reason: str, mpi_is_starting: bool = False) -> NoReturn:
    mpi = None if mpi_is_starting else _running_mpi()
    say(f"rank {mpi.COMM_WORLD.rank if mpi else launcher.RANK} ends the job: {reason}")
    if mpi:
        mpi.COMM_WORLD.Abort(1)
    os.kill(os.getpid(), signal.SIGKILL)
    os._exit(1)


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _on_uncaught(kind: type[BaseException], error: BaseException, traceback: Any) -> None:
    if _others_may_wait():
        timer = threading.Timer(GRACE, end_job, [_describe(error)])
        timer.daemon = True
        timer.start()
    _previous_hook(kind, error, traceback)


def end_job_if_failed() -> None:
    """For the very end of the program."""
    error = getattr(sys, "last_value", None)
    if error is not None and _others_may_wait():
        end_job(_describe(error))


def _let_go_of_connection() -> None:
    if _connected and _holds_connection():
        # Replaced, not closed, so that nothing else gets the number.
        blank = os.open(os.devnull, os.O_RDWR)
        os.dup2(blank, launcher.CONNECTION, inheritable=False)
        os.close(blank)


_connected = _holds_connection()
sys.excepthook = _on_uncaught
os.register_at_fork(after_in_child=_let_go_of_connection)
