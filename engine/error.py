"""The exceptions, under the module name that programs import them from."""

from engine._runtime.errors import DeadlockError, MXNetError, StallError

__all__ = ["DeadlockError", "InternalError", "MXNetError", "StallError"]


class InternalError(MXNetError):
    """For a program's own "this cannot happen"; the engine itself never raises it."""
