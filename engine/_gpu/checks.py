"""Failures that only a kernel can find, such as an index out of range.

The task has ended by then, and the host does not wait to hear. So a Check travels with the data instead: every result
inherits the open Checks of its inputs, and whoever reads one on the host looks at them. A kernel that fails goes on
with a harmless value. What depends on it is skipped if the failure is known by then. Otherwise it runs for nothing, and
any failure of its own is dropped, as if it had been skipped.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from engine._gpu import cuda
from engine._gpu.lanes import Mark
from engine._runtime.errors import KernelError

ENTRY_BYTES = 16  # a flag and a detail for each message
_failed: deque[Check] = deque(maxlen=64)


class Check:
    """Words in pinned memory, which the kernels of one task write if they fail."""

    def __init__(self, name: str, messages: Sequence[str], causes: Sequence[Check]) -> None:
        self.name, self._messages, self._causes = name, messages, causes
        self._words = cuda.pinned(ENTRY_BYTES * len(messages)).view(np.int64).reshape(-1, 2)
        self._words[:] = 0
        self.address = self._words.ctypes.data
        self.mark: Mark | None = None  # the end of the task's work
        self.open = True
        self.failure: str | None = None
        self.seen = False

    def close(self) -> None:
        """Read the words. The kernels must have run, and so then have those of the causes."""
        if self.open:
            # A cause's own open causes are among these too, so there is no need to look further back.
            causes = self._causes
            if (failure := self._reported()) and not any(cause._reported() for cause in causes):
                self.failure = failure
                _failed.append(self)
            self.open, self._causes = False, ()

    def _reported(self) -> str | None:
        rows = zip(self._messages, self._words.tolist(), strict=True)
        return next((message.replace("{}", str(detail)) for message, (flag, detail) in rows if flag), None)


def inherited(checks: Iterable[Check]) -> tuple[Check, ...]:
    """Those that still matter: the first that has failed, or else all that are open."""
    kept = []
    for check in dict.fromkeys(checks):
        if check.open and check.mark is not None and check.mark.event.done:
            check.close()
        if check.open:
            kept.append(check)
        elif check.failure:
            return (check,)
    return tuple(kept)


def raise_failure(checks: Iterable[Check]) -> None:
    """For a reader that has waited for the value which these belong to."""
    for check in checks:
        check.close()
        if check.failure:
            check.seen = True
            raise KernelError(check.failure, check.name)


def raise_unseen() -> None:
    unseen = []
    with suppress(IndexError):
        while check := _failed.popleft():
            if not check.seen:
                check.seen = True
                unseen.append(check)
    if unseen:
        others = "".join(f"\nAlso: {check.name} failed: {check.failure}" for check in unseen[1:])
        raise KernelError(f"{unseen[0].failure}{others}", unseen[0].name)
