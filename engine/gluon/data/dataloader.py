"""The DataLoader."""

import hashlib
import math
import os
import pickle
import random
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from engine._runtime import random_keys
from engine._runtime.context import Context
from engine._runtime.errors import MXNetError, refuser
from engine._runtime.scopes import numpy_arrays, numpy_shapes, recording, training
from engine.gluon.data._batching import BatchMaker, default_batchify_fn, default_mp_batchify_fn, placed
from engine.gluon.data._crew import Crew, WorkerTimeout
from engine.gluon.data._pooled import _MultiWorkerIter  # noqa: F401 (where MXNet has it)
from engine.gluon.data._worker import Setting
from engine.gluon.data.sampler import BatchSampler, RandomSampler, SequentialSampler, at_least

__all__ = ["DataLoader", "default_batchify_fn", "default_mp_batchify_fn"]


class DataLoader:
    """Reads a data set in batches. Each iteration over it is an epoch, and any thread may start one.

    Parameters
    ----------
    dataset : anything with `__getitem__` and `__len__`
    batch_size, last_batch : as for `BatchSampler`
    shuffle, sampler : a new random order for each epoch, or an iterable of indices; by default, in order
    batch_sampler : an iterable of lists of indices, in place of the four above
    batchify_fn : makes a batch from a list of samples; by default it stacks them, and gives a list for tuples
    num_workers : how many processes make batches; with 0 the iterating thread does
    pin_memory, pin_device_id : put the batches on `cpu_pinned(pin_device_id)`
    prefetch : how many batches the workers may be ahead; by default, two each
    thread_pool : the workers are threads
    timeout : the seconds to wait for one batch from a worker; None waits for ever
    auto_reload : the workers start on each epoch before it is asked for
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = None,
        shuffle: bool = False,
        sampler: Iterable[Any] | None = None,
        last_batch: str | None = None,
        batch_sampler: Iterable[Sequence[Any]] | None = None,
        batchify_fn: Callable[[list[Any]], Any] | None = None,
        num_workers: int = 0,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        prefetch: int | None = None,
        thread_pool: bool = False,
        timeout: float | None = 120,
        auto_reload: bool = False,
    ) -> None:
        if batch_sampler is None:
            if batch_size is None:
                raise ValueError("DataLoader needs batch_size or batch_sampler")
            if sampler is None:
                sampler = (RandomSampler if shuffle else SequentialSampler)(len(dataset))
            elif shuffle:
                raise ValueError("a sampler decides the order, so shuffle cannot be given with it")
            batch_sampler = BatchSampler(sampler, batch_size, last_batch or "keep")
        elif shuffle or any(option is not None for option in (batch_size, sampler, last_batch)):
            raise ValueError("batch_size, shuffle, sampler and last_batch cannot be given with batch_sampler")
        if timeout is not None and not timeout > 0:
            raise ValueError(f"timeout must be a positive number of seconds or None, got {timeout!r}")
        self._dataset, self._batchify_fn = dataset, batchify_fn or default_batchify_fn
        self._batch_sampler: Any = batch_sampler
        self._num_workers = at_least(0, "num_workers", max(num_workers, 0))
        self._prefetch = 2 * self._num_workers if prefetch is None else max(int(prefetch), 0)
        self._pin_memory, self._pin_device_id = pin_memory, pin_device_id
        self._thread_pool, self._timeout = thread_pool, math.inf if timeout is None else timeout
        self.auto_reload = auto_reload
        # An epoch takes what it uses out of these, in one step, so epochs that overlap share nothing.
        self._idle_crew: deque[Crew] = deque(maxlen=1)
        self._started: deque[tuple[Any, Iterator[Any]]] = deque(maxlen=1)
        if auto_reload:
            self.refresh()

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def __iter__(self) -> Iterator[Any]:
        started_for, epoch = _take(self._started) or (None, None)
        if epoch is None or started_for != _circumstances():
            epoch = self._start()
        if self._pin_memory:
            epoch = map(partial(placed, context=Context("cpu_pinned", self._pin_device_id)), epoch)
        yield from epoch
        if self.auto_reload:
            self.refresh()

    def refresh(self) -> None:
        """Start on the next epoch now."""
        self.clean()
        self._started.append((_circumstances(), self._start()))

    def clean(self) -> None:
        """Drop an epoch that was started ahead of time."""
        self._started.clear()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_idle_crew": deque(maxlen=1), "_started": deque(maxlen=1)}

    def _start(self) -> Iterator[Any]:
        maker = BatchMaker(self._dataset, self._batchify_fn)
        if not self._num_workers or maker.only_copies:
            return (maker(indices) for indices in self._batch_sampler)
        if self._thread_pool:
            epoch = _on_threads(maker, self._batch_sampler, self._num_workers, self._prefetch, self._timeout)
        else:
            hire = partial(Crew, maker, self._num_workers, self._timeout)
            epoch = _on_processes(self._idle_crew, hire, self._batch_sampler, self._prefetch)
        next(epoch)
        return epoch


def _take(holder: deque[Any]) -> Any:
    with suppress(IndexError):
        return holder.pop()


def _circumstances() -> tuple[Any, ...]:
    return os.getpid(), numpy_shapes.get(), numpy_arrays.get()


def _running_ahead(workers: Any, batches: Iterable[Sequence[Any]], ahead: int) -> Generator[Any]:
    """Yields None once the workers have their first requests, and then the batches."""
    batches, pending, process_id = iter(batches), 0, os.getpid()
    for indices in islice(batches, ahead):
        workers.submit(indices)
        pending += 1
    yield None
    while True:
        if process_id != os.getpid():
            raise MXNetError("a DataLoader's epoch cannot go on in a forked child: iterate over the loader anew")
        for indices in islice(batches, 1):
            workers.submit(indices)
            pending += 1
        if not pending:
            return
        pending -= 1
        yield workers.collect()


def _on_processes(
    idle: deque[Crew], hire: Callable[[], Crew], batch_sampler: Iterable[Sequence[Any]], ahead: int
) -> Generator[Any]:
    setting, batches = _seeded(batch_sampler)
    crew = _take(idle)
    if crew is None or not crew.is_fit():
        crew = hire()
    try:
        crew.begin(setting)
        yield from _running_ahead(crew, batches, ahead)
    finally:
        idle.append(crew)
        del crew, idle  # or a traceback would keep the workers


def _numpy_state() -> int:
    """A hash of the state of NumPy's global generator."""
    state = pickle.dumps(np.random.get_state(legacy=False))
    return int.from_bytes(hashlib.blake2b(state, digest_size=8).digest())


def _seeded(batch_sampler: Iterable[Sequence[Any]]) -> tuple[Setting, Iterator[Sequence[Any]]]:
    """Start the sampler, and take a seed from each random generator for its namesake in the workers."""
    before = _numpy_state()
    batches = iter(batch_sampler)
    first = list(islice(batches, 1))
    # After a shuffle the state is new already, and a draw would make later orders depend on having workers.
    if (numpy_seed := _numpy_state()) == before:
        np.random.bytes(8)
    seeds = numpy_seed, random.getrandbits(64), int(random_keys.next_fraction(Context("cpu")) * 2**53)
    return Setting(numpy_shapes.get(), numpy_arrays.get(), *seeds), chain(first, batches)


class _Threads:
    def __init__(self, maker: BatchMaker, count: int, timeout: float) -> None:
        self._pool = ThreadPoolExecutor(count, "DataLoader worker")
        self._maker, self._timeout = maker, timeout
        self._pending: deque[Future[Any]] = deque()
        self._scopes = copy_context()
        for mode in recording, training:
            self._scopes.run(mode.set, False)

    def submit(self, indices: Sequence[Any]) -> None:
        self._pending.append(self._pool.submit(self._scopes.copy().run, self._maker, list(indices)))

    def stop(self) -> None:
        """The garbage collector may call this anywhere, so it joins nothing: the threads leave with their pool."""
        while self._pending:
            self._pending.pop().cancel()
        del self._pool

    def collect(self) -> Any:
        future = self._pending.popleft()
        try:
            future.exception(None if self._timeout == math.inf else self._timeout)
        except TimeoutError:
            raise WorkerTimeout.after(self._timeout) from None
        return future.result()


def _on_threads(
    maker: BatchMaker, batch_sampler: Iterable[Sequence[Any]], count: int, ahead: int, timeout: float
) -> Generator[Any]:
    threads = _Threads(maker, count, timeout)
    try:
        yield from _running_ahead(threads, batch_sampler, ahead)
    finally:
        threads.stop()


__getattr__ = refuser(__name__)
