"""An image iterator whose steps a subclass can replace."""

import logging
import os
import random
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from engine import recordio
from engine._formats.files import PathLike, blaming, read_bytes
from engine._formats.tables import read_image_list
from engine._pixels import codec
from engine._runtime.errors import MXNetError
from engine.image import functions
from engine.image.augmenters import CreateAugmenter, apply_in_turn, takes_numpy
from engine.io.arrays import blank, to_array
from engine.io.base import DataBatch, DataDesc, DataIter, check_batching, part_of

_IMAGE_STEPS = ("imdecode", "check_valid_image", "augmentation_transform", "postprocess_data")


class _Batch:
    """A batch being filled: `images` is the memory of `data`, with a row done for each of `labels`."""

    def __init__(self, size: int, shape: tuple[int, ...]) -> None:
        self.data, self.images = blank((size, *shape), np.float32)
        self.labels: list[Any] = []


class ImageIter(DataIter):
    """Batches of augmented float32 images, from a record file or from image files.

    Parameters
    ----------
    data_shape : (3, height, width)
    path_imgrec, path_imgidx : a record file, and the index that shuffling and splitting it need
    path_imglist, imglist : a .lst file, or a list of [label, path]. With a record file it gives the labels;
        without one, also the files to read under `path_root`.
    shuffle : reorder for each epoch, with Python's `random`
    aug_list : the augmenters; by default `CreateAugmenter(data_shape, **kwargs)`
    dtype : of the labels
    last_batch_handle : "pad", "discard" or "roll_over", as for NDArrayIter
    """

    def __init__(
        self,
        batch_size: int,
        data_shape: Sequence[int],
        label_width: int = 1,
        path_imgrec: PathLike | None = None,
        path_imglist: PathLike | None = None,
        path_root: PathLike | None = None,
        path_imgidx: PathLike | None = None,
        shuffle: bool = False,
        part_index: int = 0,
        num_parts: int = 1,
        aug_list: Sequence[Any] | None = None,
        imglist: Sequence[Sequence[Any]] | None = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: Any = "float32",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        super().__init__(batch_size)
        check_batching(batch_size, last_batch_handle)
        self.check_data_shape(data_shape)
        self.data_shape, self.label_width, self.path_root = tuple(data_shape), label_width, path_root
        self.shuffle, self.last_batch_handle = shuffle, last_batch_handle
        self._label_dtype = np.dtype(dtype)
        label_shape = (batch_size, label_width) if label_width > 1 else (batch_size,)
        self.provide_data = [DataDesc(data_name, (batch_size, *data_shape))]
        self.provide_label = [DataDesc(label_name, label_shape, self._label_dtype.type)]
        self.auglist = CreateAugmenter(data_shape, **kwargs) if aug_list is None else aug_list
        if aug_list is not None and kwargs:
            warnings.warn(f"aug_list takes the place of {', '.join(kwargs)}", stacklevel=2)

        self.imglist: dict[Any, tuple[Any, Any]] | None = None
        if path_imglist:
            self.imglist = {row.key: (np.array(row.labels, dtype), row.path) for row in read_image_list(path_imglist)}
        elif imglist is not None:
            self.imglist = {key: (np.array(row[:-1], dtype).ravel(), row[-1]) for key, row in enumerate(imglist, 1)}
        self.imgrec: Any = None
        self.seq: list[Any] | None = None  # the keys to visit; None reads the record file in order
        if path_imgrec and path_imgidx:
            self.imgrec = recordio.MXIndexedRecordIO(path_imgidx, path_imgrec, "r")
            self.seq = list(self.imgrec.keys)
        elif path_imgrec:
            if shuffle or num_parts != 1:
                raise ValueError("shuffling or splitting a record file needs its index: give path_imgidx")
            self.imgrec = recordio.MXRecordIO(path_imgrec, "r")
        elif self.imglist is not None:
            self.seq = list(self.imglist)
        else:
            raise ValueError("give path_imgrec, path_imglist or imglist")
        if self.seq is not None:
            self.seq = self.seq[part_of(len(self.seq), part_index, num_parts)]
        self.num_image = None if self.seq is None else len(self.seq)
        self._place = ""  # where the latest sample came from
        self._rolled: _Batch | None = None
        self.reset()

    def _rewind(self) -> None:
        self.cur = 0
        if self.seq is None:
            self.imgrec.reset()

    def reset(self) -> None:
        if self.shuffle and self.seq:
            random.shuffle(self.seq)
        self._ended = False
        self._rewind()

    def hard_reset(self) -> None:
        """Start the next epoch without the examples that were to roll over."""
        self._rolled = None
        self.reset()

    def next_sample(self) -> tuple[Any, bytes]:
        """The next label and encoded image. Raises StopIteration at the end of the epoch."""
        key = None
        if self.seq is not None:
            if self.cur >= len(self.seq):
                raise StopIteration
            key = self.seq[self.cur]
        self.cur += 1
        if self.imgrec is None:
            assert self.imglist is not None
            label, self._place = self.imglist[key]
            return label, self.read_image(self._place)
        self._place = f"{self.imgrec.uri}, offset {self.imgrec.tell() if key is None else self.imgrec.idx[key]}"
        record = self.imgrec.read() if key is None else self.imgrec.read_idx(key)
        if record is None:
            raise StopIteration
        with blaming(self._place):
            header, encoded = recordio.unpack(record)
        return header.label if self.imglist is None else self.imglist[header.id if key is None else key][0], encoded

    def _fill(self, batch: _Batch) -> bool:
        """Add examples until the epoch ends or the batch is full, and say whether it is."""
        # The user's steps expect engine arrays. If there are none, each image can stay in NumPy.
        own_steps = all(
            getattr(getattr(self, name), "__func__", None) is getattr(ImageIter, name) for name in _IMAGE_STEPS
        )
        decode = self._decode if own_steps and all(map(takes_numpy, self.auglist)) else self.imdecode
        while len(batch.labels) < self.batch_size:
            try:
                label, encoded = self.next_sample()
            except StopIteration:
                return False
            image = decode(encoded)
            try:
                self.check_valid_image(image)
            except RuntimeError as error:
                logging.warning("Skipping the image at %s: %s", self._place, error)
                continue
            image = functions.as_numpy(self.postprocess_data(self.augmentation_transform(image)))
            label = np.ravel(functions.as_numpy(label))
            if image.shape != self.data_shape or label.size != self.label_width:
                found, wanted = f"{image.shape} and {label.size}", f"{self.data_shape} and {self.label_width}"
                raise ValueError(
                    f"{self._place}: shape and label count are {found}, but data_shape and label_width {wanted}"
                )
            batch.images[len(batch.labels)] = image
            batch.labels.append(label)
        return True

    def next(self) -> DataBatch:
        if self._ended:
            raise StopIteration
        batch, self._rolled = self._rolled or _Batch(self.batch_size, self.data_shape), None
        pad = self.batch_size - len(batch.labels) if batch.labels else 0
        if not self._fill(batch):
            self._ended = True
            if self.last_batch_handle == "roll_over":
                self._rolled = batch
            if self.last_batch_handle != "pad" or not batch.labels:
                raise StopIteration
            pad = self.batch_size - len(batch.labels)
            for _ in range(pad):
                self._rewind()
                if self._fill(batch):
                    break
            else:
                raise MXNetError("cannot pad the last batch: the data gave no images when read again")
        labels = np.array(batch.labels, self._label_dtype).reshape(self.provide_label[0][1])
        return DataBatch([batch.data], [to_array(labels)], pad)

    def check_data_shape(self, data_shape: Sequence[int]) -> None:
        if len(data_shape) != 3 or data_shape[0] != 3:
            raise ValueError(f"data_shape must be (3, height, width), got {data_shape}")

    def check_valid_image(self, data: Any) -> None:
        """An image for which this raises RuntimeError is skipped."""
        if len(data.shape) != 3:
            raise RuntimeError(f"an image has three axes, got shape {data.shape}")

    def read_image(self, fname: PathLike) -> bytes:
        return read_bytes(os.path.join(self.path_root or "", fname))

    def _decode(self, s: bytes) -> Any:
        with blaming(self._place):
            return codec.decode(s)

    def imdecode(self, s: bytes) -> Any:
        with blaming(self._place):
            return functions.imdecode(s)

    def augmentation_transform(self, data: Any) -> Any:
        return apply_in_turn(self.auglist, data)

    def postprocess_data(self, datum: Any) -> Any:
        """Move the channels first."""
        return datum.transpose((2, 0, 1))
