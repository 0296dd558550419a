import io
import os
import stat
import struct
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_strategies

from engine._formats import params
from engine._runtime.errors import MXNetError

GOLDEN = Path(__file__).parents[1] / "golden"
ARRAY_FILES = sorted(
    path for path in GOLDEN.glob("*/*") if path.suffix in (".params", ".npy") or path.name == "np_dict.npz"
)


def load(path):
    return params.load(path, np.asarray)


def save(path, arrays, names=(), **options):
    params.save(path, arrays, names, np.asarray, **options)


def fingerprint(array):
    return array.dtype.str, array.shape, array.tobytes()


def file_of(*arrays):
    return struct.pack("<QQQ", 0x112, 0, len(arrays)) + b"".join(arrays) + bytes(8)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def zipped(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), data, compression)
    return buffer.getvalue()


SPARSE_PARTS = {"data": [1.0, 2.0], "indptr": [0, 1, 2, 2], "indices": [1, 0], "shape": [3, 2], "format": b"csr"}
SPARSE_NPZ = zipped({f"a/{part}": npy(values) for part, values in SPARSE_PARTS.items()}, zipfile.ZIP_DEFLATED)


@pytest.mark.parametrize("path", ARRAY_FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_golden_files_read_as_expected(path):
    stem, _, epoch = path.name.split(".")[0].partition("-")
    expected, loaded = dict(np.load(path.with_name(f"{stem}.expected.npz"))), load(path)
    if not isinstance(loaded, dict):
        loaded = {str(i): array for i, array in enumerate(loaded)} if isinstance(loaded, list) else {"value": loaded}
    if not stem.startswith(("nd_", "np_")):
        prefix = f"epoch{int(epoch)}:" if stem == "module" else "param:"
        expected = {key.removeprefix(prefix): value for key, value in expected.items() if key.startswith(prefix)}
        expected.pop("output", None)
    if stem != "module" and (epoch or "prefixed" in path.name):  # these name the same values by layer prefixes
        assert sorted(map(fingerprint, loaded.values())) == sorted(map(fingerprint, expected.values()))
    else:
        assert {key: fingerprint(loaded[key]) for key in loaded} == {
            key: fingerprint(expected[key]) for key in expected
        }


@pytest.mark.parametrize("name", ["nd_list", "nd_dict", "np_shapes", "convnet-0000"])
def test_we_write_the_bytes_that_mxnet_does(name, tmp_path):
    original = GOLDEN / f"mxnet-1.9.1/{name}.params"
    loaded = load(original)
    arrays, names = (list(loaded.values()), list(loaded)) if isinstance(loaded, dict) else (loaded, [])
    save(tmp_path / "copy", arrays, names, numpy_shapes=name == "np_shapes")
    assert (tmp_path / "copy").read_bytes() == original.read_bytes()


any_array = numpy_strategies.arrays(
    st.sampled_from(["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]),
    numpy_strategies.array_shapes(min_dims=0, min_side=0, max_side=3),
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.dictionaries(st.text(max_size=5), any_array, min_size=1, max_size=4))
def test_any_arrays_come_back(tmp_path_factory, named):
    path = tmp_path_factory.mktemp("params") / "file"
    save(path, [array.T for array in named.values()], list(named))
    assert [(name, fingerprint(array.T)) for name, array in load(path).items()] == [
        (name, fingerprint(array)) for name, array in named.items()
    ]


def test_older_versions_and_bfloat16():
    values = struct.pack("<iii", 2, 3, 0) + np.float32([1, -2]).tobytes()  # saved from gpu(3)
    oldest = struct.pack("<3I", 2, 1, 2) + values
    version_1 = struct.pack("<IIqq", 0xF993FAC8, 2, 1, 2) + values
    bfloat16 = struct.pack("<IiiqqiiiHH", 0xF993FAC9, 0, 2, 1, 2, 1, 0, 12, 0x3F80, 0xC000)
    shapeless = struct.pack("<Iii", 0xF993FAC9, -1, 0)
    loaded = params.load_buffer(file_of(shapeless, oldest, version_1, bfloat16), np.asarray)
    assert list(map(fingerprint, loaded)) == list(map(fingerprint, [np.float32([])] + [np.float32([[1, -2]])] * 3))


def test_npz_in_any_layout():
    array = np.arange(6).reshape(2, 3)
    members = {"fortran": npy(np.asfortranarray(array)), "big/endian": npy(array.astype(">i8"))}
    loaded = params.load_buffer(zipped(members, zipfile.ZIP_DEFLATED), np.asarray)
    assert list(loaded) == list(members)
    assert all(fingerprint(each) == fingerprint(array) and each.flags.c_contiguous for each in loaded.values())
    assert params.load_buffer(SPARSE_NPZ, np.ndarray.tolist) == {"a": [[0, 1], [2, 0], [0, 0]]}


def test_nothing_is_unpickled():
    for data in (npy(np.array([{}])), zipped({"a": npy(np.array([{}]))})):
        with pytest.raises(MXNetError, match="nothing is unpickled"):
            params.load_buffer(data, np.asarray)


def test_lengths_are_checked_before_allocating():
    huge_npy = npy(np.zeros(1)).replace(b"(1,), }" + b" " * 9, b"(1000000000,), }")
    huge_dense = file_of(struct.pack("<Iiiqiii", 0xF993FAC9, 0, 1, 10**9, 1, 0, 0))
    huge_sparse = file_of(struct.pack("<Iiiqiqiiiiiq", 0xF993FAC9, 1, 1, 0, 1, 2**50, 1, 0, 0, 6, 1, 0))
    for data in (huge_npy, zipped({"a": huge_npy}), huge_dense):
        with pytest.raises(MXNetError, match=r"offset \d+: .*shape \(1000000000,\).* needs"):
            params.load_buffer(data, np.asarray)
    with pytest.raises(MXNetError, match="over half of the memory"):
        params.load_buffer(huge_sparse, np.asarray)


@pytest.mark.parametrize(
    "name",
    [
        "1.9.1/nd_dict.params",
        "1.9.1/nd_sparse.params",
        "1.9.1/np_shapes.params",
        "2.0.0b1/np_single.npy",
        "2.0.0b1/mlp-0000.params",
        "",
    ],
)
def test_damaged_files_load_or_name_the_place(name, mutations):
    good, refused = (GOLDEN / f"mxnet-{name}").read_bytes() if name else SPARSE_NPZ, 0
    for data in mutations(good, 500):
        try:
            params.load_buffer(data, np.asarray)
        except MXNetError as error:
            assert str(error).startswith("the buffer, ") and " offset " in str(error)
            refused += 1
        else:
            assert not (len(data) < len(good) and good.startswith(data)), "a truncated file loaded"
    assert refused > 250


def test_big_arrays_are_not_copied(tmp_path):
    array = np.ones(2**23, np.uint8)
    np.savez(tmp_path / "big.npz", array)
    tracemalloc.start()
    try:
        save(tmp_path / "big", [array])
        assert tracemalloc.get_traced_memory()[1] < 0.1 * array.nbytes
        for name in ("big", "big.npz"):
            load(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 1.4 * array.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_save_changes_nothing(failure, tmp_path):
    def view(array):
        if array is None:
            raise failure
        return array

    save(tmp_path / "net", [np.ones(2)])
    for name in ("net", "new"):
        with pytest.raises(type(failure)):
            params.save(tmp_path / name, [np.zeros(10**5), None], [], view)
    assert os.listdir(tmp_path) == ["net"] and load(tmp_path / "net")[0].tolist() == [1, 1]


def test_a_save_respects_links_modes_and_pipes(tmp_path):
    target, link, pipe = tmp_path / "target", tmp_path / "link", tmp_path / "pipe"
    link.symlink_to("target")
    save(link, [np.ones(1)])
    (tmp_path / "plain").touch()
    assert target.stat().st_mode == (tmp_path / "plain").stat().st_mode
    target.chmod(0o640)
    save(link, [np.zeros(1)])
    assert link.is_symlink() and stat.S_IMODE(target.stat().st_mode) == 0o640 and load(target)[0] == 0
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        save(pipe, [np.zeros(1)])
        assert reader.read() == target.read_bytes() and pipe.is_fifo()
    with pytest.raises(MXNetError, match=r"No such file.*absent/net'"):
        save(tmp_path / "absent/net", [])
