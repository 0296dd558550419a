"""Sharing memory with NumPy, directly and through DLPack."""

import ctypes
import gc
import threading
from types import SimpleNamespace

import numpy
import pytest

import engine
from engine import nd, np

both_classes = pytest.mark.parametrize("module", [nd, np], ids=["nd", "np"])
OFFERS = {
    "array": lambda a: a,
    "producer": lambda a: SimpleNamespace(__dlpack__=a.__dlpack__, __dlpack_device__=a.__dlpack_device__),
    "capsule": lambda a: a.__dlpack__(),
}
if numpy.from_dlpack(numpy.empty(1)).flags.writeable:
    OFFERS["versioned capsule"] = lambda a: a.__dlpack__(max_version=(1, 0))


@both_classes
@pytest.mark.main_memory
def test_an_export_waits_for_pending_work_and_then_stays_in_step(module):
    x, gate = module.zeros((500, 500)), threading.Event()
    if engine.info().engine_type != "NaiveEngine":
        engine.push(gate.wait, writes=[x])
    x += 1
    before = x * 2
    threading.Timer(0, gate.set).start()
    exported = numpy.from_dlpack(x)  # which NumPy 2.0 marks read-only
    memory = numpy.ctypeslib.as_array(exported.ctypes.data_as(ctypes.POINTER(ctypes.c_float)), x.shape)
    assert memory.min() == 1
    memory[:] = 5
    after = x * 2
    x += 1
    assert memory.min() == 6
    memory[:] = 0
    assert (before.max().item(), after.min().item()) == (2, 10)


@both_classes
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float64"])
@pytest.mark.parametrize("offer", OFFERS.values(), ids=OFFERS)
def test_an_import_shares_memory(module, dtype, offer):
    memory = numpy.zeros((2, 3), dtype)
    x = module.from_dlpack(offer(memory))
    x[1] = 1
    assert (x.dtype, memory.sum(), type(x)) == (numpy.dtype(dtype), 3, type(module.ones(1)))


def test_memory_lives_as_long_as_either_side():
    capsule, adopted = nd.to_dlpack_for_read(nd.arange(6)[2:]), nd.from_numpy(numpy.arange(3.0))
    gc.collect()
    nd.zeros(6).wait_to_read()
    assert (nd.from_dlpack(capsule).tolist(), adopted.tolist()) == ([2, 3, 4, 5], [0, 1, 2])
    with pytest.raises(ValueError, match="PyCapsule"):
        nd.from_dlpack(capsule)


def test_memory_that_cannot_be_shared_is_copied_or_refused():
    strided, frozen = numpy.ones((2, 3)).T, numpy.ones(2)
    frozen.flags.writeable = False
    for memory in (strided, frozen):
        for x in (np.from_dlpack(memory), nd.from_numpy(memory)):
            x += 1
            assert (x.min().item(), memory.max()) == (2, 1)
        with pytest.raises(BufferError, match="can be shared"):
            np.from_dlpack(memory, copy=False)


@pytest.mark.main_memory
def test_a_copy_is_made_on_request():
    x, memory = np.ones(2), numpy.ones(2)
    nd.from_dlpack(x.__dlpack__(copy=True))[:] = 0
    nd.from_numpy(memory, zero_copy=False)[:] = 0
    np.from_dlpack(x, copy=True)[:] = 0
    assert x.tolist() == memory.tolist() == [1, 1]
    assert np.shares_memory(x, np.from_dlpack(x.as_nd_ndarray()))


@pytest.mark.main_memory
def test_a_later_write_to_numpys_array_leaves_earlier_results_alone():
    memory = numpy.ones(1_000_000, "float32")
    result = nd.from_numpy(memory) + nd.zeros(memory.shape).exp()
    memory[:] = 99
    assert result.max().item() == 2
