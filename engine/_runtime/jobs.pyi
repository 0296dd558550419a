from collections.abc import Callable
from contextvars import Context
from typing import Any

from engine._core.handles import Ticket

class Job:
    _call: tuple[Context, Callable[..., Any], tuple[Any, ...]]
    _label: Any
    _value: Any
    _ticket: Ticket

def name_of(label: Any) -> str: ...
def run_next() -> bool: ...
