"""The orders in which a data set is read."""

import operator
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np


def at_least(least: int, name: str, value: Any) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, got {value!r}") from None
    if number < least:
        raise ValueError(f"{name} must be at least {least}, got {number}")
    return number


class Sampler:
    """An iterable of indices. Subclasses define `__iter__` and `__len__`."""

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")


class SequentialSampler(Sampler):
    """`length` indices in order, from `start`."""

    def __init__(self, length: int, start: int = 0) -> None:
        self._length, self._start = at_least(0, "length", length), start

    def __iter__(self) -> Iterator[int]:
        return iter(range(self._start, self._start + self._length))

    def __len__(self) -> int:
        return self._length


class RandomSampler(Sampler):
    """The indices below `length`, in a new order each time. The order follows `numpy.random.seed`."""

    def __init__(self, length: int) -> None:
        self._length = at_least(0, "length", length)

    def __iter__(self) -> Iterator[int]:
        order, step = np.random.permutation(self._length), 4096  # a list of them all would take five times the memory
        return chain.from_iterable(order[start : start + step].tolist() for start in range(0, len(order), step))

    def __len__(self) -> int:
        return self._length


class FilterSampler(Sampler):
    """The indices of the samples for which `fn` is true. It reads the whole data set when it is made."""

    def __init__(self, fn: Callable[[Any], Any], dataset: Any) -> None:
        self._indices = [index for index in range(len(dataset)) if fn(dataset[index])]

    def __iter__(self) -> Iterator[int]:
        return iter(self._indices)

    def __len__(self) -> int:
        return len(self._indices)


class IntervalSampler(Sampler):
    """Every `interval`th index from 0. With `rollover`, then those from 1, and so on until all have been given."""

    def __init__(self, length: int, interval: int, rollover: bool = True) -> None:
        self._length, self._interval = at_least(0, "length", length), at_least(1, "interval", interval)
        if interval > length:
            raise ValueError(f"interval {interval} is greater than length {length}")
        self._starts = range(interval if rollover else 1)

    def _runs(self) -> Iterator[range]:
        return (range(start, self._length, self._interval) for start in self._starts)

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(self._runs())

    def __len__(self) -> int:
        return sum(map(len, self._runs()))


class BatchSampler(Sampler):
    """Lists of `batch_size` indices from `sampler`.

    `last_batch` says what becomes of a short one at the end: "keep", "discard", or "rollover" into the next epoch.
    """

    def __init__(self, sampler: Iterable[Any], batch_size: int, last_batch: str = "keep") -> None:
        if last_batch not in ("keep", "discard", "rollover"):
            raise ValueError(f'last_batch must be "keep", "discard" or "rollover", got {last_batch!r}')
        self._sampler: Any = sampler
        self._batch_size, self._last_batch = at_least(1, "batch_size", batch_size), last_batch
        self._prev: list[Any] = []

    def __iter__(self) -> Iterator[list[Any]]:
        indices, self._prev = chain(self._prev, self._sampler), []
        while len(batch := list(islice(indices, self._batch_size))) == self._batch_size:
            yield batch
        if self._last_batch == "rollover":
            self._prev = batch
        elif batch and self._last_batch == "keep":
            yield batch

    def __len__(self) -> int:
        whole, rest = divmod(len(self._prev) + len(self._sampler), self._batch_size)
        return whole + bool(rest and self._last_batch == "keep")
