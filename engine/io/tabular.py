"""Batches from CSV files and from MNIST's idx files."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from engine._formats.files import FormatError, PathLike, file_errors, local_path
from engine._formats.idx import read_idx
from engine._formats.tables import read_csv
from engine.io.base import part_of
from engine.io.streams import Block, MXDataIter, Rows, example_shape, joined, length


class _Table:
    """A CSV file, or a folder of them in order of name."""

    def __init__(self, uri: PathLike, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.path, self.shape, self._dtype = os.path.abspath(local_path(uri)), shape, dtype
        self._files = [self.path]
        if os.path.isdir(self.path):
            with file_errors(self.path):
                self._files = sorted(
                    each.path for each in os.scandir(self.path) if each.is_file() and each.name[0] != "."
                )

    def __iter__(self) -> Iterator[Block]:
        return ((block,) for file in self._files for block in read_csv(file, self.shape, self._dtype))


class CSVIter(MXDataIter):
    """Streams batches from comma-separated numbers: one example a line, no header.

    Labels come from the same lines of `label_csv`, or are 0 without it. Either path may be a folder of files.
    """

    def __init__(
        self,
        *,
        data_csv: PathLike,
        data_shape: int | Sequence[int],
        batch_size: int,
        label_csv: PathLike | None = None,
        label_shape: int | Sequence[int] = (1,),
        round_batch: bool = True,
        dtype: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(batch_size, round_batch, options)
        self._dtype = np.dtype(np.float32 if dtype is None else dtype)
        self._data = _Table(data_csv, example_shape("data_shape", data_shape), self._dtype)
        self._labels = None
        if label_csv is not None and label_csv != "NULL":
            self._labels = _Table(label_csv, example_shape("label_shape", label_shape), self._dtype)
        self._describe(self._data.shape, self._dtype, self._labels.shape if self._labels else (), self._dtype)
        if next(self._examples(0), None) is None:
            raise FormatError(f"{self._data.path} has no rows")

    def _examples(self, epoch: int) -> Iterator[Block]:
        labels, done = Rows(self._labels or ()), 0
        for (data,) in self._data:
            pieces: list[Block] = labels.take(len(data)) if self._labels else [(np.zeros(len(data), self._dtype),)]
            if self._labels and length(pieces) < len(data):
                raise FormatError(
                    f"{self._labels.path} has {done + length(pieces)} rows, but {self._data.path} has more"
                )
            yield data, joined(pieces)[0], np.arange(done, done + len(data), dtype=np.uint64)
            done += len(data)
        if self._labels and labels.take(1):
            raise FormatError(f"{self._data.path} has {done} rows, but {self._labels.path} has more")


class MNISTIter(MXDataIter):
    """Batches from a pair of idx files, plain or gzipped, with pixels divided by 256.

    As in MXNet, the examples are shuffled once, and those that do not fill a last batch are left out.
    """

    def __init__(
        self,
        *,
        image: PathLike = "./train-images-idx3-ubyte",
        label: PathLike = "./train-labels-idx1-ubyte",
        batch_size: int = 128,
        shuffle: bool = True,
        flat: bool = False,
        seed: int = 0,
        num_parts: int = 1,
        part_index: int = 0,
        dtype: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(batch_size, False, options)
        images, labels = read_idx(image), read_idx(label)
        if images.ndim != 3 or labels.shape != images.shape[:1]:
            problem = f"{image} has shape {images.shape} and {label} has {labels.shape}"
            raise FormatError(f"expected (count, rows, columns) images and (count,) labels, but {problem}")
        self._dtype = np.dtype(np.float32 if dtype is None else dtype)
        if self._dtype.kind != "f":
            raise ValueError(f"pixels are fractions, so dtype must be floating, got {self._dtype}")
        self._order = np.arange(len(images))[part_of(len(images), part_index, num_parts)]
        if shuffle:
            np.random.default_rng(seed).shuffle(self._order)
        shape = (images.shape[1] * images.shape[2],) if flat else (1, *images.shape[1:])
        self._images, self._labels = images.reshape(len(images), *shape), labels.astype(self._dtype)
        self._describe(shape, self._dtype, (), self._dtype)

    def _examples(self, epoch: int) -> Iterable[Block]:
        for stop in range(self.batch_size, len(self._order) + 1, self.batch_size):
            rows = self._order[stop - self.batch_size : stop]
            yield (
                np.multiply(self._images[rows], 1 / 256, dtype=self._dtype),
                self._labels[rows],
                rows.astype(np.uint64),
            )
