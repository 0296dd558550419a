import copy
from pathlib import Path

import numpy as np
import pytest

import engine as mx
from engine import autograd, gluon, nd
from engine.gluon import nn
from engine.gluon.model_zoo import vision

GOLDEN = Path(__file__).parent.parent / "golden"


def chain(*blocks):
    net = nn.HybridSequential()
    net.add(*blocks)
    return net


class ConvNet(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        first = nn.Conv2D(4, 3, padding=1, use_bias=False)
        self.stem = chain(first, nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D(3, 2, 1))
        self.body = chain(nn.Conv2D(4, 3, padding=1, groups=4), nn.BatchNorm(scale=False), nn.PReLU(), nn.Conv2D(4, 1))
        pools = nn.AvgPool2D(2, 2, ceil_mode=True), nn.GlobalAvgPool2D()
        self.head = chain(*pools, nn.Flatten(), nn.Dropout(0.5), nn.Dense(3))

    def hybrid_forward(self, F, x):
        x = self.stem(x)
        return F.softmax(self.head(x + self.body(x)))


MODELS = {
    "mlp": lambda: chain(nn.Dense(8, activation="relu"), nn.Dense(6, activation="tanh"), nn.Dense(3)),
    "convnet": ConvNet,
    "lstm": lambda: chain(nn.Embedding(10, 4), gluon.rnn.LSTM(5, 2, bidirectional=True), nn.Dense(3, flatten=False)),
}

# These golden gradients disagree with finite differences: PReLU's slope, and all that come before the max pooling.
WRONG_IN_MXNET = ("stem.0.weight", "stem.1.gamma", "stem.1.beta", "body.2.alpha")


def slope(net, name, expected, step=1e-6):
    """The derivative along the golden gradient, by finite differences."""
    net, ends = copy.deepcopy(net), []
    net.cast("float64")
    parameter = net._collect_params_with_prefix()[name]
    start = parameter.data().asnumpy()
    for distance in (step, -step):
        parameter.set_data(start + distance * expected[f"grad:{name}"].astype("float64"))
        ends.append(np.vdot(net(nd.array(expected["input"], dtype="float64")), expected["head_grad"]))
    return (ends[0] - ends[1]) / (2 * step)


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("version", ["1.9.1", "2.0.0b1"])
@pytest.mark.parametrize("model", MODELS)
def test_golden_outputs_and_gradients(model, version, hybridize):
    folder, net = GOLDEN / f"mxnet-{version}", MODELS[model]()
    expected = np.load(folder / f"{model}.expected.npz")
    net.load_parameters(folder / f"{model}.gluon.params")
    net.hybridize(hybridize)
    with autograd.record(train_mode=False):
        y = net(nd.array(expected["input"]))
    close(y, expected["output"])
    if "head_grad" in expected:
        y.backward(nd.array(expected["head_grad"]))
        for name, parameter in net._collect_params_with_prefix().items():
            if name in WRONG_IN_MXNET:
                close(np.vdot(parameter.grad(), expected[f"grad:{name}"]), slope(net, name, expected))
            elif parameter.grad_req != "null":
                close(parameter.grad(), expected[f"grad:{name}"])


@pytest.mark.parametrize("version", ["1.9.1", "2.0.0b1"])
@pytest.mark.parametrize("model", MODELS)
def test_golden_exports(model, version):
    stem = GOLDEN / f"mxnet-{version}" / model
    expected = np.load(f"{stem}.expected.npz")
    net = gluon.SymbolBlock.imports(f"{stem}-symbol.json", "data", f"{stem}-0000.params")
    close(net(nd.array(expected["input"])), expected["output"])


@pytest.mark.parametrize("model", MODELS)
def test_export_import_and_embed(model, tmp_path):
    stem, net = GOLDEN / "mxnet-1.9.1" / model, MODELS[model]()
    x = nd.array(np.load(f"{stem}.expected.npz")["input"])
    net.load_parameters(f"{stem}.gluon.params")
    net.hybridize()
    y = net(x)
    graph, values = net.export(tmp_path / "net", epoch=3)
    assert values.endswith("net-0003.params")
    outer = chain(gluon.SymbolBlock.imports(graph, ["data"], values), nn.Activation("tanh"))
    outer.hybridize()
    close(outer(x), y.tanh())
    net.save_parameters(tmp_path / "own.params")
    assert list(nd.load(tmp_path / "own.params")) == list(nd.load(f"{stem}.gluon.params"))


def test_numpy_mode_loads_and_saves_the_same_files(tmp_path):
    stem = GOLDEN / "mxnet-1.9.1" / "lstm"
    expected = np.load(f"{stem}.expected.npz")
    with mx.util.np_shape(), mx.util.np_array():
        net = MODELS["lstm"]()
        net.load_parameters(f"{stem}.gluon.params")
        net.save_parameters(tmp_path / "net.params")
        net.load_parameters(tmp_path / "net.params")
        constant = gluon.Constant("two", [2])
        constant.initialize()
        assert isinstance(net[0].weight.data(), mx.np.ndarray)
        close(net(mx.np.array(expected["input"])) * constant.data(), 2 * expected["output"])


def test_files_with_full_names_load_too():
    stem = GOLDEN / "mxnet-1.9.1" / "mlp"
    expected = np.load(f"{stem}.expected.npz")
    for file in (f"{stem}.prefixed.params", f"{stem}-0000.params"):
        with mx.name.NameManager():
            net = MODELS["mlp"]()
        net.load_parameters(file)
        close(net(nd.array(expected["input"])), expected["output"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda arrays: arrays.pop("1.bias"), "'1.bias' is missing"),
        (lambda arrays: arrays.update({"1.bias": nd.ones(3)}), r"'1.bias' .* has shape \(3,\), but .* \(2,\)"),
        (lambda arrays: arrays.update({"1.bias": nd.ones(2, dtype="float64")}), "'1.bias' .* is float64"),
        (lambda arrays: arrays.update({"2.bias": nd.ones(2)}), "'2.bias' .* is not in the model"),
    ],
)
def test_a_bad_checkpoint_changes_nothing(change, message, tmp_path):
    net = chain(nn.Dense(2, in_units=2), nn.Dense(2))
    net.initialize(mx.init.Zero())
    arrays = {"0.weight": nd.ones((2, 2)), "0.bias": nd.ones(2), "1.weight": nd.ones((2, 2)), "1.bias": nd.ones(2)}
    change(arrays)
    nd.save(tmp_path / "bad.params", arrays)
    with pytest.raises(mx.MXNetError, match=message):
        net.load_parameters(tmp_path / "bad.params")
    assert not net[0].weight.data().asnumpy().any() and net[1].weight.shape == (2, 0)


def test_pretrained_models_come_from_root(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no pretrained weights for mobilenet0\.25"):
        vision.mobilenet0_25(pretrained=True, root=tmp_path)
    net, x = vision.get_model("MobileNet0.25", classes=3), nd.ones((1, 3, 32, 32))
    net.initialize(mx.init.MSRAPrelu("in"))
    y = net(x)
    net.save_parameters(tmp_path / "mobilenet0.25-0123abcd.params")
    assert vision.get_mobilenet(0.25, pretrained=True, root=tmp_path, classes=3)(x).tolist() == y.tolist()


@pytest.mark.parametrize(
    ("name", "count"),
    [("alexnet", 61_100_840), ("resnet18_v1", 11_699_112), ("squeezenet1.1", 1_235_496), ("vgg11", 132_863_336)],
)
def test_zoo_sizes(name, count):
    net = vision.get_model(name)
    net.infer_shape(nd.empty((1, 3, 224, 224)))
    assert sum(np.prod(parameter.shape) for parameter in net.collect_params().values()) == count


def test_an_imported_batch_norm_stays_float32_in_a_half_precision_model(tmp_path):
    net, x = chain(nn.Dense(2), nn.BatchNorm()), nd.ones((2, 2))
    net.initialize()
    net.optimize_for(x)
    graph, values = net.export(tmp_path / "net")
    imported = gluon.SymbolBlock.imports(graph, "data", values)
    for block in net, imported:
        block.cast("float16")
    wanted, found = ({name: x.data().dtype for name, x in each.collect_params().items()} for each in (net, imported))
    assert found == wanted
    assert imported(x.astype("float16")).dtype == np.float16


@pytest.mark.parametrize("content", [b"", b"\x12\x01", b"I1\n."])
def test_a_file_that_holds_no_states_is_named(content, tmp_path):
    (tmp_path / "wrong").write_bytes(content)
    with pytest.raises(mx.MXNetError, match=r"wrong: .*optimizer's states"):
        gluon.Trainer(nn.Dense(1).collect_params(), "sgd").load_states(tmp_path / "wrong")
