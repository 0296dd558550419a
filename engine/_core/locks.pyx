"""The core's ranked locks. A fork holds them all, so the child sees no half-made change."""

from . cimport trace


cdef void acquire_all() noexcept nogil:
    cdef int rank
    for rank in range(RANKS):
        lock(&mutexes[rank])
    lock(&trace.mutex)


cdef void release_all() noexcept nogil:
    cdef int rank
    unlock(&trace.mutex)
    for rank in range(RANKS):
        unlock(&mutexes[rank])


cdef void forget_sleepers() noexcept nogil:
    """In a forked child, where they do not exist."""
    cdef int rank
    trace.mutex.sleepers.store(0)
    for rank in range(RANKS):
        mutexes[rank].sleepers.store(0)
