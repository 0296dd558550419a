"""Each scenario goes wrong if one stream runs ahead of another, or of the host, where it must not.

The double's streams are as late as they may be. A real device is made late by a kernel that only passes the time.
"""

import ast
import gc
import inspect
import sys
import textwrap

import numpy as np
import pytest

import engine
from engine import nd
from engine._gpu import cells, copies, devices, exchange, lanes
from tests.gpu.support import enqueued, other_gpu

GPU = engine.gpu()
SIZE = 1000
SLEEP = 'extern "C" __global__ void doze() { for (long long end = clock64() + 50000000; clock64() < end;); }'


def delay(name, context=GPU):
    """Hold one lane back, from after the tasks so far."""
    enqueued()
    cupy = sys.modules["cupy"]
    if not hasattr(cupy, "IS_DOUBLE"):
        with getattr(devices.device(context.device_id), name) as lane, lane.stream:
            cupy.RawKernel(SLEEP, "doze")((1,), (1,), ())


def uploaded(value, context=GPU):
    return nd.array(np.full(SIZE, value), context)


def computed(value, context=GPU):
    return nd.full(SIZE, value, context)


def holds(array, value):
    assert (array.asnumpy() == value).all()


def free_what_is_dropped():
    """Without a GIL, an object that one thread made and another dropped may live on until a collection."""
    enqueued()
    gc.collect()
    devices.device(0).sweep()
    gc.collect()


def is_done(array):
    return engine._runtime.frontend.abi.locate(array, False)[0].written.event.done


def kernel_follows_upload():
    delay("uploads")
    holds(uploaded(1) + 1, 2)


def download_follows_kernel():
    delay("compute")
    holds(computed(3), 3)


def upload_follows_reader():
    x = computed(4)
    x.wait_to_read()
    delay("compute")
    y = x + 1
    x[:] = nd.full(SIZE, 6)
    holds(x, 6)
    holds(y, 5)


def upload_follows_writer():
    delay("compute")
    x = computed(7)
    x[:] = nd.full(SIZE, 8)
    holds(x, 8)
    engine.wait_all()
    holds(x, 8)


def writer_follows_copy_to_another_gpu():
    x = computed(9)
    delay("uploads", other_gpu())
    y = x.copyto(other_gpu())
    x += 1
    holds(x, 10)
    holds(y, 9)


def source_outlives_copy_to_another_gpu():
    delay("uploads", other_gpu())
    y = computed(11).copyto(other_gpu())
    enqueued()
    holds(computed(12), 12)
    holds(y, 11)


def uploaded_memory_outlives_its_reader():
    x = uploaded(13)
    x.wait_to_read()
    delay("compute")
    y = x + 1
    del x
    enqueued()
    holds(uploaded(15), 15)
    holds(y, 14)


def memory_outlives_an_upload_into_it():
    x = computed(16)
    delay("uploads")
    x[:] = nd.full(SIZE, 17)
    del x
    enqueued()
    y = computed(18)
    holds(y, 18)
    engine.wait_all()
    holds(y, 18)


def pinned_source_is_read_before_it_changes():
    source = nd.full(SIZE, 19, engine.cpu_pinned())
    delay("uploads")
    x = source.copyto(GPU)
    source += 1
    source.wait_to_read()
    holds(x, 19)


def pinned_target_is_filled_before_it_is_read():
    delay("downloads")
    holds(computed(21).copyto(engine.cpu_pinned()) + 1, 22)


def wait_to_read_waits_for_the_device():
    delay("compute")
    x = computed(23)
    x.wait_to_read()
    assert is_done(x)


def wait_covers_readers():
    x = uploaded(24)
    x.wait_to_read()
    y = x.copyto(other_gpu())
    engine.wait(x)
    assert is_done(y)


def wait_all_waits_for_every_lane():
    delay("compute")
    delay("uploads")
    arrays = computed(25), uploaded(26)
    engine.wait_all()
    assert all(map(is_done, arrays))


def uploads_run_only_so_far_ahead():
    delay("uploads")
    arrays = [enqueued() or uploaded(step) for step in range(copies._MOST_HELD)]
    assert len(devices.device(0).uploads.held) <= copies._MOST_HELD + 2
    holds(arrays[0], 0)


def failure_that_nobody_reads_is_reported():
    delay("compute")
    nd.take(computed(28), nd.array([SIZE], GPU), mode="raise")
    try:
        engine.wait_all()
    except engine.MXNetError:
        return
    raise AssertionError


def shared_memory_keeps_program_order():
    cupy = sys.modules["cupy"]
    x = computed(29)
    theirs = cupy.from_dlpack(x)
    delay("outside")
    theirs[...] = cupy.asarray(np.full(SIZE, 30, "float32"))
    delay("compute")
    x += 1
    assert (theirs.get() == 31).all()


def exported_memory_outlives_its_consumer():
    cupy = sys.modules["cupy"]
    free_what_is_dropped()
    GPU.empty_cache()
    theirs = cupy.from_dlpack(computed(32))
    delay("outside")
    copy = theirs.copy(order="C")
    del theirs
    free_what_is_dropped()
    holds(computed(33), 33)
    assert (copy.get() == 32).all()


def imported_memory_follows_its_producer():
    cupy = sys.modules["cupy"]
    with cupy.cuda.Stream(non_blocking=True):
        x = nd.from_dlpack(cupy.asarray(np.full(SIZE, 34, "float32")))
    holds(x + 1, 35)


def imported_copy_outlives_its_reader():
    cupy = sys.modules["cupy"]
    source = cupy.asarray(np.full(2 * SIZE, 36, "float32"))
    delay("compute")
    y = nd.from_dlpack(source[::2]) + 1
    enqueued()
    devices.device(0).compute.end()  # which empties the backlog, and so lets go of the import
    cupy.asarray(np.zeros(SIZE, "float32")).get()
    holds(y, 37)


def copy_of_an_overlapping_operand_follows_the_backlog():
    x = computed(38)
    x.wait_to_read()
    x += 1
    x[1:] += x[:-1]
    holds(x[1:], 78)


def library_follows_the_backlog():
    holds((computed(40) + 1).sort(), 41)


def graph_follows_the_backlog():
    for step in range(42, 47):
        holds(nd.softmax(nd.arange(SIZE, ctx=GPU) * step * 99)[-1], 1)


SCENARIOS = list(globals().values())
SCENARIOS = SCENARIOS[SCENARIOS.index(kernel_follows_upload) :]


def play(scenario):
    GPU.empty_cache()  # so that the next block is the one that the scenario has just freed
    scenario()


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.__name__)
def test_order(scenario):
    play(scenario)


def safeguards():
    """Each statement of the backend that waits for an event or keeps memory alive, and its function without it."""
    for module in (cells, copies, devices, exchange, lanes):
        classes = [each for each in vars(module).values() if inspect.isclass(each)]
        for function in [each for owner in (module, *classes) for each in vars(owner).values()]:
            if not inspect.isfunction(function) or function.__module__ != module.__name__:
                continue
            lines = textwrap.dedent(inspect.getsource(function)).splitlines()
            for node in ast.walk(ast.parse("\n".join(lines))):
                called = isinstance(node, ast.Expr) and getattr(getattr(node.value, "func", None), "attr", None)
                if called in ("follow", "wait_event", "synchronize", "hold", "guard", "flush"):
                    without = [*lines[: node.lineno - 1], " " * node.col_offset + "pass", *lines[node.end_lineno :]]
                    yield pytest.param(function, "\n".join(without), id=f"{function.__name__}: {ast.unparse(node)}")


@pytest.mark.parametrize(("function", "source"), list(safeguards()))
def test_each_safeguard_is_needed(double, monkeypatch, function, source):
    scope = {}
    exec(f"from __future__ import annotations\n{source}", scope)
    monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)
    with pytest.raises(AssertionError):
        for scenario in SCENARIOS:
            play(scenario)
    monkeypatch.undo()
    double.streams.finish_everything()
    play(scenario)


def test_tasks_do_not_wait_for_the_device(double):
    engine.wait_all()
    with double.streams.stalled():
        x = uploaded(1).copyto(other_gpu()) * 2
        y = nd.take(x, nd.array([0, 1], other_gpu()), mode="raise").copyto(GPU)
        z = nd.dot(y.reshape(2, 1), y.reshape(1, 2)).sum()
        square = nd.diag(y)
        z = z + nd.linalg.det(nd.linalg.trsm(square, square)) + nd.contrib.box_nms(square.tile((1, 3)))[0, 0]
        z = z + nd.ctc_loss(square.reshape(1, 1, 4), y[:1].reshape(1, 1)) * 0
        x[:] = nd.ones(SIZE)
        enqueued()
    assert z.item() == pytest.approx(17)


def test_brief_work_goes_in_batches_and_records_no_events(double):
    x = computed(0) + 1
    x.wait_to_read()
    double.streams.counts.clear()
    for _ in range(70):
        x = x + 1
    enqueued()
    assert double.streams.counts == {"kernels": 64}  # in two batches
    holds(x, 71)


def test_no_launch_outlives_its_temporaries(double):
    x = computed(0)
    x.wait_to_read()
    double.streams.counts.clear()
    x.sum()
    enqueued()
    assert double.streams.counts["kernels"] > 1


def test_a_reader_of_brief_work_does_not_wait_for_long_work_after_it(double):
    x = computed(1)
    enqueued()
    long = nd.zeros(1 << 22, GPU)
    enqueued()
    holds(x, 1)
    assert not is_done(long)


def test_a_copy_does_not_wait_for_unrelated_kernels(double):
    busy = computed(1) + 1
    enqueued()
    holds(uploaded(2), 2)
    assert not is_done(busy)


def test_large_copies_go_in_pieces(monkeypatch):
    monkeypatch.setattr(copies, "PIECE_BYTES", 1000)
    values = np.arange(1111, dtype="float32")
    np.testing.assert_array_equal(nd.array(values, GPU)[5:].asnumpy(), values[5:])


def test_a_large_upload_holds_few_pieces_at_a_time(monkeypatch):
    monkeypatch.setattr(copies, "PIECE_BYTES", 16)
    values = np.arange(1000, dtype="float32")
    x = nd.array(values, GPU)
    enqueued()
    assert len(devices.device(0).uploads.held) <= copies._MOST_HELD + 2
    np.testing.assert_array_equal(x.asnumpy(), values)
