from collections.abc import Callable
from typing import TypeVar

_Argument = TypeVar("_Argument")

def afresh(function: Callable[[_Argument], int], argument: _Argument) -> int: ...
