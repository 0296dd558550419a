from cpython.object cimport PyObject
from libcpp.atomic cimport atomic, memory_order_relaxed


cdef enum Entry:
    INVOKE  # (operator, out, *inputs)
    VIEW  # ((spec, offset), array)
    NEW_ARRAY  # (spec,)
    AFRESH  # (function, argument)
    OTHER  # anything that reads values or has an effect of its own

cdef enum:
    MAX_STEPS = 4


cdef atomic[int] watchers  # threads; while there are none, nobody need look for a journal

cdef list journal()  # this thread's, or None
cdef object watched(list calls, function, PyObject** arguments, size_t count, PyObject* names)


cdef inline bint anyone_watches() noexcept:
    return watchers.load(memory_order_relaxed)


cdef object noted(Entry entry, tuple arguments, result)


cdef inline int note_other() except -1:
    if anyone_watches():
        noted(OTHER, (), None)
    return 0


cdef extern from "Python.h":
    object PyObject_Vectorcall(object function, PyObject** arguments, size_t count, PyObject* names)
