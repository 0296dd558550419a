from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from .handles cimport Operator
from .runner cimport Program


cdef struct Role:
    # What a plan does with one operand.
    int mode
    bint may_alias


cdef class CachedPlan:
    cdef vector[uint64_t] key
    cdef Program* program  # owned
    cdef vector[Role] roles
    cdef bint writes_operands
    cdef list outputs  # Kinds if the program is flat, else Outputs
    cdef object job  # a GpuPlan's, whose program is then empty; else None


cdef CachedPlan compile_plan(Operator operator, tuple operands, int inputs, object plan)
cdef void store(CachedPlan plan, const uint64_t* key, int length) noexcept
cdef CachedPlan find(const uint64_t* key, int length)
