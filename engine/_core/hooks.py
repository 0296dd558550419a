"""The one table of upward calls. Higher layers fill it at import."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine._core.handles import Ticket
    from engine._core.plan import FlatPlan, GpuPlan, Plan

# True sends each operator call to `record`.
recording: ContextVar[bool] = ContextVar("engine.recording", default=False)
# The most elementwise operators that may run as one fused task.
bulk_size: ContextVar[int] = ContextVar("engine.bulk_size", default=15)
# The ticket of the asynchronous task that this flow of control is finishing.
acting_for: ContextVar[Ticket | None] = ContextVar("engine.acting_for", default=None)

# An array class lists in `_arithmetic` the Operator behind each of these special methods, in this order.
# Reflected forms swap the operands; in-place forms pass `out`.
ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lt", "le", "eq", "ne", "gt", "ge", "neg")

# In these, `out` is None, an array or a tuple of arrays.
# (operator, inputs, out): checks the call and builds its plan, looking only at specs and at scalars' types.
plan_miss: Callable[[Any, tuple[Any, ...], Any], Plan | FlatPlan | GpuPlan]
# (operator, inputs): the inputs as arrays and exact float, int64-sized int or bool; or NotImplemented, which the
# call then returns.
coerce: Callable[[Any, tuple[Any, ...]], Any]
# (operator, inputs, out): makes the call with `submit` and puts it on the tape.
record: Callable[[Any, tuple[Any, ...], Any], Any]

# The frontends' slow paths.
# (array, key): `array[key]`, when `view_rows` is not enough.
index: Callable[[Any, Any], Any]
# (array, key, value): `array[key] = value`.
assign: Callable[[Any, Any, Any], None]
# (answer, operator, inputs, out): completes a call that the core did not answer with its result.
settle: Callable[[Any, Any, tuple[Any, ...], Any], Any]
# (answer): the same for `copy_out` and `mark`.
await_result: Callable[[Any], Any]
