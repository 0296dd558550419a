"""Batches from arrays."""

from typing import Any

import numpy as np

from engine._core.handles import Array
from engine.io.arrays import to_array
from engine.io.base import DataDesc, DataIter, check_batching

_NO_ROWS = np.empty(0, np.int64)


def _named_arrays(source: Any, default_name: str) -> list[tuple[str, Any]]:
    if source is None:
        return []
    if isinstance(source, list):
        source = source[0] if len(source) == 1 else {f"_{i}_{default_name}": each for i, each in enumerate(source)}
    named = []
    for name, values in sorted(source.items()) if isinstance(source, dict) else [(default_name, source)]:
        if not isinstance(values, Array):
            if not (hasattr(values, "__array__") or isinstance(values, list)) or not np.ndim(values):
                raise TypeError(f"{name} must be an array, or a list or dict of arrays, got {type(values).__name__}")
            values = to_array(np.asarray(values, np.float32))
        named.append((name, values))
    return named


class NDArrayIter(DataIter):
    """Batches from an array, or a list or dict of arrays. NumPy arrays are copied as float32.

    Parameters
    ----------
    shuffle : reorder the examples for each epoch, with NumPy's global generator
    last_batch_handle : for the examples that do not fill a batch. "pad" fills it from the start of the epoch,
        "discard" drops them, and "roll_over" puts them first in the next epoch.
    layout : N marks the axis along which examples lie
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        last_batch_handle: str = "pad",
        data_name: str = "data",
        label_name: str = "softmax_label",
        layout: str = "NCHW",
    ) -> None:
        super().__init__(batch_size)
        check_batching(batch_size, last_batch_handle)
        self.shuffle, self.last_batch_handle, self.layout = shuffle, last_batch_handle, layout
        self.data, self.label = _named_arrays(data, data_name), _named_arrays(label, label_name)
        self.data_list = [array for _, array in self.data + self.label]
        self.num_source = len(self.data_list)
        self._axis = DataDesc.get_batch_axis(layout)
        counts = {array.shape[self._axis] if 0 <= self._axis < array.ndim else None for array in self.data_list}
        if not self.data or len(counts) != 1 or None in counts:
            shapes = {name: array.shape for name, array in self.data + self.label}
            raise ValueError(f"need data, and equally many examples on axis N of {layout} in each array; got {shapes}")
        self.num_data: int = self.data_list[0].shape[self._axis]
        self.idx = np.arange(self.num_data)
        self._order = np.arange(self.num_data)
        self._rows: Any = None  # the current batch: a slice, or an index array
        self._pad = 0
        self.hard_reset()

    def _describe(self, arrays: list[tuple[str, Any]]) -> list[DataDesc]:
        axis = self._axis
        return [
            DataDesc(name, (*array.shape[:axis], self.batch_size, *array.shape[axis + 1 :]), array.dtype, self.layout)
            for name, array in arrays
        ]

    @property
    def provide_data(self) -> list[DataDesc]:
        return self._describe(self.data)

    @property
    def provide_label(self) -> list[DataDesc]:
        return self._describe(self.label)

    def hard_reset(self) -> None:
        """Start the next epoch without the examples that were to roll over."""
        self._rolled = _NO_ROWS
        self.reset()

    def reset(self) -> None:
        if self.shuffle:
            np.random.shuffle(self.idx)
            self._order = self._order[self.idx]  # composed as in MXNet, so that a seed gives the same epochs
        self.cursor = -self.batch_size - len(self._rolled)  # where the current batch starts in the epoch

    def iter_next(self) -> bool:
        self.cursor += self.batch_size
        start, stop = max(self.cursor, 0), self.cursor + self.batch_size
        if start >= self.num_data:
            return False
        rolled, self._rolled = self._rolled, _NO_ROWS
        if stop > self.num_data and self.last_batch_handle != "pad":
            if self.last_batch_handle == "roll_over":
                self._rolled = np.concatenate([rolled, self._order[start:]])
            return False
        self._pad = len(rolled) + max(stop - self.num_data, 0)
        if self.shuffle or self._pad:
            rows = np.concatenate([rolled, self._order.take(np.arange(start, stop), mode="wrap")])
            self._rows = to_array(rows)
        else:
            self._rows = slice(start, stop)
        return True

    def _gather(self, arrays: list[tuple[str, Any]]) -> list[Any]:
        rows = self._rows
        if rows is None:
            raise RuntimeError("there is no current batch: call iter_next() first")
        if isinstance(rows, slice):
            return [array[(*[slice(None)] * self._axis, rows)].copy() for _, array in arrays]
        return [array.take(rows, axis=self._axis) for _, array in arrays]

    def getdata(self) -> list[Any]:
        return self._gather(self.data)

    def getlabel(self) -> list[Any]:
        return self._gather(self.label)

    def getpad(self) -> int:
        return self._pad
