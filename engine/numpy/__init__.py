"""Arrays and functions with NumPy's conventions: MXNet's `mx.np`. docs/numpy.md describes them.

A name is looked for among the functions of this package, then among the operators, and then in NumPy.
"""

from typing import TYPE_CHECKING, Any

import numpy as _numpy

from engine._ops.spelling import export as _export
from engine.numpy import arranging, computing, creation, fallback, linalg, protocols, random, searching  # noqa: F401
from engine.numpy.arranging import *  # noqa: F403
from engine.numpy.computing import *  # noqa: F403
from engine.numpy.creation import *  # noqa: F403
from engine.numpy.multiarray import ndarray
from engine.numpy.searching import *  # noqa: F403

# What has nothing to do with arrays' elements is NumPy's own.
_SHARED = """bool_ int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 dtype finfo iinfo integer
floating number generic e euler_gamma inf nan newaxis pi get_printoptions set_printoptions printoptions promote_types"""
_CONSTANTS = {name: getattr(_numpy, name) for name in _SHARED.split()}
_CONSTANTS |= {"NAN": _numpy.nan, "NaN": _numpy.nan, "PINF": _numpy.inf, "NINF": -_numpy.inf, "PZERO": 0.0}
_CONSTANTS |= {"NZERO": -0.0, "bool": bool}
globals().update(_CONSTANTS)

__all__ = ["linalg", "ndarray", "random", *_CONSTANTS]
__all__ += [*arranging.__all__, *computing.__all__, *creation.__all__, *searching.__all__]
_export(globals(), "np")
fallback.extend(globals(), _numpy)

if TYPE_CHECKING:
    from engine._stubs.numpy import *  # noqa: F403

    def __getattr__(name: str) -> Any: ...
