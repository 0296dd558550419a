"""Keeps Python's cycle collector away from the tracing of a large graph.

A trace makes some fifty objects for each node and keeps nearly all, so collections would find nothing, yet take as long
as the trace itself.
"""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

_pauses: set[object] = set()


@contextmanager
def collector_paused() -> Iterator[None]:
    """Of pauses that overlap, only the first counts, so many threads cannot keep the collector off between them."""
    if not gc.isenabled():
        yield
        return
    pause = object()
    try:
        _pauses.add(pause)
        gc.disable()
        yield
    finally:
        gc.enable()
        _pauses.discard(pause)


def _resume_in_child() -> None:
    if _pauses:  # the thread that would end the pause is not in this process
        _pauses.clear()
        gc.enable()


os.register_at_fork(after_in_child=_resume_in_child)
