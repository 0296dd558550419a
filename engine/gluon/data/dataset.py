"""Data sets: sequences of samples, and views of them."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

from engine._arrays.base import BaseArray
from engine._formats.files import PathLike
from engine.gluon.data._columns import Column, Table, steps_of, table_of, table_over, transformed
from engine.gluon.data.sampler import FilterSampler, Sampler, at_least
from engine.recordio import MXIndexedRecordIO


class Dataset:
    """A sequence of samples. Subclasses define `__getitem__` and `__len__`."""

    def __getitem__(self, idx: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")

    def filter(self, fn: Callable[[Any], Any]) -> Dataset:
        """The samples for which `fn` is true. It is called on each of them now."""
        return self.sample(FilterSampler(fn, self))

    def shard(self, num_shards: int, index: int) -> Dataset:
        """One of `num_shards` consecutive parts. The earlier ones are longer by one if the length does not divide."""
        size, longer = divmod(len(self), at_least(1, "num_shards", num_shards))
        if at_least(0, "index", index) >= num_shards:
            raise ValueError(f"there is no shard {index} among {num_shards}")
        start = index * size + min(index, longer)
        return _SampledDataset(self, range(start, start + size + (index < longer)))

    def take(self, count: int | None) -> Dataset:
        """The first `count` samples, or all if there are fewer or `count` is None."""
        return _SampledDataset(self, range(len(self))[: None if count is None else at_least(0, "count", count)])

    def sample(self, sampler: Sampler) -> Dataset:
        """The samples that one pass of `sampler` picks."""
        if not isinstance(sampler, Sampler):
            raise TypeError(f"sample needs a gluon.data.Sampler, got {type(sampler).__name__}")
        return _SampledDataset(self, list(iter(sampler)))

    def transform(self, fn: Callable[..., Any], lazy: bool = True) -> Dataset:
        """`fn` of each sample, a tuple being spread over its arguments: whenever one is read or, if not `lazy`, now."""
        view = _LazyTransformDataset(self, fn)
        return view if lazy else SimpleDataset([view[index] for index in range(len(view))])

    def transform_first(self, fn: Callable[[Any], Any], lazy: bool = True) -> Dataset:
        """As `transform`, for the first entry of each sample alone: the image and not its label."""
        return self.transform(_TransformFirstClosure(fn), lazy)


class SimpleDataset(Dataset):
    """A list, an array or any other sequence, as a data set."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def __getitem__(self, idx: Any) -> Any:
        return self._data[idx]

    def __len__(self) -> int:
        return len(self._data)

    def _table(self) -> Table | None:
        return table_of(self._data)


class ArrayDataset(Dataset):
    """Sequences of one length, side by side: sample `i` is `(a[i], b[i], ...)`, or `a[i]` if there is only one.

    A one-dimensional engine array is copied, and gives NumPy scalars.
    """

    def __init__(self, *args: Any) -> None:
        lengths = [len(data) for data in args]
        if len(set(lengths)) != 1:
            raise ValueError(f"ArrayDataset needs one or more arrays of the same length, got lengths {lengths}")
        self._length = lengths[0]
        self._data = [data.asnumpy() if isinstance(data, BaseArray) and data.ndim == 1 else data for data in args]

    def __getitem__(self, idx: Any) -> Any:
        return self._data[0][idx] if len(self._data) == 1 else tuple([data[idx] for data in self._data])

    def __len__(self) -> int:
        return self._length

    def _table(self) -> Table | None:
        return table_over(self._data, single=len(self._data) == 1)


class RecordFileDataset(Dataset):
    """The records of a .rec file, as bytes, in the order of the .idx file beside it."""

    def __init__(self, filename: PathLike) -> None:
        self.filename = os.fspath(filename)
        self.idx_file = os.path.splitext(self.filename)[0] + ".idx"
        self._record = MXIndexedRecordIO(self.idx_file, self.filename, "r")

    def __getitem__(self, idx: Any) -> Any:
        return self._record.read_idx(self._record.keys[idx])

    def __len__(self) -> int:
        return len(self._record.keys)


class _SampledDataset(Dataset):
    def __init__(self, dataset: Dataset, indices: Sequence[Any]) -> None:
        self._dataset, self._indices = dataset, indices

    def __getitem__(self, idx: Any) -> Any:
        return self._dataset[self._indices[idx]]

    def __len__(self) -> int:
        return len(self._indices)

    def _table(self) -> Table | None:
        table = table_of(self._dataset)
        return table and table._replace(read=lambda indices: table.read([self._indices[each] for each in indices]))


class _TransformFirstClosure:
    def __init__(self, fn: Callable[[Any], Any]) -> None:
        self._fn = fn

    def __call__(self, first: Any, *rest: Any) -> Any:
        return (self._fn(first), *rest) if rest else self._fn(first)


class _LazyTransformDataset(Dataset):
    def __init__(self, data: Dataset, fn: Callable[..., Any]) -> None:
        if not callable(fn):
            raise TypeError(f"a transform must be callable, got {fn!r}")
        self._data, self._fn = data, fn

    def __getitem__(self, idx: Any) -> Any:
        sample = self._data[idx]
        return self._fn(*sample) if isinstance(sample, tuple) else self._fn(sample)

    def __len__(self) -> int:
        return len(self._data)

    def _table(self) -> Table | None:
        table = table_of(self._data)
        steps = steps_of(self._fn._fn) if isinstance(self._fn, _TransformFirstClosure) else None
        if not (table and table.images_first and steps):
            return None

        def read(indices: Sequence[Any]) -> tuple[Column, ...]:
            images, *rest = table.read(indices)
            return transformed(images, steps), *rest

        return table._replace(read=read, in_memory=False)
