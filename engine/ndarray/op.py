"""`mx.nd.op`: another way to reach the operators of `mx.nd`."""

from typing import Any

from engine import ndarray


def __getattr__(name: str) -> Any:
    if name.startswith("__") and name != "__all__":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(ndarray, name)


def __dir__() -> list[str]:
    return ndarray.__all__
