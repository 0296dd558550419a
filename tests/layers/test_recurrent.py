import numpy as np
import pytest
from numpy.testing import assert_allclose

import engine
from engine import MXNetError, autograd, nd
from tests.ops.checks import array_of, check_first_gradient

GATES = {"rnn_relu": 1, "rnn_tanh": 1, "lstm": 4, "gru": 3}


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def step(mode, fed, fed_back, state, cell):
    if mode == "lstm":
        enter, forget, candidate, leave = np.split(fed + fed_back, 4, axis=1)
        cell = sigmoid(forget) * cell + sigmoid(enter) * np.tanh(candidate)
        return sigmoid(leave) * np.tanh(cell), cell
    if mode == "gru":
        reset, update, _ = np.split(sigmoid(fed + fed_back), 3, axis=1)
        size = state.shape[1]
        return (1 - update) * np.tanh(fed[:, -size:] + reset * fed_back[:, -size:]) + update * state, cell
    return np.tanh(fed + fed_back) if mode == "rnn_tanh" else np.maximum(fed + fed_back, 0), cell


def network(normal, mode, steps, batch, features, size, layers, directions):
    """Random inputs of RNN, and its results."""
    x = data = normal(steps, batch, features)
    first = normal(2, layers * directions, batch, size)
    last, weights, biases = [], [], []
    for _ in range(layers):
        outputs = np.zeros((steps, batch, directions, size))
        for direction in range(directions):
            weights += [normal(GATES[mode] * size, n) / np.sqrt(n) for n in (x.shape[2], size)]
            biases += list(normal(2, GATES[mode] * size))
            state, cell = first[:, len(last)]
            for t in range(steps)[:: -1 if direction else 1]:
                state, cell = step(
                    mode, x[t] @ weights[-2].T + biases[-2], state @ weights[-1].T + biases[-1], state, cell
                )
                outputs[t, :, direction] = state
            last.append((state, cell))
        x = outputs.reshape(steps, batch, directions * size)
    states = 2 if mode == "lstm" else 1
    parameters = np.concatenate([each.ravel() for each in weights + biases])
    return [data, parameters, *first[:states]], [x, *np.swapaxes(last, 0, 1)[:states]]


@pytest.mark.parametrize("mode", GATES)
@pytest.mark.parametrize("sizes", [(1, 1, 1, 1, 1, 1), (5, 3, 4, 6, 2, 2), (3, 41, 7, 70, 1, 1), (0, 2, 3, 4, 1, 2)])
def test_against_numpy_and_finite_differences(normal, agree, mode, sizes):
    def run(*inputs):
        size, layers, directions = sizes[3:]
        options = {"state_size": size, "num_layers": layers, "bidirectional": directions == 2}
        return nd.RNN(*inputs, mode=mode, state_outputs=True, **options)

    inputs, expected = network(normal, mode, *sizes)
    for dtype in ("float16", "float32", "float64"):
        agree([y.asnumpy() for y in run(*[nd.array(x, dtype=dtype) for x in inputs])], expected)
    check_first_gradient(run, inputs)


def test_projection(normal, agree):
    x, state, cell = normal(4, 2, 3), normal(2, 2), normal(2, 5)
    parts = [normal(20, 3), normal(20, 2), normal(2, 5), normal(20), normal(20)]
    inputs, outputs = [x, np.concatenate([part.ravel() for part in parts]), state[None], cell[None]], []
    for fed in x @ parts[0].T + parts[3]:
        state, cell = step("lstm", fed, state @ parts[1].T + parts[4], state, cell)
        outputs.append(state := state @ parts[2].T)

    def run(*inputs):
        return nd.RNN(*inputs, mode="lstm", state_size=5, projection_size=2, num_layers=1, state_outputs=True)

    agree([y.asnumpy() for y in run(*map(array_of, inputs))], [np.stack(outputs), state[None], cell[None]])
    check_first_gradient(run, inputs)


def test_parameters_are_joined_under_mxnets_inner_name():
    assert nd._internal._rnn_param_concat(nd.ones(2), nd.zeros(1), dim=0).asnumpy().tolist() == [1, 1, 0]


def test_a_long_sequence(normal, agree):
    inputs, expected = network(normal, "lstm", 3000, 1, 2, 3, 1, 1)
    agree([nd.RNN(*map(array_of, inputs), mode="lstm", state_size=3, num_layers=1).asnumpy()], expected[:1])


def test_dropout_acts_between_layers_in_training():
    identity = [np.eye(20), np.zeros((20, 20))] * 2 + [np.zeros(80)]
    parameters = nd.array(np.concatenate([each.ravel() for each in identity]))
    x = nd.ones((10, 10, 20))
    x.attach_grad()

    def run():
        return nd.RNN(x, parameters, nd.zeros((2, 10, 20)), mode="rnn_relu", state_size=20, num_layers=2, p=0.75)

    assert (run().asnumpy() == 1).all()
    engine.random.seed(0)
    with autograd.record():
        y, other = run(), run()
    y.backward()
    assert set(np.unique(y.asnumpy())) == {0, 4}
    assert 0.2 < (y.asnumpy() > 0).mean() < 0.3
    assert (y.asnumpy() != other.asnumpy()).any()
    assert_allclose(x.grad.asnumpy(), y.asnumpy())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"state_size": 3}, r"parameters must have shape \(72,\)"),
        ({"mode": "elman"}, "mode must be one of"),
        ({"projection_size": 1}, "projection_size=1 in the mode 'gru' is not supported"),
        ({"p": 1}, "p from 0 to below 1"),
    ],
)
def test_refusals(change, message):
    options = {"mode": "gru", "state_size": 2, "num_layers": 1} | change
    with pytest.raises(MXNetError, match=message):
        nd.RNN(nd.ones((4, 1, 3)), nd.ones(42), nd.ones((1, 1, 2)), **options)


@pytest.mark.parametrize("mode", ["lstm", "gru"])
def test_padding_has_no_effect(normal, agree, mode):
    def run(*inputs, **options):
        options |= {"mode": mode, "state_size": 2, "num_layers": 2, "bidirectional": True, "state_outputs": True}
        return nd.RNN(*inputs, **options)

    def padded(*inputs):
        return run(*inputs, sequence_length=nd.array([3, 1], dtype="int32"), use_sequence_length=True)

    x, parameters, *states = inputs = list(map(array_of, network(normal, mode, 3, 2, 2, 2, 2, 2)[0]))
    output, *last = [y.asnumpy()[:, 1:] for y in padded(*inputs)]
    agree([output[:1], *last], [y.asnumpy() for y in run(x[:1, 1:], parameters, *[each[:, 1:] for each in states])])
    assert not output[1:].any()
    check_first_gradient(padded, [each.asnumpy() for each in inputs])


def test_clipping_the_cell(normal, agree):
    inputs, expected = network(normal, "lstm", 3, 2, 2, 2, 1, 1)

    def run(most):
        limits = {"lstm_state_clip_min": -most, "lstm_state_clip_max": most}
        results = nd.RNN(*map(array_of, inputs), mode="lstm", state_size=2, num_layers=1, state_outputs=True, **limits)
        return [y.asnumpy() for y in results]

    agree(run(100), expected)
    output, _, cell = run(0.01)
    assert abs(output).max() < abs(cell).max() == 0.01
