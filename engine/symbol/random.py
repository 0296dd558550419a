"""The operators of `mx.nd.random`, for Symbols."""

from engine.symbol.spelling import export

export(globals(), "nd", "random.")
