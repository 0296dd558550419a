"""Runs an operator's function on symbolic Values, and turns what it did into a plan.

`value` is what operators see, `record` lists their effects in program order, `fusion` gathers elementwise effects
into tile programs, and `lowering` gives everything an address. `unknowns` lets one trace serve other lengths.

A primitive makes its results with `empty` and fills them with `emit`:

    def cumulative_sum(x):
        x, y = contiguous(x), empty(x.shape, x.dtype)
        rows = x.size // x.shape[-1]
        emit(KERNELS[x.dtype.name], [x], [y], params=[x.shape[-1]], extent=rows, cost=x.size)
        return y
"""

from engine._ops.tracing.record import assign, constant, contiguous, converted, copied, emit, empty, native
from engine._ops.tracing.value import Value

__all__ = ["Value", "assign", "constant", "contiguous", "converted", "copied", "emit", "empty", "native"]
