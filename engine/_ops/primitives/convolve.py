"""Convolution and its two gradients."""

from __future__ import annotations

from itertools import product
from math import prod

from engine._ops.primitives.matmul import matmul
from engine._ops.primitives.windows import Windows
from engine._ops.tracing import Value, assign, empty


def canvas(like: Value, windows: Windows, fill: float) -> tuple[Value, Value, list[Value]]:
    """A filled padded image, its interior, and what each tap sees of it."""
    lengths = [max(r, n + p) for r, n, p in zip(windows.reach, windows.image, windows.pad, strict=True)]
    whole = empty((*like.shape[:2], *lengths), like.dtype)
    assign(whole, fill)
    interior = whole[(..., *[slice(p, p + n) for p, n in zip(windows.pad, windows.image, strict=True)])]
    axes = zip(windows.count, windows.kernel, windows.stride, windows.dilate, strict=True)
    slices = [[slice(t * d, t * d + (n - 1) * s + 1, s) for t in range(k)] for n, k, s, d in axes]
    return whole, interior, [whole[(..., *key)] for key in product(*slices)]


def _columns(x: Value, windows: Windows, groups: int) -> Value:
    _, interior, taps = canvas(x, windows, 0)
    assign(interior, x)
    columns = empty((*x.shape[:2], len(taps), *windows.count), x.dtype)
    for position, tap in enumerate(taps):
        assign(columns[:, :, position], tap)
    return columns.reshape((x.shape[0], groups, -1, prod(windows.count)))


def correlate(x: Value, weight: Value, bias: Value | None, windows: Windows, groups: int) -> Value:
    y = matmul(weight.reshape((groups, weight.shape[0] // groups, -1)), _columns(x, windows, groups))
    y = y if bias is None else y + bias.reshape((groups, -1, 1))
    return y.reshape((x.shape[0], weight.shape[0], *windows.count))


def spread(y: Value, weight: Value, windows: Windows, groups: int) -> Value:
    filters = weight.reshape((groups, weight.shape[0] // groups, -1)).swapaxes(1, 2)
    columns = matmul(filters, y.reshape((y.shape[0], groups, -1, prod(windows.count))))
    columns = columns.reshape((y.shape[0], weight.shape[1] * groups, -1, *windows.count))
    _, interior, taps = canvas(columns, windows, 0)
    for position, tap in enumerate(taps):
        assign(tap, tap + columns[:, :, position])
    return interior


def match(x: Value, y: Value, windows: Windows, groups: int) -> Value:
    rows = y.reshape((y.shape[0], groups, -1, prod(windows.count)))
    return matmul(rows, _columns(x, windows, groups).swapaxes(2, 3)).sum(0).reshape((y.shape[1], -1, *windows.kernel))
