from typing import Any

from numpy.typing import NDArray

class Descriptor:
    """Takes over a file descriptor, and closes it when dropped."""

    def __init__(self, number: int) -> None: ...
    def fileno(self) -> int: ...

class Mapping:
    """A writable buffer over part of a file. Writes to a `private` one reach neither the file nor other processes."""

    size: int
    address: int
    descriptor: Descriptor  # kept only by a mapping that is not private
    def __init__(self, descriptor: Descriptor, size: int, offset: int = 0, *, private: bool = False) -> None: ...
    def window(self, offset: int, shape: int | tuple[int, ...], dtype: Any = "uint8") -> NDArray[Any]:
        """An ndarray whose `base` is this mapping."""

def memory_file() -> Descriptor:
    """An empty file in memory, with no name."""

def live_mappings() -> int: ...
def forks_begun() -> int:
    """If this equals an earlier `forks_ended()`, no child has inherited anything that was made since."""

def forks_ended() -> int: ...
