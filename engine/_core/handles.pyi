from collections.abc import Callable, Hashable
from enum import IntEnum
from typing import Any

import numpy as np

from engine._core.plan import Gpu

class Kind:
    """All that plans know of an array but its shape. Compared by identity: make one for each combination."""

    dtype: np.dtype[Any]
    context: Any
    array_class: type[Any]
    gpu: Any
    def __init__(
        self,
        dtype: np.dtype[Any],
        context: Hashable,
        array_class: type[Array],
        device: int,
        allocator: Callable[[Spec], Array] | None = None,
        gpu: Gpu | None = None,
    ) -> None: ...
    def spec(self, shape: tuple[int, ...]) -> Spec:
        """Cached. Raises ValueError for a negative length, too many axes or a size that no memory could hold."""

class Spec:
    kind: Kind
    shape: tuple[int, ...]
    size: int
    nbytes: int

class Operator:
    """An operator with its attributes fixed: what plans are cached under. Compared by identity; may be subclassed."""

    name: str
    def __init__(self, name: str) -> None: ...

class Handle:
    """Owns a reference to a scheduler variable."""

    @property
    def _variable(self) -> int:
        """The variable's number, which views share."""
    @property
    def _version(self) -> int:
        """How many writes have been pushed."""

class Var(Handle):
    def __init__(self) -> None: ...

class Array(Handle):
    """A C-contiguous window on a buffer. Only the core makes instances, of `kind.array_class`."""

    _spec: Spec
    _node: Any  # the tape's entry for this array, or None
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def size(self) -> int: ...
    @property
    def ndim(self) -> int: ...

class Ticket:
    """Owns a reference to a task."""

    result: Any
    urgency: int
    @property
    def serial(self) -> int: ...

class Urgency(IntEnum):
    NO_WAIT = ...
    WAIT_WHILE_BUSY = ...
    WAIT_UNTIL_ENDED = ...
