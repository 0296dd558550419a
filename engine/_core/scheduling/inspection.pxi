# Copies of the scheduler's state, for statistics and for explaining a stall.

cdef extern from * nogil:
    """#define engine_retain_object(reference) Py_XINCREF((PyObject*)(reference))"""
    void retain_object "engine_retain_object"(void*)


cdef Counts counts() noexcept nogil:
    acquire(SCHEDULER)
    cdef Counts copy = Counts(
        shared.pending_tasks, shared.pending_bytes, shared.pushed, shared.ended, shared.fused,
        shared.workers, runner_count(),
    )
    release(SCHEDULER)
    return copy


cdef void describe(vector[TaskRow]& tasks, vector[AccessRow]& accesses) noexcept nogil:
    """Every pending task, parents before children. The caller holds the GIL, as the rows own their jobs."""
    cdef int i
    acquire(SCHEDULER)
    cdef Task* task = root.first_child
    while task:
        retain_object(task.job)
        tasks.push_back(TaskRow(
            task.serial, task.parent.serial, task.awaiting.serial if task.awaiting else 0,
            task.kind, task.state, task.name, task.job, task.thread, task.access_count,
        ))
        for i in range(task.access_count):
            accesses.push_back(
                AccessRow(task.accesses[i].variable.number, task.accesses[i].mode, task.accesses[i].granted)
            )
        task = next_in_tree(task)
    release(SCHEDULER)
