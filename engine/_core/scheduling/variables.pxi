# Variables and their queues.

cdef void init_variable(Variable* variable, int64_t weight, void (*destroy)(Variable*) noexcept nogil) noexcept nogil:
    memset(<void*>variable, 0, sizeof(Variable))
    variable.references.store(1, memory_order_relaxed)
    variable.weight = weight
    variable.destroy = destroy


cdef void release_variable(Variable* variable) noexcept nogil:
    # Needs no lock. A sole owner skips the atomic write: nobody is left who could make another reference.
    if (variable.references.load(memory_order_acquire) == 1
            or variable.references.fetch_sub(1, memory_order_acq_rel) == 1):
        if variable.number:
            note(Event.DROP, variable.number, 0, 0, 0)
        release_failure(variable.failure)
        variable.destroy(variable)


cdef inline int64_t number_of(Variable* variable) noexcept nogil:
    if not variable.number:
        shared.variables_numbered += 1
        variable.number = shared.variables_numbered
    return variable.number


cdef int64_t variable_number(Variable* variable) noexcept nogil:
    acquire(SCHEDULER)
    cdef int64_t number = number_of(variable)
    release(SCHEDULER)
    return number


cdef inline Access* enclosing_access(Variable* variable, int mode, Task* scope) noexcept nogil:
    """The nearest ancestor's access that covers this one, if any does."""
    cdef int i
    if not variable.pending:
        return NULL
    while scope != root:
        for i in range(scope.access_count):
            if scope.accesses[i].variable == variable and (scope.accesses[i].mode & WRITES or not mode & WRITES):
                return &scope.accesses[i]
        scope = scope.parent
    return NULL


cdef inline Queue* queue_for(Variable* variable, int mode, Task* scope) noexcept nogil:
    cdef Access* enclosing = enclosing_access(variable, mode, scope)
    return &enclosing.inner if enclosing else &variable.queue


cdef inline bint is_free(Queue* queue, int mode) noexcept nogil:
    return not queue.last or not (queue.first_blocked or (mode | queue.last.mode) & EXCLUSIVE or mode & AFTER_READERS)


cdef inline void declare(int64_t serial, Variable* variable, int mode, Task* scope) noexcept nogil:
    # A child's write is part of the version that its ancestor's push announced.
    cdef Access* enclosing = enclosing_access(variable, mode, scope)
    if mode & WRITES and not enclosing:
        variable.version.store(variable.version.load(memory_order_relaxed) + 1, memory_order_relaxed)
    if tracing(Event.ACCESS):
        note(Event.ACCESS, serial, number_of(variable), mode, enclosing.task.serial if enclosing else 0)


cdef void enqueue(Access* access) noexcept nogil:
    cdef Queue* queue = access.queue
    if not access.variable.pending:
        shared.pending_bytes += access.variable.weight
    access.variable.pending += 1
    access.previous = queue.last
    if queue.last:
        queue.last.next = access
    queue.last = access
    if not queue.first_blocked:
        queue.first_blocked = access
        grant(queue)


cdef void dequeue(Access* access) noexcept nogil:
    cdef Queue* queue = access.queue
    note(Event.RELEASE, access.task.serial, access.variable.number, 0, 0)
    if access.previous:
        access.previous.next = access.next
    if access.next:
        access.next.previous = access.previous
    else:
        queue.last = access.previous
    if queue.first_blocked == access:
        queue.first_blocked = access.next
    access.variable.pending -= 1
    if not access.variable.pending:
        shared.pending_bytes -= access.variable.weight
    if access.next and not (access.previous or access.next.granted or access.next == queue.first_blocked):
        grant_access(access.next)
    grant(queue)


cdef inline void grant(Queue* queue) noexcept nogil:
    cdef Access* access = queue.first_blocked
    while access and not (access.previous and (access.mode | access.previous.mode) & EXCLUSIVE):
        queue.first_blocked = access.next
        if not (access.previous and access.mode & AFTER_READERS):
            grant_access(access)
        access = access.next


cdef inline void grant_access(Access* access) noexcept nogil:
    access.granted = True
    note(Event.GRANT, access.task.serial, access.variable.number, 0, 0)
    unblock(access.task)
