# Every lock of the core, in the order in which they may be taken.
# Under any of them nothing takes the GIL, calls back into Python or drops a Python reference. That is why a thread
# may ask for one while it holds the GIL.

from .sync cimport Mutex, lock, unlock
from .trace cimport Event, note


cpdef enum Rank:
    PLAN_CACHE  # the table in plan_cache.pyx
    SCHEDULER  # tasks, queues, thread counts: all the state of scheduler.pyx
    BLAS  # the borrowed thread count in blas.pyx
    STORAGE  # free lists, live counts and dead Python references in storage.pyx

cdef enum:
    RANKS = 4

cdef Mutex mutexes[RANKS]

cdef void acquire_all() noexcept nogil
cdef void release_all() noexcept nogil
cdef void forget_sleepers() noexcept nogil


cdef inline void acquire(Rank rank) noexcept nogil:
    lock(&mutexes[<int>rank])
    note(Event.LOCK, rank, 0, 0, 0)


cdef inline void release(Rank rank) noexcept nogil:
    note(Event.UNLOCK, rank, 0, 0, 0)
    unlock(&mutexes[<int>rank])
