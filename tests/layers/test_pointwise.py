"""Rectifiers, and operators that resize images."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine import autograd, nd
from tests.ops.checks import Case, check_gradients, check_values

IMAGES = [[(2, 3, 4, 6)]]


def rectifier(kind, below_zero, shapes=IMAGES, above_zero=1):
    return Case(
        f"{kind} {shapes}",
        lambda *inputs: nd.LeakyReLU(*inputs, act_type=kind, slope=0.4),
        lambda x, *rest: np.where(x > 0, above_zero * x, below_zero(x, *rest)),
        shapes,
    )


def enlarged(x, factor):
    return x.repeat(factor, 2).repeat(factor, 3)


def averaged(x, axis, count):
    length = x.shape[axis]
    stretches = [range(i * length // count, math.ceil((i + 1) * length / count)) for i in range(count)]
    return np.stack([x.take(stretch, axis).mean(axis) for stretch in stretches], axis)


def interpolated(x, axis, places):
    return np.apply_along_axis(lambda line: np.interp(places, range(len(line)), line), axis, x)


CASES = [
    rectifier("leaky", lambda x: 0.4 * x),
    rectifier("elu", lambda x: 0.4 * np.expm1(x)),
    rectifier("selu", lambda x: 1.7580993408473766 * np.expm1(x), above_zero=1.0507009873554805),
    rectifier("prelu", lambda x, gamma: gamma[:, None] * x, [[(2, 3, 4), (3,)], [(2, 3, 4), (1,)]]),
    Case(
        "gelu",
        lambda x: nd.LeakyReLU(x, act_type="gelu"),
        lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
        IMAGES,
    ),
    Case(
        "nearest, joined",
        lambda *inputs: nd.UpSampling(*inputs, scale=2, sample_type="nearest"),
        lambda a, b: np.concatenate([enlarged(a, 2), enlarged(b, 4)], 1),
        [[(2, 3, 4, 6), (2, 1, 2, 3)]],
        dtypes=("float16", "float32", "int32"),
    ),
    Case(
        "nearest, summed",
        lambda *inputs: nd.UpSampling(*inputs, scale=3, sample_type="nearest", multi_input_mode="sum"),
        lambda a, b: enlarged(a, 3) + b,
        [[(2, 3, 1, 2), (2, 3, 3, 6)]],
    ),
    *[
        Case(
            f"adaptive {size}",
            lambda x, size=size: nd.contrib.AdaptiveAvgPooling2D(x, output_size=size),
            lambda x, size=size: averaged(averaged(x, 2, size[0]), 3, size[1]),
            IMAGES,
        )
        for size in ((1, 1), (2, 3), (3, 4), (5, 1))
    ],
    Case(
        "bilinear between corners",
        lambda x: nd.contrib.BilinearResize2D(x, scale_height=1.8, width=4),
        lambda x: interpolated(interpolated(x, 2, np.arange(7) / 2), 3, np.arange(4) * 5 / 3),
        IMAGES,
    ),
    Case(
        "bilinear between edges",
        lambda x: nd.contrib.BilinearResize2D(x, nd.ones((1, 1, 8, 3)), mode="like", align_corners=False),
        lambda x: interpolated(interpolated(x, 2, np.arange(8) / 2 - 0.25), 3, [0.5, 2.5, 4.5]),
        IMAGES,
    ),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_against_numpy_and_finite_differences(case):
    check_values(case)
    check_gradients(case)


def test_bilinear_up_sampling_interpolates_with_the_usual_weight():
    weight = nd.array(np.outer([1, 3, 3, 1], [1, 3, 3, 1])[None, None] / 16)
    y = nd.UpSampling(nd.array([[[[0, 4, 8]] * 2]]), weight, scale=2, sample_type="bilinear", num_filter=1)
    assert_allclose(y.asnumpy()[0, 0, 1], [0, 1, 3, 5, 7, 6])


def test_random_slopes_are_drawn_only_in_training():
    x = -nd.ones(1000)
    x.attach_grad()
    options = {"act_type": "rrelu", "lower_bound": 0.1, "upper_bound": 0.3}
    assert_allclose(nd.LeakyReLU(x, **options)[0].asnumpy(), -0.2, 1e-6)
    with autograd.record():
        y, drawn = nd.LeakyReLU(x, **options)
    y.backward()
    slopes = -y.asnumpy()
    assert_allclose([slopes.min(), slopes.mean(), slopes.max()], [0.1, 0.2, 0.3], atol=0.02)
    assert_allclose([x.grad.asnumpy(), drawn.asnumpy()], [slopes, slopes])


@pytest.mark.parametrize(("kind", "absolute"), [("elu", 0), ("gelu", 3e-7)])
def test_float32_activations_over_the_whole_range(kind, absolute):
    sizes = np.concatenate([np.geomspace(1e-30, 1e30, 2000), np.linspace(0, 100, 4000), [np.inf, np.nan]])
    x = nd.array(np.concatenate([sizes, -sizes]))
    single, double = [nd.LeakyReLU(x.astype(dtype), act_type=kind).asnumpy() for dtype in ("float32", "float64")]
    np.testing.assert_allclose(single, double, rtol=5e-7, atol=absolute)
