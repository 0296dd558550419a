# The scheduler's state: what SCHEDULER guards, and what each thread keeps for itself.

# What a runner, a thread for Python tasks, is doing.
cdef enum Role:
    NO_RUNNER
    SEARCHING  # awake, and will ask for a job next
    WORKING
    WAITING  # inside an engine wait
    IDLE
    LEAVING
    ROLES


cdef struct Sleeper:
    atomic[int] word
    Sleeper* next


cdef enum:
    MAX_DEFERRED_WAKES = 8
    MAX_CYCLE = 32

cdef struct Split
cdef struct Waiter


cdef struct Shared:
    Settings settings
    Task root
    int64_t pushed  # the last serial
    int64_t ended
    int64_t fused
    int64_t variables_numbered
    int64_t pending_tasks
    int64_t pending_bytes
    int64_t failures_dropped
    int64_t search  # stamps what a graph search has visited
    Task* first_ending  # tasks that need nothing more than `end_tasks`
    Task* successor  # the native task that the last release made ready, if it still is
    int native_ready
    int trivial_ready  # of those
    int next_lane
    int64_t fusable_pushed_at

    int busy  # threads running native work, whether workers, waiters or pushers
    int trivially_busy  # of those
    int workers
    int workers_searching
    Sleeper* idle_workers
    Split* splits
    int runners[<int>ROLES]
    int runners_arriving  # started, and perhaps holding a lock of the interpreter's that a forked child would need
    int open_jobs  # Python tasks that may push children
    int64_t job_started_at
    Sleeper* idle_runners
    Waiter* waiters
    atomic[int]* wakes[MAX_DEFERRED_WAKES]  # futex calls put off until the lock is free
    int wake_count

    bint paused  # no thread is woken: waiters run tasks themselves, in a seeded order
    unsigned long long seed
    bint closed
    int forks  # fork() calls in progress
    int64_t fork_epoch


cdef struct ThreadState:
    Task* task  # owned: the Python task whose function this thread is in
    int64_t chosen  # the serial of the Python task that `step` picked
    Role role
    bint admitted  # its next push ignores the limits
    bint is_closer
    bint is_worker
    const char* profiled  # the name of the native task that it runs, if the trace wants its span
    int cycle_length
    int64_t cycle[MAX_CYCLE]


cdef extern from * nogil:
    """
    template <typename T> static inline T* engine_per_thread() { static thread_local T value; return &value; }
    """
    T* per_thread "engine_per_thread"[T]()

cdef Shared shared
cdef Task* root = &shared.root


cdef inline ThreadState* this_thread() noexcept nogil:
    return per_thread[ThreadState]()


cdef void configure(Settings chosen) noexcept nogil:
    acquire(SCHEDULER)
    shared.settings = chosen
    synchronous.store(chosen.synchronous)
    release(SCHEDULER)


cdef inline bint descends_from(Task* task, Task* ancestor) noexcept nogil:
    while task and task != ancestor:
        task = task.parent
    return task != NULL


cdef inline Task* current_scope(Task* lender) noexcept nogil:
    """The task whose children this thread's pushes are."""
    if not shared.open_jobs:
        return root
    cdef Task* task = this_thread().task
    if not (lender and lender.state == RUNNING):
        return task if task and task.state == RUNNING else root
    if not (task and task.state == RUNNING):
        return lender
    # One task may finish another, asynchronous one. That one's descendants merely inherit its context.
    return lender if lender.asynchronous and not descends_from(task, lender) else task
