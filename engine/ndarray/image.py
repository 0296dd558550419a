"""The operators of `mx.nd.image`. An image is (height, width, channels), or a batch of them."""

from engine._arrays.pixels import FUNCTIONS
from engine._ops.spelling import export

globals().update(FUNCTIONS)
__all__ = list(FUNCTIONS)
export(globals(), "nd", "image.")
