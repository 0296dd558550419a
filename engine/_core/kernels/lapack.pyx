"""Calls one LAPACK routine for each matrix of a batch. The plan spells out its arguments, all of which are pointers.

Arguments are always legal, and the iterative routines see only finite numbers. So LAPACK never reaches its error
handler, which NumPy replaces with one that takes the GIL.
"""

from libc.math cimport isfinite
from libc.stdint cimport int32_t, int64_t

from engine._core.kernel cimport Call


cdef enum:  # where an argument points
    OPERAND
    CONSTANT
    SCRATCH
    STATUS

cdef enum:  # what a positive status means
    HARMLESS
    SINGULAR
    INDEFINITE
    DIVERGED

KINDS = {"operand": OPERAND, "constant": CONSTANT, "scratch": SCRATCH, "status": STATUS}
FAILURES = {None: HARMLESS, "singular": SINGULAR, "indefinite": INDEFINITE, "diverged": DIVERGED}

cdef struct Argument:
    int64_t kind
    int64_t value  # an operand's number, a constant, or an offset into the scratch space
    int64_t stride  # an operand's bytes from one matrix to the next

cdef struct Routine:
    int64_t address
    int64_t failure
    int64_t itemsize
    int64_t count  # that many Arguments follow, of which the first operand is the matrix

ctypedef void* P
# The caller clears the stack, so a routine may be passed more arguments than it has.
ctypedef void (*Fortran)(P, P, P, P, P, P, P, P, P, P, P, P, P, P, P, P) noexcept nogil


cdef bint all_finite(const char* matrix, int64_t nbytes, int64_t itemsize) noexcept nogil:
    cdef int64_t i
    for i in range(nbytes // itemsize):
        if not isfinite((<const float*>matrix)[i] if itemsize == 4 else (<const double*>matrix)[i]):
            return False
    return True


cdef const char* call_each(Call* call, int64_t begin, int64_t end) noexcept nogil:
    """A unit is a matrix."""
    cdef const Routine* routine = <const Routine*>call.params
    cdef const Argument* arguments = <const Argument*>(routine + 1)
    cdef P[16] p
    cdef int64_t unit, i, status
    for i in range(16):
        p[i] = <P>1  # the hidden length of each string
    for unit in range(begin, end):
        status, call.detail = 0, unit
        for i in range(routine.count):
            if arguments[i].kind == OPERAND:
                p[i] = call.data[arguments[i].value] + unit * arguments[i].stride
                if routine.failure == DIVERGED and arguments[i].value == 0:
                    if not all_finite(<char*>p[i], arguments[i].stride, routine.itemsize):
                        return "matrix {} holds NaN or infinity"
            elif arguments[i].kind == CONSTANT:
                p[i] = <P>&arguments[i].value
            elif arguments[i].kind == SCRATCH:
                p[i] = call.scratch + arguments[i].value
            else:
                p[i] = &status
        (<Fortran>routine.address)(
            p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7], p[8], p[9], p[10], p[11], p[12], p[13], p[14], p[15]
        )
        if <int32_t>status < 0:
            return "LAPACK refused matrix {}"
        if status and routine.failure == SINGULAR:
            return "matrix {} is singular"
        if status and routine.failure == INDEFINITE:
            return "matrix {} is not positive definite"
        if status and routine.failure == DIVERGED:
            return "the decomposition of matrix {} did not converge"
    return NULL


CALL_EACH = <size_t>call_each
