# Operator calls: find the plan, make the outputs, and run or push it.

cdef enum:
    FEW = 8  # calls with up to this many operands and outputs allocate nothing for their lists
    BRIEF_COST = 1500  # nanoseconds: beyond this a task record adds under a tenth, and others would sleep on the lock
    MOST_PAIRED = 32  # more operands are searched for overlaps by sorting
    MIN_FUSED_ELEMENTS = 4096
    # Key words for scalar operands.
    FLOAT = 1
    INTEGER = 2
    BOOLEAN = 3


cdef struct Invocation:
    PyObject** items  # the inputs, then the `out` arrays
    int inputs
    int count
    Operand* operands
    uint64_t* key
    PyObject* first_spec  # of the first array
    bint one_shape
    bint shared_with_host
    bint any_lent


cdef inline bint same_shape(Spec a, Spec b) noexcept:
    cdef int axis
    if a.ndim != b.ndim:
        return False
    for axis in range(a.ndim):
        if a.dimensions[axis] != b.dimensions[axis]:
            return False
    return True


cdef inline bint read_operands(Invocation* call, Operator operator) except -1:
    """Fill in the operands, and the key of a flat plan. False if an input needs converting."""
    cdef int i, overflow = 0
    cdef double real
    cdef PyObject* item
    cdef PyObject* spec
    cdef Operand* operand
    call.first_spec = NULL
    call.one_shape, call.shared_with_host, call.any_lent = True, False, False
    call.key[0] = operator.identity << 20 | call.inputs
    for i in range(call.count):
        item, operand = call.items[i], &call.operands[i]
        operand[0] = Operand(NULL, 0, 0, READ, False)
        if is_array(item):
            spec = <PyObject*>(<Array>item)._spec
            operand.buffer, operand.offset = <Buffer*>(<Array>item).variable, (<Array>item).offset
            operand.size = (<Spec>spec).nbytes
            call.key[i + 1] = (<Spec>spec).kind.identity
            call.shared_with_host |= operand.buffer.shared_with_host.load(memory_order_relaxed)
            call.any_lent |= (<Array>item).lender is not None
            if not call.first_spec:
                call.first_spec = spec
            elif spec != call.first_spec:
                call.one_shape = call.one_shape and same_shape(<Spec>spec, <Spec>call.first_spec)
        elif i >= call.inputs:
            raise TypeError(f"{operator.name}: out must be an array, got {type(<object>item).__name__}")
        elif PyFloat_CheckExact(<object>item):
            real = PyFloat_AS_DOUBLE(<object>item)
            memcpy(&operand.offset, &real, sizeof(double))
            call.key[i + 1] = FLOAT
        elif PyLong_CheckExact(<object>item):
            operand.offset = PyLong_AsLongLongAndOverflow(<object>item, &overflow)
            call.key[i + 1] = INTEGER
            if overflow:
                return False
        elif <object>item is True or <object>item is False:
            (<char*>&operand.offset)[0] = <object>item is True
            call.key[i + 1] = BOOLEAN
        elif isinstance(<object>item, Array):
            raise TypeError(f"{operator.name}: an array that was made from None has no value")
        else:
            return False
    call.one_shape = call.one_shape and call.first_spec != NULL
    return True


cdef inline void key_by_shape(Invocation* call) noexcept:
    cdef int i
    for i in range(call.count):
        if call.operands[i].buffer:
            call.key[i + 1] = (<Array>call.items[i])._spec.identity


cdef void trace_operands(Invocation* call) noexcept:
    cdef int i
    cdef int64_t number
    for i in range(call.count):
        number = scheduler.variable_number(&call.operands[i].buffer.variable) if call.operands[i].buffer else 0
        trace.note(Event.ARGUMENT, number, call.operands[i].offset, 0, 0)


cdef inline bint check_overlap(Invocation* call, CachedPlan plan, Operator operator, int w, int i) except -1:
    """Mark operand `i` if it must be copied because operand `w` is written. True if it is marked."""
    cdef Operand* written = &call.operands[w]
    cdef Operand* other = &call.operands[i]
    cdef int64_t distance
    if other.buffer == written.buffer:
        distance = other.offset - written.offset
    elif call.shared_with_host and other.buffer != NULL and plan.job is None:
        # Two buffers can lie over the same foreign memory.
        distance = (data_of(other.buffer) + other.offset) - (data_of(written.buffer) + written.offset)
    else:
        return False
    if i == w or distance >= written.size or -distance >= other.size:
        return False
    cdef bint identical = distance == 0 and other.size == written.size
    if plan.roles[i].mode == READ:
        other.copied |= not (identical and plan.roles[i].may_alias)
    elif not (identical and plan.roles[min(i, w)].may_alias):
        raise ValueError(f"{operator.name} writes operands {min(i, w)} and {max(i, w)}, which share memory")
    return other.copied


cdef bint check_neighbours(Invocation* call, CachedPlan plan, Operator operator) except -1:
    """`check_overlap` for just the pairs that meet, once the operands are sorted by where they start."""
    cdef vector[pair[pair[size_t, size_t], int]] starts  # ((buffer or 0, offset or address), operand)
    cdef pair[size_t, size_t] start, end
    cdef Operand* operand
    cdef bint by_address = call.shared_with_host and plan.job is None, any_copied = False
    cdef int i, j
    cdef size_t first, second
    for i in range(call.count):
        operand = &call.operands[i]
        if operand.buffer:
            start.first = 0 if by_address else <size_t>operand.buffer
            start.second = (<size_t>data_of(operand.buffer) if by_address else 0) + operand.offset
            starts.push_back(pair[pair[size_t, size_t], int](start, i))
    sort(starts.begin(), starts.end())
    for first in range(starts.size()):
        end, i = starts[first].first, starts[first].second
        end.second += call.operands[i].size
        second = first + 1
        while second < starts.size() and starts[second].first < end:
            j = starts[second].second
            any_copied |= plan.roles[i].mode != READ and check_overlap(call, plan, operator, i, j)
            any_copied |= plan.roles[j].mode != READ and check_overlap(call, plan, operator, j, i)
            second += 1
    return any_copied


cdef bint assign_roles(Invocation* call, CachedPlan plan, Operator operator) except -1:
    """Set the operands' modes, and mark the inputs that must be copied. True if there are any."""
    cdef int w, i
    cdef Operand* written
    cdef bint any_copied = False, by_pairs = call.count <= MOST_PAIRED
    for w in range(call.count):
        if plan.roles[w].mode == READ:
            continue
        written = &call.operands[w]
        written.mode = plan.roles[w].mode if written.size == written.buffer.variable.weight else UPDATE
        for i in range(call.count if by_pairs else 0):
            any_copied |= check_overlap(call, plan, operator, w, i)
    return any_copied if by_pairs else check_neighbours(call, plan, operator)


cdef inline Array make_output(Invocation* call, CachedPlan plan, int index):
    cdef Spec spec
    cdef Array array
    cdef Operand* operand = &call.operands[call.count + index]
    if plan.program.flat:
        spec = <Spec>call.first_spec
        if plan.outputs[index] is not spec.kind:
            spec = spec.as_kind(<Kind>plan.outputs[index])
    else:
        spec, view_of, offset = <tuple>plan.outputs[index]
        if view_of is not None:
            operand[0] = Operand(NULL, 0, 0, READ, False)
            return make_view(<Array>call.items[<int>view_of], spec, offset)
    array = fresh_array(spec)
    if spec.kind.allocate is not None:
        call.shared_with_host |= buffer_of(array).shared_with_host.load(memory_order_relaxed)
    operand[0] = Operand(<Buffer*>array.variable, 0, spec.nbytes, OVERWRITE, False)
    return array


cdef inline bint run_if_brief(Program* program, Operand* operands, int count, int64_t elements, Task* lender) noexcept:
    cdef Request requests[FEW]
    cdef int i, arrays = 0
    if count > FEW or (program.cost * elements if program.flat else program.cost) > BRIEF_COST:
        return False
    for i in range(count):
        if operands[i].buffer:
            if not data_of(operands[i].buffer):
                return False
            requests[arrays] = Request(&operands[i].buffer.variable, operands[i].mode)
            arrays += 1
    if not scheduler.enter_if_free(requests, arrays, lender):
        return False
    cdef int64_t began = trace.begin(Event.RAN)
    cdef bint succeeded = run_now(program, operands, count, elements)
    if began:
        trace.append(Event.RAN, <int64_t>program.name, began, 0, False)
    scheduler.leave()
    return succeeded


cdef int allow_fusion(Task* task, Program* program, Operand* operands, int count, int64_t elements) except -1:
    cdef int i
    for i in range(count):
        if operands[i].buffer != NULL and operands[i].size != operands[i].buffer.variable.weight:
            return 0
    task.fusion_limit = min(get_value(bulk_size), <int>scheduler.MAX_FUSED)
    task.fusion_size = max(program.flat.register_count, program.flat.instruction_count)
    task.fusion_key = elements if task.fusion_limit > 1 else 0
    return 0


cdef inline object execute(Invocation* call, CachedPlan plan, Operator operator, object out):
    cdef Program* program = plan.program
    cdef int i, outputs = len(plan.outputs), count = call.count + outputs
    cdef bint any_copied = plan.writes_operands and assign_roles(call, plan, operator)
    if outputs == 1:
        result = make_output(call, plan, 0)
    elif outputs:
        result = tuple([make_output(call, plan, i) for i in range(outputs)])
    else:
        result = out
    if not program.flat and program.steps.empty():
        return result if plan.job is None else push_gpu_job(call, plan, result)

    cdef Task* lender = lender_of(call.items, call.count if call.any_lent else 0)
    cdef int64_t elements = (<Spec>call.first_spec).size if program.flat else 0
    # Steps that fail are run again as a task to record that. So they must have changed no operand.
    cdef bint repeatable = not (any_copied or (program.may_fail and plan.writes_operands))
    if repeatable and run_if_brief(program, call.operands, count, elements, lender):
        return result
    cdef Task* task = new_native_task(program, call.operands, count, elements)
    if not task:
        raise MemoryError("out of memory for a task")
    if elements >= MIN_FUSED_ELEMENTS and not any_copied:
        allow_fusion(task, program, call.operands, count, elements)
    if call.first_spec:
        task.device = (<Spec>call.first_spec).kind.device
    elif isinstance(result, Array):
        task.device = (<Array>result)._spec.kind.device
    return push_call(call, task, lender, result)


cdef object push_gpu_job(Invocation* call, CachedPlan plan, object result):
    cdef int i, count = call.count + len(plan.outputs)
    cdef list operands = [], overlapping = []
    cdef Operand* operand
    cdef Array array
    for i in range(count):
        operand = &call.operands[i]
        if not operand.buffer:
            operands.append(operand.offset)
            continue
        if i < call.count:
            array = <Array>call.items[i]
        else:
            array = result[i - call.count] if type(result) is tuple else result
        # A view of its own does not keep the array's tape entry alive.
        operands.append(
            make_view(array, array._spec, 0) if array._spec.kind.gpu is None else (cell_of(array), array.offset)
        )
        if operand.copied:
            overlapping.append(i)
    cdef Task* lender = lender_of(call.items, call.count if call.any_lent else 0)
    cdef Task* task = new_job(plan.job(operands, overlapping), count, 0)
    if not task:
        raise MemoryError("out of memory for a task")
    for i in range(count):
        if call.operands[i].buffer:
            scheduler.add_access(task, &call.operands[i].buffer.variable, call.operands[i].mode)
    return push_call(call, task, lender, result)


cdef inline object push_call(Invocation* call, Task* task, Task* lender, object result):
    cdef int urgency = urgency_of(call.shared_with_host)
    cdef Status status
    if not urgency:
        status = scheduler.push(task, lender, NULL)
        return result if status == OK else <int>status
    ticket = push_with_ticket(task, lender, urgency)
    if not isinstance(ticket, Ticket):
        return ticket
    (<Ticket>ticket).result = result
    return ticket if (<Ticket>ticket).urgency else result


cdef inline object call_operator(Operator operator, PyObject** items, int inputs, int count, object out):
    cdef Operand few_operands[FEW]
    cdef uint64_t few_words[FEW + 1]
    cdef vector[Operand] operands
    cdef vector[uint64_t] words
    cdef Invocation call
    cdef CachedPlan plan = None
    call.items, call.inputs, call.count, call.operands, call.key = items, inputs, count, few_operands, few_words
    if count > FEW:
        operands.resize(count)
        words.resize(count + 1)
        call.operands, call.key = operands.data(), words.data()
    if not read_operands(&call, operator):
        return <int>COERCE
    if tracing(Event.ARGUMENT):
        trace_operands(&call)
    if call.one_shape and operator.has_flat_plans.load(memory_order_relaxed):
        plan = find(call.key, count + 1)
    if plan is None:
        key_by_shape(&call)
        plan = find(call.key, count + 1)
        if plan is None:
            return <int>MISS
    if count + len(plan.outputs) > FEW:
        if count <= FEW:
            operands.assign(call.operands, call.operands + count)
        operands.resize(count + len(plan.outputs))
        call.operands = operands.data()
    return execute(&call, plan, operator, out)


cdef inline tuple join_operands(object inputs, object out):
    if out is None:
        return <tuple?>inputs
    return <tuple?>inputs + (<tuple>out if type(out) is tuple else (out,))


cdef object invoke(object operator, object inputs, object out):
    cdef PyObject* few[FEW]
    cdef bint lone = type(inputs) is not tuple
    cdef int i, count = 1 if lone else len(<tuple>inputs)
    enter(b"invoke", <int64_t>(<Operator?>operator).static_name, count)
    if type(out) is tuple or count >= FEW:
        items = join_operands((inputs,) if lone else inputs, out)
        return call_operator(<Operator>operator, PySequence_Fast_ITEMS(items), count, len(items), out)
    for i in range(count):
        few[i] = <PyObject*>inputs if lone else PySequence_Fast_ITEMS(inputs)[i]
    few[count] = <PyObject*>out
    return call_operator(<Operator>operator, few, count, count + (out is not None), out)


cdef object invoke_pair(object operator, object left, object right, object out):
    cdef PyObject* items[3]
    items[0], items[1], items[2] = <PyObject*>left, <PyObject*>right, <PyObject*>out
    enter(b"invoke_pair", <int64_t>(<Operator?>operator).static_name, 2)
    return call_operator(<Operator>operator, items, 2, 2 if out is None else 3, out)


cdef object register_plan(object operator, object inputs, object out, object plan):
    cdef tuple items = join_operands(inputs, out)
    cdef vector[Operand] operands = vector[Operand](len(items))
    cdef vector[uint64_t] words = vector[uint64_t](len(items) + 1)
    cdef Invocation call
    enter(b"register_plan", <int64_t>(<Operator?>operator).static_name, len(<tuple>inputs))
    call.items, call.inputs, call.count = PySequence_Fast_ITEMS(items), len(<tuple>inputs), len(items)
    call.operands, call.key = operands.data(), words.data()
    if not read_operands(&call, <Operator>operator):
        raise TypeError("a plan's operands must be arrays and plain scalars")
    cdef CachedPlan cached = compile_plan(<Operator>operator, items, call.inputs, plan)
    if not cached.program.flat:
        key_by_shape(&call)
    elif call.one_shape:
        (<Operator>operator).has_flat_plans.store(True, memory_order_relaxed)
    else:
        raise ValueError("a flat plan needs array operands of one shape")
    store(cached, call.key, call.count + 1)
