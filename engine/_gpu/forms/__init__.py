"""What stands in for native code in a trace for a GPU. This module is what `Trace.forms` holds.

A *form* replaces either a primitive that is marked `native`, or one kernel, whose operands and parameters it is given.
It is traced like any operator's body, and may `launch` kernels and `call` CuPy. A kernel with no form runs on the host.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from engine._gpu.forms import factors, indexing, products, recurrent, reductions, sampling, windows  # noqa: F401
from engine._gpu.forms.tools import FORMS
from engine._gpu.steps import RoundTrip
from engine._gpu.steps import Tiles as strided_step
from engine._ops import tracing
from engine._ops.tracing import Value

__all__ = ["emit", "strided_step", "trace"]


def trace(primitive: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """The primitive's result, or NotImplemented if its own body is to be traced."""
    return FORMS[primitive](*args, **kwargs) if primitive in FORMS else NotImplemented


def emit(kernel: int, reads: Sequence[Value], writes: Sequence[Value], params: Any, extent: int, scratch: int) -> None:
    if kernel in FORMS:
        FORMS[kernel](*reads, *writes, *params)
    else:
        tracing.emit(RoundTrip(kernel, reads, writes, params, extent, scratch), reads, writes, (), 1, 0)
