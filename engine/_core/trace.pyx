"""A bounded record of what the core does, in one order across threads."""

from .sync cimport lock, pthread_self, unlock

cdef vector[Record]* records = new vector[Record]()  # never destroyed: workers may outlive static destructors
cdef size_t limit = 0
cdef bint overflowed = False


cdef void append(Event event, int64_t a, int64_t b, int64_t c, int64_t d) noexcept nogil:
    global overflowed
    cdef Record record
    record.event = event
    record.thread = pthread_self()
    record.fields[0], record.fields[1], record.fields[2], record.fields[3] = a, b, c, d
    lock(&mutex)
    if records.size() < limit:
        records.push_back(record)
    else:
        overflowed = True
    unlock(&mutex)


cdef void start(size_t capacity) noexcept nogil:
    global limit, overflowed
    lock(&mutex)
    records.clear()
    limit, overflowed = capacity, False
    enabled.store(True)
    unlock(&mutex)


cdef bint stop(vector[Record]& taken) noexcept nogil:
    """Hand over the records, and say whether they are all that happened."""
    global limit
    lock(&mutex)
    enabled.store(False)
    taken.swap(records[0])
    limit = 0
    cdef bint complete = not overflowed
    unlock(&mutex)
    return complete
