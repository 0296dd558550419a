"""The operators of `mx.npx`, for Symbols: `F.npx` in `hybrid_forward`."""

from engine.symbol.spelling import export, submodule

image, random = submodule(__name__, "npx", "image"), submodule(__name__, "npx", "random")
export(globals(), "npx")
