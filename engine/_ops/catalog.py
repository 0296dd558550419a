"""Importing this declares every operator, and lets the core ask for their plans."""

from engine._ops import (
    calls,
    creation,
    elementwise,
    functions,
    gathering,
    layout,
    nd_layout,
    np_layout,
    np_math,
    ordering,
    products,
    reductions,
    sampling,
    selection,
    softmax,
)

__all__ = [
    "calls",
    "creation",
    "elementwise",
    "functions",
    "gathering",
    "layout",
    "nd_layout",
    "np_layout",
    "np_math",
    "ordering",
    "products",
    "reductions",
    "sampling",
    "selection",
    "softmax",
]
