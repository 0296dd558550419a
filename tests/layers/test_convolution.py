import numpy as np
import pytest

from engine import MXNetError, nd
from tests.layers import references
from tests.ops.checks import check_first_gradient, gradient_of


def wave(shape):
    return np.sin(np.arange(np.prod(shape)), dtype=np.float32).astype(np.float64).reshape(shape)


@pytest.fixture
def check(normal, differentiate, agree):
    def run(shape, filters, kernel, stride=1, dilate=1, pad=0, groups=1, dtype="float32"):
        given = {"kernel": kernel, "stride": stride, "dilate": dilate, "pad": pad}
        geometry = {name: tuple(np.broadcast_to(value, len(shape) - 2).tolist()) for name, value in given.items()}
        x, weight, bias = normal(*shape), normal(filters, shape[1] // groups, *geometry["kernel"]), normal(filters)
        y, dx, dw = references.convolution(x, weight, wave, groups, **geometry)
        dy = wave(y.shape)
        expected = [y + bias.reshape(-1, *[1] * (y.ndim - 2)), dx, dw, dy.sum((0, *range(2, y.ndim)))]
        options = {"num_filter": filters, "num_group": groups, **geometry}
        agree(differentiate(lambda *inputs: nd.Convolution(*inputs, **options), [x, weight, bias], dy, dtype), expected)

    return run


@pytest.mark.parametrize("seed", range(8))
def test_random_geometries(check, seed):
    rng = np.random.default_rng(seed)
    for _ in range(8):
        axes, groups = rng.integers(1, 4), int(rng.choice([1, 1, 2, 19]))
        kernel, stride, dilate, pad = rng.integers([[1], [1], [1], [0]], [[4], [4], [3], [4]], (4, axes))
        image = np.maximum((kernel - 1) * dilate + 1 - 2 * pad, 1) + rng.integers(0, 24 // axes, axes)
        channels, filters = rng.choice([1, 1, 1, 3] if groups > 2 else [1, 5, 16, 37, 70], 2) * groups
        shape = (rng.integers(1, 4), channels, *image)
        check(shape, int(filters), kernel, stride, dilate, pad, groups, rng.choice(["float32", "float64"]))


@pytest.mark.parametrize(
    ("shape", "filters", "options"),
    [
        ((3, 40, 30, 21), 70, {"kernel": 3, "pad": 1}),  # Winograd with stored filters
        ((1, 150, 9, 130), 48, {"kernel": 3, "pad": (0, 7)}),
        ((5, 72, 7, 8), 130, {"kernel": 3, "pad": 1}),  # with stored tiles
        ((3, 64, 21, 18), 100, {"kernel": 3, "pad": (2, 0)}),
        ((1, 150, 7, 7), 170, {"kernel": 3, "pad": 1}),  # with few tiles
        ((1, 200, 12, 11), 130, {"kernel": 3, "pad": 1}),
        ((5, 48, 19, 16), 48, {"kernel": 3, "pad": 1, "groups": 3}),  # in groups
        ((3, 140, 20, 20), 150, {"kernel": 3, "pad": 1, "groups": 2}),
        ((2, 190, 12, 12), 180, {"kernel": 3, "pad": 1, "groups": 2}),
        ((1, 380, 8, 8), 440, {"kernel": 3, "pad": 1, "groups": 2}),
        ((2, 90, 22, 33), 100, {"kernel": 3, "dilate": (2, 3), "pad": (2, 1)}),  # by phases
        ((2, 80, 21, 22), 90, {"kernel": 3, "dilate": 2, "pad": (5, 4)}),
        ((2, 80, 24, 24), 90, {"kernel": 3, "dilate": 2, "pad": 2}),
        ((2, 48, 4, 12, 11), 60, {"kernel": 3, "pad": 1}),  # by slices
        ((1, 48, 8, 14, 14), 70, {"kernel": (2, 3, 3), "stride": (3, 1, 1), "dilate": (2, 1, 1), "pad": (1, 0, 0)}),
        ((3, 48, 27, 26), 64, {"kernel": 5, "pad": 2}),  # in pieces
        ((2, 64, 40, 38), 64, {"kernel": (5, 6), "pad": (0, 4), "groups": 2}),
        ((4, 32, 40, 41), 128, {"kernel": 4, "stride": 2, "pad": 1}),
        ((4, 32, 37, 38), 64, {"kernel": (5, 6), "stride": 2, "pad": (3, 0)}),
        ((4, 4, 99, 102), 64, {"kernel": 11, "stride": 4, "pad": 2}),
        ((1, 301, 7, 7), 107, {"kernel": 1}),  # unfolded, with a loose window
        ((2, 35, 13, 12), 170, {"kernel": 3, "stride": 2, "pad": 1, "dtype": "float64"}),
        ((1, 70, 5, 15), 150, {"kernel": 1}),  # with none
        ((3, 530, 1, 1), 29, {"kernel": 1}),  # with nothing else
        ((37, 20, 9, 9), 12, {"kernel": 3, "stride": 2}),  # an image's gradient for several examples in a unit
        ((2, 3, 9, 40), 48, {"kernel": 3, "pad": 1}),  # more filters than taps
        ((2, 32, 6, 7), 10, {"kernel": 3, "dilate": 2, "pad": 2, "groups": 2}),  # an image's gradient by convolution
        ((9, 2, 40, 41), 20, {"kernel": 5}),  # a weight's gradient in parts
        ((2, 128, 9, 9), 300, {"kernel": 3, "stride": 2, "pad": 1}),  # several bundles and stretches of depth
        ((2, 20, 70, 50), 20, {"kernel": 3, "stride": 2, "pad": 1, "groups": 20}),  # depthwise, in bands
        ((1, 3, 2000), 3, {"kernel": 5, "dilate": 3, "pad": 20, "groups": 3}),
        ((3, 24, 9, 21), 24, {"kernel": 3, "pad": 1, "groups": 6}),  # vectors along the pixels
        ((2, 40, 5, 70), 1, {"kernel": 3, "pad": 1, "dtype": "float64"}),
        ((0, 3, 5, 5), 4, {"kernel": 3}),
        ((0, 3, 5, 5), 3, {"kernel": 3, "groups": 3}),
        ((2, 3, 6, 5), 4, {"kernel": 3, "dtype": "float16"}),
    ],
)
def test_each_kernel_beyond_one_block(check, shape, filters, options):
    check(shape, filters, **options)


def test_channels_last(normal, differentiate, agree):
    x, weight, dy = normal(2, 6, 7, 8), normal(4, 3, 3, 2), normal(2, 4, 5, 7)
    options = {"kernel": (3, 2), "num_filter": 4, "num_group": 2, "no_bias": True}
    expected = differentiate(lambda *inputs: nd.Convolution(*inputs, **options), [x, weight], dy)
    x, weight, dy, *expected = [np.moveaxis(each, 1, -1) for each in (x, weight, dy, *expected)]
    agree(differentiate(lambda *inputs: nd.Convolution(*inputs, layout="NHWC", **options), [x, weight], dy), expected)


@pytest.mark.parametrize("size", [{"pad": (1, 0), "adj": (1, 2)}, {"target_shape": (8, 7)}])
def test_deconvolution_is_the_transpose(normal, differentiate, agree, size):
    image, pad = ((8, 13), (1, 0)) if "adj" in size else ((8, 7), (1, 2))
    geometry = {"kernel": (3, 2), "stride": (2, 3), "dilate": (1, 1)}
    dx, weight, bias = normal(2, 6, *image), normal(4, 3, 3, 2), normal(6)
    dy, x, dw = references.convolution(dx, weight, wave, 2, pad=pad, **geometry)
    options = {"num_filter": 6, "num_group": 2, "no_bias": False, **geometry, **size}
    actual = differentiate(lambda *inputs: nd.Deconvolution(*inputs, **options), [wave(dy.shape), weight, bias], dx)
    agree(actual, [x + bias[:, None, None], dy, dw, dx.sum((0, 2, 3))])


def test_second_gradients(normal):
    def convolve(x, weight):
        return nd.Convolution(x, weight, kernel=(2, 3), stride=(2, 1), pad=(1, 1), num_filter=3, no_bias=True)

    check_first_gradient(gradient_of(convolve), [normal(2, 2, 4, 5), normal(3, 2, 2, 3)])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"num_filter": 5}, r"weight must have shape \(5, 3, 3, 3\)"),
        ({"num_group": 2}, "num_group=2 must divide the 3 channels"),
        ({"dilate": (3, 3)}, "does not fit an image"),
        ({"stride": (0, 1)}, "stride needs 2 values of at least 1"),
        ({"kernel": (3,)}, "needs data with 3 axes"),
        ({"layout": "NCW"}, "layout must be one of"),
        ({"no_bias": False}, "give a bias"),
    ],
)
def test_refusals(change, message):
    options = {"kernel": (3, 3), "num_filter": 4, "no_bias": True} | change
    with pytest.raises(MXNetError, match=message):
        nd.Convolution(nd.ones((1, 3, 5, 5)), nd.ones((4, 3, 3, 3)), **options)
