from libc.stdint cimport int64_t
from libcpp.atomic cimport atomic
from libcpp.vector cimport vector


cpdef enum Status:
    OK
    MISS  # no plan yet
    FULL  # too much is pending: wait for room
    COERCE  # an operand is neither an array nor a plain scalar
    DEADLOCK  # it would close a cycle, which this thread can now ask for
    AGAIN  # a wait's time ran out or a signal arrived
    QUIET  # a wait's goal is not met, and nothing is running or ready
    RUN_JOB  # threads are paused, and the caller is to take the next Python task itself
    RETIRE  # this runner thread is no longer needed


cpdef enum Mode:
    EXCLUSIVE = 1  # shares the variable with no other access
    WRITES = 2  # makes a new version, which fails if the task does
    INHERITS = 4  # the task is skipped if the variable has failed
    CLEARS = 8  # the new version owes nothing to the old one
    AFTER_READERS = 16  # a shared access that still waits for all earlier ones: it holds no later reader back
    READ = 4
    UPDATE = 7
    OVERWRITE = 11


cpdef enum TaskKind:
    NATIVE
    PYTHON
    MARKER  # does nothing, and so ends as soon as its variables are free: what a wait on a variable waits for


cpdef enum State:
    BLOCKED
    READY
    RUNNING
    CLOSED  # its own work is over; its children are not
    ENDED
    CANCELLED  # only as `state_of` reports it


cdef enum:
    LANES = 8
    MIN_CHUNK_COST = 8000  # nanoseconds: `split` makes no smaller pieces
    MAX_FUSED = 32  # tasks in a group
    FUSION_CAPACITY = 128  # bounds the sum of a group's fusion_size


cdef struct Failure:
    atomic[int] references
    int64_t origin  # the task that failed first
    const char* name  # static text, as is the message
    const char* message
    int64_t detail
    void* report  # owned Python reference that stands in for the message, or NULL
    # Guarded by SCHEDULER:
    bint seen
    int64_t scope  # the innermost task still pending that the origin descends from


cdef struct Access


cdef struct Queue:
    # Live accesses, oldest first. Those granted form a prefix: one exclusive access, or any number of shared ones.
    # An AFTER_READERS access may be in that prefix without being granted, until it is the oldest.
    Access* last
    Access* first_blocked


cdef struct Variable:
    atomic[int] references
    int64_t weight  # bytes that a pending task keeps alive by naming it
    void (*destroy)(Variable*) noexcept nogil
    atomic[int64_t] version  # written under SCHEDULER, read anywhere
    # Guarded by SCHEDULER:
    int pending
    int64_t number  # 0 until someone asks
    Queue queue
    Failure* failure
    Access* merging  # within one push, the access that already names it


cdef struct Task


cdef struct Access:
    Variable* variable  # owned while the task is pending
    int mode
    bint granted
    Task* task
    Queue* queue
    Access* previous
    Access* next
    Queue inner  # where the task's descendants queue for this variable
    int64_t visited


cdef struct Request:
    Variable* variable
    int mode


cdef struct NativeType:
    # Runs a group with no lock held, in an order that respects its dependencies; reports through `fail`.
    void (*run)(Task** group, int count) noexcept nogil
    void (*dispose)(Task*) noexcept nogil  # called once, under SCHEDULER


cdef struct Task:
    # Set by the pusher:
    TaskKind kind
    const char* name
    const NativeType* native
    void* work  # the native type's own bytes
    void* job  # owned Python reference
    double cost  # nanoseconds
    int priority
    int device
    bint awaited  # the pusher waits for it at once, so it adds no run-ahead
    bint asynchronous  # stays open after its function returns
    int64_t fusion_key  # tasks with one non-zero key may run as a group
    int fusion_size
    int fusion_limit
    Access* accesses
    int access_count
    size_t size
    # Guarded by SCHEDULER once pushed:
    int references
    int64_t serial
    int64_t pushed_at
    State state
    int blockers
    int depth
    bint grouped
    bint cancelled
    Failure* failure  # one set before the start dooms the task: it ends without running
    unsigned long thread
    Task* parent
    Task* first_child  # pending children, in push order
    Task* last_child
    Task* previous_sibling
    Task* next_sibling
    Task* awaiting  # the task whose end this one waits for
    Task* first_follower
    Task* next_follower
    Task* next_ending
    Task* outer  # the task that the same thread was running
    int64_t visited
    Task* reached_from
    Task* next_to_visit
    int64_t excused


cdef struct Settings:
    bint per_device
    bint synchronous
    int workers
    int runners
    int64_t max_tasks
    int64_t max_bytes
    void (*runner_main)() noexcept nogil  # calls `runner_arrived` as soon as a fork would be safe


cdef struct Counts:
    int64_t pending_tasks
    int64_t pending_bytes
    int64_t pushed
    int64_t ended
    int64_t fused
    int workers
    int runners


cdef struct AccessRow:
    int64_t variable
    int mode
    bint granted


cdef struct TaskRow:
    int64_t serial
    int64_t parent
    int64_t awaiting
    TaskKind kind
    State state
    const char* name
    void* job  # new reference
    unsigned long thread
    int access_count  # its share of the access rows


ctypedef void (*RangeFunction)(void* context, int64_t begin, int64_t end) noexcept nogil

# `lender`, where it appears, is a task on whose behalf a thread that runs no task is acting, or NULL.
cdef atomic[int] open_asynchronous  # how many such tasks are running
cdef atomic[int] synchronous  # every push is to be followed by a wait

cdef void configure(Settings chosen) noexcept nogil

cdef void init_variable(Variable* variable, int64_t weight, void (*destroy)(Variable*) noexcept nogil) noexcept nogil
cdef void release_variable(Variable* variable) noexcept nogil
cdef int64_t variable_number(Variable* variable) noexcept nogil

cdef Task* new_task(TaskKind kind, int accesses, size_t work) noexcept nogil  # the caller owns one reference
cdef void add_access(Task* task, Variable* variable, int mode) noexcept nogil
cdef Status push(Task* task, Task* lender, bint* ended) noexcept nogil
cdef void push_follower(Task* task, Task* leader) noexcept nogil
cdef void release_task(Task* task) noexcept nogil
cdef State state_of(Task* task) noexcept nogil
cdef bint cancel(Task* task) noexcept nogil
cdef bint enter_if_free(Request* requests, int count, Task* lender) noexcept nogil
cdef void leave() noexcept nogil
cdef bint on_worker() noexcept nogil
cdef void split(RangeFunction function, void* context, int64_t extent, double cost) noexcept nogil

cdef void fail(Task* task, const char* message, int64_t detail) noexcept nogil
cdef Failure* failure_of(Task* task, bint observe) noexcept nogil  # new reference or NULL
cdef int64_t take_unseen(vector[Failure*]& taken, Task* lender) noexcept nogil
cdef void release_failure(Failure* failure) noexcept nogil

cdef void runner_arrived() noexcept nogil
cdef Task* take_job() noexcept nogil
cdef void finish_job(void* report) noexcept nogil
cdef Task* running_task() noexcept nogil  # new reference or NULL
cdef bint answer(Task* task, void* report) noexcept nogil

# These block.
cdef Status wait_for_job() noexcept nogil
cdef Status wait_for_task(Task* task, Task* lender, bint or_quiet, int64_t timeout) noexcept nogil
cdef Status wait_for_scope(int64_t horizon, Task* lender, bint or_quiet, int64_t timeout) noexcept nogil
cdef Status wait_for_room(int64_t timeout) noexcept nogil
cdef Status wait_before_fork(int64_t horizon, int64_t timeout) noexcept nogil
cdef Status wait_for_threads(bint in_tasks_too, int64_t timeout) noexcept nogil
cdef Status step() noexcept nogil

cdef void pause(bint on, unsigned long long seed) noexcept nogil
cdef void shut_down() noexcept nogil
cdef Counts counts() noexcept nogil
cdef void last_cycle(vector[int64_t]& serials) noexcept nogil
cdef void describe(vector[TaskRow]& tasks, vector[AccessRow]& accesses) noexcept nogil
