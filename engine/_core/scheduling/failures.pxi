# A failure belongs to the versions that its task wrote. Until someone has seen it, it is also listed for wait_all.

cdef enum:
    MAX_UNSEEN = 256  # later ones still fail their variables, and are counted

cdef vector[Failure*]* unseen = new vector[Failure*]()

# For tasks that are ended without having failed. Nobody is told until they read the result.
cdef Failure cancelled, lost_in_fork, out_of_memory


cdef void init_static_failure(Failure* failure, const char* message) noexcept nogil:
    failure.references.store(1)
    failure.origin = -1
    failure.name = b"the task that writes it"
    failure.message = message
    failure.seen = True


init_static_failure(&cancelled, b"it was cancelled")
init_static_failure(&out_of_memory, b"out of memory")
init_static_failure(&lost_in_fork, b"it had not finished when this process was forked, and runs only in the parent")


cdef inline Failure* retain(Failure* failure) noexcept nogil:
    failure.references.fetch_add(1, memory_order_relaxed)
    return failure


cdef void release_failure(Failure* failure) noexcept nogil:
    # Needs no lock.
    if failure and failure.references.fetch_sub(1, memory_order_acq_rel) == 1:
        if failure.report:
            bury(failure.report)
        deallocate(failure, sizeof(Failure), FAILURE)


cdef void record_failure(Task* task, const char* message, int64_t detail, void* report) noexcept nogil:
    cdef Failure* failure = <Failure*>allocate(sizeof(Failure), FAILURE)
    if not failure:
        task.failure = retain(&out_of_memory)
        shared.failures_dropped += 1
        if report:
            bury(report)
        return
    failure.references.store(1, memory_order_relaxed)
    failure.origin, failure.scope, failure.seen = task.serial, task.parent.serial, False
    failure.name, failure.message, failure.detail, failure.report = task.name, message, detail, report
    task.failure = failure
    if unseen.size() < MAX_UNSEEN:
        unseen.push_back(retain(failure))
    else:
        shared.failures_dropped += 1
        failure.scope = -1


cdef void fail(Task* task, const char* message, int64_t detail) noexcept nogil:
    acquire(SCHEDULER)
    record_failure(task, message, detail, NULL)
    release(SCHEDULER)


cdef inline void set_failure(Variable* variable, Failure* failure) noexcept nogil:
    cdef Failure* replaced = variable.failure
    variable.failure = retain(failure) if failure else NULL
    release_failure(replaced)


cdef Failure* inherited_failure(Task* task) noexcept nogil:
    cdef int i
    for i in range(task.access_count):
        if task.accesses[i].mode & INHERITS and task.accesses[i].variable.failure:
            return retain(task.accesses[i].variable.failure)
    return NULL


cdef void pass_failures_up(Task* task) noexcept nogil:
    cdef size_t i
    for i in range(unseen.size()):
        if unseen[0][i].scope == task.serial:
            unseen[0][i].scope = task.parent.serial


cdef void unlist_seen() noexcept nogil:
    cdef size_t i, kept = 0
    for i in range(unseen.size()):
        if unseen[0][i].seen:
            release_failure(unseen[0][i])
        else:
            unseen[0][kept] = unseen[0][i]
            kept += 1
    while unseen.size() > kept:
        unseen.pop_back()


cdef Failure* failure_of(Task* task, bint observe) noexcept nogil:
    acquire(SCHEDULER)
    cdef Failure* failure = retain(task.failure) if task.failure else NULL
    if observe and failure != NULL and not failure.seen:
        failure.seen = True
        if failure.scope < 0 and shared.failures_dropped:
            shared.failures_dropped -= 1
        unlist_seen()
    release(SCHEDULER)
    return failure


cdef int64_t take_unseen(vector[Failure*]& taken, Task* lender) noexcept nogil:
    """Hand over this scope's unseen failures, and return how many more there were no room for."""
    cdef size_t i
    cdef int64_t dropped = 0
    acquire(SCHEDULER)
    cdef Task* scope = current_scope(lender)
    for i in range(unseen.size()):
        if unseen[0][i].scope == scope.serial:
            unseen[0][i].seen = True
            taken.push_back(retain(unseen[0][i]))
    unlist_seen()
    if scope == root:
        dropped, shared.failures_dropped = shared.failures_dropped, 0
    release(SCHEDULER)
    return dropped


cdef void forget_unseen() noexcept nogil:
    cdef size_t i
    for i in range(unseen.size()):
        unseen[0][i].seen = True
    unlist_seen()
    shared.failures_dropped = 0
