"""Runs a tile program over operands with any strides. Those with gaps pass through the scratch space."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from .copying cimport PIECE, copy_row
from .kernel cimport Call, widest
from .tiles cimport BLOCK, CAPACITY, IN_MEMORY, SCRATCH, Instruction, TileCode
from .tiles cimport aligned, encode, run_range, run_tile, size_tiles

from array import array

from .kernels.loops import COPY_LOOPS
from .plan import MAX_DIMENSIONS, Step

cdef enum:
    LONG_ROW = 48  # shorter rows are gathered several to a tile
    DIMENSIONS = 32


ctypedef fused Item:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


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


cdef inline char* locate(char* base, const int64_t* strides, const int64_t* index, int dimensions) noexcept nogil:
    cdef int axis
    for axis in range(dimensions):
        base += index[axis] * strides[axis]
    return base


cdef inline void gather_items(Item* tile, const char* at, int64_t stride, int64_t length) noexcept nogil:
    cdef int64_t i
    for i in range(length):
        tile[i] = (<const Item*>(at + i * stride))[0]


cdef inline void scatter_items(const Item* tile, char* at, int64_t stride, int64_t length) noexcept nogil:
    cdef int64_t i = 0, k
    while i + 4 <= length:  # single stores leave the loop's own work as the limit
        for k in range(4):
            (<Item*>(at + (i + k) * stride))[0] = tile[i + k]
        i += 4
    for k in range(i, length):
        (<Item*>(at + k * stride))[0] = tile[k]


cdef inline void fill_row(Item* tile, Item item, int64_t length) noexcept nogil:
    """At least PIECE bytes."""
    cdef int64_t done = 0, step = PIECE // sizeof(Item), i
    cdef Item[PIECE] piece
    for i in range(step):
        piece[i] = item
    while done + step < length:
        memcpy(tile + done, piece, PIECE)
        done += step
    memcpy(tile + length - step, piece, PIECE)


cdef widest move_items(Item* tile, char* at, const int64_t* shape, const int64_t* strides, const int64_t* start,
                       int dimensions, int64_t count, bint scatter) noexcept nogil:
    cdef int64_t index[DIMENSIONS]
    cdef int axis, inner = dimensions - 1
    cdef int64_t length, stride = strides[inner], column = start[inner]
    memcpy(index, start, dimensions * sizeof(int64_t))
    while True:
        length = min(count, shape[inner] - column)
        if stride == sizeof(Item) and length * stride >= PIECE:
            copy_row(at if scatter else <char*>tile, <char*>tile if scatter else at, length * stride)
        elif scatter:
            scatter_items(tile, at, stride, length)
        elif stride == 0 and length * <int64_t>sizeof(Item) >= PIECE:
            fill_row(tile, (<Item*>at)[0], length)
        elif stride == -<int64_t>sizeof(Item):  # compilers vectorise the strides that they know
            gather_items(tile, at, -<int64_t>sizeof(Item), length)
        elif stride == 2 * sizeof(Item):
            gather_items(tile, at, 2 * sizeof(Item), length)
        else:
            gather_items(tile, at, stride, length)
        tile += length
        count -= length
        if not count:
            return
        at -= column * stride
        column, axis = 0, inner - 1
        while index[axis] + 1 == shape[axis]:
            at -= index[axis] * strides[axis]
            index[axis] = 0
            axis -= 1
        index[axis] += 1
        at += strides[axis]


cdef void move(char* tile, int itemsize, char* at, const int64_t* shape, const int64_t* strides, const int64_t* start,
               int dimensions, int64_t count, bint scatter) noexcept nogil:
    if itemsize == 4:
        move_items(<uint32_t*>tile, at, shape, strides, start, dimensions, count, scatter)
    elif itemsize == 8:
        move_items(<uint64_t*>tile, at, shape, strides, start, dimensions, count, scatter)
    elif itemsize == 2:
        move_items(<uint16_t*>tile, at, shape, strides, start, dimensions, count, scatter)
    else:
        move_items(<uint8_t*>tile, at, shape, strides, start, dimensions, count, scatter)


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
    run_range(<const TileCode*>(constants + walk.constants), bases, begin * BLOCK, min(end * BLOCK, walk.size), 0)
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


cdef list merge_axes(shape, memory):
    """[length, stride of each register] for each axis that remains when those that step as one are joined."""
    cdef list axes = [], axis, outer
    cdef Py_ssize_t i, r
    for i, length in enumerate(shape):
        if length == 1:
            continue
        axis = [length] + [operand.strides[i] for operand in memory]
        outer = axes[len(axes) - 1] if axes else None
        if outer is not None and all(outer[r] == axis[r] * length for r in range(1, len(axis))):
            axis[0] *= axes.pop()[0]
        axes.append(axis)
    return axes or [[1] + [0] * len(memory)]


cdef bint is_dense(list axes, Py_ssize_t register, int64_t itemsize) except -1:
    cdef int64_t span = itemsize
    for axis in reversed(axes):
        if axis[register + 1] != span:
            return False
        span *= axis[0]
    return True


def strided_step(program, shape, memory):
    cdef TileCode code
    cdef list axes = merge_axes(shape, memory), layouts = [], uniform = [], moved = []
    cdef Py_ssize_t r, inner = len(axes) - 1
    cdef int slots = 0
    cdef int64_t size = 1
    cdef bint by_rows = inner == 0 or axes[inner][0] >= LONG_ROW
    if len(axes) > MAX_DIMENSIONS:
        raise ValueError(f"elementwise operators are limited to {MAX_DIMENSIONS} axes, got shape {shape}")
    for axis in axes:
        size *= axis[0]
    written, read_first = set(), set()
    for _, _, registers in program.instructions:
        *inputs, output = registers
        read_first.update([register for register in inputs if register not in written])
        written.add(output)

    cdef bint plain_copy = (
        len(memory) == 2 and len(program.itemsizes) == 2 and len(program.instructions) == 1
        and program.instructions[0].loop in COPY_LOOPS and inner > 0
        and is_dense(axes, 0, program.itemsizes[0]) != is_dense(axes, 1, program.itemsizes[1])
        and axes[inner][1] != 0 and axes[inner][2] != 0
    )
    by_rows = by_rows and not plain_copy
    for r in range(len(memory)):
        strides = [axis[r + 1] for axis in axes]
        uniform.append(r not in written and not (strides[inner] if by_rows else any(strides)))
        if uniform[r] or is_dense(axes[inner:] if by_rows else axes, r, program.itemsizes[r]):
            layouts.append(0)
        else:
            moved.append(r)
            layouts.append((GATHER if r in read_first else 0) | (SCATTER if r in written else 0))
        layouts += strides

    memset(&code, 0, sizeof(TileCode))  # equal steps have equal bytes
    encode(&code, program, uniform)
    if moved:
        for r in range(code.register_count):
            slots = max(slots, code.registers[r].slot + 1)
        for r in moved:
            code.registers[r].slot = slots
            slots += 1
        size_tiles(&code, slots)
    head = [size, len(axes), len(memory), len(program.constants), by_rows] + [axis[0] for axis in axes]
    params = b"".join([
        array("q", head + layouts).tobytes(),
        *[constant.ljust(8, b"\0") for constant in program.constants],
        PyBytes_FromStringAndSize(<char*>&code, <char*>&code.instructions[code.instruction_count] - <char*>&code),
    ])
    rows = size / axes[inner][0] if size else 0
    if plain_copy:
        kernel = <size_t>run_copy
        cost = size * (program.cost if axes[inner][1] == axes[inner][2] else 0.25) + 3.0 * rows
    else:
        kernel = <size_t>run_strided if inner or moved else <size_t>run_line
        cost = size * (program.cost + 0.5 * len(moved)) + 10.0 * rows
    places = [operand.place for operand in memory]
    return Step(kernel, places, params, (size + BLOCK - 1) // BLOCK, cost, infallible=True)
