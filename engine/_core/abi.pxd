# The C ABI: all that a frontend may call. The Cython frontend cimports this file; the ctypes one reads the same
# declarations from the table that Cython exports for it.
#
# An entry that returns `Blocking` may sleep. It is called with the GIL released, borrows its arguments, and gives up
# after `seconds` or at a signal. Every other entry is called with the GIL held, never waits for a task, borrows its
# arguments and returns a new reference. An `int` in place of a result is a Status; then the call had no effect.

from cpython.object cimport PyObject

ctypedef int Blocking  # a Status

# Operators. The result, a Status, or a Ticket holding the result if the caller must wait first.
cdef object invoke(object operator, object inputs, object out)  # a lone input needs no tuple
cdef object invoke_pair(object operator, object left, object right, object out)
cdef object register_plan(object operator, object inputs, object out, object plan)

# Arrays.
cdef object new_array(object spec)
cdef object view(object array, object spec, long offset)
cdef object view_rows(object array, object key)  # array[i] or array[i:j]; None, and no trace, unless that is whole rows
cdef object become(object blank, object array)  # turns an array that was made from None into a view of another
cdef object lend(object array, object ticket)
cdef object adopt(object spec, object memory, int shared_with_host)  # over a contiguous ndarray, which it keeps alive
cdef object copy_in(object spec, object memory)  # None unless the ndarray is small and has the spec's very layout
cdef object copy_out(object array)  # an ndarray, a Status, or a Ticket holding the ndarray
cdef object expose(object array, int shared_with_host)  # an ndarray over the same memory, ordered against nothing
cdef object locate(object array, int shared_with_host)  # the cell and the offset of an array on a GPU

# Tasks.
cdef object push(object job, object reads, object writes, int priority, int flags)  # a Ticket or a Status
cdef object follow(object ticket, object job)
cdef object mark(object handle, int readers_too)  # None if it is free, a Ticket that ends when it is, or a Status
cdef object cancel(object ticket)
cdef object state(object ticket)
cdef object failure(object ticket, int observe)  # (origin, name, message, report) or None; observing marks it seen
cdef object take_failures()  # (unseen failures of this scope, how many more were not kept)
cdef object last_cycle()

# Running Python tasks.
cdef object take_job()
cdef object finish_job(object report)
cdef object running_ticket()
cdef object answer(object ticket, object report)

cdef Blocking wait_for_job() noexcept nogil
cdef Blocking wait_for_task(PyObject* ticket, PyObject* lender, int or_quiet, double seconds) noexcept nogil
cdef Blocking wait_for_scope(long horizon, PyObject* lender, int or_quiet, double seconds) noexcept nogil
cdef Blocking wait_for_room(double seconds) noexcept nogil
cdef Blocking wait_before_fork(long horizon, double seconds) noexcept nogil
cdef Blocking wait_for_threads(int in_tasks_too, double seconds) noexcept nogil
cdef Blocking release_cached_memory() noexcept nogil

# The engine as a whole.
cdef object configure(object settings, object serve)
cdef object make_synchronous()
cdef object shut_down()
cdef object horizon()  # the last serial given out
cdef object stats()
cdef object describe()

# Conformance testing.
cdef object pause(int on, long seed)
cdef Blocking step() noexcept nogil
cdef object start_trace(long capacity)
cdef object annotate(long label)  # does nothing but appear in the trace
cdef object stop_trace()

# Profiling, from the same trace.
cdef object select_events(long events, long capacity)  # a bit for each Event
cdef object note(long a, long b, long c)
cdef object take_records(long least)  # None if there are fewer


# Flags of `push`.
cpdef enum PushFlag:
    ASYNCHRONOUS = 1
    OVERWRITES = 2  # the function fills every array in `writes` that is not in `reads`
