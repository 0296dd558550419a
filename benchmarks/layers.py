"""Times single layer operators on one thread, forward and backward, and prints MXNet's time over ours, worst first.

MXNET_ORACLE_PYTHON names MXNet's interpreter. MXNet does most of the backward work of CTCLoss, Dropout and topk in
their forward passes, so judge those by both together. Dropout's results differ by chance.
"""

from __future__ import annotations

import argparse
from functools import partial
from typing import Any

import numpy as np

from benchmarks.pinned import best_time, compare

# Each line is a call of an mx.nd operator or of a function of `shorthands`. `x` makes an input that gets a gradient,
# `fixed` one that does not, and `ids` whole numbers below its first argument.
CALLS = """
conv((1, 512, 7, 7), 512, 3, pad=1)
conv((1, 2048, 7, 7), 512, 1)
conv((1, 512, 7, 7), 2048, 1)
conv((1, 1024, 7, 7), 1024, 1)
conv((1, 256, 14, 14), 512, 3, stride=2, pad=1)
conv((1, 256, 14, 14), 256, 3, pad=1)
conv((1, 1024, 14, 14), 256, 1)
conv((8, 512, 7, 7), 512, 3, pad=1)
conv((8, 256, 56, 56), 64, 1)
conv((8, 64, 56, 56), 256, 1)
conv((8, 256, 28, 28), 512, 1, stride=2)
conv((8, 64, 56, 56), 64, 3, pad=1)
conv((8, 64, 56, 56), 128, 3, stride=2, pad=1)
conv((4, 3, 224, 224), 64, 7, stride=2, pad=3)
conv((32, 3, 32, 32), 32, 3, pad=1)
conv((64, 1, 28, 28), 20, 5)
conv((8, 64, 27, 27), 192, 5, pad=2)
conv((8, 3, 224, 224), 64, 11, stride=4, pad=2)
conv((16, 64, 32, 32), 128, 4, stride=2, pad=1)
conv((4, 128, 28, 28), 128, 3, dilate=2, pad=2)
conv((1, 256, 33, 33), 256, 3, dilate=6, pad=6)
conv((1, 64, 65, 65), 64, 3, dilate=4, pad=4)
conv((8, 128, 28, 28), 128, 3, pad=1, num_group=32)
conv((8, 512, 14, 14), 512, 3, pad=1, num_group=32)
conv((8, 240, 28, 28), 240, 1, num_group=3)
conv((8, 128, 56, 56), 128, 3, pad=1, num_group=128)
conv((8, 128, 56, 56), 128, 3, stride=2, pad=1, num_group=128)
conv((8, 480, 14, 14), 480, 5, pad=2, num_group=480)
conv((8, 32, 28, 28), 64, 3, pad=1, num_group=32)
conv((32, 128, 100), 128, 3, pad=1)
conv((8, 32, 4000), 32, 2, dilate=16)
conv((2, 32, 8, 28, 28), 32, 3, pad=1)
deconv((16, 256, 8, 8), 128, 4, stride=2, pad=1)
deconv((16, 64, 32, 32), 3, 4, stride=2, pad=1)
deconv((16, 100, 1, 1), 512, 4)
deconv((1, 128, 64, 64), 64, 2, stride=2)
deconv((1, 512, 7, 7), 256, 3, stride=2, pad=1)
deconv((2, 21, 32, 32), 21, 16, stride=8, pad=4, num_group=21)
Pooling(x(8, 64, 112, 112), kernel=(3, 3), stride=(2, 2), pad=(1, 1))
Pooling(x(64, 20, 24, 24), kernel=(2, 2), stride=(2, 2))
Pooling(x(1, 3, 224, 224), kernel=(2, 2), stride=(2, 2), pool_type="avg")
Pooling(x(8, 192, 35, 35), kernel=(3, 3), pad=(1, 1), pool_type="avg")
Pooling(x(8, 64, 28, 28), kernel=(2, 2), stride=(2, 2), pool_type="lp", p_value=2)
Pooling(x(8, 2048, 7, 7), global_pool=True, pool_type="avg")
Pooling(x(32, 128, 100), global_pool=True)
Pooling(x(2, 32, 8, 28, 28), kernel=(2, 2, 2), stride=(2, 2, 2))
contrib.AdaptiveAvgPooling2D(x(8, 256, 30, 30), output_size=6)
BatchNorm(x(16, 64, 56, 56), x(64), x(64), fixed(64), fixed(64), fix_gamma=False)
BatchNorm(x(16, 512, 7, 7), x(512), x(512), fixed(512), fixed(512), fix_gamma=False)
BatchNorm(x(64, 512, 2, 2), x(512), x(512), fixed(512), fixed(512), fix_gamma=False)
BatchNorm(x(256, 1024), x(1024), x(1024), fixed(1024), fixed(1024), fix_gamma=False)
LayerNorm(x(8, 128, 768), x(768), x(768))
LayerNorm(x(64, 50, 32), x(32), x(32))
LayerNorm(x(8, 96, 28, 28), x(96), x(96), axis=1)
InstanceNorm(x(4, 64, 64, 64), x(64), x(64))
GroupNorm(x(8, 128, 28, 28), x(32), x(32), num_groups=32)
L2Normalization(x(256, 512))
L2Normalization(x(2, 512, 38, 38), mode="channel")
LRN(x(8, 96, 55, 55), nsize=5)
LRN(x(1, 256, 13, 13), nsize=5)
LRN(x(8, 64, 28, 28), nsize=3, beta=0.5)
softmax(x(64, 10))
softmax(x(4096, 10))
softmax(x(96, 128, 128))
softmax(x(128, 10000))
softmax(x(4, 21, 128, 128), axis=1)
softmax(x(32, 100, 4), axis=1)
softmax(x(512, 512), axis=0)
log_softmax(x(128, 10000))
log_softmax(x(4, 21, 128, 128), axis=1)
Activation(x(8, 64, 56, 56), act_type="relu")
Activation(x(256, 1024), act_type="sigmoid")
Activation(x(256, 1024), act_type="tanh")
Activation(x(256, 1024), act_type="softrelu")
LeakyReLU(x(256, 1024))
LeakyReLU(x(256, 1024), act_type="elu")
LeakyReLU(x(256, 1024), act_type="gelu")
LeakyReLU(x(8, 64, 28, 28), x(64), act_type="prelu")
Dropout(x(256, 1024), p=0.5, mode="always")
Embedding(ids(10000, 32, 128), x(10000, 256), input_dim=10000, output_dim=256)
Embedding(ids(1000, 4096), x(1000, 8), input_dim=1000, output_dim=8)
FullyConnected(x(1, 4096), x(1000, 4096), x(1000), num_hidden=1000)
FullyConnected(x(16, 1024), x(1024, 1024), x(1024), num_hidden=1024)
FullyConnected(x(512, 768), x(768, 768), x(768), num_hidden=768)
batch_dot(x(96, 128, 64), x(96, 128, 64), transpose_b=True)
batch_dot(x(512, 10, 16), x(512, 16, 10))
batch_dot(x(64, 1, 50), x(64, 50, 256))
rnn("lstm", (35, 32, 256), 256)
rnn("lstm", (50, 1, 512), 512)
rnn("lstm", (20, 16, 40), 40, bidirectional=True)
rnn("gru", (35, 32, 256), 256)
rnn("gru", (50, 1, 128), 128)
rnn("rnn_tanh", (35, 32, 256), 256)
UpSampling(x(4, 64, 32, 32), scale=2, sample_type="nearest")
contrib.BilinearResize2D(x(4, 64, 32, 32), height=64, width=64)
contrib.BilinearResize2D(x(1, 3, 480, 480), height=224, width=224)
BilinearSampler(x(8, 16, 32, 32), x(8, 2, 32, 32))
BilinearSampler(x(8, 3, 64, 64), x(8, 2, 64, 64))
depth_to_space(x(4, 64, 32, 32), block_size=2)
pad(x(4, 64, 56, 56), mode="constant", pad_width=(0, 0, 0, 0, 1, 1, 1, 1))
pad(x(4, 64, 56, 56), mode="reflect", pad_width=(0, 0, 0, 0, 1, 1, 1, 1))
pad(x(16, 256, 8, 8), mode="edge", pad_width=(0, 0, 0, 0, 1, 1, 1, 1))
topk(x(64, 1000), k=5, ret_typ="value")
topk(x(4, 50000), k=400, ret_typ="value")
sort(fixed(64, 1000))
argsort(fixed(1000, 64), axis=0)
concat(x(8, 256, 28, 28), x(8, 32, 28, 28), dim=1)
concat(x(4096, 4), x(4096, 1), dim=1)
split(x(64, 1024), num_outputs=4, axis=1)
split(x(32, 35, 200), num_outputs=35, axis=1, squeeze_axis=True)
transpose(x(8, 128, 12, 64), axes=(0, 2, 1, 3))
transpose(x(8, 64, 56, 56), axes=(0, 2, 3, 1))
SequenceMask(x(50, 32, 256), ids(50, 32), use_sequence_length=True)
SequenceReverse(x(50, 32, 256))
pick(x(128, 10000), ids(10000, 128))
SoftmaxOutput(x(256, 1000), ids(1000, 256))
SoftmaxOutput(x(4, 21, 64, 64), ids(21, 4, 64, 64), multi_output=True)
softmax_cross_entropy(x(256, 1000), ids(1000, 256))
LogisticRegressionOutput(x(256, 1000), fixed(256, 1000))
smooth_l1(x(256, 1000), scalar=1)
CTCLoss(x(80, 32, 40), ids(39, 32, 10), blank_label="last")
""".strip().splitlines()


def shorthands(nd: Any) -> dict[str, Any]:
    """What CALLS may name. An operator's name gives its call, ready to be made."""
    generator = np.random.default_rng(0)

    def fixed(*shape: int) -> Any:
        return nd.array(generator.random(shape, "float32"))

    def x(*shape: int, scale: float = 1) -> Any:
        array = (2 * fixed(*shape) - 1) * scale
        array.attach_grad()
        return array

    def convolution(
        transposed: bool, shape: tuple[int, ...], filters: int, kernel: int, num_group: int = 1, **more: int
    ) -> Any:
        sizes = {name: (size,) * (len(shape) - 2) for name, size in {"kernel": kernel, **more}.items()}
        first, second = (shape[1], filters) if transposed else (filters, shape[1])
        inputs = x(*shape), x(first, second // num_group, *sizes["kernel"])
        operator = nd.Deconvolution if transposed else nd.Convolution
        return partial(operator, *inputs, num_filter=filters, num_group=num_group, no_bias=True, **sizes)

    def rnn(mode: str, shape: tuple[int, ...], units: int, bidirectional: bool = False) -> Any:
        directions = 1 + bidirectional
        weights = x(directions * {"lstm": 4, "gru": 3}.get(mode, 1) * units * (shape[2] + units + 2), scale=0.05)
        states = [fixed(directions, shape[1], units) for _ in range(1 + (mode == "lstm"))]
        options = {"state_size": units, "num_layers": 1, "mode": mode, "bidirectional": bidirectional}
        return partial(nd.RNN, x(*shape), weights, *states, **options)

    names = {name: partial(partial, getattr(nd, name)) for name in dir(nd) if callable(getattr(nd, name))}
    contrib = {name: partial(partial, getattr(nd.contrib, name)) for name in dir(nd.contrib) if name[0].isupper()}
    return names | {
        "contrib": argparse.Namespace(**contrib),
        "x": x,
        "fixed": fixed,
        "ids": lambda limit, *shape: nd.array(generator.integers(limit, size=shape)),
        "conv": partial(convolution, False),
        "deconv": partial(convolution, True),
        "rnn": rnn,
    }


def measure(mx: Any, line: str) -> list[tuple[float, float]]:
    """The seconds and the size of the result, for each pass."""
    call = eval(line, shorthands(mx.nd))
    with mx.autograd.record():
        result = call()
    results = result if isinstance(result, list) else [result]
    passes = [(best_time(call, mx.nd.waitall), results[0])]
    if call.args[0].grad is not None or call.args[-1].grad is not None:
        backward = partial(mx.autograd.backward, results, retain_graph=True)
        seconds = best_time(backward, mx.nd.waitall)
        backward([each.cos() + each for each in results])  # with heads of 1, many a gradient is 0
        passes.append((seconds, next(each.grad for each in call.args if each.grad is not None)))
    return [(seconds, float(np.abs(each.asnumpy()).mean())) for seconds, each in passes]


if __name__ == "__main__":
    compare("benchmarks.layers", __doc__, CALLS, ["Forward", "Backward"])
