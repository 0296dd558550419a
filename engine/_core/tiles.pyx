"""Runs elementwise loops a tile at a time, so that intermediate values never leave the first-level cache.

Every loop sees unit strides or a broadcast scalar, whatever the operands' layout. So NumPy always takes its vector
path, and results are the same bits whether instructions run apart, together or on several threads.
"""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from .kernel cimport Call

from array import array

from .plan import MAX_DIMENSIONS, MAX_REGISTERS, Step


cdef extern from * nogil:
    """
    // The empty statement is an effect: GCC drops calls of a function that only prefetches.
    #define ENGINE_PREFETCH(address) do { __builtin_prefetch(address); asm volatile(""); } while (0)
    """
    void prefetch "ENGINE_PREFETCH"(const void*)

cdef enum:
    LINE = 64
    CACHED_BYTES = 16 << 20  # operands up to this size may well be in a cache, and then prefetching only costs
    SCRATCH = 24 << 10
    MAX_TILE_BYTES = 2 << 10  # short tiles keep the loads of all operands in flight together
    PADDING = 64  # NumPy treats slots that touch as overlapping
    LONG_ROW = 48  # shorter rows are gathered several to a tile
    PIECE = 16  # bytes in the vectors that every processor has
    DIMENSIONS = 32


cdef int encode(TileCode* code, object program, list uniform) except -1:
    """`uniform` says which memory registers hold one element. The caller binds them, and then the constants."""
    cdef int r, k, bound = len(uniform) + len(program.constants)
    cdef Instruction* instruction
    if len(program.itemsizes) > MAX_REGISTERS or len(program.instructions) > CAPACITY:
        raise ValueError(f"a tile program is limited to {MAX_REGISTERS} registers and {<int>CAPACITY} instructions")
    code.register_count, code.instruction_count = len(program.itemsizes), 0
    for r in range(code.register_count):
        code.registers[r].itemsize = program.itemsizes[r]
        code.registers[r].stride = code.registers[r].itemsize if r < len(uniform) and not uniform[r] else 0
        code.registers[r].slot = IN_MEMORY if r < bound else 0
    for loop, extra, registers in program.instructions:
        if not 0 < len(registers) <= 4 or not 0 <= min(registers) <= max(registers) < code.register_count:
            raise ValueError(f"bad registers in a tile program: {registers}")
        instruction = &code.instructions[code.instruction_count]
        code.instruction_count += 1
        memset(instruction, 0, sizeof(Instruction))
        instruction.loop, instruction.extra = <Loop><size_t>loop, <void*><size_t>extra
        instruction.count, instruction.uniform = len(registers), True
        for k in range(instruction.count):
            r = instruction.registers[k] = registers[k]
            if k == instruction.count - 1 and r >= bound:
                code.registers[r].stride = 0 if instruction.uniform else code.registers[r].itemsize
            instruction.uniform = instruction.uniform and not code.registers[r].stride
        for k in range(instruction.count):
            r = instruction.registers[k]
            instruction.strides[k] = code.registers[r].itemsize if instruction.uniform else code.registers[r].stride
    assign_slots(code)
    return 0


cdef void size_tiles(TileCode* code, int slots) noexcept nogil:
    cdef int r, itemsize = 1
    for r in range(code.register_count):
        itemsize = max(itemsize, code.registers[r].stride)
    cdef int tile_bytes = min(<int>MAX_TILE_BYTES, (SCRATCH // max(slots, 1) - PADDING) // 64 * 64)
    code.tile, code.slot_bytes = tile_bytes // itemsize, tile_bytes + PADDING


cdef void assign_slots(TileCode* code) noexcept nogil:
    """Give each register that is not IN_MEMORY a slot, reusing those whose values are dead."""
    cdef short last_use[CAPACITY]
    cdef short busy_until[CAPACITY]
    cdef int i, k, r, slot, slots = 0
    for i in range(code.instruction_count):
        for k in range(code.instructions[i].count):
            last_use[code.instructions[i].registers[k]] = i
    for i in range(code.instruction_count):
        r = code.instructions[i].registers[code.instructions[i].count - 1]
        if code.registers[r].slot == IN_MEMORY or last_use[r] < 0:
            continue
        slot = 0
        while slot < slots and busy_until[slot] >= i:
            slot += 1
        slots = max(slots, slot + 1)
        code.registers[r].slot, busy_until[slot], last_use[r] = slot, last_use[r], -1
    size_tiles(code, slots)
    if code.instruction_count == 1 and not slots:
        code.tile = 1LL << 62


cdef inline char* aligned(char* scratch) noexcept nogil:
    return <char*>((<size_t>scratch + 63) & ~<size_t>63)


cdef int64_t streaming_tile(const TileCode* code, int64_t elements, double cost) noexcept nogil:
    """The tile to prefetch and run if the operands outgrow the caches, or else 0. `cost` is that of one element."""
    cdef int r, itemsizes = 0
    for r in range(code.register_count):
        if code.registers[r].slot == IN_MEMORY:
            itemsizes += code.registers[r].stride
    if code.instruction_count == 1 or itemsizes * elements <= CACHED_BYTES:
        return 0
    # Simple loops wait for memory, and short tiles overlap more of that. The others lose more by each call.
    return max(code.tile // 4, 1) if cost < 0.15 * code.instruction_count else code.tile


cdef inline void prefetch_next_tile(const TileCode* code, char** at, int64_t tile) noexcept nogil:
    """Memory would otherwise idle while loops work on the scratch space."""
    cdef int r
    cdef int64_t line, size
    for r in range(code.register_count):
        size = tile * code.registers[r].stride if code.registers[r].slot == IN_MEMORY else 0
        for line in range(size // LINE):
            prefetch(at[r] + size + line * LINE)


cdef void run_range(const TileCode* code, char** bases, int64_t begin, int64_t end, int64_t streaming) noexcept nogil:
    cdef char scratch[SCRATCH + 64]
    cdef char* at[CAPACITY]
    cdef int r
    cdef int64_t count
    while begin < end:
        count = min(streaming or code.tile, end - begin)
        for r in range(code.register_count):
            if code.registers[r].slot == IN_MEMORY:
                at[r] = bases[r] + begin * code.registers[r].stride
            else:
                at[r] = aligned(scratch) + code.registers[r].slot * code.slot_bytes
        if streaming and count < end - begin:
            prefetch_next_tile(code, at, count)
        run_tile(code, at, count)
        begin += count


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


cdef inline void copy_row(char* target, const char* source, int64_t size) noexcept nogil:
    """At least PIECE bytes. The last piece overlaps its neighbour, which for a short row beats a call of memcpy."""
    cdef int64_t done = 0
    while done + PIECE < size:
        memcpy(target + done, source + done, PIECE)
        done += PIECE
    memcpy(target + size - PIECE, source + size - PIECE, PIECE)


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


cdef void move_items(Item* tile, char* at, const int64_t* shape, const int64_t* strides, const int64_t* start,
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


def strided_step(program, shape, memory):
    cdef TileCode code
    cdef list axes = merge_axes(shape, memory), layouts = [], uniform = [], moved = []
    cdef Py_ssize_t r, inner = len(axes) - 1
    cdef int slots = 0
    cdef int64_t size = 1, span
    cdef bint by_rows = inner == 0 or axes[inner][0] >= LONG_ROW, direct
    if len(axes) > MAX_DIMENSIONS:
        raise ValueError(f"elementwise operators are limited to {MAX_DIMENSIONS} axes, got shape {shape}")
    for axis in axes:
        size *= axis[0]
    written, read_first = set(), set()
    for _, _, registers in program.instructions:
        *inputs, output = registers
        read_first.update([register for register in inputs if register not in written])
        written.add(output)

    for r in range(len(memory)):
        strides = [axis[r + 1] for axis in axes]
        uniform.append(r not in written and not (strides[inner] if by_rows else any(strides)))
        direct, span = True, program.itemsizes[r]
        for axis in reversed(axes[inner:] if by_rows else axes):
            direct = direct and axis[r + 1] == span
            span *= axis[0]
        if direct or uniform[r]:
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
    cost = size * (program.cost + 0.5 * len(moved)) + (10.0 * size / axes[inner][0] if size else 0)
    return Step(<size_t>run_strided, [operand.place for operand in memory], params, (size + BLOCK - 1) // BLOCK, cost)
