"""Attributes that every symbol made in a `with` block gets."""

from __future__ import annotations

from collections.abc import Mapping
from contextvars import ContextVar

from engine._runtime.nesting import exit_scope
from engine._runtime.scopes import Innermost, Setting, enter_scope

__all__ = ["AttrScope", "current"]


class AttrScope:
    """`with AttrScope(lr_mult="0.1"):` gives these strings to new symbols. An inner scope adds to the outer one's."""

    current = Innermost(lambda: _scope.get())

    def __init__(self, **kwargs: str) -> None:
        if wrong := [key for key, value in kwargs.items() if not isinstance(value, str)]:
            raise ValueError(f"attributes must be strings, and {', '.join(wrong)} is not")
        self._attributes = kwargs

    def get(self, attr: Mapping[str, str] | None) -> dict[str, str]:
        """The scope's attributes, overridden by these."""
        return {**self._attributes, **(attr or {})}

    @property
    def _settings(self) -> list[Setting]:
        return [(_scope, AttrScope(**current().get(self._attributes)))]

    __enter__ = enter_scope
    __exit__ = exit_scope


_scope: ContextVar[AttrScope] = ContextVar("engine.attributes", default=AttrScope())  # noqa: B039 (never mutated)


def current() -> AttrScope:
    """All the open scopes as one."""
    return _scope.get()
