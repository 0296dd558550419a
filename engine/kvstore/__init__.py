"""Key-value stores, which sum gradients from several devices and hand the result back."""

from __future__ import annotations

from typing import Any

from engine._runtime.errors import MXNetError
from engine.kvstore.base import KVStoreBase
from engine.kvstore.store import KVStore

__all__ = ["KVStore", "KVStoreBase", "create"]

_IN_ONE_PROCESS = ("local", "device", "local_update_cpu", "local_allreduce_cpu", "local_allreduce_device")


def create(name: str = "local") -> Any:
    """A new store: "local" or "device", which are the same here, or a registered subclass of KVStoreBase."""
    if not isinstance(name, str):
        raise TypeError(f"the kind of kvstore must be a string, not {name!r}")
    if name.lower() in KVStoreBase.kv_registry:
        return KVStoreBase.kv_registry.create(name)
    if name.lower() in _IN_ONE_PROCESS:
        return KVStore(name.lower())
    raise MXNetError(f"engine does not provide the kvstore {name!r}; use 'local' or 'device'")
