"""Matrix products, through cuBLAS."""

from __future__ import annotations

from typing import Any

from engine._gpu.forms.tools import call, form
from engine._ops.dtypes import BOOL, INT32
from engine._ops.primitives import matmul
from engine._ops.shapes import broadcast_shapes
from engine._ops.tracing import Value, converted, copied, empty


def _matmul(cupy: Any, left: Any, right: Any, result: Any) -> None:
    cupy.matmul(left, right, out=result)


@form(matmul._multiply)
def _multiply(left: Value, right: Value) -> Value:
    if left.dtype is BOOL:
        return converted(_multiply(converted(left, INT32), converted(right, INT32)), BOOL)
    batch = broadcast_shapes((left.shape[:-2], right.shape[:-2]))
    result = empty((*batch, left.shape[-2], right.shape[-1]), left.dtype)
    call(_matmul, [copied(x) if min(x.strides) < 0 else x for x in (left, right)], [result])
    return result
