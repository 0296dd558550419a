import gzip
import struct

import numpy as np
import pytest

from engine._formats import tables
from engine._formats.idx import read_idx
from engine._runtime.errors import MXNetError

READERS = {
    "idx": (tables.read_index, "0\t0\n7\t12\n", ([0, 7], [0, 12])),
    "lst": (
        lambda path: list(tables.read_image_list(path)),
        "3\t1.0\ta b/é.jpg\n4\t2\t-0.5\tc.png\n",
        [(3, (1,), "a b/é.jpg"), (4, (2, -0.5), "c.png")],
    ),
    "csv": (
        lambda path: [row.tolist() for block in tables.read_csv(path, (2,), np.dtype("f4")) for row in block],
        '1,2.5\n"-3", 4e1\n',
        [[1, 2.5], [-3, 40]],
    ),
}
HABITS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \t\n\n"),
    "trailing space": lambda text: text.replace("\n", " \t\n"),
    "no last newline": str.rstrip,
}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("kind", READERS)
def test_files_as_people_save_them(kind, habit, tmp_path):
    read, text, expected = READERS[kind]
    (tmp_path / "file").write_bytes(HABITS[habit](text).encode())
    assert read(tmp_path / "file") == expected


@pytest.mark.parametrize("kind", READERS)
def test_the_cause_is_named(kind, tmp_path):
    (read, text, _), path = READERS[kind], tmp_path / "file"
    for data, message in [
        (f"id\tname\n{text}".encode(), "file, line 1: .*header"),
        (f"{text}\n9;8\n".encode(), "file, line 4: expected .* found '9;8'"),
        (text.encode("utf-16"), "file is not UTF-8"),
    ]:
        path.write_bytes(data)
        with pytest.raises(MXNetError, match=message):
            read(path)


@pytest.mark.parametrize(
    ("kind", "bad"),
    [("csv", '1,"2'), ("csv", "1,2,3"), ("csv", "1"), ("lst", "0\t1\ta")]
    + [("idx", line) for line in ["1\t6", "1\t-4", f"1\t{2**62}", f"1\t{2**64}", "1\t6.5", "a\t4", "1\t4\t8", "4"]],
)
def test_a_bad_line_far_into_a_file_is_found(kind, bad, tmp_path):
    row = {"csv": "{0},{0}", "idx": "{0}\t{0}00", "lst": "{0}\t1\ta"}[kind]
    lines = [row.format(number) if number % 7 < 6 else "" for number in range(20_000)]
    lines[15_000] = bad
    (tmp_path / "file").write_text("\n".join(lines))
    with pytest.raises(MXNetError, match="file, line 15001: expected"):
        READERS[kind][0](tmp_path / "file")


def test_an_index_keeps_any_keys(tmp_path):
    (tmp_path / "file").write_text(f'"a #é, b\t0\n 007 \t4\n{10**30}\t8\n', encoding="utf-8")
    assert tables.read_index(tmp_path / "file", str) == (['"a #é, b', " 007 ", str(10**30)], [0, 4, 8])


IDX = struct.pack(">4I", 0x0B03, 2, 3, 1) + np.arange(-2, 4).astype(">i2").tobytes()


@pytest.mark.parametrize("data", [IDX, gzip.compress(IDX)], ids=["plain", "gzip"])
def test_idx(data, tmp_path):
    (tmp_path / "file").write_bytes(data)
    array = read_idx(tmp_path / "file")
    np.testing.assert_array_equal(array, np.arange(-2, 4, dtype=np.int16).reshape(2, 3, 1), strict=True)
    (tmp_path / "file").write_bytes(data[:-1])
    with pytest.raises(MXNetError, match=r"file, offset \d+"):
        read_idx(tmp_path / "file")


@pytest.mark.parametrize(
    ("read", "good"),
    [
        *((read, text.encode()) for read, text, _ in READERS.values()),
        (read_idx, IDX),
        (read_idx, gzip.compress(IDX, mtime=0)),
    ],
    ids=[*READERS, "plain idx", "gzip idx"],
)
def test_damaged_files_read_or_are_named(read, good, mutations, tmp_path):
    refused = 0
    for data in mutations(good, 200):
        (tmp_path / "damaged").write_bytes(data)
        try:
            read(tmp_path / "damaged")
        except MXNetError as error:
            assert str(tmp_path / "damaged") in str(error)
            refused += 1
    assert refused > 100
