"""Arrays and functions with NumPy's conventions: MXNet's `mx.np`. docs/numpy.md describes them."""

from typing import TYPE_CHECKING, Any

from numpy import bool_, e, float16, float32, float64, inf, int8, int32, int64, nan, newaxis, pi, uint8

from engine._ops.spelling import export
from engine.numpy.creation import array, empty, empty_like, ones, zeros
from engine.numpy.multiarray import ndarray

__all__ = ["array", "empty", "empty_like", "ndarray", "ones", "zeros"]
__all__ += ["bool_", "e", "float16", "float32", "float64", "inf", "int8", "int32", "int64", "nan", "newaxis", "pi"]
__all__ += ["uint8"]
export(globals(), "np")

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
