"""How blocks get their prefixes. The open scope belongs to the current thread or asyncio task."""

from __future__ import annotations

from contextvars import ContextVar
from itertools import count
from typing import Any, Self

from engine._runtime.scopes import Scope
from engine.gluon.parameter import ParameterDict
from engine.name import NameManager, Prefix

_current: ContextVar[NameScope | None] = ContextVar("block_scope", default=None)


class NameScope:
    """Inside it, new blocks and Symbols get one block's prefix, and the parameters that it shares."""

    def __init__(self, prefix: str, params: ParameterDict, transparent: bool) -> None:
        self._prefix, self._params = prefix, params
        self._transparent = transparent  # the block asked for an empty prefix, so the enclosing scope stays
        self._taken: dict[str, dict[int, object]] = {}  # not itertools.count, which newer Pythons cannot pickle

    def _numbered(self, hint: str) -> str:
        taken, claim = self._taken.setdefault(hint, {}), object()
        return next(f"{hint}{number}" for number in count(len(taken)) if taken.setdefault(number, claim) is claim)

    def __enter__(self) -> Self:
        if not self._transparent:
            Scope((_current, self)).__enter__()
            Prefix(self._prefix).__enter__()
        return self

    def __exit__(self, *exception: Any) -> None:
        if not self._transparent:
            NameManager.current.__exit__(*exception)
            Scope().__exit__()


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
