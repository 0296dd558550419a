"""The operators of `mx.npx.image`. An image is (height, width, channels), or a batch of them."""

from typing import TYPE_CHECKING

from engine._arrays.pixels import FUNCTIONS
from engine._ops.spelling import export

globals().update(FUNCTIONS)
__all__ = list(FUNCTIONS)
export(globals(), "npx", "image.")

if TYPE_CHECKING:
    from engine._stubs.numpy_extension_image import *  # noqa: F403
