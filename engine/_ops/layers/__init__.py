"""The operators that networks are built from. Importing this declares them."""

from engine._ops.layers import convolution, normalization, outputs, pooling, rectifiers

__all__ = ["convolution", "normalization", "outputs", "pooling", "rectifiers"]
