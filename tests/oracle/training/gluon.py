import zlib

import numpy as np


def noise(mx, *shape, seed=0):
    return mx.nd.array(np.random.RandomState(seed).randn(*shape))


def fill(mx, net):
    for name, parameter in net._collect_params_with_prefix().items():
        values = noise(mx, *parameter.shape, seed=zlib.crc32(name.encode())) * 0.5
        parameter.set_data(values.abs() + 0.5 if name.endswith("var") else values)


def leaves(value):
    return [leaf for each in value for leaf in leaves(each)] if isinstance(value, (list, tuple)) else [value]


def observe(mx, make, inputs, hybridize, call=lambda net, *inputs: net(*inputs)):
    """Names, shapes, outputs and gradients."""
    with mx.name.NameManager():
        net = make()
    net.initialize()
    net.hybridize(hybridize)
    call(net, *inputs)
    fill(mx, net)
    inputs[0].attach_grad()
    with mx.autograd.record():
        outputs = call(net, *inputs)
        total = sum((y * noise(mx, *y.shape, seed=1)).sum() for y in leaves(outputs))
    # MXNet's gradient of the first is wrong below zero, and it has that of the second only on a GPU.
    if not isinstance(net, (mx.gluon.nn.SELU, mx.gluon.contrib.cnn.ModulatedDeformableConvolution)):
        total.backward()
    parameters = net.collect_params()
    values = [p.data() if p.grad_req == "null" else p.grad() for p in parameters.values()]
    return [list(parameters.keys()), list(net._collect_params_with_prefix()), outputs, inputs[0].grad, values]


def stack(container, *parts):
    for part in parts:
        container.add(part)
    return container


LAYERS = {
    (2, 3, 4): """
        nn.Dense(3, 'relu'); nn.Dense(2, flatten=False, use_bias=False); nn.BatchNorm()
        nn.BatchNorm(axis=2, center=False); nn.GELU(); nn.Swish(2); contrib.nn.SyncBatchNorm(num_devices=1)
        nn.LayerNorm(); nn.InstanceNorm(); nn.InstanceNorm(axis=2, scale=True); nn.ELU(); nn.SELU()
        nn.PReLU(); nn.PReLU(in_channels=3); nn.LeakyReLU(0.1); nn.Activation('softrelu'); nn.Flatten(); nn.Dropout(0)
        nn.HybridLambda('tanh'); nn.Conv1D(2, 2, dilation=2); nn.Conv1DTranspose(2, 3, 2, 1, 1); nn.MaxPool1D()
        nn.AvgPool1D(3, 2, 1, count_include_pad=False); nn.GlobalMaxPool1D(); contrib.nn.PixelShuffle1D(3)
        stack(contrib.nn.HybridConcurrent(1), contrib.nn.Identity(), nn.Conv1D(2, 1))
        rnn.LSTM(3, 2, bidirectional=True); rnn.GRU(2, layout='NTC'); rnn.RNN(3, 2, 'tanh')
    """,
    (2, 8, 5, 4): """
        nn.Conv2D(4, 3, padding=1, groups=2, activation='tanh')
        nn.Conv2DTranspose(2, (2, 3), 2, groups=2, in_channels=8)
        nn.MaxPool2D(2, ceil_mode=True); nn.AvgPool2D(); nn.GlobalAvgPool2D(); nn.GroupNorm(2); nn.ReflectionPad2D(2)
        contrib.nn.PixelShuffle2D((2, 2)); contrib.nn.PixelShuffle2D((1, 4))
        contrib.cnn.DeformableConvolution(4, (3, 2), padding=1, num_deformable_group=2, use_bias=False)
        contrib.cnn.ModulatedDeformableConvolution(2, (2, 2), strides=2, dilation=(2, 1), groups=2, activation='tanh')
    """,
    (1, 12, 2, 3, 2): "nn.Conv3D(2, 2); nn.MaxPool3D(); nn.GlobalAvgPool3D(); contrib.nn.PixelShuffle3D((2, 3, 1))",
}  # fmt: skip
CELLS = """
    rnn.RNNCell(4); rnn.LSTMCell(2); rnn.GRUCell(3); contrib.rnn.LSTMPCell(3, 2); rnn.ResidualCell(rnn.GRUCell(4))
    rnn.BidirectionalCell(rnn.GRUCell(2), rnn.LSTMCell(3)); rnn.ZoneoutCell(rnn.RNNCell(2))
    stack(rnn.SequentialRNNCell(), rnn.LSTMCell(2), rnn.DropoutCell(0), rnn.GRUCell(3))
    stack(rnn.HybridSequentialRNNCell(), rnn.LSTMCell(2), rnn.GRUCell(3))
    contrib.rnn.VariationalDropoutCell(rnn.GRUCell(2))
"""
LOSSES = """
    L2Loss()(x, y); L2Loss(3, batch_axis=1)(x, y, w); L1Loss(2)(x, y.reshape(-1)); HuberLoss(0.5)(x, y, w)
    SigmoidBCELoss()(x, p); SigmoidBCELoss()(x, p, w, p + 1); SigmoidBCELoss(True)(x.sigmoid(), p, None, w)
    SoftmaxCELoss()(x, k); SoftmaxCELoss(sparse_label=False, weight=2)(x, p, w)
    SoftmaxCELoss(from_logits=True)(x, k, w)
    KLDivLoss()(x, p); KLDivLoss(False)(x, p); HingeLoss()(x, y.sign()); SquaredHingeLoss(2)(x, y.sign())
    LogisticLoss()(x, y.sign()); LogisticLoss(label_format='binary')(x, y > 0); TripletLoss(3)(x, y, p)
    PoissonNLLLoss()(x, p); PoissonNLLLoss(from_logits=False, compute_full=True)(x.abs(), p * 5)
    CosineEmbeddingLoss(margin=-0.5)(x, y, k - 1); SDMLLoss()(x, y); L2Loss()(x.sum(1), k)
    CTCLoss()(x.reshape(1, 4, 3), k[:2].reshape(1, 2))
    CTCLoss('TNC', 'TN')(x.reshape(4, 1, 3), k[:2].reshape(2, 1), k[2:] + 1)
"""


def listed(text):
    return [code.strip() for line in text.strip().splitlines() for code in line.split(";")]


def cases(mx):
    gluon, nd = mx.gluon, mx.nd
    names = {"nn": gluon.nn, "rnn": gluon.rnn, "contrib": gluon.contrib, "stack": stack}
    for hybridize in (False, True):
        for shape, text in LAYERS.items():
            for code in listed(text):
                yield f"{code} {hybridize}", observe(mx, eval(f"lambda: {code}", names), [noise(mx, *shape)], hybridize)
        states = [noise(mx, 2, 3, 2, seed=seed) for seed in (1, 2)]
        yield f"states {hybridize}", observe(mx, lambda: gluon.rnn.LSTM(2, 2), [noise(mx, 4, 3, 5), states], hybridize)

    class Unrolled(gluon.HybridBlock):
        def __init__(self, cell):
            super().__init__()
            self.cell = cell

        def hybrid_forward(self, F, x, lengths):
            return self.cell.unroll(3, x, layout="TNC", merge_outputs=True, valid_length=lengths)

    for code in listed(CELLS):
        make = eval(f"lambda: {code}", names)
        for merge in (None, False, True):
            for lengths in (None, nd.array([3, 2])):
                if "Bidirectional" in code and lengths is not None and merge is not False:
                    continue  # MXNet fails on this in the layout NTC

                def unroll(cell, x, merge=merge, lengths=lengths):
                    return cell.unroll(3, x, merge_outputs=merge, valid_length=lengths)

                yield f"{code} {merge} {lengths is None}", observe(mx, make, [noise(mx, 2, 3, 4)], False, unroll)
        if "rnn.Sequential" not in code:
            inputs = [noise(mx, 3, 2, 4), nd.array([1, 3])]
            yield f"{code} hybridized", observe(mx, lambda make=make: Unrolled(make()), inputs, True)

    arrays = {
        "x": noise(mx, 3, 4),
        "y": noise(mx, 3, 4, seed=1),
        "w": noise(mx, 3, 1, seed=2),
        "k": nd.array([0, 1, 2]),
    }
    arrays["p"] = noise(mx, 3, 4, seed=3).softmax()
    arrays["x"].attach_grad()
    for code in listed(LOSSES):
        yield code, eval(code, {**vars(gluon.loss), **arrays})
        if "compute_full" not in code:  # MXNet cannot record that
            with mx.autograd.record():
                loss = eval(code, {**vars(gluon.loss), **arrays})
            loss.backward()
            yield f"{code} gradient", arrays["x"].grad

    for contexts in ([mx.cpu()], [mx.cpu(0), mx.cpu(1)]):
        net = stack(gluon.nn.Sequential(), gluon.nn.Dense(3, "tanh", in_units=4), gluon.nn.Dense(1, in_units=3))
        net.initialize(ctx=contexts)
        fill(mx, net)
        net[0].bias.lr_mult, net[1].weight.wd_mult = 2, 0
        trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.1, "wd": 0.1})
        for step in range(3):
            with mx.autograd.record():
                parts = gluon.utils.split_and_load(noise(mx, 5, 4, seed=step), contexts, even_split=False)
                losses = [net(x).square() for x in parts]
            mx.autograd.backward(losses)
            trainer.step(5)
        yield f"training on {contexts}", [p.list_data() for p in net.collect_params().values()]
    arrays = [noise(mx, 3), noise(mx, 2, 2)]
    yield "clipping", [float(gluon.utils.clip_global_norm(arrays, 1)), arrays]
