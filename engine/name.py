"""How symbols that are given no name get one."""

from __future__ import annotations

from contextvars import ContextVar
from itertools import count

from engine._runtime.nesting import exit_scope
from engine._runtime.scopes import Innermost, Setting, enter_scope

__all__ = ["NameManager", "Prefix", "current"]


class NameManager:
    """Numbers each kind of operator from 0. `with manager:` uses it in this thread or asyncio task."""

    current = Innermost(lambda: _manager.get())

    def __init__(self) -> None:
        self._counters: dict[str, count[int]] = {}

    def get(self, name: str | None, hint: str) -> str:
        """`name` if it is given, or else `hint` with the next number."""
        return name or f"{hint}{next(self._counters.setdefault(hint, count()))}"

    @property
    def _settings(self) -> list[Setting]:
        return [(_manager, self)]

    __enter__ = enter_scope
    __exit__ = exit_scope


class Prefix(NameManager):
    """Puts a prefix before every operator's name, whether given or made up."""

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def get(self, name: str | None, hint: str) -> str:
        return self._prefix + super().get(name, hint)


_manager: ContextVar[NameManager] = ContextVar("engine.names", default=NameManager())  # noqa: B039 (shared on purpose)


def current() -> NameManager:
    """The manager of the innermost `with` block, or the process's own."""
    return _manager.get()
