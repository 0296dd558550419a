"""Reductions, running sums, and the kernels that are composed of them. Sums are in a fixed order, in 64 bits."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from math import prod
from typing import Any

from engine._core.kernels import moments, reductions, responses, softmax
from engine._gpu.forms.tools import form, launch
from engine._gpu.source import c_type
from engine._ops.dtypes import BOOL, FLOAT64, INT64, DType
from engine._ops.elementwise import looped
from engine._ops.primitives import reduce as primitive
from engine._ops.primitives.layout import comparable, from_comparable, packed, replaced, widened
from engine._ops.primitives.reduce import reduce
from engine._ops.primitives.softmax import gradient_in_passes
from engine._ops.shapes import merged_axes
from engine._ops.tracing import Value, assign, converted, empty

_THREADS = 1 << 17  # about as many as keep a GPU busy
_WARP = 32
_LONGEST_ALONE = 128  # elements that one thread folds when others could share them
_CHUNK = 256  # of a running sum

# The first value of `total`, and how it takes in `value`, which is at position `r`. Integers wrap, as u64.
_FOLDS = {
    "sum": ("0", "total + value"),
    "sum_of_squares": ("0", "total + value * value"),
    "products": ("0", "total + value * (W)factor[{factor}]"),
    "prod": ("1", "total * value"),
    "max": ("x[base + {first}]", "value > total || value != value ? value : total"),
    "min": ("x[base + {first}]", "value < total || value != value ? value : total"),
    "first": ("length", "value && r < total ? r : total"),
}
_CONTINUED = {"sum_of_squares": "sum", "products": "sum", "first": "min"}


def _position(
    index: str, prefix: str, axes: list[list[int]], itemsize: int, numbers: dict[str, int], operand: int = 0
) -> str:
    """C for where the element of this number lies along these axes."""
    terms = []
    for axis, (length, *strides) in reversed(list(enumerate(axes))):
        numbers[f"{prefix}_stride{operand}_{axis}"] = strides[operand] // itemsize
        if axis:
            numbers[f"{prefix}_length{axis}"] = length
        terms.append(f"{index}{f' % {prefix}_length{axis}' if axis else ''} * {prefix}_stride{operand}_{axis}")
        index += f" / {prefix}_length{axis}"
    return " + ".join(terms) or "0"


def _folded(fold: str, x: Value, axes: Collection[int], dtype: DType, factor: Value | None = None) -> Value:
    """Several lanes share each result. They take turns along the axes, and another pass folds what they found."""
    shape = tuple([1 if axis in axes else length for axis, length in enumerate(x.shape)])
    reads = {"x": x} if factor is None else {"x": x, "factor": factor}
    strides = [each.strides for each in reads.values()]
    kept = merged_axes(shape, strides)
    gone = merged_axes([length if axis in axes else 1 for axis, length in enumerate(x.shape)], strides)
    results, item = prod(shape), x.dtype.itemsize
    length = x.size // results
    along = bool(gone) and (not kept or abs(gone[-1][1]) < abs(kept[-1][1]))  # neighbours in memory share a result
    lanes = 1 if length <= _LONGEST_ALONE else min(length // _WARP, max(_WARP * along, _THREADS // results, 1))

    numbers = {"length": length, "lanes": lanes, "results": results}
    base, place, first = [
        _position(index, prefix, walked, item, numbers)
        for index, prefix, walked in (("own", "kept", kept), ("r", "gone", gone), ("lane", "gone", gone))
    ]
    start, step = _FOLDS[fold]
    wide = c_type(dtype) if fold in ("max", "min", "first") else "double" if dtype.kind == "f" else "u64"
    if factor is not None:  # summed in its own precision, as cuBLAS would
        terms = [_position(*each, item, numbers, 1) for each in (("own", "kept", kept), ("r", "gone", gone))]
        step, wide = step.format(factor=" + ".join(terms)), "T" if dtype.kind == "f" else wide
    body = f"""
        typedef {wide} W;
        idx {"lane = i % lanes, own = i / lanes" if along else "own = i % results, lane = i / results"}, base = {base};
        W total = {start.format(first=first)};
        for (idx r = lane; r < length; r += lanes) {{ W value = x[base + {place}]; total = {step}; }}
        y[i] = total;"""
    y = empty((results, lanes) if along else (lanes, results), dtype)
    launch("reduce", body, y.size, reads, {"y": y}, (), **numbers)
    return packed(_folded(_CONTINUED.get(fold, fold), y, (int(along),), dtype) if lanes > 1 else y, shape)


def summed_products(x: Value, factor: Value, axis: int) -> Value:
    """Both have one shape, and the same dtype, which is not float16."""
    return _folded("products", x, (axis,), x.dtype, factor)


@form(primitive.reduce)
def _reduce(fold: str, x: Value, axes: Collection[int], wide: bool = False) -> Any:
    if not x.size or all(x.shape[axis] == 1 for axis in axes):
        return NotImplemented  # it needs no kernel
    if fold in ("max", "min"):
        source = comparable(x)
        return from_comparable(_folded(fold, source, axes, source.dtype), x.dtype)
    total = _folded(fold, widened(x), axes, FLOAT64 if x.dtype.kind == "f" else INT64)
    return total if wide else converted(total, x.dtype)


@form(primitive.locate)
def _locate(fold: str, x: Value, axis: int) -> Any:
    if not x.size:
        return NotImplemented
    found = looped("equal", x, reduce(fold, x, (axis,)), result=BOOL)
    if x.dtype.kind == "f":
        found = looped("logical_or", found, looped("isnan", x, result=BOOL))
    return packed(_folded("first", found, (axis,), INT64), replaced(x.shape, axis, 1))


@form(*[kernels["cumsum"] for kernels in reductions.KERNELS.values() if "cumsum" in kernels])
def _running_sum(x: Value, y: Value, length: int, inner: int, _block: int) -> None:
    """Each thread has a chunk of a line, and starts from the running sum of the chunks before it."""
    chunks, real = -(-length // _CHUNK), x.dtype.kind == "f"
    count, numbers = x.size // length * chunks, {"length": length, "inner": inner, "chunks": chunks}
    walk = f"""
        idx chunk = i / inner % chunks, base = i / inner / chunks * length * inner + i % inner;
        {"double" if real else "u64"} total = START;
        for (idx r = chunk * {_CHUNK}; r < length && r < (chunk + 1) * {_CHUNK}; r++) {{
            total += x[base + r * inner]; EACH
        }}"""
    reads, start = {"x": x}, "0"
    if chunks > 1:
        totals, before = [empty((count,), FLOAT64 if real else INT64) for _ in range(2)]
        body = walk.replace("START", "0").replace("EACH", "") + "y[i] = total;"
        launch("chunk_sums", body, count, reads, {"y": totals}, (), **numbers)
        _running_sum(totals, before, chunks, inner, chunks)
        reads, start = {"x": x, "before": before}, "chunk ? before[i - inner] : 0"
    body = walk.replace("START", start).replace("EACH", "y[base + r * inner] = total;")
    launch("running_sum", body, count, reads, {"y": y}, (), **numbers)


def _softmax(logarithm: bool, x: Value, y: Value, length: int, *_: int) -> None:
    x, y = [packed(each, (x.size // length, length)) for each in (x, y)]
    shifted = x - reduce("max", x, (1,))
    powers = looped("exp", shifted)
    total = reduce("sum", powers, (1,))
    assign(y, shifted - looped("log", total) if logarithm else powers / total)


def _softmax_gradient(logarithm: bool, dy: Value, y: Value, dx: Value, length: int, *_: int) -> None:
    dy, y, dx = [packed(each, (y.size // length, length)) for each in (dy, y, dx)]
    assign(dx, gradient_in_passes(dy, y, 1, logarithm))


for _function, _table in ((_softmax, softmax.KERNELS), (_softmax_gradient, softmax.GRADIENTS)):
    for _kernels in _table.values():
        form(_kernels["softmax"])(partial(_function, False))
        form(_kernels["log_softmax"])(partial(_function, True))


@form(*responses.KERNELS.values())
def _damp(x: Value, terms: Value, y: Value, channels: int, plane: int, reach: int) -> None:
    body = f"""
        idx channel = i / plane % channels;
        {c_type(x.dtype)} total = 0;
        for (idx c = channel < reach ? -channel : -reach; c <= reach && channel + c < channels; c++)
            total += x[i + c * plane] * x[i + c * plane];
        total = sqrt(terms[1] + terms[0] * total);
        y[i] = x[i] / (total * sqrt(total));"""
    launch("damp", body, x.size, {"x": x, "terms": terms}, {"y": y}, (), channels=channels, plane=plane, reach=reach)


@form(*moments.KERNELS.values())
def _centred_sums(a: Value, b: Value, p: Value, q: Value, sums: Value, products: Value, *lengths: int) -> None:
    a, b = packed(a, lengths), packed(b, lengths)
    p, q, sums, products = [packed(each, (1, lengths[1], 1)) for each in (p, q, sums, products)]
    centred = a - p
    assign(sums, reduce("sum", centred, (0, 2), wide=True))
    assign(products, reduce("sum", centred * (b - q), (0, 2), wide=True))
