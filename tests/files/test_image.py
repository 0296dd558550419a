import os
import random
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import engine as mx
from engine import image, recordio
from engine._pixels import codec, loops

PIXELS = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)


def array(values):
    return mx.nd.array(values, dtype=values.dtype)


@pytest.mark.parametrize("name", ["images", "faces"])
def test_pixels_are_mxnets(name, golden, tmp_path):
    expected = np.load(golden / f"mxnet-1.9.1/{name}.expected.npz")
    keys = [key.removeprefix("rgb:") for key in expected if key.startswith("rgb:")]
    assert len(keys) >= 4
    for key in keys:
        data, rgb = expected[f"payload:{key}"], expected[f"rgb:{key}"]
        data.tofile(tmp_path / "file")
        for decoded in (*map(image.imdecode, (data.tobytes(), data, array(data))), image.imread(tmp_path / "file")):
            assert_array_equal(decoded.asnumpy(), rgb, strict=True)
        assert_array_equal(image.imdecode(data, to_rgb=False).asnumpy(), rgb[:, :, ::-1])
        assert_array_equal(image.imdecode(data, flag=0).asnumpy(), expected[f"gray:{key}"], strict=True)
        assert_array_equal(image.resize_short(array(rgb), 10).asnumpy(), expected[f"short10:{key}"], strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64", "float16", "float32"])
@pytest.mark.parametrize("channels", [1, 3])
def test_geometry_keeps_dtype_and_channels(dtype, channels):
    values = PIXELS[:, :, :channels].astype(dtype)
    source = array(values)
    assert_array_equal(image.imresize(source, 40, 24, 0).asnumpy(), values.repeat(2, 0).repeat(2, 1), strict=True)
    padded = np.pad(values, ((1, 2), (3, 0), (0, 0)), constant_values=7)
    out = mx.nd.zeros(padded.shape, dtype=dtype)
    assert image.copyMakeBorder(source, 1, 2, 3, 0, value=7, out=out) is out
    assert_array_equal(out.asnumpy(), padded, strict=True)
    assert_array_equal(image.copyMakeBorder(values, 0, 0, 1, 0, type=1), values[:, [0, *range(20)]], strict=True)
    assert_array_equal(image.HorizontalFlipAug(1)(source).asnumpy(), values[:, ::-1], strict=True)


def test_crops_return_their_boxes():
    random.seed(0)
    assert image.center_crop(array(PIXELS), (5, 4))[1] == (7, 4, 5, 4)
    assert image.center_crop(array(PIXELS), (40, 10))[1] == (0, 3, 20, 5)
    boxes = set()
    for _ in range(40):
        cropped, (x, y, width, height) = image.random_crop(array(PIXELS), (19, 11))
        assert_array_equal(cropped.asnumpy(), PIXELS[y : y + height, x : x + width])
        boxes.add((x, y))
        cropped, box = image.random_size_crop(array(PIXELS), (6, 5), (0.3, 0.4), (1, 2))
        assert_array_equal(cropped.asnumpy(), image.fixed_crop(PIXELS, *box, size=(6, 5)))
        assert 0.25 < box[2] * box[3] / 240 < 0.45 and box[2] >= box[3]
    assert boxes == {(0, 0), (0, 1), (1, 0), (1, 1)}


def test_color_normalize_is_in_place_for_floats_only():
    floats, expected = mx.nd.array(PIXELS), (PIXELS - [1, 2, 3]) / [2, 4, 8]
    assert image.color_normalize(floats, mx.nd.array([1, 2, 3]), np.array([2, 4, 8])) is floats
    assert_array_equal(floats.asnumpy(), expected)
    assert_array_equal(image.color_normalize(array(PIXELS), [1, 2, 3], mx.nd.array([2, 4, 8])).asnumpy(), expected)


def test_jitters_follow_their_formulas():
    luma = (PIXELS @ [0.299, 0.587, 0.114])[:, :, None]
    factor = 1 + random.Random(1).uniform(-0.4, 0.4)
    for jitter, base in [
        (image.BrightnessJitterAug, 0),
        (image.ContrastJitterAug, luma.mean()),
        (image.SaturationJitterAug, luma),
    ]:
        random.seed(1)
        assert_allclose(jitter(0.4)(array(PIXELS)).asnumpy(), base + factor * (1.0 * PIXELS - base), atol=1e-3)
    turned = image.HueJitterAug(0.5)(PIXELS)
    assert_allclose(turned @ [0.299, 0.587, 0.114], luma[:, :, 0], atol=0.5)
    assert np.abs(turned - PIXELS).max() > 20


@pytest.mark.parametrize("shape", [(1, 1), (5, 37), (30, 1100)])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_pixel_loops_take_any_layout(shape, channels):
    whole = np.random.default_rng(0).integers(256, size=(*shape, channels), dtype=np.uint8)
    matrix, shift = np.array([[1, 0.5, 0], [-0.25, 1, 0], [0, 2, -1]]), [0.5, 3, -7]
    for pixels in (whole, whole[::-2, 1:], whole[:, ::-1], whole[:, :, ::-1], np.asfortranarray(whole)):
        planes = np.empty((channels, *pixels.shape[:2]), np.uint8)
        for mirror in (False, True):
            loops.split(pixels, planes, mirror)
            assert_array_equal(planes, pixels.transpose(2, 0, 1)[:, :, :: -1 if mirror else 1])
        cases = [([[1.5]], [-20], 1.5 * pixels - 20)]
        if channels == 3:
            cases.append((matrix, shift, pixels @ matrix.T + shift))
        for *change, exact in cases:
            assert_array_equal(loops.mix(pixels, *change, False), exact.astype(np.float32), strict=True)
            assert_array_equal(loops.mix(pixels, *change, True), exact.round().clip(0, 255).astype("u1"), strict=True)
    with pytest.raises(ValueError, match="planes"):
        loops.split(whole, np.empty((channels, shape[0], shape[1] - 1), np.uint8))
    if channels != 3:
        with pytest.raises(mx.MXNetError, match="RGB"):
            loops.mix(whole, matrix, shift, True)


def test_a_chain_equals_its_steps_and_gives_engine_arrays_to_foreign_ones():
    options = dict.fromkeys(["rand_crop", "rand_resize", "rand_mirror", "mean", "std"], True)
    steps = image.CreateAugmenter((3, 5, 6), 10, **options, brightness=0.1, hue=0.1, pca_noise=0.1, rand_gray=0.5)
    steps.insert(4, lambda source: mx.nd.array(source.asnumpy() + 1))
    results = []
    for chain in (steps, [image.SequentialAug(steps)]):
        random.seed(0), np.random.seed(0)
        result = array(PIXELS)
        for step in chain:
            result = step(result)
        results.append(result.asnumpy())
    assert_array_equal(*results)
    assert (results[0].shape, results[0].dtype) == ((5, 6, 3), np.float32)
    assert steps[0].dumps() == '["resizeaug", {"size": 10, "interp": 2}]'


def test_bad_images_and_arguments_are_explained(tmp_path):
    (tmp_path / "cut.jpg").write_bytes(codec.encode(PIXELS, ".jpg", 95)[:-40])
    for call, message in [
        (lambda: image.imdecode(b""), "0 bytes"),
        (lambda: image.ImageDetIter, "engine does not provide"),
        (lambda: image.imdecode(b"<html>"), "<html>"),
        (lambda: image.imread(tmp_path / "cut.jpg"), r"cut\.jpg: .*truncated"),
        (lambda: image.imread(tmp_path / "absent.jpg"), r"absent\.jpg"),
        (lambda: image.imresize(array(PIXELS[0]), 2, 2), r"\(20, 3\)"),
        (lambda: image.imresize(array(PIXELS), 0, 2), "width 0"),
        (lambda: image.imresize(array(PIXELS), 2, 2, interp=5), "interpolation 5"),
        (lambda: image.fixed_crop(array(PIXELS), 20, 0, 2, 2), "outside"),
    ]:
        with pytest.raises((mx.MXNetError, ValueError, AttributeError), match=message):
            call()


def test_opencv_loads_on_first_use_and_starts_no_threads():
    code = """if True:
        import os, sys, numpy as np
        from engine import image
        assert "cv2" not in sys.modules
        sys.modules["cv2"] = None
        big = np.zeros((1000, 1000, 3), np.uint8)
        try:
            image.imresize(big, 9, 9)
        except ImportError as error:
            print(error)
        del sys.modules["cv2"]
        image.imresize(big[:2, :2], 1, 1)
        threads = os.listdir("/proc/self/task")
        image.imresize(big, 1500, 1500)
        assert os.listdir("/proc/self/task") == threads
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0 and "`image` extra" in done.stdout, done.stderr


def flat_images(count):
    return [np.full((6, 8, 3), number, np.uint8) for number in range(count)]


def epoch(iterator):
    batches = []
    for batch in iterator:
        assert_array_equal(batch.data[0].asnumpy()[:, 0, 0, 0], batch.label[0].asnumpy())
        batches.append((batch.label[0].asnumpy().tolist(), batch.pad))
    iterator.reset()
    return batches


@pytest.mark.parametrize(
    ("handle", "ending", "second"),
    [("pad", [([4, 0], 1)], ([0, 1], 0)), ("discard", [], ([0, 1], 0)), ("roll_over", [], ([4, 0], 1))],
)
def test_image_iter_endings(handle, ending, second, write_images):
    path = write_images(flat_images(5))["path_imgrec"]
    iterator = image.ImageIter(2, (3, 4, 4), path_imgrec=path, last_batch_handle=handle)
    assert epoch(iterator) == [([0, 1], 0), ([2, 3], 0), *ending]
    assert epoch(iterator)[0] == second


def test_image_iter_sources(write_images, tmp_path):
    records = write_images(flat_images(6))
    for key, record in enumerate(recordio.MXRecordIO(records["path_imgrec"], "r")):
        (tmp_path / f"{key}.png").write_bytes(recordio.unpack(record)[1])
    (tmp_path / "all.lst").write_text("".join(f"{key}\t{key}\t{key}.png\n" for key in range(6)))
    listed, rows = {"path_imglist": tmp_path / "all.lst"}, [[key, f"{key}.png"] for key in range(6)]
    for source in (records, listed, records | listed, {"imglist": rows}):
        iterator = image.ImageIter(3, (3, 4, 4), **source, path_root=tmp_path, shuffle=True, part_index=1, num_parts=2)
        assert [sorted(labels) for labels, _ in epoch(iterator)] == [[3, 4, 5]]
    os.truncate(tmp_path / "1.png", 20)
    with pytest.raises(mx.MXNetError, match=r"1\.png"):
        image.ImageIter(3, (3, 4, 4), imglist=rows, path_root=tmp_path).next()
    with pytest.raises(ValueError, match=r"offset 0: .*\(3, 6, 8\)"):
        image.ImageIter(3, (3, 4, 4), **records, aug_list=[]).next()


def test_image_iter_gives_engine_arrays_to_the_users_steps(write_images):
    class SkipsOdd(image.ImageIter):
        def check_valid_image(self, data):
            if data.asnumpy()[0, 0, 0] % 2:
                raise RuntimeError("odd")

    records = write_images(flat_images(4))
    assert epoch(SkipsOdd(2, (3, 4, 4), **records)) == [([0, 2], 0)]
    nested = [image.SequentialAug([image.CastAug(), lambda source: source.slice_axis(axis=0, begin=0, end=2)])]
    assert epoch(image.ImageIter(4, (3, 2, 8), **records, aug_list=nested)) == [([0, 1, 2, 3], 0)]


def test_each_image_of_a_batch_turns_by_its_own_angle():
    batch = np.arange(18, dtype="float32").reshape(2, 1, 3, 3)
    turned = image.imrotate(mx.nd.array(batch), mx.nd.array([90, 180]))
    np.testing.assert_allclose(turned, [np.rot90(batch[0], 1, (1, 2)), np.rot90(batch[1], 2, (1, 2))], atol=1e-3)
    np.testing.assert_allclose(image.random_rotate(batch[0], (90, 90)), turned[0])
