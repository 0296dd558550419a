# A task's life: pushed, unblocked, started, closed, ended.

cdef enum:
    INLINE_COST = 5 * MICROSECOND  # about what waking a worker costs the pusher
    WAITED_INLINE_COST = 15 * MICROSECOND  # if the pusher would only wait for it; still too little to split
    NEGLIGIBLE_BYTES = 4096  # a push that retains no more than this is limited by the task count alone


cdef Task* new_task(TaskKind kind, int accesses, size_t work) noexcept nogil:
    # Needs no lock.
    cdef size_t own = sizeof(Task) + accesses * sizeof(Access)
    cdef Task* task = <Task*>allocate(own + work, TASK)
    if task:
        memset(task, 0, own)
        task.kind, task.size, task.references = kind, own + work, 1
        task.accesses = <Access*>(task + 1)
        task.work = <char*>task + own
    return task


cdef void add_access(Task* task, Variable* variable, int mode) noexcept nogil:
    # Needs no lock. The variable is borrowed until the push returns.
    cdef Access* access = &task.accesses[task.access_count]
    access.task, access.variable, access.mode = task, variable, mode
    task.access_count += 1


cdef void dispose(Task* task) noexcept nogil:
    if task.native:
        task.native.dispose(task)
    if task.job:
        bury(task.job)
    task.native = NULL
    task.job = NULL


cdef inline void drop(Task* task) noexcept nogil:
    task.references -= 1
    if not task.references:
        dispose(task)
        release_failure(task.failure)
        deallocate(task, task.size, TASK)


cdef void release_task(Task* task) noexcept nogil:
    acquire(SCHEDULER)
    drop(task)
    release(SCHEDULER)


cdef State state_of(Task* task) noexcept nogil:
    acquire(SCHEDULER)
    cdef State state = CANCELLED if task.cancelled else task.state
    release(SCHEDULER)
    return state


cdef void merge_accesses(Task* task) noexcept nogil:
    # Two accesses of one task to one variable could block each other.
    cdef int i, count = 0
    cdef Variable* variable
    for i in range(task.access_count):
        variable = task.accesses[i].variable
        if variable.merging:
            variable.merging.mode |= task.accesses[i].mode
        else:
            task.accesses[count] = task.accesses[i]
            variable.merging = &task.accesses[count]
            count += 1
    task.access_count = count
    for i in range(count):
        task.accesses[i].variable.merging = NULL


cdef bint admit(Task* task, int64_t new_bytes) noexcept nogil:
    if task.awaited or task.parent != root:  # a child's parent may be what takes up the room
        return True
    if shared.closed:
        return this_thread().is_closer
    if (shared.pending_tasks < shared.settings.max_tasks
            and (shared.pending_bytes < shared.settings.max_bytes or new_bytes <= NEGLIGIBLE_BYTES)):
        return True
    cdef ThreadState* thread = this_thread()
    cdef bint admitted = thread.admitted
    thread.admitted = False
    return admitted


cdef inline bint may_start() noexcept nogil:
    return not (shared.forks or shared.closed)


cdef Status push(Task* task, Task* lender, bint* ended) noexcept nogil:
    """All or nothing. With `ended` NULL the caller hands over its reference; else it learns if the task is over."""
    cdef int i
    cdef Access* access
    cdef bint free = True
    cdef int64_t new_bytes = 0
    cdef Status status = OK
    acquire(SCHEDULER)
    task.parent = current_scope(lender)
    merge_accesses(task)
    for i in range(task.access_count):
        access = &task.accesses[i]
        access.queue = queue_for(access.variable, access.mode, task.parent)
        free = free and is_free(access.queue, access.mode)
        if not access.variable.pending:
            new_bytes += access.variable.weight
    cdef bint at_once = (free and task.kind == NATIVE and task.cost <= (WAITED_INLINE_COST if ended else INLINE_COST)
                         and may_start())

    if not (at_once or admit(task, new_bytes)):
        status = FULL
    elif not free and task.parent != root and push_closes_cycle(task):
        status = DEADLOCK
    else:
        link(task)
        if at_once:
            task.failure = inherited_failure(task)
        if at_once and not task.failure:
            run_group(&task, 1)
        else:
            unblock(task)
            end_tasks()
    if ended:
        ended[0] = task.state == ENDED
    else:
        drop(task)
    unlock_scheduler()
    return status


cdef void link(Task* task) noexcept nogil:
    """Make the task pending. It keeps one blocker of its own, so that it cannot become ready half linked."""
    cdef int i
    cdef Task* parent = task.parent
    cdef Access* access
    shared.pushed += 1
    shared.pending_tasks += 1
    task.serial, task.depth, task.blockers = shared.pushed, parent.depth + 1, task.access_count + 1
    task.references += 1
    if task.kind != PYTHON:
        task.priority = parent.priority
    if task.fusion_key:
        task.pushed_at = shared.fusable_pushed_at = now()
    task.previous_sibling = parent.last_child
    if parent.last_child:
        parent.last_child.next_sibling = task
    else:
        parent.first_child = task
    parent.last_child = task
    note(Event.PUSH, task.serial, parent.serial, task.kind, task.priority)
    for i in range(task.access_count):
        access = &task.accesses[i]
        access.variable.references.fetch_add(1, memory_order_relaxed)
        number_of(access.variable)
        declare(task.serial, access.variable, access.mode, parent)
        enqueue(access)
    note(Event.PENDING, shared.pending_tasks, shared.pending_bytes, 0, 0)


cdef void push_follower(Task* task, Task* leader) noexcept nogil:
    """Push a top-level task that starts when `leader` has ended, handing over the caller's reference."""
    acquire(SCHEDULER)
    task.parent = root
    link(task)
    if leader.state == ENDED:
        unblock(task)
    else:
        task.awaiting, task.next_follower, leader.first_follower = leader, leader.first_follower, task
    drop(task)
    unlock_scheduler()


cdef inline void unblock(Task* task) noexcept nogil:
    task.blockers -= 1
    if task.blockers or task.state != BLOCKED:  # a member of a fused group is RUNNING before it is unblocked
        return
    if not task.failure:
        task.failure = inherited_failure(task)
    if task.failure or task.kind == MARKER:
        close(task)
    else:
        add_ready(task)


cdef void start(Task* task) noexcept nogil:
    # Clearing now, not at the end, lets the failures of its children stand.
    cdef int i
    task.state = RUNNING
    for i in range(task.access_count):
        if task.accesses[i].mode & CLEARS and task.accesses[i].variable.failure:
            set_failure(task.accesses[i].variable, NULL)


cdef void close(Task* task) noexcept nogil:
    """The task's own work is over. The caller owes a call of `end_tasks`."""
    if task.kind == PYTHON and task.state == RUNNING:
        shared.open_jobs -= 1
        if task.asynchronous:
            open_asynchronous.fetch_sub(1, memory_order_relaxed)
    task.state = CLOSED
    note(Event.CLOSE, task.serial, 0, 0, 0)
    end_if_childless(task)


cdef inline void end_if_childless(Task* task) noexcept nogil:
    if task.state == CLOSED and not task.first_child:
        task.next_ending, shared.first_ending = shared.first_ending, task


cdef void end_tasks() noexcept nogil:
    # A list, not recursion: one failure may skip a chain of any length.
    cdef Task* task
    while shared.first_ending:
        task = shared.first_ending
        shared.first_ending = task.next_ending
        end(task)


cdef void end(Task* task) noexcept nogil:
    cdef int i
    cdef Access* access
    cdef Task* parent = task.parent
    cdef Task* follower = task.first_follower
    for i in range(task.access_count):
        if task.failure and task.accesses[i].mode & WRITES:
            set_failure(task.accesses[i].variable, task.failure)
    for i in range(task.access_count):
        access = &task.accesses[i]
        dequeue(access)
        release_variable(access.variable)
    while follower:
        follower.awaiting = NULL
        unblock(follower)
        follower = follower.next_follower
    if task.kind == PYTHON:
        pass_failures_up(task)

    if task.previous_sibling:
        task.previous_sibling.next_sibling = task.next_sibling
    else:
        parent.first_child = task.next_sibling
    if task.next_sibling:
        task.next_sibling.previous_sibling = task.previous_sibling
    else:
        parent.last_child = task.previous_sibling
    task.state = ENDED
    shared.pending_tasks -= 1
    shared.ended += task.kind != MARKER
    note(Event.END, task.serial, task.failure.origin if task.failure else 0, 0, 0)
    note(Event.PENDING, shared.pending_tasks, shared.pending_bytes, 0, 0)
    end_if_childless(parent)
    dispose(task)
    drop(task)


cdef void doom(Task* task, Failure* failure) noexcept nogil:
    """Fail a task that no thread is running. It keeps its place, so the tasks around it stay ordered."""
    if task.state == READY:
        remove_ready(task)
    if not task.failure:
        task.failure = retain(failure)
    if task.blockers:
        task.state = BLOCKED
    else:
        close(task)


cdef bint cancel(Task* task) noexcept nogil:
    acquire(SCHEDULER)
    cdef bint unstarted = task.state == BLOCKED or task.state == READY
    if unstarted and task.kind == MARKER:
        close(task)  # it orders nothing, so it can leave its queue at once
    elif unstarted:
        task.cancelled = True
        doom(task, &cancelled)
    end_tasks()
    unlock_scheduler()
    return unstarted


cdef bint enter_if_free(Request* requests, int count, Task* lender) noexcept nogil:
    """Begin work too brief to be worth a task record. On True the lock is held, in place of grants, until `leave`."""
    cdef int i
    cdef Variable* variable
    acquire(SCHEDULER)
    cdef Task* scope = current_scope(lender)
    for i in range(count):
        variable = requests[i].variable
        if variable.failure or not is_free(queue_for(variable, requests[i].mode, scope), requests[i].mode):
            release(SCHEDULER)
            return False
    note(Event.INLINE, scope.serial, count, 0, 0)
    for i in range(count):
        declare(0, requests[i].variable, requests[i].mode, scope)
    return True


cdef void leave() noexcept nogil:
    release(SCHEDULER)
