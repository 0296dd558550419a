from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

def with_quick_rows(
    general: Callable[[Any, Any], Any], view: Callable[..., Any], recording: ContextVar[bool]
) -> Callable[[Any, Any], Any]: ...
