import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import engine as mx
from engine import nd
from engine.gluon import data
from engine.gluon.contrib.data import IntervalSampler


def as_lists(batch):
    if isinstance(batch, list):
        return [as_lists(part) for part in batch]
    return type(batch), batch.shape, np.dtype(batch.dtype), batch.tolist()


def test_samplers():
    assert list(data.SequentialSampler(3, start=2)) == [2, 3, 4]
    assert list(data.FilterSampler(lambda x: x > 4, [5, 1, 7])) == [0, 2]
    for rollover, expected in [(True, [0, 3, 6, 1, 4, 2, 5]), (False, [0, 3, 6])]:
        sampler = IntervalSampler(7, 3, rollover)
        assert list(sampler) == expected and len(sampler) == len(expected)
    np.random.seed(1)
    assert list(data.RandomSampler(6)) == [2, 1, 4, 0, 3, 5]  # as in MXNet
    assert sorted(data.RandomSampler(9000)) == list(range(9000))


@pytest.mark.parametrize(
    ("last_batch", "first", "second"),
    [
        ("keep", [[0, 1, 2], [3, 4]], [[0, 1, 2], [3, 4]]),
        ("discard", [[0, 1, 2]], [[0, 1, 2]]),
        ("rollover", [[0, 1, 2]], [[3, 4, 0], [1, 2, 3]]),
    ],
)
def test_last_batch(last_batch, first, second):
    sampler = data.BatchSampler(data.SequentialSampler(5), 3, last_batch)
    for expected in first, second:
        assert len(sampler) == len(expected)
        assert list(sampler) == expected


def test_views():
    numbers = data.SimpleDataset(range(10))
    assert [list(numbers.shard(3, i)) for i in range(3)] == [[0, 1, 2, 3], [4, 5, 6], [7, 8, 9]]
    assert list(numbers.take(2)) == [0, 1] and len(numbers.take(None)) == len(numbers.take(99)) == 10
    assert list(numbers.filter(lambda x: x % 4 == 0)) == [0, 4, 8]
    assert list(numbers.sample(data.SequentialSampler(2, 5))) == [5, 6]


def test_transforms_are_lazy_unless_told():
    calls = []

    def double(x):
        calls.append(x)
        return 2 * x

    pairs = data.ArrayDataset([1, 2], "ab")
    lazy = pairs.transform_first(double)
    assert not calls and lazy[1] == (4, "b")
    eager = pairs.transform_first(double, lazy=False)
    assert list(eager) == [(2, "a"), (4, "b")] and calls == [2, 1, 2]
    assert pairs.transform(lambda x, y: y * x)[1] == "bb"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: data.ArrayDataset([1], [1, 2]), r"lengths \[1, 2\]"),
        (lambda: data.SimpleDataset([1]).shard(2, 2), "no shard 2"),
        (lambda: data.DataLoader([1]), "batch_size or batch_sampler"),
        (lambda: data.DataLoader([1], 0), "at least 1"),
        (lambda: data.DataLoader([1], 1, last_batch="pad"), "'pad'"),
        (lambda: data.DataLoader([1], 1, shuffle=True, sampler=[0]), "shuffle"),
        (lambda: data.DataLoader([1], 1, batch_sampler=[[0]]), "batch_sampler"),
        (lambda: list(data.DataLoader([np.ones(2), np.ones(1)], 2)), r"\(2,\) and \(1,\)"),
        (lambda: list(data.DataLoader([nd.ones(2), nd.ones(1)], 2)), r"\(2,\) and \(1,\)"),
        (lambda: list(data.DataLoader([(1, 2), (1,)], 2)), "tuples of lengths"),
        (lambda: list(data.DataLoader(["a"], 1)), "not str"),
        (lambda: list(data.DataLoader(np.ones(3), batch_sampler=[[0, 3]])), "index 3 is out of range"),
        (lambda: list(data.DataLoader(np.ones(3), batch_sampler=[[-4]])), "index -4 is out of range"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises((ValueError, TypeError, IndexError), match=message):
        make()


def test_default_batches_keep_dtypes_and_nesting():
    (batch,) = data.DataLoader([((1, 2.0), True, nd.ones(1))] * 2, 2)
    (whole, real), truth, array = batch
    assert [each.dtype for each in (whole, real, truth, array)] == [np.int64, np.float64, np.bool_, np.float32]
    assert array.shape == (2, 1)
    assert data.dataloader.default_mp_batchify_fn([1, 2]).context == mx.Context("cpu_shared")


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sampled_from(["uint8", "int32", "float16", "float64", "bool"]),
    st.lists(st.integers(1, 3), max_size=2),
    st.sampled_from([np.asarray, np.asfortranarray, lambda x: x[::-1], lambda x: nd.array(x, dtype=x.dtype), list]),
    st.sampled_from(
        [
            data.ArrayDataset,
            data.SimpleDataset,
            lambda x: data.ArrayDataset(x, np.arange(8), [(0.5, 1)] * 8).shard(1, 0),
        ]
    ),
    st.lists(st.integers(-8, 7), min_size=1, max_size=5),
)
def test_gathering_a_batch_equals_stacking_its_samples(dtype, shape, hold, wrap, indices):
    dataset = wrap(hold(np.random.default_rng(0).integers(0, 99, (8, *shape)).astype(dtype)))
    (batch,) = data.DataLoader(dataset, batch_sampler=[indices])
    assert as_lists(batch) == as_lists(data.dataloader.default_batchify_fn([dataset[i] for i in indices]))


def test_a_subclass_is_read_through_its_own_getitem():
    class Negated(data.ArrayDataset):
        def __getitem__(self, index):
            return -super().__getitem__(index)

    assert next(iter(data.DataLoader(Negated(np.arange(3)).take(2), 2))).tolist() == [0, -1]
