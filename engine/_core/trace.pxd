from libc.stdint cimport int64_t
from libcpp.atomic cimport atomic, memory_order_relaxed
from libcpp.vector cimport vector

from .sync cimport Mutex, now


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
    # The rest say where time goes, and only they have one. A span is noted at its end, so it needs no other record.
    RAN  # a span of native work: name, began, task or 0 if it was brief, whether the thread is a worker
    MERGED  # name, 0, task, and the task whose RAN, which comes next on this thread, covers it
    STEP  # a span within a RAN: name, began, position in the plan, whether the thread is a worker
    HELPED  # a span of work on another thread's kernel: name, began, 0, whether the thread is a worker
    PENDING  # tasks, bytes
    MEMORY  # live bytes
    NOTED  # by Python, which gives the fields their meaning


cdef struct Record:
    Event event
    unsigned long thread  # the pthread's id or, with a time, the kernel's, which the next thread does not reuse
    int64_t time  # CLOCK_MONOTONIC, in nanoseconds
    int64_t fields[4]


cdef atomic[int] enabled  # a bit for each Event
cdef Mutex mutex  # guards the records; ranks after every lock in locks.pxd

cdef int64_t append(Event event, int64_t a, int64_t b, int64_t c, int64_t d) noexcept nogil  # its time, or 0
cdef void select(int events, size_t capacity) noexcept nogil
cdef size_t waiting() noexcept nogil
cdef int64_t take(vector[Record]& taken) noexcept nogil


cdef inline bint tracing(Event event) noexcept nogil:
    return enabled.load(memory_order_relaxed) & (1 << <int>event)


cdef inline int64_t begin(Event event) noexcept nogil:
    """When a span begins, or 0 if it is not to be noted."""
    return now() if tracing(event) else 0


cdef inline void note(Event event, int64_t a, int64_t b, int64_t c, int64_t d) noexcept nogil:
    if tracing(event):
        append(event, a, b, c, d)
