"""A bounded record of what the core does, in one order across threads."""

from .sync cimport lock, pthread_atfork, pthread_self, syscall, unlock


cdef extern from "<sys/syscall.h>" nogil:
    """static thread_local unsigned long engine_kernel_thread;"""
    unsigned long kernel_thread "engine_kernel_thread"  # 0 until it is asked for
    enum:
        SYS_gettid

cdef vector[Record]* records = new vector[Record]()  # never destroyed: workers may outlive static destructors
cdef size_t limit = 0
cdef int64_t dropped = 0


cdef int64_t append(Event event, int64_t a, int64_t b, int64_t c, int64_t d) noexcept nogil:
    global dropped, kernel_thread
    cdef Record record
    record.event = event
    if <int>event < <int>Event.RAN:
        record.thread, record.time = pthread_self(), 0
    else:
        kernel_thread = kernel_thread or syscall(SYS_gettid)
        record.thread, record.time = kernel_thread, now()
    record.fields[0], record.fields[1], record.fields[2], record.fields[3] = a, b, c, d
    lock(&mutex)
    if records.size() < limit:
        records.push_back(record)
    else:
        dropped += 1
    unlock(&mutex)
    return record.time


cdef void select(int events, size_t capacity) noexcept nogil:
    """Record these events from now on, and drop those that find `capacity` records untaken."""
    global limit
    lock(&mutex)
    limit = capacity
    enabled.store(events)
    unlock(&mutex)


cdef size_t waiting() noexcept nogil:
    lock(&mutex)
    cdef size_t count = records.size()
    unlock(&mutex)
    return count


cdef int64_t take(vector[Record]& taken) noexcept nogil:
    """Exchange the records for an empty vector, whose memory is used next. Returns how many were dropped."""
    global dropped
    lock(&mutex)
    taken.swap(records[0])
    cdef int64_t missing = dropped
    dropped = 0
    unlock(&mutex)
    return missing


cdef void forget_thread() noexcept nogil:
    global kernel_thread
    kernel_thread = 0


pthread_atfork(NULL, NULL, forget_thread)
