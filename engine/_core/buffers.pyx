"""The memory behind arrays. A large buffer gets its memory when a task first needs it, and perhaps never."""

from libcpp.atomic cimport memory_order_relaxed

from .copying cimport LINE
from .scheduler cimport init_variable
from .storage cimport BUFFER, BYTES, allocate, bury, deallocate

cdef size_t HEADER = lines_for(sizeof(Buffer)) * LINE


cdef inline size_t record_size(int64_t size) noexcept nogil:
    return HEADER + lines_for(size) * LINE if size <= EMBEDDED else HEADER


cdef void destroy(Variable* variable) noexcept nogil:
    cdef Buffer* buffer = <Buffer*>variable
    cdef char* data = buffer.data.load(memory_order_relaxed)
    if buffer.owner:
        bury(buffer.owner)
    elif data != NULL and variable.weight > EMBEDDED:
        deallocate(data, variable.weight, BYTES)
    deallocate(buffer, HEADER if buffer.owner else record_size(variable.weight), BUFFER)


cdef inline Buffer* init(Buffer* buffer, int64_t size, char* data, void* owner) noexcept nogil:
    if buffer:
        init_variable(&buffer.variable, size, destroy)
        buffer.data.store(data, memory_order_relaxed)
        buffer.shared_with_host.store(False, memory_order_relaxed)
        buffer.owner = owner
    return buffer


cdef Buffer* new_buffer(int64_t size) noexcept nogil:
    cdef char* record = <char*>allocate(record_size(size), BUFFER)
    return init(<Buffer*>record, size, record + HEADER if size <= EMBEDDED else NULL, NULL)


cdef Buffer* foreign_buffer(char* data, int64_t size, void* owner) noexcept nogil:
    return init(<Buffer*>allocate(HEADER, BUFFER), size, data, owner)


cdef char* allocate_data(Buffer* buffer) noexcept nogil:
    # Two readers of a buffer that nobody wrote can get here together.
    if buffer.owner:
        return NULL
    cdef char* winner = NULL
    cdef char* data = <char*>allocate(buffer.variable.weight, BYTES)
    if not data or buffer.data.compare_exchange_strong(winner, data):
        return data
    deallocate(data, buffer.variable.weight, BYTES)
    return winner
