"""Nested lists of arrays or Symbols, to and from flat ones.

A *format* records the nesting as MXNet does, since programs save it: 0 for one array, -1 for None, a count for a Symbol
with several outputs, and a list for a list or a tuple.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from engine._core.handles import Array
from engine.symbol import Symbol


def _flatten(args: Any, inout_str: str) -> tuple[list[Any], Any]:
    """The leaves, and the format. `inout_str` says in messages whether these are inputs or outputs."""
    if isinstance(args, Array):
        return [args], 0
    if isinstance(args, Symbol):
        count = len(args)
        return [args], count if count > 1 else 0
    if args is None:
        return [None], -1
    if not isinstance(args, (list, tuple)):
        raise ValueError(
            f"the {inout_str} of a hybridized block must be arrays, None, or nested lists of them, not "
            f"{type(args).__name__}; give other values to the block's constructor, or do not hybridize it"
        )
    parts = [_flatten(each, inout_str) for each in args]
    return [leaf for leaves, _ in parts for leaf in leaves], [form for _, form in parts]


def _regroup(args: Iterable[Any], fmt: Any) -> Any:
    """Undo `_flatten`. Tuples come back as lists."""
    return _nested(iter(args), fmt)


def _nested(leaves: Iterator[Any], form: Any) -> Any:
    if not isinstance(form, int):
        return [_nested(leaves, part) for part in form]
    return next(leaves) if form <= 0 else [next(leaves) for _ in range(form)]


def leaves_of(args: Any) -> list[Any]:
    return [leaf for leaf in _flatten(args, "inputs")[0] if leaf is not None]


def first_leaf(args: Any) -> Any:
    """The first array or Symbol, or None. Other values are passed over."""
    for each in args:
        leaf = first_leaf(each) if isinstance(each, (list, tuple)) else each
        if isinstance(leaf, (Array, Symbol)):
            return leaf
    return None


def like(model: Any, value: Any) -> Any:
    """`value`, with its leaves as mx.np's arrays or Symbols if `model` is one, and otherwise as mx.nd's.

    This lets layers be written once, with mx.nd's operators.
    """
    if type(value) in (list, tuple):
        return type(value)([like(model, each) for each in value])
    if getattr(value, "_numpy_semantics", model._numpy_semantics) == model._numpy_semantics:
        return value
    return value.as_np_ndarray() if model._numpy_semantics else value.as_nd_ndarray()
