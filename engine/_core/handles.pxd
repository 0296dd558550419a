cimport numpy as cnp
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint64_t
from libcpp.atomic cimport atomic

from .buffers cimport Buffer
from .scheduler cimport Task, Variable


cdef extern from *:
    """
    #ifdef Py_GIL_DISABLED
    #define ENGINE_HAS_GIL 0
    #define engine_shared_item PyList_GetItemRef
    #else
    #define ENGINE_HAS_GIL 1
    #define engine_shared_item(items, index) Py_NewRef(PyList_GET_ITEM(items, index))
    #endif
    """
    bint HAS_GIL "ENGINE_HAS_GIL"
    # For a list that other threads assign to. Cython's unchecked `items[index]`, like its read of a cdef global, takes
    # its reference a moment after the pointer, by when the object may be gone.
    object shared_item "engine_shared_item"(list items, Py_ssize_t index)


cdef class Kind:
    cdef readonly cnp.dtype dtype
    cdef readonly object context
    cdef readonly type array_class
    cdef tuple arithmetic
    cdef int device
    cdef object allocate  # makes an array from a Spec, in memory of a special sort; None for the pool
    cdef readonly object gpu  # a plan.Gpu, or None in main memory
    cdef uint64_t identity  # never reused, so a plan's key need not keep anything alive
    cdef dict specs

    cpdef Spec spec(self, tuple shape)


cdef enum:
    LONE = -1  # as a count of rows: one, without the first axis


cdef class Spec:
    cdef readonly Kind kind
    cdef readonly tuple shape
    cdef readonly int64_t size
    cdef readonly int64_t nbytes
    cdef uint64_t identity
    cdef int ndim
    cdef cnp.npy_intp dimensions[32]
    cdef dict siblings  # by Kind

    cdef Spec as_kind(self, Kind kind)
    cdef Spec rows(self, Py_ssize_t count)


cdef class Operator:
    cdef readonly str name
    cdef const char* static_name
    cdef atomic[int] has_flat_plans
    cdef uint64_t identity


cdef class Ticket:
    cdef Task* task  # owned
    cdef public object result
    cdef readonly int urgency


# What a push's caller must do about its ticket.
cpdef enum Urgency:
    NO_WAIT
    WAIT_WHILE_BUSY  # NaiveEngine: until the task ends, or only the caller could move it on
    WAIT_UNTIL_ENDED  # the memory is shared with code outside the engine


cdef class Handle:
    cdef Variable* variable  # owned


cdef class Var(Handle):
    pass


cdef class Array(Handle):
    cdef readonly Spec _spec
    cdef object node  # whoever sets this or `lender` must `track` the array
    cdef int64_t offset  # bytes into the buffer
    cdef Ticket lender  # the Python task that this array was lent to: using it from any thread acts for that task


cdef void* array_destructor  # only array classes have it

cdef Array new_array(Spec spec, Buffer* buffer, int64_t offset)  # takes over one reference to the buffer
cdef Array pooled_array(Spec spec)
cdef void track(Array array) noexcept
cdef void release_spare_buffers() noexcept
cdef Ticket new_ticket(Task* task)  # takes over one reference to the task
cdef const char* static_text(str name) except NULL


cdef inline bint is_an_array(PyObject* item) noexcept:
    """`isinstance`, which would climb through five classes for most arrays."""
    return <void*>item.ob_type.tp_dealloc == array_destructor or isinstance(<object>item, Array)


cdef inline Buffer* buffer_of(Array array) noexcept:
    return <Buffer*>array.variable
