from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

def repeater(function: _Function, scopes: tuple[ContextVar[Any], ...], context_class: type) -> _Function: ...
