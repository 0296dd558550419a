"""Linear algebra, against NumPy and finite differences."""

import itertools

import numpy as np
import pytest

import engine
from engine import nd
from engine._ops import linalg
from tests.ops.checks import Case, array_of, check_gradients, check_values

L = nd.linalg
SQUARE, WIDE, TALL = [[(2, 3, 3)], [(1, 1)]], [[(2, 2, 4)]], [[(4, 3)]]


def t(x):
    return x.swapaxes(-1, -2)


def regular(x):
    """Far from singular."""
    return x + 6 * (nd if isinstance(x, nd.NDArray) else np).eye(x.shape[-1], dtype=x.dtype)


def definite(x):
    return regular(x + t(x)) + regular(x * 0)


def case(name, function, reference, shapes, prepare=regular, **options):
    def prepared(function):
        return lambda first, *rest: function(prepare(first), *rest)

    return Case(name, prepared(function), prepared(reference), shapes, (-1, 1), ("float32", "float64"), **options)


def triangular(name, transpose, rightside, lower):
    def reference(a, b):
        a = np.tril(a) if lower else np.triu(a)
        a = t(a) if transpose else a
        a = np.linalg.inv(a) if name == "trsm" else a
        return 2 * (b @ a if rightside else a @ b)

    def function(a, b):
        return getattr(L, name)(a, b, transpose, rightside, lower, 2)

    shapes = [[(2, 3, 3), (2, 4, 3) if rightside else (2, 3, 4)]]
    return case(f"{name}_{transpose:d}{rightside:d}{lower:d}", function, reference, shapes, order=1 + lower)


def eigenrows(x):
    values, vectors = np.linalg.eigh(x)
    return [t(vectors * np.sign(np.take_along_axis(vectors, abs(vectors).argmax(-2)[..., None, :], -2))), values]


def unsigned(factors):
    return [x * x for x in factors]


def gram(x):
    """Of rank 2, however `x` changes."""
    return x[:, :1] * t(x[:, :1]) + x[:, 1:2] * t(x[:, 1:2])


def same(x):
    return x


CASES = [
    *[triangular(name, *flags) for name in ("trmm", "trsm") for flags in itertools.product((False, True), repeat=3)],
    case(
        "gemm2", lambda a, b: L.gemm2(a, b, True, False, 3), lambda a, b: 3 * t(a) @ b, [[(2, 3, 4), (2, 3, 2)]], same
    ),
    case("gemm", lambda *x: L.gemm(*x, beta=2), lambda a, b, c: a @ b + 2 * c, [[(2, 3), (3, 4), (2, 4)]], same),
    case("syrk", L.syrk, lambda a: a @ t(a), WIDE, same),
    case("potrf", L.potrf, np.linalg.cholesky, SQUARE, definite),
    case("potri", L.potri, lambda a: np.linalg.inv(np.tril(a) @ t(np.tril(a))), SQUARE),
    case("inverse", L.inverse, np.linalg.inv, SQUARE),
    case("det", L.det, np.linalg.det, [[(5, 3, 3)]], same),
    case("slogdet", L.slogdet, lambda a: list(np.linalg.slogdet(a)), [[(5, 3, 3)]], same),
    case("syevd", L.syevd, eigenrows, SQUARE, lambda x: x + t(x)),
    case("gelqf", L.gelqf, lambda a: [t(x) for x in np.linalg.qr(t(a))], WIDE, same),
    case("sumlogdiag", L.sumlogdiag, lambda a: np.log(a.diagonal(0, 1, 2)).sum(1), SQUARE[:1]),
    case("extractdiag", lambda a: L.extractdiag(a, -1), lambda a: a.diagonal(-1, -2, -1), SQUARE),
    case("makediag", lambda a: L.makediag(a, 1), lambda a: np.diag(a, 1), [[(3,)]], same),
    case("extracttrian", L.extracttrian, lambda a: a[:, *np.tril_indices(3)], SQUARE[:1]),
    case("maketrian", lambda a: L.maketrian(L.extracttrian(a, 1), 1), lambda a: np.triu(a, 1), SQUARE[:1]),
    case("solve", linalg.solve, np.linalg.solve, [[(3, 3), (2, 3, 4)], [(2, 3, 3), (3, 1)]]),
    case("qr", linalg.qr, np.linalg.qr, WIDE + TALL, same),
    case("svd", lambda a: unsigned(linalg.svd(a)), lambda a: unsigned(np.linalg.svd(a, False)), WIDE + TALL, same),
    case("pinv", lambda a: linalg.pseudoinverse(a, 1e-15), np.linalg.pinv, WIDE + TALL, same),
    case("pinv_of_rank_2", lambda a: linalg.pseudoinverse(a, 1e-5), lambda a: np.linalg.pinv(a, 1e-5), TALL, gram),
    case("singular_values", linalg.singular_values, np.linalg.svdvals, WIDE + TALL, same),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_values_and_gradients(case):
    check_values(case)
    check_gradients(case)


@pytest.mark.parametrize("shape", [(3, 150, 150), (0, 2, 2), (2, 0, 0)])
def test_factors_multiply_back(shape):
    values = np.random.default_rng(0).standard_normal(shape)
    values = values @ t(values) + np.eye(shape[-1])
    x = array_of(values)
    (u, s, vt), (q, lower), (rows, scales) = linalg.svd(x), L.gelqf(x), L.syevd(x)
    products = [L.gemm2(u * s[:, None], vt), L.gemm2(lower, q), L.gemm2(t(rows) * scales[:, None], rows)]
    for product in (*products, L.syrk(L.potrf(x)), L.inverse(L.potri(L.potrf(x)))):
        np.testing.assert_allclose(product.asnumpy(), values, atol=1e-8, strict=True)


@pytest.mark.parametrize(
    ("function", "fill", "message"),
    [
        (L.potrf, -1, "matrix 1 is not positive definite"),
        (L.inverse, 1, "matrix 1 is singular"),
        (L.potri, 0, "matrix 1 is singular"),
        (L.syevd, np.inf, "matrix 1 holds NaN or infinity"),
        (linalg.svd, np.nan, "matrix 1 holds NaN or infinity"),
    ],
)
def test_a_bad_matrix_fails_its_result(function, fill, message):
    with pytest.raises(engine.MXNetError, match=message):
        function(nd.array([np.eye(2), np.full((2, 2), fill)]))[0].asnumpy()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("count", "n", "sides"), [(3000, 3, 1), (200, 9, 7), (5, 32, 2), (5, 33, 2), (3, 17, 45), (3, 64, 64), (2, 65, 65)]
)
def test_systems_on_both_sides_of_the_size_that_goes_to_lapack(dtype, count, n, sides):
    generator, tolerance = np.random.default_rng(0), 100 * np.finfo(dtype).eps
    a = (generator.uniform(-1, 1, (count, n, n)) + 2 * n * np.eye(n)).astype(dtype)
    x, unused = generator.uniform(-1, 1, (count, n, sides)), np.triu(np.full((n, n), np.nan, dtype), 1)

    def check(solver, given, meant):
        found = solver(array_of(given), array_of((meant @ x).astype(dtype)))
        np.testing.assert_allclose(found.asnumpy(), x, atol=tolerance)

    needs_pivots = (a * (np.eye(n, k=-1) == 0))[:, np.roll(range(n), -1)]
    check(linalg.solve, needs_pivots, needs_pivots)
    check(linalg.solve, a[0], a[0])
    check(L.trsm, a + unused, np.tril(a))
    check(lambda a, b: L.trsm(a, b, transpose=True), a + unused, t(np.tril(a)))
    check(lambda a, b: L.trsm(a, b, lower=False), a + t(unused), np.triu(a))


@pytest.mark.main_memory
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "matrix", [[[3, 6], [1, 2]], [[49, 5], [49, 5]], np.arange(9).reshape(3, 3), np.arange(1, 10).reshape(3, 3)]
)
def test_a_singular_matrix_of_small_whole_numbers_has_no_inverse(dtype, matrix):
    with pytest.raises(engine.MXNetError, match="matrix 0 is singular"):
        L.inverse(nd.array(matrix, dtype=dtype)).asnumpy()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_matrix_that_is_nearly_singular_or_badly_scaled_has_an_inverse(dtype):
    eps = float(np.finfo(dtype).eps)
    matrices = np.array([[[1, 1], [1, 1 + eps]], [[1e-15, 2e-15], [3e15, 4e15]]])
    np.testing.assert_allclose(L.inverse(nd.array(matrices, dtype=dtype)).asnumpy(), np.linalg.inv(matrices), rtol=1e-5)


def test_a_singular_matrix_has_a_determinant():
    assert [y.asscalar() for y in (L.det(nd.ones((2, 2))), *L.slogdet(nd.ones((2, 2))))] == [0, 0, -np.inf]


def test_a_hybridized_block_factorises_and_solves():
    class Whiten(engine.gluon.HybridBlock):
        def hybrid_forward(self, F, a, b):
            return F.linalg_trsm(F.linalg.potrf(F.linalg_syrk(a)), b)

    block = Whiten()
    block.hybridize()
    whiten = case(
        "whiten", block, lambda a, b: np.linalg.solve(np.linalg.cholesky(a @ t(a)), b), [[(3, 3), (3, 2)]], order=1
    )
    check_values(whiten)
    check_gradients(whiten)
