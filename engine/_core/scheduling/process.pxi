# Fork, pause and exit.

cdef int64_t FORK_PATIENCE = 2 * <int64_t>SECOND
cdef int64_t FORKING = 1LL << 62  # an `excused` stamp that every search accepts


cdef bint drained_for_fork(Task* scope, int64_t horizon, int64_t epoch) noexcept nogil:
    """Whether each task up to the horizon has ended, or cannot before some forking task does."""
    cdef Search search
    cdef Task* task = scope.first_child
    while task and task.serial <= horizon:
        if task.excused < epoch:
            search = begin_search(NULL)
            reach(&search, task, NULL)
            if not run_search(&search, epoch):
                return False
            task.excused = epoch
        task = task.next_sibling
    return True


cdef Status wait_before_fork(int64_t horizon, int64_t timeout) noexcept nogil:
    cdef Waiter waiter
    cdef Status status = AGAIN
    cdef int64_t epoch, deadline = now() + timeout
    cdef Task* scope
    acquire(SCHEDULER)
    cdef Task* forking = current_scope(NULL)
    aim(&waiter, SCOPE_DRAINED, root, horizon, False)
    if forking == root:
        status = wait(&waiter, timeout)
    else:
        # No event says that only dependents are left, so this rare case polls.
        shared.fork_epoch += 1
        epoch, forking.excused = shared.fork_epoch, FORKING
        while status == AGAIN and now() < deadline:
            scope = forking
            while scope and drained_for_fork(scope, horizon, epoch):
                scope = scope.parent
            status = wait(&waiter, MILLISECOND) if scope else OK
        forking.excused = 0
    unlock_scheduler()
    return status


cdef void before_fork() noexcept nogil:
    # Runs for every fork(), perhaps with the GIL held. Native tasks need no GIL, so they can be waited for.
    cdef int64_t deadline = now() + FORK_PATIENCE
    acquire(SCHEDULER)
    shared.forks += 1
    while (shared.busy or shared.runners_arriving) and now() < deadline:
        release(SCHEDULER)
        sleep_for(20 * MICROSECOND)
        acquire(SCHEDULER)
    release(SCHEDULER)
    acquire_all()


cdef void after_fork_in_parent() noexcept nogil:
    shared.forks -= 1
    release_all()
    acquire(SCHEDULER)
    unlock_scheduler()


cdef Task* next_in_tree(Task* task) noexcept nogil:
    if task.first_child:
        return task.first_child
    while task and not task.next_sibling:
        task = task.parent
    return task.next_sibling if task else NULL


cdef void after_fork_in_child() noexcept nogil:
    # Only this thread came along. Native tasks that had not started resume on first use. Python tasks never run
    # here, since their effects would happen twice; the forking task carries on, being this very thread.
    cdef ThreadState* thread = this_thread()
    cdef Task* task = root.first_child
    forget_sleepers()
    release_all()
    acquire(SCHEDULER)
    shared.forks = shared.busy = shared.workers = shared.workers_searching = shared.wake_count = 0
    shared.runners_arriving = shared.trivially_busy = 0
    shared.idle_workers = shared.idle_runners = NULL
    shared.splits = NULL
    shared.waiters = NULL
    memset(shared.runners, 0, sizeof(shared.runners))
    shared.runners[<int>thread.role] = thread.role != NO_RUNNER
    assume_janitor(True)
    forget_unseen()
    while task:
        if task.state < CLOSED and task.thread != pthread_self() and (task.kind == PYTHON or task.state == RUNNING):
            task.grouped, task.thread = False, 0
            if task.state == RUNNING:
                task.awaiting = NULL
            doom(task, &lost_in_fork)
        task = next_in_tree(task)
    end_tasks()
    assume_janitor(False)
    release(SCHEDULER)


pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child)


cdef void pause(bint on, unsigned long long seed) noexcept nogil:
    acquire(SCHEDULER)
    shared.paused, shared.seed = on, seed
    unlock_scheduler()


cdef void shut_down() noexcept nogil:
    """From now on nothing starts unless this thread runs it, and other threads' pushes find no room."""
    acquire(SCHEDULER)
    shared.closed = shared.paused = this_thread().is_closer = True
    synchronous.store(True)
    while shared.idle_runners:
        signal_first(&shared.idle_runners)
        shared.runners[<int>IDLE] -= 1
        shared.runners[<int>SEARCHING] += 1
    unlock_scheduler()
