from collections.abc import Callable, Iterable
from typing import Any

from engine._core.handles import Handle
from engine._runtime.context import Context
from engine._runtime.futures import Future

MAX_PRIORITY: int
OVERWRITES: int

def push_job(
    function: Callable[..., Any],
    args: tuple[Any, ...],
    reads: Iterable[Handle],
    writes: Iterable[Handle],
    label: Any,
    flags: int = 0,
    priority: int = 0,
    ctx: Context | None = None,
) -> Future: ...
