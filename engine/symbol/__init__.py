"""Graphs with MXNet's `mx.sym` conventions. Every operator of mx.nd is here, and takes Symbols for arrays."""

from typing import TYPE_CHECKING, Any

from engine.symbol import contrib, image, linalg, numpy, numpy_extension, random
from engine.symbol.files import fromjson, load, load_json
from engine.symbol.spelling import export, submodule
from engine.symbol.symbol import Group, Symbol, Variable, var

np, npx = numpy, numpy_extension
op, _internal = submodule(__name__, "nd", "op", ""), submodule(__name__, "nd", "_internal", "")

__all__ = ["Group", "Symbol", "Variable", "fromjson", "load", "load_json", "var"]
__all__ += ["contrib", "image", "linalg", "np", "npx", "op", "random"]
export(globals(), "nd")

if TYPE_CHECKING:
    from engine._stubs.symbol import *  # noqa: F403

    def __getattr__(name: str) -> Any: ...
