"""Arrays and operators with MXNet's `mx.nd` conventions. Operators are declared in `engine._ops`."""

from typing import TYPE_CHECKING, Any

import engine as _engine
from engine._ops.spelling import export
from engine._runtime.waiting import wait_all
from engine.ndarray import _internal as _internal
from engine.ndarray import contrib, functions, lacking, linalg, op, random, random_operators, sparse, utils
from engine.ndarray.creation import (
    arange,
    array,
    concatenate,
    empty,
    eye,
    from_dlpack,
    from_numpy,
    full,
    linspace,
    ones,
    to_dlpack_for_read,
    to_dlpack_for_write,
    zeros,
)
from engine.ndarray.custom import Custom
from engine.ndarray.files import load, load_frombuffer, save
from engine.ndarray.functions import histogram, onehot_encode
from engine.ndarray.ndarray import NDArray

__all__ = [
    "Custom",
    "NDArray",
    "arange",
    "array",
    "concatenate",
    "contrib",
    "empty",
    "eye",
    "from_dlpack",
    "from_numpy",
    "full",
    "histogram",
    "linalg",
    "linspace",
    "load",
    "load_frombuffer",
    "onehot_encode",
    "ones",
    "op",
    "random",
    "save",
    "sparse",
    "to_dlpack_for_read",
    "to_dlpack_for_write",
    "utils",
    "waitall",
    "zeros",
]


def waitall() -> None:
    """Wait for all work pushed so far, and raise a failure that nobody has seen yet."""
    wait_all()


globals().update(random_operators.OPERATORS, **functions.BINARY)
__all__ += list(random_operators.OPERATORS)
export(globals(), "nd", lacking=lacking.OPERATORS)
_find_operator = globals()["__getattr__"]


def __getattr__(name: str) -> Any:
    """An operator, or `F.np` or `F.npx` for a `hybrid_forward` that is given this module."""
    if name not in ("np", "npx", "numpy", "numpy_extension"):
        return _find_operator(name)
    module = globals()[name] = getattr(_engine, name)
    return module


if TYPE_CHECKING:
    from engine._stubs.ndarray import *  # noqa: F403
