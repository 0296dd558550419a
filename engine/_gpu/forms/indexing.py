"""Gathering, scattering, counting and sorting. The kernels that these replace describe the operands and parameters."""

from __future__ import annotations

from functools import partial
from typing import Any

from engine._core.kernels import histogram, indexing, progressions, sorting
from engine._gpu.forms.tools import call, form, launch
from engine._gpu.source import define
from engine._ops.dtypes import INT64, UINT64
from engine._ops.elementwise import looped
from engine._ops.primitives.layout import packed
from engine._ops.tracing import Value, assign, empty

_MESSAGES = "the index at position {} is NaN", "index {} is out of range"

define(f"""
template <class I> i64 checked(I index, i64 position, i64 length, int mode, i64* faults) {{
  if (index != index) {{ FAIL(0, position); return -1; }}
  i64 value = index >= 0x7fffffffffffffffLL ? 0x7fffffffffffffffLL : index < -9.2e18 ? 1ULL << 63 : (i64)index;
  if ((u64)value < (u64)length) return value;
  if (!length || (mode == {indexing.MODES.index("raise")} && (value < -length || value >= 0))) {{
    FAIL(1, value);
    return -1;
  }}
  return mode == {indexing.MODES.index("clip")} ? (value < 0 ? 0 : length - 1) : (value % length + length) % length;
}}
""")

# A thread has one element of a picked cell. `cell` is where that cell lies in the indexed array.
_FIND = """
    idx pick = i / width;
    i64 along = checked(indices[pick % period], pick % period, length, mode, faults);
    idx cell = (pick / inner / picks * length + (idx)along) * inner + pick % inner;
"""


def _each(name: str, body: str, count: int, reads: dict[str, Value], writes: dict[str, Value], *layout: int) -> None:
    numbers = dict(zip(("mode", "period", "length", "picks", "inner", "width"), layout, strict=True))
    launch(name, _FIND + body, count, reads, writes, _MESSAGES, **numbers)


@form(*histogram.COUNT.values())
def _count(x: Value, edges: Value, y: Value, size: int, block: int, bins: int, _equal: bool) -> None:
    body = """
        if (!(edges[0] <= x[i] && x[i] <= edges[bins])) continue;
        idx found = 0;
        for (idx span = bins; span > 1; span -= span / 2)
            if (edges[found + span / 2] <= x[i]) found += span / 2;
        atomicAdd((u64*)y + i / block * bins + found, 1ULL);"""
    assign(y, 0)
    launch("histogram", body, size, {"x": x, "edges": edges}, {"y": y}, block=block, bins=bins)


@form(indexing.RESOLVE)
def _resolve(indices: Value, y: Value, _type: int, *layout: int) -> None:
    _each("resolve", "y[i] = along < 0 ? 0 : along;", y.size, {"indices": indices}, {"y": y}, *layout[:-1], 1)


@form(*indexing.GATHER.values())
def _gather(indices: Value, x: Value, y: Value, _type: int, *layout: int) -> None:
    body = "y[i] = along < 0 ? 0 : x[cell * width + i % width];"
    _each("gather", body, y.size, {"indices": indices, "x": x}, {"y": y}, *layout[:-1], layout[-1] // y.dtype.itemsize)


@form(*indexing.ASSIGN.values())
def _assign(indices: Value, x: Value, y: Value, _type: int, *layout: int) -> None:
    """The last of several assignments to one cell wins, so they first find out which that is."""
    width, known = layout[-1] // y.dtype.itemsize, {"indices": indices}
    last = {"last": empty((y.size // width,), UINT64)}
    for body in ("last[cell] = 0;", "atomicMax(last + cell, (u64)pick);"):
        _each("elect", f"if (along >= 0) {body}", x.size // width, known, last, *layout[:-1], 1)
    body = "if (along >= 0 && last[cell] == (u64)pick) y[cell * width + i % width] = x[i];"
    _each("scatter", body, x.size, {**known, **last, "x": x}, {"y": y}, *layout[:-1], width)


@form(*indexing.ADD.values())
def _add(indices: Value, x: Value, y: Value, _type: int, *layout: int) -> None:
    kind, width = "u64" if y.dtype is INT64 else "T", layout[-1] // y.dtype.itemsize
    body = f"if (along >= 0) atomicAdd(({kind}*)y + cell * width + i % width, ({kind})x[i]);"
    _each("scatter_add", body, x.size, {"indices": indices, "x": x}, {"y": y}, *layout[:-1], width)


@form(*progressions.KERNELS.values())
def _arange(start: Value, step: Value, y: Value) -> None:
    wide = "u64" if y.dtype is INT64 else "double"
    launch("arange", f"y[i] = ({wide})*start + i * ({wide})*step;", y.size, {"start": start, "step": step}, {"y": y})


# CuPy's sorts are stable, and put NaN last.


def _sort_rows(cupy: Any, rows: Any, y: Any) -> None:
    y[...] = cupy.sort(rows, axis=-1)


def order_rows(cupy: Any, rows: Any, positions: Any) -> None:
    positions[...] = cupy.argsort(rows, axis=-1)[..., : positions.shape[-1]]


@form(sorting.SORT)
def _sort(rows: Value, y: Value, length: int, *_: int) -> None:
    flat = partial(packed, shape=(rows.size // length, length))
    call(_sort_rows, [flat(rows)], [flat(y)])


@form(*[kernels[name] for kernels in sorting.KERNELS.values() for name in ("select", "order")])
def _order(rows: Value, positions: Value, length: int, descending: bool, *_: int) -> None:
    if descending:
        rows = looped("negative" if rows.dtype.kind == "f" else "invert", rows)
    count = rows.size // length
    call(order_rows, [packed(rows, (count, length))], [packed(positions, (count, positions.shape[-1]))])
