"""Epochs of a DataLoader. Every library keeps its workers from one epoch to the next."""

from __future__ import annotations

import atexit
import io
import os
import shutil
import struct
import tempfile
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.harness import Work, row

BATCH, WORKERS = 64, 2


def epoch(library: str, dataset: Any, expected: Any) -> Work:
    """`expected(label)` is the sample that has that label. The last batch is compared, and all labels are counted."""
    if library == "torch":
        data = import_module("torch.utils.data")
        loader = data.DataLoader(dataset, BATCH, shuffle=True, num_workers=WORKERS, persistent_workers=True)
    else:
        loader = import_module(library).gluon.data.DataLoader(dataset, BATCH, shuffle=True, num_workers=WORKERS)

    def to_numpy(array: Any) -> Any:
        return array.numpy() if library == "torch" else array.asnumpy()

    def work() -> Any:
        seen = []
        for samples, labels in loader:
            if library != "torch":
                samples.wait_to_read()
            seen.append(to_numpy(labels).astype(int))
        return samples, seen

    def check(result: Any) -> bool:
        samples, seen = result
        complete = np.array_equal(np.sort(np.concatenate(seen)), np.arange(len(dataset)))
        return complete and np.array_equal(to_numpy(samples), [expected(label) for label in seen[-1]])

    return work, 1, check


@row("Shuffled epoch over 20,000 x 784 arrays, 2 workers", peer="mxnet", reach=5, goal=15, others=("torch",))
def array_epoch(library: str) -> Work:
    samples, labels = np.random.default_rng(0).random((20_000, 784), dtype="float32"), np.arange(20_000)
    module = import_module(library)
    if library == "torch":
        dataset = module.utils.data.TensorDataset(module.from_numpy(samples), module.from_numpy(labels))
    else:
        dataset = module.gluon.data.ArrayDataset(samples, labels)
    return epoch(library, dataset, samples.__getitem__)


class PillowRecords:
    def __init__(self, path: str, extents: list[tuple[int, int]]) -> None:
        self.descriptor, self.extents = os.open(path, os.O_RDONLY), extents
        self.open = import_module("PIL.Image").open

    def __len__(self) -> int:
        return len(self.extents)

    def __getitem__(self, index: int) -> Any:
        record = os.pread(self.descriptor, *self.extents[index])
        return np.array(self.open(io.BytesIO(record[24:]))), struct.unpack_from("<f", record, 4)[0]


@row("Epoch over 4,000 JPEG records, 112x112, 2 workers", peer="torch", reach=2, goal=3.5)
def jpeg_epoch(library: str) -> Work:
    pillow, rng, jpegs = import_module("PIL.Image"), np.random.default_rng(0), []
    for _ in range(100):  # smooth, like photographs
        image = pillow.fromarray(rng.integers(0, 256, (7, 7, 3), dtype="uint8")).resize((112, 112), pillow.BICUBIC)
        image.save(file := io.BytesIO(), "JPEG", quality=95)
        jpegs.append(file.getvalue())
    folder, extents = tempfile.mkdtemp(), []
    atexit.register(shutil.rmtree, folder)
    with open(f"{folder}/images.rec", "wb") as records, open(f"{folder}/images.idx", "w") as index:
        for key in range(4_000):
            record = struct.pack("<IfQQ", 0, key, key, 0) + jpegs[key % len(jpegs)]
            print(key, records.tell(), sep="\t", file=index)
            extents.append((len(record), records.tell() + 8))
            records.write(struct.pack("<II", 0xCED7230A, len(record)) + record + bytes(-len(record) % 4))
    if library == "torch":
        dataset: Any = PillowRecords(records.name, extents)
    else:
        dataset = import_module(library).gluon.data.vision.ImageRecordDataset(records.name)
    return epoch(library, dataset, lambda label: np.array(pillow.open(io.BytesIO(jpegs[label % len(jpegs)]))))
