"""The text files beside a data set: record indexes (.idx), image lists (.lst) and numeric CSV."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from engine._formats.files import FormatError, PathLike, file_errors, local_path

T = TypeVar("T")

_PAGE_CHARACTERS = 1 << 16
_INDEX_ROW = np.dtype([("key", object), ("offset", np.int64)])


def _pages(path: str, padding: str = "") -> Iterator[tuple[int, list[str]]]:
    """Runs of lines that end in neither white space nor `padding`, each with the number of its first."""
    number, blank = 1, " \t\n" + padding
    with file_errors(path), open(path, encoding="utf-8-sig") as file:
        try:
            while lines := file.readlines(_PAGE_CHARACTERS):
                yield number, [line.rstrip(blank) for line in lines]
                number += len(lines)
        except UnicodeDecodeError as error:
            raise FormatError(f"{path} is not UTF-8 text ({error.reason}): save it as UTF-8") from None


def _numbered(first: int, lines: list[str]) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(lines, first) if line)


def _parsed(path: str, parse: Callable[[list[str]], T], expected: str, padding: str = "") -> Iterator[T]:
    """What `parse` makes of each run of lines that are not blank. It raises ValueError if any is wrong."""
    for first, lines in _pages(path, padding):
        try:
            if rows := list(filter(None, lines)):
                yield parse(rows)
        except ValueError:
            for number, line in _numbered(first, lines):
                try:
                    parse([line, line])  # twice, since a quote left open is wrong only if a line follows
                except ValueError:
                    raise _bad_line(path, number, line, expected) from None
            raise


def _bad_line(path: str, number: int, line: str, expected: str) -> FormatError:
    hint = "; if this is a header, remove it" if number == 1 else ""
    return FormatError(f"{path}, line {number}: expected {expected}, found {line[:80]!r}{hint}")


def read_index(uri: PathLike, key_type: Callable[[str], Any] = int) -> tuple[list[Any], list[int]]:
    """The keys of an .idx file and their records' byte offsets, in the file's order."""

    def parse(lines: list[str]) -> tuple[list[Any], list[int]]:
        rows = np.loadtxt(lines, _INDEX_ROW, comments=None, delimiter="\t", ndmin=1)
        if (rows["offset"] & (-1 << 62 | 3)).any():
            raise ValueError
        return list(map(key_type, rows["key"].tolist())), rows["offset"].tolist()

    keys, offsets = [], []
    for page in _parsed(local_path(uri), parse, "a key, a tab and a byte offset, which is a multiple of 4 in a file"):
        keys += page[0]
        offsets += page[1]
    return keys, offsets


class ListedImage(NamedTuple):
    key: int
    labels: tuple[float, ...]
    path: str


def read_image_list(uri: PathLike) -> Iterator[ListedImage]:
    """The rows of a .lst file: a number, one or more labels and a path, between tabs."""
    path, seen = local_path(uri), set()
    for number, line in (row for page in _pages(path) for row in _numbered(*page)):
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
    width = math.prod(shape)

    def parse(lines: list[str]) -> NDArray[Any]:
        block = np.loadtxt(lines, dtype, comments=None, delimiter=",", quotechar='"', ndmin=2)
        if block.shape != (len(lines), width):
            raise ValueError
        return block.reshape(-1, *shape)

    return _parsed(local_path(uri), parse, f"{width} {dtype} values (shape {shape}) separated by commas", padding=",")
