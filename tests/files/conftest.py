from pathlib import Path

import numpy as np
import pytest

from engine import recordio


@pytest.fixture
def golden():
    return Path(__file__).parents[1] / "golden"


@pytest.fixture
def mutations():
    """Seeded damage to a file's bytes: every truncation, then overwritten, inserted and deleted runs."""

    def mutate(data, count):
        rng = np.random.default_rng(len(data))
        yield from (data[:size] for size in range(0, len(data), 1 + len(data) // 400))
        for _ in range(count):
            start, length = rng.integers(len(data)), rng.choice([1, 1, 2, 4, 8])
            run = [rng.bytes(length), b"\xff" * length, bytes(length), b"\x7f" * length, b""][rng.integers(5)]
            yield data[:start] + run + data[start + (length if rng.random() < 0.9 else 0) :]

    return mutate


@pytest.fixture
def write_images(tmp_path):
    """Writes RGB images losslessly, labelled by position, and returns the options that name the files."""

    def write(images, label=float):
        paths = {"path_imgidx": tmp_path / "images.idx", "path_imgrec": tmp_path / "images.rec"}
        with recordio.MXIndexedRecordIO(*paths.values(), "w") as writer:
            for key, image in enumerate(images):
                writer.write_idx(key, recordio.pack_img((0, label(key), key, 0), image[:, :, ::-1], 1, ".png"))
        return paths

    return write
