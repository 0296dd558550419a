import numpy as np
import pytest
from numpy.testing import assert_array_equal

import engine as mx


@pytest.mark.parametrize("name", ["1.9.1/nd_dict", "1.9.1/nd_sparse", "1.9.1/np_shapes", "2.0.0b1/nd_dict"])
def test_golden_arrays_survive_loading_and_saving(name, golden, tmp_path):
    expected = np.load(golden / f"mxnet-{name}.expected.npz")
    mx.nd.save(tmp_path / "copy", mx.nd.load(golden / f"mxnet-{name}.params"))
    for loaded in (mx.nd.load(str(tmp_path / "copy")), mx.nd.load_frombuffer((tmp_path / "copy").read_bytes())):
        assert loaded.keys() == expected.keys()
        for key, array in loaded.items():
            assert type(array) is mx.nd.NDArray
            assert_array_equal(array.asnumpy(), expected[key], strict=True)


def test_lists_single_arrays_views_and_pending_work(golden, tmp_path):
    matrix = mx.nd.ones((300, 300))
    matrix += matrix * 300
    for data, count in [(matrix[1], 1), ([matrix[2], matrix[3]], 2), ({}, 0)]:
        mx.nd.save(tmp_path / "file", data)
        loaded = mx.nd.load(tmp_path / "file")
        assert [array.asnumpy().tolist() for array in loaded] == [[301] * 300] * count
    assert [array.shape for array in mx.nd.load(golden / "mxnet-2.0.0b1/np_single.npy")] == [(2, 3)]


def test_arrays_load_to_the_cpu_and_can_be_written(tmp_path):
    mx.nd.save(tmp_path / "file", mx.nd.ones(3, ctx=mx.cpu(1)))
    (array,) = mx.nd.load(tmp_path / "file")
    array += 1
    assert array.context == mx.cpu(0) and array.asnumpy().tolist() == [2, 2, 2]


@pytest.mark.parametrize("data", [np.ones(2), [np.ones(2)], {1: mx.nd.ones(1)}, {"a": 1}, "text"])
def test_only_arrays_are_saved(data, tmp_path):
    with pytest.raises((TypeError, ValueError), match="save"):
        mx.nd.save(tmp_path / "file", data)
    assert not list(tmp_path.iterdir())


def test_an_array_that_mxnet_pickled(golden, run_program):
    run_program(f"""
        import pickle, sys, pytest, engine
        from engine._dropin.commands import _search_path
        sys.path += _search_path()
        x = pickle.load(open({str(golden / "mxnet-1.9.1/arrays.pickle")!r}, "rb"))["nd"]
        assert (x + x).asnumpy().tolist() == [[0, 2, 4], [6, 8, 10]] and x.asnumpy().dtype == "int32"
        for use in (lambda x: x.shape, lambda x: x + 1, lambda x: x.asnumpy(), engine.wait):
            with pytest.raises((TypeError, AttributeError)):
                use(type(x)(None))
    """)
