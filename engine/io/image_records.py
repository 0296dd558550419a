"""Batches of decoded and augmented images from a record file."""

import collections
import dataclasses
import itertools
import math
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

import engine
from engine import recordio
from engine._formats import params
from engine._formats.files import FormatError, PathLike, damaged
from engine._formats.records import RecordReader
from engine._formats.tables import read_image_list, read_index
from engine._pixels import codec
from engine._pixels.opencv import Image, opencv
from engine._pixels.recipe import Recipe
from engine._runtime.errors import MXNetError
from engine.io.arrays import blank
from engine.io.base import part_of
from engine.io.streams import Block, Cut, MXDataIter, example_shape

_RECIPE_OPTIONS = [field.name for field in dataclasses.fields(Recipe) if field.name != "size"]
_OFFSETS_PER_BLOCK = 256
_VALUES_PER_GROUP = 1 << 16  # small images are normalized together, as many as stay in the cache


@dataclasses.dataclass
class _Loader:
    """Makes a batch from records' offsets. Runs on several threads at once."""

    reader: RecordReader
    recipe: Recipe
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    label_width: int
    listed_labels: dict[int, tuple[float, ...]] | None
    mean: NDArray[np.float32]
    factor: NDArray[np.float32]
    max_contrast: float
    max_illumination: float

    def __call__(self, offsets: NDArray[np.int64], seed: str) -> Block | Exception:
        # Returned, not raised: the engine would also report the failure of a batch that nobody came to ask for.
        try:
            return self.load(offsets, Random(seed))
        except Exception as error:
            return error

    def load(self, offsets: NDArray[np.int64], rng: Random) -> Block:
        batch, data = blank((len(offsets), *self.shape), self.dtype)
        labels = np.empty((len(offsets), self.label_width), np.float32)
        ids = np.empty(len(offsets), np.uint64)
        planes = np.empty((max(_VALUES_PER_GROUP // math.prod(self.shape), 1), *self.shape), np.uint8)
        for row, offset in enumerate(offsets.tolist()):
            record, _ = self.reader.read_at(offset)
            place = row % len(planes)
            try:
                header, encoded = recordio.unpack(record)
                labels[row], ids[row] = self._label(header), header.id
                self.recipe(self._decode(encoded), planes[place], rng)
            except FormatError as error:
                raise damaged(self.reader.path, offset, str(error)) from None
            if place + 1 == len(planes) or row + 1 == len(offsets):
                self._normalize(planes[: place + 1], data[row - place : row + 1], rng)
        return batch, labels, ids

    def _label(self, header: recordio.IRHeader) -> Any:
        label, count = header.label, header.flag or 1
        if self.listed_labels is not None:
            if header.id not in self.listed_labels:
                raise FormatError(f"path_imglist has no line for the record's id, {header.id}")
            label = self.listed_labels[header.id]
            count = len(label)
        if count != self.label_width:
            raise FormatError(f"the image has {count} labels, but label_width is {self.label_width}")
        return label

    def _decode(self, encoded: bytes) -> Image:
        if self.shape[0] != 4:
            return codec.decode(encoded, int(self.shape[0] == 3))
        image = codec.decode_as_opencv(encoded, opencv().IMREAD_UNCHANGED)
        if image.shape[2:] != (4,) or image.dtype != np.uint8:
            raise FormatError(f"data_shape asks for four uint8 channels, but the image is {image.shape} {image.dtype}")
        return opencv().cvtColor(image, opencv().COLOR_BGRA2RGBA)

    def _normalize(self, planes: Image, out: NDArray[Any], rng: Random) -> None:
        if self.dtype == np.int8:
            out[...] = (planes - self.mean.round()).clip(-128, 127)
            return
        out[...] = planes
        if self.mean.any():
            out -= self.mean
        if self.max_contrast or (self.factor != 1).any():
            out *= self.factor * (1 + _draws(self.max_contrast, len(out), rng))
        if self.max_illumination:
            out += self.factor * _draws(self.max_illumination, len(out), rng)


def _draws(limit: float, images: int, rng: Random) -> Any:
    """A number within `limit` of 0 for each image."""
    return limit and np.array([rng.uniform(-limit, limit) for _ in range(images)], np.float32).reshape(-1, 1, 1, 1)


class ImageRecordIter(MXDataIter):
    """Batches of shape (batch_size, *data_shape), in RGB order, from a record file of images.

    The engine's threads decode up to `preprocess_threads` batches at once, at most `prefetch_buffer` ahead. The
    batches depend on the seeds alone, not on those two. docs/files.md lists the augmentation options.

    Parameters
    ----------
    data_shape : (channels, height, width), with 1, 3 or 4 channels
    path_imgidx : saves a scan of the file before shuffling or splitting it
    path_imglist : takes the labels from this list, by record id
    mean_img : a parameter file with an image to subtract; computed and saved if there is no such file
    mean_r, std_r, ..., scale : a value becomes (value - mean) * scale / std
    dtype : with int8 only the mean applies, and with uint8 none of these
    """

    def __init__(
        self,
        *,
        path_imgrec: PathLike,
        data_shape: Sequence[int],
        batch_size: int,
        path_imgidx: PathLike | None = None,
        path_imglist: PathLike | None = None,
        label_width: int = 1,
        shuffle: bool = False,
        seed: int = 0,
        shuffle_chunk_seed: int = 0,
        seed_aug: int | None = None,
        num_parts: int = 1,
        part_index: int = 0,
        round_batch: bool = True,
        preprocess_threads: int = 4,
        prefetch_buffer: int = 4,
        dtype: Any = None,
        aug_seq: str = "aug_default",
        mean_img: PathLike | None = None,
        scale: float = 1,
        max_random_contrast: float = 0,
        max_random_illumination: float = 0,
        **options: Any,
    ) -> None:
        shape = example_shape("data_shape", data_shape)
        if len(shape) != 3 or shape[0] not in (1, 3, 4):
            raise ValueError(f"data_shape must be (channels, height, width) with 1, 3 or 4 channels, got {shape}")
        if aug_seq != "aug_default":
            raise MXNetError(f"engine provides only aug_seq='aug_default', got {aug_seq!r}")
        recipe = Recipe(
            size=(shape[2], shape[1]), **{key: options.pop(key) for key in _RECIPE_OPTIONS if key in options}
        )
        mean = np.array([[[options.pop(f"mean_{channel}", 0)]] for channel in "rgba"], np.float32)[: shape[0]]
        std = np.array([[[options.pop(f"std_{channel}", 1)]] for channel in "rgba"], np.float32)[: shape[0]]
        super().__init__(batch_size, round_batch, options)
        opencv()
        dtype = np.dtype(np.float32 if dtype is None else dtype)
        if dtype.kind != "f" and dtype not in (np.uint8, np.int8):
            raise ValueError(f"dtype must be floating, uint8 or int8, got {dtype}")
        if not std.all():
            raise ValueError(f"a standard deviation cannot be 0, got {std.ravel()}")
        self._describe(shape, dtype, (label_width,), np.float32)

        reader = RecordReader(path_imgrec)
        labels = {row.key: row.labels for row in read_image_list(path_imglist)} if path_imglist else None
        self._loader = _Loader(reader, recipe, shape, dtype, label_width, labels, mean * 0, std / std, 0, 0)
        self._offsets: NDArray[np.int64] | None = None  # None: scan the file as the epoch goes
        if path_imgidx or shuffle or (num_parts, part_index) != (1, 0):
            offsets = np.sort(
                np.fromiter(read_index(path_imgidx, str)[1] if path_imgidx else reader.offsets(), np.int64)
            )
            self._offsets = offsets[part_of(len(offsets), part_index, num_parts)]
        self._order_seed = [seed % 2**64, shuffle_chunk_seed % 2**64] if shuffle else None
        self._augment_seed = f"{seed if seed_aug is None else seed_aug} {part_index}"
        self._lanes = [engine.Var() for _ in range(max(preprocess_threads, 1))]
        self._ahead = max(prefetch_buffer, 1)
        if next(iter(self._examples(0)), None) is None:
            raise FormatError(f"{reader.path} has no records" + (f" for part {part_index}" if num_parts > 1 else ""))

        if mean_img:
            mean = self._mean_image(mean_img)
        scales = (std != scale).any() or max_random_contrast or max_random_illumination
        if (dtype.kind != "f" and scales) or (dtype == np.uint8 and mean.any()):
            warnings.warn(
                f"as in MXNet, {dtype} images are not scaled, and only int8 ones lose their mean", stacklevel=2
            )
        if dtype != np.uint8:
            self._loader.mean, self._loader.factor = mean, np.float32(scale) / std
            self._loader.max_contrast, self._loader.max_illumination = max_random_contrast, max_random_illumination

    def _mean_image(self, path: PathLike) -> NDArray[np.float32]:
        shape = self._loader.shape
        if not os.path.exists(path):
            loader = dataclasses.replace(self._loader, dtype=np.dtype(np.uint8))
            total, count, rng = np.zeros(shape), 0, Random(self._augment_seed)
            for (offsets,) in self._examples(0):
                total += np.asarray(loader.load(offsets, rng)[0]).sum(axis=0)
                count += len(offsets)
            params.save(path, [(total / count).astype(np.float32)], ["mean_img"], np.asarray)
        loaded = params.load(path, np.asarray)
        arrays = list(loaded.values() if isinstance(loaded, dict) else loaded)
        if [array.shape for array in arrays] != [shape]:
            raise FormatError(
                f"{path} should hold one array of shape {shape}, but has {[array.shape for array in arrays]}"
            )
        return arrays[0].astype(np.float32)

    def _examples(self, epoch: int) -> Iterable[Block]:
        offsets = self._offsets
        if offsets is not None and self._order_seed:
            offsets = np.random.default_rng([*self._order_seed, epoch]).permutation(offsets)
        stream = self._loader.reader.offsets() if offsets is None else iter(offsets)
        while len(block := np.fromiter(itertools.islice(stream, _OFFSETS_PER_BLOCK), np.int64)):
            yield (block,)

    def _load(self, cuts: Iterator[Cut], epoch: int) -> Iterator[tuple[Block, Cut]]:
        def start(number: int, cut: Cut) -> tuple[Any, Cut]:
            lane = self._lanes[number % len(self._lanes)]
            seed = f"{self._augment_seed} {epoch} {number}"
            return engine.push(self._loader, cut.columns[0], seed, writes=[lane], name="ImageRecordIter"), cut

        started = itertools.starmap(start, enumerate(cuts))
        pending = collections.deque(itertools.islice(started, self._ahead))
        while pending:
            future, cut = pending.popleft()
            outcome = future.result()
            if isinstance(outcome, Exception):
                raise outcome
            pending.extend(itertools.islice(started, 1))
            yield outcome, cut


def ImageRecordUInt8Iter(**options: Any) -> ImageRecordIter:
    """`ImageRecordIter(dtype="uint8", ...)`."""
    return ImageRecordIter(**{**options, "dtype": np.uint8})


def ImageRecordInt8Iter(**options: Any) -> ImageRecordIter:
    """`ImageRecordIter(dtype="int8", ...)`."""
    return ImageRecordIter(**{**options, "dtype": np.int8})
