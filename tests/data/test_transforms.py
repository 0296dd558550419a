import colorsys
import pickle
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import engine as mx
from engine import autograd, nd
from engine.gluon.data import ArrayDataset, DataLoader
from engine.gluon.data.vision import transforms as T

PIXELS = np.random.default_rng(0).integers(0, 256, (4, 6, 8, 3), np.uint8)
MEAN, STD = np.float32([0.4, 0.5, 0.6]), np.float32([0.2, 0.3, 0.4])


def array(values):
    return nd.array(values, dtype=values.dtype)


def seed(number):
    for generator in random, np.random, mx.random:
        generator.seed(number)


@pytest.mark.parametrize("pixels", [PIXELS, PIXELS[0]])
def test_plain_operators(pixels):
    x, tensor = array(pixels), np.moveaxis(pixels, -1, -3) / np.float32(255)
    assert_array_equal(nd.image.to_tensor(x).asnumpy(), tensor, strict=True)
    expected = (tensor - MEAN[:, None, None]) / STD[:, None, None]
    assert_allclose(nd.image.normalize(array(tensor), MEAN.tolist(), STD.tolist()).asnumpy(), expected, atol=1e-6)
    assert_array_equal(nd.image.flip_left_right(x).asnumpy(), pixels[..., ::-1, :])
    assert_array_equal(nd.image.flip_top_bottom(x).asnumpy(), pixels[..., ::-1, :, :])
    assert_array_equal(nd.image.crop(x, 1, 2, 3, 4).asnumpy(), pixels[..., 2:6, 1:4, :])
    assert_array_equal(nd.image.resize(x, (4, 3), interp=0).asnumpy(), pixels[..., ::2, ::2, :])
    assert nd.image.resize(x, 3, keep_ratio=True).shape[-3:] == (3, 4, 3)


def test_normalize_has_a_gradient():
    x = nd.ones((3, 1, 1))
    x.attach_grad()
    with autograd.record():
        T.Normalize(MEAN, STD)(x).backward()
    assert_allclose(x.grad.asnumpy().ravel(), 1 / STD, rtol=1e-6)


def test_colour_changes():
    image = PIXELS[0].astype("float32")
    x, luma = array(image), image @ [0.299, 0.587, 0.114]
    assert_allclose(nd.image.random_brightness(x, 2, 2).asnumpy(), 2 * image)
    assert_array_equal(nd.image.random_brightness(array(PIXELS[0]), 2, 2).asnumpy(), np.minimum(2 * image, 255))
    assert_allclose(nd.image.random_contrast(x, 0.5, 0.5).asnumpy(), (image + luma.mean()) / 2, atol=1e-3)
    assert_allclose(nd.image.random_saturation(x, 0.5, 0.5).asnumpy(), (image + luma[..., None]) / 2, atol=1e-3)
    hsv = [colorsys.rgb_to_hsv(*pixel) for pixel in image.reshape(-1, 3).tolist()]
    turned = [colorsys.hsv_to_rgb((h + 0.7) % 1, s, v) for h, s, v in hsv]
    assert_allclose(nd.image.random_hue(x, 0.7, 0.7).asnumpy().reshape(-1, 3), turned, atol=1e-2)


def test_rotation_by_a_right_angle():
    square = PIXELS[0, :, :6].transpose(2, 0, 1).astype("float32")
    assert_allclose(T.Rotate(90)(array(square)).asnumpy(), np.rot90(square, axes=(1, 2)), atol=1e-2)
    assert T.Rotate(30, zoom_in=True)(nd.ones((1, 6, 9))).min() > 0.9


def test_random_choices_are_fair():
    seed(0)
    x, flip, sometimes = array(PIXELS[0]), T.RandomFlipLeftRight(), T.RandomApply(T.Cast(), 0.2)
    assert 160 < sum(np.array_equal(flip(x).asnumpy(), PIXELS[0, :, ::-1]) for _ in range(400)) < 240
    assert 50 < sum(sometimes(x).dtype == np.float32 for _ in range(400)) < 110


@pytest.mark.parametrize("numpy_mode", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda: [T.ToTensor(), T.Normalize(MEAN, STD), T.Cast("float64")],
        lambda: [T.Resize(9, keep_ratio=True), T.CenterCrop((5, 4)), T.CropResize(1, 1, 3, 2, size=4)],
        lambda: [T.RandomResizedCrop(5), T.RandomFlipLeftRight(), T.RandomFlipTopBottom(), T.ToTensor()],
        lambda: [T.RandomColorJitter(0.4, 0.4, 0.4, 0.1), T.RandomLighting(0.1), T.Cast(), T.RandomHue(0.3)],
        lambda: [T.RandomBrightness(0.5), T.RandomContrast(0.5), T.RandomSaturation(0.5), T.Cast("int32")],
        lambda: [T.ToTensor(), T.RandomRotation((-30, 30), zoom_out=True), T.RandomApply(T.Rotate(10))],
    ],
)
def test_a_loader_gives_what_the_blocks_give(make, numpy_mode):
    with mx.util.np_shape(numpy_mode), mx.util.np_array(numpy_mode):
        images = (mx.np if numpy_mode else nd).array(PIXELS, dtype="uint8")
        dataset = ArrayDataset(images, np.arange(4)).transform_first(pickle.loads(pickle.dumps(T.Compose(make()))))
        seed(1)
        expected = np.stack([dataset[index][0].asnumpy() for index in range(4)])
        seed(1)
        ((batch, _),) = DataLoader(dataset, 4)
    assert type(batch) is type(images)
    assert_array_equal(batch.asnumpy(), expected, strict=True)
    assert_array_equal(images.asnumpy(), PIXELS)


def test_a_loader_runs_subclasses_functions_and_hooks():
    class Zeroing(T.ToTensor):
        def hybrid_forward(self, F, x):
            return x * 0

    images, hooked, calls = ArrayDataset(array(PIXELS)), T.ToTensor(), []
    hooked.register_forward_hook(lambda *_: calls.append(1))
    for step in Zeroing(), lambda x: x * 0:
        (batch,) = DataLoader(images.transform_first(T.Compose([T.Cast(), step])), 4)
        assert batch.max() == 0
    list(DataLoader(images.transform_first(T.Compose([hooked])), 4))
    assert len(calls) == 4


def test_hybridizing_changes_nothing_and_freezes_no_random_choice():
    steps = mx.gluon.nn.HybridSequential()
    steps.add(T.Resize(4), T.RandomBrightness(0.9), T.ToTensor(), T.Normalize(MEAN, STD))
    results = []
    for _ in range(2):
        seed(2)
        results.append([steps(array(PIXELS[0])).asnumpy() for _ in range(2)])
        steps.hybridize()
    assert_allclose(*results, atol=1e-6)
    assert not np.array_equal(*results[1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: T.ToTensor()(nd.ones((2, 2))), r"three axes.*\(2, 2\)"),
        (lambda: T.Normalize(MEAN)(nd.ones((4, 4, 3))), "channels must precede"),
        (lambda: nd.image.crop(nd.ones((4, 4, 3)), 2, 0, 3, 1), "does not fit"),
        (lambda: T.Resize(0), "positive"),
        (lambda: T.Rotate(5)(array(PIXELS[0])), "float32"),
        (lambda: T.RandomRotation((5, -5)), "lesser first"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
