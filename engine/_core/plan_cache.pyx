"""Turns the plans that Python describes into native programs, and keeps a bounded number of them."""

cimport cython
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from .handles cimport HAS_GIL, Array, static_text
from .kernel cimport Kernel
from .locks cimport PLAN_CACHE, acquire, release
from .runner cimport ON_STACK, Place, Step, new_program, release_program
from .scheduler cimport OVERWRITE, READ, UPDATE
from .storage cimport BYTES, allocate
from .tiles cimport TileCode, encode

from .plan import FlatPlan, GpuPlan

cdef enum:
    SET_BITS = 10
    WAYS = 8
    SERIAL_BLAS_COST = 200  # nanoseconds: far below the sizes at which OpenBLAS uses its threads

# Owned references, guarded by PLAN_CACHE. Within a set, a hit moves up one place, and a new plan comes first.
cdef PyObject* table[1 << SET_BITS][WAYS]


@cython.final
@cython.no_gc
cdef class CachedPlan:
    def __dealloc__(self):
        if self.program:
            release_program(self.program)


cdef int append_bytes(vector[int64_t]& words, bytes data) except -1:
    cdef size_t start = words.size()
    if data:
        words.resize(start + (len(data) + 7) // 8)
        memcpy(&words[start], <char*>data, len(data))
    return 0


cdef int compile_steps(Program* program, object plan, int slots) except -1:
    cdef Step step
    cdef Place place
    program.arena = plan.arena
    program.may_fail = program.arena > ON_STACK
    append_bytes(program.constants, plan.constants)
    for kernel, places, params, step.extent, step.cost, step.scratch, uses_blas, name, infallible in plan.steps:
        step.kernel, step.name = <Kernel><size_t>kernel, static_text(name)
        step.first_place, step.place_count, step.first_param = program.places.size(), len(places), program.params.size()
        for place.slot, place.offset in places:
            if not 0 <= place.slot < slots:
                raise ValueError(f"a step names slot {place.slot} of {slots}")
            program.places.push_back(place)
        if isinstance(params, bytes):
            append_bytes(program.params, params)
        else:
            for param in params:
                program.params.push_back(param)
        program.steps.push_back(step)
        program.cost += step.cost
        program.may_fail |= not infallible or step.scratch > ON_STACK
        program.widest = max(program.widest, step.place_count)
        program.uses_blas |= <bint>uses_blas and step.cost > SERIAL_BLAS_COST
    return 0


cdef int compile_flat(Program* program, object plan, tuple operands) except -1:
    program.flat = <TileCode*>allocate(sizeof(TileCode), BYTES)
    if not program.flat:
        raise MemoryError("out of memory for a plan")
    scalars = [not isinstance(operand, Array) for operand in operands]
    encode(program.flat, plan.program, scalars + [False] * len(plan.outputs))
    for constant in plan.program.constants:
        append_bytes(program.constants, constant)
    program.cost = plan.program.cost
    return 0


cdef bint touches_gpu(tuple operands, object plan) except -1:
    cdef bint flat = isinstance(plan, FlatPlan)
    for operand in operands:
        if isinstance(operand, Array) and (<Array>operand)._spec.kind.gpu is not None:
            return flat or len(plan.steps)
    for output in plan.outputs:
        if (output if flat else output[0].kind).gpu is not None:
            return flat or len(plan.steps)
    return False


cdef CachedPlan compile_plan(Operator operator, tuple operands, int inputs, object plan):
    cdef CachedPlan cached = CachedPlan.__new__(CachedPlan)
    cdef int i
    cached.program = new_program(operator.static_name)
    cached.outputs = list(plan.outputs)
    if isinstance(plan, GpuPlan):
        cached.job = plan.job
    elif touches_gpu(operands, plan):
        raise TypeError(f"{operator.name}: native steps cannot use an array on a GPU")
    elif isinstance(plan, FlatPlan):
        compile_flat(cached.program, plan, operands)
    else:
        compile_steps(cached.program, plan, len(operands) + len(plan.outputs) + 2)
    cached.roles.reserve(len(operands))
    for i in range(len(operands)):
        cached.roles.push_back(Role(OVERWRITE if i >= inputs else READ, False))
    for i in plan.updated:
        cached.roles.at(i).mode = UPDATE
    for i in plan.may_alias:
        cached.roles.at(i).may_alias = True
    cached.writes_operands = len(operands) > inputs or len(plan.updated)
    return cached


cdef inline PyObject** set_for(const uint64_t* key, int length) noexcept nogil:
    cdef uint64_t mixed = 0
    cdef int i
    for i in range(length):
        mixed = (mixed ^ key[i]) * 0x9E3779B97F4A7C15ULL
    return table[mixed >> (64 - SET_BITS)]


cdef inline bint has_key(PyObject* plan, const uint64_t* key, int length) noexcept:
    cdef int i
    if not plan or (<CachedPlan>plan).key.size() != <size_t>length:
        return False
    for i in range(length):
        if (<CachedPlan>plan).key[i] != key[i]:
            return False
    return True


cdef void store(CachedPlan plan, const uint64_t* key, int length) noexcept:
    cdef PyObject** ways = set_for(key, length)
    cdef PyObject* evicted = <PyObject*>plan
    cdef int way
    plan.key.assign(key, key + length)
    Py_INCREF(plan)
    acquire(PLAN_CACHE)
    for way in range(WAYS):
        ways[way], evicted = evicted, ways[way]
    release(PLAN_CACHE)
    Py_XDECREF(evicted)


cdef CachedPlan find(const uint64_t* key, int length):
    cdef PyObject** ways = set_for(key, length)
    cdef PyObject* found = NULL
    cdef int way
    # The table changes only under the GIL, if there is one. Reading it then needs no more.
    if HAS_GIL and has_key(ways[0], key, length):
        return <CachedPlan>ways[0]
    acquire(PLAN_CACHE)
    for way in range(WAYS):
        if has_key(ways[way], key, length):
            found = ways[way]
            if way:
                ways[way], ways[way - 1] = ways[way - 1], found
            plan = <CachedPlan>found
            release(PLAN_CACHE)
            return plan
    release(PLAN_CACHE)
    return None
