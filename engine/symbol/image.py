"""The operators of `mx.nd.image`, for Symbols."""

from engine.symbol.spelling import export

export(globals(), "nd", "image.")
