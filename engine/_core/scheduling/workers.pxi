# Native work: the worker loop, and splitting one large kernel over the same threads. Nothing here takes the GIL.

cdef enum:
    CHUNKS_PER_WORKER = 8
    MAX_STREAK = 32  # successors that one thread runs before it gives older ready tasks a turn


cdef struct Split:
    RangeFunction function
    void* context
    int64_t extent
    int chunks
    double chunk_cost
    atomic[int] claimed
    # The owner works from the front and helpers from the back, so each core meets the same data in the next kernel.
    atomic[int] claimed_by_helpers
    atomic[int] helpers  # a helper's release pairs with the owner's acquire, publishing its results
    const char* profiled  # as in the owner's ThreadState
    Split* next


cdef bint on_worker() noexcept nogil:
    return this_thread().is_worker


cdef void run_profiled(Task** members, int count) noexcept nogil:
    # Needs no lock.
    cdef int i
    cdef Task* leader = members[0]
    cdef ThreadState* thread = this_thread()
    cdef int64_t began = now()
    thread.profiled = leader.name if count == 1 else <const char*>b"fused"
    leader.native.run(members, count)
    thread.profiled = NULL
    for i in range(1, count):
        note(Event.MERGED, <int64_t>members[i].name, 0, members[i].serial, leader.serial)
    note(Event.RAN, <int64_t>leader.name, began, leader.serial, thread.is_worker)


cdef inline void prefetch_dependents(Task* task) noexcept nogil:
    """After a backlog their records are cold. An access lies inside its task's record, so nothing need be read yet."""
    cdef int i, line
    for i in range(task.access_count if task.cost <= INLINE_COST else 0):
        if task.accesses[i].next:
            for line in range(-<int>(sizeof(Task) // 64) - 1, 7):
                prefetch(<char*>task.accesses[i].next + 64 * line)


cdef void run_group(Task** members, int count) noexcept nogil:
    """Start, run and end the tasks, releasing the lock meanwhile."""
    cdef int i
    cdef Task* leader = members[0]
    cdef bint trivial = count == 1 and is_trivial(leader)
    note(Event.START, leader.serial, lane_of(leader), 0, 0)
    for i in range(count):
        if members[i].state == READY:
            remove_ready(members[i])
        if i:
            note(Event.FUSE, members[i].serial, leader.serial, 0, 0)
        start(members[i])
    leader.blockers = 0
    prefetch_dependents(leader)
    shared.fused += count - 1
    shared.busy += 1
    shared.trivially_busy += trivial
    unlock_scheduler()
    if tracing(Event.RAN):
        run_profiled(members, count)
    else:
        leader.native.run(members, count)
    acquire(SCHEDULER)
    shared.busy -= 1
    shared.trivially_busy -= trivial
    shared.successor = NULL
    for i in range(count):
        close(members[i])
        end_tasks()


cdef void run_ready(Task* task) noexcept nogil:
    cdef Group group
    shared.next_lane = lane_of(task) + 1
    gather(&group, task)
    run_group(group.members, group.count)


cdef inline void run_chunk(Split* job, int64_t chunk) noexcept nogil:
    job.function(job.context, job.extent * chunk // job.chunks, job.extent * (chunk + 1) // job.chunks)


cdef void split(RangeFunction function, void* context, int64_t extent, double cost) noexcept nogil:
    """Call `function` on ranges that cover [0, extent), on as many threads as are free."""
    cdef Split job
    cdef Split** place = &shared.splits
    cdef int front = 0, workers = shared.settings.workers
    job.chunks = <int>min(<double>min(extent, workers * CHUNKS_PER_WORKER), cost / <double>MIN_CHUNK_COST)
    if job.chunks < 2 or workers == 1:
        function(context, 0, extent)
        return
    if job.chunks > workers:
        job.chunks -= job.chunks % workers
    job.function, job.context, job.extent, job.chunk_cost = function, context, extent, cost / job.chunks
    job.profiled = this_thread().profiled
    job.claimed.store(0, memory_order_relaxed)
    job.claimed_by_helpers.store(0, memory_order_relaxed)
    job.helpers.store(0, memory_order_relaxed)
    acquire(SCHEDULER)
    job.next, shared.splits = shared.splits, &job
    unlock_scheduler()

    while job.claimed.fetch_add(1, memory_order_relaxed) < job.chunks:
        run_chunk(&job, front)
        front += 1

    acquire(SCHEDULER)
    while place[0] != &job:
        place = &place[0].next
    place[0] = job.next
    release(SCHEDULER)
    cdef int64_t patience = now() + MILLISECOND
    while job.helpers.load(memory_order_acquire):
        if now() < patience:
            spin_briefly()
        else:
            sleep_for(100 * MICROSECOND)


cdef inline int unclaimed(Split* job) noexcept nogil:
    return max(0, job.chunks - job.claimed.load(memory_order_relaxed))


cdef Split* open_split() noexcept nogil:
    cdef Split* job = shared.splits
    while job and not unclaimed(job):
        job = job.next
    return job


cdef void help_with(Split* job) noexcept nogil:
    job.helpers.fetch_add(1, memory_order_relaxed)
    shared.busy += 1
    unlock_scheduler()
    cdef int64_t began = now() if job.profiled else 0
    while job.claimed.fetch_add(1, memory_order_relaxed) < job.chunks:
        run_chunk(job, job.chunks - 1 - job.claimed_by_helpers.fetch_add(1, memory_order_relaxed))
    if began:
        note(Event.HELPED, <int64_t>job.profiled, began, 0, on_worker())
    job.helpers.fetch_sub(1, memory_order_release)
    acquire(SCHEDULER)
    shared.busy -= 1


cdef inline bint core_is_free() noexcept nogil:
    return shared.busy < shared.settings.workers and not shared.paused


cdef void wake_workers() noexcept nogil:
    cdef int wanted = 0 if shared.forks else ready_for_others()
    cdef Split* job = shared.splits
    while job:
        wanted += unclaimed(job)
        job = job.next
    wanted = min(wanted, shared.settings.workers - shared.busy)
    while shared.workers_searching < wanted:
        if shared.idle_workers:
            signal_first(&shared.idle_workers)
        elif shared.workers < shared.settings.workers and start_thread(worker_main):
            shared.workers += 1
        else:
            return
        shared.workers_searching += 1


cdef void linger(int64_t until) noexcept nogil:
    shared.workers_searching += 1
    unlock_scheduler()
    while now() < until:
        spin_briefly()
    acquire(SCHEDULER)
    shared.workers_searching -= 1


cdef void* worker_main(void* _) noexcept nogil:
    cdef Task* task
    cdef Split* job
    cdef int streak = 0
    cdef bint wanted = True
    this_thread().is_worker = True
    acquire(SCHEDULER)
    shared.workers_searching -= 1
    while True:
        task = next_native(streak % MAX_STREAK) if core_is_free() else NULL
        job = open_split() if core_is_free() and not task else NULL
        if task != NULL and task.fusion_key != 0 and lingers_until(task) > now():
            linger(lingers_until(task))
        elif task:
            run_ready(task)
            streak = streak % MAX_STREAK + 1
        elif job:
            help_with(job)
            streak = 0
        elif wanted:
            wanted = idle_on(&shared.idle_workers, IDLE_LIFE)
            shared.workers_searching -= wanted
            streak = 0
        else:
            shared.workers -= 1
            unlock_scheduler()
            return NULL
