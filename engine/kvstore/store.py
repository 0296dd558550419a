"""The built-in store."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from engine._core.handles import Array
from engine._formats.files import PathLike, blaming, read_bytes, replacing
from engine._ops.autodiff.tape import STORE, copy_as
from engine._ops.elementwise import add_n
from engine._runtime.errors import MXNetError
from engine._runtime.frontend import submit
from engine.kvstore.base import KVStoreBase
from engine.optimizer import Optimizer, Updater

_SUM = add_n.operator({})


def _total(arrays: Sequence[Any], stored: Any) -> Any:
    """Their sum, in memory that operators can use together with `stored`."""
    home = stored._spec.kind
    near = [x if x._spec.kind.gpu is home.gpu else copy_as(stored._spec, x) for x in arrays]
    return near[0] if len(near) == 1 else submit(_SUM, tuple(near), None)


class OneProcess:
    """The workers that share a store. A store that spans processes is given another class with these members."""

    rank = 0
    size = 1

    def from_first(self, keys: Sequence[Any], arrays: list[Any]) -> list[Any]:
        """The first worker's values of these arrays, which may be overwritten."""
        return arrays

    def summed(self, keys: Sequence[Any], arrays: list[Any], in_place: bool = False) -> list[Any]:
        """Each array summed over the workers. Unless `in_place`, the arrays are not changed."""
        return arrays

    def barrier(self) -> None:
        """Return once every worker has called this."""


class KVStore(KVStoreBase):
    """Holds an array for each key. Make one with `create`.

    A method takes a key with an array or a list of arrays, one for each device; or a list of keys with a list of
    those. Calls return at once, like any array operation. `priority` is only a hint.
    """

    def __init__(self, kind: str = "local", workers: Any = None) -> None:
        self._kind = kind
        self._workers = workers or OneProcess()
        self._values: dict[Any, Any] = {}
        self._updater: Any = None

    @property
    def type(self) -> str:
        return self._kind

    @property
    def rank(self) -> int:
        return self._workers.rank

    @property
    def num_workers(self) -> int:
        return self._workers.size

    def is_capable(self, capability: str) -> bool:
        if capability.lower() != self.OPTIMIZER:
            raise ValueError(f"the only capability is {self.OPTIMIZER!r}, not {capability!r}")
        return True

    def init(self, key: Any, value: Any) -> None:
        """Store a copy of each value under its new key."""
        groups = _grouped(key, value)
        if known := [each for each in groups if each in self._values]:
            raise MXNetError(f"the key {known[0]!r} has already been initialized")
        copies = [copy_as(arrays[0]._spec, arrays[0]) for arrays in groups.values()]
        self._values.update(zip(groups, self._workers.from_first(list(groups), copies), strict=True))

    def push(self, key: Any, value: Any, priority: int = 0) -> None:
        """Sum each key's values. The sum replaces the stored array or, with an optimizer, is its gradient."""
        groups = self._checked(key, value)
        stored = [self._values[each] for each in groups]
        sums = self._workers.summed(list(groups), list(map(_total, groups.values(), stored)))
        if isinstance(self._updater, Updater):
            self._updater(list(groups), sums, stored)
            return
        for each, total, array in zip(groups, sums, stored, strict=True):
            if self._updater is None:
                submit(STORE, (total,), array)
            else:
                self._updater(each, copy_as(array._spec, total), array)  # a copy, since it may write to it

    def pull(self, key: Any, out: Any = None, priority: int = 0, ignore_sparse: bool = True) -> None:
        """Copy each key's stored array into `out`."""
        for each, arrays in self._checked(key, out).items():
            for array in arrays:
                submit(STORE, (self._values[each],), array)

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        """`push`, and then `pull` into `out` or else into `value`."""
        self.push(key, value, priority)
        self.pull(key, value if out is None else out, priority)

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        """`init`, and then `pull`."""
        self.init(key, value)
        self.pull(key, out, priority)

    def row_sparse_pull(self, key: Any, out: Any = None, priority: int = 0, row_ids: Any = None) -> None:
        """Not provided."""
        raise MXNetError("row_sparse_pull needs sparse storage, which engine does not provide; use pull")

    def set_gradient_compression(self, compression_params: dict[str, Any]) -> None:
        """Not provided, except for the type "none"."""
        if compression_params.get("type") != "none":
            raise MXNetError(f"engine does not provide gradient compression, got {compression_params}")

    def set_optimizer(self, optimizer: Optimizer) -> None:
        """From now on, `push` updates the stored arrays with this optimizer."""
        self._set_updater(Updater(optimizer))

    def _set_updater(self, updater: Callable[[Any, Any, Any], None]) -> None:
        """From now on, `push` calls `updater(key, sum, stored)`."""
        self._updater = updater

    def _barrier(self) -> None:
        self._workers.barrier()

    def save_optimizer_states(self, fname: PathLike, dump_optimizer: bool = False) -> None:
        """Write `Updater.get_states` to a file."""
        states = self._optimizing().get_states(dump_optimizer)
        with replacing(fname) as file:
            file.write(states)

    def load_optimizer_states(self, fname: PathLike) -> None:
        """Read what `save_optimizer_states` wrote. It is a pickle, so load only files that you trust."""
        updater, states = self._optimizing(), read_bytes(fname)
        with blaming(fname):
            updater.set_states(states)

    def _optimizing(self) -> Updater:
        if not isinstance(self._updater, Updater):
            raise MXNetError("this kvstore has no optimizer states; call set_optimizer first")
        return self._updater

    def _checked(self, key: Any, value: Any) -> dict[Any, list[Any]]:
        groups = _grouped(key, value)
        for each, arrays in groups.items():
            if each not in self._values:
                raise MXNetError(f"the key {each!r} has not been initialized")
            shape = self._values[each].shape
            if wrong := [array.shape for array in arrays if array.shape != shape]:
                raise MXNetError(f"the key {each!r} holds shape {shape}, not {wrong[0]}")
        return groups


def _grouped(key: Any, value: Any) -> dict[Any, list[Any]]:
    """The arrays of each key, as mx.nd arrays."""
    keys, values = (key, value) if isinstance(key, (list, tuple)) else ((key,), (value,))
    if not isinstance(values, (list, tuple)) or len(keys) != len(values):
        raise ValueError(f"a list of {len(keys)} keys needs a list of as many values")
    groups: dict[Any, list[Any]] = {}
    for each, own in zip(keys, values, strict=True):
        arrays: Any = own if isinstance(own, (list, tuple)) else (own,)
        if not isinstance(each, (int, str)):
            raise TypeError(f"a key must be an int or a string, not {each!r}")
        if not arrays or not all(isinstance(array, Array) for array in arrays):
            raise TypeError(f"the key {each!r} needs an array or a list of arrays, not {type(own).__name__}")
        groups.setdefault(each, []).extend([array.as_nd_ndarray() for array in arrays])
    return groups
