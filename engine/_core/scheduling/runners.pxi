# Runners: the threads that run Python tasks. Their loop is in Python; this decides when they start, work and leave.
#
# At most settings.runners of them work at once. One that sits in an engine wait does not count, so the task it waits
# for always finds a thread. Runners are woken one at a time, each waking the next, because only one can have the GIL.

cdef enum:
    # Past this many waiting runners, a top-level task starts only if no task has for a while, or nothing else can run.
    MANY_WAITING = 32
    GROWTH_PAUSE = 100 * MILLISECOND


cdef inline Role assume(ThreadState* thread, Role role) noexcept nogil:
    cdef Role former = thread.role
    if former != NO_RUNNER:
        shared.runners[<int>former] -= 1
        shared.runners[<int>role] += 1
        thread.role = role
    return former


cdef Task* next_job() noexcept nogil:
    cdef Task* task = first_in(PYTHON_LANE)
    cdef int working = shared.runners[<int>WORKING]
    if not task or working >= shared.settings.runners:
        return NULL
    if (shared.runners[<int>WAITING] < MANY_WAITING or task.parent != root
            or not (working or shared.busy or shared.native_ready or shared.runners[<int>WAITING] > waiters_stuck())
            or now() > shared.job_started_at + GROWTH_PAUSE):
        return task
    return NULL


cdef void wake_runner() noexcept nogil:
    if shared.runners[<int>SEARCHING] or not next_job():
        return
    if shared.idle_runners:
        signal_first(&shared.idle_runners)
        shared.runners[<int>IDLE] -= 1
    elif not shared.forks and start_thread(runner_main):
        shared.runners_arriving += 1
    else:
        return
    shared.runners[<int>SEARCHING] += 1


cdef void* runner_main(void* _) noexcept nogil:
    cdef ThreadState* thread = this_thread()
    thread.role = SEARCHING
    shared.settings.runner_main()
    acquire(SCHEDULER)
    shared.runners[<int>thread.role] -= 1
    thread.role = NO_RUNNER
    unlock_scheduler()
    return NULL


cdef void runner_arrived() noexcept nogil:
    acquire(SCHEDULER)
    shared.runners_arriving -= 1
    release(SCHEDULER)


cdef Status wait_for_job() noexcept nogil:
    cdef ThreadState* thread = this_thread()
    cdef bint wanted = True
    acquire(SCHEDULER)
    while wanted and not shared.closed and (shared.paused or not next_job()):
        assume(thread, IDLE)
        wanted = idle_on(&shared.idle_runners, IDLE_LIFE)
        if wanted:
            thread.role = SEARCHING
    wanted = wanted and not shared.closed
    if not wanted:
        assume(thread, LEAVING)
    unlock_scheduler()
    return OK if wanted else RETIRE


cdef Task* ready_job(int64_t serial) noexcept nogil:
    cdef pair[ReadyKey, TaskPointer] entry
    if serial:
        for entry in lanes[<int>PYTHON_LANE][0]:
            if entry.second.serial == serial:
                return entry.second
    return NULL


cdef Task* take_job() noexcept nogil:
    """Start a Python task on this thread, which owes a `finish_job`."""
    cdef ThreadState* thread = this_thread()
    acquire(SCHEDULER)
    cdef Task* task = ready_job(thread.chosen)
    thread.chosen = 0
    if not shared.paused:
        task = next_job()
    if task:
        remove_ready(task)
        note(Event.START, task.serial, PYTHON_LANE, 0, 0)
        start(task)
        task.references += 1
        task.thread, task.outer, thread.task = pthread_self(), thread.task, task
        shared.open_jobs += 1
        if task.asynchronous:
            open_asynchronous.fetch_add(1, memory_order_relaxed)
        if shared.runners[<int>WAITING] >= MANY_WAITING - 1:
            shared.job_started_at = now()
        assume(thread, WORKING)
    unlock_scheduler()
    return task


cdef void close_job(Task* task, void* report) noexcept nogil:
    if report:
        record_failure(task, NULL, 0, report)
    close(task)
    end_tasks()


cdef void finish_job(void* report) noexcept nogil:
    """The function has returned or, with a report (handed over), raised."""
    cdef ThreadState* thread = this_thread()
    cdef Task* task = thread.task
    cdef Task late
    acquire(SCHEDULER)
    thread.task, task.thread = task.outer, 0
    if task.state == RUNNING:
        if report or not task.asynchronous:
            close_job(task, report)
    elif report:
        # It raised after it had answered. Its versions stand, but the error must still reach someone.
        late.serial, late.name, late.parent = task.serial, task.name, root
        record_failure(&late, NULL, 0, report)
        release_failure(late.failure)
    drop(task)
    assume(thread, WORKING if thread.task else SEARCHING)
    unlock_scheduler()


cdef Task* running_task() noexcept nogil:
    cdef Task* task = this_thread().task
    if task:
        acquire(SCHEDULER)
        task.references += 1
        release(SCHEDULER)
    return task


cdef bint answer(Task* task, void* report) noexcept nogil:
    """Close an asynchronous task, from any thread. The report is handed over. False if it was closed already."""
    acquire(SCHEDULER)
    cdef bint was_open = task.state == RUNNING
    if was_open:
        close_job(task, report)
    elif report:
        bury(report)
    unlock_scheduler()
    return was_open
