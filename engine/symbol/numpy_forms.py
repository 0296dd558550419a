"""Functions of `sym.np` that MXNet writes as other operators than their names suggest, so that it can run our files.

Each returns None for arguments that MXNet has no form for. Those calls get a general node, which only we can run.
"""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

from engine.symbol.nodes import Outputs, make

_KEEP, _DROP, _KEEP_REST = -2, -3, -4  # codes of npx.reshape
_REFLECTED = {"greater": "less", "less": "greater", "greater_equal": "less_equal", "less_equal": "greater_equal"}
_REFLECTED |= {name: f"r{name}" for name in ("subtract", "true_divide", "mod", "power", "arctan2", "copysign")}
_REFLECTED |= {name: name for name in ("add", "multiply", "maximum", "minimum", "equal", "not_equal")}


def _node(op: str, *inputs: Any, **settings: Any) -> Any:
    return make(op, op.lower(), inputs, numpy=True, **settings)


def _with_scalar(kind: str) -> Callable[..., Any]:
    def form(x1: Any, x2: Any) -> Any:
        if isinstance(x1, Real):
            return _node(f"_npi_{_REFLECTED[kind]}_scalar", x2, scalar=x1)
        return _node(f"_npi_{kind}_scalar", x1, scalar=x2) if isinstance(x2, Real) else None

    return form


def _getitem(a: Any, key: Any) -> Any:
    key = key if isinstance(key, tuple) else (key,)
    if not key or not all(isinstance(item, (slice, Integral)) and not isinstance(item, bool) for item in key):
        return None
    slices = [item if isinstance(item, slice) else slice(item, item + 1 or None) for item in key]
    begin, end, step = [[getattr(item, part) for item in slices] for part in ("start", "stop", "step")]
    codes = [_KEEP if isinstance(item, slice) else _DROP for item in key]
    sliced = _node("slice", a, begin=begin, end=end, step=step)
    return _node("_npx_reshape", sliced, newshape=(*codes, _KEEP_REST)) if _DROP in codes else sliced


def _split(ary: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    equal = isinstance(indices_or_sections, Integral)
    indices, sections = ([], indices_or_sections) if equal else ([0, *indices_or_sections], 0)
    parts = _node("_split_v2", ary, axis=axis, indices=indices, sections=sections)
    return parts if isinstance(parts, list) else [parts]


def _where(condition: Any, x: Any, y: Any) -> Any:
    if isinstance(x, Outputs):
        return None if isinstance(y, Outputs) else _node("_npi_where_rscalar", condition, x, scalar=y)
    if isinstance(y, Outputs):
        return _node("_npi_where_lscalar", condition, y, scalar=x)
    return _node("_npi_where_scalar2", condition, x=x, y=y)


def _like(fill_value: float) -> Callable[..., Any]:
    return lambda a, **dtype: _node("_npi_full_like", a, fill_value=fill_value, **dtype)


def _take(a: Any, indices: Any, axis: int | None = None, mode: str = "raise") -> Any:
    if not isinstance(indices, Outputs):
        return None
    return _node("take", a.reshape(-1) if axis is None else a, indices, axis=axis or 0, mode=mode)


def _arange(start: float, stop: float | None = None, step: float = 1, dtype: Any = None) -> Any:
    start, stop = (0, start) if stop is None else (start, stop)
    return _node("_npi_arange", start=start, stop=stop, step=step, dtype=dtype or "float32")


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    if ord is None:
        return _node("_npi_norm", x, ord=2, flag=-2, axis=axis, keepdims=keepdims)
    return _node(
        "_npi_linalg.norm", x, ord=ord, axis=axis, keepdims=keepdims
    )  # which MXNet refuses, and cannot misread


def _sample(op: str, first: str, second: str) -> Callable[..., Any]:
    def form(*args: Any, **kwargs: Any) -> Any:
        given = {first: 0.0, second: 1.0} | dict(zip((first, second, "size"), args, strict=False)) | kwargs
        numbers = len(args) <= 3 and isinstance(given[first], Real) and isinstance(given[second], Real)
        return _node(op, **{key: x for key, x in given.items() if x is not None and key != "ctx"}) if numbers else None

    return form


FORMS: dict[str, Callable[..., Any]] = {
    **{f"_npi_{kind}": _with_scalar(kind) for kind in _REFLECTED},
    "_npi_arange": _arange,
    "_npi_argsort": lambda a, axis=-1: _node("argsort", a, axis=axis, dtype="int64"),
    "_npi_concatenate": lambda seq, axis=0: _node("_npi_concatenate", *seq, axis=axis, num_args=len(seq)),
    "_npi_einsum": lambda subscripts, *x: (
        _node("_npi_einsum", *x, subscripts=subscripts, num_args=len(x)) if isinstance(subscripts, str) else None
    ),
    "_npi_full": lambda shape, fill_value, dtype="float32": (
        _node("_full", shape=shape, value=fill_value, dtype=dtype) if type(fill_value) in (int, float) else None
    ),
    "_npi_getitem": _getitem,
    "_npi_norm": _norm,
    "_npi_normal": _sample("_npi_normal", "loc", "scale"),
    "_npi_ones_like": _like(1),
    "_npi_split": _split,
    "_npi_swapaxes": lambda a, axis1, axis2: _node("SwapAxis", a, dim1=axis1, dim2=axis2),
    "_npi_take": _take,
    "_npi_tensordot": lambda a, b, axes=2: (
        _node("_npi_tensordot_int_axes", a, b, axes=axes)
        if isinstance(axes, Integral)
        else _node("_npi_tensordot", a, b, a_axes_summed=axes[0], b_axes_summed=axes[1])
    ),
    "_npi_uniform": _sample("_npi_uniform", "low", "high"),
    "_npi_where": _where,
    "_npi_zeros_like": _like(0),
}
