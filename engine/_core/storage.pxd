from libc.stdint cimport int64_t
from libcpp.atomic cimport atomic, memory_order_relaxed


# What a block is for. Live blocks are counted by use, which is how tests find leaks.
cdef enum Use:
    BYTES
    TASK
    VARIABLE
    BUFFER
    FAILURE
    USES


cdef struct Usage:
    int64_t live[<int>USES]
    int64_t live_bytes
    int64_t cached_bytes


cdef void* allocate(size_t size, Use use) noexcept nogil  # 64-byte aligned, or NULL
cdef void deallocate(void* block, size_t size, Use use) noexcept nogil
cdef void limit_cache(int64_t size) noexcept nogil
cdef void release_cache() noexcept nogil
cdef void assume_janitor(bint running) noexcept nogil
cdef Usage usage() noexcept nogil

# Python references that native code is done with. Any thread may bury one; a thread with the GIL drops them.
cdef atomic[int] any_buried
cdef void bury(void* reference) noexcept nogil
cdef void drop_all_buried() noexcept


cdef inline void drop_buried() noexcept:
    if any_buried.load(memory_order_relaxed):
        drop_all_buried()
