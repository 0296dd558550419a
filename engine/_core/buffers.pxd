from libc.stdint cimport int64_t
from libcpp.atomic cimport atomic, memory_order_acquire

from .copying cimport LINE
from .scheduler cimport Variable


cdef enum:
    EMBEDDED = 4096  # smaller data shares one block with its record, and takes a whole number of lines


cdef struct Buffer:
    Variable variable  # first, so that each is the other's address; its weight is the size in bytes
    atomic[char*] data  # NULL until first used: set once, with release order
    # Owned Python reference to whatever keeps foreign memory alive, or NULL. A buffer on a GPU has its cell here, and
    # never has data.
    void* owner
    atomic[int] shared_with_host  # code outside the engine can reach the memory, so calls on it are synchronous


cdef Buffer* new_buffer(int64_t size) noexcept nogil  # the caller owns one reference
cdef Buffer* foreign_buffer(char* data, int64_t size, void* owner) noexcept nogil
cdef char* allocate_data(Buffer* buffer) noexcept nogil


cdef inline size_t lines_for(size_t size) noexcept nogil:
    return (size + LINE - 1) // LINE


cdef inline char* data_of(Buffer* buffer) noexcept nogil:
    """The buffer's memory, or NULL if there is none to be had."""
    cdef char* data = buffer.data.load(memory_order_acquire)
    return data if data else allocate_data(buffer)
