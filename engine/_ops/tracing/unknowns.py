"""Integers that write down what is done with them, so that one trace can be replayed for other lengths.

Planning is integer arithmetic, and decisions that follow from it. Run on Unknowns, it leaves a Script: a line for each
operation, and a guard for each decision. Wherever the guards hold, the same code would take the same path, so the
compiled Script gives what it would give.

Code needs no knowledge of this to be right. Whatever takes an Unknown's value out of its sight (`range`, `hash`, NumPy,
a C integer) has to call a method that first guards that value, which only makes the Script less general.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from engine._runtime.nesting import exit_scope
from engine._runtime.scopes import Setting, enter_scope

_NAME = re.compile(r"v\d+")
_writing: ContextVar[tuple[Script, ...]] = ContextVar("engine.scripts", default=())


class Script:
    """Collects the lines of the code in its `with` block. Afterwards, its Unknowns act as plain values."""

    def __init__(self) -> None:
        self._lines: dict[str, Unknown | None] = {}  # each expression's result, or None for a guard
        self._objects: dict[str, Any] = {"new": tuple.__new__}

    @property
    def open(self) -> bool:
        return self in _writing.get()

    @property
    def _settings(self) -> list[Setting]:
        return [(_writing, (*_writing.get(), self))]

    __enter__ = enter_scope
    __exit__ = exit_scope

    def line(self, expression: str, value: Any) -> Any:
        unknown = self._lines.get(expression)
        if unknown is None:
            unknown = self._lines[expression] = Unknown(self, f"v{len(self._lines)}", value)
        return unknown

    def guard(self, condition: str, holds: bool = True) -> bool:
        self._lines[f"not {condition}" if holds else f"({condition})"] = None
        return holds

    def text(self, item: Any) -> str:
        """An expression for `item`, which may hold Unknowns inside tuples and lists."""
        kind = type(item)
        if kind is Unknown:
            return item.name if item.script is self else self.text(item.value)
        if kind is int:
            return f"({item})"
        if isinstance(item, (tuple, list)) and _holds_unknown(item):
            parts = "".join([f"{self.text(part)}, " for part in item])
            return (
                f"[{parts}]"
                if kind is list
                else f"({parts})"
                if kind is tuple
                else f"new({self.text(kind)}, ({parts}))"
            )
        name = f"_{id(item)}"
        self._objects[name] = item
        return name

    def compile(self, result: Any) -> Callable[[Sequence[int]], Any]:
        """A function of `numbers` that gives `result` for them, or None if a guard fails."""
        body = [f"return {self.text(result)}"]
        needed = set(_NAME.findall(body[0]))
        for expression, unknown in reversed(self._lines.items()):
            if unknown is None or unknown.name in needed:
                body.append(f"if {expression}: return None" if unknown is None else f"{unknown.name} = {expression}")
                needed.update(_NAME.findall(expression))
        exec("\n ".join(["def replay(numbers):", *reversed(body)]), self._objects)
        return self._objects.pop("replay")


def _holds_unknown(item: Any) -> bool:
    return type(item) is Unknown or (isinstance(item, (tuple, list)) and any(map(_holds_unknown, item)))


def known(item: Any) -> Any:
    """`item`, with each Unknown in it replaced by its present value. Nothing is guarded."""
    if type(item) is Unknown:
        return item.value
    if not _holds_unknown(item):
        return item
    return [*map(known, item)] if isinstance(item, list) else tuple.__new__(type(item), map(known, item))


def deferred(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)`. Given Unknowns, the call is made again at each replay, so it guards none of them."""
    scripts = _writing.get()
    if not (scripts and _holds_unknown(arguments)):
        return function(*arguments)
    script = scripts[-1]
    value = function(*known(arguments))
    return script.line(f"{script.text(function)}({', '.join(map(script.text, arguments))})", value)


def _arithmetic(symbol: str, function: Callable[[Any, Any], Any], neutral: int | None = None) -> tuple[Any, Any]:
    def apply(own: Unknown, left: Any, right: Any) -> Any:
        other, script = right if own is left else left, own.script
        if not isinstance(other, (int, float, bytes, np.number)):
            return NotImplemented
        value = function(known(left), known(right))
        if not script.open or (symbol == "*" and type(other) is int and not other):
            return value
        if type(other) is int and other == neutral and (own is left or symbol in "+*"):
            return own
        return script.line(f"{script.text(left)} {symbol} {script.text(right)}", value)

    return lambda own, other: apply(own, own, other), lambda own, other: apply(own, other, own)


def _comparison(symbol: str, function: Callable[[Any, Any], Any]) -> Any:
    def compare(own: Unknown, other: Any) -> Any:
        if not isinstance(other, (int, float, bytes, np.number)):
            return NotImplemented
        holds, script = bool(function(own.value, known(other))), own.script
        return script.guard(f"{own.name} {symbol} {script.text(other)}", holds) if script.open else holds

    return compare


class Unknown:
    """A value, usually an integer, that will be different when its Script is replayed."""

    __slots__ = ("name", "script", "value")
    __array_ufunc__ = None  # NumPy's scalars then leave their arithmetic with it to us

    def __init__(self, script: Script, name: str, value: Any) -> None:
        self.script = script
        self.name = name
        self.value = value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance` decides as it would for the value."""
        return type(self.value)

    def fixed(self) -> Any:
        """The value, for which alone the Script then holds."""
        if self.script.open:
            self.script.guard(f"{self.name} == {self.script.text(self.value)}")
        return self.value

    def __getattr__(self, name: str) -> Any:
        getattr(self.value, name)  # that it has no such attribute does not depend on the value
        return getattr(self.fixed(), name)

    def __index__(self) -> int:
        return operator.index(self.fixed())

    def __int__(self) -> int:
        return int(self.fixed())

    def __float__(self) -> float:
        return float(self.fixed())

    def __hash__(self) -> int:
        return hash(self.fixed())

    def __format__(self, form: str) -> str:
        return format(self.fixed(), form)

    def __repr__(self) -> str:
        return repr(self.fixed())

    def __bool__(self) -> bool:
        return self.script.guard(self.name, bool(self.value)) if self.script.open else bool(self.value)

    def __neg__(self) -> Any:
        return -1 * self

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    __add__, __radd__ = _arithmetic("+", operator.add, 0)
    __sub__, __rsub__ = _arithmetic("-", operator.sub, 0)
    __mul__, __rmul__ = _arithmetic("*", operator.mul, 1)
    __floordiv__, __rfloordiv__ = _arithmetic("//", operator.floordiv)
    __truediv__, __rtruediv__ = _arithmetic("/", operator.truediv)
    __mod__, __rmod__ = _arithmetic("%", operator.mod)
    __pow__, __rpow__ = _arithmetic("**", operator.pow)
    __lt__, __le__ = _comparison("<", operator.lt), _comparison("<=", operator.le)
    __gt__, __ge__ = _comparison(">", operator.gt), _comparison(">=", operator.ge)
    __eq__, __ne__ = _comparison("==", operator.eq), _comparison("!=", operator.ne)
