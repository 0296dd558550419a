"""The element types, and how they combine: as in mx.np, where a float type wins over any integer type."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from engine._ops.errors import OperatorTypeError

if TYPE_CHECKING:
    from engine._ops.tracing import Value

DType = np.dtype[Any]

_NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
DTYPES: tuple[DType, ...] = tuple(map(np.dtype, _NAMES.split()))
BOOL, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, FLOAT16, FLOAT32, FLOAT64 = DTYPES
SCALAR_DTYPES: dict[type, DType] = {float: FLOAT64, int: INT64, bool: BOOL}

_CANONICAL = {dtype: dtype for dtype in DTYPES}
_RANK = {"b": 0, "u": 1, "i": 1, "f": 2}


def as_dtype(dtype: Any, default: DType = FLOAT32) -> DType:
    """What a `dtype` argument means. The result is one of DTYPES, so it can be compared with `is`."""
    if dtype is None:
        return default
    try:
        return _CANONICAL[np.dtype(dtype)]
    except (KeyError, TypeError):
        raise OperatorTypeError(f"dtype {dtype!r} is not supported; use one of: {_NAMES}") from None


def floating(dtype: DType) -> DType:
    """The type of a real-valued function of `dtype`."""
    return dtype if dtype.kind == "f" else FLOAT32


def promote(values: Iterable[Value]) -> DType:
    """The type in which these values combine. A weak one counts only if it is of a higher kind than the rest."""
    strong = weak = None
    for value in values:
        dtype = value.dtype
        if value.weak:
            weak = dtype if weak is None else _wider(weak, dtype)
        else:
            strong = dtype if strong is None or strong is dtype else _wider(strong, dtype)
    if strong is None:
        assert weak is not None
        return weak
    if weak is None or _RANK[weak.kind] <= _RANK[strong.kind]:
        return strong
    return FLOAT32 if weak.kind == "f" else weak


def _wider(first: DType, second: DType) -> DType:
    if (first.kind == "f") != (second.kind == "f"):
        return first if first.kind == "f" else second
    return _CANONICAL[np.promote_types(first, second)]
