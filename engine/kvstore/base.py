"""What a Trainer needs of a store."""

from __future__ import annotations

from typing import Any, ClassVar

from engine._runtime.registry import Registry


class KVStoreBase:
    """Subclass and register this to sum gradients in a way of your own. Keys are ints or strings, or lists of them."""

    OPTIMIZER = "optimizer"
    kv_registry: ClassVar[Registry]

    @staticmethod
    def register(klass: Any) -> Any:
        """Make a subclass available to `create` under its name. Usable as a decorator."""
        return KVStoreBase.kv_registry.register(klass)

    def _undefined(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {name}")

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        """Copy the first worker's `value` into every worker's `out`."""
        raise self._undefined("broadcast")

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        """Sum `value` over all devices and workers, into `out` or else into `value`."""
        raise self._undefined("pushpull")

    def is_capable(self, capability: str) -> bool:
        """Whether the store has a capability. The only one is OPTIMIZER: that it can update weights itself."""
        raise self._undefined("is_capable")

    @property
    def type(self) -> str:
        """The name that `create` was given."""
        raise self._undefined("type")

    @property
    def rank(self) -> int:
        """This worker's number, from 0."""
        raise self._undefined("rank")

    @property
    def num_workers(self) -> int:
        """How many processes share the store."""
        raise self._undefined("num_workers")


KVStoreBase.kv_registry = Registry(KVStoreBase, "kvstore")
