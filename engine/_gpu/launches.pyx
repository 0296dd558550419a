"""Hands a kernel to the driver. Calling a RawKernel would wrap each argument in an object, at many times the cost."""

from libc.stdint cimport int64_t, intptr_t
from libc.string cimport memcpy
from libcpp.pair cimport pair
from libcpp.vector cimport vector


cdef enum:
    MOST_ARGUMENTS = 512  # CUDA takes 4 KiB of them
    PLACE_BITS = 44
    BLOCK = 256

OFFSET_BITS, THREADS = PLACE_BITS, BLOCK


cdef class Launch:
    """A Kernel on one device, which must be current when it runs, and the places of its operands."""

    cdef object _kernel, _device, _stream, _blocks, _launch
    cdef list _function  # empty until the first run, so that a task and not the caller waits for the compiler
    cdef vector[pair[int, int64_t]] _places
    cdef vector[int64_t] _numbers

    def __init__(self, kernel, places, device):
        self._kernel, self._device, self._stream = kernel, device.number, device.compute.stream.ptr
        self._blocks, self._launch = kernel.blocks, device.launch_kernel
        self._function, self._places, self._numbers = [], places, kernel.numbers
        if 1 + self._places.size() + self._numbers.size() > MOST_ARGUMENTS:
            raise ValueError(f"a kernel can have at most {<int>MOST_ARGUMENTS} arguments")

    def run(self, list slots not None):
        cdef int64_t[MOST_ARGUMENTS] words
        cdef size_t i
        words[0] = 0
        for i in range(self._places.size()):
            words[1 + i] = <int64_t>slots[self._places[i].first] + self._places[i].second
        self._start(self._stream, words)

    def run_through(self, int64_t table, stream):
        """On another stream, and with the slots that `table` holds on the device when the kernel runs."""
        cdef int64_t[MOST_ARGUMENTS] words
        cdef size_t i
        words[0] = table
        for i in range(self._places.size()):
            words[1 + i] = <int64_t>self._places[i].first << PLACE_BITS | self._places[i].second
        self._start(stream, words)

    cdef _start(self, stream, int64_t* words):
        cdef int64_t* pointers[MOST_ARGUMENTS]
        cdef size_t i, known = 1 + self._places.size()
        memcpy(words + known, self._numbers.data(), 8 * self._numbers.size())
        for i in range(known + self._numbers.size()):
            pointers[i] = words + i
        if not self._function:
            self._function.append(self._kernel.load(self._device))
        self._launch(self._function[0], self._blocks, 1, 1, <int>BLOCK, 1, 1, 0, stream, <intptr_t>pointers, 0)
