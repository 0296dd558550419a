"""The iterator protocol that Module trains from."""

from collections import namedtuple
from collections.abc import Sequence
from typing import Any, Self

import numpy as np


class DataDesc(namedtuple("DataDesc", ["name", "shape"])):
    """Describes one input. It unpacks as (name, shape); in `layout`, N marks the batch axis."""

    dtype: Any
    layout: str | None

    def __new__(cls, name: str, shape: Sequence[int], dtype: Any = np.float32, layout: str | None = "NCHW") -> Self:
        description = super().__new__(cls, name, shape)
        description.dtype, description.layout = dtype, layout
        return description

    def __repr__(self) -> str:
        return f"DataDesc[{self.name},{self.shape},{self.dtype},{self.layout}]"

    @staticmethod
    def get_batch_axis(layout: str | None) -> int:
        """The position of N in `layout`: 0 for None, and -1 if there is no batch axis."""
        return 0 if layout is None else layout.find("N")

    @staticmethod
    def get_list(shapes: Sequence[Any], types: Sequence[Any] | None) -> list["DataDesc"]:
        """Descriptions from (name, shape) pairs and, unless None, (name, dtype) pairs."""
        if types is None:
            return [DataDesc(name, shape) for name, shape in shapes]
        dtypes = dict(types)
        return [DataDesc(name, shape, dtypes[name]) for name, shape in shapes]


class DataBatch:
    """Lists of data and label arrays. The last `pad` examples only fill the batch up."""

    def __init__(
        self,
        data: Any,
        label: Any = None,
        pad: int | None = None,
        index: Any = None,
        bucket_key: Any = None,
        provide_data: Any = None,
        provide_label: Any = None,
    ) -> None:
        for name, arrays in (("data", data), ("label", label)):
            if arrays is not None and not isinstance(arrays, list | tuple):
                raise TypeError(f"{name} must be a list of arrays, got {type(arrays).__name__}")
        self.data = data
        self.label = label
        self.pad = pad
        self.index = index
        self.bucket_key = bucket_key
        self.provide_data = provide_data
        self.provide_label = provide_label

    def __str__(self) -> str:
        label_shapes = [array.shape for array in self.label] if self.label else None
        return (
            f"{type(self).__name__}: data shapes: {[array.shape for array in self.data]} label shapes: {label_shapes}"
        )


class DataIter:
    """Yields one epoch of DataBatch objects, and another after each `reset()`.

    A subclass defines `next`, or else `iter_next` and the `get` methods. It also gives `provide_data` and
    `provide_label`, which are lists of DataDesc.
    """

    def __init__(self, batch_size: int = 0) -> None:
        self.batch_size = batch_size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> DataBatch:
        return self.next()

    def reset(self) -> None:
        """Start the next epoch."""

    def next(self) -> DataBatch:
        if not self.iter_next():
            raise StopIteration
        return DataBatch(self.getdata(), self.getlabel(), self.getpad(), self.getindex())

    def iter_next(self) -> bool:
        """Move to the next batch, and say whether there is one."""
        return False

    def getdata(self) -> Any:
        """The current batch's data."""

    def getlabel(self) -> Any:
        """The current batch's labels."""

    def getindex(self) -> Any:
        """The current batch's example numbers, or None."""

    def getpad(self) -> Any:
        """How many of the current batch's examples are filling."""


class WholeBatchIter(DataIter):
    """A DataIter whose `iter_next` sets `current_batch`."""

    current_batch: Any = None

    def next(self) -> DataBatch:
        if not self.iter_next():
            raise StopIteration
        return self.current_batch

    def getdata(self) -> Any:
        return self.current_batch.data

    def getlabel(self) -> Any:
        return self.current_batch.label

    def getindex(self) -> Any:
        return self.current_batch.index

    def getpad(self) -> Any:
        return self.current_batch.pad


def check_batching(batch_size: int, last_batch_handle: str = "pad") -> None:
    if batch_size < 1:
        raise ValueError(f"batch_size must be at least 1, got {batch_size}")
    if last_batch_handle not in ("pad", "discard", "roll_over"):
        raise ValueError(f"last_batch_handle must be 'pad', 'discard' or 'roll_over', got {last_batch_handle!r}")


def part_of(count: int, part_index: int, num_parts: int) -> slice:
    """One of `num_parts` runs of nearly equal length that together cover `count` examples."""
    if not 0 <= part_index < num_parts:
        raise ValueError(f"need 0 <= part_index < num_parts, got {part_index} and {num_parts}")
    return slice(count * part_index // num_parts, count * (part_index + 1) // num_parts)
