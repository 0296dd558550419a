"""What NumPy's own functions do when they are given our arrays.

With only our arrays and numbers, a call is that of mx.np, and returns our arrays. With a NumPy array among the
arguments, it waits, runs in NumPy and returns NumPy's arrays.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

import engine
from engine.numpy import fallback, linalg

# MXNet's have other conventions than NumPy's.
_DIFFERENT = (np.linalg.svd, np.linalg.solve)


def dispatch(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    arguments = fallback.leaves((args, tuple(kwargs.values())))
    if any(isinstance(x, np.ndarray) and x.ndim for x in arguments) or _has_numpy_out(kwargs):
        return fallback.call(function, args, kwargs, as_numpy=True)
    name = function.__name__
    home = engine.np if function is vars(np).get(name) else linalg if function is vars(np.linalg).get(name) else None
    ours = None if home is None or function in _DIFFERENT else getattr(home, name, None)
    if ours is not None and getattr(ours, "__wrapped__", None) is not function:
        with suppress(TypeError):  # an argument that only NumPy's takes
            return ours(*args, **kwargs)
    return fallback.call(function, args, kwargs)


def _has_numpy_out(kwargs: dict[str, Any]) -> bool:
    return any(isinstance(x, np.ndarray) for x in fallback.leaves(kwargs.get("out")))


def dispatch_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if len(kwargs.get("out", ())) == 1:
        kwargs["out"] = kwargs["out"][0]
    return dispatch(ufunc if method == "__call__" else getattr(ufunc, method), inputs, kwargs)
