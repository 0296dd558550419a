# Clock, mutex and parking on Linux futexes. Plain words of memory, so a forked child can simply reset them.

from libc.errno cimport EINTR, errno
from libc.stdint cimport int64_t
from libcpp.atomic cimport atomic, memory_order_acquire, memory_order_relaxed, memory_order_release
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, nanosleep, timespec


cdef extern from "<linux/futex.h>" nogil:
    enum:
        FUTEX_WAIT_PRIVATE
        FUTEX_WAKE_PRIVATE

cdef extern from "<sys/syscall.h>" nogil:
    enum:
        SYS_futex

cdef extern from "<unistd.h>" nogil:
    long syscall(long number, ...)

cdef extern from "<sched.h>" nogil:
    int sched_yield()

cdef extern from "<pthread.h>" nogil:
    ctypedef unsigned long pthread_t
    pthread_t pthread_self()
    int pthread_create(pthread_t*, void*, void* (*)(void*) noexcept nogil, void*)
    int pthread_detach(pthread_t)
    int pthread_atfork(void (*)() noexcept nogil, void (*)() noexcept nogil, void (*)() noexcept nogil)

cdef extern from * nogil:
    """
    #if defined(__x86_64__)
    #define engine_relax() __builtin_ia32_pause()
    #else
    #define engine_relax() __asm__ __volatile__("yield")
    #endif
    """
    void relax "engine_relax"()

cdef extern from * nogil:
    """
    // The empty statement is an effect: GCC drops calls of a function that only prefetches.
    #define ENGINE_PREFETCH(address) do { __builtin_prefetch(address); asm volatile(""); } while (0)
    """
    void prefetch "ENGINE_PREFETCH"(const void*)


cdef enum:
    MICROSECOND = 1000
    MILLISECOND = 1000000
    SECOND = 1000000000


cdef inline int64_t now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return <int64_t>time.tv_sec * SECOND + time.tv_nsec


cdef inline timespec as_timespec(int64_t duration) noexcept nogil:
    cdef timespec time
    time.tv_sec = duration // SECOND
    time.tv_nsec = duration % SECOND
    return time


cdef inline void sleep_for(int64_t duration) noexcept nogil:
    cdef timespec time = as_timespec(duration)
    nanosleep(&time, NULL)


cdef inline void spin_briefly() noexcept nogil:
    # Yielding keeps a spinner from holding up the thread it waits for when there are more threads than cores.
    cdef int _
    for _ in range(16):
        relax()
    sched_yield()


cdef inline bint start_thread(void* (*main)(void*) noexcept nogil) noexcept nogil:
    cdef pthread_t thread
    if pthread_create(&thread, NULL, main, NULL) != 0:
        return False
    pthread_detach(thread)
    return True


cdef inline void futex_wake(atomic[int]* word) noexcept nogil:
    # Harmless if the word has gone out of scope: every futex wait tolerates a spurious return.
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0)


cdef struct Mutex:
    atomic[int] held
    atomic[int] sleepers
    char padding[120]  # no two share a cache line, however an array of them is aligned


cdef inline void lock_contended(Mutex* mutex) noexcept nogil:
    cdef int _
    cdef timespec timeout = as_timespec(MILLISECOND)
    while True:
        for _ in range(200):
            if not mutex.held.load(memory_order_relaxed) and not mutex.held.exchange(True, memory_order_acquire):
                return
            relax()
        mutex.sleepers.fetch_add(1)
        syscall(SYS_futex, &mutex.held, FUTEX_WAIT_PRIVATE, 1, &timeout, NULL, 0)
        mutex.sleepers.fetch_sub(1)


cdef inline void lock(Mutex* mutex) noexcept nogil:
    if mutex.held.exchange(True, memory_order_acquire):
        lock_contended(mutex)


cdef inline void unlock(Mutex* mutex) noexcept nogil:
    # A plain store: fences here were a sixth of a small operator's time. Without one, the load may miss a thread that
    # is falling asleep at this very moment, which is why that sleep has a timeout.
    mutex.held.store(False, memory_order_release)
    if mutex.sleepers.load(memory_order_relaxed):
        futex_wake(&mutex.held)


# A parking word belongs to one thread. Its waker exchanges in SIGNALLED, and owes a futex_wake if that was ASLEEP.
cdef enum:
    SPINNING
    ASLEEP
    SIGNALLED


cdef inline bint park(atomic[int]* word, int64_t spin, int64_t deadline) noexcept nogil:
    """Return when signalled or at the deadline, or with False when a signal handler ran on this thread."""
    cdef int64_t time = now(), stop_spinning = min(time + spin, deadline)
    cdef int expected = SPINNING
    cdef timespec timeout
    while time < stop_spinning:
        if word.load(memory_order_acquire) == SIGNALLED:
            return True
        spin_briefly()
        time = now()
    word.compare_exchange_strong(expected, ASLEEP)
    while time < deadline and word.load(memory_order_acquire) != SIGNALLED:
        timeout = as_timespec(deadline - time)
        if syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, <int>ASLEEP, &timeout, NULL, 0) != 0 and errno == EINTR:
            return False
        time = now()
    return True
