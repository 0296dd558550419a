"""The text files beside a data set: record indexes (.idx), image lists (.lst) and numeric CSV."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine._formats.files import FormatError, PathLike, file_errors, local_path

_CSV_VALUES_PER_BLOCK = 1 << 16


def _lines(path: str, padding: str = "") -> Iterator[tuple[int, str]]:
    """The lines that hold more than white space and `padding`, with their numbers."""
    blank = " \t\n" + padding
    with file_errors(path), open(path, encoding="utf-8-sig") as file:
        try:
            for number, line in enumerate(file, 1):
                if line := line.rstrip(blank):
                    yield number, line
        except UnicodeDecodeError as error:
            raise FormatError(f"{path} is not UTF-8 text ({error.reason}): save it as UTF-8") from None


def _bad_line(path: str, number: int, line: str, expected: str) -> FormatError:
    hint = "; if this is a header, remove it" if number == 1 else ""
    return FormatError(f"{path}, line {number}: expected {expected}, found {line[:80]!r}{hint}")


def read_index(uri: PathLike, key_type: Callable[[str], Any] = int) -> tuple[list[Any], list[int]]:
    """The keys of an .idx file and their records' byte offsets, in the file's order."""
    path, keys, offsets = local_path(uri), [], []
    for number, line in _lines(path):
        try:
            key, text = line.split("\t")
            offset = int(text)
            keys.append(key_type(key))
        except ValueError:
            raise _bad_line(path, number, line, "a key, a tab and a byte offset") from None
        if offset % 4 or not 0 <= offset < 1 << 62:
            raise _bad_line(path, number, line, "a record's offset, which is a multiple of 4 within a file")
        offsets.append(offset)
    return keys, offsets


class ListedImage(NamedTuple):
    key: int
    labels: tuple[float, ...]
    path: str


def read_image_list(uri: PathLike) -> Iterator[ListedImage]:
    """The rows of a .lst file: a number, one or more labels and a path, between tabs."""
    path, seen = local_path(uri), set()
    for number, line in _lines(path):
        try:
            key, label, *more_labels, image_path = line.split("\t")
            row = ListedImage(int(key), tuple(map(float, [label, *more_labels])), image_path.strip())
        except ValueError:
            raise _bad_line(path, number, line, "a whole number, labels and a path, separated by tabs") from None
        if row.key in seen:
            raise _bad_line(path, number, line, "an image number that no earlier line has")
        seen.add(row.key)
        yield row


def read_csv(uri: PathLike, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Iterator[NDArray[Any]]:
    """The rows of a numeric CSV file, a block at a time; each block has shape (rows, *shape)."""
    path, width = local_path(uri), math.prod(shape)

    def parse(rows: list[tuple[int, str]]) -> NDArray[Any] | None:
        try:
            block = np.loadtxt([line for _, line in rows], dtype, comments=None, delimiter=",", quotechar='"', ndmin=2)
        except ValueError:
            return None
        return block if block.shape == (len(rows), width) else None

    lines = _lines(path, padding=",")
    while rows := list(itertools.islice(lines, _CSV_VALUES_PER_BLOCK // width + 1)):
        block = parse(rows)
        if block is None:
            number, line = next(row for row in rows if parse([row]) is None)
            raise _bad_line(path, number, line, f"{width} {dtype} values (shape {shape}) separated by commas")
        yield block.reshape(-1, *shape)
