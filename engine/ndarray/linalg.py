"""The operators of `mx.nd.linalg`."""

from typing import TYPE_CHECKING

from engine._ops.spelling import export

export(globals(), "nd", "linalg.")

if TYPE_CHECKING:
    from engine._stubs.ndarray_linalg import *  # noqa: F403
