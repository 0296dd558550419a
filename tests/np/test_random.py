"""np.random and npx.random, against NumPy's own samplers."""

import numpy
import pytest

from engine import MXNetError, autograd, np, npx

COUNT = 20_000
LAWS = {
    "uniform": (-1, 3),
    "normal": (1, 2),
    "lognormal": (0.5, 0.7),
    "logistic": (1, 2),
    "gumbel": (1, 2),
    "exponential": (2,),
    "rayleigh": (2,),
    "weibull": (1.5,),
    "pareto": (3,),
    "power": (3,),
    "gamma": (2, 3),
    "beta": (0.5, 2),
    "chisquare": (3,),
    "poisson": (4,),
}


@pytest.fixture(autouse=True)
def seeded():
    np.random.seed(0)


@pytest.mark.parametrize("convert", [float, np.array])
@pytest.mark.parametrize("law", LAWS)
def test_distribution(law, convert):
    ours = getattr(np.random, law)(*map(convert, LAWS[law]), size=COUNT)
    theirs = numpy.sort(getattr(numpy.random.default_rng(0), law)(*LAWS[law], size=COUNT))
    below = [numpy.searchsorted(each, theirs, "right") for each in (numpy.sort(ours.asnumpy()), theirs)]
    assert ours.dtype == "float32"
    assert abs(below[0] - below[1]).max() / COUNT < 0.025  # Kolmogorov-Smirnov, at a level of about 1e-5


@pytest.mark.parametrize("law", list(LAWS)[:10])
def test_gradient_with_respect_to_a_parameter(law):
    def total(last):
        np.random.seed(1)
        return getattr(np.random, law)(*LAWS[law][:-1], last, 20).astype("float64").sum()

    x = np.array(LAWS[law][-1])
    x.attach_grad()
    with autograd.record():
        y = total(x)
    y.backward()
    assert x.grad.item() == pytest.approx((total(x + 0.01) - total(x - 0.01)).item() / 0.02, 1e-2)


def test_shapes_and_dtypes():
    column = np.ones((2, 1))
    drawn = [
        (np.random.rand(), (), "float32"),
        (np.random.randn(2, 3, dtype="float64"), (2, 3), "float64"),
        (np.random.normal(column, np.ones(3)), (2, 3), "float32"),
        (np.random.uniform(out=np.empty(4, "float16")), (4,), "float16"),
        (np.random.randint(5, size=2), (2,), "int64"),
        (np.random.choice(5), (), "int64"),
        (np.random.choice(column, 3), (3, 1), "float32"),
        (npx.random.normal_n(column, 1, 4), (4, 2, 1), "float32"),
        (npx.random.bernoulli(logit=column, dtype="bool"), (2, 1), "bool"),
        (np.random.multivariate_normal(np.zeros((4, 2)), np.eye(2), 3), (3, 4, 2), "float32"),
    ]
    for y, shape, dtype in drawn:
        assert (y.asnumpy().shape, y.dtype) == (shape, dtype)


def test_choice_follows_its_probabilities():
    p = [0.6, 0, 0.3, 0.1]
    numpy.testing.assert_allclose(np.bincount(np.random.choice(4, COUNT, p=p)) / COUNT, p, atol=0.02)
    draws = np.stack([np.random.choice(4, 3, False, p) for _ in range(1000)])
    assert (np.sort(draws) == np.array([0, 2, 3])).all()
    numpy.testing.assert_allclose(np.bincount(draws[:, 0]) / 1000, p, atol=0.06)


@pytest.mark.parametrize("among", [39, 40])
def test_a_choice_without_replacement_is_uniform_and_has_no_repeats(among):
    draws = np.stack([np.random.choice(among, 5, False) for _ in range(2000)]).asnumpy()
    assert (numpy.diff(numpy.sort(draws)) > 0).all()
    for column in draws.T:  # chi-squared, at a level of about 1e-6
        assert ((numpy.bincount(column, minlength=among) * among / 2000 - 1) ** 2).mean() * 2000 < 97


@pytest.mark.main_memory
def test_a_choice_of_a_few_needs_no_memory_for_the_rest():
    drawn = np.random.choice(2**40, 5000, False).tolist()
    assert len(set(drawn)) == 5000
    assert 0 <= min(drawn) < 2**39 < max(drawn) < 2**40


def test_shuffle_and_permutation_keep_the_rows():
    x = np.arange(200).reshape(100, 2)
    rows = x.tolist()
    np.random.shuffle(x)
    for shuffled in (x.tolist(), np.random.permutation(np.array(rows)).tolist()):
        assert shuffled != rows == sorted(shuffled)


def test_multinomial_and_multivariate_normal():
    counts = np.random.multinomial(10**9, np.ones(3) / 3, 2)
    assert counts.sum(1).tolist() == [10**9] * 2
    numpy.testing.assert_allclose(counts / 1e9, 1 / 3, 1e-3)
    cov = [[2, 1], [1, 3]]
    samples = np.random.multivariate_normal([1, -1], cov, COUNT)
    numpy.testing.assert_allclose(np.vstack([samples.mean(0), np.cov(samples.T)]), [[1, -1], *cov], atol=0.15)


def test_a_seed_repeats_every_kind_of_draw():
    def draws():
        npx.random.seed(7)
        return np.random.rand(3).tolist(), np.random.multinomial(99, [0.5, 0.5]).tolist(), np.random.choice(99).item()

    assert draws() == draws()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("normal(0, -1)", "scale must be"),
        ("weibull(np.zeros(1))", "a must be"),
        ("normal(np.ones(2), 1, 3)", "broadcast"),
        ("choice(2, 3, False)", "without replacement"),
        ("choice(2, 2, False, [1, 0])", "probability above 0"),
        ("multinomial(1, [0.8, 0.8, 0])", "pvals"),
        ("multivariate_normal([0, 0], [[1, 2], [2, 1]])", "semidefinite"),
    ],
)
def test_bad_parameters(code, message):
    with pytest.raises(MXNetError, match=message):
        eval(f"np.random.{code}").asnumpy()
