"""Runs plans: binds a task's operands to memory, then calls its steps or its tile program."""

from libc.string cimport memcpy, memmove
from libcpp.atomic cimport memory_order_acq_rel, memory_order_acquire, memory_order_relaxed

from . cimport blas, trace
from .buffers cimport data_of
from .kernel cimport Call
from .scheduler cimport INHERITS, MIN_CHUNK_COST, NATIVE, NativeType, add_access, fail, new_task, on_worker, split
from .storage cimport BYTES, allocate, deallocate
from .tiles cimport BLOCK, CAPACITY, IN_MEMORY, Instruction, Register, Streaming
from .tiles cimport aligned, assign_slots, plan_streaming, run_range, stream_range
from .trace cimport Event

cdef const char* NO_MEMORY = b"out of memory: could not allocate {} bytes"


cdef struct Work:
    # A native task's own bytes: this, its operands, and room for the addresses of its slots and of one step's places.
    Program* program
    int64_t elements
    int count
    Operand* operands
    char** slots
    atomic[int] failed  # the first thread to set it writes the next two fields
    const char* message
    int64_t detail


cdef Program* new_program(const char* name) except NULL:
    cdef Program* program = new Program()
    program.references.store(1)
    program.name, program.cost, program.arena, program.uses_blas = name, 0, 0, False
    program.flat = NULL
    program.widest, program.may_fail = 0, False
    return program


cdef void release_program(Program* program) noexcept nogil:
    if program.references.fetch_sub(1, memory_order_acq_rel) == 1:
        if program.flat:
            deallocate(program.flat, sizeof(TileCode), BYTES)
        del program


cdef void dispose(Task* task) noexcept nogil:
    release_program((<Work*>task.work).program)


cdef NativeType plan_task = NativeType(run, dispose)


cdef Task* new_native_task(Program* program, Operand* operands, int count, int64_t elements) noexcept nogil:
    cdef int i
    cdef size_t addresses = count + 2 + program.constants.size() * (program.flat != NULL) + program.widest
    cdef Task* task = new_task(NATIVE, count, sizeof(Work) + count * sizeof(Operand) + addresses * sizeof(char*))
    if not task:
        return NULL
    cdef Work* work = <Work*>task.work
    program.references.fetch_add(1, memory_order_relaxed)
    work.program, work.elements, work.count = program, elements, count
    work.operands = <Operand*>(work + 1)
    work.slots = <char**>(work.operands + count)
    work.failed.store(False, memory_order_relaxed)
    memcpy(work.operands, operands, count * sizeof(Operand))
    task.native, task.name = &plan_task, program.name
    task.cost = program.cost * elements if program.flat else program.cost
    for i in range(count):
        if operands[i].buffer:
            add_access(task, &operands[i].buffer.variable, operands[i].mode)
    return task


cdef void report(Work* work, const char* message, int64_t detail) noexcept nogil:
    if not work.failed.exchange(True):
        work.message, work.detail = message, detail


cdef inline bint has_failed(Work* work) noexcept nogil:
    return work.failed.load(memory_order_relaxed)


cdef char* borrow_memory(Work* work, int64_t size) noexcept nogil:
    cdef char* memory = <char*>allocate(size, BYTES)
    if not memory:
        report(work, NO_MEMORY, size)
    return memory


cdef inline char* working_memory(Work* work, int64_t size, char* stack) noexcept nogil:
    """`stack` has ON_STACK + 64 bytes."""
    return aligned(stack) if size <= ON_STACK else borrow_memory(work, size)


cdef inline void release_working_memory(char* memory, int64_t size) noexcept nogil:
    if size > ON_STACK and memory != NULL:
        deallocate(memory, size, BYTES)


cdef inline char* locate(Operand* operand) noexcept nogil:
    return data_of(operand.buffer) + operand.offset if operand.buffer else <char*>&operand.offset


cdef char* address_of(Work* work, Operand* operand) noexcept nogil:
    if operand.buffer != NULL and not data_of(operand.buffer):
        report(work, NO_MEMORY, operand.buffer.variable.weight)
        return NULL
    return locate(operand)


cdef void run(Task** group, int count) noexcept nogil:
    cdef int i
    cdef Work* work = <Work*>group[0].work
    if count == 1:
        run_alone(work)
    else:
        run_fused(group, count)
    if has_failed(work):
        for i in range(count):
            fail(group[i], work.message, work.detail)


cdef void run_alone(Work* work) noexcept nogil:
    cdef int i
    cdef Operand* operand
    cdef char* original
    for i in range(work.count):
        operand = &work.operands[i]
        original = work.slots[i] = address_of(work, operand)
        if operand.copied:
            work.slots[i] = borrow_memory(work, operand.size)
            if not has_failed(work):
                memcpy(work.slots[i], original, operand.size)
    if has_failed(work):
        pass
    elif work.program.flat:
        bind_constants(work.program, work.slots + work.count)
        run_flat(work.program.flat, work.slots, work.elements, work.program.cost)
    else:
        run_steps(work)
    for i in range(work.count):
        if work.operands[i].copied and work.slots[i] != NULL:
            deallocate(work.slots[i], work.operands[i].size, BYTES)


cdef struct StepRun:
    Work* work
    const Step* step
    char** data


cdef void run_step_range(void* context, int64_t begin, int64_t end) noexcept nogil:
    cdef StepRun* running = <StepRun*>context
    cdef const Step* step = running.step
    cdef const char* message
    cdef Call call = Call(running.data, running.work.program.params.data() + step.first_param, NULL, 0)
    cdef char stack[ON_STACK + 64]
    call.scratch = working_memory(running.work, step.scratch, stack)
    if not has_failed(running.work):
        message = step.kernel(&call, begin, end)
        if message:
            report(running.work, message, call.detail)
    release_working_memory(call.scratch, step.scratch)


cdef void run_steps(Work* work) noexcept nogil:
    cdef Program* program = work.program
    cdef StepRun running = StepRun(work, NULL, work.slots + work.count + 2)
    cdef const Place* place
    cdef size_t s
    cdef int i
    cdef int64_t began = trace.begin(Event.STEP) if program.steps.size() > 1 else 0
    cdef char stack[ON_STACK + 64]
    cdef char* arena = working_memory(work, program.arena, stack)
    work.slots[work.count], work.slots[work.count + 1] = arena, <char*>program.constants.data()
    if program.uses_blas:
        blas.borrow()
    for s in range(program.steps.size()):
        running.step = &program.steps[s]
        for i in range(running.step.place_count):
            place = &program.places[running.step.first_place + i]
            running.data[i] = work.slots[place.slot] + place.offset
        if running.step.extent and not has_failed(work):
            if running.step.cost < <double>MIN_CHUNK_COST:
                run_step_range(&running, 0, running.step.extent)
            else:
                split(run_step_range, &running, running.step.extent, running.step.cost)
            if began:
                began = trace.append(Event.STEP, <int64_t>running.step.name, began, s, on_worker())
    if program.uses_blas:
        blas.give_back()
    release_working_memory(arena, program.arena)


cdef struct FlatRun:
    const TileCode* code
    char** bases
    int64_t elements
    Streaming streaming


cdef void run_flat_range(void* context, int64_t begin, int64_t end) noexcept nogil:
    cdef FlatRun* running = <FlatRun*>context
    begin, end = begin * BLOCK, min(end * BLOCK, running.elements)
    if running.streaming.tile:
        stream_range(running.code, running.bases, begin, end, running.streaming)
    else:
        run_range(running.code, running.bases, begin, end)


cdef void run_flat(const TileCode* code, char** bases, int64_t elements, double cost) noexcept nogil:
    cdef FlatRun running = FlatRun(code, bases, elements, plan_streaming(code, bases, elements, cost))
    split(run_flat_range, &running, (elements + BLOCK - 1) // BLOCK, cost * elements)


cdef inline void bind_constants(Program* program, char** bases) noexcept nogil:
    cdef size_t i
    for i in range(program.constants.size()):
        bases[i] = <char*>&program.constants[i]


cdef bint run_now(Program* program, Operand* operands, int count, int64_t elements) noexcept nogil:
    """Run a program too brief to split, on operands that all have their memory and need no copy. False if it fails."""
    cdef char* slots[CAPACITY]
    cdef Work work
    cdef int i
    for i in range(count):
        slots[i] = locate(&operands[i])
    if program.flat:
        bind_constants(program, slots + count)
        run_range(program.flat, slots, 0, elements)
        return True
    if count + 2 + program.widest > CAPACITY:
        return False
    work.program, work.count, work.slots = program, count, slots
    work.failed.store(False, memory_order_relaxed)
    run_steps(&work)
    return not has_failed(&work)


cdef struct Fusion:
    TileCode code
    char* bases[CAPACITY]
    Operand* operands[CAPACITY]  # for a register that is a buffer, its first use: inputs come before outputs
    int tasks[CAPACITY]  # how many of the group's tasks use that buffer
    int last_task[CAPACITY]


cdef int fused_register(Fusion* fusion, Register original, Operand* operand, int task) noexcept nogil:
    cdef int r = 0, count = fusion.code.register_count
    while r < count and not (operand and fusion.operands[r] and fusion.operands[r].buffer == operand.buffer):
        r += 1
    if r == count:
        fusion.code.register_count += 1
        fusion.code.registers[r], fusion.operands[r], fusion.tasks[r], fusion.last_task[r] = original, operand, 0, -1
    if fusion.last_task[r] != task:
        fusion.tasks[r] += 1
        fusion.last_task[r] = task
    return r


cdef void append_task(Fusion* fusion, Work* work, int task) noexcept nogil:
    cdef const TileCode* code = work.program.flat
    cdef unsigned char renumbered[CAPACITY]
    cdef int i, r
    cdef Instruction* instruction
    cdef bint is_array
    for r in range(code.register_count):
        is_array = r < work.count and work.operands[r].buffer != NULL
        i = renumbered[r] = fused_register(fusion, code.registers[r], &work.operands[r] if is_array else NULL, task)
        if code.registers[r].slot == IN_MEMORY and not is_array:
            fusion.bases[i] = <char*>(
                &work.operands[r].offset if r < work.count else &work.program.constants[r - work.count]
            )
    for i in range(code.instruction_count):
        instruction = &fusion.code.instructions[fusion.code.instruction_count]
        fusion.code.instruction_count += 1
        instruction[0] = code.instructions[i]
        for r in range(4):
            instruction.registers[r] = renumbered[instruction.registers[r]]


cdef void run_fused(Task** group, int count) noexcept nogil:
    # Members are flat programs over whole buffers of one length, so element i depends on element i alone.
    cdef Fusion fusion
    cdef Work* leader = <Work*>group[0].work
    cdef Operand* operand
    cdef double cost = 0
    cdef int i
    fusion.code.register_count = fusion.code.instruction_count = 0
    for i in range(count):
        append_task(&fusion, <Work*>group[i].work, i)
        cost += (<Work*>group[i].work).program.cost
    for i in range(fusion.code.register_count):
        operand = fusion.operands[i]
        if not operand:
            continue
        # A buffer that is born here, and that only the group refers to, need never exist as more than a tile.
        if (not operand.mode & INHERITS and not operand.buffer.owner
                and operand.buffer.variable.references.load(memory_order_acquire) == fusion.tasks[i]):
            fusion.code.registers[i].slot = 0
        else:
            fusion.bases[i] = address_of(leader, operand)
    assign_slots(&fusion.code)
    if not has_failed(leader):
        run_flat(&fusion.code, fusion.bases, leader.elements, cost)


cdef void copy_bytes(char** data, const Py_ssize_t* count, const Py_ssize_t* _strides, void* _extra) noexcept nogil:
    memmove(data[1], data[0], count[0])


cdef TileCode copy_code
copy_code.register_count, copy_code.instruction_count = 2, 1
copy_code.registers[0] = copy_code.registers[1] = Register(1, 1, IN_MEMORY)
copy_code.instructions[0].loop, copy_code.instructions[0].count = copy_bytes, 2
copy_code.instructions[0].registers[1] = 1
assign_slots(&copy_code)
cdef Program* copy = new_program(b"asnumpy")
copy.flat, copy.cost = &copy_code, 0.03


cdef Program* copy_program() noexcept nogil:
    return copy
