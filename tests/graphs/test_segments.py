"""A graph that is cut for the sake of other ranks gives what it gives whole."""

import numpy as np
import pytest

import engine as mx
from engine import autograd, nd, sym
from engine._graph import CompiledGraph, segments
from engine._graph.stages import Stages
from engine._runtime import launcher


def network():
    """With a shared weight, a skipped layer, auxiliary states, random keys, an open shape and an early output."""
    shared, state = sym.var("shared"), sym.zeros((0, 4))
    early = sym.tanh(sym.FullyConnected(sym.concat(state, sym.var("data")), num_hidden=4, name="a"))
    x = sym.Dropout(sym.FullyConnected(sym.concat(early, state), num_hidden=4, name="b"))
    x = sym.BatchNorm(sym.FullyConnected(x, shared, num_hidden=4, no_bias=True), fix_gamma=False, name="norm")
    x = sym.Dropout(sym.FullyConnected(x + early, num_hidden=4, name="c"))
    return sym.Group([sym.FullyConnected(x, shared, num_hidden=4, no_bias=True), early])


@pytest.mark.parametrize("heads", [slice(2), slice(1, 2)], ids=["both outputs", "the early output"])
def test_results_gradients_and_states_are_the_same(monkeypatch, heads):
    net = network()
    arguments, _, states = net.infer_shape(data=(5, 4))
    shapes = dict(zip(net.list_arguments() + net.list_auxiliary_states(), arguments + states, strict=True))
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 1)

    def run(ranks):
        monkeypatch.setattr(launcher, "RANKS", ranks)
        mx.random.seed(0)
        arrays = {name: nd.random.uniform(shape=shapes[name]) for name in net.list_inputs()}
        trained = [arrays[name] for name in net.list_arguments() if name != "data"]
        for each in trained:
            each.attach_grad()
        graph = CompiledGraph(net)
        with autograd.record():
            outputs = graph(*arrays.values())
        autograd.backward(outputs[heads])
        assert [isinstance(each, Stages) for each in graph._programs.values()] == [ranks > 1]
        assert all(each._fresh_grad for each in trained)
        return [x.asnumpy() for x in (*outputs, *arrays.values(), *[each.grad for each in trained])]

    for cut, whole in zip(run(2), run(1), strict=True):
        np.testing.assert_allclose(cut, whole, rtol=1e-5, atol=1e-5)
