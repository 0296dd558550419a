"""What the file iterators share: cutting a stream of examples into batches, epoch after epoch."""

import itertools
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine._runtime.errors import MXNetError
from engine.io.arrays import to_array
from engine.io.base import DataBatch, DataDesc, WholeBatchIter, check_batching

Block = tuple[NDArray[Any], ...]  # columns, with one row for each example

# These tune MXNet's buffers and say nothing about results.
_HINTS = {"ctx", "device_id", "prefetch_buffer", "shuffle_chunk_size", "silent", "verbose"}


class Cut(NamedTuple):
    columns: Block
    pad: int
    borrowed: int  # how many of the next epoch's first examples this batch has used up


class Rows:
    """Hands out a stream of blocks by number of rows."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self._blocks = iter(blocks)
        self._rest: Block | None = None

    def take(self, count: int) -> list[Block]:
        """Pieces with `count` rows in all, or fewer at the end."""
        pieces = []
        while count and (block := self._rest or next(self._blocks, None)):
            pieces.append(tuple(column[:count] for column in block))
            self._rest = tuple(column[count:] for column in block) if len(block[0]) > count else None
            count -= len(pieces[-1][0])
        return pieces


def length(pieces: list[Block]) -> int:
    return sum(len(piece[0]) for piece in pieces)


def joined(pieces: list[Block]) -> Block:
    return pieces[0] if len(pieces) == 1 else tuple(map(np.concatenate, zip(*pieces, strict=True)))


class MXDataIter(WholeBatchIter):
    """The base of the iterators that read files. A batch has one data array and one label array.

    The last batch is filled up from the start of the next epoch, and with `round_batch` that epoch goes on after the
    examples so used. An epoch depends only on its number and on that count, never on how far anything read ahead.
    """

    provide_data: list[DataDesc]
    provide_label: list[DataDesc]

    def __init__(self, batch_size: int, round_batch: bool, other_options: dict[str, Any]) -> None:
        check_batching(batch_size)
        super().__init__(batch_size)
        self._round_batch = round_batch
        self._names = other_options.pop("data_name", "data"), other_options.pop("label_name", "softmax_label")
        if unknown := sorted(other_options.keys() - _HINTS):
            # MXNet drops these in silence, so working programs pass them.
            warnings.warn(f"{type(self).__name__} has no option {', '.join(unknown)}, here or in MXNet", stacklevel=3)
        self._epoch = self._skip = 0
        self._batches: Iterator[tuple[Block, Cut]] | None = None
        self._started = False

    def _describe(
        self, data_shape: tuple[int, ...], data_dtype: Any, label_shape: tuple[int, ...], label_dtype: Any
    ) -> None:
        self._label_shape = (self.batch_size, *label_shape) if np.prod(label_shape) != 1 else (self.batch_size,)
        self.provide_data = [DataDesc(self._names[0], (self.batch_size, *data_shape), np.dtype(data_dtype).type)]
        self.provide_label = [DataDesc(self._names[1], self._label_shape, np.dtype(label_dtype).type)]

    def _examples(self, epoch: int) -> Iterable[Block]:
        """That epoch's examples, in blocks of any size."""
        raise NotImplementedError

    def _load(self, cuts: Iterator[Cut], epoch: int) -> Iterator[tuple[Block, Cut]]:
        """Each cut, after its data as an engine array and its labels and index as NumPy arrays."""
        return (((to_array(cut.columns[0]), *cut.columns[1:]), cut) for cut in cuts)

    def _cuts(self, epoch: int, skip: int) -> Iterator[Cut]:
        rows = Rows(self._examples(epoch))
        rows.take(skip)
        while pieces := rows.take(self.batch_size):
            pad, borrowed = self.batch_size - length(pieces), 0
            if pad:
                filling = joined(Rows(self._examples(epoch + 1)).take(pad + 1))
                pieces.append(tuple(column.take(range(pad), axis=0, mode="wrap") for column in filling))
                borrowed = pad % len(filling[0]) if self._round_batch else 0
            yield Cut(joined(pieces), pad, borrowed)

    def reset(self) -> None:
        self._epoch += self._started
        self._batches, self._started = None, False

    def iter_next(self) -> bool:
        if self._batches is None:
            self._batches = self._load(self._cuts(self._epoch, self._skip), self._epoch)
            self._skip, self._started = 0, True
        try:
            loaded = next(self._batches, None)
        except BaseException as error:
            # A generator that has raised looks finished, which would pass for a short epoch.
            self._batches = map(_raise, itertools.repeat(error))
            raise
        if loaded is None:
            return False
        (data, label, index), cut = loaded
        self._skip = cut.borrowed
        self.current_batch = DataBatch([data], [to_array(label.reshape(self._label_shape))], cut.pad, index)
        return True

    def getdata(self) -> Any:
        return self.current_batch.data[0]

    def getlabel(self) -> Any:
        return self.current_batch.label[0]


def _raise(error: BaseException) -> Any:
    raise MXNetError(f"this epoch was cut short by {error!r}: call reset() to start another") from error


def example_shape(name: str, shape: int | Sequence[int]) -> tuple[int, ...]:
    lengths = np.atleast_1d(shape)
    if lengths.ndim != 1 or lengths.dtype.kind not in "iu" or lengths.min() < 1:
        raise ValueError(f"{name} must be a tuple of positive whole numbers, got {shape!r}")
    return tuple(lengths.tolist())
