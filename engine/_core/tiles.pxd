from libc.stdint cimport int64_t

from .kernel cimport Loop


cdef enum:
    CAPACITY = 128  # registers, and instructions; equal to the scheduler's FUSION_CAPACITY
    IN_MEMORY = -1
    SCRATCH = 24 << 10  # bytes, on the stack
    BLOCK = 64  # elements in a unit of work, so that threads part at cache lines


cdef struct Instruction:
    Loop loop
    void* extra
    Py_ssize_t strides[4]
    unsigned char registers[4]
    unsigned char count
    bint uniform  # computes one element, whatever the tile


cdef struct Register:
    unsigned char itemsize
    unsigned char stride  # the item size, or 0 if one element stands for all
    signed char slot  # its place in the scratch space, or IN_MEMORY


cdef struct TileCode:
    int register_count
    int instruction_count
    int slot_bytes
    int64_t tile  # elements at a time
    Register registers[CAPACITY]
    Instruction instructions[CAPACITY]  # last, so that the unused end can be cut off


cdef struct Streaming:
    # How to run over operands that outgrow the caches.
    int64_t tile  # elements to prefetch and run at a time; 0 if the operands are not that large
    int bypassed  # a register to write past the caches, or -1


cdef int encode(TileCode* code, object program, list uniform) except -1
cdef void size_tiles(TileCode* code, int slots) noexcept nogil
cdef void assign_slots(TileCode* code) noexcept nogil
cdef void run_range(const TileCode* code, char** bases, int64_t begin, int64_t end) noexcept nogil
cdef Streaming plan_streaming(const TileCode* code, char** bases, int64_t elements, double cost) noexcept nogil
cdef void stream_range(const TileCode* code, char** bases, int64_t begin, int64_t end, Streaming how) noexcept nogil


cdef inline char* aligned(char* scratch) noexcept nogil:
    return <char*>((<size_t>scratch + 63) & ~<size_t>63)


cdef inline void run_tile(const TileCode* code, char** at, Py_ssize_t count) noexcept nogil:
    cdef char* data[4]
    cdef Py_ssize_t length
    cdef int i, k
    cdef const Instruction* instruction
    for i in range(code.instruction_count):
        instruction = &code.instructions[i]
        for k in range(4):
            data[k] = at[instruction.registers[k]]
        length = 1 if instruction.uniform else count
        instruction.loop(data, &length, instruction.strides, instruction.extra)
