from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import engine
from engine import MXNetError, autograd, nd
from engine._ops import sampling

COUNT = 100_000


@pytest.fixture(autouse=True)
def _seeded():
    engine.random.seed(11)


def assert_same_distribution(ours, theirs):
    """Kolmogorov and Smirnov's test, at a level of about one in a million."""
    points = np.concatenate([ours, theirs])
    below = [np.searchsorted(np.sort(samples), points, "right") / len(samples) for samples in (ours, theirs)]
    assert np.abs(below[0] - below[1]).max() < 2.7 * np.sqrt(1 / len(ours) + 1 / len(theirs))


def test_the_generator_gives_its_published_answer():
    """Threefry-2x64-20 of a zero key and counter, from the known-answer tests of its authors' Random123."""
    fractions = sampling.uniform.op.create(nd.NDArray, None, 0, 0, 1, shape=(2,), dtype=np.dtype("float64"))
    assert [int(x * 2**52) for x in fractions.tolist()] == [0xC2B6E3A8C2C69865 >> 12, 0x6F81ED42F350084D >> 12]


def test_normal_and_exponential_samples_are_accurate_transforms_of_uniform_ones():
    def draw(distribution, *parameters):
        return distribution.op.create(nd.NDArray, None, 5, *parameters, shape=(4000,), dtype=np.dtype("f8")).asnumpy()

    fractions = draw(sampling.uniform, 0, 1)
    exponentials = -np.log(fractions + 2.0**-53)
    assert_allclose(draw(sampling.exponential, 1), exponentials, rtol=1e-14, atol=1e-15)
    radii, angles = np.sqrt(2 * exponentials[::2]), fractions[1::2] * np.pi / 4
    pairs = np.sort(np.abs(draw(sampling.normal, 0, 1)).reshape(-1, 2))
    assert_allclose(pairs, np.c_[radii * np.sin(angles), radii * np.cos(angles)], rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "parameters", "reference"),
    [
        ("uniform", (-2, 3), lambda rng: rng.uniform(-2, 3, COUNT)),
        ("normal", (1, 2), lambda rng: rng.normal(1, 2, COUNT)),
        ("exponential", (3,), lambda rng: rng.exponential(3, COUNT)),
        *[("gamma", (a, 2), lambda rng, a=a: rng.gamma(a, 2, COUNT)) for a in (0.2, 1, 7.5)],
        *[("poisson", (m,), lambda rng, m=m: rng.poisson(m, COUNT)) for m in (0, 0.3, 9.9, 10, 75, 1e6)],
        ("negative_binomial", (3, 0.4), lambda rng: rng.negative_binomial(3, 0.4, COUNT)),
        ("generalized_negative_binomial", (6, 0.5), lambda rng: rng.negative_binomial(2, 0.25, COUNT)),
        ("generalized_negative_binomial", (6, 0), lambda rng: rng.poisson(6, COUNT)),
        ("randint", (-3, 4), lambda rng: rng.integers(-3, 4, COUNT)),
    ],
)
def test_distributions(rng, name, parameters, reference):
    draw, expected = getattr(nd.random, name), reference(rng)
    samples = draw(*parameters, shape=COUNT + 1).asnumpy()
    assert samples.dtype == (np.int32 if name == "randint" else np.float32)
    assert_same_distribution(samples, expected)
    if name != "randint":
        arrays = [nd.array([1, parameter]) for parameter in parameters]
        assert_same_distribution(draw(*arrays, shape=COUNT, dtype="float64").asnumpy()[1], expected)


def test_samples_are_uncorrelated():
    first, second = nd.random.randn(COUNT).asnumpy(), nd.random.randn(COUNT).asnumpy()
    for other in (second, np.roll(first, 1), np.roll(first, 1024)):
        assert abs(np.corrcoef(first, other)[0, 1]) < 0.015
        assert abs(np.corrcoef(first**2, other**2)[0, 1]) < 0.015


def test_wide_ranges_of_integers_are_unbiased():
    samples = nd.random.randint(-(2**63), 2**62, COUNT, dtype="int64").asnumpy()
    assert_allclose(np.bincount(samples % 3) / COUNT, 1 / 3, atol=0.01)


def test_multinomial():
    probabilities = nd.array([[0, 0.25, 0, 0.75, 0], [0.2] * 5])
    probabilities.attach_grad()
    with autograd.record():
        samples, logs = nd.random.multinomial(probabilities, shape=COUNT, get_prob=True)
    logs.backward()
    counts = np.array([np.bincount(row, minlength=5) for row in samples.asnumpy()])
    assert_allclose(counts / COUNT, probabilities.asnumpy(), rtol=0.03)
    assert_allclose(logs.exp().asnumpy(), np.take_along_axis(probabilities.asnumpy(), samples.asnumpy(), 1), rtol=1e-5)
    assert_allclose(probabilities.grad.asnumpy()[1], counts[1] * 5, rtol=1e-4)
    assert nd.sample_multinomial(probabilities).shape == (2,)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(("categories", "samples"), [(16, 1), (33, 2), (1000, 50), (1000, 100)])
def test_multinomial_finds_where_the_running_totals_pass_a_uniform_sample(rng, dtype, categories, samples):
    weights = rng.integers(0, 9, (300, categories)) * (rng.random((300, categories)) < 0.2)
    weights[:, rng.integers(categories)] += 1
    drawn = nd.random.multinomial(nd.array(weights, dtype=dtype), samples).asnumpy().reshape(-1, samples)
    engine.random.seed(11)
    fractions = nd.random.uniform(shape=drawn.shape, dtype="float64").asnumpy()
    expected = [np.searchsorted(row, u * row[-1], "right") for row, u in zip(weights.cumsum(1), fractions, strict=True)]
    assert_array_equal(drawn, expected)


def test_every_order_is_as_likely():
    rows = nd.arange(6).reshape((3, 2))
    orders = Counter(tuple(nd.shuffle(rows).asnumpy().ravel()) for _ in range(3000))
    assert len(orders) == 6
    assert all(400 < count < 600 for count in orders.values())


def test_dropout():
    x = nd.ones((300, 300))
    assert_array_equal(nd.Dropout(x).asnumpy(), 1)
    x.attach_grad()
    with autograd.record():
        y = nd.Dropout(x, p=0.75)
    y.backward()
    assert set(np.unique(y.asnumpy())) == {0, 4}
    assert y.mean().asscalar() == pytest.approx(1, abs=0.03)
    assert_array_equal(x.grad.asnumpy(), y.asnumpy())
    assert len(np.unique(nd.Dropout(x, axes=(0,), mode="always").asnumpy(), axis=0)) == 1
    assert_array_equal(nd.Dropout(x, p=1, mode="always").asnumpy(), 0)


def test_shapes_dtypes_and_spellings():
    out = nd.zeros((2, 3), engine.cpu(1), "float16")
    for result, shape, dtype in [
        (nd.random.uniform(), (1,), np.float32),
        (nd.random.normal(shape=(0, 2)), (0, 2), np.float32),
        (nd.random.normal(out=out), (2, 3), np.float16),
        (nd.random.gamma_like(out), (2, 3), np.float16),
        (nd.random_poisson(2, (4,), engine.cpu(), "float64"), (4,), np.float64),
        (nd.sample_normal(mu=nd.zeros((2, 3)), sigma=nd.ones((2, 3)), shape=4), (2, 3, 4), np.float32),
        (engine.random.uniform(nd.zeros(3), 1), (3,), np.float32),
    ]:
        assert (result.asnumpy().shape, result.dtype) == (shape, dtype)
    assert nd.random_exponential(lam=4, shape=COUNT).mean().asscalar() == pytest.approx(0.25, rel=0.02)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nd.random.normal(0, -1), "scale must be finite and at least 0, got -1"),
        (lambda: nd.random.normal(nd.zeros(2), -1), "scale must be finite and at least 0, got -1"),
        (lambda: nd.random.uniform(2, 1), "high must be at least low"),
        (lambda: nd.random.gamma(np.nan), "alpha must be"),
        (lambda: nd.random.negative_binomial(1, 0), "p must be above 0"),
        (lambda: nd.random.randint(3, 3), "high must be greater than low"),
        (lambda: nd.random.randint(0, 2**40), "does not fit int32"),
        (lambda: nd.random.normal(dtype="int32"), "dtype must be a float type"),
        (lambda: nd.random.normal("0"), "must be a number or an array"),
        (lambda: nd.random.normal(shape=-1), "negative lengths"),
        (lambda: nd.Dropout(nd.ones(1), p=2), "p must be between 0 and 1"),
    ],
)
def test_a_bad_number_raises_at_the_call(call, message):
    with pytest.raises(MXNetError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nd.random.normal(nd.zeros(2), nd.array([1, -1])), "scale must be .*, which element 1 is not"),
        (lambda: nd.random.poisson(nd.array([np.nan])), "lam must be"),
        (lambda: nd.random.poisson(nd.array([1e30])), "rate of a Poisson distribution"),
        (lambda: nd.random.multinomial(nd.array([2, -1])), "probabilities must be at least 0"),
        (lambda: nd.random.multinomial(nd.zeros(2)), "positive, finite sum"),
    ],
)
def test_a_bad_array_fails_the_task(call, message):
    result = call()
    with pytest.raises(MXNetError, match=message):
        result.asnumpy()


@pytest.mark.main_memory
def test_seeds():
    def draw(ctx=None):
        return nd.random.uniform(shape=4, ctx=ctx).tolist()

    first = [draw(), draw(), draw(engine.cpu(1))]
    assert len(set(map(tuple, first))) == 3
    engine.random.seed(11)
    with ThreadPoolExecutor(1) as other_thread:
        assert [other_thread.submit(draw).result(), draw(), draw(engine.cpu(1))] == first
    for ctx in (engine.cpu(0), engine.cpu(1)):
        engine.random.seed(12, ctx)
    assert draw() == draw(engine.cpu(1)) != first[0]
    with pytest.raises(ValueError, match="must be an integer"):
        engine.random.seed(1.5)


@pytest.mark.main_memory
def test_processes_differ_unless_seeded(run_program):
    source = """
        import os
        import engine

        def show():
            print(engine.nd.random.uniform(shape=3).tolist(), flush=True)

        show()
        engine.random.seed(1)
        for reseed in (False, False, True):
            if not os.fork():
                if reseed:
                    engine.random.seed(1)
                show()
                os._exit(0)
            os.wait()
        show()
    """
    (unseeded, *children, reseeded, parent), again = [run_program(source).stdout.splitlines() for _ in range(2)]
    assert unseeded != again[0]
    assert [*children, reseeded, parent] == again[1:]
    assert reseeded == parent
    assert len({*children, parent}) == 3
