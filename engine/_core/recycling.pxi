# A dead array's object, and its buffer if that is small, are kept for the next array.
#
# Making and freeing those two was over a third of a small operator's time. What is kept belongs to whichever thread has
# the GIL, so a build without one keeps nothing.

cdef extern from "Python.h":
    """
    #ifdef __SANITIZE_ADDRESS__
    #define ENGINE_RECYCLES 0
    #else
    #define ENGINE_RECYCLES ENGINE_HAS_GIL
    #endif
    """
    bint RECYCLES "ENGINE_RECYCLES"
    object PyObject_Init(PyObject*, PyTypeObject*)
    bint PyObject_GC_IsTracked(PyObject*)
    void PyObject_GC_Track(void*)
    void PyObject_GC_UnTrack(void*)
    ctypedef struct TypeSlots "PyTypeObject":
        Py_ssize_t tp_basicsize, tp_dictoffset, tp_weaklistoffset
        void (*tp_dealloc)(PyObject*) noexcept
        void (*tp_finalize)(PyObject*) noexcept
        void (*tp_free)(void*) noexcept

cdef enum:
    SPARE_OBJECTS = 32
    SPARE_BUFFERS = 4  # of each size
    SHELVES = EMBEDDED / LINE + 1

cdef struct Shelf:
    int count
    Buffer* buffers[SPARE_BUFFERS]

cdef PyObject* spare_objects[SPARE_OBJECTS]  # untracked, with None in every field
cdef int spare_object_count = 0
cdef Shelf shelves[SHELVES]  # by the lines that a buffer's data takes


cdef void recycle_instances(type array_class) noexcept:
    """Have `recycle` free the class's instances, if they are bare Arrays."""
    cdef TypeSlots* own = <TypeSlots*>array_class
    if RECYCLES and array_class is not Array and own.tp_basicsize == (<TypeSlots*>Array).tp_basicsize:
        if not (own.tp_dictoffset or own.tp_weaklistoffset or own.tp_finalize):
            own.tp_dealloc = recycle


@cython.nonecheck(False)
cdef void recycle(PyObject* dead) noexcept:
    # Python also ends here for an instance of a subclass, once it has cleared what the subclass added.
    global spare_object_count
    cdef PyObject* array_class = <PyObject*>dead.ob_type
    cdef Buffer* buffer = <Buffer*>(<Array>dead).variable
    PyObject_GC_UnTrack(dead)
    (<Array>dead).variable = NULL
    if buffer and not shelve(buffer):
        release_variable(&buffer.variable)
        drop_buried()
    (<Array>dead)._spec = None
    if (<Array>dead).node is not None or (<Array>dead).lender is not None:
        (<Array>dead).node = (<Array>dead).lender = None
    if spare_object_count < SPARE_OBJECTS and (<TypeSlots*>array_class).tp_dealloc == recycle:
        spare_objects[spare_object_count] = dead
        spare_object_count += 1
    else:
        (<TypeSlots*>Array).tp_dealloc(dead)
    Py_XDECREF(array_class)


cdef inline Array blank_array(type array_class):
    global spare_object_count
    if spare_object_count and (<TypeSlots*>array_class).tp_dealloc == recycle:
        spare_object_count -= 1
        return <Array>PyObject_Init(spare_objects[spare_object_count], <PyTypeObject*>array_class)
    cdef Array array = <Array>instantiate(<PyTypeObject*>array_class, <PyObject*>())
    if (<TypeSlots*>array_class).tp_dealloc == recycle:
        PyObject_GC_UnTrack(<void*>array)  # see `track`
    return array


cdef void track(Array array) noexcept:
    """The collector need not know of an array until it refers to something that may refer back."""
    if RECYCLES and not PyObject_GC_IsTracked(<PyObject*>array):
        PyObject_GC_Track(<void*>array)


cdef inline bint shelve(Buffer* buffer) noexcept:
    cdef Variable* variable = &buffer.variable
    if variable.references.load(memory_order_acquire) != 1 or variable.weight > EMBEDDED or buffer.owner:
        return False
    cdef Shelf* shelf = &shelves[lines_for(variable.weight)]
    if shelf.count == SPARE_BUFFERS or variable.number or variable.failure:
        return False
    shelf.buffers[shelf.count] = buffer
    shelf.count += 1
    return True


cdef inline Buffer* buffer_for(int64_t size) noexcept:
    if size > EMBEDDED or not shelves[lines_for(size)].count:
        return new_buffer(size)
    cdef Shelf* shelf = &shelves[lines_for(size)]
    shelf.count -= 1
    cdef Buffer* buffer = shelf.buffers[shelf.count]
    buffer.variable.weight = size
    buffer.variable.version.store(0, memory_order_relaxed)
    buffer.shared_with_host.store(False, memory_order_relaxed)
    return buffer


cdef void release_spare_buffers() noexcept:
    cdef int i
    for i in range(SHELVES):
        while shelves[i].count:
            shelves[i].count -= 1
            release_variable(&shelves[i].buffers[shelves[i].count].variable)


array_destructor = <void*>recycle
