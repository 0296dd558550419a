"""The operators of `mx.nd.linalg`, for Symbols."""

from engine.symbol.spelling import export

export(globals(), "nd", "linalg.")
