"""An epoch on a pool of the caller's own. DataLoader does not use it, but loaders such as GluonCV's subclass it."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Sequence
from typing import Any, Self

from engine._runtime.context import Context
from engine.gluon.data._batching import placed


def _batch_of(indices: Sequence[Any], batchify_fn: Callable[..., Any], dataset: Any) -> Any:
    return batchify_fn([dataset[index] for index in indices])


class _MultiWorkerIter:
    """Gives `worker_fn(indices, batchify_fn, dataset)` for each list of indices, `prefetch` of them ahead.

    Without a `dataset`, the workers have their own, and answer with pickles. `data_loader` is only kept alive.
    """

    def __init__(
        self,
        worker_pool: Any,
        batchify_fn: Callable[..., Any],
        batch_sampler: Any,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        worker_fn: Callable[..., Any] = _batch_of,
        prefetch: int = 0,
        dataset: Any = None,
        data_loader: Any = None,
        timeout: float | None = 120,
    ) -> None:
        self._worker_pool, self._worker_fn, self._batchify_fn = worker_pool, worker_fn, batchify_fn
        self._batch_sampler, self._iter = batch_sampler, iter(batch_sampler)
        self._pin_memory, self._pin_device_id, self._timeout = pin_memory, pin_device_id, timeout
        self._dataset, self._data_loader = dataset, data_loader
        self._data_buffer: dict[int, Any] = {}
        self._sent_idx = self._rcvd_idx = 0
        for _ in range(prefetch):
            self._push_next()

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def __iter__(self) -> Self:
        return self

    def _push_next(self) -> None:
        if (indices := next(self._iter, None)) is not None:
            arguments = indices, self._batchify_fn, self._dataset
            self._data_buffer[self._sent_idx] = self._worker_pool.apply_async(self._worker_fn, arguments)
            self._sent_idx += 1

    def __next__(self) -> Any:
        self._push_next()
        if self._rcvd_idx == self._sent_idx:
            raise StopIteration
        self._rcvd_idx += 1
        batch = self._data_buffer.pop(self._rcvd_idx - 1).get(self._timeout)
        batch = pickle.loads(batch) if self._dataset is None else batch
        return placed(batch, Context("cpu_pinned", self._pin_device_id)) if self._pin_memory else batch

    next = __next__
