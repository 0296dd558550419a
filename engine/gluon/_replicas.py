"""Keeps a Trainer's parameters equal on all the ranks of an MPI job. It works in place, past the store."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from engine import ndarray as nd
from engine._ops.autodiff.tape import STORE
from engine._ops.elementwise import add_n
from engine._runtime.frontend import submit
from engine.gluon.parameter import Parameter

_SUM = add_n.operator({})


def _spread(arrays: Sequence[Any]) -> None:
    for other in arrays[1:]:
        submit(STORE, (arrays[0],), other)


class Replicas:
    """Each rank gets rank 0's values before they are first used, so that even the first gradients belong together."""

    def __init__(self, workers: Any, params: list[Parameter]) -> None:
        self._workers, self._params = workers, params
        self._has_stepped = False
        with_values = self._count("which parameters have values", [each._data is not None for each in params])
        self._share([index for index, ranks in enumerate(with_values) if ranks == workers.size])
        for index, ranks in enumerate(with_values):
            if not ranks:
                params[index]._after_fill = lambda filled, index=index: self._share_arrays({index: filled._data})

    def _count(self, what: str, flags: list[bool]) -> list[int]:
        """On how many ranks each flag is set. This waits for them."""
        (counts,) = self._workers.summed([what], [nd.array([*flags, 0], dtype="int32")])
        return counts.asnumpy().tolist()[:-1]

    def _share(self, indices: Iterable[int]) -> None:
        self._share_arrays({index: self._params[index]._data for index in indices if self._params[index]._data})

    def _share_arrays(self, groups: dict[int, list[Any]]) -> None:
        self._workers.from_first(list(groups), [arrays[0] for arrays in groups.values()])
        for arrays in groups.values():
            _spread(arrays)

    def share_freshness(self) -> None:
        """Where only other ranks' backward passes reached a parameter, take part in its update with a zero."""
        flags = [any(array._fresh_grad for array in each._data or ()) for each in self._params]
        for parameter, here, ranks in zip(self._params, flags, self._count("fresh gradients", flags), strict=True):
            if ranks and not here:
                first = parameter.list_data()[0]
                submit(STORE, (0,), first.grad)
                first._fresh_grad = True

    def sum_gradients(self, indices: list[int]) -> None:
        if not self._has_stepped:  # rank 0 alone may have loaded or set values since they were shared
            self._share(range(len(self._params)))
            self._has_stepped = True
        groups = [self._params[index].list_grad() for index in indices]
        for gradients in groups:
            if len(gradients) > 1:
                submit(_SUM, tuple(gradients), gradients[0])
        # Ranks that disagree about freshness would not all update the parameter, so that is part of its key.
        keys = [
            index if any(array._fresh_grad for array in self._params[index]._data) else f"{index}, which is stale"
            for index in indices
        ]
        self._workers.summed(keys, [gradients[0] for gradients in groups], in_place=True)
        for gradients in groups:
            _spread(gradients)
