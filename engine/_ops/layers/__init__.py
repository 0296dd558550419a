"""The operators that networks are built from. Importing this declares them."""

from engine._ops.layers import (
    convolution,
    ctc,
    deformable,
    normalization,
    outputs,
    pooling,
    rectifiers,
    recurrent,
    resizing,
)

__all__ = [
    "convolution",
    "ctc",
    "deformable",
    "normalization",
    "outputs",
    "pooling",
    "rectifiers",
    "recurrent",
    "resizing",
]
