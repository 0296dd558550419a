# Making arrays, and moving values between them and NumPy.

cdef enum:
    BRIEF_BYTES = 16 << 10  # copied in less time than a task takes to make
    SMALL_BYTES = 256 << 10  # copied without letting go of the GIL


cdef extern from "numpy/arrayobject.h":
    # Takes over a reference to the dtype.
    object PyArray_NewFromDescr(PyTypeObject*, cnp.dtype, int, cnp.npy_intp*, cnp.npy_intp*, void*, int, PyObject*)


cdef inline cnp.ndarray new_ndarray(Spec spec, char* data):
    Py_INCREF(spec.kind.dtype)
    return <cnp.ndarray>PyArray_NewFromDescr(
        <PyTypeObject*>cnp.ndarray, spec.kind.dtype, spec.ndim, spec.dimensions, NULL, data,
        cnp.NPY_ARRAY_CARRAY if data else 0, NULL,
    )


cdef inline int require_main_memory(Spec spec) except -1:
    if spec.kind.gpu is not None:
        raise TypeError(f"this needs an array in main memory, not on {spec.kind.context}")
    return 0


cdef char* memory_of(Array array) except NULL:
    require_main_memory(array._spec)
    cdef char* data = data_of(buffer_of(array))
    if not data:
        raise MemoryError(f"could not allocate {array.variable.weight} bytes for an array of shape {array._spec.shape}")
    return data + array.offset


cdef Array owned_by(Spec spec, char* data, object owner):
    cdef Buffer* buffer = foreign_buffer(data, spec.nbytes, <void*>owner)
    if buffer:
        Py_INCREF(owner)
    return handles.new_array(spec, buffer, 0)


cdef inline Array fresh_array(Spec spec):
    if spec.kind.allocate is not None:
        return spec.kind.allocate(spec)
    if spec.kind.gpu is not None:
        return owned_by(spec, NULL, spec.kind.gpu.new_cell(spec.nbytes))
    return handles.pooled_array(spec)


cdef Array make_view(Array array, Spec spec, int64_t offset):
    cdef bint aligned = not (array.offset + offset) & (spec.kind.dtype.itemsize - 1)
    if offset < 0 or offset + spec.nbytes > array._spec.nbytes or not aligned:
        raise IndexError(f"a view of {spec} at byte {offset} does not fit an array of {array._spec}")
    if spec.kind.gpu is not array._spec.kind.gpu:
        raise TypeError(f"an array on {array._spec.kind.context} cannot have a view on {spec.kind.context}")
    array.variable.references.fetch_add(1, memory_order_relaxed)
    cdef Array window = handles.new_array(spec, buffer_of(array), array.offset + offset)
    if array.lender is not None:
        window.lender = array.lender
        handles.track(window)
    return window


cdef object new_array(object spec):
    enter(b"new_array", (<Spec?>spec).nbytes)
    return fresh_array(<Spec>spec)


cdef object view(object array, object spec, long offset):
    enter(b"view", number_if_tracing(as_array(array)), offset)
    return make_view(<Array>array, <Spec?>spec, offset)


cdef object view_rows(object array, object key):
    cdef Spec spec = as_array(array)._spec, part
    cdef Py_ssize_t start, stop, step, length = spec.dimensions[0], count
    cdef int overflow = 0
    if not spec.ndim or not spec.size:
        return None
    if type(key) is int:
        start = PyLong_AsLongLongAndOverflow(key, &overflow)
        if overflow or spec.ndim == 1 or not -length <= start < length:
            return None
        start += length if start < 0 else 0
        part = spec.rows(LONE)
        count = 1
    elif type(key) is slice and has_plain_bounds(<PySliceObject*>key):
        PySlice_GetIndicesEx(key, length, &start, &stop, &step, &count)
        if not 0 < count < length:
            return None
        part = spec.rows(count)
    else:
        return None
    enter(b"view_rows", number_if_tracing(<Array>array), start)
    return make_view(<Array>array, part, start * (part.nbytes if count == 1 else part.nbytes // count))


cdef inline bint has_plain_bounds(PySliceObject* key) noexcept:
    return (key.step == <PyObject*>None and (key.start == <PyObject*>None or type(<object>key.start) is int)
            and (key.stop == <PyObject*>None or type(<object>key.stop) is int))


cdef object become(object blank, object array):
    enter(b"become", number_if_tracing(as_array(array)))
    cdef Array target = <Array?>blank, source = <Array>array
    if target is None or target.variable:
        raise TypeError("only a blank array can be given a state")
    source.variable.references.fetch_add(1, memory_order_relaxed)
    target._spec, target.offset, target.variable = source._spec, source.offset, source.variable


cdef object lend(object array, object ticket):
    enter(b"lend", number_if_tracing(as_array(array)), task_of(ticket).serial)
    cdef Array window = make_view(<Array>array, (<Array>array)._spec, 0)
    window.lender = <Ticket>ticket
    handles.track(window)
    return window


cdef inline bint has_layout(cnp.ndarray memory, Spec spec) noexcept:
    return (cnp.PyArray_ISCARRAY_RO(memory) and cnp.PyArray_NBYTES(memory) == spec.nbytes
            and cnp.PyArray_EquivTypes(memory.descr, spec.kind.dtype))


cdef Array wrap(Spec spec, cnp.ndarray memory):
    require_main_memory(spec)
    return owned_by(spec, <char*>cnp.PyArray_DATA(memory), memory)


cdef object adopt(object spec, object memory, int shared_with_host):
    enter(b"adopt", (<Spec?>spec).nbytes, shared_with_host)
    if not has_layout(<cnp.ndarray?>memory, <Spec>spec) or not cnp.PyArray_ISWRITEABLE(<cnp.ndarray>memory):
        raise ValueError(f"sharing memory needs a writable, aligned, C-contiguous array of {spec}")
    cdef Array array = wrap(<Spec>spec, <cnp.ndarray>memory)
    buffer_of(array).shared_with_host.store(shared_with_host, memory_order_relaxed)
    return array


cdef object copy_in(object spec, object memory):
    enter(b"copy_in", (<Spec?>spec).nbytes)
    if (<Spec>spec).kind.gpu is not None:
        return None
    if (<Spec>spec).nbytes > SMALL_BYTES or not has_layout(<cnp.ndarray?>memory, <Spec>spec):
        return None
    cdef Array array = fresh_array(<Spec>spec)
    memcpy(memory_of(array), cnp.PyArray_DATA(<cnp.ndarray>memory), (<Spec>spec).nbytes)
    return array


cdef object copy_out(object array):
    cdef Array source = as_array(array)
    enter(b"copy_out", number_if_tracing(source), source.offset)
    cdef int64_t size = source._spec.nbytes
    cdef cnp.ndarray copy = new_ndarray(source._spec, NULL)
    cdef Task* lender = lender_for(source)
    cdef Request request = Request(source.variable, READ)
    cdef char* data
    if source._spec.kind.gpu is not None:
        job = source._spec.kind.gpu.job_to_read(cell_of(source), source.offset, copy)
        return push_awaited_job(job, request, lender, copy)
    if size <= BRIEF_BYTES:
        data = memory_of(source)
        if scheduler.enter_if_free(&request, 1, lender):
            memcpy(cnp.PyArray_DATA(copy), data, size)
            scheduler.leave()
            return copy
    # The task owns the destination, so an interrupted caller may walk away.
    cdef Array destination = wrap(source._spec, copy)
    cdef Operand operands[2]
    operands[0] = Operand(buffer_of(source), source.offset, size, READ, False)
    operands[1] = Operand(buffer_of(destination), 0, size, OVERWRITE, False)
    cdef Task* task = new_native_task(copy_program(), operands, 2, size)
    if task:
        task.awaited, task.device = True, source._spec.kind.device
    ticket = push_with_ticket(task, lender, WAIT_UNTIL_ENDED)
    if isinstance(ticket, Ticket):
        (<Ticket>ticket).result = copy
    return ticket


cdef object expose(object array, int shared_with_host):
    enter(b"expose", number_if_tracing(as_array(array)), shared_with_host)
    cdef cnp.ndarray memory = new_ndarray((<Array>array)._spec, memory_of(<Array>array))
    # A view of its own, which does not keep the array's tape entry alive.
    cnp.set_array_base(memory, make_view(<Array>array, (<Array>array)._spec, 0))
    if shared_with_host:
        buffer_of(<Array>array).shared_with_host.store(True, memory_order_relaxed)
    return memory


cdef object locate(object array, int shared_with_host):
    enter(b"locate", number_if_tracing(as_array(array)), shared_with_host)
    if (<Array>array)._spec.kind.gpu is None:
        raise TypeError(f"this needs an array on a GPU, not on {(<Array>array)._spec.kind.context}")
    if shared_with_host:
        buffer_of(<Array>array).shared_with_host.store(True, memory_order_relaxed)
    return cell_of(<Array>array), (<Array>array).offset
