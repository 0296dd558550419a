"""A compiled graph gives what the same code gives on arrays."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import engine as mx
from engine import autograd, gluon, nd, sym
from engine._graph import CompiledGraph, compiled


@mx.operator.register("graph_scale")
class ScaleProp(mx.operator.CustomOpProp):
    def __init__(self, factor):
        super().__init__()
        self.factor = float(factor)

    def create_operator(self, ctx, shapes, dtypes):
        factor = self.factor

        class Scale(mx.operator.CustomOp):
            def forward(self, is_train, req, in_data, out_data, aux):
                self.assign(out_data[0], req[0], in_data[0] * factor)

            def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
                self.assign(in_grad[0], req[0], out_grad[0] * factor)

        return Scale()


def scaled(F, x):
    return F.Custom(x, op_type="graph_scale", factor=3)


def dense(F, x, w):
    return F.FullyConnected(x, w, num_hidden=4, no_bias=True)


PROGRAMS = {
    "layers": lambda F, a, b: [F.log_softmax(dense(F, F.tanh(dense(F, a, b)), b) * a)],
    "dropout": lambda F, a, b: [F.Dropout(dense(F, F.Dropout(a, p=0.5), b), p=0.3) * F.random.normal(shape=(4, 4))],
    "inputs as outputs": lambda F, a, b: [F.identity(a), b.transpose(), a.reshape((2, 8)), a + b, a + b],
    "one value twice": lambda F, a, b: [F.exp(a * b)] * 2,
    "constants": lambda F, a, b: [F.zeros((2,)), F.broadcast_mul(a, F.arange(4)) + F.eye(4), F.BlockGrad(b) * b],
    "own gradients": lambda F, a, b: [F.SoftmaxOutput(a, F.ones((4,))), F.MakeLoss(b * b, grad_scale=2)],
    "splits": lambda F, a, b: [F.concat(*[x * x for x in F.split(a, 4)][:3], F.max(b, axis=1, keepdims=True))],
    "custom": lambda F, a, b: [scaled(F, F.tanh(scaled(F, a * b)) + a) * F.exp(b), scaled(F, b)],
    "array of its own": lambda F, a, b: [F.broadcast_mul(F.sin(a * b), F.linspace(0, 1, 4))],
    "linear algebra": lambda F, a, b: [F.linalg.potrf(F.linalg.syrk(a) + F.eye(4)) * b],
    "loop": lambda F, a, b: list(F.contrib.foreach(lambda x, s: (x * s, F.tanh(s + x * b.sum(0))), a, b.mean(1))),
}


def outcome(function, wanted):
    mx.random.seed(3)
    arrays = [nd.random.normal(shape=(4, 4)) for _ in range(2)]
    for position in wanted:
        arrays[position].attach_grad()
    with autograd.record():
        outputs = function(*arrays)
        loss = nd.add_n(*[(y * y).sum() for y in outputs])
    loss.backward()
    return [x.asnumpy() for x in (*outputs, *[arrays[position].grad for position in wanted])]


@pytest.fixture(params=["compiled", "node by node"])
def either_way(request, monkeypatch):
    if request.param == "node by node":
        monkeypatch.setattr(compiled, "COMPILED_AT_ONCE", 0)


@pytest.mark.parametrize("wanted", [(0, 1), (1,)])
@pytest.mark.parametrize("name", PROGRAMS)
def test_results_and_gradients_are_those_of_arrays(name, wanted, either_way):
    net = sym.Group(PROGRAMS[name](sym, sym.var("a"), sym.var("b")))
    graph, order = CompiledGraph(sym.load_json(net.tojson())), ["ab".index(x) for x in net.list_inputs()]
    expected = outcome(lambda *arrays: PROGRAMS[name](nd, *arrays), wanted)
    for _ in range(2):  # tracing must draw no random numbers
        found = outcome(lambda *arrays: graph(*[arrays[position] for position in order]), wanted)
        for mine, theirs in zip(found, expected, strict=True):
            assert_allclose(mine, theirs, rtol=1e-4, atol=1e-4)
    assert net.infer_shape(a=(4, 4), b=(4, 4))[1] == [y.shape for y in expected[: len(net)]]


def test_numpy_functions_keep_their_conventions():
    def function(np, npx, x):
        y = np.concatenate([x[1:, None], npx.relu(2 - x.T)[:2, None]]).sum(axis=(0, 1))
        return np.median(np.where(y > 0, y, 1) / 2) + np.einsum("ij,ij", x, x)

    x = mx.np.arange(9).reshape(3, 3)
    (found,) = CompiledGraph(function(sym.np, sym.npx, sym.var("x").as_np_ndarray()))(x)
    assert (type(found), found.shape, found.item()) == (mx.np.ndarray, (), function(mx.np, mx.npx, x).item())


def test_a_call_is_one_node_that_saves_only_inputs_and_what_its_gradient_reads():
    net = sym.FullyConnected(sym.relu(sym.FullyConnected(sym.var("x"), num_hidden=32) * 2 + 1), num_hidden=8)
    arrays = [nd.ones(shape) for shape in net.infer_shape(x=(16, 5))[0]]
    for array in arrays[1:]:
        array.attach_grad()
    graph, versions = CompiledGraph(net), [x.grad._version for x in arrays[1:]]
    with autograd.record():
        (y,) = graph(*arrays)
    assert y._node.edges == [x._node for x in arrays[1:]]
    saved = [x.shape for x in y._node.saved[0]]
    assert saved[:2] == [(16, 5), (8, 32)]
    assert saved[3:] == [(32, 5), (32,), (8,)]  # the other inputs, in case of a second derivative
    assert saved[2][0] <= 2 * 16 * 32 * 4
    y.backward()
    assert [x.grad._version - version for x, version in zip(arrays[1:], versions, strict=True)] == [1] * 4


def test_states_are_updated_once_and_only_in_training(either_way):
    graph = CompiledGraph(sym.BatchNorm(sym.var("x"), momentum=0.5))
    x, mean = nd.full((2, 1), 4), nd.zeros(1)
    x.attach_grad()
    arrays = [x, nd.ones(1), nd.ones(1), mean, nd.ones(1)]
    graph(*arrays)
    with autograd.record():
        (y,) = graph(*arrays)
    y.backward()
    assert mean.asscalar() == 2


def test_a_second_derivative_has_the_same_random_numbers_and_moves_no_statistics():
    graph = CompiledGraph(sym.Group([sym.Dropout(sym.var("x") ** 3, p=0.5), sym.BatchNorm(sym.var("x"), momentum=0.5)]))
    x, (gamma, beta, mean, variance) = nd.full((32, 1), 2), (nd.full(1, value) for value in (1, 0, 0, 1))
    x.attach_grad()
    with autograd.record():
        y, _ = graph(x, gamma, beta, mean, variance)
        [slope] = autograd.grad(y, x, create_graph=True)
    slope.backward()
    assert 0 < (y == 0).sum().asscalar() < 32
    assert (slope * 2).tolist() == (y * 3).tolist() == (x.grad * 2).tolist()
    assert mean.asscalar() == 1


def test_outputs_are_new_arrays_and_any_of_them_gives_every_gradient(either_way):
    graph = CompiledGraph(sym.Group([sym.var("a").reshape((2, 1)), sym.var("b") * 2]))
    a, b = nd.ones(2), nd.ones(2)
    for x in a, b:
        x.attach_grad()
        x.grad[:] = 7
    with autograd.record():
        first, _ = graph(a, b)
    first.backward()
    first[:] = 5
    assert (a.tolist(), a.grad.tolist(), b.grad.tolist()) == ([1, 1], [1, 1], [0, 0])


@pytest.mark.parametrize("numpy", [False, True])
def test_shapes_that_keep_changing_are_compiled_once_they_recur(numpy):
    net = gluon.nn.HybridSequential()
    net.add(gluon.rnn.LSTM(3, input_size=2), gluon.nn.BatchNorm(axis=2, in_channels=3))
    net.initialize()
    net.hybridize()

    def step(length):
        x = nd.arange(4 * length).reshape((length, 2, 2)).sin()
        x = x.as_np_ndarray() if numpy else x
        x.attach_grad()
        with autograd.record():
            y = net(x)[0]
        y.backward()
        return np.concatenate([y.asnumpy(), x.grad.asnumpy()], axis=None), len(net._latest.graph._programs)

    at_once = compiled.COMPILED_AT_ONCE
    assert [step(length)[1] for length in range(1, at_once + 4)][-4:] == [at_once] * 4
    results, programs = zip(*[step(30) for _ in range(compiled.STEPWISE_CALLS + 1)], strict=True)
    assert programs[-2:] == (at_once, at_once + 1)
    assert_allclose(results[0], results[-1], rtol=1e-4, atol=1e-5)


def test_a_loop_body_draws_for_each_element(either_way):
    noisy, _ = sym.contrib.foreach(lambda row, states: (row + sym.random.normal(), states), sym.var("x"), [])
    assert len(np.unique(noisy.eval(x=nd.zeros((2, 5)))[0].asnumpy())) == 10


def test_a_changed_input_is_refused(either_way):
    x = nd.ones(2)
    x.attach_grad()
    with autograd.record():
        (y,) = CompiledGraph(sym.sin(sym.var("x")))(x)
    x += 1
    with pytest.raises(mx.MXNetError, match="changed in place"):
        y.backward()


def test_conditions_and_while_loops_follow_the_data():
    x = sym.var("x")
    steps, (total,) = sym.contrib.while_loop(lambda s: s < 10, lambda s: (s, [s * x]), [x], max_iterations=4)
    net = sym.Group([steps, sym.contrib.cond(total > 20, lambda: total * 2, lambda: -x)])
    net = sym.load_json(net.tojson())
    assert [y.asnumpy().tolist() for y in net.eval(x=nd.array([3]))] == [[[3], [9], [0], [0]], [54]]
    assert [y.asnumpy().tolist() for y in net.eval(x=nd.array([11]))] == [[[0]] * 4, [-11]]


def test_an_executor_keeps_its_arrays_and_honours_each_request(no_leaks, either_way):
    net = sym.var("a") * sym.var("b") * sym.var("c")
    arrays = {name: nd.full((2,), value) for name, value in zip("abc", (2, 3, 5), strict=True)}
    grads = {name: nd.ones(2) for name in "abc"}
    executor = net.bind(mx.cpu(), arrays, grads, {"a": "write", "b": "add"})
    output = executor.outputs[0]
    executor.forward(True, c=np.array([1, 2]))
    executor.backward(nd.array([1, 10]))
    executor.backward()
    assert output.tolist() == [6, 12]
    assert [grads[name].tolist() for name in "abc"] == [[3, 6], [5, 45], [1, 1]]
    assert arrays["a"].grad is None


def test_binding_names_what_is_wrong():
    net = sym.FullyConnected(sym.var("x"), num_hidden=2, no_bias=True, name="fc")
    with pytest.raises(mx.MXNetError, match="no array for 'fc_weight'"):
        net.bind(mx.cpu(), {"x": nd.ones((1, 3))})
    with pytest.raises(mx.MXNetError, match=r"fc_weight float32 \(2, 4\)"):
        net.bind(mx.cpu(), [nd.ones((1, 3)), nd.ones((2, 4))])
    with pytest.raises(mx.MXNetError, match="cannot infer the shapes of x, fc_weight"):
        net.simple_bind(mx.cpu())
    with pytest.raises(mx.MXNetError, match=r"'x' has shape \(2, 3\), but the graph needs \(1, 3\)"):
        net.simple_bind(mx.cpu(), x=(1, 3)).forward(x=nd.ones((2, 3)))


def test_a_reshaped_executor_shares_memory():
    executor = sym.FullyConnected(sym.var("x"), num_hidden=1, name="fc").simple_bind(mx.cpu(), x=(4, 2))
    smaller = executor.reshape(x=(3, 2))
    executor.arg_dict["x"][:], executor.arg_dict["fc_weight"][:] = 1, 2
    assert smaller.forward()[0].tolist() == [[4]] * 3
    with pytest.raises(mx.MXNetError, match="allow_up_sizing"):
        executor.reshape(x=(5, 2))
    with pytest.raises(mx.MXNetError, match=r"'fc_weight' would change.*partial_shaping"):
        executor.reshape(x=(4, 1))


def test_costly_branches_are_tasks_of_their_own():
    def towers(F, a, b):
        def tower(x):
            for _ in range(120):
                x = F.tanh(x * stem + x)
            return x

        stem = F.tile(F.cos(a), (64, 4))
        joined = tower(F.tile(b, (64, 4))) * tower(stem * 2) + stem
        return [tower(F.tanh(joined)), tower(F.cos(joined)), joined]

    graph = CompiledGraph(sym.Group(towers(sym, sym.var("a"), sym.var("b"))))
    expected = outcome(lambda a, b: towers(nd, a, b), (0, 1))
    for mine, theirs in zip(outcome(lambda a, b: graph(b, a), (0, 1)), expected, strict=True):
        assert_allclose(mine, theirs, rtol=1e-3, atol=1e-4 * np.abs(theirs).max())
    (stages,) = graph._programs.values()
    # The stem, two towers, their join, and two more.
    assert [len(function.graph.nodes) > 120 for function, _, _ in stages._steps] == [False, True, True] * 2


def test_numbers_that_python_draws_are_drawn_on_each_call():
    graph, image = CompiledGraph(sym.image.random_brightness(sym.var("x"), 0, 1)), nd.ones((1, 1, 3))
    assert len({graph(image)[0].sum().asscalar() for _ in range(3)}) == 3


def test_an_output_may_take_its_shape_from_the_data():
    executor = sym.contrib.boolean_mask(sym.var("x"), sym.var("keep")).simple_bind(mx.cpu(), x=(3, 1), keep=(3,))
    assert executor.forward(x=nd.array([[1], [2], [3]]), keep=nd.array([0, 1, 0]))[0].tolist() == [[2]]


def test_the_gradients_of_overlapping_slices_add_up():
    x = sym.var("x") * 2
    parts = [x.slice_axis(axis=1, begin=start, end=start + 2).sum() * (start + 1) for start in range(4)]
    data = nd.ones((3, 5))
    data.attach_grad()
    with autograd.record():
        (y,) = CompiledGraph(sym.add_n(*parts, x.sum()))(data)
    y.backward()
    assert_allclose(data.grad.asnumpy(), [[4, 8, 12, 16, 10]] * 3)


def test_outputs_may_overlap_inputs_among_many_operands():
    graph, count = CompiledGraph(sym.Group([sym.var(f"x{index}") + 1 for index in range(40)])), 40
    whole = nd.arange(2 * count + 1)
    inputs, outputs = [[whole[2 * index + shift : 2 * index + shift + 2] for index in range(count)] for shift in (0, 1)]
    graph(*inputs, out=outputs)
    assert_allclose(whole.asnumpy(), np.arange(2 * count + 1))
    with pytest.raises(ValueError, match="share memory"):
        graph(*inputs, out=[*outputs[:-1], whole[:2]])
