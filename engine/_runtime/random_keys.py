"""The keys of random operators.

Each call draws its key when it is made, so results follow program order and no dependency links random tasks. A
context's keys count up from a hash of the seed. Nothing here locks: seeding swaps one reference, and the rest is
single operations on a dict and a counter, which are atomic with or without the GIL.

A CustomOp runs at no fixed moment, so its call draws one key, and that seeds the counters used inside it.
"""

from __future__ import annotations

import operator
import os
from contextvars import ContextVar
from itertools import count

from engine._runtime.context import Context
from engine._runtime.frontend import afresh
from engine._runtime.scopes import capturing

_WORD = 2**64 - 1


class _Counters:
    def __init__(self, seed: int | None) -> None:
        self.forks = 0
        self.seed = int.from_bytes(os.urandom(8)) if seed is None else seed
        self.by_context: dict[Context, count[int]] = {}


_counters = _Counters(None)
_task_counters: ContextVar[_Counters | None] = ContextVar("engine.task_counters", default=None)


def seed_task(key: int) -> None:
    """Give the running task, and those that it pushes, a sequence of their own."""
    _task_counters.set(_Counters(key))


def next_key(context: Context) -> int:
    if (capture := capturing.get()) is not None:
        return capture.new_key()
    return afresh(_count, context)


def _count(context: Context) -> int:
    counters = _task_counters.get() or _counters
    counter = counters.by_context.get(context)
    if counter is None:
        start = _hashed(counters.seed, context.device_typeid, context.device_id)
        counter = counters.by_context.setdefault(context, count(start))
    return next(counter)


def next_fraction(context: Context) -> float:
    """A uniform number in [0, 1), for Python code whose choices follow the seed."""
    return (_hashed(next_key(context)) >> 9) / 2**53


def seed(seed_state: int, ctx: Context | str = "all") -> None:
    """Make the random numbers that follow, in every thread, depend only on `seed_state` and the order of calls.

    Inside a CustomOp it governs that call alone.

    Parameters
    ----------
    seed_state : an integer
    ctx : "all" gives each context a sequence of its own. A Context restarts that one alone, with a sequence that is
        the same whichever it is.
    """
    global _counters
    try:
        value = operator.index(seed_state)
    except TypeError:
        raise ValueError(f"seed_state must be an integer, got {seed_state!r}") from None
    if isinstance(ctx, Context):
        (_task_counters.get() or _counters).by_context[ctx] = count(_hashed(value))
    elif ctx == "all" and _task_counters.get():
        seed_task(value)
    elif ctx == "all":
        _counters = _Counters(value)
    else:
        raise ValueError(f'ctx must be a Context or "all", got {ctx!r}')


def _hashed(*numbers: int) -> int:
    """62 well-mixed bits, by SplitMix64's finaliser: counting up from them stays within int64."""
    state = 0
    for number in numbers:
        state = (state + number + 0x9E3779B97F4A7C15) & _WORD
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 & _WORD
        state = (state ^ state >> 27) * 0x94D049BB133111EB & _WORD
        state ^= state >> 31
    return state >> 2


def _part_from_parent() -> None:
    """A forked child must not repeat its parent's or its siblings' numbers. Its own still follow from the seed."""
    global _counters
    parent = _task_counters.get() or _counters
    _counters = _Counters(_hashed(parent.seed, parent.forks))
    _task_counters.set(None)


def _count_fork() -> None:
    (_task_counters.get() or _counters).forks += 1


os.register_at_fork(before=_count_fork, after_in_child=_part_from_parent)
