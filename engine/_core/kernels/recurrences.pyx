"""The part of a recurrent layer that must go step by step. Examples are independent, so a unit is a block of them.

Arrays are (steps, examples, features). `states` and `cells` start with the initial ones, so they have one more step.
`gates` keeps what the gradient needs: an LSTM's input, forget, candidate and output gates, or a GRU's reset and update
gates, its candidate, and the state's share of that.
"""

from cython cimport floating
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from engine._core.kernel cimport Call, Loop
from engine._core.kernels.dispatch cimport widest
from engine._core.kernels.panels cimport PANEL, Rows, Scattered, multiply


cdef enum:
    RELU
    TANH
    LSTM
    GRU

cdef struct Recurrence:
    int64_t mode
    int64_t steps
    int64_t examples
    int64_t size  # of a state
    int64_t features  # that times the number of gates
    int64_t block
    int64_t stride  # of the block's rows in scratch
    int64_t tanh_loop
    int64_t tanh_data


cdef inline void tanh(const Recurrence* p, floating* target, floating* source, Py_ssize_t count) noexcept nogil:
    cdef (char*)[2] operands = [<char*>source, <char*>target]
    cdef Py_ssize_t[2] strides = [sizeof(floating), sizeof(floating)]
    (<Loop>p.tanh_loop)(operands, &count, strides, <void*>p.tanh_data)


# The logistic function of x is (1 + tanh(x / 2)) / 2, so one call serves all gates.
cdef inline void add_scaled(floating* y, floating* a, floating* b, floating scale, int64_t n) noexcept nogil:
    cdef int64_t i
    for i in range(n):
        y[i] = (a[i] + b[i]) * scale


cdef inline void to_logistic(floating* y, int64_t n) noexcept nogil:
    cdef int64_t i
    for i in range(n):
        y[i] = (y[i] + <floating>1) * <floating>0.5


cdef inline void multiply_block(
    Rows result, floating* initial, int64_t initial_stride, floating* left, floating* panels, int64_t rows,
    int64_t depth, int64_t columns
) noexcept nogil:
    cdef int64_t wide = PANEL // sizeof(floating), panel
    for panel in range((columns + wide - 1) // wide):
        multiply(
            sizeof(floating), Rows(<floating*>result.data + panel * wide, result.stride),
            Rows(initial + panel * wide, initial_stride), Scattered(left, NULL, depth, NULL, 1),
            Rows(panels + panel * depth * wide, wide), rows, depth, min(wide, columns - panel * wide),
        )


cdef inline void advance(const Recurrence* p, floating** data, int64_t at, floating* fed_back) noexcept nogil:
    """One step of one example."""
    cdef int64_t n = p.size, later = p.examples * n, i
    cdef floating* fed = data[0] + at * p.features
    cdef floating* before = data[3] + at * n
    cdef floating* state = before + later
    cdef floating* cell = data[4] + at * n
    cdef floating* gates = data[5] + at * 4 * n
    if p.mode == LSTM:
        add_scaled(gates, fed, fed_back, <floating>0.5, 4 * n)
        add_scaled(gates + 2 * n, fed + 2 * n, fed_back + 2 * n, <floating>1, n)
        tanh(p, gates, gates, 4 * n)
        to_logistic(gates, 2 * n)
        to_logistic(gates + 3 * n, n)
        for i in range(n):
            cell[later + i] = gates[n + i] * cell[i] + gates[i] * gates[2 * n + i]
        tanh(p, state, cell + later, n)
        for i in range(n):
            state[i] *= gates[3 * n + i]
    elif p.mode == GRU:
        add_scaled(gates, fed, fed_back, <floating>0.5, 2 * n)
        tanh(p, gates, gates, 2 * n)
        to_logistic(gates, 2 * n)
        memcpy(gates + 3 * n, fed_back + 2 * n, n * sizeof(floating))
        for i in range(n):
            state[i] = fed[2 * n + i] + gates[i] * fed_back[2 * n + i]
        tanh(p, gates + 2 * n, state, n)
        for i in range(n):
            state[i] = gates[2 * n + i] + gates[n + i] * (before[i] - gates[2 * n + i])
    else:
        add_scaled(state, fed, fed_back, <floating>1, n)
        if p.mode == TANH:
            tanh(p, state, state, n)
        else:
            for i in range(n):
                state[i] = 0 if state[i] < 0 else state[i]


cdef const char* forward(Call* call, int64_t begin, int64_t end, int _v, floating* _f) noexcept nogil:
    """Operands: what the input feeds the gates, the transposed weight and the bias in panels, states, cells, gates."""
    cdef const Recurrence* p = <const Recurrence*>call.params
    cdef floating** data = <floating**>call.data
    cdef floating* fed_back = <floating*>call.scratch
    cdef int64_t unit, rows, step, at, row
    for unit in range(begin, end):
        rows = min(p.block, p.examples - unit * p.block)
        for step in range(p.steps):
            at = step * p.examples + unit * p.block
            multiply_block(
                Rows(fed_back, p.stride), data[2], 0, data[3] + at * p.size, data[1], rows, p.size, p.features
            )
            for row in range(rows):
                advance(p, data, at + row, fed_back + row * p.stride)
    return NULL


cdef inline void retreat(
    const Recurrence* p, floating** data, int64_t at, floating* d_state, floating* d_cell, floating* spare
) noexcept nogil:
    """One step of one example. Leaves in `d_state` what reaches the earlier state without passing the weight."""
    cdef int64_t n = p.size, later = p.examples * n, i
    cdef floating one = 1
    cdef floating* before = data[2] + at * n
    cdef floating* state = before + later
    cdef floating* cell = data[3] + at * n
    cdef floating* gates = data[4] + at * 4 * n
    cdef floating* d_fed = data[5] + at * p.features
    cdef floating* d_fed_back = data[6] + at * p.features
    add_scaled(d_state, d_state, data[0] + at * n + later, one, n)
    # A loop with several results would have too many pairs of pointers to be vectorised.
    if p.mode == LSTM:
        tanh(p, spare, cell + later, n)
        for i in range(n):
            d_cell[i] += d_state[i] * gates[3 * n + i] * (one - spare[i] * spare[i])
        for i in range(n):
            d_fed[i] = d_cell[i] * gates[2 * n + i] * gates[i] * (one - gates[i])
        for i in range(n):
            d_fed[n + i] = d_cell[i] * cell[i] * gates[n + i] * (one - gates[n + i])
        for i in range(n):
            d_fed[2 * n + i] = d_cell[i] * gates[i] * (one - gates[2 * n + i] * gates[2 * n + i])
        for i in range(n):
            d_fed[3 * n + i] = d_state[i] * spare[i] * gates[3 * n + i] * (one - gates[3 * n + i])
        for i in range(n):
            d_cell[i] *= gates[n + i]
    elif p.mode == GRU:
        for i in range(n):
            d_fed[2 * n + i] = d_state[i] * (one - gates[n + i]) * (one - gates[2 * n + i] * gates[2 * n + i])
        for i in range(n):
            d_fed[n + i] = d_state[i] * (before[i] - gates[2 * n + i]) * gates[n + i] * (one - gates[n + i])
        for i in range(n):
            d_fed[i] = d_fed[2 * n + i] * gates[3 * n + i] * gates[i] * (one - gates[i])
        memcpy(d_fed_back, d_fed, 2 * n * sizeof(floating))
        for i in range(n):
            d_fed_back[2 * n + i] = d_fed[2 * n + i] * gates[i]
    elif p.mode == TANH:
        for i in range(n):
            d_fed[i] = d_state[i] * (one - state[i] * state[i])
    else:
        for i in range(n):
            d_fed[i] = d_state[i] if state[i] > 0 else 0
    if p.mode == GRU:
        for i in range(n):
            d_state[i] *= gates[n + i]
    else:
        for i in range(n):
            d_state[i] = 0


cdef const char* backward(Call* call, int64_t begin, int64_t end, int _v, floating* _f) noexcept nogil:
    """Operands: the states' gradient, the weight in panels, states, cells, gates. Then the gradients of what the input
    and the state feed the gates, which are one array except in a GRU. Then those of the state and of the cell, with
    rows `stride` apart: they start as the last step's and end as the initial ones'."""
    cdef const Recurrence* p = <const Recurrence*>call.params
    cdef floating** data = <floating**>call.data
    cdef floating* d_state
    cdef floating* d_cell
    cdef int64_t unit, rows, step, at, row
    for unit in range(begin, end):
        rows = min(p.block, p.examples - unit * p.block)
        d_state, d_cell = data[7] + unit * p.block * p.stride, data[8] + unit * p.block * p.stride
        for step in range(p.steps - 1, -1, -1):
            at = step * p.examples + unit * p.block
            for row in range(rows):
                retreat(p, data, at + row, d_state + row * p.stride, d_cell + row * p.stride, <floating*>call.scratch)
            multiply_block(
                Rows(d_state, p.stride), d_state, p.stride, data[6] + at * p.features, data[1], rows, p.features, p.size
            )
    return NULL


KERNELS = {
    "float32": {"forward": widest(forward[float], 0), "backward": widest(backward[float], 0)},
    "float64": {"forward": widest(forward[double], 0), "backward": widest(backward[double], 0)},
}
MODES = {"rnn_relu": RELU, "rnn_tanh": TANH, "lstm": LSTM, "gru": GRU}
