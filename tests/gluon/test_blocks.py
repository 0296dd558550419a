import copy
import pickle

import numpy as np
import pytest

import engine as mx
from engine import autograd, gluon, nd
from engine.gluon import nn, rnn


def chain(*blocks):
    net = nn.HybridSequential()
    net.add(*blocks)
    return net


def ready(net, hybridize=False, **options):
    mx.random.seed(0)
    net.initialize(mx.init.Xavier(), **options)
    net.hybridize(hybridize)
    return net


def noise(*shape, xp=nd):
    return xp.array(np.random.default_rng(0).standard_normal(shape), dtype="float32")


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


class Scaled(gluon.HybridBlock):
    """Has a parameter whose shape only the graph can tell, a constant, and nested inputs and outputs."""

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.traces = 0
        with self.name_scope():
            self.weight = self.params.get("weight", shape=(2, 0), allow_deferred_init=True)
            self.offset = self.params.get_constant("offset", [[1, 2]])
            self.inner = nn.Dense(2)

    def hybrid_forward(self, F, x, extra, weight, offset):
        self.traces += F is mx.sym
        y = F.broadcast_add(F.FullyConnected(x, weight, num_hidden=2, no_bias=True), offset)
        return [self.inner(y), None], y if extra is None else y + extra[1]


def test_names_and_sharing():
    with mx.name.NameManager():
        first, second = Scaled(), Scaled(prefix="own_")
        twin = Scaled(params=first.collect_params())
    assert list(first.collect_params()) == [
        f"scaled0_{x}" for x in ("weight", "offset", "dense0_weight", "dense0_bias")
    ]
    assert list(second.collect_params(".*bias")) == ["own_dense0_bias"]
    assert twin.name == "scaled1" and twin.inner.weight is first.inner.weight


@pytest.mark.parametrize("hybridize", [False, True])
def test_deferred_shapes_and_nested_arguments(hybridize):
    net, x = ready(Scaled(), hybridize), noise(4, 3)
    with pytest.raises(gluon.DeferredInitializationError, match=net.weight.name):
        net.weight.data()
    for _ in range(2):
        (_, nothing), plain = net(x, None)
        shifted = net(x, [None, nd.ones((4, 2))])[1]
    assert nothing is None and net.weight.shape == (2, 3)
    close(plain, x.asnumpy() @ net.weight.data().asnumpy().T + [1, 2])
    close(shifted, plain + 1)
    assert net.traces == (2 if hybridize else 1)  # once for each nesting, or once for the shapes


MODELS = {
    "convnet": (lambda: chain(nn.Conv2D(4, 3), nn.BatchNorm(), nn.PReLU(), nn.MaxPool2D(), nn.Dense(2)), (3, 2, 6, 6)),
    "norms": (lambda: chain(nn.Conv1DTranspose(4, 2), nn.InstanceNorm(), nn.Swish(), nn.LayerNorm()), (2, 3, 4)),
    "lstm": (lambda: chain(rnn.LSTM(3, 2, bidirectional=True), rnn.GRU(2, layout="NTC"), nn.Flatten()), (4, 2, 3)),
}


@pytest.mark.parametrize("model", MODELS)
def test_every_way_of_running_agrees(model):
    make, shape = MODELS[model]
    seen = []
    for xp, hybridize in ((nd, False), (nd, True), (mx.np, False), (mx.np, True)):
        with mx.util.np_shape(xp is mx.np), mx.util.np_array(xp is mx.np):
            net, x = make(), noise(*shape, xp=xp)
            net.initialize(mx.init.Constant(0))
            net.hybridize(hybridize)
            net(x)
            parameters = net.collect_params().values()
            for parameter in parameters:
                parameter.set_data(abs(noise(*parameter.shape, xp=xp)) / 2)
            with autograd.record():
                loss = gluon.loss.L2Loss()(y := net(x), noise(*y.shape, xp=xp))
            loss.backward()
            assert type(loss) is type(x) and all(type(each.data()) is type(x) for each in parameters)
            seen.append([loss, *[each.data() if each.grad_req == "null" else each.grad() for each in parameters]])
    for other in seen[1:]:
        for actual, expected in zip(other, seen[0], strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("hybridize", [False, True])
def test_numpy_mode_blocks(hybridize):
    @mx.util.use_np
    class Net(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.dense, self.cell = nn.Dense(3, flatten=False), rnn.GRUCell(2)

        def hybrid_forward(self, F, x):
            outputs, _ = self.cell.unroll(4, F.npx.relu(self.dense(x)[:, ::-1]), merge_outputs=True)
            return F.np.sum(outputs[:, -1] ** 2)

    y = ready(Net(), hybridize)(noise(2, 4, 5, xp=mx.np))
    assert isinstance(y, mx.np.ndarray) and y.shape == () and y > 0


def test_mxnet_2_blocks(tmp_path):
    class Affine(nn.HybridBlock):
        def __init__(self):
            super().__init__()
            self.weight = gluon.Parameter("weight", shape=(-1, 2), allow_deferred_init=True)
            self.shift = gluon.Constant(mx.np.ones(2))
            self.dense = nn.Dense(2)

        def infer_shape(self, x):
            self.weight.shape = x.shape[-1], 2

        def forward(self, x):
            return self.dense(mx.np.dot(x, self.weight.data(x.device)) + self.shift.data())

    with mx.util.np_shape(), mx.util.np_array():
        net, x = ready(chain(Affine(), Affine()), device=mx.cpu()), noise(4, 3, xp=mx.np)
        expected = net(x)
        net.hybridize()
        close(net(x), expected)
    assert len(net.collect_params()) == 8 and net[0].dense._cached_graph
    with pytest.raises(mx.MXNetError, match="Affine defines forward"):
        net.export(tmp_path / "net")


def test_a_forward_that_only_calls_blocks_and_operators_is_exported(tmp_path):
    class Residual(nn.HybridBlock):
        def __init__(self):
            super().__init__()
            self.dense = nn.Dense(3)

        def forward(self, x):
            return x + self.dense(x).sum(axis=1, keepdims=True)

    for net in (Residual(), chain(Residual(), Residual())):
        y = ready(net, hybridize=True)(x := noise(2, 3, xp=mx.np))
        graph, values = net.export(tmp_path / "net")
        close(gluon.SymbolBlock.imports(graph, "data", values)(x), y)


def test_hooks_summary_cast_and_slices(capsys):
    net, calls = ready(chain(nn.Dense(3), nn.BatchNorm(), nn.Dense(1))), []
    net.summary(noise(4, 2))
    assert "Total params: 25" in capsys.readouterr().out and len(net[1:]) == 2
    with net[0].register_forward_hook(lambda block, inputs, y: calls.append(y.shape)):
        net.register_forward_pre_hook(lambda block, inputs: calls.append(len(inputs)))
        net(noise(4, 2))
    net.hybridize()
    before = net(noise(4, 2))
    assert calls == [1, (4, 3), 1]
    net.cast("float16")
    after = net(noise(4, 2).astype("float16"))
    assert (after.dtype, net[0].weight.grad().dtype, net[1].gamma.data().dtype) == (np.float16, np.float16, np.float32)
    np.testing.assert_allclose(after, before, atol=0.01)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_trains_by_itself(clone):
    net, x = ready(chain(nn.Dense(2)), True), noise(3, 2)
    before, twin = net(x), clone(net)
    with autograd.record():
        y = twin(x)
    y.backward()
    gluon.Trainer(twin.collect_params(), "sgd", {"learning_rate": 1}).step(1)
    close(y, before)
    close(net(x), before)
    assert twin[0].bias.data().tolist() == [-3, -3]


def test_mistakes_are_named():
    dense = nn.Dense(2, in_units=3, prefix="d_")
    with pytest.raises(mx.MXNetError, match="'d_weight' has not been initialized"):
        dense(noise(1, 3))
    dense.initialize()
    with pytest.raises(mx.MXNetError, match=r"not initialized on context cpu\(1\)"):
        dense(nd.ones((1, 3), mx.cpu(1)))
    with pytest.raises(mx.MXNetError, match=r"'d_weight' has shape \(2, 3\)"):
        dense.weight.set_data(nd.ones((1, 3)))
    with pytest.raises(TypeError, match=r"numpy\.ndarray"):
        dense(np.ones((1, 3)))
    with pytest.raises(ValueError, match="must be HybridBlocks"):
        chain(nn.Sequential())
    with pytest.raises(ValueError, match="not int"):
        ready(Scaled(), True)(noise(1, 3), 5)


def trained(contexts, optimizer="nadam", **options):
    net = ready(nn.Dense(2, in_units=3), True, ctx=contexts)
    trainer = gluon.Trainer(net.collect_params(), optimizer, {"learning_rate": 0.1}, **options)
    for _ in range(3):
        with autograd.record():
            losses = [net(x).square() for x in gluon.utils.split_and_load(noise(5, 3), contexts, even_split=False)]
        autograd.backward(losses)
        trainer.step(5)
    return net, trainer


def test_several_contexts_train_as_one():
    (alone,), copies = (trained([mx.cpu(i) for i in range(count)])[0].weight.list_data() for count in (1, 3))
    close(copies[0], alone)
    assert all((each.asnumpy() == copies[0].asnumpy()).all() for each in copies)
    first, second = trained([mx.cpu(0), mx.cpu(1)], kvstore=None)[0].weight.list_data()
    assert abs(first.asnumpy() - second.asnumpy()).max() > 0.01


def test_a_stale_gradient_stops_the_whole_step():
    used, unused = ready(nn.Dense(1, in_units=2, prefix="a_")), ready(nn.Dense(1, in_units=2, prefix="b_"))
    trainer = gluon.Trainer(chain(used, unused).collect_params(), "sgd", {"learning_rate": 1})
    with autograd.record():
        y = used(noise(2, 2))
    y.backward()
    with pytest.raises(UserWarning, match="'b_bias'"):
        trainer.step(1)
    assert used.bias.data().item() == 0
    trainer.step(1, ignore_stale_grad=True)
    assert (used.bias.data().item(), unused.bias.data().item()) == (-2, 0)


def test_trainer_states_resume(tmp_path):
    net, trainer = trained([mx.cpu()], "adam")
    trainer.save_states(tmp_path / "states")
    twin = copy.deepcopy(net)
    resumed = gluon.Trainer(twin.collect_params(), "adam")
    resumed.load_states(tmp_path / "states")
    for model, own in ((net, trainer), (twin, resumed)):
        model.bias.lr_mult = 3
        with autograd.record():
            y = model(noise(2, 3))
        y.backward()
        own.step(2)
    assert twin.bias.data().tolist() == net.bias.data().tolist()


def test_losses_follow_their_formulas_and_settings():
    x, y, labels = noise(3, 4), noise(4, 3).reshape(3, 4) * 2, nd.array([0, 3, 1])
    a, b = x.asnumpy(), y.asnumpy()
    cross_entropy = np.log(np.exp(a).sum(1)) - a[range(3), [0, 3, 1]]
    close(gluon.loss.SoftmaxCELoss()(x, labels, sample_weight=nd.array([[1], [0], [2]])), cross_entropy * [1, 0, 2])
    close(gluon.loss.SigmoidBCELoss()(x * 100, y > 0), np.logaddexp(0, -100 * a * np.sign(b)).mean(1))
    loss = gluon.loss.L1Loss()
    close(loss(x, y), abs(a - b).mean(1))
    loss._weight = 3
    close(loss(x, y), 3 * abs(a - b).mean(1))


def test_a_gradient_penalty_is_the_same_when_hybridized():
    net, x, found = gluon.nn.HybridSequential(), noise(4, 3), []
    net.add(gluon.nn.Dense(3, "tanh"), gluon.nn.BatchNorm(), gluon.nn.Dense(2))
    net.initialize(mx.init.Normal(1))
    x.attach_grad()
    for active in (False, True):
        net.hybridize(active)
        with autograd.record():
            penalty = autograd.grad(net(x) ** 3, x, create_graph=True)[0].norm()
        penalty.backward()
        found.append(net[0].weight.grad().asnumpy())
    assert abs(found[0]).max() > 0.01
    np.testing.assert_allclose(*found, atol=1e-3 * abs(found[0]).max())


def test_losses_of_numpy_arrays_take_integer_labels_and_masks():
    scores, ones = mx.np.zeros((2, 2)), mx.np.ones((2, 1), "int64")
    close(gluon.loss.SoftmaxCELoss()(scores, ones, ones * 3), np.full(2, 3 * np.log(2)))
    assert gluon.loss.L1Loss()(scores[:, 0], ones).tolist() == [1, 1]


def test_a_loss_has_second_derivatives():
    x, loss = nd.array([3]), gluon.loss.L2Loss(weight=5)
    x.attach_grad()
    with autograd.record():
        [slope] = autograd.grad(loss(x, nd.ones(1)), x, create_graph=True)
    slope.backward()
    assert (slope.item(), x.grad.item()) == (10, 5)


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("kind", ["DeformableConvolution", "ModulatedDeformableConvolution"])
def test_offsets_move_a_deformable_convolution(kind, hybridize):
    net, x = ready(getattr(gluon.contrib.cnn, kind)(3, 2), hybridize), noise(2, 4, 5, 5)
    plain = net(x).asnumpy()
    close(plain, nd.Convolution(x, net.deformable_conv_weight.data(), kernel=(2, 2), num_filter=3, no_bias=True))
    net.offset_bias.data()[1:8:2] = 0.25
    close(net(x)[..., :-1], 0.75 * plain[..., :-1] + 0.25 * plain[..., 1:])


def test_clip_global_norm():
    arrays = [nd.array([3, 0]), nd.array([[4]])]
    assert gluon.utils.clip_global_norm(arrays, 10) == 5 and arrays[1].item() == 4
    assert gluon.utils.clip_global_norm(arrays, 1, check_isfinite=False).item() == 5
    close(arrays[0], [0.6, 0])
    with pytest.warns(UserWarning, match="nan"):
        gluon.utils.clip_global_norm([nd.array([np.nan])], 1)


@pytest.mark.parametrize(("layer", "cell"), [(rnn.LSTM, rnn.LSTMCell), (rnn.GRU, rnn.GRUCell)])
def test_layers_equal_their_unrolled_cells(layer, cell):
    x, fused = noise(4, 2, 3), ready(layer(5, bidirectional=True))
    outputs, states = fused(x, fused.begin_state(2))
    cells = rnn.BidirectionalCell(cell(5), cell(5))
    cells.load_dict({k.removeprefix("_unfused.0."): p.data() for k, p in fused._collect_params_with_prefix().items()})
    unrolled, last = cells.unroll(4, x, layout="TNC", merge_outputs=True)
    close(unrolled, outputs)
    close(last[0], states[0][0])


def test_unroll_stops_at_each_valid_length():
    cell, x = ready(rnn.LSTMCell(3)), noise(2, 4, 2)
    outputs, states = cell.unroll(4, x, merge_outputs=True, valid_length=nd.array([4, 2]))
    short, last = cell.unroll(2, x[1:, :2], merge_outputs=True)
    close(outputs[1], np.pad(short[0].asnumpy(), [(0, 2), (0, 0)]))
    close(states[1][1], last[1][0])


@pytest.mark.parametrize("hybridize", [False, True])
def test_variational_dropout_keeps_its_mask_for_a_sequence(hybridize):
    cell = ready(rnn.VariationalDropoutCell(rnn.RNNCell(64), drop_states=0.1, drop_outputs=0.5), hybridize)
    with autograd.train_mode():
        first, second = (cell.unroll(3, noise(1, 3, 2), merge_outputs=True)[0][0].asnumpy() == 0 for _ in range(2))
    assert first.any() and (first == first[0]).all() and (first != second).any()


@pytest.mark.parametrize("kind", ["RNN", "LSTM", "GRU"])
def test_a_convolutional_cell_of_one_pixel_is_the_dense_one(kind):
    dense, x = ready(getattr(rnn, f"{kind}Cell")(3, input_size=4)), noise(2, 3, 4)
    cell = ready(getattr(gluon.contrib.rnn, f"Conv2D{kind}Cell")((4, 1, 1), 3, 1, 1), hybridize=True)
    for own, other in zip(cell.params.values(), dense.params.values(), strict=True):
        own.set_data(other.data().reshape(own.shape))
    y, _ = cell.unroll(3, x.reshape(2, 3, 4, 1, 1), merge_outputs=True)
    close(y.squeeze(), dense.unroll(3, x, merge_outputs=True)[0])
    assert type(cell)((4, 7, 7), 3, 3, 3, h2h_dilate=2).begin_state(2)[0].shape == (2, 3, 5, 5)


def test_the_batch_size_of_a_step_may_be_an_array():
    net = ready(nn.Dense(1, in_units=1))
    with autograd.record():
        y = net(mx.np.ones((2, 1)))
    y.backward()
    gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1}).step(mx.np.array([1, 3]).sum())
    assert net.bias.data().item() == -0.5


@pytest.mark.parametrize("hybridize", [False, True])
def test_an_array_put_in_place_of_a_parameters_is_used(hybridize):
    net = ready(nn.Dense(1, in_units=1), hybridize)
    net(nd.ones((1, 1)))
    net.weight._data[0] = nd.full((1, 1), 7)
    assert net(nd.ones((1, 1))).item() == net.weight.data(mx.cpu()).item() == 7


def test_a_cell_takes_its_parameters_by_position_too():
    cell, x, states = ready(rnn.LSTMCell(2, input_size=3)), noise(1, 3), [noise(1, 2)] * 2
    close(cell.hybrid_forward(nd, x, states, *[each.data() for each in cell.params.values()])[0], cell(x, states)[0])


@pytest.mark.parametrize("apart", [False, True])
def test_contexts_and_layers_that_a_step_did_not_reach_add_nothing(apart):
    contexts = [mx.cpu(0), mx.cpu(1)]
    used, unused = (nn.Dense(1, use_bias=False, weight_initializer="zeros") for _ in range(2))
    net = chain(used, unused)
    net.initialize(ctx=contexts)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1})
    for count in (2, 1):
        with autograd.record():
            losses = [used(nd.ones((1, 1), ctx)) for ctx in contexts[:count]]
        autograd.backward(losses)
        if apart:
            trainer.allreduce_grads()
        (trainer.update if apart else trainer.step)(1, ignore_stale_grad=True)
    assert [weight.item() for weight in used.weight.list_data()] == [-3, -3]


@pytest.mark.parametrize("count", [0, -1])
def test_a_batch_needs_at_least_one_part(count):
    with pytest.raises(ValueError, match="at least one part"):
        gluon.utils.split_data(nd.ones((2, 2)), count)


def test_a_fractional_kernel_is_refused():
    with pytest.raises(ValueError, match="kernel_size must be one whole number"):
        nn.Conv2D(1, 5 / 2)


def test_parts_of_a_batch_are_views():
    batch = nd.zeros((4, 2))
    gluon.utils.split_data(batch, 2)[1][:] = 1
    assert batch.asnumpy()[:, 0].tolist() == [0, 0, 1, 1]


def test_hybridize_takes_its_options_by_position():
    net = ready(nn.Dense(2))
    net.hybridize(True, None, True, True)
    assert net(nd.ones((1, 3))).shape == (1, 2)
    with pytest.raises(mx.MXNetError, match="no graph backends"):
        net.hybridize(True, "MKLDNN")
    with pytest.raises(TypeError, match="at most 8 arguments"):
        net.hybridize(True, None, *range(7))
