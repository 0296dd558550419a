"""Modules, their checkpoints and callbacks, and the example that uses them."""

import logging
import re
import struct
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import engine as mx
from engine import nd, sym

ROOT = Path(__file__).parent.parent.parent
GOLDEN = ROOT / "tests/golden/mxnet-1.9.1"
SGD = {"learning_rate": 0.1, "momentum": 0.9, "wd": 0.01}


def values(module):
    return {name: array.asnumpy() for group in module.get_params() for name, array in group.items()}


def assert_same_values(first, second):
    assert values(first).keys() == values(second).keys()
    for name, value in values(first).items():
        assert_allclose(value, values(second)[name], atol=1e-5, err_msg=name)


def hidden():
    return sym.tanh(sym.FullyConnected(sym.var("data"), num_hidden=5, name="fc1"))


def classifier(features):
    return sym.SoftmaxOutput(sym.FullyConnected(features, num_hidden=3, name="fc2"), name="softmax")


def examples(count=24, batch_size=8):
    rng = np.random.default_rng(0)
    return mx.io.NDArrayIter(rng.normal(size=(count, 4)), rng.integers(3, size=count), batch_size)


def trained(module, epochs=2, **options):
    rng, shapes = np.random.default_rng(1), {"fc1_weight": (5, 4), "fc2_weight": (3, 5)}
    start = {name: nd.array(rng.normal(size=shape)) for name, shape in shapes.items()}
    module.fit(examples(), num_epoch=epochs, optimizer_params=SGD, arg_params=start, allow_missing=True, **options)
    return module


def test_two_epochs_give_mxnets_result():
    expected = np.load(GOLDEN / "module.expected.npz")
    data = mx.io.NDArrayIter(expected["input"], expected["label"], batch_size=4)
    module = mx.mod.Module.load(GOLDEN / "module", 0)
    module.fit(data, num_epoch=2, optimizer="sgd", optimizer_params=SGD)
    for role, group in zip(("arg", "aux"), module.get_params(), strict=True):
        for name, array in group.items():
            assert_allclose(array.asnumpy(), expected[f"epoch2:{role}:{name}"], atol=1e-5, err_msg=name)
    assert_allclose(module.predict(data).asnumpy(), expected["epoch2:output"], atol=1e-5)


def test_resuming_from_a_checkpoint_changes_nothing(tmp_path):
    first = mx.mod.Module(classifier(hidden()))
    trained(first, 3, epoch_end_callback=mx.callback.module_checkpoint(first, tmp_path / "net", 2, True))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["net-0002.params", "net-0002.states", "net-symbol.json"]
    second = mx.mod.Module.load(tmp_path / "net", 2, load_optimizer_states=True)
    second.fit(examples(), begin_epoch=2, num_epoch=3, optimizer_params=SGD)
    assert_same_values(first, second)


def test_contexts_and_chains_train_as_one_module_does():
    whole = trained(mx.mod.Module(classifier(hidden())))
    contexts = [mx.cpu(number) for number in range(3)]
    split = trained(mx.mod.Module(classifier(hidden()), context=contexts, work_load_list=[1, 2, 1]))
    assert [part.shape for part in split.get_outputs(False)[0]] == [(2, 3), (4, 3), (2, 3)]
    assert_same_values(whole, split)
    assert_allclose(split.predict(nd.ones((1, 4))).asnumpy(), whole.predict(np.ones((1, 4))).asnumpy(), atol=1e-5)
    chain = mx.mod.SequentialModule().add(mx.mod.Module(hidden(), label_names=None))
    chain.add(mx.mod.Module(classifier(sym.var("data"))), take_labels=True, auto_wiring=True)
    assert_same_values(whole, trained(chain))


@mx.operator.register("graph_softmax_loss")
class SoftmaxLossProp(mx.operator.CustomOpProp):
    def __init__(self):
        super().__init__(need_top_grad=False)

    def list_arguments(self):
        return ["data", "label"]

    def infer_shape(self, in_shape):
        return [in_shape[0], in_shape[0][:1]], in_shape[:1], []

    def create_operator(self, ctx, shapes, dtypes):
        class SoftmaxLoss(mx.operator.CustomOp):
            def forward(self, is_train, req, in_data, out_data, aux):
                self.assign(out_data[0], req[0], in_data[0].softmax())

            def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
                self.assign(in_grad[0], req[0], out_data[0] - in_data[1].one_hot(3))

        return SoftmaxLoss()


def test_a_loss_written_in_python_trains_as_the_built_in_one():
    net = sym.Custom(
        sym.FullyConnected(hidden(), num_hidden=3, name="fc2"), op_type="graph_softmax_loss", name="softmax"
    )
    assert net.infer_shape(data=(8, 4))[0][-1] == (8,)
    assert_same_values(trained(mx.mod.Module(net)), trained(mx.mod.Module(classifier(hidden()))))


def test_padding_is_dropped_and_shapes_may_change():
    module = trained(mx.mod.Module(classifier(hidden())))
    padded, exact = module.predict(examples(10, 4)), module.predict(examples(10, 5))
    assert_allclose(padded.asnumpy(), exact.asnumpy(), atol=1e-6)
    assert module.output_shapes == [("softmax_output", (5, 3))]
    labels = np.concatenate([batch.label[0].asnumpy() for batch in examples(10, 5)])
    assert module.score(examples(10, 5), "acc") == [("accuracy", np.mean(exact.asnumpy().argmax(1) == labels))]


def test_fixed_parameters_states_and_input_gradients():
    net = sym.FullyConnected(sym.var("data"), num_hidden=1, name="fc") * sym.var("gain", shape=(2, 1))
    module = mx.mod.Module(net, label_names=None, fixed_param_names=["fc_weight"], state_names=["gain"])
    module.bind([("data", (2, 3))], inputs_need_grad=True)
    module.init_params(mx.init.One())
    module.init_optimizer(optimizer_params={"learning_rate": 1})
    module.set_states(value=2)
    module.forward(mx.io.DataBatch([nd.ones((2, 3))]))
    module.backward([nd.array([[1], [3]])])
    module.update()
    assert module.get_input_grads()[0].tolist() == [[2] * 3, [6] * 3]
    assert {name: x.tolist() for name, x in values(module).items()} == {"fc_weight": [[1] * 3], "fc_bias": [-4]}


def test_wrong_parameters_are_named_and_none_is_used():
    module = trained(mx.mod.Module(classifier(hidden())))
    before, zeros = values(module), {name: x * 0 for name, x in module.get_params()[0].items()}
    with pytest.raises(mx.MXNetError, match=r"'fc2_weight' has shape \(1,\), but the graph needs \(3, 5\)"):
        module.set_params({**zeros, "fc2_weight": nd.ones(1)}, {})
    with pytest.raises(mx.MXNetError, match="no value was given for the parameter 'fc2_weight'"):
        module.set_params({name: x for name, x in zeros.items() if name != "fc2_weight"}, {})
    with pytest.raises(mx.MXNetError, match="fc3_bias"):
        module.set_params({**zeros, "fc3_bias": nd.ones(1)}, {}, allow_missing=True)
    assert all(np.array_equal(value, before[name]) for name, value in values(module).items())
    with pytest.raises(AssertionError, match="call bind first"):
        mx.mod.Module(classifier(hidden())).forward(next(examples()))


def test_buckets_share_parameters_and_optimizer_states(tmp_path):
    def generate(length):
        return sym.MakeLoss(sym.FullyConnected(sym.var("data"), num_hidden=1, flatten=False)), ["data"], None

    module = mx.mod.BucketingModule(generate, default_bucket_key=3)
    module.bind([("data", (1, 3, 1))])
    module.init_params(mx.init.Zero())
    module.init_optimizer(optimizer_params={"learning_rate": 1, "momentum": 0.5})
    for length in (2, 3):
        shape = (1, length, 1)
        module.forward_backward(mx.io.DataBatch([nd.ones(shape)], bucket_key=length, provide_data=[("data", shape)]))
        module.update()
    assert values(module)["fullyconnected0_bias"] == -2 - (1 + 3)
    module.save_checkpoint(tmp_path / "net", 1)
    loaded = mx.mod.BucketingModule.load(tmp_path / "net", 1, generate, 3)
    loaded.bind([("data", (1, 3, 1))], for_training=False)
    assert_same_values(module, loaded)


def test_the_log_has_speeds_metrics_and_monitored_values(caplog):
    with caplog.at_level(logging.INFO):
        options = {
            "batch_end_callback": mx.callback.Speedometer(8, 2),
            "monitor": mx.mon.Monitor(3, pattern="fc1_[ob]"),
        }
        watched = trained(mx.mod.Module(classifier(hidden())), 1, eval_data=examples(), **options)
    patterns = [
        r"Batch: +1 fc1_output +[\d.]+\t",
        r"Batch: +1 fc1_bias +[\d.]+\t",
        r"Epoch\[0\] Batch \[0-2\]\tSpeed: [\d.]+ samples/sec\taccuracy=[\d.]+",
        r"Epoch\[0\] Train-accuracy=[\d.]+",
        r"Epoch\[0\] Time cost=[\d.]+",
        r"Epoch\[0\] Validation-accuracy=[\d.]+",
    ]
    assert all(re.fullmatch(*pair) for pair in zip(patterns, caplog.messages, strict=True)), caplog.messages
    assert_same_values(watched, trained(mx.mod.Module(classifier(hidden())), 1))


def write_stripes(directory, part, count):
    """idx files in which each class is a bright row."""
    labels = np.arange(count, dtype=np.uint8) % 10
    images = np.random.default_rng(0).integers(60, size=(count, 28, 28), dtype=np.uint8)
    images[np.arange(count), 4 + 2 * labels] = 255
    for name, array in (("images-idx3", images), ("labels-idx1", labels)):
        header = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
        (directory / f"{part}-{name}-ubyte").write_bytes(header + array.tobytes())


def test_the_example_trains_and_resumes(run_program, tmp_path, engine_type):
    write_stripes(tmp_path, "train", 320)
    write_stripes(tmp_path, "t10k", 32)
    program = f"""
        import runpy, sys
        sys.path.insert(0, {str(ROOT / "engine/_dropin/path")!r})
        main = runpy.run_path({str(ROOT / "examples/train_mnist.py")!r})["main"]
        for options in ("--epochs 1", "--network lenet --epochs 1", "--resume 1 --epochs 2"):
            sys.argv[1:] = [{str(tmp_path)!r}, "--prefix", {str(tmp_path / "net")!r}]
            sys.argv += ["--batch-size=16", *options.split()]
            main()
    """
    log = run_program(program, MXNET_ENGINE_TYPE=engine_type).stderr
    scores = re.findall(r"Epoch\[(\d)\] Validation-accuracy=([\d.]+)", log)
    assert [(epoch, float(score) > 0.9) for epoch, score in scores] == [("0", True), ("0", True), ("1", True)], log


@pytest.mark.parametrize("sliced", [False, True])
def test_labels_count_again_after_batches_without_them(sliced):
    plain, interrupted = (trained(mx.mod.Module(classifier(hidden())), 1) for _ in range(2))
    for size in (3, 8):
        interrupted.predict(nd.ones((size, 4)))
    for module in plain, interrupted:
        module.forward_backward([examples().next()] if sliced else examples().next())
        module.update()
    assert_same_values(plain, interrupted)


@pytest.mark.parametrize("bucketing", [False, True])
def test_states_outlive_a_change_of_length(bucketing):
    net = sym.sum(sym.var("data"), axis=1) + sym.var("h"), ["data"], None
    if bucketing:
        module = mx.mod.BucketingModule(lambda length: net, 3, state_names=["h"])
    else:
        module = mx.mod.Module(*net, state_names=["h"])
    module.bind([("data", (2, 3))], for_training=False)
    module.init_params()
    module.set_states(value=5)
    module.forward(mx.io.DataBatch([nd.ones((2, 2))], bucket_key=2, provide_data=[("data", (2, 2))]))
    assert module.get_outputs()[0].asnumpy().tolist() == [7, 7]


@pytest.mark.filterwarnings("ignore:.*label_names")
def test_training_refuses_labels_that_reach_no_loss():
    net = sym.SoftmaxOutput(hidden(), name="loss")
    with pytest.raises(mx.MXNetError, match="do not reach 'loss_label'"):
        mx.mod.Module(net).fit(examples(), num_epoch=1)


def test_a_dict_of_gradient_requests_names_only_the_exceptions():
    module, data = mx.mod.Module(classifier(hidden())), examples()
    module.bind(data.provide_data, data.provide_label, inputs_need_grad=True, grad_req={"fc1_bias": "null"})
    module.init_params()
    module.init_optimizer()
    before = values(module)
    module.forward_backward(data.next())
    module.update()
    assert [name for name, value in values(module).items() if (value == before[name]).all()] == ["fc1_bias"]
    assert module.get_input_grads()[0].asnumpy().any()
