"""How many operators may run as one task."""

from __future__ import annotations

import operator

from engine._core.hooks import bulk_size
from engine._runtime.scopes import Scope

__all__ = ["bulk", "set_bulk_size"]


def _checked(size: int) -> int:
    size = operator.index(size)
    if size < 0:
        raise ValueError(f"a bulk size cannot be negative, got {size}")
    return size


def set_bulk_size(size: int) -> int:
    """Let up to `size` (at most 32) elementwise operators pushed from this thread fuse. Returns the former size.

    Results are the same at every size; 0 or 1 runs each operator alone.
    """
    former = bulk_size.get()
    bulk_size.set(_checked(size))
    return former


def bulk(size: int) -> Scope:
    """`set_bulk_size` for the length of a `with` block."""
    return Scope((bulk_size, _checked(size)))
