"""Key-value stores, which sum gradients from several devices and hand the result back."""

from __future__ import annotations

from typing import Any

from engine._runtime import lazy
from engine._runtime.errors import MXNetError, refuser
from engine.kvstore.base import KVStoreBase
from engine.kvstore.store import KVStore

__all__ = ["KVStore", "KVStoreBase", "create"]

_IN_ONE_PROCESS = ("local", "device", "local_update_cpu", "local_allreduce_cpu", "local_allreduce_device")
_ON_MPI = ("dist_sync", "dist_device_sync", "dist_sync_device", "dist")


def create(name: str = "local") -> Any:
    """A new store: "local" or "device", "dist_sync" or "dist_device_sync", or a registered subclass of KVStoreBase.

    The first two are the same here. So are the next two, which span the ranks of an MPI job.
    """
    if not isinstance(name, str):
        raise TypeError(f"the kind of kvstore must be a string, not {name!r}")
    if name.lower() in KVStoreBase.kv_registry:
        return KVStoreBase.kv_registry.create(name)
    if name.lower() in _IN_ONE_PROCESS:
        return KVStore(name.lower())
    if name.lower() in _ON_MPI:
        return KVStore(name.lower(), lazy.load("engine.kvstore.distributed").MPIWorkers())
    if name.lower().startswith("dist") and "async" in name.lower():
        raise MXNetError(f"the kvstore {name!r} is not offered, as engine has no parameter server; use 'dist_sync'")
    raise MXNetError(f"engine does not provide the kvstore {name!r}; use 'local', 'device' or 'dist_sync'")


__getattr__ = refuser(__name__)
