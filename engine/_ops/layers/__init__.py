"""The operators that networks are built from. Importing this declares them."""

from engine._ops.layers import convolution, ctc, normalization, outputs, pooling, rectifiers, recurrent, resizing

__all__ = ["convolution", "ctc", "normalization", "outputs", "pooling", "rectifiers", "recurrent", "resizing"]
