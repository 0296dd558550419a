# Breadth-first search along "cannot end before". The queue is threaded through the tasks, so it allocates nothing.

cdef struct Search:
    Task* first
    Task* last
    Task* goal


cdef inline Search begin_search(Task* goal) noexcept nogil:
    shared.search += 1
    return Search(NULL, NULL, goal)


cdef void reach(Search* search, Task* task, Task* source) noexcept nogil:
    # The goal's children cannot lead back to it, or the graph would have a cycle already.
    if task.visited == shared.search or task.parent == search.goal:
        return
    task.visited, task.reached_from = shared.search, source
    task.next_to_visit = NULL
    if search.first:
        search.last.next_to_visit = task
    else:
        search.first = task
    search.last = task


cdef void reach_blockers(Search* search, Access* ahead, int mode, Task* source) noexcept nogil:
    # The nearest exclusive access stands for everything ahead of it.
    while ahead:
        if (mode | ahead.mode) & EXCLUSIVE or mode & AFTER_READERS:
            reach(search, ahead.task, source)
            if ahead.mode & EXCLUSIVE:
                return
        elif ahead.visited == shared.search:
            return
        else:
            ahead.visited = shared.search
        ahead = ahead.previous


cdef Task* run_search(Search* search, int64_t excused) noexcept nogil:
    """Return the goal if it is reached, or else the first task with a non-zero `excused` stamp this recent."""
    cdef int i
    cdef Task* task
    cdef Task* child
    while search.first:
        task = search.first
        if task == search.goal or (excused and task.excused >= excused):
            return task
        for i in range(task.access_count):
            if not task.accesses[i].granted:
                reach_blockers(search, task.accesses[i].previous, task.accesses[i].mode, task)
        if task.awaiting and task.awaiting.state != ENDED:
            reach(search, task.awaiting, task)
        child = task.first_child
        while child:
            reach(search, child, task)
            child = child.next_sibling
        search.first = task.next_to_visit
    return NULL


cdef bint found_cycle(Search* search) noexcept nogil:
    cdef Task* task = run_search(search, 0)
    if not task:
        return False
    cdef ThreadState* thread = this_thread()
    thread.cycle_length = 0
    while task and thread.cycle_length < MAX_CYCLE:
        thread.cycle[thread.cycle_length] = task.serial
        thread.cycle_length += 1
        task = task.reached_from
    return True


cdef bint push_closes_cycle(Task* task) noexcept nogil:
    cdef int i
    cdef Search search = begin_search(task.parent)
    for i in range(task.access_count):
        reach_blockers(&search, task.accesses[i].queue.last, task.accesses[i].mode, NULL)
    return found_cycle(&search)


cdef bint wait_closes_cycle(Task* waiting, Task* awaited) noexcept nogil:
    cdef Search search = begin_search(waiting)
    reach(&search, awaited, NULL)
    return found_cycle(&search)


cdef void last_cycle(vector[int64_t]& serials) noexcept nogil:
    """The cycle that this thread last refused to close: its own task, then each task that waits for the one before."""
    cdef int i
    cdef ThreadState* thread = this_thread()
    for i in range(thread.cycle_length):
        serials.push_back(thread.cycle[i])
