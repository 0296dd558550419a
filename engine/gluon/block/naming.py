"""How blocks get their prefixes. The open scope belongs to the current thread or asyncio task."""

from __future__ import annotations

from contextvars import ContextVar
from itertools import count

from engine._runtime.nesting import exit_scope
from engine._runtime.scopes import Setting, enter_scope
from engine.gluon.parameter import ParameterDict
from engine.name import NameManager, Prefix

_current: ContextVar[NameScope | None] = ContextVar("engine.block_scope", default=None)


class NameScope:
    """Inside it, new blocks and Symbols get one block's prefix, and the parameters that it shares."""

    def __init__(self, prefix: str, params: ParameterDict, transparent: bool) -> None:
        self._prefix, self._params = prefix, params
        self._transparent = transparent  # the block asked for an empty prefix, so the enclosing scope stays
        self._taken: dict[str, dict[int, object]] = {}  # not itertools.count, which newer Pythons cannot pickle

    def _numbered(self, hint: str) -> str:
        taken, claim = self._taken.setdefault(hint, {}), object()
        return next(f"{hint}{number}" for number in count(len(taken)) if taken.setdefault(number, claim) is claim)

    @property
    def _settings(self) -> list[Setting]:
        return [] if self._transparent else [(_current, self), *Prefix(self._prefix)._settings]

    __enter__ = enter_scope
    __exit__ = exit_scope


def new_names(prefix: str | None, shared: ParameterDict | None, hint: str) -> tuple[str, ParameterDict]:
    """The full prefix of a new block, and its own ParameterDict."""
    scope = _current.get()
    if prefix is None:
        prefix = (NameManager.current.get(None, hint) if scope is None else scope._numbered(hint)) + "_"
    if shared is not None:
        params = ParameterDict(shared.prefix, shared)
    elif scope is None:
        params = ParameterDict(prefix)
    else:
        params = ParameterDict(scope._params.prefix + prefix, scope._params._shared)
    return prefix if scope is None else scope._prefix + prefix, params
