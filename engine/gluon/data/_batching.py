"""Joining samples into batches."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine._arrays.base import BaseArray
from engine._ops import layout
from engine._runtime.context import Context
from engine._runtime.scopes import numpy_arrays
from engine.gluon.data._columns import Column, Rows, table_of, taken
from engine.io.arrays import blank

# Gives an engine array of a shape and dtype, and its memory, to be filled before the array is used.
Allocate = Callable[[tuple[int, ...], Any], tuple[Any, NDArray[Any]]]


def default_batchify_fn(data: Sequence[Any]) -> Any:
    """The samples stacked along a new first axis, with their own dtype. Tuples give a list of such arrays."""
    return _batchify(data, blank)


def default_mp_batchify_fn(data: Sequence[Any]) -> Any:
    """As `default_batchify_fn`, on cpu_shared. A DataLoader needs no such function to avoid copies."""
    return placed(default_batchify_fn(data), Context("cpu_shared"))


def placed(batch: Any, context: Context) -> Any:
    """A batch with its arrays on `context`."""
    if isinstance(batch, BaseArray):
        return batch.as_in_context(context)
    if type(batch) is dict:
        return {name: placed(part, context) for name, part in batch.items()}
    if type(batch) in (list, tuple):
        return type(batch)([placed(part, context) for part in batch])
    if isinstance(batch, tuple) and hasattr(batch, "_make"):
        return batch._make([placed(part, context) for part in batch])
    return batch


def _batchify(samples: Sequence[Any], allocate: Allocate) -> Any:
    if not len(samples):
        raise ValueError("a batch needs at least one sample")
    first = samples[0]
    if isinstance(first, tuple):
        if len(lengths := set(map(len, samples))) > 1:
            raise _unstackable(f"tuples of lengths {sorted(lengths)}")
        return [_batchify(column, allocate) for column in zip(*samples, strict=True)]
    if isinstance(first, BaseArray):
        for sample in samples:
            if not isinstance(sample, BaseArray):
                raise _unstackable(f"arrays and {type(sample).__name__}")
            if sample.shape != first.shape:
                raise _unstackable(f"shapes {first.shape} and {sample.shape}")
        return _in_mode(layout.stack(*samples))
    if type(first) is np.ndarray and all(type(each) is np.ndarray and each.dtype == first.dtype for each in samples):
        return _stacked(iter(samples), len(samples), allocate)
    try:
        values = np.asarray(samples)
    except ValueError as error:
        raise _unstackable(f"different shapes ({error})") from None
    return _copied(values, allocate)


def _in_mode(batch: Any) -> Any:
    return batch.as_np_ndarray() if numpy_arrays.get() else batch


def _unstackable(what: str) -> ValueError:
    return ValueError(f"cannot stack samples of {what} into a batch: make them alike, or pass a batchify_fn")


def _numeric(values: NDArray[Any]) -> Any:
    if values.dtype.kind not in "biuf":
        found = type(values.flat[0]).__name__ if values.size else values.dtype
        raise TypeError(f"a batch holds real numbers, not {found}: pass a batchify_fn that can join such samples")
    return values.dtype.newbyteorder("=")


def _copied(values: NDArray[Any], allocate: Allocate) -> Any:
    batch, memory = allocate(values.shape, _numeric(values))
    memory[...] = values
    return batch


def _stacked(entries: Iterator[NDArray[Any]], count: int, allocate: Allocate) -> Any:
    first = next(entries)
    shape = first.shape
    batch, memory = allocate((count, *shape), _numeric(first))
    memory[0] = first
    for position, entry in enumerate(entries, 1):
        if entry.shape != shape:
            raise _unstackable(f"shapes {shape} and {entry.shape}")
        memory[position] = entry
    return batch


def _joined(column: Column, count: int, allocate: Allocate) -> Any:
    if isinstance(column, Rows):
        source, indices = column
        if isinstance(source, BaseArray):
            return _in_mode(taken(column))
        if not source.flags.c_contiguous:  # take would copy all of it
            return _copied(source[indices], allocate)
        batch, memory = allocate((count, *source.shape[1:]), source.dtype)
        source.take(indices, 0, memory, "clip")  # they are in range, and "raise" would go through a buffer
        return batch
    if isinstance(column, np.ndarray):
        return _copied(column, allocate)
    return _batchify(column, allocate) if isinstance(column, list) else _stacked(column, count, allocate)


class BatchMaker:
    """Makes the batch for a list of indices, in whichever thread or process it is called."""

    def __init__(self, dataset: Any, batchify_fn: Callable[[list[Any]], Any] | None) -> None:
        self._dataset = dataset
        self._batchify_fn = None if batchify_fn is default_batchify_fn else batchify_fn
        self._table = table_of(dataset) if self._batchify_fn is None else None
        self.only_copies = bool(self._table and self._table.in_memory)

    def __reduce__(self) -> tuple[Any, ...]:
        return BatchMaker, (self._dataset, self._batchify_fn)

    def __call__(self, indices: Sequence[Any], allocate: Allocate = blank) -> Any:
        try:
            if self._table and len(indices):
                batch = [_joined(column, len(indices), allocate) for column in self._table.read(indices)]
                return batch[0] if self._table.single else batch
            dataset = self._dataset
            samples = [dataset[index] for index in indices]
            return _batchify(samples, allocate) if self._batchify_fn is None else self._batchify_fn(samples)
        except StopIteration as error:  # it would pass for the end of the epoch
            raise RuntimeError("the data set or batchify_fn raised StopIteration") from error
