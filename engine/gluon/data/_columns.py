"""Reading a whole batch at once, without making an array for each sample.

A data set whose samples are tuples can describe itself as columns, one for each place in the tuple. The default
batchify function then gives the same batch from the columns as from the samples. A subclass that changes how a
sample is read loses its base's description, so the short cut never passes over a user's code.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine._arrays import making
from engine._arrays.base import BaseArray
from engine._ops import gathering
from engine._runtime.context import Context


class Rows(NamedTuple):
    """The entries of a NumPy or engine array at some indices, not yet copied."""

    source: Any
    indices: NDArray[np.intp]


# Or else a column has its entries stacked, or one by one. An iterator lets each image go into the batch while it is
# still in cache; columns are used up in order, so it may fill a list that comes after it.
Column = Rows | NDArray[Any] | Iterator[Any] | list[Any]


class Table(NamedTuple):
    read: Callable[[Sequence[Any]], tuple[Column, ...]]
    single: bool = False  # a sample is its one column's entry, and not a tuple
    images_first: bool = False  # a sample's first entry is an engine array, though its column may hold NumPy's
    in_memory: bool = False  # reading only copies memory, so a worker could add nothing but another copy


def inherits(instance: object, anchor: str, *methods: str) -> bool:
    """Whether `instance` has `anchor`, and nothing overrides these methods after the class that gave it."""
    for owner in type(instance).__mro__:
        if anchor in vars(owner):
            return True
        if any(method in vars(owner) for method in methods):
            break
    return False


def table_of(dataset: Any) -> Table | None:
    if isinstance(dataset, np.ndarray | BaseArray):
        return table_over([dataset], single=True)
    return dataset._table() if inherits(dataset, "_table", "__getitem__") else None


def positions(indices: Sequence[Any], length: int) -> NDArray[np.intp]:
    """Indices, which may count from the end, as checked positions."""
    array = np.asarray(indices)
    if array.dtype.kind not in "iu" or array.ndim != 1:
        raise IndexError(f"a batch is a non-empty list of integer indices, got {indices!r:.200}")
    array = array.astype(np.intp, copy=False)
    if array.view(np.uintp).max() < length:  # a negative index looks huge
        return array
    outside = array[(array < -length) | (array >= length)]
    if outside.size:
        raise IndexError(f"index {outside[0]} is out of range for a data set of {length} samples")
    return array % length


def table_over(sources: Sequence[Any], single: bool = False) -> Table | None:
    """The table whose columns are these, if they are plain arrays of numbers. Those after the first may be lists."""
    for source in [sources[0], *[other for other in sources[1:] if type(other) is not list]]:
        plain = type(source) in (np.ndarray, np.memmap) and source.dtype.kind in "biuf" and source.dtype.isnative
        if not (plain or isinstance(source, BaseArray)) or not source.ndim:
            return None
        if source.ndim == 1 and not plain and not source._numpy_semantics:
            return None  # its entries have shape (1,)
    length = len(sources[0])

    def read(indices: Sequence[Any]) -> tuple[Column, ...]:
        checked = positions(indices, length)
        return tuple([[each[i] for i in indices] if type(each) is list else Rows(each, checked) for each in sources])

    in_memory = not any(isinstance(source, np.memmap) for source in sources)
    return Table(read, single, isinstance(sources[0], BaseArray), in_memory)


class Step(NamedTuple):
    """Part of a transform, on NumPy arrays. It never changes its input."""

    change: Callable[[NDArray[Any]], NDArray[Any]]
    batched: bool = False  # it is no slower on a whole batch of images, and gives the same result


def steps_of(transform: Any) -> list[Step] | None:
    if not inherits(transform, "_steps", "__call__", "forward", "hybrid_forward"):
        return None
    return None if transform._forward_hooks or transform._forward_pre_hooks else transform._steps()


def transformed(column: Column, steps: Sequence[Step]) -> Column:
    if isinstance(column, Rows):
        column = taken(column).asnumpy() if isinstance(column.source, BaseArray) else column.source[column.indices]

    def run(data: NDArray[Any]) -> NDArray[Any]:
        for step in steps:
            data = step.change(data)
        return data

    if isinstance(column, np.ndarray) and column.ndim == 4 and all(step.batched for step in steps):
        return run(column)
    return map(run, column)


def taken(rows: Rows) -> Any:
    """Rows of an engine array, as a new one."""
    return gathering.nd_take(rows.source, making.converted(type(rows.source), rows.indices, np.int64, Context("cpu")))
