"""The layout that engine/_core/kernels/panels.pxd multiplies by."""

from __future__ import annotations

from engine._core.kernels.panels import PANEL_BYTES
from engine._ops.tracing import Value, assign, empty

# Nanoseconds for one multiplication and addition in a panel, for each byte of the dtype.
COST = 0.0025


def pieces(length: int, piece: int) -> int:
    return -(-length // piece)


def rounded_up(length: int, unit: int) -> int:
    return pieces(length, unit) * unit


def evenly(length: int, most: int, unit: int = 1) -> int:
    """A multiple of `unit` that cuts `length` into as few pieces as `most` does, with a last one that is not small."""
    return rounded_up(pieces(length, pieces(length, most)), unit)


def paneled(matrices: Value) -> Value:
    """(..., depth, columns) as (..., panels, depth, a panel's width), with zeros after the last column."""
    *batch, depth, columns = matrices.shape
    wide = PANEL_BYTES // matrices.dtype.itemsize
    whole, rest = divmod(columns, wide)
    result = empty((*batch, pieces(columns, wide), depth, wide), matrices.dtype)
    if whole:
        source = matrices[..., : whole * wide].reshape((*batch, depth, whole, wide))
        assign(result[..., :whole, :, :], source.swapaxes(-2, -3))
    if rest:
        assign(result[..., whole, :, :rest], matrices[..., whole * wide :])
        assign(result[..., whole, :, rest:], 0)
    return result
