"""The steps of a recurrent layer, in float32 or float64. engine/_core/kernels/recurrences.pyx describes the arrays."""

from __future__ import annotations

from engine._core.kernels.panels import PANEL_BYTES
from engine._core.kernels.recurrences import KERNELS, MODES
from engine._ops.loops import find_loop
from engine._ops.primitives.panels import COST, evenly, paneled, pieces, rounded_up
from engine._ops.tracing import Value, assign, contiguous, emit, empty, native

# Examples in a block. Each block reads the whole weight at each step.
_FEWEST, _MOST = 6, 18


@native
def run(mode: str, fed: Value, weight: Value, bias: Value, state: Value, cell: Value) -> tuple[Value, Value, Value]:
    """States, cells and gates. A mode that needs none of the last two gets them with no features."""
    steps, examples, features = fed.shape
    size = state.shape[1]
    states = empty((steps + 1, examples, size), fed.dtype)
    cells = empty((steps + 1, *cell.shape), fed.dtype)
    gates = empty((steps, examples, 4 * size if features > size else 0), fed.dtype)
    assign(states[0], state)
    assign(cells[0], cell)
    reads = [contiguous(fed), paneled(weight.T), paneled(bias.reshape((1, features)))]
    _emit("forward", mode, reads, [states, cells, gates], weight, _row_length(features, fed))
    return states, cells, gates


@native
def run_back(
    mode: str, d_states: Value, d_cell: Value, weight: Value, states: Value, cells: Value, gates: Value
) -> tuple[Value, Value, Value, Value]:
    """The gradients of what the input and the state feed the gates, and of the initial state and cell."""
    steps, examples, (features, size) = *gates.shape[:2], weight.shape
    d_fed = empty((steps, examples, features), states.dtype)
    d_fed_back = empty(d_fed.shape, d_fed.dtype) if mode == "gru" else d_fed
    stride = _row_length(size, states)
    d_state, d_first_cell = empty((examples, stride), states.dtype), empty((examples, stride), states.dtype)
    assign(d_state, 0)
    assign(d_first_cell[:, : d_cell.shape[1]], d_cell)
    reads = [contiguous(d_states), paneled(weight), contiguous(states), contiguous(cells), contiguous(gates)]
    _emit("backward", mode, reads, [d_fed, d_fed_back, d_state, d_first_cell], weight, stride)
    return d_fed, d_fed_back, d_state[:, :size] + d_states[0], d_first_cell[:, : d_cell.shape[1]]


def _row_length(columns: int, like: Value) -> int:
    return rounded_up(columns, PANEL_BYTES // like.dtype.itemsize)


def _emit(way: str, mode: str, reads: list[Value], writes: list[Value], weight: Value, stride: int) -> None:
    steps, examples = (reads[0] if way == "forward" else writes[0]).shape[:2]
    (features, size), dtype = weight.shape, weight.dtype
    if not examples:
        return
    block, tanh = evenly(examples, min(max(pieces(examples, 2), _FEWEST), _MOST), 2), find_loop("tanh", dtype)
    params = [MODES[mode], steps, examples, size, features, block, stride, tanh.address, tanh.extra]
    cost = steps * examples * (50 + features * (1 + COST * dtype.itemsize * size))
    emit(
        KERNELS[dtype.name][way], reads, writes, params, pieces(examples, block), cost, block * stride * dtype.itemsize
    )
