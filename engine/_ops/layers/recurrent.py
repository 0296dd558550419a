"""Stacks of recurrent layers. The input's share of every step is one product, and the rest is one kernel."""

from __future__ import annotations

from itertools import accumulate
from math import prod
from operator import index
from typing import Any, NamedTuple

from engine._ops.declare import op
from engine._ops.elementwise import clip, filled, isnan, where, zeros_like
from engine._ops.functions import sigmoid, tanh
from engine._ops.gathering import positions
from engine._ops.layers.arguments import require_choice, require_shape, working
from engine._ops.layout import concat, split, stack
from engine._ops.primitives import recur
from engine._ops.products import product
from engine._ops.sampling import survivors
from engine._ops.shapes import Shape
from engine._ops.tracing import Value

GATES = {"rnn_relu": 1, "rnn_tanh": 1, "lstm": 4, "gru": 3}


@op()
def recurrence(fed: Value, weight: Value, bias: Value, state: Value, cell: Value, *, mode: str) -> tuple[Value, ...]:
    """The states from the initial one on, and the last cell. The other two results only serve the gradient."""
    states, cells, gates = recur.run(mode, fed, weight, bias, state, cell)
    return states, cells[-1], cells, gates


@recurrence.gradient
def _(
    dy: tuple[Value, ...], y: tuple[Value, ...], fed: Value, weight: Value, *_: Value, mode: str
) -> tuple[Value, ...]:
    d_fed, d_fed_back, d_state, d_cell = recur.run_back(mode, dy[0], dy[1], weight, y[0], y[2], y[3])
    d_fed_back = _rows(d_fed_back)
    return d_fed, product(d_fed_back, _rows(y[0][:-1]), transpose_a=True), d_fed_back.sum(0), d_state, d_cell


def _rows(x: Value) -> Value:
    return x.reshape((x.shape[0] * x.shape[1], x.shape[2]))


def parameter_shapes(
    mode: str, features: int, state_size: int, num_layers: int, directions: int, projection_size: int | None = None
) -> list[Shape]:
    """What the flat parameters hold, in order."""
    require_choice("mode", mode, GATES)
    rows, width = GATES[mode] * state_size, projection_size or state_size
    shapes: list[Shape] = []
    for inputs in [features] * directions + [directions * width] * (directions * (num_layers - 1)):
        shapes += [(rows, inputs), (rows, width)] + [(width, state_size)] * bool(projection_size)
    return shapes + [(rows,)] * (2 * num_layers * directions)


def _run(x: Value, weights: list[Value], biases: list[Value], state: Value, cell: Value, mode: str) -> list[Value]:
    """One layer in one direction: its states from the initial one on, its last cell, and what its gradient reads."""
    rows, weight, first = _rows(x), weights[1], state
    fed = (product(rows, weights[0], transpose_b=True) + biases[0]).reshape((*x.shape[:2], biases[0].size))
    if projects := len(weights) == 3:
        # A projection folds into the state's weight. Only the initial state comes projected already.
        fed = concat(fed[:1] + product(state, weight, transpose_b=True), fed[1:], dim=0)
        weight, first = product(weight, weights[2]), zeros_like(cell)
    states, cell, cells, gates = recurrence(fed, weight, biases[1], first, cell, mode=mode)
    shown = concat(state[None], product(states[1:], weights[2], transpose_b=True), dim=0) if projects else states
    return [shown, cell, rows, states, cells, gates]


class _Limits(NamedTuple):
    least: Any
    most: Any
    of_nan: bool


def _clipped_step(
    x: Value, weights: list[Value], biases: list[Value], state: Value, cell: Value, limits: _Limits
) -> tuple[Value, Value]:
    fed = product(x, weights[0], transpose_b=True) + product(state, weights[1], transpose_b=True) + sum(biases)
    enter, forget, candidate, leave = split(fed, indices_or_sections=4, axis=1)
    cell = sigmoid(forget) * cell + sigmoid(enter) * tanh(candidate)
    cell = clip(where(isnan(cell), limits.least, cell) if limits.of_nan else cell, limits.least, limits.most)
    state = sigmoid(leave) * tanh(cell)
    return product(state, weights[2], transpose_b=True) if len(weights) == 3 else state, cell


def _run_in_steps(
    x: Value, weights: list[Value], biases: list[Value], state: Value, cell: Value, mode: str, running: Value | None,
    limits: _Limits | None,
) -> list[Value]:  # fmt: skip
    """`_run` for what the kernel lacks: examples that keep their state where they are not `running`, and clipping."""
    states = [state]
    for step in range(x.shape[0]):
        if limits is None:
            both, next_cell = _run(x[step : step + 1], weights, biases, states[-1], cell, mode)[:2]
            state = both[1]
        else:
            state, next_cell = _clipped_step(x[step], weights, biases, states[-1], cell, limits)
        states.append(state if running is None else where(running[step], state, states[-1]))
        cell = next_cell if running is None else where(running[step], next_cell, cell)
    return [stack(*states), cell]


@op(name="RNN", nd="RNN", npx="rnn", indices="key sequence_length", own_dtype=True, skips_none=True)
def rnn(
    key: Value,
    x: Value,
    parameters: Value,
    state: Value,
    state_cell: Value | None = None,
    sequence_length: Value | None = None,
    *,
    state_size: int,
    num_layers: int,
    bidirectional: bool = False,
    mode: str,
    p: float = 0.0,
    state_outputs: bool = False,
    projection_size: int | None = None,
    lstm_state_clip_min: float | None = None,
    lstm_state_clip_max: float | None = None,
    lstm_state_clip_nan: bool = False,
    use_sequence_length: bool = False,
    training: bool = False,
    _retain: bool = False,
) -> Value | tuple[Value, ...]:
    """Runs layers of "lstm", "gru", "rnn_relu" or "rnn_tanh" cells over data of shape (steps, batch, features).

    `state`, and an LSTM's `state_cell`, have shape (layers * directions, batch, state_size); `state_outputs` adds their
    final values as results. `parameters` holds each layer's and direction's input and state weights, then the biases in
    the same order. In training, each layer's input but the first is dropped out with probability `p`.

    With `projection_size`, an LSTM's state and output pass through a third weight, and have that size.
    Past an example's `sequence_length` its output is 0 and its state is kept. An LSTM's cell may be clipped at each
    step, and with `lstm_state_clip_nan` a NaN there becomes the minimum. Both are slower, being planned step by step.
    """
    if mode != "lstm" and use_sequence_length and sequence_length is None:
        state_cell, sequence_length = None, state_cell
    if projection_size and (projection_size < 0 or mode != "lstm"):
        raise ValueError(f"projection_size={projection_size} in the mode {mode!r} is not supported")
    limits = _Limits(lstm_state_clip_min, lstm_state_clip_max, lstm_state_clip_nan)
    clips = limits != (None, None, False)
    if clips and (mode != "lstm" or None in limits):
        raise ValueError("clipping the state needs the mode 'lstm', and both a minimum and a maximum")
    if (sequence_length is not None) != bool(use_sequence_length):
        raise ValueError("sequence_length must be given exactly when use_sequence_length is set")
    if x.ndim != 3 or min(index(state_size), index(num_layers)) < 1 or not 0 <= p < 1:
        raise ValueError(
            "expected data of shape (steps, batch, features), a positive state_size and num_layers, and p from 0 to"
            f" below 1; got {x.shape}, {state_size}, {num_layers} and {p}"
        )
    (steps, batch, features), directions, dtype = x.shape, 1 + bool(bidirectional), x.dtype
    shapes = parameter_shapes(mode, features, state_size, num_layers, directions, projection_size)
    *cuts, total = accumulate(map(prod, shapes))
    require_shape("parameters", parameters, (total,))
    if (state_cell is None) == (mode == "lstm"):
        raise ValueError("state_cell must be given exactly when the mode is 'lstm'")
    x, runs, width = working(x), num_layers * directions, projection_size or state_size
    require_shape("state", state, (runs, batch, width))
    if state_cell is None:
        state_cell = filled((runs, batch, 0), 0, dtype)
    else:
        require_shape("state_cell", state_cell, (runs, batch, state_size))
    state, state_cell = state.astype(x.dtype), state_cell.astype(x.dtype)
    flat = split(parameters.astype(x.dtype), indices_or_sections=tuple(cuts))
    parts = [part.reshape(shape) for part, shape in zip(flat, shapes, strict=True)]
    weights, biases, each = parts[: -2 * runs], parts[-2 * runs :], 3 if projection_size else 2
    if training and p and num_layers > 1:
        kept = survivors(key, p=p, shape=(num_layers - 1, steps, batch, directions * width))

    within = None
    if sequence_length is not None:
        require_shape("sequence_length", sequence_length, (batch,))
        within = positions(steps).reshape((steps, 1, 1)) < sequence_length.reshape((batch, 1))
    last_states, last_cells, retained = [], [], []
    for layer in range(num_layers):
        if training and p and layer:
            x = where(kept[layer - 1], x * (1 / (1 - p)), 0)
        outputs = []
        for run, way in zip(range(layer * directions, (layer + 1) * directions), (1, -1), strict=False):
            own = weights[run * each : (run + 1) * each], biases[2 * run : 2 * run + 2]
            inputs = x if way > 0 else x[::-1], *own, state[run], state_cell[run], mode
            if clips or within is not None:
                running = None if within is None else within[::way]
                states, cell, *read = _run_in_steps(*inputs, running, limits if clips else None)
            else:
                states, cell, *read = _run(*inputs)
            output = states[1:] if way > 0 else states[:0:-1]
            outputs.append(output if within is None else where(within, output, 0))
            last_states.append(states[-1])
            last_cells.append(cell)
            retained += read
        x = concat(*outputs, dim=2) if bidirectional else outputs[0]
    results = [y.astype(dtype) for y in (x, stack(*last_states), stack(*last_cells))[: _count(mode, state_outputs)]]
    if _retain:
        return *results, *retained
    return tuple(results) if state_outputs else results[0]


def _count(mode: str, state_outputs: bool) -> int:
    return 1 if not state_outputs else 3 if mode == "lstm" else 2


@op(name="RNN_retaining", indices="key", own_dtype=True)
def _retaining(key: Value, *inputs: Value, **attributes: Any) -> tuple[Value, ...]:
    """Autograd saves only inputs and results, and would otherwise run every step again."""
    return rnn(key, *inputs, **attributes, _retain=True)


def _recorded(*inputs: Any, **attributes: Any) -> Any:
    results = _retaining(*inputs, **attributes)[: _count(attributes["mode"], attributes.get("state_outputs", False))]
    return results if len(results) > 1 else results[0]


rnn.when_recorded, _retaining.label = _recorded, rnn.label


@op(name="_rnn_param_concat", nd="_rnn_param_concat")
def rnn_param_concat(*data: Value, dim: int = 1) -> Value:
    """`concat`, under the name that graphs give it when it joins the parameters of `RNN`."""
    return concat(*data, dim=dim)
