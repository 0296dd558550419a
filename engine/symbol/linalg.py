"""The operators of `mx.nd.linalg`, for Symbols."""

from typing import TYPE_CHECKING

from engine.symbol.spelling import export

export(globals(), "nd", "linalg.")

if TYPE_CHECKING:
    from engine._stubs.symbol_linalg import *  # noqa: F403
