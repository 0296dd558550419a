"""Owners of descriptors and of memory mappings, with C destructors, which cannot swallow an interrupt.

Python's `mmap` would not do: before 3.13 each of its objects holds a descriptor of its own.
"""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.exc cimport PyErr_SetFromErrno
from libc.stdint cimport int64_t
from libcpp.atomic cimport atomic
from posix.mman cimport MAP_FAILED, MAP_PRIVATE, MAP_SHARED, PROT_READ, PROT_WRITE, mmap, munmap
from posix.unistd cimport close

from .sync cimport pthread_atfork

from numpy import ndarray

cdef extern from "<sys/syscall.h>" nogil:
    long syscall(long, ...)
    long SYS_memfd_create

cdef extern from "<linux/memfd.h>":
    unsigned MFD_CLOEXEC

cdef atomic[int64_t] live, begun, ended


@cython.final
cdef class Descriptor:
    cdef int number

    def __cinit__(self, int number):
        self.number = number + 1  # so that the 0 of a failed construction stands for none

    def fileno(self):
        return self.number - 1

    def __dealloc__(self):
        if self.number:
            close(self.number - 1)


@cython.final
cdef class Mapping:
    cdef void* start
    cdef readonly Py_ssize_t size
    cdef readonly Descriptor descriptor
    cdef object __weakref__

    def __cinit__(self, Descriptor descriptor not None, Py_ssize_t size, int64_t offset=0, *, bint private=False):
        cdef int flags = MAP_PRIVATE if private else MAP_SHARED
        cdef void* start = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, descriptor.number - 1, offset)
        if start == MAP_FAILED:
            PyErr_SetFromErrno(OSError)
        self.start, self.size, self.descriptor = start, size, None if private else descriptor
        live.fetch_add(1)

    @property
    def address(self):
        return <size_t>self.start

    def window(self, offset, shape, dtype="uint8"):
        return ndarray(shape, dtype, self, offset)

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.start, self.size, False, flags)

    def __dealloc__(self):
        if self.start:
            munmap(self.start, self.size)
            live.fetch_sub(1)


def memory_file():
    # A Python that was built against an old C library, as conda-forge's is, has no os.memfd_create.
    cdef long number = syscall(SYS_memfd_create, <const char*>b"engine", MFD_CLOEXEC)
    if number < 0:
        PyErr_SetFromErrno(OSError)
    return Descriptor(number)


def live_mappings():
    return live.load()


def forks_begun():
    return begun.load()


def forks_ended():
    return ended.load()


cdef void begin_fork() noexcept nogil:
    begun.fetch_add(1)


cdef void end_fork() noexcept nogil:
    ended.fetch_add(1)


cdef void end_all_forks() noexcept nogil:
    ended.store(begun.load())


pthread_atfork(begin_fork, end_fork, end_all_forks)
