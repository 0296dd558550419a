from collections.abc import Callable
from types import ModuleType
from typing import Any

def new_job(
    cuda: ModuleType, name: str, function: Callable[..., None], operands: list[Any], overlapping: list[int]
) -> Any: ...
