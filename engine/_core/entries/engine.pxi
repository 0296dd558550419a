# Settings, statistics and the test mode.

cdef extern from "Python.h" nogil:
    ctypedef struct PyInterpreterState
    ctypedef struct PyThreadState
    int PY_VERSION_HEX
    PyInterpreterState* PyInterpreterState_Main()
    PyThreadState* PyThreadState_New(PyInterpreterState*)
    void PyEval_RestoreThread(PyThreadState*)
    void PyThreadState_Clear(PyThreadState*)
    void PyThreadState_DeleteCurrent()

cdef object serve_jobs = None


cdef void runner_main() noexcept nogil:
    # Making a thread state takes a lock without the GIL. Python 3.11 needs that lock in a forked child before it renews
    # it, so a fork must wait. Later versions do not, and may themselves hold the lock while they fork.
    cdef bint fork_must_wait = PY_VERSION_HEX < 0x030C0000
    if not fork_must_wait:
        scheduler.runner_arrived()
    cdef PyThreadState* thread_state = PyThreadState_New(PyInterpreterState_Main())
    if fork_must_wait:
        scheduler.runner_arrived()
    if thread_state:
        PyEval_RestoreThread(thread_state)
        with gil:
            serve_or_report()
        PyThreadState_Clear(thread_state)
        PyThreadState_DeleteCurrent()


cdef void serve_or_report() noexcept:
    serve_jobs()


cdef object configure(object settings, object serve):
    global serve_jobs
    enter(b"configure")
    serve_jobs = serve
    storage.limit_cache(settings.cache_bytes)
    scheduler.configure(scheduler.Settings(
        settings.engine_type == "ThreadedEnginePerDevice", settings.engine_type == "NaiveEngine",
        settings.workers, settings.runners, settings.pending_tasks, settings.pending_bytes, runner_main,
    ))


cdef object make_synchronous():
    enter(b"make_synchronous")
    scheduler.synchronous.store(True)


cdef object shut_down():
    enter(b"shut_down")
    scheduler.shut_down()


cdef Blocking release_cached_memory() noexcept nogil:
    enter(b"release_cached_memory")
    storage.release_cache()
    return OK


cdef object horizon():
    enter(b"horizon")
    return scheduler.counts().pushed


cdef object stats():
    enter(b"stats")
    drop_buried()
    handles.release_spare_buffers()
    cdef scheduler.Counts counts = scheduler.counts()
    cdef storage.Usage usage = storage.usage()
    return {
        "pending_tasks": counts.pending_tasks,
        "pending_bytes": counts.pending_bytes,
        "finished_tasks": counts.ended,
        "fused_tasks": counts.fused,
        "live_tasks": usage.live[<int>storage.TASK],
        "live_variables": usage.live[<int>storage.VARIABLE] + usage.live[<int>storage.BUFFER],
        "live_buffers": usage.live[<int>storage.BUFFER],
        "live_failures": usage.live[<int>storage.FAILURE],
        "live_bytes": usage.live_bytes,
        "cached_bytes": usage.cached_bytes,
        "worker_threads": counts.workers,
        "python_threads": counts.runners,
    }


cdef object describe():
    cdef vector[scheduler.TaskRow] tasks
    cdef vector[scheduler.AccessRow] accesses
    cdef scheduler.TaskRow task
    cdef size_t i, first = 0
    enter(b"describe")
    scheduler.describe(tasks, accesses)
    rows = []
    for task in tasks:
        job = None
        if task.job:
            job = <object>task.job
            Py_DECREF(job)
        held = [
            (accesses[i].variable, accesses[i].mode, accesses[i].granted)
            for i in range(first, first + task.access_count)
        ]
        first += task.access_count
        rows.append(
            (task.serial, task.parent, task.awaiting, <int>task.state, task.name.decode(), job, task.thread, held)
        )
    return rows


cdef object pause(int on, long seed):
    enter(b"pause", on, seed)
    scheduler.pause(on, seed)


cdef Blocking step() noexcept nogil:
    enter(b"step")
    return scheduler.step()


cdef object start_trace(long capacity):
    cdef vector[trace.Record] stale
    trace.take(stale)
    trace.select((1 << <int>Event.RAN) - 1, capacity)


cdef object annotate(long label):
    enter(b"annotate", label)


cdef object stop_trace():
    """(event, thread, four fields) for each record, with an entry's name, and its operator's, as text."""
    cdef vector[trace.Record] records
    cdef trace.Record record
    trace.select(0, 0)
    if trace.take(records):
        raise OverflowError(f"the trace overflowed its {records.size()} records")
    rows = []
    for record in records:
        a, b, c, d = record.fields
        if record.event == Event.ENTER:
            a = (<const char*>record.fields[0]).decode()
            if a in ("invoke", "invoke_pair", "register_plan"):
                c = (<const char*>record.fields[2]).decode()
        rows.append((<int>record.event, record.thread, a, b, c, d))
    return rows


cdef object select_events(long events, long capacity):
    trace.select(events, capacity)


cdef object note(long a, long b, long c):
    trace.note(Event.NOTED, a, b, c, 0)


cdef vector[trace.Record]* spare_records = new vector[trace.Record]()  # kept, so that its pages are touched once


cdef object take_records(long least):
    """(the Records' bytes, how many were dropped, the text of each name among them), for one thread at a time."""
    if trace.waiting() < <size_t>least:
        return None
    cdef trace.Record* record
    cdef size_t i
    cdef unordered_set[int64_t] names
    spare_records.clear()
    dropped = trace.take(spare_records[0])
    for i in range(spare_records.size()):
        record = &spare_records[0][i]
        if record.event in (Event.RAN, Event.MERGED, Event.STEP, Event.HELPED):
            names.insert(record.fields[0])
    data = PyByteArray_FromStringAndSize(<char*>spare_records.data(), spare_records.size() * sizeof(trace.Record))
    return data, dropped, {name: (<const char*>name).decode() for name in names}
