"""Moving, saving and sharing arrays, training, and CUDA graphs."""

import pickle
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import engine
from engine import autograd, gluon, nd
from engine.gluon import nn
from tests.conformance.driver import in_threads
from tests.gpu.support import other_gpu

GPU = engine.gpu()


@pytest.mark.parametrize("route", ["cg", "gc", "go", "pg", "gp"])
def test_copies_cast_broadcast_and_pass_gradients(route):
    start, end = [{"c": engine.cpu(), "g": GPU, "o": other_gpu(), "p": engine.cpu_pinned()}[each] for each in route]
    x, y = nd.array([1.5, 2.5, 3.5], start), nd.zeros((3, 3), end, "int32")
    y[1:] = x
    assert y.tolist() == [[0, 0, 0], [1, 2, 3], [1, 2, 3]]
    assert nd.zeros((0, 2), start).copyto(end).asnumpy().shape == (0, 2)
    x.attach_grad()
    with autograd.record():
        z = x.as_in_context(end) * 2
    z.backward()
    assert (z.context, x.grad.context, x.grad.tolist()) == (end, start, [2, 2, 2])


def test_views_and_overlapping_operands():
    x = nd.arange(6, ctx=GPU)
    x[1:] += x[:-1]
    x[:3] = x[2:5]
    assert x.tolist() == [3, 5, 7, 5, 7, 9]
    y = x.as_np_ndarray()
    assert engine.np.shares_memory(y[:3], y[2:]) and not engine.np.shares_memory(y[:3], y[3:])


def test_indexing_takes_indices_and_values_from_other_contexts():
    x = nd.arange(5, ctx=GPU)
    x[::2], x[nd.array([1])] = nd.array([7, 8, 9]), nd.array([6])
    assert x[nd.array([4, 1, 0])].tolist() == [9, 6, 7]
    assert nd.random.uniform(1, 1, out=x) is x and x.tolist() == [1] * 5


def test_mpi_gets_copies_in_main_memory(run_program):
    pytest.importorskip("mpi4py")
    run_program("""
        from engine import gpu, nd
        from engine.kvstore.distributed import MPIWorkers
        workers, x = MPIWorkers(), nd.arange(3, ctx=gpu())
        for (y,) in (workers.from_first([0], [x]), workers.summed([0], [x]), workers.summed([0], [x], in_place=True)):
            assert (y.context, y.tolist()) == (gpu(), [0, 1, 2])
    """)


def test_saving_and_pickling(tmp_path):
    x = nd.arange(3, ctx=GPU)
    nd.save(tmp_path / "x", [x])
    copy = pickle.loads(pickle.dumps(x))
    assert (nd.load(tmp_path / "x")[0].tolist(), copy.tolist(), copy.context) == ([0, 1, 2], [0, 1, 2], GPU)
    assert engine.runtime.Features().is_enabled("CUDA")


def test_functions_that_numpy_computes():
    x = engine.np.array([3, 1, 2], ctx=GPU)
    y = engine.np.unwrap(x * 3)
    assert y.ctx == GPU
    np.testing.assert_allclose(y.asnumpy(), np.unwrap([9, 3, 6]), 1e-6)


def test_sharing_with_cupy(cupy):
    x = nd.arange(4, ctx=GPU)
    assert x.__dlpack_device__() == (2, 0) and not hasattr(nd.ones(1), "__cuda_array_interface__")
    for theirs in (cupy.from_dlpack(x[1:]), cupy.from_dlpack(x[1:].to_dlpack_for_read()), cupy.asarray(x[1:])):
        x += 1
        assert theirs.get().tolist() == x[1:].tolist()
    np.testing.assert_array_equal(nd.from_dlpack(x.__dlpack__(dl_device=(1, 0))).asnumpy(), x.asnumpy())

    theirs = cupy.asarray(np.arange(4, dtype="float32"))
    bare = SimpleNamespace(__cuda_array_interface__=theirs.__cuda_array_interface__)
    copy, views = nd.array(theirs, GPU), [nd.from_dlpack(each) for each in (theirs, theirs.__dlpack__(), bare)]
    for view in views:
        view += 1
    views[0][1:] = views[1][:-1]
    assert (theirs.get().tolist(), copy.tolist(), views[2].context) == ([3, 3, 4, 5], [0, 1, 2, 3], GPU)


def trained(contexts, hybridize):
    rng, net = np.random.default_rng(0), nn.HybridSequential()
    net.add(nn.Conv2D(2, 3), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D(), nn.Dense(3))
    net.initialize(ctx=contexts)
    images, labels = nd.array(rng.standard_normal((4, 1, 6, 6))), nd.array([0, 1, 2, 0])
    net(images.as_in_context(contexts[0]))
    for parameter in net.collect_params(".*weight").values():
        parameter.set_data(nd.array(rng.standard_normal(parameter.shape)))
    net.hybridize(hybridize)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.1, "momentum": 0.9})
    parts = list(zip(*[gluon.utils.split_and_load(each, contexts) for each in (images, labels)], strict=True))
    for _ in range(5):
        with autograd.record():
            losses = [gluon.loss.SoftmaxCrossEntropyLoss()(net(x), y) for x, y in parts]
        autograd.backward(losses)
        trainer.step(4)
    return [parameter.data(contexts[-1]) for parameter in net.collect_params().values()]


@pytest.mark.parametrize("hybridize", [False, True])
def test_training_on_two_contexts_matches_the_cpu(hybridize):
    contexts = [GPU, other_gpu() if engine.num_gpus() > 1 else engine.cpu()]
    for ours, wanted in zip(trained(contexts, hybridize), trained([engine.cpu(0), engine.cpu(1)], False), strict=True):
        np.testing.assert_allclose(ours.asnumpy(), wanted.asnumpy(), 1e-3, 1e-4)


class Noisy(gluon.HybridBlock):
    def hybrid_forward(self, F, x, rows):
        return F.softmax(F.dot(F.take(x, rows, mode="raise"), x) + F.random.uniform(shape=(2, 3)))


def test_a_graph_serves_new_arrays_keys_and_failures():
    plain, hybrid = Noisy(), Noisy()
    hybrid.hybridize()
    inputs = [(nd.arange(9, ctx=GPU).reshape(3, 3) / step, nd.array([step % 3, 0], GPU)) for step in range(1, 7)]
    results = []
    for block in (plain, hybrid):
        engine.random.seed(1)
        with GPU:
            results.append([block(*each).asnumpy() for each in inputs])
    np.testing.assert_array_equal(*results)
    with pytest.raises(engine.MXNetError, match="index 3 is out of range"):
        hybrid(inputs[0][0], nd.array([3, 0], GPU)).asnumpy()
    assert hybrid(*inputs[0]).sum().item() == pytest.approx(2)


def test_a_hybridized_block_replays_as_one_graph(double):
    block, inputs = Noisy(), (nd.ones((3, 3), GPU), nd.zeros(2, GPU))
    block.hybridize()
    for _ in range(4):
        double.streams.counts.clear()
        block(*inputs).wait_to_read()
    assert double.streams.counts["graphs"] == double.streams.counts["kernels"] == 1


def test_a_capture_that_fails_costs_only_the_graph(double, monkeypatch):
    def invalidated(stream):
        raise double.cuda.runtime.CUDARuntimeError("cudaErrorStreamCaptureInvalidated")

    monkeypatch.setattr(double.cuda.Stream, "end_capture", invalidated)
    for _ in range(4):
        assert nd.softmax(nd.ones((7, 2), GPU)).tolist() == [[0.5, 0.5]] * 7


def test_threads_replay_one_plan_at_once():
    def work(number):
        rows = [np.array([[0, number + step / 16]], "float32") for step in range(30)]
        for row, y in zip(rows, [nd.softmax(nd.array(row, GPU)) for row in rows], strict=True):
            np.testing.assert_allclose(y.asnumpy(), np.exp(row) / np.exp(row).sum(), 1e-5)
        return True

    assert all(in_threads([partial(work, number) for number in range(3)]))
