import gzip
import hashlib
import io
import os
import struct
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import engine as mx
from engine._pixels import codec
from engine.gluon._download import check_sha1, download
from engine.gluon.data import DataLoader, RecordFileDataset, vision

GOLDEN = Path(__file__).parent.parent / "golden" / "mxnet-1.9.1"
PIXELS = np.random.default_rng(0).integers(0, 256, (5, 32, 32, 3), np.uint8)


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Serves `folder`, and stands in for the public repository. `requests` lists what was asked for."""

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            served.requests.append(self.path)
            if served.faults:
                served.faults -= 1
                self.send_error(503)
            else:
                super().do_GET()

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "served")) as served:
        served.folder, served.url = tmp_path / "served", f"http://127.0.0.1:{served.server_port}"
        served.requests, served.faults = [], 0
        monkeypatch.setenv("MXNET_GLUON_REPO", served.url)
        monkeypatch.setenv("MXNET_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=served.serve_forever, args=[0.01]).start()
        yield served
        served.shutdown()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return hashlib.sha1(content).hexdigest()


def idx(array):
    return struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.astype("u1").tobytes()


def cifar(*labels):
    return np.column_stack([*labels, PIXELS.transpose(0, 3, 1, 2).reshape(5, -1)]).astype("u1").tobytes()


def test_download_keeps_a_good_file_and_never_swaps_it_for_a_bad_one(server, tmp_path, capsys):
    sha1, url, target = write(server.folder / "a.bin", b"new"), f"{server.url}/a.bin?v=1", tmp_path / "to" / "a.bin"
    write(target, b"old")
    assert download(url, target.parent) == str(target) and not server.requests
    with pytest.raises(ValueError, match="SHA1"):
        download(url, target, sha1_hash="0" * 40, retries=0)
    with pytest.raises(OSError, match="404"):
        download(f"{server.url}/missing", target, overwrite=True, retries=0)
    assert target.read_bytes() == b"old" and os.listdir(target.parent) == ["a.bin"]
    server.faults = 1
    assert check_sha1(download(url, target, sha1_hash=sha1, retries=1), sha1)
    assert "100%" in capsys.readouterr().err


def test_mnist_is_downloaded_once(server, tmp_path, monkeypatch):
    files = {"t10k-images-idx3-ubyte.gz": PIXELS[..., 0], "t10k-labels-idx1-ubyte.gz": np.arange(5)}
    folder = server.folder / "gluon/dataset/fashion-mnist"
    sums = {name: write(folder / name, gzip.compress(idx(array))) for name, array in files.items()}
    monkeypatch.setattr(vision.FashionMNIST, "_checksums", sums)
    for _ in range(2):
        image, label = vision.FashionMNIST(train=False)[3]
        assert_array_equal(image.asnumpy(), PIXELS[3, :, :, :1], strict=True)
        assert (label, label.dtype) == (3, np.int32)
    assert len(server.requests) == 2 and sorted(os.listdir(tmp_path / "home/datasets/fashion-mnist")) == sorted(files)


def test_mnist_uses_the_files_that_are_there(server, tmp_path):
    write(tmp_path / "train-images-idx3-ubyte", idx(PIXELS[..., 0]))
    write(tmp_path / "train-labels-idx1-ubyte", idx(np.arange(5)))
    ((images, labels),) = DataLoader(vision.MNIST(tmp_path), 5, num_workers=1)
    assert_array_equal(images.asnumpy(), PIXELS[..., :1], strict=True)
    assert labels.tolist() == [0, 1, 2, 3, 4]
    assert vision.MNIST(tmp_path, transform=lambda image, label: label + 1)[1] == 2
    write(tmp_path / "train-labels-idx1-ubyte", idx(np.arange(4)))
    with pytest.raises(mx.MXNetError, match="a label for each"):
        vision.MNIST(tmp_path)
    assert not server.requests


def test_cifar_is_downloaded_and_unpacked(server, tmp_path, monkeypatch):
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as members:
        for name in "../../train.bin", "inner/test.bin":
            member, content = tarfile.TarInfo(name), cifar(range(5), range(90, 95))
            member.size = len(content)
            members.addfile(member, io.BytesIO(content))
    sha1 = write(server.folder / "gluon/dataset/cifar100/c.tar.gz", archive.getvalue())
    monkeypatch.setattr(vision.CIFAR100, "_archive", ("c.tar.gz", sha1))
    root = tmp_path / "a" / "b"
    image, label = vision.CIFAR100(root)[2]
    assert_array_equal(image.asnumpy(), PIXELS[2])
    assert label == 2 and vision.CIFAR100(root, fine_label=True, train=False)[2][1] == 92
    assert len(server.requests) == 1 and sorted(os.listdir(root)) == ["c.tar.gz", "test.bin", "train.bin"]
    write(tmp_path / "cut" / "c.tar.gz", archive.getvalue()[:5000])
    with pytest.raises(mx.MXNetError, match=r"c\.tar\.gz is truncated"):
        vision.CIFAR100(tmp_path / "cut")
    assert os.listdir(tmp_path / "cut") == ["c.tar.gz"]


def test_cifar_damage_is_located(tmp_path):
    path = tmp_path / "cifar-10-batches-bin" / "test_batch.bin"
    write(path, cifar(range(5)))
    assert len(vision.CIFAR10(tmp_path, train=False)) == 5
    for content, offset in (cifar(range(5))[:-1], 4 * 3073), (cifar([0, 10, 0, 0, 0]), 3073), (b"", 0):
        write(path, content)
        with pytest.raises(mx.MXNetError, match=f"test_batch.bin, offset {offset}:"):
            vision.CIFAR10(tmp_path, train=False)


def test_image_folder(tmp_path):
    for name, image in zip(["dog/b.png", "cat/z.PNG", "dog/a.png", "dog/._a.png", "notes.txt"], PIXELS, strict=True):
        write(tmp_path / "set" / name, codec.encode(image[..., ::-1], ".png", 1))
    with pytest.warns(UserWarning, match="ignoring 2 entries"):
        dataset = vision.ImageFolderDataset(tmp_path / "set")
    ((images, labels),) = DataLoader(dataset, 3)
    assert dataset.synsets == ["cat", "dog"] and labels.tolist() == [0, 1, 1]
    assert_array_equal(images.asnumpy(), PIXELS[[1, 2, 0]])
    assert_array_equal(dataset[0][0].asnumpy(), PIXELS[1])


@pytest.mark.parametrize("workers", [0, 2])
def test_image_records(tmp_path, workers):
    with mx.recordio.MXIndexedRecordIO(tmp_path / "a.idx", tmp_path / "a.rec", "w") as writer:
        for key, image in enumerate(PIXELS[:4]):
            writer.write_idx(10 * key, mx.recordio.pack_img((0, [key, 1], 0, 0), image[..., ::-1], 1, ".png"))
        writer.write_idx(77, mx.recordio.pack((0, 0, 0, 0), b"not an image"))
    dataset = vision.ImageRecordDataset(tmp_path / "a.rec")
    epoch = iter(DataLoader(dataset, 4, num_workers=workers))
    images, labels = next(epoch)
    assert_array_equal(images.asnumpy(), PIXELS[:4])
    assert labels.tolist() == [[key, 1] for key in range(4)]
    with pytest.raises(mx.MXNetError, match=r"a\.rec, offset \d+: record 77: cannot decode"):
        next(epoch)
    assert vision.ImageRecordDataset(tmp_path / "a.rec", flag=0)[0][0].shape == (32, 32, 1)


def test_records_written_by_mxnet():
    records, images = RecordFileDataset(GOLDEN / "images.rec"), vision.ImageRecordDataset(GOLDEN / "images.rec")
    assert len(records) == len(images) > 0
    for record, (image, label) in zip(records, images, strict=True):
        header, expected = mx.recordio.unpack_img(record, 1 | 128)  # in colour, without EXIF rotation
        assert_array_equal(image.asnumpy(), expected[..., ::-1])
        assert_array_equal(label, header.label)
