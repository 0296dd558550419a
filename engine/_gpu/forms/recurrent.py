"""A recurrent layer as a product and one kernel for each step. The arrays are those of recurrences.pyx."""

from __future__ import annotations

from engine._gpu.forms.tools import form, launch
from engine._gpu.source import define
from engine._ops.primitives import recur
from engine._ops.primitives.matmul import matmul
from engine._ops.tracing import Value, assign, contiguous, copied, empty

define("template <class T> T logistic(T x) { return (1 + tanh(x / 2)) / 2; }")

# A thread has one element of one example's state. `f` is its first feature, and `g` its first gate.
_PLACES = "idx f = i / n * features + i % n, g = i / n * 4 * n + i % n;"
_FORWARD = {
    "rnn_relu": "T sum = fed[f] + back(0); state[i] = sum < 0 ? 0 : sum;",
    "rnn_tanh": "state[i] = tanh(fed[f] + back(0));",
    "lstm": """
        T in = gates[g] = logistic(fed[f] + back(0)), keep = gates[g + n] = logistic(fed[f + n] + back(1));
        T fresh = gates[g + 2 * n] = tanh(fed[f + 2 * n] + back(2));
        T out = gates[g + 3 * n] = logistic(fed[f + 3 * n] + back(3));
        cell[i] = keep * old_cell[i] + in * fresh;
        state[i] = tanh(cell[i]) * out;""",
    "gru": """
        T reset = gates[g] = logistic(fed[f] + back(0)), keep = gates[g + n] = logistic(fed[f + n] + back(1));
        T share = gates[g + 3 * n] = back(2), fresh = gates[g + 2 * n] = tanh(fed[f + 2 * n] + reset * share);
        state[i] = fresh + keep * (before[i] - fresh);""",
}
# `d` is the state's whole gradient. `direct` gets what reaches the earlier state without passing the weight.
_BACKWARD = {
    "rnn_relu": "d_fed[f] = state[i] > 0 ? d : 0; direct[i] = 0;",
    "rnn_tanh": "d_fed[f] = d * (1 - state[i] * state[i]); direct[i] = 0;",
    "lstm": """
        T in = gates[g], keep = gates[g + n], fresh = gates[g + 2 * n], out = gates[g + 3 * n], shown = tanh(cell[i]);
        T dc = d_cell[i] + d * out * (1 - shown * shown);
        d_fed[f] = dc * fresh * in * (1 - in);
        d_fed[f + n] = dc * old_cell[i] * keep * (1 - keep);
        d_fed[f + 2 * n] = dc * in * (1 - fresh * fresh);
        d_fed[f + 3 * n] = d * shown * out * (1 - out);
        d_cell[i] = dc * keep;
        direct[i] = 0;""",
    "gru": """
        T reset = gates[g], keep = gates[g + n], fresh = gates[g + 2 * n];
        T d_fresh = d * (1 - keep) * (1 - fresh * fresh);
        d_back[f] = d_fed[f] = d_fresh * gates[g + 3 * n] * reset * (1 - reset);
        d_back[f + n] = d_fed[f + n] = d * (before[i] - fresh) * keep * (1 - keep);
        d_fed[f + 2 * n] = d_fresh;
        d_back[f + 2 * n] = d_fresh * reset;
        direct[i] = d * keep;""",
}


@form(recur.run)
def _run(mode: str, fed: Value, weight: Value, bias: Value, state: Value, cell: Value) -> tuple[Value, Value, Value]:
    (steps, examples, features), size = fed.shape, state.shape[1]
    states, cells = empty((steps + 1, *state.shape), fed.dtype), empty((steps + 1, *cell.shape), fed.dtype)
    gates = empty((steps, examples, 4 * size if features > size else 0), fed.dtype)
    assign(states[0], state)
    assign(cells[0], cell)
    fed, bias = contiguous(fed), contiguous(bias)
    back = "auto back = [&](int gate) { return product[f + gate * n] + bias[i % n + gate * n]; };"
    for step in range(steps):
        product = contiguous(matmul(states[step], weight.T))
        reads = {"fed": fed[step], "product": product, "bias": bias, "before": states[step], "old_cell": cells[step]}
        writes = {"state": states[step + 1], "cell": cells[step + 1], "gates": gates[step]}
        launch("recur", _PLACES + back + _FORWARD[mode], state.size, reads, writes, n=size, features=features)
    return states, cells, gates


@form(recur.run_back)
def _run_back(
    mode: str, d_states: Value, d_cell: Value, weight: Value, states: Value, cells: Value, gates: Value
) -> tuple[Value, Value, Value, Value]:
    (steps, examples), (features, size) = gates.shape[:2], weight.shape
    d_states, states, cells, gates = map(contiguous, (d_states, states, cells, gates))
    d_fed = empty((steps, examples, features), states.dtype)
    d_back = empty(d_fed.shape, d_fed.dtype) if mode == "gru" else d_fed
    direct, d_cell = empty((examples, size), states.dtype), copied(d_cell)
    assign(direct, 0)
    product = copied(direct)
    body = f"{_PLACES} T d = direct[i] + product[i] + d_state[i]; {_BACKWARD[mode]}"
    for step in reversed(range(steps)):
        reads = {"product": product, "d_state": d_states[step + 1], "gates": gates[step]}
        reads |= {"before": states[step], "state": states[step + 1], "old_cell": cells[step], "cell": cells[step + 1]}
        writes = {"direct": direct, "d_cell": d_cell, "d_fed": d_fed[step], "d_back": d_back[step]}
        launch("recur_back", body, direct.size, reads, writes, n=size, features=features)
        product = contiguous(matmul(d_back[step], weight))
    return d_fed, d_back, direct + product + d_states[0], d_cell
