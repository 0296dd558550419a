"""Functions of `sym.np` that MXNet writes as other operators than their names suggest, so that it can run our files.

Each returns None for arguments that MXNet has no form for. Those calls get a general node, which only we can run.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any

from engine.symbol.nodes import Outputs, make

_KEEP, _DROP, _KEEP_REST = -2, -3, -4  # codes of npx.reshape
_REFLECTED = {"greater": "less", "less": "greater", "greater_equal": "less_equal", "less_equal": "greater_equal"}
_REFLECTED |= {name: f"r{name}" for name in ("subtract", "true_divide", "mod", "power", "arctan2", "copysign", "ldexp")}
_REFLECTED |= {name: name for name in ("add", "multiply", "maximum", "minimum", "equal", "not_equal", "lcm")}
_REFLECTED |= {name: name for name in ("bitwise_and", "bitwise_or", "bitwise_xor")}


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
    return lambda a, dtype=None: _node(
        "_npi_full_like", a, fill_value=fill_value, **({} if dtype is None else {"dtype": dtype})
    )


def _take(a: Any, indices: Any, axis: int | None = None, mode: str = "raise") -> Any:
    if not isinstance(indices, Outputs):
        return None
    return _node("take", _flat(a) if axis is None else a, indices, axis=axis or 0, mode=mode)


def _arange(start: float, stop: float | None = None, step: float = 1, dtype: Any = None) -> Any:
    start, stop = (0, start) if stop is None else (start, stop)
    return _node("_npi_arange", start=start, stop=stop, step=step, dtype=dtype or "float32")


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    axes = (axis,) if isinstance(axis, Integral) else axis
    if ord in (None, "fro"):
        return _node("_npi_norm", x, ord=2, flag=-2 if ord is axis is None else 1, axis=axes, keepdims=keepdims)
    if isinstance(ord, Real) and isfinite(ord):
        return _node("_npi_norm", x, ord=ord, flag=-1, axis=axes, keepdims=keepdims)
    # MXNet refuses this name, and so cannot misread the node.
    return _node("_npi_linalg.norm", x, ord=ord, axis=axis, keepdims=keepdims)


def _sample(op: str, **defaults: Any) -> Callable[..., Any]:
    """A parameter that is an input is None among the attributes."""

    def form(*args: Any, **kwargs: Any) -> Any:
        given = defaults | dict(zip((*defaults, "size"), args, strict=False)) | kwargs
        if len(args) > len(defaults) + 1 or given.keys() - {*defaults, "size", "dtype"}:
            return None
        inputs = {key: given.pop(key) for key in defaults if isinstance(given[key], Outputs)}
        if not all(isinstance(given[key], Real) for key in defaults.keys() - inputs.keys()):
            return None
        settings = {key: x for key, x in given.items() if x is not None}
        return _node(op, *inputs.values(), **settings, **dict.fromkeys(inputs))

    return form


def _randint(low: int, high: int | None = None, size: Any = None, dtype: Any = None) -> Any:
    low, high = (0, low) if high is None else (low, high)
    return _node("_random_randint", low=low, high=high, shape=size, dtype=dtype or "int64") if size else None


def _clip(a: Any, a_min: Any, a_max: Any, out: None = None) -> Any:
    if out is not None or not all(isinstance(bound, Real | None) for bound in (a_min, a_max)):
        return None
    return _node("_npi_clip", a, a_min=-inf if a_min is None else a_min, a_max=inf if a_max is None else a_max)


def _einsum(subscripts: Any, *operands: Any, optimize: Any = False) -> Any:
    if not isinstance(subscripts, str):
        return None
    return _node("_npi_einsum", *operands, subscripts=subscripts, num_args=len(operands), optimize=int(bool(optimize)))


def _flat(a: Any) -> Any:
    return _node("_np_reshape", a, newshape=(-1,))


def _tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    if isinstance(axes, Integral):
        return _node("_npi_tensordot_int_axes", a, b, axes=axes)
    return _node("_npi_tensordot", a, b, a_axes_summed=axes[0], b_axes_summed=axes[1])


def _of_symbols(form: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a, b: form(a, b) if isinstance(a, Outputs) and isinstance(b, Outputs) else None


FORMS: dict[str, Callable[..., Any]] = {
    **{f"_npi_{kind}": _with_scalar(kind) for kind in _REFLECTED},
    "_npi_append": lambda arr, values, axis=None: (
        _node("_npi_concatenate", arr, values, axis=axis, num_args=2) if isinstance(values, Outputs) else None
    ),
    "_npi_arange": _arange,
    "_npi_argsort": lambda a, axis=-1: _node("argsort", a, axis=axis, dtype="int64"),
    "_npi_clip": _clip,
    "_npi_concatenate": lambda seq, axis=0: _node("_npi_concatenate", *seq, axis=axis, num_args=len(seq)),
    "_npi_einsum": _einsum,
    "_npi_fabs": lambda x: _node("_npi_absolute", x),
    "_npi_flip": lambda m, axis=None: _node("_npi_flip", m, axis=axis),
    "_npi_fliplr": lambda m: _node("_npi_flip", m, axis=1),
    "_npi_flipud": lambda m: _node("_npi_flip", m, axis=0),
    "_npi_full": lambda shape, fill_value, dtype="float32": (
        _node("_full", shape=shape, value=fill_value, dtype=dtype) if type(fill_value) in (int, float) else None
    ),
    "_npi_gamma": _sample("_npi_gamma", shape=None, scale=1.0),
    "_npi_getitem": _getitem,
    "_npi_norm": _norm,
    "_npi_normal": _sample("_npi_normal", loc=0.0, scale=1.0),
    "_npi_ones_like": _like(1),
    "_npi_outer": _of_symbols(lambda a, b: _tensordot(_flat(a), _flat(b), 0)),
    "_npi_rand": lambda *size: _node("_npi_uniform", low=0.0, high=1.0, size=size),
    "_npi_randint": _randint,
    "_npi_ravel": lambda x: _flat(x),
    "_npi_rot90": lambda m, k=1, axes=(0, 1): _node("_npi_rot90", m, k=k, axes=axes),
    "_npi_split": _split,
    "_npi_swapaxes": lambda a, axis1, axis2: _node("SwapAxis", a, dim1=axis1, dim2=axis2),
    "_npi_take": _take,
    "_npi_tensordot": _tensordot,
    "_npi_uniform": _sample("_npi_uniform", low=0.0, high=1.0),
    "_npi_vdot": _of_symbols(lambda a, b: _tensordot(_flat(a), _flat(b), 1)),
    "_npi_vsplit": lambda ary, indices_or_sections: _split(ary, indices_or_sections),
    "_npi_where": _where,
    "_npi_zeros_like": _like(0),
}
