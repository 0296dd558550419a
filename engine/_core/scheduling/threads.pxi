# Waking and starting threads. Threads start on first need and leave when long idle, so fork and exit join nothing.

cdef enum:
    IDLE_SPIN = 50 * MICROSECOND  # about one sleep and wake-up
cdef int64_t IDLE_LIFE = 5 * <int64_t>SECOND


cdef void signal(Sleeper* sleeper) noexcept nogil:
    if sleeper.word.exchange(SIGNALLED, memory_order_release) != ASLEEP:
        return
    if shared.wake_count == MAX_DEFERRED_WAKES:
        futex_wake(&sleeper.word)
    else:
        shared.wakes[shared.wake_count] = &sleeper.word
        shared.wake_count += 1


cdef inline void signal_first(Sleeper** stack) noexcept nogil:
    # The last to go idle is the likeliest to be still spinning.
    cdef Sleeper* sleeper = stack[0]
    stack[0] = sleeper.next
    signal(sleeper)


cdef bint idle_on(Sleeper** stack, int64_t duration) noexcept nogil:
    """Sleep without the lock; True if another thread signalled, having counted this one as searching."""
    cdef Sleeper sleeper
    cdef int64_t deadline = now() + duration
    sleeper.word.store(SPINNING, memory_order_relaxed)
    sleeper.next, stack[0] = stack[0], &sleeper
    unlock_scheduler()
    while not park(&sleeper.word, IDLE_SPIN, deadline):
        pass
    acquire(SCHEDULER)
    if sleeper.word.load(memory_order_relaxed) == SIGNALLED:
        return True
    while stack[0] != &sleeper:
        stack = &stack[0].next
    stack[0] = sleeper.next
    return False


cdef void unlock_scheduler() noexcept nogil:
    """Release the lock after a change that may have made work, or met a waiter's goal."""
    cdef atomic[int]* wakes[MAX_DEFERRED_WAKES]
    cdef int i, count
    if not shared.paused:
        wake_workers()
        wake_runner()
    wake_waiters()
    count, shared.wake_count = shared.wake_count, 0
    for i in range(count):
        wakes[i] = shared.wakes[i]
    release(SCHEDULER)
    for i in range(count):
        futex_wake(wakes[i])
