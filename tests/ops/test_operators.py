"""Every elementwise and layout operator of mx.nd, against NumPy and finite differences. Add a row for a new one."""

import math
import operator
from statistics import NormalDist

import numpy as np
import pytest

from engine import nd
from tests.ops.checks import FLOATS, NUMBERS, Case, check_gradients, check_values

ONE = [[()], [(0, 3)], [(3, 5)], [(700,)]]
TWO = [[(), ()], [(3, 5), (3, 5)], [(2, 1, 5), (3, 1)], [(1,), (9, 70)], [(0, 3), (3,)]]
CUBE = [[(2, 3, 4)]]
POSITIVE, SMALL = (0.5, 3), (-0.9, 0.9)


def unary(name, reference=None, **options):
    return Case(name, getattr(nd, name), reference or getattr(np, name), ONE, **options)


def binary(name, reference=None, **options):
    return Case(name, getattr(nd, name), reference or getattr(np, name), TWO, **options)


def both(name, function, shapes, **options):
    """Code that means the same to both libraries."""
    return Case(name, function, function, shapes, **options)


def moved(name, function, reference, shapes=CUBE):
    return Case(name, function, reference, shapes, dtypes=("float32", "uint8", "int64"))


def each(function):
    return np.vectorize(function, otypes=[float])


def digamma(x):
    return -np.euler_gamma - 1 / x + sum(x / (n * (n + x)) for n in range(1, 2000)) + np.log1p(x / 1999.5)


CASES = [
    *[unary(name) for name in ("exp", "expm1", "sin", "cos", "arctan", "sinh", "cosh", "tanh", "arcsinh")],
    *[unary(name) for name in ("degrees", "radians", "floor", "ceil", "trunc")],
    unary("fix", np.trunc),
    *[unary(name, domain=POSITIVE) for name in ("sqrt", "cbrt", "log", "log2", "log10", "log1p", "reciprocal")],
    *[unary(name, domain=SMALL) for name in ("tan", "arcsin", "arccos", "arctanh")],
    *[unary(name, dtypes=NUMBERS) for name in ("abs", "sign", "square", "negative", "logical_not")],
    *[unary(name, dtypes=NUMBERS) for name in ("zeros_like", "ones_like")],
    unary("arccosh", domain=(1.5, 3)),
    unary("identity", np.copy, dtypes=NUMBERS),
    unary("stop_gradient", np.copy, order=0),
    unary("rsqrt", lambda x: x**-0.5, domain=POSITIVE),
    unary("rcbrt", lambda x: 1 / np.cbrt(x), domain=POSITIVE),
    unary("round", lambda x: np.trunc(x + np.sign(x) / 2)),
    unary("rint", lambda x: np.ceil(x - 0.5)),
    unary("erf", each(math.erf)),
    unary("erfinv", each(lambda y: NormalDist().inv_cdf((y + 1) / 2) / math.sqrt(2)), domain=SMALL),
    unary("gamma", each(math.gamma), domain=POSITIVE),
    unary("gammaln", each(math.lgamma), domain=POSITIVE),
    unary("digamma", digamma, domain=POSITIVE, dtypes=("float32",), order=1),
    unary("relu", lambda x: np.maximum(x, 0), dtypes=NUMBERS),
    unary("sigmoid", lambda x: 1 / (1 + np.exp(-x))),
    unary("softsign", lambda x: x / (1 + abs(x))),
    unary("hard_sigmoid", lambda x: np.clip(x / 5 + 0.5, 0, 1), domain=(-4, 4)),
    unary("smooth_l1", lambda x: np.where(abs(x) < 1, x * x / 2, abs(x) - 0.5)),
    Case("softrelu", lambda x: nd.Activation(x, "softrelu"), lambda x: np.logaddexp(x, 0), ONE),
    Case("clip", lambda x: x.clip(0, 1), lambda x: x.clip(0, 1), ONE, dtypes=NUMBERS),
    *[binary(name, dtypes=NUMBERS) for name in ("add", "subtract", "multiply", "maximum", "minimum")],
    *[binary(name, dtypes=NUMBERS) for name in ("equal", "not_equal", "greater", "greater_equal")],
    *[binary(name, dtypes=NUMBERS) for name in ("logical_and", "logical_or", "logical_xor")],
    binary("lesser", np.less, dtypes=NUMBERS),
    binary("lesser_equal", np.less_equal, dtypes=NUMBERS),
    binary("divide", domain=POSITIVE, dtypes=NUMBERS),
    binary("modulo", np.mod, domain=POSITIVE, dtypes=NUMBERS),
    binary("power", domain=POSITIVE, dtypes=NUMBERS),
    binary("broadcast_hypot", np.hypot),
    *[
        both(f"{function.__name__}_{side}", apply, ONE, domain=POSITIVE, dtypes=FLOATS)
        for function in (operator.sub, operator.truediv, operator.floordiv, operator.mod, operator.pow, operator.lt)
        for side, apply in (("left", lambda x, f=function: f(1.5, x)), ("right", lambda x, f=function: f(x, 1.5)))
    ],
    both("shared_input", lambda a, b: a * a + a * b - b, TWO),
    Case("add_n", nd.add_n, lambda *xs: sum(xs), [[(3,)] * 3, [(2, 3)] * 60], dtypes=("float32", "int32"), order=1),
    Case("where", lambda c, x, y: nd.where(c > 0, x, y), lambda c, x, y: np.where(c > 0, x, y), [[(3, 5)] * 3]),
    Case(
        "where_rows",
        lambda c, x, y: nd.where(c > 0, x, y),
        lambda c, x, y: np.where(c[:, None] > 0, x, y),
        [[(6,), (6, 2), (6, 2)]],
    ),
    Case("astype", lambda x: x.astype("float64").astype(x.dtype), np.copy, ONE, dtypes=NUMBERS),
    both("copy", lambda x: x.copy(), ONE),
    moved("reshape_view", lambda x: x.reshape(0, -1), lambda x: x.reshape(2, 12)),
    moved("reshape", lambda x: nd.reshape(x, (-3, -4, 2, -1)), lambda x: x.reshape(6, 2, 2)),
    moved("reshape_reverse", lambda x: nd.reshape(x, (-1, 0), reverse=True), lambda x: x.reshape(6, 4)),
    moved("reshape_like", nd.reshape_like, lambda a, b: a.reshape(b.shape), [[(2, 3), (6,)]]),
    moved("flatten", nd.flatten, lambda x: x.reshape(2, 12)),
    moved("T", lambda x: x.T, lambda x: x.T, [*CUBE, [(70, 90)], [(0, 2)]]),
    moved("transpose", lambda x: x.transpose((1, 2, 0)), lambda x: x.transpose(1, 2, 0)),
    moved("swapaxes", lambda x: x.swapaxes(0, -1), lambda x: x.swapaxes(0, -1)),
    moved("moveaxis", lambda x: nd.moveaxis(x, 0, 2), lambda x: np.moveaxis(x, 0, 2)),
    moved("expand_dims", lambda x: x.expand_dims(-1), lambda x: x[..., None]),
    moved("squeeze", nd.squeeze, np.squeeze, [[(1, 3, 1, 2)]]),
    moved("flip", lambda x: x.flip((0, 2)), lambda x: x[::-1, :, ::-1]),
    moved("row", lambda x: x[1], lambda x: x[1]),
    moved("slices", lambda x: x[None, :, ::-2, 1], lambda x: x[None, :, ::-2, 1]),
    moved("slice", lambda x: x.slice((None, 2), (1, None), (1, -1)), lambda x: x[:1, 2::-1]),
    moved("slice_axis", lambda x: x.slice_axis(2, -3, None), lambda x: x[..., -3:]),
    moved("slice_like", lambda a, b: a.slice_like(b, (1,)), lambda a, b: a[:, :2], [[(3, 4), (1, 2)]]),
    moved("concat", nd.concat, lambda *xs: np.concatenate(xs, 1), [[(2, 3), (2, 0), (2, 1), (2, 3)], [(2, 2)]]),
    moved("stack", lambda *xs: nd.stack(*xs, axis=-1), lambda *xs: np.stack(xs, -1), [[(2, 3)] * 3]),
    moved("split", lambda x: x.split(3, squeeze_axis=True), lambda x: list(x.swapaxes(0, 1))),
    moved("split_part", lambda x: x.split(2, axis=2)[1], lambda x: x[..., 2:]),
    moved("split_v2", lambda x: x.split_v2((1, 3), axis=2), lambda x: np.split(x, (1, 3), 2)),
    moved("tile", lambda x: x.tile((2, 1, 3, 2)), lambda x: np.tile(x, (2, 1, 3, 2))),
    moved("repeat", lambda x: x.repeat(2, 1), lambda x: x.repeat(2, 1)),
    moved("repeat_flat", lambda x: x.repeat(3), lambda x: x.repeat(3)),
    moved("broadcast_to", lambda x: x.broadcast_to((2, 0, 4)), lambda x: np.broadcast_to(x, (2, 3, 4)), [[(3, 1)]]),
    moved("broadcast_axes", lambda x: x.broadcast_axes(1, 4), lambda x: x.repeat(4, 1), [[(3, 1)]]),
    moved("broadcast_like", nd.broadcast_like, lambda a, b: np.broadcast_to(a, b.shape), [[(1, 3), (2, 3)]]),
    moved("diag", lambda x: x.diag(1, 2, 0), lambda x: x.diagonal(1, 2, 0)),
    moved("diag_vector", lambda x: nd.diag(x, -1), lambda x: np.diag(x, -1), [[(3,)]]),
    moved("blocks", lambda x: x.space_to_depth(2).depth_to_space(2), np.copy, [[(2, 3, 4, 6)]]),
    moved("space_to_depth", lambda x: x.space_to_depth(2)[:, 3:6], lambda x: x[..., ::2, 1::2], [[(2, 3, 4, 6)]]),
    moved("arange_like", lambda x: nd.contrib.arange_like(x, 1, 2, axis=1), lambda x: [np.array([1, 3, 5])]),
    moved(
        "index_copy",
        lambda x, new: nd.contrib.index_copy(x, nd.array([2, 0]), new),
        lambda x, new: np.stack([new[1], x[1], new[0]]),
        [[(3, 2), (2, 2)]],
    ),
    moved(
        "fill_element_0index",
        lambda x, new: nd.fill_element_0index(x, new, nd.arange(3)),
        lambda x, new: np.where(np.eye(3), new, x),
        [[(3, 3), (3,)]],
    ),
    *[
        moved(
            f"pad_{mode}",
            lambda x, mode=mode: x.pad(mode, (0, 1, 2, 0, 3, 3)),
            lambda x, mode=mode: np.pad(x, ((0, 1), (2, 0), (3, 3)), mode),
        )
        for mode in ("constant", "edge", "reflect")
    ],
    moved("Crop", lambda x: nd.Crop(x[None], offset=(1, 0), h_w=(2, 3)), lambda x: x[None, :, 1:, :3]),
    moved("SequenceLast", lambda x: nd.SequenceLast(x, nd.array([3, 1]), True, 1), lambda x: x[[0, 1], [2, 0]]),
    moved(
        "SequenceReverse",
        lambda x: nd.SequenceReverse(x, nd.array([2, 3]), True),
        lambda x: x[[[1, 2], [0, 1], [2, 0]], [0, 1]],
        [[(3, 2, 4)]],
    ),
    Case(
        "SpatialTransformer",
        lambda x: nd.SpatialTransformer(x[None], nd.array([[-1, 0, 0, 0, 0.5, 0]], dtype=x.dtype), (2, 4)),
        lambda x: (x[None, :, 1:, ::-1] + x[None, :, :2, ::-1]) / 2,
        CUBE,
    ),
    Case(
        "ROIAlign",
        lambda x: nd.contrib.ROIAlign(x, nd.array([[1, 0, 0, 4, 2], [-1, 0, 0, 4, 2]]), (1, 2), 1, aligned=True),
        lambda x: np.stack([x[1], 0 * x[1]]).reshape(2, 20, 1, 2, 2, 2).mean((3, 5)),
        [[(2, 20, 2, 4)]],
    ),
    Case("khatri_rao", nd.khatri_rao, lambda a, b: (a[:, None] * b).reshape(6, 4), [[(2, 4), (3, 4)]]),
    Case("quadratic", lambda x: nd.contrib.quadratic(x, 1, 2, 3), lambda x: x * x + 2 * x + 3, ONE),
    Case("div_sqrt_dim", nd.contrib.div_sqrt_dim, lambda x: x / 2, CUBE),
    Case(
        "pdf_normal",
        nd.random_pdf_normal,
        lambda x, mu, sigma: each(lambda x, *p: NormalDist(*p).pdf(x))(x, mu[:, None], sigma[:, None]),
        [[(2, 3), (2,), (2,)]],
        POSITIVE,
    ),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_values(case):
    check_values(case)


@pytest.mark.parametrize("case", [case for case in CASES if case.order], ids=lambda case: case.name)
def test_gradients(case):
    check_gradients(case)
