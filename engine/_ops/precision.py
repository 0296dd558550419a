"""What training in mixed precision needs: casts, and checks and sums over many arrays at once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

from engine._ops import layout
from engine._ops.declare import op
from engine._ops.dtypes import FLOAT32, DType, as_dtype
from engine._ops.elementwise import isfinite, logical_and
from engine._ops.reductions import all_, sum_of_squares
from engine._ops.tracing import Value, assign


@op(nd="amp_cast", elementwise=True, own_dtype=True)
def amp_cast(x: Value, *, dtype: Any) -> Value:
    """Floats converted to `dtype`. Integers stay as they are."""
    return x.astype(as_dtype(dtype)) if x.dtype.kind == "f" else x


def _counted(arrays: tuple[Value, ...], count: int | None) -> tuple[Value, ...]:
    if not arrays or count not in (None, len(arrays)):
        raise ValueError(f"expected {count or 'some'} arrays, got {len(arrays)}")
    return arrays


def multicast_dtypes(dtypes: Sequence[Any], narrow: bool) -> list[DType]:
    floats = sorted([dtype for dtype in dtypes if dtype.kind == "f"], key=lambda each: each.itemsize)
    return [floats[0 if narrow else -1] if dtype.kind == "f" else dtype for dtype in dtypes]


@op(nd="amp_multicast", own_dtype=True)
def amp_multicast(*data: Value, num_outputs: int | None = None, cast_narrow: bool = False) -> tuple[Value, ...]:
    """The inputs, with the floats converted to the widest of their types, or to the narrowest."""
    dtypes = multicast_dtypes([x.dtype for x in _counted(data, num_outputs)], cast_narrow)
    return tuple([amp_cast(x, dtype=dtype) for x, dtype in zip(data, dtypes, strict=True)])


@op(nd="multi_all_finite", own_dtype=True, differentiable=False)
def multi_all_finite(*data: Value, num_arrays: int | None = None, init_output: bool = True) -> Value:
    """A float32 that is 1 if no element of any input is infinite or NaN, and else 0."""
    if not init_output:
        raise ValueError("init_output=False is not supported; multiply the results instead")
    return reduce(logical_and, [all_(isfinite(x)) for x in _counted(data, num_arrays)]).astype(FLOAT32).reshape((1,))


@op(nd="all_finite", own_dtype=True, differentiable=False)
def all_finite(x: Value, *, init_output: bool = True) -> Value:
    """A float32 that is 1 if no element is infinite or NaN, and else 0."""
    return multi_all_finite(x, init_output=init_output)


@op(nd="multi_sum_sq", own_dtype=True, differentiable=False)
def multi_sum_sq(*data: Value, num_arrays: int | None = None) -> Value:
    """The sum of each input's squares, as a float32 vector."""
    return layout.stack(*[sum_of_squares(x) for x in _counted(data, num_arrays)]).astype(FLOAT32)


@op(nd="reset_arrays", own_dtype=True, differentiable=False)
def reset_arrays(*data: Value, num_arrays: int | None = None) -> None:
    """Fill the inputs with zeros, in place."""
    for x in _counted(data, num_arrays):
        assign(x, 0)
