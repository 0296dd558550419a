"""Matrix products, through cuBLAS unless they are small."""

from __future__ import annotations

from math import prod
from typing import Any

from engine._gpu.forms.reductions import summed_products
from engine._gpu.forms.tools import call, form
from engine._ops.dtypes import BOOL, INT32
from engine._ops.primitives import matmul
from engine._ops.primitives.layout import packed
from engine._ops.shapes import broadcast_shapes
from engine._ops.tracing import Value, converted, copied, empty

# Up to so many multiplications, a product is a kernel of ours, which can join a CUDA graph and costs the host far less.
# benchmarks/gpu.py times both ways at this size.
MOST_OF_OUR_OWN = 1 << 23


def _matmul(cupy: Any, left: Any, right: Any, result: Any) -> None:
    cupy.matmul(left, right, out=result)


def _spread(x: Value, axis: int) -> Value:
    """With a new axis of length 1 before this one."""
    return x.restrided((*x.shape[:axis], 1, *x.shape[axis:]), (*x.strides[:axis], 0, *x.strides[axis:]))


@form(matmul._multiply)
def _multiply(left: Value, right: Value) -> Value:
    if left.dtype is BOOL:
        return converted(_multiply(converted(left, INT32), converted(right, INT32)), BOOL)
    batch = broadcast_shapes((left.shape[:-2], right.shape[:-2]))
    shape = (*batch, left.shape[-2], right.shape[-1])
    if prod(shape) * left.shape[-1] <= MOST_OF_OUR_OWN:
        terms = (*batch, *left.shape[-2:], right.shape[-1])
        x, factor = [
            each.restrided(terms, each.strides_over(terms)) for each in (_spread(right, -2), _spread(left, left.ndim))
        ]
        return packed(summed_products(x, factor, len(batch) + 1), shape)
    result = empty(shape, left.dtype)
    call(_matmul, [copied(x) if min(x.strides) < 0 else x for x in (left, right)], [result], "cublas")
    return result
