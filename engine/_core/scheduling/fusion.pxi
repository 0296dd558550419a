# Fusion, decided when a task starts: it takes along the pending tasks of the same key that it feeds, and those that
# feed them. Deciding late finds chains however their pushes were interleaved, and leaves pushes as they are.

cdef enum:
    # A fresh task lingers until its pusher pauses, so that the rest of the expression can arrive.
    PUSH_PAUSE = 8 * MICROSECOND
    MAX_LINGER = 60 * MICROSECOND
    MAX_LOOK = 16  # accesses examined along one queue


cdef struct Group:
    Task* members[MAX_FUSED]  # each after those that it depends on
    int count
    int size
    int limit


cdef inline int64_t lingers_until(Task* task) noexcept nogil:
    return min(shared.fusable_pushed_at + PUSH_PAUSE, task.pushed_at + MAX_LINGER)


cdef inline void add_member(Group* group, Task* task) noexcept nogil:
    task.grouped = True
    group.members[group.count] = task
    group.count += 1
    group.size += task.fusion_size


cdef bint include_blockers(Group* group, Access* access, int depth) noexcept nogil:
    cdef int _
    cdef Access* ahead = access.previous
    for _ in range(MAX_LOOK):
        if not ahead:
            return True
        if (access.mode | ahead.mode) & EXCLUSIVE and not include_task(group, ahead.task, depth):
            return False
        if ahead.mode & EXCLUSIVE:
            return True
        ahead = ahead.previous
    return False


cdef bint include_task(Group* group, Task* task, int depth) noexcept nogil:
    """Add the task after all that it waits for. On False, some of those may have been added."""
    cdef int i
    cdef Task* leader = group.members[0]
    if task.grouped:
        return task.state != RUNNING  # a running one is in another thread's group
    if (task.fusion_key != leader.fusion_key or task.parent != leader.parent or task.state > READY
            or group.count + depth >= group.limit):
        return False
    for i in range(task.access_count):
        if task.accesses[i].variable.failure:
            return False
        if not task.accesses[i].granted and not include_blockers(group, &task.accesses[i], depth + 1):
            return False
    if group.size + task.fusion_size > FUSION_CAPACITY:
        return False
    add_member(group, task)
    return True


cdef void include_dependents(Group* group, Access* written) noexcept nogil:
    cdef int _, count
    cdef Access* behind = written.next
    for _ in range(MAX_LOOK):
        if not behind:
            return
        count = group.count
        if not include_task(group, behind.task, 0):
            while group.count > count:
                group.count -= 1
                group.members[group.count].grouped = False
                group.size -= group.members[group.count].fusion_size
        if behind.mode & EXCLUSIVE:
            return
        behind = behind.next


cdef void gather(Group* group, Task* leader) noexcept nogil:
    cdef int i, member = 0
    cdef Task* task
    group.count, group.size, group.limit = 0, 0, min(leader.fusion_limit, <int>MAX_FUSED)
    add_member(group, leader)
    while member < group.count < group.limit:
        task = group.members[member]
        for i in range(task.access_count):
            if task.accesses[i].mode & WRITES:
                include_dependents(group, &task.accesses[i])
        member += 1
