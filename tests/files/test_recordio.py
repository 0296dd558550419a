import gc
import json
import os
import pickle
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import recordio
from engine._formats.records import RecordReader
from engine._runtime.errors import MXNetError
from engine.recordio import MXIndexedRecordIO, MXRecordIO

MARKER = bytes.fromhex("0a23d7ce")


def write(folder, records):
    paths = folder / "data.idx", folder / "data.rec"
    with MXIndexedRecordIO(*paths, "w") as writer:
        for key, record in enumerate(records):
            writer.write_idx(key, record)
    return paths


def numbered(count):
    return [b"%05d" % i * (1 + i % 50) for i in range(count)]


def run(code, *arguments):
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["images", "faces", "magic"])
def test_golden_files_read_as_expected_and_are_written_back_identically(name, golden, tmp_path):
    stem = golden / "mxnet-1.9.1" / name
    rows, expected = json.loads(stem.with_suffix(".expected.json").read_text()), np.load(f"{stem}.expected.npz")
    reader = MXIndexedRecordIO(f"{stem}.idx", f"{stem}.rec", "r")
    writer = MXIndexedRecordIO(tmp_path / "copy.idx", tmp_path / "copy.rec", "w")
    assert list(reader.idx.items()) == [(row["key"], row["offset"]) for row in rows]
    assert list(RecordReader(f"{stem}.rec").offsets()) == [row["offset"] for row in rows]
    for row, record in zip(rows, list(reader), strict=True):
        assert reader.read_idx(row["key"]) == record
        payload = record
        if "label" in row:
            header, payload = recordio.unpack(record)
            assert np.asarray(header.label).tolist() == row["label"]
            assert (header.flag, header.id, header.id2) == (row["flag"], row["id"], row["id2"])
            record = recordio.pack((0, row["label"], row["id"], row["id2"]), payload)
        assert payload == expected[f"payload:{row['key']}"].tobytes()
        writer.write_idx(row["key"], record)
    for suffix in (".rec", ".idx"):
        assert (tmp_path / f"copy{suffix}").read_bytes() == stem.with_suffix(suffix).read_bytes()


pieces = st.one_of(st.just(MARKER), st.binary(max_size=9), st.sampled_from([bytes(4085), bytes(65530)]))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(pieces, max_size=6).map(b"".join), max_size=6))
def test_any_records_come_back(tmp_path_factory, records):
    reader = MXIndexedRecordIO(*write(tmp_path_factory.mktemp("records"), records), "r")
    assert list(reader) == records and reader.read() is None
    assert [reader.read_idx(key) for key in reversed(reader.keys)] == records[::-1]
    assert list(RecordReader(reader.uri).offsets()) == list(reader.idx.values())


@pytest.mark.parametrize("edge", [4096, 65536])
def test_a_file_may_end_anywhere_near_the_end_of_a_read(edge, tmp_path):
    records = [b"a", bytes(edge - 28), b"bcdef", MARKER + b"g"]
    index, path = write(tmp_path, records)
    starts = [*MXIndexedRecordIO(index, path, "r").idx.values(), path.stat().st_size]
    for size in reversed(range(edge - 16, starts[-1])):
        os.truncate(path, size)
        reader, whole = RecordReader(path), sum(end <= size for end in starts[1:])
        for read in (reader.read_next, reader.read_at):
            assert [read(start)[0] for start in starts[:whole]] == records[:whole]
        with pytest.raises(MXNetError, match="truncated"):
            reader.read_at(starts[whole])


def test_a_reader_follows_a_file_that_grows_or_shrinks(tmp_path):
    with MXRecordIO(tmp_path / "data.rec", "w") as writer:
        reader = RecordReader(writer.uri)
        for record in (b"a" * 5000, b"b" * 5000):
            offset = writer.tell()
            writer.write(record)
            assert reader.read_at(offset) == (record, writer.tell())
    os.truncate(writer.uri, 9900)
    with pytest.raises(MXNetError, match=r"offset 5008: .*truncated"):
        reader.read_at(offset)


def test_a_cut_file_gives_its_whole_records_and_then_says_where_it_ends(tmp_path):
    records = [b"first", b"abcd" + MARKER + b"tail!", b"", b"x" * 9]
    index, path = write(tmp_path, records)
    ends = [*list(MXIndexedRecordIO(index, path, "r").idx.values())[1:], path.stat().st_size]
    for size in reversed(range(1, ends[-1])):
        os.truncate(path, size)
        reader, whole = MXIndexedRecordIO(index, path, "r"), sum(end <= size for end in ends)
        assert [reader.read() for _ in range(whole)] == records[:whole]
        if size not in ends:
            with pytest.raises(MXNetError, match=r"data\.rec, offset \d+: truncated"):
                reader.read()
        with pytest.raises(MXNetError, match="truncated"):
            reader.read_idx(whole)


def test_damaged_files_raise_without_allocating_what_they_claim(golden, mutations, tmp_path):
    path, refused = tmp_path / "damaged.rec", 0
    tracemalloc.start()
    try:
        for data in mutations((golden / "mxnet-1.9.1/magic.rec").read_bytes(), 400):
            path.write_bytes(data)
            try:
                assert len(list(MXRecordIO(path, "r"))) == len(list(RecordReader(path).offsets()))
            except MXNetError as error:
                assert "damaged.rec, offset" in str(error)
                refused += 1
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()
    assert refused > 400


def test_streaming_keeps_memory_flat(tmp_path):
    reader = MXRecordIO(write(tmp_path, [bytes(10_000)] * 2000)[1], "r")
    tracemalloc.start()
    total, peak = sum(map(len, reader)), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 20_000_000 and peak < 500_000


def test_offsets_pass_four_gigabytes(tmp_path):
    index, path = write(tmp_path, [b"far"])
    framed = path.read_bytes()
    with open(path, "wb") as sparse:
        sparse.seek(5 * 2**30)
        sparse.write(framed * 2)
    index.write_text(f"0\t{5 * 2**30}\n")
    reader = MXIndexedRecordIO(index, path, "r")
    assert [reader.read_idx(0), *reader] == [b"far", b"far"]


def test_threads_share_a_writer_and_a_reader(tmp_path):
    records, paths = numbered(1500), (tmp_path / "data.idx", tmp_path / "data.rec")
    with ThreadPoolExecutor(4) as pool:
        with MXIndexedRecordIO(*paths, "w") as writer:
            list(pool.map(writer.write_idx, range(1500), records))
        reader = MXIndexedRecordIO(*paths, "r")
        assert sorted(record for share in pool.map(list, [reader] * 4) for record in share) == records
        assert list(pool.map(reader.read_idx, range(1500))) == records


def test_a_seek_holds_for_its_thread(tmp_path):
    reader = MXIndexedRecordIO(*write(tmp_path, numbered(9)), "r")
    reader.seek(3)
    other = threading.Thread(target=reader.read_idx, args=(7,))
    other.start()
    other.join()
    assert [reader.read(), reader.read()] == numbered(9)[3:5]


def test_a_forked_child_reads_on_its_own_and_cannot_write(tmp_path):
    code = """if True:
        import os, sys, threading
        from engine.recordio import MXIndexedRecordIO, MXRecordIO, MXNetError
        reader, writer = MXIndexedRecordIO(*sys.argv[1:3], "r"), MXRecordIO(sys.argv[3], "w")
        writer.write(b"once")
        assert reader.read() == b"a"
        holder = threading.Thread(target=reader._lock.acquire)  # as if the fork came in the middle of a read
        position = reader.tell()
        holder.start(), holder.join()
        if os.fork() == 0:
            assert (reader.read(), reader.read_idx(2)) == (b"b", b"c")
            for misuse in (lambda: writer.write(b"twice"), writer.reset):
                try:
                    misuse()
                except MXNetError:
                    continue
                sys.exit("the child wrote")
            sys.exit()
        assert os.wait()[1] == 0 and reader.tell() == position
    """
    run(code, *write(tmp_path, [b"a", b"b", b"c"]), tmp_path / "out.rec")
    assert list(MXRecordIO(tmp_path / "out.rec", "r")) == [b"once"]  # and it was never closed


def test_pickling_copies_a_reader_and_refuses_a_writer(tmp_path, monkeypatch):
    write(tmp_path, [b"a", b"b"])
    monkeypatch.chdir(tmp_path)
    reader = MXIndexedRecordIO("data.idx", "data.rec", "r")
    reader.read()
    monkeypatch.chdir("/")
    copy = pickle.loads(pickle.dumps(reader))
    assert (copy.read(), copy.read_idx(0), reader.read()) == (b"b", b"a", b"b")
    reader.close()
    assert not pickle.loads(pickle.dumps(reader)).is_open
    with pytest.raises(TypeError, match="open writer"):
        pickle.dumps(MXRecordIO(tmp_path / "out.rec", "w"))


def test_a_write_that_runs_out_of_space_leaves_whole_records(tmp_path):
    code = """if True:
        import resource, sys
        from engine.recordio import MXIndexedRecordIO
        writer = MXIndexedRecordIO(*sys.argv[1:], "w")
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        writer.write_idx(0, b"fits")
        for key, record in [(1, bytes(200)), (10**120, b"long key")]:
            try:
                writer.write_idx(key, record)
            except OSError:
                continue
            sys.exit("no error")
        writer.write_idx(2, b"too")
    """
    paths = tmp_path / "data.idx", tmp_path / "data.rec"
    run(code, *paths)
    reader = MXIndexedRecordIO(*paths, "r")
    assert (list(reader), reader.keys) == ([b"fits", b"too"], [0, 2])


def test_misuse_is_explained_and_no_descriptor_is_left(tmp_path):
    descriptors = len(os.listdir("/proc/self/fd"))
    with MXIndexedRecordIO(*write(tmp_path, [b"a"]), "r") as reader:
        with pytest.raises(KeyError, match=r"data\.idx has no key 5"):
            reader.read_idx(5)
        with pytest.raises(MXNetError, match="opened with flag 'r'"):
            reader.write(b"x")
    with pytest.raises(MXNetError, match="closed"):
        reader.read()
    os.truncate(reader.idx_path, 0)
    with pytest.raises(MXNetError, match=r"data\.idx is empty"):
        MXIndexedRecordIO(reader.idx_path, reader.uri, "r")
    for kind in (MXNetError, FileNotFoundError):
        with pytest.raises(kind, match=r"absent\.rec"):
            MXRecordIO(tmp_path / "absent.rec", "r")
    with pytest.raises(ValueError, match="'a'"):
        MXRecordIO(tmp_path / "data.rec", "a")
    with pytest.raises(ValueError, match="tab"), MXIndexedRecordIO(tmp_path / "i", tmp_path / "r", "w", str) as writer:
        writer.write_idx("a\tb", b"")
    gc.collect()
    assert len(os.listdir("/proc/self/fd")) <= descriptors


def test_headers_are_checked():
    with pytest.raises(MXNetError, match="too short"):
        recordio.unpack(b"short")
    with pytest.raises(MXNetError, match="3 labels"):
        recordio.unpack(recordio.pack((0, [1, 2, 3], 0, 0), b"")[:-1])
    with pytest.raises(ValueError, match="-1"):
        recordio.pack((0, 1.0, -1, 0), b"")


def test_images_are_packed_in_bgr(golden):
    stem = golden / "mxnet-1.9.1/images"
    header, image = recordio.unpack_img(MXRecordIO(f"{stem}.rec", "r").read())
    np.testing.assert_array_equal(image[:, :, ::-1], np.load(f"{stem}.expected.npz")["rgb:0"])
    np.testing.assert_array_equal(recordio.unpack_img(recordio.pack_img(header, image, img_fmt=".PNG"))[1], image)
    assert recordio.unpack_img(recordio.pack_img(header, image), iscolor=0)[1].shape == image.shape[:2]
