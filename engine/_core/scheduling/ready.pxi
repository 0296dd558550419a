# Ready tasks. Native ones wait in a lane for each device, and lanes take turns; Python ones have a lane of their own.
# Within a lane: deeper tasks first, since an ancestor is waiting for them, then higher priority, then push order.

ctypedef Task* TaskPointer
ctypedef pair[int64_t, int64_t] ReadyKey
ctypedef ordered_map[ReadyKey, TaskPointer] Lane

cdef enum:
    PYTHON_LANE = LANES
    TRIVIAL_COST = 200  # nanoseconds: less than it takes to pass the lock and the task records between two cores

cdef Lane* lanes[LANES + 1]
for lane_index in range(LANES + 1):
    lanes[lane_index] = new Lane()


cdef inline int lane_of(Task* task) noexcept nogil:
    if task.kind == PYTHON:
        return PYTHON_LANE
    return task.device % LANES if shared.settings.per_device else 0


cdef inline ReadyKey key_of(Task* task) noexcept nogil:
    cdef ReadyKey key
    key.first = -(<int64_t>task.depth << 32) - task.priority
    key.second = task.serial
    return key


cdef inline bint is_trivial(Task* task) noexcept nogil:
    return task.kind == NATIVE and task.cost < <double>TRIVIAL_COST


cdef inline int ready_for_others() noexcept nogil:
    """The ready native tasks, or none while all are trivial and a thread is about to come back for more."""
    return 0 if shared.trivially_busy and shared.trivial_ready == shared.native_ready else shared.native_ready


cdef void add_ready(Task* task) noexcept nogil:
    task.state = READY
    lanes[lane_of(task)][0][key_of(task)] = task
    if task.kind == NATIVE:
        shared.native_ready += 1
        shared.trivial_ready += is_trivial(task)
        if not shared.successor:
            shared.successor = task


cdef void remove_ready(Task* task) noexcept nogil:
    lanes[lane_of(task)].erase(key_of(task))
    shared.native_ready -= task.kind == NATIVE
    shared.trivial_ready -= is_trivial(task)
    if shared.successor == task:
        shared.successor = NULL


cdef inline Task* first_in(int lane) noexcept nogil:
    return dereference(lanes[lane].begin()).second if not lanes[lane].empty() else NULL


cdef Task* next_native(bint prefer_successor) noexcept nogil:
    """The native task to start next. The successor's inputs are still in this core's cache."""
    cdef int i
    cdef Task* task = shared.successor
    if not ready_for_others() or shared.forks:
        return NULL
    if prefer_successor and task and key_of(task).first <= key_of(first_in(lane_of(task))).first:
        return task
    for i in range(LANES):
        task = first_in((shared.next_lane + i) % LANES)
        if task:
            return task


cdef inline size_t random_below(size_t bound) noexcept nogil:
    shared.seed = shared.seed * 6364136223846793005ULL + 1442695040888963407ULL
    return (shared.seed >> 33) % bound


cdef Task* any_ready() noexcept nogil:
    """For paused runs: a seeded choice of lane, and of a task among the first few of that lane's most urgent."""
    cdef Task* candidates[8]
    cdef int i, count = 0, first = random_below(LANES + 1)
    cdef Lane* lane
    cdef ordered_map[ReadyKey, TaskPointer].iterator entry
    for i in range(LANES + 1):
        lane = lanes[(first + i) % (LANES + 1)]
        entry = lane.begin()
        while count < 8 and entry != lane.end():
            if dereference(entry).first.first != dereference(lane.begin()).first.first:
                break
            candidates[count] = dereference(entry).second
            count += 1
            preincrement(entry)
        if count:
            return candidates[random_below(count)]
    return NULL


cdef inline bint is_quiet() noexcept nogil:
    """Nothing is running or ready: only a thread outside the engine can move it on."""
    return not (shared.busy or shared.native_ready or shared.runners[<int>WORKING] or first_in(PYTHON_LANE))
