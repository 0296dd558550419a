"""mx.np's native functions against NumPy and finite differences. A row is code that means the same to both."""

import numpy
import pytest

import engine
from engine import nd, npx, sym
from tests.ops.checks import Case, as_list, check_gradients, check_values

CUBE, MATRIX, SQUARES = [[(2, 3, 4)]], [[(3, 4)], [(0, 2)]], [[(3, 3)], [(2, 3, 3)]]
PAIRS = [[(), ()], [(2, 1, 3), (4, 1)], [(0, 3), (3,)]]
MOVED = {"dtypes": ("float32", "uint8", "int64")}
REAL = {"dtypes": ("float32", "float64")}
WHOLE = {"dtypes": ("int32", "int64"), "order": 0}
MODES = ("edge", "reflect", "symmetric", "wrap", "maximum", "minimum")
SUBSCRIPTS = {
    "ij,jk": [(2, 3), (3, 4)],
    "ii": [(3, 3)],
    "iji->j": [(3, 2, 3)],
    "iii,i->i": [(2, 2, 2), (2,)],
    "bij,bjk->kbi": [(2, 3, 4), (2, 4, 2)],
    "...i,...i": [(2, 1, 3), (4, 3)],
    "i...j,j->...i": [(2, 3, 2, 4), (4,)],
    "ab,bc,cd,d->a": [(2, 3), (3, 4), (4, 2), (2,)],
    "i,j,->ji": [(2,), (3,), ()],
    "ij,kl->": [(2, 3), (2, 2)],
    "ij,ij->i": [(2, 1), (2, 3)],
    "Ba,aC": [(2, 0), (0, 3)],
}

# (code over `np`, the inputs a, b, c and d, and their dtype t; the inputs' shapes; options of Case)
ROWS = [
    *[(f"np.{name}(a, b)", PAIRS, {}) for name in ("arctan2", "logaddexp", "copysign", "fmax", "fmin", "outer")],
    *[(f"np.{name}(a, b)", PAIRS, WHOLE) for name in ("bitwise_and", "bitwise_or", "bitwise_xor", "gcd", "lcm")],
    *[(f"np.{name}(a)", MATRIX, {}) for name in ("fabs", "exp2", "positive", "nan_to_num", "deg2rad")],
    *[(f"np.{name}(a)", MATRIX, MOVED) for name in ("ravel", "fliplr", "flipud", "atleast_3d", "diag", "diagflat")],
    *[(f"np.{name}([a, b])", [[(2,)] * 2, [(2, 3)] * 2], MOVED) for name in ("vstack", "hstack", "dstack", "stack")],
    *[(f"np.{name}(a, [1, 2])", CUBE, MOVED) for name in ("vsplit", "hsplit", "dsplit")],
    *[(f"np.{name}(a, {k})", [*CUBE, [(3,)]], MOVED) for name in ("tril", "triu") for k in (-1, 1)],
    *[(f"np.pad(a, ((1, 0), (5, 2)), {mode!r})", [[(2, 3)]], MOVED) for mode in MODES[:4]],
    *[(f"np.pad(a, ((0, 0), (1, 2)), {mode!r})", [[(2, 3)]], MOVED) for mode in MODES[4:]],
    *[
        (f"np.einsum({text!r}, {', '.join('abcd'[: len(shapes)])})", [shapes], REAL)
        for text, shapes in SUBSCRIPTS.items()
    ],
    *[(f"np.linalg.norm(a, {order}, 1)", CUBE, REAL) for order in ("None", 1, 3, -1, "np.inf", "-np.inf")],
    *[
        (f"np.linalg.norm(a, {order}, (2, 0), True)", CUBE, REAL)
        for order in (1, -1, 2, -2, "np.inf", "'fro'", "'nuc'")
    ],
    *[(f"np.linalg.{name}(a + 9 * np.eye(3, dtype=t))", SQUARES, REAL) for name in ("inv", "det")],
    ("np.fmod(a, b)", PAIRS, {"domain": (0.5, 3), **REAL}),
    ("np.left_shift(a, 2) + np.right_shift(a, 1) + np.invert(a)", MATRIX, WHOLE),
    ("np.around(a, 1)", MATRIX, {"dtypes": ("float64", "int32"), "order": 0}),
    ("np.around(a * 9, -1)", MATRIX, {"dtypes": ("float64", "int32"), "order": 0}),
    ("np.clip(a, None, b)", PAIRS, MOVED),
    ("np.where(a > 1, a, b)", PAIRS, MOVED),
    ("np.reshape(a, (4, -1), order='F')", CUBE, MOVED),
    ("np.rollaxis(a, 2, 1)", CUBE, MOVED),
    ("np.rot90(a, 3, (2, 0))", CUBE, MOVED),
    ("np.roll(a, -5)", MATRIX, MOVED),
    ("np.roll(a, (1, 2, 7), (0, 2, 2))", CUBE, MOVED),
    ("np.repeat(a, [2, 0, 1], 1)", CUBE, MOVED),
    ("np.resize(a, (5, 3))", MATRIX, MOVED),
    ("np.concatenate([a, b], None)", PAIRS, MOVED),
    ("np.column_stack([a, b])", [[(2,), (2, 3)]], MOVED),
    ("np.append(a, b, 1)", [[(2, 1), (2, 3)]], MOVED),
    ("np.array_split(a, 3, 2)", CUBE, MOVED),
    ("np.broadcast_arrays(a, b)", PAIRS, MOVED),
    ("np.meshgrid(a, b, c)", [[(2,), (3,), (4,)]], MOVED),
    ("np.meshgrid(a, b, indexing='ij', sparse=True)", [[(2,), (3,)]], MOVED),
    ("np.delete(a, [0, -1], 2)", CUBE, MOVED),
    ("np.delete(a, slice(None, None, 2))", CUBE, MOVED),
    ("np.delete(a, slice(None, None, 5))", CUBE, MOVED),
    ("np.insert(a, 1, b, 1)", [[(2, 3), (2,)], [(2, 3), (3, 2)], [(2, 3), ()]], MOVED),
    ("np.insert(a, [1], b, 1)", [[(2, 3), (2,)], [(2, 3), (2, 1)]], MOVED),
    ("np.insert(a, [3, 0, 0], b)", [[(2, 3), (3,)]], MOVED),
    ("np.pad(a, ((1, 2), (0, 1)), constant_values=((1, 2), (3, 4)))", MATRIX, MOVED),
    ("np.diagonal(a, -1, 2, 1)", CUBE, MOVED),
    ("np.diag(a, -2)", [[(3,)], [(4, 3)]], MOVED),
    ("np.trace(a, 1, 1, 2)", CUBE, {}),
    ("np.diff(a, 2, 1, 1, b)", [[(2, 3), (2, 2)]], REAL),
    ("np.ediff1d(a, b, b)", [[(2, 3), (2,)]], REAL),
    ("np.average(a, 1, abs(b), True)", [[(2, 3), (3,)], [(2, 3), (2, 3)]], REAL),
    ("np.std(a, 1, ddof=1) + np.var(a, 1)", CUBE, REAL),
    ("np.polyval(a, b)", [[(4,), (2, 3)]], REAL),
    ("np.inner(a, b)", [[(2, 3), (4, 3)], [(), (2,)]], REAL),
    ("np.vdot(a, b)", [[(2, 3), (3, 2)]], REAL),
    ("np.kron(a, b)", [[(2, 3), (2,)], [(2,), (2, 2, 2)]], REAL),
    ("np.einsum(a, [0, Ellipsis], b, [0], [Ellipsis])", [[(2, 3), (2,)]], REAL),
    ("np.linalg.norm(a)", CUBE, REAL),
    ("np.linalg.solve(a + 9 * np.eye(3, dtype=t), b)", [[(3, 3), (3,)], [(2, 3, 3), (2, 3, 1)]], REAL),
    ("np.linalg.eigvalsh(np.add(a, a.swapaxes(-1, -2)), 'U')", SQUARES, REAL),
    ("np.linalg.tensorinv((a + 9 * np.eye(4, dtype=t)).reshape((4, 2, 2)), 1)", [[(4, 4)]], REAL),
    ("np.linalg.tensorsolve((a + 9 * np.eye(4, dtype=t)).reshape((2, 2, 4)), b, (0, 1))", [[(4, 4), (4,)]], REAL),
    ("np.full((2, 3), b, t) * np.ones_like(a) + np.arange(3, dtype=t)", [[(2, 3), (3,)]], MOVED),
    ("np.zeros((), t) + np.linspace(1, 2, 2, dtype=t) * a", [[(2,)]], MOVED),
]


def run(code, np, dtype, inputs):
    return as_list(eval(code, {"np": np, "t": dtype, **dict(zip("abcd", inputs, strict=False))}))


def case(code, shapes, options):
    def function(*arrays):
        return [y.as_nd_ndarray() for y in run(code, engine.np, arrays[0].dtype, [x.as_np_ndarray() for x in arrays])]

    return Case(code, function, lambda *inputs: run(code, numpy, inputs[0].dtype, inputs), shapes, **options)


CASES = [case(*row) for row in ROWS]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_values(case):
    check_values(case)


@pytest.mark.parametrize("case", [case for case in CASES if case.order], ids=lambda case: case.name)
def test_gradients(case):
    check_gradients(case)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_in_a_graph(case):
    dtype = case.dtypes[0]
    arrays = dict(zip("abcd", map(engine.np.array, case.inputs(case.shapes[0], dtype)), strict=False))
    graph = sym.Group(run(case.name, sym.np, dtype, [sym.var(name).as_np_ndarray() for name in arrays]))
    for actual, expected in zip(graph.eval(**arrays), run(case.name, engine.np, dtype, arrays.values()), strict=True):
        numpy.testing.assert_allclose(actual.asnumpy(), expected.asnumpy(), 1e-5, 1e-5, strict=True)


def pooled(x):
    return numpy.stack([x[1, :, :4, 1:5].reshape(2, 2, 2, 2, 2).max((2, 4)), numpy.zeros((2, 2, 2))])


NPX_CASES = [
    Case(
        "roi_pooling",
        lambda x: nd.ROIPooling(x, nd.array([[1, 2, 0, 8, 6], [5, 0, 0, 3, 3]], dtype=x.dtype), (2, 2), 0.5),
        pooled,
        [[(2, 2, 5, 6)]],
    ),
    Case(
        "sequence_mask",
        lambda x: nd.SequenceMask(x, nd.array([1, 9]), True, 7, 1),
        lambda x: numpy.where(numpy.array([[1, 0, 0], [1, 1, 1]])[..., None], x, 7),
        CUBE,
        **MOVED,
    ),
    Case(
        "reshape",
        lambda x: npx.reshape(x.as_np_ndarray(), (-5, -6, 2, -1)).as_nd_ndarray(),
        lambda x: x.reshape(6, 2, 2),
        CUBE,
    ),
]


@pytest.mark.parametrize("case", NPX_CASES, ids=lambda case: case.name)
def test_npx(case):
    check_values(case)
    check_gradients(case)


def test_full_refuses_an_out_of_another_dtype():
    with pytest.raises(engine.MXNetError, match="out is float32"):
        engine.np.full(2, 1.5, "int32", out=engine.np.zeros(2))


def test_pad_takes_an_array_of_constants():
    assert engine.np.pad(engine.np.ones(1), 1, constant_values=numpy.array([2, 3])).tolist() == [2, 1, 3]
