"""A journal of the ABI calls that one thread makes during one function call, for `repeats` to learn from."""

from threading import local

cdef object this_thread = local()


cdef list journal():
    return getattr(this_thread, "journal", None)


cdef object watched(list calls, function, PyObject** arguments, size_t count, PyObject* names):
    """Call the function, and append (entry, arguments, result) to `calls` for each ABI call that it makes.

    If any call follows an operator's, or there are too many, all that is left is one OTHER.
    """
    this_thread.journal = calls
    watchers.fetch_add(1, memory_order_relaxed)
    try:
        return PyObject_Vectorcall(function, arguments, count, names)
    finally:
        watchers.fetch_sub(1, memory_order_relaxed)
        this_thread.journal = None


cdef object noted(Entry entry, tuple arguments, result):
    cdef list calls = journal()
    if calls is None:
        return result
    if entry == OTHER or len(calls) == MAX_STEPS or (calls and calls[len(calls) - 1][0] in (INVOKE, OTHER)):
        calls[:] = [(OTHER, (), None)]  # and the arrays live no longer than they would unwatched
    else:
        calls.append((entry, arguments, result))
    return result


def afresh(function, argument):
    """`function(argument)`, for an operator's input that differs each time. A repeated call asks for it again."""
    result = function(argument)
    return noted(AFRESH, (function, argument), result) if anyone_watches() else result
