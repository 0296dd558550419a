"""Each library loads what the other's Gluon saved and exported, and computes the same outputs."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import importlib, sys
import numpy as np
mx = importlib.import_module(sys.argv[1])
gluon, nn, rnn = mx.gluon, mx.gluon.nn, mx.gluon.rnn

def chain(*blocks):
    net = nn.HybridSequential()
    net.add(*blocks)
    return net

class Unrolled(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.cell = rnn.BidirectionalCell(rnn.LSTMCell(3), rnn.GRUCell(2))
        self.scale = self.params.get_constant("scale", [[[2.0]]])

    def hybrid_forward(self, F, x, scale):
        return F.broadcast_mul(self.cell.unroll(3, x, merge_outputs=True)[0], scale)

MODELS = {
    "mlp": (chain(nn.Dense(5, "relu"), nn.Dropout(0.5), nn.LayerNorm(), nn.Swish(), nn.Dense(2)), (3, 4)),
    "convnet": (chain(nn.Conv2D(8, 3), nn.PReLU(), nn.Conv2DTranspose(4, 2), nn.InstanceNorm()), (2, 3, 6, 6)),
    "recurrent": (chain(nn.Embedding(2, 4), rnn.LSTM(3, 2, "NTC", bidirectional=True), rnn.GRU(2)), (2, 5)),
    "cells": (Unrolled(), (2, 3, 4)),
    "resnet": (gluon.model_zoo.vision.resnet18_v2(classes=4), (2, 3, 32, 32)),
    "mobilenet": (gluon.model_zoo.vision.mobilenet_v2_0_25(classes=4), (2, 3, 32, 32)),
}
for name, (net, shape) in MODELS.items():
    path, x = f"{sys.argv[3]}/{name}", mx.nd.array(np.random.RandomState(0).rand(*shape) * 1.9)
    if sys.argv[2] == "write":
        net.initialize(mx.init.Xavier(magnitude=6))
        net.hybridize()
        np.save(f"{path}.npy", net(x).asnumpy())
        net.save_parameters(f"{path}.params")
        net.export(path)
    else:
        net.load_parameters(f"{path}.params")
        expected = np.load(f"{path}.npy")
        for each in (net, gluon.SymbolBlock.imports(f"{path}-symbol.json", "data", f"{path}-0000.params")):
            np.testing.assert_allclose(each(x).asnumpy(), expected, atol=1e-4 * abs(expected).max(), err_msg=name)
"""


@pytest.mark.parametrize(("writer", "reader"), [("engine", "mxnet"), ("mxnet", "engine")])
def test_models_cross_over(writer, reader, tmp_path):
    for library, action in ((writer, "write"), (reader, "read")):
        python = sys.executable if library == "engine" else os.environ["MXNET_ORACLE_PYTHON"]
        subprocess.run([python, "-c", PROGRAM, library, action, tmp_path], check=True, timeout=100)
