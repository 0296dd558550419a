"""Operator calls, and the array methods that make them directly."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

from engine._core import hooks
from engine._core.handles import Array, Operator, Ticket
from engine._ctypes_fallback.entries import abi

_is_recording = hooks.recording.get
_invoke, _invoke_pair = abi.invoke, abi.invoke_pair
_UNSETTLED = frozenset((int, Ticket))


def submit(operator: Operator, inputs: tuple[Any, ...], out: Any = None) -> Any:
    """Run an operator, and leave the tape alone."""
    answer = _invoke(operator, inputs, out)
    return hooks.settle(answer, operator, inputs, out) if type(answer) in _UNSETTLED else answer


def invoke(operator: Operator, inputs: tuple[Any, ...], out: Any = None) -> Any:
    """Run an operator, on the tape if recording."""
    return hooks.record(operator, inputs, out) if _is_recording() else submit(operator, inputs, out)


def repeater(function: Any, scopes: object, context_class: type) -> Any:
    """The function itself: its frames cost less than recognising a call in Python would."""
    return function


def afresh(function: Callable[[Any], int], argument: Any) -> int:
    return function(argument)


class ArrayBase(Array):
    __slots__ = ()
    _arithmetic: ClassVar[tuple[Operator, ...]]

    def asnumpy(self) -> Any:
        """A NumPy copy of the values, once every write pushed so far has finished."""
        answer = abi.copy_out(self)
        return hooks.await_result(answer) if type(answer) in _UNSETTLED else answer

    def wait_to_read(self) -> None:
        """Wait until every write pushed so far has finished, and raise its error if one failed."""
        answer = abi.mark(self, False)
        if answer is not None:
            hooks.await_result(answer)

    def __getitem__(self, key: Any) -> Any:
        rows = None if _is_recording() else abi.view_rows(self, key)
        return hooks.index(self, key) if rows is None else rows

    def __setitem__(self, key: Any, value: Any) -> None:
        hooks.assign(self, key, value)

    def __delitem__(self, key: Any) -> None:
        raise TypeError("an array's elements cannot be deleted")

    def __neg__(self) -> Any:
        return invoke(self._arithmetic[hooks.ARITHMETIC.index("neg")], (self,))


def _binary(place: int, reflected: bool, in_place: bool) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        operator, out = self._arithmetic[place], self if in_place else None
        left, right = (other, self) if reflected else (self, other)
        if _is_recording():
            return hooks.record(operator, (left, right), out)
        answer = _invoke_pair(operator, left, right, out)
        return hooks.settle(answer, operator, (left, right), out) if type(answer) in _UNSETTLED else answer

    return method


for _place, _name in enumerate(hooks.ARITHMETIC[: hooks.ARITHMETIC.index("neg")]):
    setattr(ArrayBase, f"__{_name}__", _binary(_place, False, False))
    if _place < hooks.ARITHMETIC.index("lt"):
        setattr(ArrayBase, f"__r{_name}__", _binary(_place, True, False))
    if _place < hooks.ARITHMETIC.index("pow"):  # as in MXNet, `**=` makes a new array
        setattr(ArrayBase, f"__i{_name}__", _binary(_place, False, True))
