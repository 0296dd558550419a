from libc.stdint cimport int64_t
from libcpp.atomic cimport atomic
from libcpp.vector cimport vector

from .buffers cimport Buffer
from .kernel cimport Kernel
from .scheduler cimport Task
from .tiles cimport TileCode


cdef enum:
    ON_STACK = 1024  # bytes of working memory that cost no allocation


cdef struct Place:
    int slot
    int64_t offset


cdef struct Step:
    Kernel kernel
    const char* name
    int first_place
    int place_count
    int64_t first_param
    int64_t extent
    int64_t scratch
    double cost


cdef cppclass Program:
    # A plan's native half. It never changes once built, and lives while a plan or a task refers to it.
    atomic[int] references
    const char* name
    double cost  # nanoseconds in all or, if flat, per element
    vector[int64_t] constants
    # A flat program:
    TileCode* flat
    # Any other:
    vector[Step] steps
    vector[Place] places
    vector[int64_t] params
    int widest  # the most places of any step
    int64_t arena
    bint uses_blas
    bint may_fail


cdef struct Operand:
    Buffer* buffer  # NULL for a scalar
    int64_t offset  # or the scalar's bits
    int64_t size  # bytes
    int mode
    bint copied  # it overlaps something that the program writes


cdef Program* new_program(const char* name) except NULL  # the caller owns one reference
cdef void release_program(Program* program) noexcept nogil
cdef Program* copy_program() noexcept nogil  # borrowed; flat, over bytes
cdef Task* new_native_task(Program* program, Operand* operands, int count, int64_t elements) noexcept nogil
cdef bint run_now(Program* program, Operand* operands, int count, int64_t elements) noexcept nogil
