"""Keeps a Trainer's parameters equal on all the ranks of an MPI job. It works in place, past the store."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from engine._ops.autodiff.tape import STORE
from engine._ops.elementwise import add_n, multiply
from engine._runtime.frontend import submit
from engine.gluon.parameter import Parameter

_SUM, _MULTIPLY = add_n.operator({}), multiply.operator({})


def _spread(arrays: Sequence[Any]) -> None:
    for other in arrays[1:]:
        submit(STORE, (arrays[0],), other)


class Replicas:
    """Each rank gets rank 0's values before they are first used, so that even the first gradients belong together."""

    def __init__(self, workers: Any, params: list[Parameter]) -> None:
        self._workers, self._params = workers, params
        self._has_stepped = False
        self._usual_size = 0.0
        with_values = self._workers.totals("which parameters have values", [each._data is not None for each in params])
        self._share([index for index, ranks in enumerate(with_values) if ranks == workers.size])
        for index, ranks in enumerate(with_values):
            if not ranks:
                params[index]._after_fill = lambda filled, index=index: self._share_arrays({index: filled._data})

    def _share(self, indices: Iterable[int]) -> None:
        self._share_arrays({index: self._params[index]._data for index in indices if self._params[index]._data})

    def _share_arrays(self, groups: dict[int, list[Any]]) -> None:
        self._workers.from_first(list(groups), [arrays[0] for arrays in groups.values()])
        for arrays in groups.values():
            _spread(arrays)

    def share_freshness(self) -> None:
        """Where only other ranks' backward passes reached a parameter, take part in its update with a zero."""
        flags = [any(array._fresh_grad for array in each._data or ()) for each in self._params]
        for parameter, here, ranks in zip(
            self._params, flags, self._workers.totals("fresh gradients", flags), strict=True
        ):
            if ranks and not here:
                first = parameter.list_data()[0]
                submit(STORE, (0,), first.grad)
                first._fresh_grad = True

    def common_size(self, batch_size: float, summing: bool) -> float:
        """What every rank's optimizer is to divide by, since ranks that divided differently would drift apart."""
        if not summing:
            self._workers.require_same(f"batch size {float(batch_size)}")
            return batch_size
        self._usual_size = self._usual_size or self._workers.totals("batch sizes", [batch_size])[0] / self._workers.size
        return self._usual_size

    def sum_gradients(self, indices: list[int], weight: float = 1) -> None:
        if not self._has_stepped:  # rank 0 alone may have loaded or set values since they were shared
            self._share(range(len(self._params)))
            self._has_stepped = True
        groups = [self._params[index].list_grad() for index in indices]
        for gradients in groups:
            if len(gradients) > 1:
                submit(_SUM, tuple(gradients), gradients[0])
            if weight != 1:
                submit(_MULTIPLY, (gradients[0], weight), gradients[0])
        # Ranks that disagree about freshness would not all update the parameter, so that is part of its key.
        keys = [
            index if any(array._fresh_grad for array in self._params[index]._data) else f"{index}, which is stale"
            for index in indices
        ]
        self._workers.summed(keys, [gradients[0] for gradients in groups], in_place=True)
        for gradients in groups:
            _spread(gradients)
