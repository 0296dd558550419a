"""Attribute values as the text that MXNet keeps in a graph. Text is parsed, and never evaluated."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from math import inf, nan
from typing import Any

import numpy as np

from engine._formats.params import NUMBERED_DTYPES
from engine._ops.dtypes import DType, as_dtype
from engine._ops.errors import OperatorTypeError, OperatorValueError

# Notes that MXNet also accepts without their underscores.
PLAIN_NOTES = ("ctx_group", "lr_mult", "wd_mult", "force_mirroring", "mirror_stage", "profiler_scope")


class _Hole:
    """Stands in an attribute for the node's next input, where MXNet's own form has no way to place one."""


HOLE = _Hole()
_WORDS = {"true": True, "false": False, "inf": inf, "nan": nan, "Ellipsis": ..., "_": HOLE}
_LONG_SUFFIX = re.compile(r"(?<=\d)L\b")  # Python 2 wrote (3L, 3L)


def is_note(key: str) -> bool:
    return key.startswith("__") and key.endswith("__")


def canonical_key(key: str) -> str:
    return f"__{key}__" if key in PLAIN_NOTES else key


def encode(value: Any, is_input: Callable[[Any], bool] = lambda _: False, nested: bool = False) -> str:
    """The text for a value. Each part of it that `is_input` accepts becomes a hole."""
    if is_input(value):
        return "_"
    if isinstance(value, str):
        return repr(value) if nested else value
    if isinstance(value, (type, np.dtype)):
        return encode(as_dtype(value).name, nested=nested)
    if isinstance(value, (np.ndarray, np.generic)):
        return encode(value.tolist())
    if isinstance(value, slice):
        return f"slice{encode((value.start, value.stop, value.step))}"
    if isinstance(value, (tuple, list, range)):
        items = ", ".join([encode(item, is_input, True) for item in value])
        return f"({items}{',' * (len(value) == 1)})" if isinstance(value, tuple) else f"[{items}]"
    if value is None or value is ... or isinstance(value, (int, float)):
        return repr(value)
    raise OperatorTypeError(f"a graph can hold symbols, numbers, strings and tuples, but no {type(value).__name__}")


@lru_cache(maxsize=4096)
def decode(text: str) -> Any:
    """The number, flag, slice or tuple that the text spells, or else the text."""
    try:
        return _value(ast.parse(_LONG_SUFFIX.sub("", text.strip()), mode="eval").body)
    except (SyntaxError, ValueError, KeyError, TypeError, RecursionError, MemoryError):
        return text


def _value(tree: ast.expr) -> Any:
    match tree:
        case ast.Constant(value):
            return value
        case ast.Name(word):
            return _WORDS[word]
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.Tuple(items) | ast.List(items):
            return tuple(map(_value, items))
        case ast.Call(ast.Name("slice"), bounds, []):
            return slice(*map(_value, bounds))
    raise ValueError("not a literal")


def count_holes(value: Any) -> int:
    return sum(map(count_holes, value)) if type(value) is tuple else int(value is HOLE)


def fill_holes(value: Any, inputs: Iterator[Any]) -> Any:
    if type(value) is tuple:
        return tuple([fill_holes(item, inputs) for item in value])
    return next(inputs) if value is HOLE else value


def decode_dtype(text: str | None) -> DType | None:
    """A variable's `__dtype__`, which is a number."""
    if text is None or text == "-1":
        return None
    if not text.isdecimal() or int(text) >= len(NUMBERED_DTYPES):
        raise OperatorValueError(f"{text!r} is not the number of a supported dtype")
    return as_dtype(NUMBERED_DTYPES[int(text)])
