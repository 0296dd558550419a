"""Holds NumPy's OpenBLAS to one thread while our matrix products run.

Its own pool would fight the workers for cores, and a fork during a threaded product hangs. The count is process-wide,
so it is restored as soon as the last product ends, and the user's NumPy code keeps its threads.
"""

from posix.dlfcn cimport RTLD_LAZY, dlopen, dlsym

from .locks cimport BLAS, acquire, release
from .sync cimport pthread_atfork

import os

from numpy._core import _multiarray_umath

ctypedef int (*GetThreads)() noexcept nogil
ctypedef void (*SetThreads)(int) noexcept nogil

cdef GetThreads get_threads = NULL
cdef SetThreads set_threads = NULL
# Guarded by BLAS.
cdef int borrowers = 0
cdef int usual_threads = 1


cdef int locate() except -1:
    """Find the functions under the names that NumPy's wheels, or a system OpenBLAS, give them."""
    global get_threads, set_threads
    cdef void* library = dlopen(os.fsencode(_multiarray_umath.__file__), RTLD_LAZY)
    for pattern in (b"scipy_openblas_%s64_", b"scipy_openblas_%s", b"openblas_%s64_", b"openblas_%s"):
        get_threads = <GetThreads>dlsym(library, pattern % b"get_num_threads")
        set_threads = <SetThreads>dlsym(library, pattern % b"set_num_threads")
        if set_threads:
            break
    return 0


cdef void borrow() noexcept nogil:
    global borrowers, usual_threads
    acquire(BLAS)
    if not borrowers and set_threads != NULL:
        usual_threads = get_threads()
        if usual_threads > 1:
            set_threads(1)
    borrowers += 1
    release(BLAS)


cdef void give_back() noexcept nogil:
    global borrowers
    acquire(BLAS)
    borrowers -= 1
    if not borrowers and usual_threads > 1:
        set_threads(usual_threads)
    release(BLAS)


cdef void give_back_in_child() noexcept nogil:
    global borrowers
    if borrowers and usual_threads > 1:
        set_threads(usual_threads)
    borrowers = 0


locate()
pthread_atfork(NULL, NULL, give_back_in_child)
