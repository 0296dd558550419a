# Python tasks, tickets and waits.

cdef inline void* hand_over(object reference) noexcept:
    if reference is None:
        return NULL
    Py_INCREF(reference)
    return <void*>reference


cdef Task* new_job(object job, int accesses, int priority) noexcept:
    cdef Task* task = scheduler.new_task(PYTHON, accesses, 0)
    if task:
        task.job, task.name, task.priority = hand_over(job), b"task", priority
    return task


cdef object push_awaited_job(object job, Request request, Task* lender, object result):
    cdef Task* task = new_job(job, 1, 0)
    if task:
        task.awaited = True
        scheduler.add_access(task, request.variable, request.mode)
    ticket = push_with_ticket(task, lender, WAIT_UNTIL_ENDED)
    if isinstance(ticket, Ticket):
        (<Ticket>ticket).result = result
    return ticket


cdef inline int write_mode(Handle handle, int flags) noexcept:
    if isinstance(handle, Var):
        return OVERWRITE
    if flags & OVERWRITES:
        return OVERWRITE if (<Array>handle)._spec.nbytes == handle.variable.weight else UPDATE
    # What the function then does to the array decides whether a failure is inherited or cleared.
    return EXCLUSIVE | WRITES


cdef object push(object job, object reads, object writes, int priority, int flags):
    cdef tuple items = <tuple?>reads + <tuple?>writes
    cdef Py_ssize_t i, read_count = len(<tuple>reads)
    cdef Handle handle
    cdef bint shared_with_host = False
    enter(b"push", read_count, flags)
    for item in items:
        handle = as_handle(item)
        trace.note(Event.ARGUMENT, number_if_tracing(handle), 0, 0, 0)
        if isinstance(handle, Array):
            shared_with_host |= buffer_of(<Array>handle).shared_with_host.load(memory_order_relaxed)
    cdef Task* lender = lender_of(PySequence_Fast_ITEMS(items), len(items))
    cdef Task* task = new_job(job, len(items), priority)
    if task:
        task.asynchronous = flags & ASYNCHRONOUS
        for i in range(len(items)):
            handle = <Handle>items[i]
            scheduler.add_access(task, handle.variable, READ if i < read_count else write_mode(handle, flags))
    drop_buried()
    return push_with_ticket(task, lender, urgency_of(shared_with_host and not flags & ASYNCHRONOUS))


cdef object follow(object ticket, object job):
    enter(b"follow", task_of(ticket).serial)
    cdef Task* task = new_job(job, 0, 0x7FFFFFFF)
    if not task:
        raise MemoryError("out of memory for a task")
    scheduler.push_follower(task, task_of(ticket))


cdef object mark(object handle, int readers_too):
    enter(b"mark", number_if_tracing(as_handle(handle)), readers_too)
    cdef Task* lender = lender_for(<Handle>handle)
    cdef int mode = INHERITS | (scheduler.AFTER_READERS if readers_too else 0)
    cdef Request request = Request((<Handle>handle).variable, mode)
    if isinstance(handle, Array) and (<Array>handle)._spec.kind.gpu is not None:
        job = (<Array>handle)._spec.kind.gpu.job_to_wait(cell_of(<Array>handle), <bint>readers_too)
        return push_awaited_job(job, request, lender, None)
    if scheduler.enter_if_free(&request, 1, lender):
        scheduler.leave()
        return None
    cdef Task* task = scheduler.new_task(MARKER, 1, 0)
    if task:
        task.name, task.awaited = b"wait", True
        scheduler.add_access(task, request.variable, request.mode)
    return push_with_ticket(task, lender, WAIT_UNTIL_ENDED)


cdef object cancel(object ticket):
    enter(b"cancel", task_of(ticket).serial)
    cancelled = scheduler.cancel(task_of(ticket))
    drop_buried()
    return cancelled


cdef object state(object ticket):
    enter(b"state", task_of(ticket).serial)
    return <int>scheduler.state_of(task_of(ticket))


cdef tuple consume_failure(Failure* found):
    try:
        message = found.message.decode().replace("{}", str(found.detail)) if found.message else None
        return found.origin, found.name.decode(), message, <object>found.report if found.report else None
    finally:
        scheduler.release_failure(found)


cdef object failure(object ticket, int observe):
    enter(b"failure", task_of(ticket).serial, observe)
    cdef Failure* found = scheduler.failure_of(task_of(ticket), observe)
    return consume_failure(found) if found else None


cdef object take_failures():
    cdef vector[Failure*] taken
    cdef size_t i
    enter(b"take_failures")
    dropped = scheduler.take_unseen(taken, lender_in_context())
    failures = [consume_failure(taken[i]) for i in range(taken.size())]
    drop_buried()
    return failures, dropped


cdef object last_cycle():
    cdef vector[int64_t] serials
    enter(b"last_cycle")
    scheduler.last_cycle(serials)
    return serials


cdef object take_job():
    enter(b"take_job")
    cdef Task* task = scheduler.take_job()
    return <object>task.job if task else None


cdef object finish_job(object report):
    enter(b"finish_job", report is not None)
    scheduler.finish_job(hand_over(report))
    drop_buried()


cdef object running_ticket():
    enter(b"running_ticket")
    cdef Task* task = scheduler.running_task()
    return new_ticket(task) if task else None


cdef object answer(object ticket, object report):
    enter(b"answer", task_of(ticket).serial, report is not None)
    was_open = scheduler.answer(task_of(ticket), hand_over(report))
    drop_buried()
    return was_open


cdef inline int64_t nanoseconds(double seconds) noexcept nogil:
    return <int64_t>(min(max(seconds, 0.0), 1e6) * 1e9)


cdef inline Task* task_or_null(PyObject* ticket) noexcept nogil:
    return (<Ticket>ticket).task if ticket != <PyObject*>None else NULL


cdef Blocking wait_for_job() noexcept nogil:
    enter(b"wait_for_job")
    return scheduler.wait_for_job()


cdef Blocking wait_for_task(PyObject* ticket, PyObject* lender, int or_quiet, double seconds) noexcept nogil:
    enter(b"wait_for_task", (<Ticket>ticket).task.serial, or_quiet)
    return scheduler.wait_for_task((<Ticket>ticket).task, task_or_null(lender), or_quiet, nanoseconds(seconds))


cdef Blocking wait_for_scope(long horizon, PyObject* lender, int or_quiet, double seconds) noexcept nogil:
    enter(b"wait_for_scope", horizon, or_quiet)
    return scheduler.wait_for_scope(horizon, task_or_null(lender), or_quiet, nanoseconds(seconds))


cdef Blocking wait_for_room(double seconds) noexcept nogil:
    enter(b"wait_for_room")
    return scheduler.wait_for_room(nanoseconds(seconds))


cdef Blocking wait_before_fork(long horizon, double seconds) noexcept nogil:
    enter(b"wait_before_fork", horizon)
    return scheduler.wait_before_fork(horizon, nanoseconds(seconds))


cdef Blocking wait_for_threads(int in_tasks_too, double seconds) noexcept nogil:
    enter(b"wait_for_threads", in_tasks_too)
    return scheduler.wait_for_threads(in_tasks_too, nanoseconds(seconds))
