"""Pooling and its gradients."""

from __future__ import annotations

from functools import reduce
from math import inf

from engine._ops.elementwise import add, logical_not, maximum, where
from engine._ops.primitives.convolve import canvas
from engine._ops.primitives.windows import Windows
from engine._ops.tracing import Value, assign


def fold(name: str, x: Value, windows: Windows) -> Value:
    _, interior, taps = canvas(x, windows, -inf if name == "max" else 0)
    assign(interior, x)
    return reduce(maximum if name == "max" else add, taps)


def spread(y: Value, windows: Windows) -> Value:
    _, interior, taps = canvas(y, windows, 0)
    for tap in taps:
        assign(tap, tap + y)
    return interior


def route(y: Value, x: Value, windows: Windows) -> Value:
    _, interior, taps = canvas(x, windows, -inf)
    assign(interior, x)
    peak = reduce(maximum, taps)
    _, interior, targets = canvas(y, windows, 0)
    waiting = peak == peak
    for tap, target in zip(taps, targets, strict=True):
        won = waiting & (tap == peak)
        assign(target, target + where(won, y, 0))
        waiting = waiting & logical_not(won)
    return interior
