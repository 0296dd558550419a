"""Symbols, modules and metrics agree with real MXNet's, which also runs our files. MXNET_ORACLE_PYTHON names it."""

import os
import pickle
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose

import engine

ORACLE = os.environ.get("MXNET_ORACLE_PYTHON")
pytestmark = pytest.mark.skipif(not ORACLE, reason="MXNET_ORACLE_PYTHON is not set")

# Both libraries run this.
SHARED = """
import numpy as np

def build(mx, case):
    S = mx.sym
    with mx.name.NameManager():
        names = dict(S=S, mx=mx, a=S.var("a"), b=S.var("b"), image=S.var("image"), seq=S.var("seq"))
        names.update(x=names["a"].as_np_ndarray(), y=names["b"].as_np_ndarray())
        names["z"] = S.BlockGrad(names["b"]).as_np_ndarray()  # for operators whose gradient MXNet has wrong
        result = eval(case, names)
    return result.as_nd_ndarray()

def run(mx, symbol):
    known = dict(a=(4, 6), b=(4, 6), image=(2, 4, 7, 7), seq=(5, 2, 3))
    known = {name: shape for name, shape in known.items() if name in symbol.list_arguments()}
    if len(known) == len(symbol.list_inputs()):  # MXNet infers no shapes through cond and while_loop
        args, grads = [{name: mx.nd.zeros(shape) for name, shape in known.items()} for _ in range(2)]
        executor = symbol.bind(mx.cpu(), args, grads)
    else:
        executor = symbol.simple_bind(mx.cpu(), **known)
    rng = np.random.RandomState(0)
    for name, array in sorted({**executor.arg_dict, **executor.aux_dict}.items()):
        array[:] = rng.uniform(0.2, 1.8, array.shape) if "label" not in name else rng.randint(0, 2, array.shape)
    outputs = [y.asnumpy() for y in executor.forward(is_train=True)]
    executor.backward([mx.nd.array(rng.uniform(-1, 1, y.shape), dtype=y.dtype) for y in outputs])
    arrays = {**executor.grad_dict, **executor.aux_dict}
    return outputs + [arrays[name].asnumpy() for name in sorted(arrays) if "label" not in name]

def describe(mx, case):
    symbol = build(mx, case)
    names = symbol.list_arguments(), symbol.list_auxiliary_states(), symbol.get_internals().list_outputs()
    return names, symbol.tojson(), run(mx, symbol)

def run_text(mx, text):
    with mx.np_shape("is_np_shape" in text):
        return run(mx, mx.sym.load_json(text))

def measure(mx, case):
    rng, metric, seen = np.random.RandomState(0), eval("mx.metric." + case[0]), []
    for batch in range(5):
        scores = rng.dirichlet([1] * case[1], 12)
        label = rng.randint(0, case[1], 12) if case[1] > 1 else rng.normal(size=12)
        metric.update([mx.nd.array(label)], [mx.nd.array(scores if case[1] > 1 else rng.normal(size=12))])
        seen.append(metric.get_name_value())
        if batch == 2:
            metric.reset_local()
    return seen + [metric.get_global_name_value()] * ("micro" not in case[0])

def train(mx, case):
    S, rng = mx.sym, np.random.RandomState(0)
    net = S.FullyConnected(S.var("data"), num_hidden=5, no_bias=True, name="fc1", attr={"__lr_mult__": "0.5"})
    net = S.FullyConnected(S.tanh(S.BatchNorm(net, name="bn", fix_gamma=False)), num_hidden=3, name="fc2")
    options, settings = eval(case)
    module = mx.mod.Module(S.SoftmaxOutput(net, name="softmax"), **options)
    data = mx.io.NDArrayIter(rng.normal(size=(30, 4)), rng.randint(0, 3, 30), batch_size=8)
    shapes = zip(net.list_arguments()[1:], net.infer_shape(data=(8, 4))[0][1:])
    start = {name: mx.nd.array(rng.normal(size=shape)) for name, shape in shapes}
    module.fit(data, num_epoch=2, arg_params=start, **settings)
    params = {k: v.asnumpy() for group in module.get_params() for k, v in group.items()}
    return [params[name] for name in sorted(params)] + [module.predict(data).asnumpy(), module.score(data, "ce")[0][1]]
"""

GRAPHS = [
    "(a + b) * (a - 2) / (3 - b) + 2 / a - b ** 2 + a ** b + (-a) + a % 0.7",
    "(a > b) + (a <= 1) * (1 < b) + (a == b) + (a != 1) + S.maximum(a, 1) * S.minimum(a, b) + S.hypot(a, 2)",
    "S.broadcast_add(a, S.ones((1, 6))) + S.zeros((4, 6)) + S.full((4, 6), 2) + S.eye(4, 6)",
    "S.broadcast_mul(a, S.arange(6).reshape((1, -1))) + S.broadcast_div(b, S.linspace(1, 2, 6).expand_dims(0))",
    "S.concat(a, b, dim=0).clip(0.5, 1.5).transpose().sum(axis=1, keepdims=True)",
    "S.add_n(*S.split(a, 3)) * S.stack(a, b).slice((0, None, 1), (1, None, 3)).flatten().reshape((4, 2))",
    "S.Group(list(S.split_v2(a, (1, 3))) + list(S.split_v2(b, 2, axis=1)))",
    "S.where(a > 1, S.flip(a, 0), S.stop_gradient(b) * S.identity(b)).swapaxes(0, 1).astype('float64')",
    "S.dot(a, b, transpose_b=True) + S.linalg.gemm2(a, b, transpose_b=True) + S.linalg_syrk(a)",
    "S.Group([S.softmax(a), S.log_softmax(b, axis=0), S.topk(a, k=2, ret_typ='value'), S.pick(a, S.argmax(b, 1))])",
    "S.SoftmaxOutput(S.FullyConnected(S.Activation(S.FullyConnected(a, num_hidden=3), 'tanh'), num_hidden=2))",
    "S.LinearRegressionOutput(S.FullyConnected(a, num_hidden=1, no_bias=True), name='fit')",
    "S.LogisticRegressionOutput(S.LayerNorm(a)) + S.MakeLoss(S.LeakyReLU(b, act_type='prelu'))",
    "S.Pooling(S.BatchNorm(S.Convolution(image, kernel=(3, 3), num_filter=6, num_group=2, no_bias=True)), (2, 2))",
    "S.Deconvolution(S.InstanceNorm(image), kernel=(2, 2), num_filter=3, stride=(2, 2), workspace=256)",
    "S.SoftmaxOutput(S.UpSampling(image, scale=2, sample_type='nearest'), multi_output=True)",
    "S.pad(S.GroupNorm(image, num_groups=2), mode='edge', pad_width=(0, 0, 0, 0, 1, 1, 2, 0))",
    "S.Embedding(S.BlockGrad(a), input_dim=2, output_dim=3)",
    "S.RNN(seq, state_size=2, num_layers=2, mode='lstm', bidirectional=True, state_outputs=True)",
    "S.RNN(seq, state=S.zeros((1, 0, 2)), state_size=2, num_layers=1, mode='gru')",
    "S.FullyConnected(a, num_hidden=3) + S.FullyConnected(S.zeros((0, 2)), num_hidden=3)",
    "S.SequenceMask(seq, S.ones((2,)) * 3, use_sequence_length=True) + S.SequenceReverse(seq)",
    "a + S.random.uniform(1, 1, shape=(4, 6)) * S.random.normal(S.BlockGrad(b), S.zeros_like(b)) + S.Dropout(a, 0)",
    "S.Group(S.contrib.foreach(lambda x, s: (x * s, S.tanh(s + x * b.sum(0))), a, S.ones((6,))))",
    "S.Group(S.contrib.foreach(lambda x, s: (S.FullyConnected(x, num_hidden=2), s * 2), seq, a))",
    "S.contrib.cond(S.BlockGrad(a.sum()) > 1, lambda: a * b, lambda: a - 1)",
    "S.contrib.while_loop(lambda i, s: i < 3, lambda i, s: ([], [i + 1, s * b]), [S.zeros(1), a], 5)[1][1]",
    "S.np.tanh((x + y) * (2 - x) / y ** 2 - 1 / x) + S.np.maximum(x, 1)",
    "S.npx.relu(S.np.dot(x, y.T)).mean(axis=0) + S.npx.softmax(x).sum(axis=1)",
    "S.np.concatenate([x, S.np.concatenate([z, y])[2:6]], axis=1).reshape(-1, 4).transpose(1, 0) + S.np.ones((4, 1))",
    "S.np.stack([x, S.np.expand_dims(y, 0).squeeze(0)], axis=1).swapaxes(0, 2).astype('float64')",
    "S.npx.fully_connected(x, y, num_hidden=4, no_bias=True) + S.np.zeros((4, 4))",
    "x[1:, ::2] * y[:3, 3:] + x[0, :3] + y[1:, -1]",
    "S.np.where(x > 1, z, 0) + S.np.where(x < y, 2, z) + S.np.clip(x, 0.5, 1.5) + S.np.zeros_like(x)",
    "S.np.split(x, 2, axis=1)[1] * S.np.split(y, [1, 4], axis=1)[1] + S.np.arange(3) + S.np.full((3,), 2)",
    "S.np.einsum('ij,kj->ik', x, y) + S.np.tensordot(x, y.T, 1) + S.np.tensordot(x, y, ((1,), (1,)))",
    "S.np.take(x, S.np.ones((2,)), axis=1).mean(axis=0) + S.np.linalg.norm(y) + S.np.flip(x, 0).max()",
    "S.np.tile(x, 2) + S.np.repeat(y, 2, axis=1) + S.np.cumsum(x)[:12] + S.np.random.uniform(1, 1, size=(12,))",
    "S.npx.dropout(S.npx.batch_norm(S.npx.activation(S.npx.reshape(x, (-2, -1)), 'relu')), p=0)",
]
METRICS = [
    *[(case, 4) for case in ("Accuracy()", "TopKAccuracy(2)", "CrossEntropy()", "create('nll_loss')", "PCC()")],
    *[(case, 4) for case in ("Perplexity(None)", "Perplexity(1)", "Loss()", "create(['acc', 'ce'])")],
    *[(f"{name}(average='{average}')", 2) for name in ("F1", "MCC") for average in ("macro", "micro")],
    *[(case, 1) for case in ("MAE()", "MSE()", "RMSE()", "PearsonCorrelation()", "np(lambda y, p: (y * p).sum())")],
]
TRAININGS = [
    "{}, dict(optimizer_params=dict(learning_rate=0.1, momentum=0.9, wd=0.1))",
    "dict(fixed_param_names=['fc2_bias']), dict(optimizer='adagrad', kvstore=mx.kv.create())",
    "dict(context=[mx.cpu(0), mx.cpu(1)]), dict(optimizer_params=dict(learning_rate=0.1, momentum=0.9))",
    "dict(context=[mx.cpu(0), mx.cpu(1)], work_load_list=[3, 5]), dict(kvstore='device')",
]

ours = {}
exec(SHARED, ours)


def ask_mxnet(function, cases):
    """Each case's result, or the text of its error."""
    program = f"""{SHARED}
import pickle, sys, mxnet as mx
def attempt(case):
    try:
        return {function}(mx, case)
    except Exception as error:
        return repr(error)[-600:]
cases = pickle.load(sys.stdin.buffer)
pickle.dump([attempt(case) for case in cases], sys.stdout.buffer)
"""
    done = subprocess.run([ORACLE, "-c", program], input=pickle.dumps(cases), capture_output=True, timeout=100)
    assert done.returncode == 0, done.stderr.decode()
    return dict(zip(cases, pickle.loads(done.stdout), strict=True))


def assert_same(found, expected):
    assert not isinstance(expected, str), expected
    assert [np.shape(x) for x in found] == [np.shape(x) for x in expected]
    for mine, theirs in zip(found, expected, strict=True):
        assert_allclose(mine, theirs, rtol=2e-3, atol=2e-4 * max(1, np.abs(theirs).max()))


@pytest.fixture(scope="module")
def described():
    return ask_mxnet("describe", GRAPHS)


@pytest.fixture(scope="module")
def our_files_run():
    texts = {case: ours["build"](engine, case).tojson() for case in GRAPHS}
    results = ask_mxnet("run_text", list(texts.values()))
    return {case: results[text] for case, text in texts.items()}


@pytest.mark.parametrize("case", GRAPHS)
def test_graphs_have_mxnets_names_and_values(case, described):
    assert not isinstance(described[case], str), described[case]
    names, _, values = ours["describe"](engine, case)
    compared = 2 if "_np" in described[case][1] else 3  # the nodes of mx.np have other names here
    assert [sorted(x) for x in names[:2]] == [sorted(x) for x in described[case][0][:2]]
    assert "contrib" in case or names[:compared] == described[case][0][:compared]
    assert_same(values, described[case][2])


@pytest.mark.parametrize("case", GRAPHS)
def test_we_run_mxnets_files(case, described):
    assert_same(ours["run_text"](engine, described[case][1]), described[case][2])


@pytest.mark.parametrize("case", GRAPHS)
def test_mxnet_runs_our_files(case, our_files_run):
    assert_same(ours["describe"](engine, case)[2], our_files_run[case])


def test_metrics():
    for case, expected in ask_mxnet("measure", METRICS).items():
        found = ours["measure"](engine, case)
        assert not isinstance(expected, str), expected
        assert [[name for name, _ in step] for step in found] == [[name for name, _ in step] for step in expected]
        values = [[[value for _, value in step] for step in steps] for steps in (found, expected)]
        assert_allclose(*values, rtol=1e-5, atol=1e-6, err_msg=case[0])


@pytest.fixture(scope="module")
def trained():
    return ask_mxnet("train", TRAININGS)


@pytest.mark.parametrize("case", TRAININGS)
def test_training(case, trained):
    assert_same(ours["train"](engine, case), trained[case])
