from libc.stdint cimport int64_t
from libcpp.atomic cimport atomic, memory_order_relaxed
from libcpp.vector cimport vector

from .sync cimport Mutex


# Tasks and variables appear by number; scope 0 is the top level. Unused fields are 0.
cpdef enum class Event:
    ENTER  # an ABI entry: its name, whether the GIL is held, two arguments
    ARGUMENT  # a further argument of the last entry: a variable and an offset, or 0 and a scalar's bits
    LOCK  # rank
    UNLOCK  # rank
    PUSH  # task, parent, TaskKind, priority
    ACCESS  # task, variable, Mode, scope whose queue it joined
    INLINE  # scope, count: brief work under the lock, whose accesses follow as those of task 0
    GRANT  # task, variable
    START  # task, lane
    FUSE  # task, and the started task that it runs with
    CLOSE  # task: its own work is over, though its children may not be
    RELEASE  # task, variable
    END  # task, and the task whose failure it ends with
    DROP  # variable: its last reference went


cdef struct Record:
    Event event
    unsigned long thread
    int64_t fields[4]


cdef atomic[int] enabled
cdef Mutex mutex  # guards the records; ranks after every lock in locks.pxd

cdef void append(Event event, int64_t a, int64_t b, int64_t c, int64_t d) noexcept nogil
cdef void start(size_t capacity) noexcept nogil
cdef bint stop(vector[Record]& taken) noexcept nogil


cdef inline bint tracing() noexcept nogil:
    return enabled.load(memory_order_relaxed)


cdef inline void note(Event event, int64_t a, int64_t b, int64_t c, int64_t d) noexcept nogil:
    if tracing():
        append(event, a, b, c, d)
