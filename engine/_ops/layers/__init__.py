"""The operators that networks are built from. Importing this declares them."""

from engine._ops.layers import (
    attention,
    convolution,
    ctc,
    deformable,
    normalization,
    outputs,
    patches,
    pooling,
    rectifiers,
    recurrent,
    resizing,
)

__all__ = [
    "attention",
    "convolution",
    "ctc",
    "deformable",
    "normalization",
    "outputs",
    "patches",
    "pooling",
    "rectifiers",
    "recurrent",
    "resizing",
]
