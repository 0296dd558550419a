from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

class Memo:
    def __init__(
        self,
        function: Callable[..., Any],
        variable: ContextVar[Any] | None = None,
        capacity: int = 1024,
        largest: int = 128,
    ) -> None: ...
    def __call__(self, *arguments: Any) -> Any: ...
