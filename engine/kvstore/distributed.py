"""The workers of a store that spans an MPI job. Arrays travel in buckets, each one an engine task."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from engine._core.handles import Spec
from engine._ops.autodiff.tape import STORE
from engine._runtime import gpus
from engine._runtime.frontend import abi, submit
from engine.kvstore import collectives
from engine.kvstore.collectives import Call

BUCKET_BYTES = 1 << 20  # enough to repay a task and two collectives, and small enough to leave work to overlap with
ALONE_BYTES = 1 << 18  # packing and unpacking an array this large costs more than a collective of its own

# MPI cannot add these.
_SUMMED_AS = {np.dtype(np.float16): np.dtype(np.float32), np.dtype(bool): np.dtype(np.int32)}


class Bucket(NamedTuple):
    call: Call
    members: list[int]  # positions among the arrays


@lru_cache(maxsize=1024)
def _buckets(verb: str, keys: tuple[Any, ...], specs: tuple[Spec, ...]) -> list[Bucket]:
    """Arrays of one dtype, last first: the order in which a backward pass finishes them."""
    groups: list[list[int]] = []
    filling: dict[Any, list[int]] = {}
    sizes: dict[Any, int] = {}
    for position, spec in reversed(list(enumerate(specs))):
        dtype = spec.kind.dtype
        if spec.nbytes >= ALONE_BYTES:
            groups.append([position])
            continue
        filling.setdefault(dtype, []).append(position)
        sizes[dtype] = sizes.get(dtype, 0) + spec.nbytes
        if sizes[dtype] >= BUCKET_BYTES:
            groups.append(filling.pop(dtype))
            del sizes[dtype]
    texts = [f"key {key!r} ({spec.kind.dtype}, shape {spec.shape})" for key, spec in zip(keys, specs, strict=True)]
    return [Bucket(Call.of(verb, [texts[at] for at in group]), group) for group in [*groups, *filling.values()]]


def _on_gpu(arrays: Sequence[Any]) -> bool:
    return any(array._spec.kind.gpu is not None for array in arrays)


def _staged(arrays: Sequence[Any]) -> list[Any]:
    """Copies in main memory, which is all that MPI is given."""
    return [gpus.backend().to_host(array) for array in arrays]


def _stored(values: Sequence[Any], targets: Sequence[Any]) -> list[Any]:
    return [submit(STORE, (value,), target) for value, target in zip(values, targets, strict=True)]


def _flat(arrays: Sequence[Any]) -> list[Any]:
    return [abi.expose(array, False).reshape(-1) for array in arrays]


def _unpack(packed: Any, targets: Sequence[Any]) -> None:
    start = 0
    for target in targets:
        target[:] = packed[start : start + target.size]
        start += target.size


class MPIWorkers:
    """Has the members of `OneProcess`, and two more for Trainer and Module."""

    def __init__(self) -> None:
        self._job = collectives.join()
        self.rank, self.size = self._job.rank, self._job.size

    def from_first(self, keys: Sequence[Any], arrays: list[Any]) -> list[Any]:
        if _on_gpu(arrays):
            return _stored(self.from_first(keys, _staged(arrays)), arrays)
        for call, members in _buckets("initializes", tuple(keys), tuple([array._spec for array in arrays])):
            own = [arrays[at] for at in members]
            self._job.push("broadcast", call, partial(self._broadcast, own), own, own)
        return arrays

    def _broadcast(self, arrays: list[Any]) -> None:
        flat = _flat(arrays)
        packed = flat[0] if len(flat) == 1 else np.concatenate(flat)
        self._job.broadcast(packed)
        if len(flat) > 1:
            _unpack(packed, flat)

    def summed(self, keys: Sequence[Any], arrays: list[Any], in_place: bool = False) -> list[Any]:
        specs = tuple([array._spec for array in arrays])
        sums = arrays if in_place else [abi.new_array(spec) for spec in specs]
        if _on_gpu(arrays):
            return _stored(self.summed(keys, _staged(arrays), in_place=True), sums)
        for call, members in _buckets("sums", tuple(keys), specs):
            sources = [arrays[at] for at in members]
            targets = sources if in_place else [sums[at] for at in members]
            self._job.push("allreduce", call, partial(self._sum, sources, targets), sources, targets)
        return sums

    def _sum(self, sources: list[Any], targets: list[Any]) -> None:
        inputs = _flat(sources)
        outputs = inputs if targets is sources else _flat(targets)
        wider = _SUMMED_AS.get(inputs[0].dtype)
        if len(inputs) == 1 and wider is None:
            self._job.sum(None if outputs is inputs else inputs[0], outputs[0])
        else:
            packed = np.concatenate(inputs, dtype=wider)
            self._job.sum(None, packed)
            with np.errstate(over="ignore"):
                _unpack(packed, outputs)

    def totals(self, what: str, numbers: Sequence[float]) -> list[float]:
        """Each number summed over the ranks. This waits for them."""
        values = np.array(numbers, np.float64)
        call = Call.of("compares", [f"{what} ({len(values)})"])
        self._job.push(what, call, partial(self._job.sum, None, values), (), ()).result()
        return values.tolist()

    def require_same(self, what: str) -> None:
        """Break the job unless every rank passes this text."""
        self._job.push("agreement", Call.of("has", [what]), lambda: None, (), ())

    def barrier(self) -> None:
        self._job.barrier()
