"""What an MPI launcher has told this process, read without loading MPI."""

from __future__ import annotations

import os
from contextlib import suppress


def _first(default: int, *names: str) -> int:
    return next((int(os.environ[name]) for name in names if os.environ.get(name, "").isdigit()), default)


# MPICH's names, which Intel MPI and Slurm's PMI share, then Open MPI's.
RANK = _first(0, "PMI_RANK", "OMPI_COMM_WORLD_RANK")
RANKS = _first(1, "PMI_SIZE", "OMPI_COMM_WORLD_SIZE")
LOCAL_RANKS = _first(1, "MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE")  # on this machine
CONNECTION = _first(
    -1, "PMI_FD"
)  # a socket to the launcher; a rank's subprocess inherits the number but not the socket


def own_file(path: str) -> str:
    """`path`, with the rank put before its extension if there are several ranks."""
    stem, extension = os.path.splitext(path)
    return f"{stem}.rank{RANK}{extension}" if RANKS > 1 else path


def own_share(cores: int) -> int:
    """This rank's part of the cores that it may use: all of them if the launcher has bound it to its own."""
    with suppress(OSError):
        # MPICH's launcher confines itself to one core after another while it surveys the machine.
        if LOCAL_RANKS > 1 and os.sched_getaffinity(0) >= os.sched_getaffinity(os.getppid()):
            return max(1, cores // LOCAL_RANKS)
    return cores
