"""Other names for the `contrib` operators of `nd` and `sym`."""

from engine._runtime.errors import refuser
from engine.ndarray import contrib as ndarray
from engine.symbol import contrib as symbol

nd, sym = ndarray, symbol

__all__ = ["nd", "ndarray", "sym", "symbol"]
__getattr__ = refuser(__name__)
