"""What stands in for native code in a trace for a GPU. This module is what `Trace.forms` holds.

A *form* replaces either a primitive that is marked `native`, or one kernel, whose operands and parameters it is given.
It is traced like any operator's body, and may `launch` kernels and `call` CuPy.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from engine._gpu.forms import (  # noqa: F401
    alignments,
    bilinear,
    boxes,
    factors,
    indexing,
    products,
    recurrent,
    reductions,
    regions,
    sampling,
    windows,
)
from engine._gpu.forms.tools import FORMS
from engine._gpu.steps import Tiles as strided_step
from engine._ops.tracing import Value

__all__ = ["emit", "strided_step", "trace"]


def trace(primitive: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """The primitive's result, or NotImplemented if its own body is to be traced."""
    return FORMS[primitive](*args, **kwargs) if primitive in FORMS else NotImplemented


def emit(kernel: int, reads: Sequence[Value], writes: Sequence[Value], params: Any) -> None:
    if kernel not in FORMS:
        raise TypeError("one of its kernels has no form for a GPU")
    FORMS[kernel](*reads, *writes, *params)
