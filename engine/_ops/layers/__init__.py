"""The operators that networks are built from. Importing this declares them."""

from engine._ops.layers import (  # noqa: F401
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
