# Blocking waits. Each is one bounded slice that leaves nothing behind, so the caller can return to Python between
# slices to run signal handlers, and can give up at any point.

cdef enum:
    HELP_COST = 2 * MILLISECOND  # the longest task that a waiter runs itself, as it cannot be interrupted meanwhile


cdef enum Goal:
    TASK_ENDED
    SCOPE_DRAINED
    ROOM
    IDLE_THREADS_GONE  # and no native work is running
    THREADS_GONE


cdef struct Waiter:
    Goal goal
    Task* task
    int64_t horizon
    bint or_quiet
    bint is_runner
    Sleeper sleeper
    Waiter* next


cdef bint goal_met(Waiter* waiter) noexcept nogil:
    if waiter.goal == TASK_ENDED:
        return waiter.task.state == ENDED
    if waiter.goal == SCOPE_DRAINED:
        return not waiter.task.first_child or waiter.task.first_child.serial > waiter.horizon
    if waiter.goal == ROOM:
        # Well under the limits, so that the pusher is not woken for every task.
        return (not shared.closed and 4 * shared.pending_tasks <= 3 * shared.settings.max_tasks
                and 4 * shared.pending_bytes <= 3 * shared.settings.max_bytes)
    cdef int in_tasks = shared.runners[<int>WORKING] + shared.runners[<int>WAITING]
    return not shared.busy and runner_count() == (in_tasks if waiter.goal == IDLE_THREADS_GONE else 0)


cdef inline int runner_count() noexcept nogil:
    cdef int role, count = 0
    for role in range(<int>ROLES):
        count += shared.runners[role]
    return count


cdef int waiters_stuck() noexcept nogil:
    """How many waiting runners have no reason to wake."""
    cdef int count = 0
    cdef Waiter* waiter = shared.waiters
    while waiter:
        count += waiter.is_runner and not goal_met(waiter)
        waiter = waiter.next
    return count


cdef inline Status outcome(Waiter* waiter) noexcept nogil:
    if goal_met(waiter):
        return OK
    if waiter.or_quiet and is_quiet() and shared.runners[<int>WAITING] <= waiters_stuck():
        return QUIET
    return AGAIN


cdef inline void wake_waiters() noexcept nogil:
    cdef Waiter* waiter = shared.waiters
    while waiter:
        if outcome(waiter) != AGAIN:
            signal(&waiter.sleeper)
        waiter = waiter.next


cdef Status run_any() noexcept nogil:
    cdef Task* task = any_ready()
    if not task:
        return QUIET
    if task.kind == PYTHON:
        this_thread().chosen = task.serial
        return RUN_JOB
    run_ready(task)
    return OK


cdef Status step() noexcept nogil:
    acquire(SCHEDULER)
    cdef Status status = run_any()
    unlock_scheduler()
    return status


cdef bint help_out() noexcept nogil:
    if not core_is_free():
        return False
    cdef Task* task = next_native(True)
    cdef Split* job = open_split()
    if task and task.cost <= HELP_COST:
        run_ready(task)
    elif job and job.chunk_cost * unclaimed(job) <= HELP_COST:
        help_with(job)
    else:
        return False
    return True


cdef Status wait(Waiter* waiter, int64_t timeout) noexcept nogil:
    """Called with the lock, and returns with it."""
    cdef ThreadState* thread = this_thread()
    cdef Waiter** place = &shared.waiters
    cdef int64_t deadline = now() + timeout, spin
    cdef bint undisturbed = True, may_step = thread.is_closer if shared.closed else shared.paused
    cdef Status status
    cdef Role role = thread.role
    shared.fusable_pushed_at = 0  # whoever waits has finished the expression
    waiter.is_runner = role != NO_RUNNER
    waiter.sleeper.word.store(SPINNING, memory_order_relaxed)
    waiter.next, shared.waiters = shared.waiters, waiter
    while True:
        status = outcome(waiter)
        if status != AGAIN or not undisturbed:
            break
        if may_step and waiter.goal < IDLE_THREADS_GONE:
            status = run_any()
            if status == RUN_JOB:
                break
            if status == OK:
                continue
        if not (timeout and help_out()):
            # A runner gives up its place only now: work that it can do itself needs no other thread.
            assume(thread, WAITING)
            waiter.sleeper.word.store(SPINNING, memory_order_relaxed)
            spin = IDLE_SPIN if core_is_free() else 0
            unlock_scheduler()
            undisturbed = park(&waiter.sleeper.word, spin, deadline)
            acquire(SCHEDULER)
            status = outcome(waiter)
            assume(thread, role)
            if status != AGAIN:
                break
        undisturbed = undisturbed and now() < deadline
    while place[0] != waiter:
        place = &place[0].next
    place[0] = waiter.next
    return status


cdef inline void aim(Waiter* waiter, Goal goal, Task* task, int64_t horizon, bint or_quiet) noexcept nogil:
    waiter.goal, waiter.task, waiter.horizon, waiter.or_quiet = goal, task, horizon, or_quiet


cdef Status wait_for_task(Task* task, Task* lender, bint or_quiet, int64_t timeout) noexcept nogil:
    cdef Waiter waiter
    cdef Status status = DEADLOCK
    aim(&waiter, TASK_ENDED, task, 0, or_quiet)
    acquire(SCHEDULER)
    cdef Task* waiting = current_scope(lender)
    if waiting == root or task.state == ENDED:
        status = wait(&waiter, timeout)
    elif not wait_closes_cycle(waiting, task):
        waiting.awaiting = task
        status = wait(&waiter, timeout)
        waiting.awaiting = NULL
    unlock_scheduler()
    return status


cdef Status wait_for_scope(int64_t horizon, Task* lender, bint or_quiet, int64_t timeout) noexcept nogil:
    """Wait for this scope's tasks up to serial `horizon`. Later ones, from other threads, cannot prolong it."""
    cdef Waiter waiter
    acquire(SCHEDULER)
    cdef Task* scope = current_scope(lender)
    cdef Task* own = this_thread().task
    if scope == root and own and own.state == CLOSED:
        scope = own  # it has answered early, and the top level would include itself
    aim(&waiter, SCOPE_DRAINED, scope, horizon, or_quiet)
    cdef Status status = wait(&waiter, timeout)
    unlock_scheduler()
    return status


cdef Status wait_for_room(int64_t timeout) noexcept nogil:
    # A quiet engine admits the push too: the pusher may be the one who owes an answer.
    cdef Waiter waiter
    acquire(SCHEDULER)
    aim(&waiter, ROOM, NULL, 0, not shared.closed)
    cdef Status status = wait(&waiter, timeout)
    if status == OK or status == QUIET:
        this_thread().admitted = True
        status = OK
    unlock_scheduler()
    return status


cdef Status wait_for_threads(bint in_tasks_too, int64_t timeout) noexcept nogil:
    cdef Waiter waiter
    aim(&waiter, THREADS_GONE if in_tasks_too else IDLE_THREADS_GONE, NULL, 0, False)
    acquire(SCHEDULER)
    cdef Status status = wait(&waiter, timeout)
    unlock_scheduler()
    return status
