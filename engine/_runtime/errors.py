"""The exceptions that users catch."""


class MXNetError(RuntimeError):
    """An operator was called wrongly, or the task that computes an array failed."""


class DeadlockError(MXNetError):
    """A push or a wait would have closed a cycle of tasks that wait for each other."""


class StallError(MXNetError):
    """A wait saw no task finish for MXNET_ENGINE_STALL_SECONDS, and MXNET_ENGINE_STALL_ERROR is set."""


class KernelError(MXNetError):
    """A Python task passes on a kernel's failure: (message, the operator's name or None for the task's own)."""


def lacking(module: str, name: str) -> AttributeError:
    """What a public module's `__getattr__` raises for a name that it does not have."""
    return AttributeError(f"module {module!r} has no attribute {name!r}; if MXNet has it, engine does not provide it")
