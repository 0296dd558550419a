"""Runs elementwise loops a tile at a time, so that intermediate values never leave the first-level cache.

Every loop sees unit strides or a broadcast scalar, whatever the operands' layout. So NumPy always takes its vector
path, and results are the same bits whether instructions run apart, together or on several threads.
"""

from libc.string cimport memcpy, memset

from .copying cimport LINE
from .sync cimport prefetch

from .plan import MAX_REGISTERS


cdef extern from * nogil:
    """
    #ifdef __x86_64__
    #include <emmintrin.h>
    #define engine_stream(to, from) _mm_stream_si128((__m128i*)(to), _mm_load_si128((const __m128i*)(from)))
    #define engine_fence() _mm_sfence()
    #else
    #define engine_stream(to, from) memcpy(to, from, 16)
    #define engine_fence() ((void)0)
    #endif
    """
    void store_past_caches "engine_stream"(char*, const char*)  # 16 aligned bytes, without reading their line first
    void fence_stores "engine_fence"()  # a lock does not order those stores

cdef enum:
    CACHED_BYTES = 16 << 20  # operands up to this size may well be in a cache, and then prefetching only costs
    MAX_TILE_BYTES = 2 << 10  # short tiles keep the loads of all operands in flight together
    UNCACHED_BYTES = 64 << 20  # with operands this large, a result has left the caches before anything reads it
    AHEAD = 2 << 10  # bytes by which prefetching leads the loops: enough to cover the latency of memory
    PADDING = 64  # NumPy treats slots that touch as overlapping

cdef int64_t UNTILED = 1LL << 62  # as a tile: one loop with all its operands in memory


cdef int encode(TileCode* code, object program, list uniform) except -1:
    """`uniform` says which memory registers hold one element. The caller binds them, and then the constants."""
    cdef int r, k, bound = len(uniform) + len(program.constants)
    cdef Instruction* instruction
    itemsizes = program.itemsizes
    if len(itemsizes) > MAX_REGISTERS or len(program.instructions) > CAPACITY:
        raise ValueError(f"a tile program is limited to {MAX_REGISTERS} registers and {<int>CAPACITY} instructions")
    code.register_count, code.instruction_count = len(itemsizes), 0
    for r in range(code.register_count):
        code.registers[r].itemsize = itemsizes[r]
        code.registers[r].stride = code.registers[r].itemsize if r < len(uniform) and not uniform[r] else 0
        code.registers[r].slot = IN_MEMORY if r < bound else 0
    for loop, extra, registers in program.instructions:
        if not 0 < len(registers) <= 4:
            raise ValueError(f"an instruction has one to four registers, not {registers}")
        instruction = &code.instructions[code.instruction_count]
        code.instruction_count += 1
        memset(instruction, 0, sizeof(Instruction))
        instruction.loop, instruction.extra = <Loop><size_t>loop, <void*><size_t>extra
        instruction.count, instruction.uniform = len(registers), True
        for k in range(instruction.count):
            r = registers[k]
            if not 0 <= r < code.register_count:
                raise ValueError(f"bad registers in a tile program: {registers}")
            instruction.registers[k] = r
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
        code.tile = UNTILED


cdef inline void point_at(const TileCode* code, char** at, char** bases, int64_t begin, char* scratch) noexcept nogil:
    cdef int r
    for r in range(code.register_count):
        if code.registers[r].slot == IN_MEMORY:
            at[r] = bases[r] + begin * code.registers[r].stride
        else:
            at[r] = aligned(scratch) + code.registers[r].slot * code.slot_bytes


cdef void run_range(const TileCode* code, char** bases, int64_t begin, int64_t end) noexcept nogil:
    cdef char scratch[SCRATCH + 64]
    cdef char* at[CAPACITY]
    cdef int64_t count
    if begin == 0 < end and code.tile == UNTILED:
        run_tile(code, bases, end)
        return
    while begin < end:
        count = min(code.tile, end - begin)
        point_at(code, at, bases, begin, scratch)
        run_tile(code, at, count)
        begin += count


cdef int sole_write(const TileCode* code, char** bases) noexcept nogil:
    """The last instruction's output, if that is memory with no other use; else -1."""
    cdef const Instruction* last = &code.instructions[code.instruction_count - 1]
    cdef int i, k, r, uses = 0, output = last.registers[last.count - 1]
    if code.registers[output].slot != IN_MEMORY or last.uniform:
        return -1
    for i in range(code.instruction_count):
        for k in range(code.instructions[i].count):
            r = code.instructions[i].registers[k]
            uses += code.registers[r].slot == IN_MEMORY and bases[r] == bases[output]
    return output if uses == 1 else -1


cdef Streaming plan_streaming(const TileCode* code, char** bases, int64_t elements, double cost) noexcept nogil:
    """`cost` is that of one element."""
    cdef int r, itemsizes = 0
    for r in range(code.register_count):
        if code.registers[r].slot == IN_MEMORY:
            itemsizes += code.registers[r].stride
    cdef int64_t size = itemsizes * elements, tile = code.tile
    if size <= CACHED_BYTES or code.instruction_count == 1:
        return Streaming(0, -1)
    cdef int bypassed = sole_write(code, bases) if size > UNCACHED_BYTES else -1
    # Simple loops wait for memory, and short tiles overlap more of that. The others lose more by each call.
    return Streaming(max(tile // 4, 1) if cost < 0.15 * code.instruction_count else tile, bypassed)


cdef inline void write_past_caches(char* target, const char* source, int64_t size) noexcept nogil:
    cdef int64_t done = 0
    if not <size_t>target % 16:
        while done + 16 <= size:
            store_past_caches(target + done, source + done)
            done += 16
    if done < size:
        memcpy(target + done, source + done, size - done)


cdef void stream_range(const TileCode* code, char** bases, int64_t begin, int64_t end, Streaming how) noexcept nogil:
    cdef char scratch[SCRATCH + 64]
    cdef char result[MAX_TILE_BYTES + 64]
    cdef char* at[CAPACITY]
    cdef char* target = NULL
    cdef int r
    cdef int64_t count, line, size
    while begin < end:
        count = min(how.tile, end - begin)
        point_at(code, at, bases, begin, scratch)
        # Memory would otherwise idle while loops work on the scratch space.
        for r in range(code.register_count if count < end - begin else 0):
            size = count * code.registers[r].stride if code.registers[r].slot == IN_MEMORY and r != how.bypassed else 0
            for line in range(size // LINE):
                prefetch(at[r] + AHEAD + line * LINE)
        if how.bypassed >= 0:
            target = at[how.bypassed]
            at[how.bypassed] = aligned(result)
        run_tile(code, at, count)
        if how.bypassed >= 0:
            write_past_caches(target, aligned(result), count * code.registers[how.bypassed].stride)
        begin += count
    fence_stores()
