"""The mx.nd spelling of operators written in Python."""

from __future__ import annotations

from typing import Any

from engine._arrays.custom import apply
from engine.ndarray.ndarray import NDArray


def Custom(*data: Any, op_type: str, out: Any = None, name: str | None = None, **kwargs: Any) -> Any:
    """Apply an operator that was registered with `operator.register`.

    Its inputs and then its auxiliary states are given by position or by name. Other keywords go to its CustomOpProp.
    """
    return apply(NDArray, data, op_type, out, name, kwargs)
