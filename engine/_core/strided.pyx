"""Runs a tile program over operands with any strides. Those with gaps pass through the scratch space."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from .kernel cimport Call
from .moves cimport DIMENSIONS, LONG_ROW, locate, move
from .tiles cimport BLOCK, CAPACITY, IN_MEMORY, SCRATCH, Instruction, TileCode
from .tiles cimport aligned, encode, run_range, run_tile, size_tiles

from .kernels.casts import COPY_LOOPS
from .plan import Step


cdef struct Walk:
    # The head of a strided step's parameters. After it: the shape, each memory register's flags and strides, the
    # constants, and the TileCode.
    int64_t size
    int64_t dimensions
    int64_t memory
    int64_t constants
    int64_t by_rows  # a tile never crosses the end of a row


cdef enum:
    GATHER = 1
    SCATTER = 2


cdef inline int64_t step_row(char** at, int count, const int64_t* steps, const int64_t* turns, int64_t row,
                             int64_t last) noexcept nogil:
    cdef int r
    cdef const int64_t* moves = steps if row < last else turns
    for r in range(count):
        at[r] += moves[r]
    return row + 1 if row < last else 0


cdef inline int64_t run_next_rows(const TileCode* code, char** at, const Walk* walk, const int64_t* index,
                                  int64_t elements) noexcept nogil:
    """Run whole rows after the one at `index`, while a step of each address along one of two axes reaches them."""
    cdef int r, k, inner = walk.dimensions - 1, width = walk.dimensions + 1
    cdef const int64_t* shape = <const int64_t*>(walk + 1)
    cdef const int64_t* strides = shape + walk.dimensions + 1
    cdef int64_t _, row = index[inner - 1], last = shape[inner - 1] - 1, rows = last - row
    cdef Py_ssize_t length = shape[inner]
    cdef const Instruction* lone = &code.instructions[0]
    cdef int64_t[CAPACITY] steps, turns
    cdef int64_t[4] own_steps, own_turns
    cdef (char*)[4] data, arguments
    if inner > 1:
        rows += (shape[inner - 2] - 1 - index[inner - 2]) * (last + 1)
    rows = min(rows, elements // length)
    for r in range(walk.memory):
        steps[r] = strides[r * width + inner - 1]
        turns[r] = strides[r * width + inner - 2] - last * steps[r] if inner > 1 else 0
    if code.instruction_count > 1:
        for _ in range(rows):
            row = step_row(at, walk.memory, steps, turns, row, last)
            run_tile(code, at, length)
        return rows
    # A lone loop, such as a copy's, is so brief that finding its operands through the registers would show.
    for k in range(4):
        r = lone.registers[k]
        data[k] = at[r]
        own_steps[k] = steps[r] if r < walk.memory else 0
        own_turns[k] = turns[r] if r < walk.memory else 0
    for _ in range(rows):
        row = step_row(data, 4, own_steps, own_turns, row, last)
        memcpy(arguments, data, sizeof(data))
        lone.loop(arguments, &length, lone.strides, lone.extra)
    return rows


cdef const char* run_strided(Call* call, int64_t begin, int64_t end) noexcept nogil:
    cdef const Walk* walk = <const Walk*>call.params
    cdef int r, axis, dimensions = walk.dimensions, inner = dimensions - 1, width = dimensions + 1
    cdef const int64_t* shape = <const int64_t*>(walk + 1)
    cdef const int64_t* layouts = shape + dimensions
    cdef const int64_t* constants = layouts + walk.memory * width
    cdef const TileCode* code = <const TileCode*>(constants + walk.constants)
    cdef char scratch[SCRATCH + 64]
    cdef char* at[CAPACITY]
    cdef char* memory[CAPACITY]
    cdef int64_t index[DIMENSIONS]
    cdef int64_t count, carry
    cdef bint in_place = walk.by_rows  # and no operand passes through the scratch space

    for r in range(code.register_count):
        if code.registers[r].slot != IN_MEMORY:
            at[r] = aligned(scratch) + code.registers[r].slot * code.slot_bytes
            in_place = in_place and r >= walk.memory
        elif r >= walk.memory:
            at[r] = <char*>&constants[r - walk.memory]
    begin, end = begin * BLOCK, min(end * BLOCK, walk.size)
    memset(index, 0, dimensions * sizeof(int64_t))
    carry = begin
    while begin < end:
        axis = inner
        while carry:
            index[axis] += carry
            if index[axis] < shape[axis]:
                break
            if index[axis] == shape[axis]:
                carry, index[axis] = 1, 0
            else:
                carry, index[axis] = index[axis] // shape[axis], index[axis] % shape[axis]
            axis -= 1
        count = min(code.tile, end - begin)
        if walk.by_rows:
            count = min(count, shape[inner] - index[inner])
        for r in range(walk.memory):
            memory[r] = locate(call.data[r], layouts + r * width + 1, index, dimensions)
            if code.registers[r].slot == IN_MEMORY:
                at[r] = memory[r]
            elif layouts[r * width] & GATHER:
                move(at[r], code.registers[r].itemsize, memory[r], shape, layouts + r * width + 1, index, dimensions,
                     count, False)
        run_tile(code, at, count)
        if in_place and inner and count == shape[inner]:
            count *= 1 + run_next_rows(code, at, walk, index, end - begin - count)
        for r in range(walk.memory):
            if layouts[r * width] & SCATTER:
                move(at[r], code.registers[r].itemsize, memory[r], shape, layouts + r * width + 1, index, dimensions,
                     count, True)
        begin += count
        carry = count
    return NULL


cdef const char* run_line(Call* call, int64_t begin, int64_t end) noexcept nogil:
    """`run_strided` for a walk of one axis along which no operand has gaps."""
    cdef const Walk* walk = <const Walk*>call.params
    cdef const int64_t* constants = <const int64_t*>(walk + 1) + 1 + 2 * walk.memory
    cdef char* bases[CAPACITY]
    cdef int r
    for r in range(walk.memory + walk.constants):
        bases[r] = call.data[r] if r < walk.memory else <char*>&constants[r - walk.memory]
    run_range(<const TileCode*>(constants + walk.constants), bases, begin * BLOCK, min(end * BLOCK, walk.size))
    return NULL


cdef const char* run_copy(Call* call, int64_t begin, int64_t end) noexcept nogil:
    """`run_strided` for a plain copy, one side of which has no gaps. That side takes the place of the tile."""
    cdef const Walk* walk = <const Walk*>call.params
    cdef int axis, dimensions = walk.dimensions, width = dimensions + 1
    cdef const int64_t* shape = <const int64_t*>(walk + 1)
    cdef const int64_t* layouts = shape + dimensions
    cdef int itemsize = (<const TileCode*>(layouts + 2 * width)).registers[0].itemsize
    cdef int side = layouts[0] == 0  # the one with gaps
    cdef const int64_t* strides = layouts + side * width + 1
    cdef int64_t index[DIMENSIONS]
    begin, end = begin * BLOCK, min(end * BLOCK, walk.size)
    cdef int64_t rest = begin
    for axis in reversed(range(dimensions)):
        index[axis] = rest % shape[axis] if rest else 0
        rest = rest // shape[axis] if rest else 0
    move(call.data[1 - side] + begin * itemsize, itemsize, locate(call.data[side], strides, index, dimensions), shape,
         strides, index, dimensions, end - begin, layouts[side * width] & SCATTER)
    return NULL


cdef struct Axes:
    # Those that remain when the ones that step as one are joined.
    int count
    int64_t lengths[DIMENSIONS]
    int64_t strides[CAPACITY][DIMENSIONS]  # of each memory register


cdef int merge_axes(Axes* axes, shape, list strides) except -1:
    cdef int r, registers = len(strides)
    cdef int64_t length
    cdef int64_t own[CAPACITY]
    cdef bint joins
    axes.count = 0
    for position in range(len(shape)):
        length = shape[position]
        if length == 1:
            continue
        joins = axes.count > 0
        for r in range(registers):
            own[r] = strides[r][position]
            joins = joins and axes.strides[r][axes.count - 1] == own[r] * length
        if joins:
            axes.count -= 1
            length *= axes.lengths[axes.count]
        elif axes.count == DIMENSIONS:
            raise ValueError(f"elementwise operators are limited to {<int>DIMENSIONS} axes, got shape {shape}")
        axes.lengths[axes.count] = length
        for r in range(registers):
            axes.strides[r][axes.count] = own[r]
        axes.count += 1
    if not axes.count:
        axes.count, axes.lengths[0] = 1, 1
        for r in range(registers):
            axes.strides[r][0] = 0
    return 0


cdef bint steps_by(const Axes* axes, int register, int first_axis, int64_t step) noexcept:
    """Whether the register's elements are this many bytes apart, from that axis inwards."""
    cdef int axis
    for axis in reversed(range(first_axis, axes.count)):
        if axes.strides[register][axis] != step:
            return False
        step *= axes.lengths[axis]
    return True


cdef bint is_plain_copy(program, const Axes* axes, int registers) except -1:
    cdef int inner = axes.count - 1
    if not (inner and registers == 2 == len(program.itemsizes) and len(program.instructions) == 1):
        return False
    cdef int64_t itemsize = program.itemsizes[0]
    return (program.instructions[0].loop in COPY_LOOPS and axes.strides[0][inner] != 0 and axes.strides[1][inner] != 0
            and steps_by(axes, 0, 0, itemsize) != steps_by(axes, 1, 0, itemsize))


cdef int find_moves(int* moves, program) except -1:
    """For each register, how it would pass through the scratch space."""
    cdef int k, r
    memset(moves, 0, CAPACITY * sizeof(int))
    for _, _, registers in program.instructions:
        for k in range(len(registers)):
            r = registers[k]
            if not 0 <= r < CAPACITY:
                raise ValueError(f"bad registers in a tile program: {registers}")
            if k == len(registers) - 1:
                moves[r] |= SCATTER
            elif not moves[r]:
                moves[r] = GATHER
    return 0


def strided_step(program, shape, memory):
    cdef Axes axes
    cdef TileCode code
    cdef int moves[CAPACITY]
    cdef int r, axis, registers = len(memory), slots = 0, moved = 0
    cdef int64_t size = 1
    cdef list uniform = []
    if registers > CAPACITY:
        raise ValueError(f"a tile program is limited to {<int>CAPACITY} operands")
    merge_axes(&axes, shape, [operand.strides for operand in memory])
    find_moves(moves, program)
    for axis in range(axes.count):
        size *= axes.lengths[axis]
    cdef int inner = axes.count - 1
    cdef bint plain_copy = is_plain_copy(program, &axes, registers)
    cdef bint by_rows = not plain_copy and (inner == 0 or axes.lengths[inner] >= LONG_ROW)
    cdef int first_axis = inner if by_rows else 0
    itemsizes, constants = program.itemsizes, program.constants
    for r in range(registers):
        uniform.append(not moves[r] & SCATTER and steps_by(&axes, r, first_axis, 0))
        if uniform[r] or steps_by(&axes, r, first_axis, itemsizes[r]):
            moves[r] = 0
        moved += moves[r] != 0

    memset(&code, 0, <char*>code.instructions - <char*>&code)  # equal steps have equal bytes
    encode(&code, program, uniform)
    if moved:
        for r in range(code.register_count):
            slots = max(slots, code.registers[r].slot + 1)
        for r in range(registers):
            if moves[r]:
                code.registers[r].slot = slots
                slots += 1
        size_tiles(&code, slots)

    cdef Py_ssize_t code_bytes = <char*>&code.instructions[code.instruction_count] - <char*>&code
    cdef Py_ssize_t word_count = axes.count + registers * (axes.count + 1) + len(constants)
    cdef bytes params = PyBytes_FromStringAndSize(NULL, sizeof(Walk) + word_count * sizeof(int64_t) + code_bytes)
    cdef Walk* walk = <Walk*><char*>params
    cdef int64_t* words = <int64_t*>(walk + 1)
    walk[0] = Walk(size, axes.count, registers, len(constants), by_rows)
    memcpy(words, axes.lengths, axes.count * sizeof(int64_t))
    words += axes.count
    for r in range(registers):
        words[0] = moves[r]
        memcpy(words + 1, axes.strides[r], axes.count * sizeof(int64_t))
        words += axes.count + 1
    for constant in constants:
        words[0] = 0
        memcpy(words, <char*>constant, min(len(constant), 8))
        words += 1
    memcpy(words, &code, code_bytes)

    cdef double each = program.cost, rows = size // axes.lengths[inner] if size else 0, cost
    cdef size_t kernel = <size_t>run_strided if inner or moved else <size_t>run_line
    if plain_copy:
        kernel = <size_t>run_copy
        cost = size * (each if axes.strides[0][inner] == axes.strides[1][inner] else 0.25) + 3 * rows
    else:
        cost = size * (each + 0.5 * moved) + 10 * rows
    places = [operand.place for operand in memory]
    return Step(kernel, places, params, (size + BLOCK - 1) // BLOCK, cost, 0, False, "elementwise", True)
