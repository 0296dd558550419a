"""Real MXNet reads what we write, and gives the same pixels and batches. MXNET_ORACLE_PYTHON names its interpreter."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import engine as mx
from engine._pixels import codec
from engine.tools import im2rec

ORACLE = os.environ.get("MXNET_ORACLE_PYTHON")
pytestmark = pytest.mark.skipif(not ORACLE, reason="MXNET_ORACLE_PYTHON is not set")

PIXELS = np.random.default_rng(0).integers(0, 256, (7, 37, 53, 3), np.uint8)

# Both libraries run this. Each expression gives an array or a list of them.
EVALUATE = """
import random
import numpy as np
nd, io, image = mx.nd, mx.io, mx.image

def epochs(iterator, pads=True):
    arrays = []
    for _ in range(3):
        for batch in iterator:
            arrays += [each.copy() for each in batch.data + batch.label] + [nd.array([batch.pad])] * pads
        iterator.reset()
    return arrays

def records(**options):
    options.setdefault("data_shape", (3, 20, 30))
    # MXNet recycles its batches, and a full one sometimes keeps the pad of an earlier one.
    return epochs(io.ImageRecordIter(path_imgrec="set.rec", batch_size=3, **options), pads=False)

results = {}
for number, expression in enumerate(expressions):
    random.seed(number), np.random.seed(number)
    x = image.imread("photos/0.png")
    f = x.astype("float32")
    value = eval(expression)
    for position, array in enumerate(value if isinstance(value, list) else [value]):
        results[f"{number}.{position}"] = array.asnumpy()
"""


@pytest.fixture(autouse=True)
def data_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for number, image in enumerate(PIXELS):
        extension = ".jpg" if number % 2 else ".png"
        Path(f"photos/{number}{extension}").write_bytes(codec.encode(image, extension, 9))
    Path("set.lst").write_text(
        "".join(f"{i}\t{i / 2}\t{name}\n" for i, name in enumerate(sorted(os.listdir("photos"))))
    )
    assert im2rec.main(["set", "photos", "--pass-through"]) == 0


def oracle(code):
    done = subprocess.run([ORACLE, "-c", f"import mxnet as mx\n{code}"], capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout


def agree(expressions, tolerance=0):
    oracle(f"expressions = {expressions!r}\n{EVALUATE}\nnp.savez('theirs.npz', **results)")
    exec(EVALUATE, names := {"mx": mx, "expressions": expressions})
    theirs = np.load("theirs.npz")
    assert list(theirs) == list(names["results"])
    for key, ours in names["results"].items():
        expression = expressions[int(key.split(".")[0])]
        assert (ours.shape, ours.dtype) == (theirs[key].shape, theirs[key].dtype), expression
        assert_allclose(ours.astype(float), theirs[key].astype(float), rtol=0, atol=tolerance, err_msg=expression)


def test_mxnet_reads_our_parameters():
    dtypes = ["float16", "float32", "float64", "uint8", "int8", "int32", "int64", "bool"]
    named = {f"é:{dtype}": PIXELS[0].astype(dtype) for dtype in dtypes}
    mx.nd.save("dict.params", {name: mx.nd.array(values, dtype=values.dtype) for name, values in named.items()})
    mx.nd.save("list.params", [mx.nd.ones((2, 3))[1], mx.nd.arange(2)])
    printed = oracle(
        "import numpy as np\n"
        "np.savez('read.npz', **{name: array.asnumpy() for name, array in mx.nd.load('dict.params').items()})\n"
        "print([array.asnumpy().tolist() for array in mx.nd.load('list.params')])"
    )
    assert json.loads(printed) == [[1, 1, 1], [0, 1]]
    for name, values in named.items():
        assert_array_equal(np.load("read.npz")[name], values, strict=True)


def test_record_files_are_identical():
    write = """if True:
        import random
        rng, marker = random.Random(0), bytes.fromhex("0a23d7ce")
        writer = mx.recordio.MXIndexedRecordIO(stem + ".idx", stem + ".rec", "w")
        for key in range(300):
            data = b"".join(rng.choice([marker, rng.randbytes(rng.randrange(9))]) for _ in range(rng.randrange(6)))
            header = (0, rng.choice([key, [key, 0.1]]), key, 2**63)
            writer.write_idx(key, mx.recordio.pack(header, data) if key % 2 else data)
        writer.close()
    """
    oracle(f"stem = 'theirs'\n{write}")
    exec(write, {"mx": mx, "stem": "ours"})
    for suffix in (".idx", ".rec"):
        assert Path(f"ours{suffix}").read_bytes() == Path(f"theirs{suffix}").read_bytes()


def test_uint8_pixels_are_equal():
    sizes = [(20, 15), (80, 61), (70, 20)]
    agree(
        [f"image.imread('photos/{name}', flag={flag})" for name in ("0.png", "1.jpg") for flag in (0, 1)]
        + [f"image.imresize(x, {width}, {height}, {interp})" for width, height in sizes for interp in range(5)]
        + [f"image.{crop}(x, {size}, 9)[0]" for size in sizes for crop in ("center_crop", "random_crop")]
        + [f"image.copyMakeBorder(x, 1, 2, 3, 4, type={border}, values=(7, 8))" for border in range(5)]
        + ["image.resize_short(x, 25, 10)", "image.random_size_crop(x, (9, 8), (0.1, 1), (0.3, 3))[0]"] * 8
    )


def test_seeded_augmenters_and_python_iterators_agree():
    augment = (
        "resize=30, rand_crop=True, rand_resize=True, rand_mirror=True, mean=True, std=True, "
        "brightness=0.3, contrast=0.3, saturation=0.3, hue=0.2, pca_noise=0.1, rand_gray=0.3"
    )
    source = "3, (3, 20, 24), path_imgrec='set.rec', path_imgidx='set.idx'"
    agree(
        [
            expression
            for handle in ("pad", "discard", "roll_over")
            for expression in (
                f"epochs(image.ImageIter({source}, last_batch_handle={handle!r}, shuffle=True, {augment}))",
                f"epochs(io.NDArrayIter(f, np.arange(37), 5, True, {handle!r}))",
            )
        ]
        + ["epochs(image.ImageIter(2, (3, 9, 9), path_imglist='set.lst', path_root='photos'))"],
        tolerance=1e-3,
    )


def test_transforms_agree():
    T = "mx.gluon.data.vision.transforms"
    tensor = "nd.image.to_tensor(x)"
    exact = ["Resize(20)(x)", "Resize(25, True, 2)(x)", "CenterCrop((9, 70))(x)", "CropResize(1, 2, 9, 8, 5, 1)(x)"]
    exact += ["RandomResizedCrop((9, 8))(x)"] * 4
    exact += ["ToTensor()(x)", f"Normalize((0.1, 0.2, 0.3), 0.5)({tensor})"]
    agree([f"{T}.{each}" for each in exact], tolerance=1e-6)
    colours = ["random_brightness({}, 1.3, 1.3)", "random_contrast({}, 0.6, 0.6)", "random_hue({}, 0.9, 0.9)"]
    colours += ["adjust_lighting({}, (0.1, 0.2, 0.3))"]
    agree([f"nd.image.{each.format('f')}" for each in colours], tolerance=1e-2)
    agree([f"nd.image.{each.format('x')}" for each in colours], tolerance=1)
    zooms = "", "zoom_in=True", "zoom_out=True"
    turns = [f"{T}.Rotate({angle}, {zoom})({tensor})" for angle in (30, -100) for zoom in zooms]
    agree([*turns, f"{T}.RandomRotation((-40, 40))({tensor})"], tolerance=1 / 32)


def test_shuffled_batches_agree():
    data = "mx.gluon.data"
    sets = f"{data}.ArrayDataset(f, np.arange(37))", f"{data}.vision.ImageRecordDataset('set.rec').shard(2, 0)"
    loaders = [f"{data}.DataLoader({each}, 3, True, last_batch='rollover')" for each in sets]
    agree([f"[part for loader in [{each}] * 3 for batch in loader for part in batch]" for each in loaders])


def test_file_iterators_agree():
    np.savetxt("data.csv", PIXELS[:, 0, :4, 0] / 8, delimiter=",")
    options = [
        "",
        "resize=22, inter_method=2, mirror=True",
        "data_shape=(1, 40, 70)",
        "data_shape=(3, 41, 57), pad=2, fill_value=9",
        "min_crop_size=21, max_crop_size=21",
        "mean_r=1, mean_g=2, std_r=2, std_b=4, scale=0.5",
        "dtype='uint8'",
        "dtype='int8', mean_r=100.6",
        "path_imglist='set.lst'",
    ]
    csv = "data_csv='data.csv', data_shape=(2, 2), label_csv='data.csv', label_shape=(4,), batch_size=3"
    agree([f"epochs(io.CSVIter({csv}))", *(f"records({each})" for each in options)], tolerance=1e-4)


def test_warps_agree_to_a_32nd_of_a_pixel():
    # MXNet's OpenCV rounds source positions to that grid, which moves a value by up to 255 / 32.
    warps = ["rotate=30", "min_random_scale=1.5, max_random_scale=1.5", "min_aspect_ratio=0.5, max_aspect_ratio=0.5"]
    agree([f"records({each})" for each in warps], tolerance=8)
