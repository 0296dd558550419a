import gzip
import os
import pickle
import struct
import subprocess
import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import engine as mx
from engine import io, recordio


def epochs(iterator, count):
    """Each batch as text: the first value of each example, then a plus for each padded one."""
    texts = []
    for _ in range(count):
        batches = [(batch.data[0].asnumpy().reshape(iterator.batch_size, -1)[:, 0], batch.pad) for batch in iterator]
        texts.append(" ".join("".join(str(int(value)) for value in values) + "+" * pad for values, pad in batches))
        iterator.reset()
    return texts


@pytest.mark.parametrize(
    ("count", "batch_size", "handle", "expected"),
    [
        (7, 3, "pad", ["012 345 601++"] * 2),
        (7, 3, "discard", ["012 345"] * 2),
        (7, 3, "roll_over", ["012 345", "601+ 234", "560++ 123 456", "012 345"]),
        (2, 5, "pad", ["01010+++"]),
        (2, 5, "roll_over", ["", "", "01010++++"]),
    ],
)
def test_array_iter_endings(count, batch_size, handle, expected):
    assert epochs(io.NDArrayIter(np.arange(count), None, batch_size, False, handle), len(expected)) == expected


def test_array_iter_shuffles_as_mxnet_does_and_keeps_labels_with_data():
    np.random.seed(1)
    iterator = io.NDArrayIter(np.arange(7), mx.nd.arange(7), 3, True, "roll_over")
    assert epochs(iterator, 3) == ["621 043", "526+ 413", "501++ 463 250"]
    for batch in iterator:
        assert_array_equal(batch.data[0].asnumpy(), batch.label[0].asnumpy())


def test_array_iter_names_dtypes_layouts_and_copies():
    values = np.arange(24).reshape(2, 4, 3)
    labels = [mx.nd.zeros((2, 4), dtype="int32"), np.zeros((1, 4))]
    iterator = io.NDArrayIter({"b": values, "a": -values}, labels, 3, layout="TNC")
    descriptions = pickle.loads(pickle.dumps(iterator.provide_data + iterator.provide_label))
    assert [(*each, each.dtype) for each in descriptions] == [
        ("a", (2, 3, 3), np.float32),
        ("b", (2, 3, 3), np.float32),
        ("_0_softmax_label", (2, 3), np.int32),
        ("_1_softmax_label", (1, 3), np.float32),
    ]
    iterator.next().data[1][:] = 0
    assert_array_equal(iterator.next().data[1].asnumpy(), values[:, [3, 0, 1]])
    with pytest.raises(ValueError, match=r"\(3,\).*\(4,\)"):
        io.NDArrayIter(np.zeros(3), np.zeros(4))


def test_resize_iter():
    assert epochs(io.ResizeIter(io.NDArrayIter(np.arange(5), None, 2), 4), 2) == ["01 23 40+ 01"] * 2
    assert epochs(io.ResizeIter(io.NDArrayIter(np.arange(5), None, 2), 2, False), 2) == ["01 23", "40+ 01"]


def test_prefetching_iter_joins_and_renames():
    sources = [io.NDArrayIter(sign * np.arange(5), None, 2) for sign in (1, -1)]
    iterator = io.PrefetchingIter(sources, [{"data": "up"}, {"data": "down"}])
    assert [name for name, _ in iterator.provide_data] == ["up", "down"]
    assert [array.asnumpy().tolist() for array in iterator.next().data] == [[0, 1], [0, -1]]
    iterator.reset()
    assert epochs(iterator, 2) == ["01 23 40+"] * 2
    with pytest.raises(mx.MXNetError, match="iterator 1 ended"):
        list(io.PrefetchingIter([io.NDArrayIter(np.zeros(count)) for count in (2, 1)]))


def test_prefetching_iter_runs_ahead_and_passes_errors_on():
    called = threading.Event()

    class FailsOnce(io.NDArrayIter):
        def next(self):
            if not called.is_set():
                called.set()
                raise ZeroDivisionError
            return super().next()

    iterator = io.PrefetchingIter(FailsOnce(np.arange(2)))
    assert called.wait(30)
    with pytest.raises(ZeroDivisionError):
        iterator.next()
    iterator.reset()
    assert epochs(iterator, 1) == ["0 1"]


ROUND_ROBIN = ["012 345 601++", "234 560+", "123 456", "012 345 601++"]


def test_csv_iter(tmp_path, monkeypatch):
    monkeypatch.setattr("engine._formats.tables._PAGE_CHARACTERS", 150)  # blocks that straddle batches
    data, labels = tmp_path / "data.csv", tmp_path / "labels.csv"
    np.savetxt(data, np.arange(7)[:, None] + [0, 0.5, 0, 0], delimiter=",")
    np.savetxt(labels, -np.arange(7))
    options = {"data_csv": data, "data_shape": (2, 2), "batch_size": 3}
    assert epochs(io.CSVIter(**options), 4) == ROUND_ROBIN
    assert epochs(io.CSVIter(**options, round_batch=False), 2) == ROUND_ROBIN[:1] * 2
    iterator = io.CSVIter(**options, label_csv=labels, label_name="y")
    assert (iterator.provide_data, iterator.provide_label) == ([("data", (3, 2, 2))], [("y", (3,))])
    for batch in iterator:
        assert_array_equal(batch.data[0].asnumpy()[:, 0, 1], 0.5 - batch.label[0].asnumpy())
        assert_array_equal(batch.index, -batch.label[0].asnumpy())
    for count in (6, 8):
        np.savetxt(labels, np.zeros(count))
        with pytest.raises(mx.MXNetError, match=f"has {min(count, 7)} rows, but .* has more"):
            list(io.CSVIter(**options, label_csv=labels))
    with pytest.warns(UserWarning, match="no option shufle"):
        io.CSVIter(**options, shufle=True)


def test_mnist_iter(tmp_path):
    paths = {"image": tmp_path / "images.gz", "label": tmp_path / "labels"}
    paths["image"].write_bytes(
        gzip.compress(struct.pack(">4I", 0x803, 7, 2, 2) + np.arange(7, dtype="u1").repeat(4).tobytes())
    )
    paths["label"].write_bytes(struct.pack(">2I", 0x801, 7) + bytes(range(7)))
    batches = list(io.MNISTIter(**paths, batch_size=3, flat=True))
    labels = np.concatenate([batch.label[0].asnumpy() for batch in batches])
    assert len(set(labels)) == 6 and list(labels) != sorted(labels)
    assert_array_equal(batches[1].data[0].asnumpy(), labels[3:, None].repeat(4, 1) / 256)
    (batch,) = io.MNISTIter(**paths, batch_size=3, shuffle=False, num_parts=2, part_index=1)
    assert batch.data[0].shape == (3, 1, 2, 2) and batch.label[0].asnumpy().tolist() == [3, 4, 5]
    with pytest.raises(mx.MXNetError, match=r"labels has shape \(7,\)"):
        io.MNISTIter(image=paths["label"], label=paths["image"])


PIXELS = np.random.default_rng(0).integers(0, 256, (12, 12, 20, 3), np.uint8)


@pytest.fixture
def numbered(write_images):
    paths = write_images([np.full((6, 8, 3), number, np.uint8) for number in range(7)])
    return {"path_imgrec": paths["path_imgrec"], "data_shape": (3, 4, 4), "batch_size": 3}


def test_record_iter_order(numbered):
    assert epochs(io.ImageRecordIter(**numbered), 4) == ROUND_ROBIN
    assert epochs(io.ImageRecordUInt8Iter(**numbered, round_batch=False), 2) == ROUND_ROBIN[:1] * 2
    assert epochs(io.ImageRecordIter(**numbered, num_parts=2, part_index=1), 1) == ["345 634++"]
    shuffled = epochs(io.ImageRecordIter(**numbered | {"batch_size": 7}, shuffle=True), 3)
    assert len(set(shuffled)) == 3 and all(sorted(text) == list("0123456") for text in shuffled)


def test_record_iter_pixels_and_labels(write_images, tmp_path):
    options = {
        **write_images(PIXELS, lambda key: [key, -key]),
        "data_shape": (3, 8, 10),
        "batch_size": 12,
        "label_width": 2,
    }
    centres = PIXELS[:, 2:10, 5:15].transpose(0, 3, 1, 2)
    batch = io.ImageRecordIter(**options, mean_r=1, mean_b=3, std_g=2, scale=0.5, mirror=True).next()
    assert_allclose(batch.data[0].asnumpy(), (centres[..., ::-1] - [[[1]], [[0]], [[3]]]) / [[[2]], [[4]], [[2]]])
    assert_array_equal(batch.label[0].asnumpy(), batch.index[:, None] * [1, -1])
    assert_array_equal(
        io.ImageRecordInt8Iter(**options).next().data[0].asnumpy(), centres.clip(0, 127).astype("i1"), strict=True
    )
    (tmp_path / "new.lst").write_text("".join(f"{key}\t9\t{key}\tx.png\n" for key in reversed(range(12))))
    batch = io.ImageRecordIter(**options, path_imglist=tmp_path / "new.lst", mean_img=tmp_path / "mean").next()
    assert batch.label[0].asnumpy().tolist() == [[9, key] for key in range(12)]
    assert_allclose(batch.data[0].asnumpy(), centres - centres.mean(axis=0), atol=1e-4)
    assert mx.nd.load(tmp_path / "mean")["mean_img"].shape == (3, 8, 10)
    with pytest.raises(mx.MXNetError, match="2 labels, but label_width is 1"):
        io.ImageRecordIter(**options | {"label_width": 1}).next()


@pytest.mark.parametrize(
    "augment",
    [
        {"rand_crop": True},
        {"rand_mirror": True},
        {"random_resized_crop": True, "min_random_area": 0.2, "max_aspect_ratio": 0.3, "inter_method": 10},
        {"min_crop_size": 5, "max_crop_size": 11},
        {"max_rotate_angle": 20},
        {"max_shear_ratio": 0.3},
        {"min_random_scale": 0.5, "pad": 1},
        *({name: 0.5} for name in ["brightness", "contrast", "saturation", "pca_noise", "max_random_contrast"]),
        *({name: 20} for name in ["random_h", "random_s", "random_l", "max_random_illumination"]),
    ],
    ids=lambda augment: next(iter(augment)),
)
def test_record_iter_depends_on_its_seed_alone(augment, write_images):
    options = {**write_images(PIXELS), "data_shape": (3, 8, 8), "batch_size": 5, "shuffle": True, **augment}

    def second_epoch(**more):
        iterator = io.ImageRecordIter(**options, **more)
        iterator.next()
        iterator.reset()  # abandons whatever was prefetched
        return np.concatenate([batch.data[0].asnumpy() for batch in iterator])

    expected = second_epoch(preprocess_threads=1, prefetch_buffer=1)
    assert_array_equal(second_epoch(preprocess_threads=3, prefetch_buffer=8), expected)
    assert (second_epoch(seed_aug=1) != expected).any()


def test_record_iter_blames_a_bad_image_until_reset_and_only_if_it_is_reached(tmp_path):
    path = tmp_path / "bad.rec"
    with recordio.MXRecordIO(path, "w") as writer:
        writer.write(recordio.pack_img((0, 0, 0, 0), PIXELS[0]))
        offset = writer.tell()
        writer.write(recordio.pack((0, 0, 0, 0), b"not an image"))
    iterator = io.ImageRecordIter(path_imgrec=path, data_shape=(3, 4, 4), batch_size=1)
    for _ in range(2):
        iterator.next()
        mx.nd.waitall()
        for _ in range(2):
            with pytest.raises(mx.MXNetError, match=rf"bad\.rec, offset {offset}: cannot decode"):
                iterator.next()
        iterator.reset()
    os.truncate(path, 0)
    with pytest.raises(mx.MXNetError, match="no records"):
        io.ImageRecordIter(path_imgrec=path, data_shape=(3, 4, 4), batch_size=1)


def test_iterators_survive_fork_and_exit_in_mid_epoch(numbered):
    code = """if True:
        import os, sys, threading
        import engine as mx

        class Stuck(mx.io.NDArrayIter):
            def next(self):
                threading.Event().wait()

        stuck = mx.io.PrefetchingIter(Stuck(mx.nd.zeros(2)))
        images = mx.io.ImageRecordIter(path_imgrec=sys.argv[1], data_shape=(3, 4, 4), batch_size=1)
        images.next()
        child = os.fork()
        assert [batch.label[0].asscalar() for batch in images] == [1, 2, 3, 4, 5, 6]
        assert not child or os.wait()[1] == 0
        images.reset()
        images.next()
    """
    done = subprocess.run(
        [sys.executable, "-c", code, numbered["path_imgrec"]], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("angles", ["90,180", [90, 180]])
def test_rotate_list_chooses_among_its_angles(angles, tmp_path):
    with recordio.MXRecordIO(tmp_path / "a.rec", "w") as file:
        for _ in range(16):
            file.write(recordio.pack_img((0, 0, 0, 0), np.arange(48, dtype="uint8").reshape(4, 4, 3), 9, ".png"))

    def images(**options):
        batches = io.ImageRecordIter(path_imgrec=tmp_path / "a.rec", data_shape=(3, 4, 4), batch_size=1, **options)
        return {batch.data[0].asnumpy().tobytes() for batch in batches}

    assert images(rotate_list=angles) == images(rotate=90) | images(rotate=180)
