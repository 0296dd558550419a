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
