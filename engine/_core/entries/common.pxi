# What the entries share: tracing, and reading their arguments.

cdef extern from "Python.h":
    int PyGILState_Check() nogil
    PyObject** PySequence_Fast_ITEMS(object)

cdef object bulk_size = hooks.bulk_size
cdef object acting_for = hooks.acting_for


cdef inline void enter(const char* name, int64_t first=0, int64_t second=0) noexcept nogil:
    if tracing(Event.ENTER):
        trace.append(Event.ENTER, <int64_t>name, PyGILState_Check(), first, second)


cdef inline bint is_array(PyObject* item) noexcept:
    return is_an_array(item) and (<Array>item).variable != NULL


cdef inline Array as_array(object item):
    if not is_array(<PyObject*>item):
        raise TypeError(f"expected an array, got {type(item).__name__}")
    return <Array>item


cdef inline Handle as_handle(object item):
    if not isinstance(item, Handle) or not (<Handle>item).variable:
        raise TypeError(f"expected a Var or an array, got {type(item).__name__}")
    return <Handle>item


cdef inline object cell_of(Array array):
    """For an array on a GPU."""
    return <object>buffer_of(array).owner


cdef inline Task* task_of(object ticket) except NULL:
    return (<Ticket?>ticket).task


cdef inline int64_t number_if_tracing(Handle handle) noexcept:
    return scheduler.variable_number(handle.variable) if tracing(Event.ENTER) else 0


cdef inline Task* lender_of(PyObject** items, Py_ssize_t count) noexcept:
    """The task that a thread outside it acts for: by using an array lent to it, or by running in its context."""
    cdef Py_ssize_t i
    for i in range(count):
        if is_array(items[i]) and (<Array>items[i]).lender is not None:
            return (<Array>items[i]).lender.task
    return lender_in_context()


cdef inline Task* lender_for(Handle handle) noexcept:
    cdef PyObject* item = <PyObject*>handle
    return lender_of(&item, 1)


cdef inline Task* lender_in_context() noexcept:
    if scheduler.open_asynchronous.load(memory_order_relaxed):
        ticket = get_value(acting_for)
        if isinstance(ticket, Ticket):
            return (<Ticket>ticket).task
    return NULL


cdef inline int urgency_of(bint shared_with_host) noexcept:
    if shared_with_host:
        return WAIT_UNTIL_ENDED
    return WAIT_WHILE_BUSY if scheduler.synchronous.load(memory_order_relaxed) else 0


cdef inline object push_with_ticket(Task* task, Task* lender, int urgency):
    cdef bint ended
    cdef Ticket ticket = new_ticket(task)
    cdef Status status = scheduler.push(task, lender, &ended)
    if status != OK:
        return <int>status
    ticket.urgency = 0 if ended else urgency
    return ticket
