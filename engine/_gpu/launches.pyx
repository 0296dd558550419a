"""Hands kernels to CUDA's driver, in batches and without the GIL.

Through CuPy, each launch would let go of the GIL, and tasks would spend more time passing it around than working. So a
launch only joins its stream's Backlog. Whoever gives that stream anything else must first `flush` it.
"""

from cpython.ref cimport Py_DECREF, Py_INCREF, PyObject
from libc.stdint cimport int64_t, intptr_t
from libcpp.mutex cimport mutex
from libcpp.pair cimport pair
from libcpp.vector cimport vector


cdef enum:
    MOST_ARGUMENTS = 512  # CUDA takes 4 KiB of them
    MOST_WAITING = 32
    HEAD = 3  # words before a launch's arguments: the function, the blocks, and how many arguments
    PLACE_BITS = 44
    BLOCK = 256

OFFSET_BITS, THREADS = PLACE_BITS, BLOCK

ctypedef unsigned int U
ctypedef int (*LaunchKernel)(intptr_t, U, U, U, U, U, U, U, intptr_t, int64_t**, void**) noexcept nogil


cdef class Backlog:
    """The launches that one stream has yet to be given. `launch_kernel` is the address of cuLaunchKernel."""

    cdef LaunchKernel _launch_kernel
    cdef intptr_t _stream
    # Keeps batches in order, and guards `_status`. Taken only without the GIL, and before `_adding`.
    cdef mutex _flushing
    cdef int _status  # the first error. The results of other tasks were lost with it, so it stays.
    # Guards the fields below. Leaf lock, whose holder never waits.
    cdef mutex _adding
    cdef vector[int64_t] _words
    cdef vector[PyObject*] _kept  # owned, one for each launch

    def __init__(self, size_t launch_kernel, intptr_t stream):
        self._launch_kernel, self._stream = <LaunchKernel>launch_kernel, stream

    cdef _add(self, const int64_t* words, kept):
        Py_INCREF(kept)
        self._adding.lock()
        self._words.insert(self._words.end(), words, words + HEAD + words[2])
        self._kept.push_back(<PyObject*>kept)
        cdef bint is_full = self._kept.size() >= MOST_WAITING
        self._adding.unlock()
        if is_full:
            self.flush()

    cpdef flush(self):
        """On return the stream has every launch that was added before. Its device must be current."""
        cdef vector[int64_t] words
        cdef vector[PyObject*] kept
        cdef int status
        if self._flushing.try_lock():  # with nothing to do, the GIL is better kept
            self._adding.lock()
            status = self._status or not self._kept.empty()
            self._adding.unlock()
            self._flushing.unlock()
            if not status:
                return
        with nogil:
            self._flushing.lock()
            self._adding.lock()
            words.swap(self._words)
            kept.swap(self._kept)
            self._adding.unlock()
            status = self._status = self._status or self._launch_all(words)
            self._flushing.unlock()
        for reference in kept:
            Py_DECREF(<object>reference)
        if status:
            raise RuntimeError(f"CUDA's driver refused to launch a kernel, with error {status}")

    cdef int _launch_all(self, vector[int64_t]& words) noexcept nogil:
        cdef int64_t* arguments[MOST_ARGUMENTS]
        cdef size_t at = 0
        cdef int i, status = 0
        while at < words.size() and not status:
            for i in range(words[at + 2]):
                arguments[i] = &words[at + HEAD + i]
            status = self._launch_kernel(words[at], words[at + 1], 1, 1, BLOCK, 1, 1, 0, self._stream, arguments, NULL)
            at += HEAD + words[at + 2]
        return status


cdef class Launch:
    """A Kernel on one device, which must be current when it runs, and the places of its operands."""

    cdef object _kernel, _device
    cdef Backlog _backlog
    cdef list _function  # empty until the first run, so that a task and not the caller waits for the compiler
    cdef int64_t _blocks
    cdef vector[pair[int, int64_t]] _places
    cdef vector[int64_t] _numbers

    def __init__(self, kernel, places, device):
        self._kernel, self._device, self._backlog = kernel, device.number, device.compute.backlog
        self._function, self._blocks, self._places, self._numbers = [], kernel.blocks, places, kernel.numbers
        if 1 + self._places.size() + self._numbers.size() > MOST_ARGUMENTS:
            raise ValueError(f"a kernel can have at most {<int>MOST_ARGUMENTS} arguments")

    def run(self, list slots not None, kept=None):
        """Memory that the kernel uses must not be freed before the flush, until which `kept` is kept alive."""
        cdef int64_t[HEAD + MOST_ARGUMENTS] words
        cdef size_t i
        words[HEAD] = 0
        for i in range(self._places.size()):
            words[HEAD + 1 + i] = <int64_t>slots[self._places[i].first] + self._places[i].second
        self._add_to(self._backlog, words, kept)

    def run_through(self, int64_t table, Backlog backlog not None):
        """On another stream, and with the slots that `table` holds on the device when the kernel runs."""
        cdef int64_t[HEAD + MOST_ARGUMENTS] words
        cdef size_t i
        words[HEAD] = table
        for i in range(self._places.size()):
            words[HEAD + 1 + i] = <int64_t>self._places[i].first << PLACE_BITS | self._places[i].second
        self._add_to(backlog, words, None)

    cdef _add_to(self, Backlog backlog, int64_t* words, kept):
        cdef size_t i, known = 1 + self._places.size()
        if not self._function:
            self._function.append(self._kernel.load(self._device))
        words[0], words[1], words[2] = self._function[0], self._blocks, known + self._numbers.size()
        for i in range(self._numbers.size()):
            words[HEAD + known + i] = self._numbers[i]
        backlog._add(words, kept)
