"""Image data sets. A sample is a uint8 array of shape (height, width, channels), and a label.

Each takes a `transform(image, label)`, which gives the sample in their place.
"""

import os
import shutil
import tarfile
import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from engine._formats.files import FormatError, PathLike, damaged, read_bytes, replacing
from engine._formats.idx import read_idx
from engine._pixels import codec
from engine._pixels.opencv import Image, opencv
from engine.base import data_dir
from engine.gluon._download import download, repository_url
from engine.gluon.data._columns import Column, Table, table_over
from engine.gluon.data.dataset import Dataset, RecordFileDataset
from engine.io.arrays import to_array
from engine.recordio import unpack

__all__ = ["CIFAR10", "CIFAR100", "MNIST", "FashionMNIST", "ImageFolderDataset", "ImageRecordDataset"]

Transform = Callable[[Any, Any], Any] | None


def _sample(image: Any, label: Any, transform: Transform) -> Any:
    return (image, label) if transform is None else transform(image, label)


class _DownloadedDataset(Dataset):
    """Files that are in `root` are used as they are, whatever their checksums. Missing ones are downloaded."""

    _namespace: ClassVar[str]

    def __init__(self, root: PathLike | None = None, train: bool = True, transform: Transform = None) -> None:
        if root is None:
            root = os.path.join(data_dir(), "datasets", self._namespace)
        self._root, self._train, self._transform = os.path.expanduser(root), train, transform
        images, labels = self._read()
        self._data, self._label = to_array(images), labels.astype(np.int32)

    def _read(self) -> tuple[Image, NDArray[Any]]:
        raise NotImplementedError(f"{type(self).__name__} must define _read")

    def _existing(self, *names: str) -> str | None:
        return next(filter(os.path.exists, (os.path.join(self._root, name) for name in names)), None)

    def _downloaded(self, name: str, sha1: str) -> str:
        url = repository_url(f"dataset/{self._namespace}/{name}")
        return download(url, os.path.join(self._root, name), sha1_hash=sha1)

    def __getitem__(self, idx: Any) -> Any:
        return _sample(self._data[idx], self._label[idx], self._transform)

    def __len__(self) -> int:
        return len(self._label)

    def _table(self) -> Table | None:
        return table_over([self._data, self._label]) if self._transform is None else None


class MNIST(_DownloadedDataset):
    """Handwritten digits (LeCun, Cortes and Burges): 60,000 of 28x28x1 for training, and 10,000 for testing."""

    _namespace = "mnist"
    _checksums: ClassVar[dict[str, str]] = {
        "train-images-idx3-ubyte.gz": "6c95f4b05d2bf285e1bfb0e7960c31bd3b3f8a7d",
        "train-labels-idx1-ubyte.gz": "2a80914081dc54586dbdf242f9805a6b8d2a15fc",
        "t10k-images-idx3-ubyte.gz": "c3a25af1f52dad7f726cce8cacb138654b760d48",
        "t10k-labels-idx1-ubyte.gz": "763e7fa3757d93b0cdec073cef058b2004252c17",
    }

    def _read(self) -> tuple[Image, NDArray[Any]]:
        part = "train" if self._train else "t10k"
        paths = [
            self._existing(name, name.removesuffix(".gz")) or self._downloaded(name, self._checksums[name])
            for name in (f"{part}-images-idx3-ubyte.gz", f"{part}-labels-idx1-ubyte.gz")
        ]
        images, labels = map(read_idx, paths)
        if images.ndim != 3 or images.dtype != np.uint8 or labels.shape != images.shape[:1]:
            raise FormatError(
                f"{paths[0]} and {paths[1]} should hold uint8 images and a label for each, "
                f"but hold {images.dtype} {images.shape} and {labels.dtype} {labels.shape}"
            )
        return images[..., None], labels


class FashionMNIST(MNIST):
    """Ten kinds of clothing (Zalando Research), in MNIST's sizes."""

    _namespace = "fashion-mnist"
    _checksums: ClassVar[dict[str, str]] = {
        "train-images-idx3-ubyte.gz": "0cf37b0d40ed5169c6b3aba31069a9770ac9043d",
        "train-labels-idx1-ubyte.gz": "236021d52f1e40852b06a4c3008d8de8aef1e40b",
        "t10k-images-idx3-ubyte.gz": "626ed6a7c06dd17c0eec72fa3be1740f146a2863",
        "t10k-labels-idx1-ubyte.gz": "17f9ab60e7257a1620f4ad76bbbaf857c3920701",
    }


class CIFAR10(_DownloadedDataset):
    """Photographs in ten classes (Krizhevsky): 50,000 of 32x32x3 for training, and 10,000 for testing."""

    _namespace = "cifar10"
    _archive = "cifar-10-binary.tar.gz", "fab780a1e191a7eda0f345501ccd62d20f7ed891"
    _folder = "cifar-10-batches-bin"  # that the publisher's archive unpacks into
    _train_files: tuple[str, ...] = tuple([f"data_batch_{number}.bin" for number in range(1, 6)])
    _test_files = ("test_batch.bin",)
    _classes: tuple[int, ...] = (10,)  # for each of the label bytes that start a row
    _label_column = 0

    def _read(self) -> tuple[Image, NDArray[Any]]:
        names = self._train_files if self._train else self._test_files
        if not all(map(self._found, names)):
            self._unpack(self._existing(self._archive[0]) or self._downloaded(*self._archive), names)
        rows = np.concatenate([self._rows(str(self._found(name))) for name in names])
        images = rows[:, len(self._classes) :].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        return images, rows[:, self._label_column]

    def _found(self, name: str) -> str | None:
        return self._existing(name, os.path.join(self._folder, name))

    def _unpack(self, archive: str, names: Sequence[str]) -> None:
        """Only the wanted files are written, under names of ours: the archive's own paths are never used."""
        wanted = {name for name in names if not self._found(name)}
        try:
            with tarfile.open(archive) as members:
                for member in members:
                    name = os.path.basename(member.name)
                    if name in wanted and member.isfile() and (source := members.extractfile(member)):
                        with replacing(os.path.join(self._root, name)) as file:
                            shutil.copyfileobj(source, file)
                        wanted.remove(name)
        except (tarfile.TarError, EOFError, zlib.error) as error:
            raise FormatError(f"{archive} is truncated or damaged; delete it to download it again: {error}") from None
        if wanted:
            raise FormatError(f"{archive} does not hold {', '.join(sorted(wanted))}")

    def _rows(self, path: str) -> NDArray[np.uint8]:
        data, width = np.frombuffer(read_bytes(path), np.uint8), len(self._classes) + 3 * 32 * 32
        if data.size % width or not data.size:
            raise damaged(path, data.size - data.size % width, f"truncated: a CIFAR row has {width} bytes")
        rows = data.reshape(-1, width)
        wrong = np.flatnonzero((rows[:, : len(self._classes)] >= self._classes).any(axis=1))
        if wrong.size:
            raise damaged(path, int(wrong[0]) * width, "a label is out of range: the file is damaged or is not CIFAR's")
        return rows


class CIFAR100(CIFAR10):
    """As CIFAR10, with 20 classes or, with `fine_label`, 100."""

    _namespace = "cifar100"
    _archive = "cifar-100-binary.tar.gz", "a0bb982c76b83111308126cc779a992fa506b90b"
    _folder = "cifar-100-binary"
    _train_files, _test_files = ("train.bin",), ("test.bin",)
    _classes = (20, 100)

    def __init__(
        self, root: PathLike | None = None, fine_label: bool = False, train: bool = True, transform: Transform = None
    ) -> None:
        self._label_column = int(bool(fine_label))
        super().__init__(root, train, transform)


class ImageRecordDataset(RecordFileDataset):
    """The images and labels of a .rec file with an .idx beside it. `flag` is 1 for RGB and 0 for grey."""

    def __init__(self, filename: PathLike, flag: int = 1, transform: Transform = None) -> None:
        super().__init__(filename)
        self._flag, self._transform = flag, transform
        opencv()  # once, and not again in every worker

    def _images(self, indices: Sequence[Any], labels: list[Any]) -> Iterator[Image]:
        """Adds to `labels` as it goes."""
        for index in indices:
            record = RecordFileDataset.__getitem__(self, index)
            try:
                header, data = unpack(record)
                image = codec.decode(data, self._flag)
            except FormatError as error:
                key = self._record.keys[index]
                raise damaged(self.filename, self._record.idx[key], f"record {key}: {error}") from None
            labels.append(header.label)
            yield image

    def __getitem__(self, idx: Any) -> Any:
        labels: list[Any] = []
        (image,) = self._images([idx], labels)
        return _sample(to_array(image), labels[0], self._transform)

    def _table(self) -> Table | None:
        def read(indices: Sequence[Any]) -> tuple[Column, ...]:
            labels: list[Any] = []
            return self._images(indices, labels), labels

        return Table(read, images_first=True) if self._transform is None else None


class ImageFolderDataset(Dataset):
    """The JPEG and PNG files in `root`, which has a folder for each class. `flag` is 1 for RGB and 0 for grey.

    `synsets` lists the folders' names in sorted order, a label being a position there. `items` lists (path, label).
    """

    def __init__(self, root: PathLike, flag: int = 1, transform: Transform = None) -> None:
        self._root, self._flag, self._transform = os.path.expanduser(root), flag, transform
        self._exts = [".jpg", ".jpeg", ".png"]
        self._list_images(self._root)
        opencv()

    def _list_images(self, root: str) -> None:
        self.synsets: list[str] = []
        self.items: list[tuple[str, int]] = []
        ignored = []
        for name in sorted(os.listdir(root)):
            folder = os.path.join(root, name)
            if not os.path.isdir(folder):
                ignored.append(folder)
                continue
            for file in sorted(os.listdir(folder)):
                path = os.path.join(folder, file)
                # macOS leaves a "._" file of metadata beside each one that it copies.
                if os.path.splitext(file)[1].lower() in self._exts and not file.startswith("._"):
                    self.items.append((path, len(self.synsets)))
                else:
                    ignored.append(path)
            self.synsets.append(name)
        if ignored:
            wanted = f"a {', '.join(self._exts)} file in a class's folder"
            warnings.warn(f"ignoring {len(ignored)} entries, such as {ignored[0]}: an image is {wanted}", stacklevel=3)

    def __getitem__(self, idx: Any) -> Any:
        path, label = self.items[idx]
        return _sample(to_array(codec.read(path, self._flag)), label, self._transform)

    def __len__(self) -> int:
        return len(self.items)

    def _table(self) -> Table | None:
        def read(indices: Sequence[Any]) -> tuple[Column, ...]:
            items = [self.items[index] for index in indices]
            return (codec.read(path, self._flag) for path, _ in items), [label for _, label in items]

        return Table(read, images_first=True) if self._transform is None else None
