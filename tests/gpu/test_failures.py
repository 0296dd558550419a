"""Wrong calls, failing kernels, shortage of memory, interrupts, fork and exit."""

import numpy as np
import pytest

import engine
from engine import nd
from engine._runtime.frontend import abi
from tests.gpu.support import enqueued, other_gpu

GPU = engine.gpu()


def out_of_range(index=9):
    return nd.take(nd.ones(3, GPU), nd.array([0, index], GPU), mode="raise")


def test_mixed_contexts_raise_at_the_call():
    x, y = nd.ones(3, GPU), nd.ones(3)
    for call in (lambda: x + y, lambda: y * x, lambda: nd.exp(x, out=y), lambda: nd.concat(y, x, dim=0)):
        with pytest.raises(engine.MXNetError, match=r"one context.*gpu\(0\).*as_in_context"):
            call()


def test_a_device_that_is_not_there():
    with pytest.raises(engine.MXNetError, match=r"cannot use gpu\(64\): there (is|are) \d+ GPU"):
        nd.ones(1, engine.gpu(64))


def test_host_code_cannot_reach_device_memory():
    x, y = nd.ones(3, GPU), nd.ones(3)
    native = engine._core.hooks.plan_miss(y._arithmetic[0], (y, y), None)
    for call in (
        lambda: abi.expose(x, False),
        lambda: abi.adopt(x._spec, np.ones(3, "float32"), False),
        lambda: abi.view(x, y._spec, 0),
        lambda: abi.view(y, x._spec, 0),
        lambda: abi.locate(y, False),
        lambda: abi.register_plan(x._arithmetic[0], (x, x), None, native),
    ):
        with pytest.raises(TypeError, match=r"[gc]pu\(0\)|GPU"):
            call()


def test_a_kernels_failure_belongs_to_what_follows_from_it():
    bad, good = out_of_range(), nd.ones(2, GPU)
    partly = nd.ones(4, GPU)
    partly[:2] = bad
    followers = [bad, bad * 2 + good, bad.copyto(other_gpu()), bad.copyto(engine.cpu()), partly]
    for array in followers * 2:
        for read in (array.asnumpy, array.wait_to_read):
            with pytest.raises(engine.MXNetError, match=r"^take failed: index 9 is out of range$"):
                read()
    assert good.tolist() == [1, 1]
    bad += 1
    with pytest.raises(engine.MXNetError):
        bad.asnumpy()
    bad[:], partly[:] = good, nd.zeros(4)
    assert (bad.tolist(), partly.tolist()) == ([1, 1], [0] * 4)
    engine.wait_all()


def test_wait_all_raises_an_unseen_failure_once():
    out_of_range(7) + 1
    with pytest.raises(engine.MXNetError, match="index 7"):
        engine.wait_all()
    engine.wait_all()


def test_failures_of_solvers():
    matrices = nd.array([np.eye(2), np.zeros((2, 2))], GPU)
    for result, message in (
        (nd.linalg.trsm(matrices, matrices), "trsm failed: matrix 1 is singular"),
        (nd.linalg.potrf(matrices), "potrf failed: matrix 1 is not positive definite"),
        (nd.linalg.syevd(matrices / matrices.sum((1, 2), keepdims=True))[1], "matrix 1 holds NaN"),
    ):
        with pytest.raises(engine.MXNetError, match=message):
            (result + 1).asnumpy()


@pytest.mark.parametrize(
    "call",
    [
        lambda: nd.ctc_loss(nd.ones((2, 1, 3)), nd.array([[7]])),
        lambda: nd.ctc_loss(nd.ones((2, 1, 3)), nd.array([[1]]), nd.array([3]), use_data_lengths=True),
        lambda: nd.ctc_loss(nd.ones((2, 1, 3)), nd.array([[1]]), nd.array([-1]), use_label_lengths=True),
        lambda: nd.contrib.ROIAlign(nd.ones((1, 1, 2, 2)), nd.array([[0] * 5, [1] * 5]), (1, 1), 1),
        lambda: nd.contrib.ROIAlign(nd.ones((1, 1, 2, 2)), nd.array([[0, 0, 0, 1e9, 1]]), (1, 1), 1),
        lambda: nd.random.multinomial(nd.array([[1, 1], [2, -1]])),
        lambda: nd.random.multinomial(nd.array([[1, 1], [0, 0]])),
    ],
)
def test_kernels_fail_in_the_same_words_as_on_the_cpu(call):
    said = []
    for context in (GPU, engine.cpu()):
        with context, pytest.raises(engine.MXNetError) as caught:
            call().asnumpy()
        said.append(str(caught.value))
    assert said[0] == said[1]


def test_what_follows_from_a_failure_has_none_of_its_own():
    bad = out_of_range()
    followers = [nd.take(nd.ones(2, GPU), bad + 5, mode="raise"), nd.random.poisson(-1 - bad)]
    with pytest.raises(engine.MXNetError, match=r"^take failed: index 9 is out of range$"):
        engine.wait_all()
    for array in (*followers, nd.linalg.potrf(nd.diag(bad) * 0)):
        with pytest.raises(engine.MXNetError, match="index 9"):
            array.asnumpy()


def test_a_solver_blames_the_failure_before_it():
    with pytest.raises(engine.MXNetError, match="index 9"):
        nd.linalg.potrf(nd.diag(out_of_range()) * 0).asnumpy()


def test_what_follows_from_a_known_failure_is_skipped(double):
    bad = out_of_range()
    with pytest.raises(engine.MXNetError):
        bad.asnumpy()
    double.streams.counts.clear()
    with pytest.raises(engine.MXNetError, match="index 9"):
        (bad * 2 + 1).asnumpy()
    assert not double.streams.counts["kernels"]


def test_a_refused_launch_lets_no_result_be_read(double, run_program):
    run_program("""
        import cupy, pytest, engine
        x = engine.nd.ones(3, engine.gpu())
        launch, cupy.kernels._launch = cupy.kernels._launch, None
        for array in (x + 1, x * 2):
            with pytest.raises(engine.MXNetError, match="refused to launch a kernel"):
                array.asnumpy()
            cupy.kernels._launch = launch
    """)


def test_running_out_of_memory_leaves_the_engine_usable():
    total = engine.context.gpu_memory_info()[1]
    with pytest.raises(engine.MXNetError, match=r"gpu\(0\) is out of memory"):
        (nd.zeros(total // 2, GPU)[:1] + 1).asnumpy()
    assert (nd.ones(2, GPU) + 1).tolist() == [2, 2]


def test_a_shortage_first_frees_what_other_lanes_hold(double, monkeypatch):
    GPU.empty_cache()
    free, total = engine.context.gpu_memory_info()
    monkeypatch.setattr(double.memory, "capacity", total - free + (5 << 20))
    assert nd.array(np.ones(1 << 20), GPU)[:1].copy().size
    enqueued()
    assert nd.full(1 << 20, 2, GPU)[-1].item() == 2


def test_memory_goes_back(no_leaks):
    GPU.empty_cache()
    free = engine.context.gpu_memory_info()[0]
    x = nd.array(np.ones(1 << 21), GPU)
    y = x.copy()
    y.wait_to_read()
    assert engine.context.gpu_memory_info()[0] <= free - (16 << 20)
    del x, y
    enqueued()
    GPU.empty_cache()
    assert engine.context.gpu_memory_info()[0] > free - (8 << 20)


def test_waits_time_out(double):
    with double.streams.stalled():
        x = nd.ones(3, GPU)
        for wait in (lambda: engine.wait(x, timeout=0.02), lambda: engine.wait_all(timeout=0.02)):
            with pytest.raises(TimeoutError):
                wait()
    assert x.tolist() == [1, 1, 1]


def test_waits_can_be_interrupted(double, run_program):
    run_program("""
        import signal, cupy, engine
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        with cupy.streams.stalled():
            x = engine.nd.ones(3, engine.gpu())
            for wait in (x.asnumpy, x.wait_to_read, engine.wait_all, engine.gpu().empty_cache):
                try:
                    signal.setitimer(signal.ITIMER_REAL, 0.05)
                    wait()
                except KeyboardInterrupt:
                    continue
                raise AssertionError(wait)
        assert x.tolist() == [1, 1, 1]
    """)


def test_exit_waits_for_the_device_and_reports_failures(run_program, engine_type):
    source = """
        from engine import gpu, nd
        nd.take(nd.ones(3, gpu()), nd.array([5], gpu()), mode="raise")
    """
    said = run_program(source, MXNET_ENGINE_TYPE=engine_type).stderr
    assert "nobody read its result" in said and "take failed: index 5 is out of range" in said


def test_fork(run_program):
    done = run_program("""
        import os, sys, warnings
        import numpy as np
        import engine
        from engine import gluon, gpu, nd

        warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)

        def in_child(function):
            if not (child := os.fork()):
                function()
                sys.exit()
            assert os.waitpid(child, 0)[1] == 0

        in_child(lambda: print(nd.ones(1, gpu()).item()))  # CUDA has not started yet
        x = nd.ones(3, gpu())
        y = x + 1
        nd.ones(1, engine.cpu_pinned())
        nd.dot(*[nd.ones((256, 256), gpu())] * 2)  # which leaves a handle of cuBLAS with one of the engine's threads

        def refused():
            for call in (lambda: nd.ones(3, gpu()), lambda: x + 1, y.asnumpy, y.wait_to_read, y.__dlpack__):
                try:
                    call()
                except engine.MXNetError as error:
                    assert "forked after CUDA had started" in str(error)
                else:
                    raise AssertionError(call)
            assert engine.num_gpus() == 0 and (nd.ones(1, engine.cpu_pinned()) + 1).item() == 2
            engine.wait_all()

        in_child(refused)
        data = gluon.data.ArrayDataset(np.arange(8, dtype="float32")).transform(lambda n: nd.array([n]) * 2)
        batches = list(gluon.data.DataLoader(data, 4, num_workers=2, pin_memory=True))
        assert batches[0].context == engine.cpu_pinned()
        print(sum(batch.as_in_context(gpu()).sum() for batch in batches).item(), y.tolist())
    """)
    assert (done.stdout, done.stderr) == ("1.0\n56.0 [2.0, 2.0, 2.0]\n", "")


@pytest.mark.parametrize(
    ("setup", "cause"),
    [
        ("sys.modules['cupy'] = None", "pip install 'engine[cuda12]'"),
        ("os.environ['CUDA_VISIBLE_DEVICES'] = ''", "nvidia-smi"),
    ],
)
def test_with_no_gpu_the_error_names_the_fix(run_program, setup, cause):
    source = f"""
        import os, sys, engine
        assert "cupy" not in sys.modules and "engine._gpu" not in sys.modules
        {setup}
        assert engine.num_gpus() == 0 and not engine.runtime.Features().is_enabled("CUDA")
        assert engine.nd.ones(1, engine.cpu_pinned()).item() == 1
        engine.nd.ones(1, engine.gpu())
    """
    last_line = run_program(source, status=1).stderr.splitlines()[-1]
    assert "MXNetError: cannot use gpu(0)" in last_line and cause in last_line
