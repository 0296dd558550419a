"""Repeats the ABI calls that a Python function made for the same arguments, without entering the function.

Nothing is decided here. A call that keeps coming is watched once; if all that it did was to prepare operands and make
one array call, that becomes its recipe. `engine._runtime.repeats` says which functions may be treated so.
"""

cimport cython
from cpython.contextvars cimport get_value
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport uint64_t
from libc.string cimport memcpy
from libcpp.atomic cimport atomic, memory_order_relaxed
from libcpp.vector cimport vector

from engine._core cimport abi
from engine._core.handles cimport Array, array_destructor, shared_item
from engine._core.slices cimport PySliceObject

from .arrays cimport run
from .watch cimport (
    AFRESH, INVOKE, MAX_STEPS, NEW_ARRAY, OTHER, VIEW, Entry, PyObject_Vectorcall, anyone_watches, journal, watched,
)

from functools import update_wrapper
from types import MethodType

from numpy import dtype

from engine._core import hooks


cdef extern from "Python.h":
    ctypedef object (*vectorcallfunc)(PyObject*, PyObject**, size_t, PyObject*)
    ctypedef struct TypeSlots "PyTypeObject":
        Py_ssize_t tp_vectorcall_offset
        unsigned long tp_flags

    unsigned long Py_TPFLAGS_HAVE_VECTORCALL, Py_TPFLAGS_METHOD_DESCRIPTOR
    Py_ssize_t PyVectorcall_NARGS(size_t)
    bint PyUnicode_CHECK_INTERNED(object)

cdef enum:
    MAX_WORDS = 64
    MAX_ARRAYS = 8
    SLOT_BITS = 12
    SLOTS = 1 << SLOT_BITS
    # Watching costs several calls' time, so a call must first come this often with no other in its slot between.
    SIGHTINGS = 4
    CONSTANT = -1

# A word of a key is the address of an object that the recipe keeps alive, or starts with one of these in its low bits.
cdef enum:
    INTEGER = 1  # the value follows, as for the next two
    FLOAT
    CONTEXT
    TUPLE  # above it is the length, and the items follow
    LIST
    SLICE
    SEEN_ARRAY  # above it is the position of the same array's first appearance
    TAG_BITS = 3

cdef enum Returns:
    RESULT
    LIST_OF_RESULTS
    NOTHING

cdef struct Key:
    uint64_t words[MAX_WORDS]
    int length
    PyObject* values[MAX_ARRAYS + MAX_STEPS]  # owned: the arrays among the arguments, then what the steps prepare
    int count
    PyObject* kept  # NULL, or a list for the objects whose addresses are in the words

cdef object recording = hooks.recording
cdef object dtype_class = dtype
cdef list recipes = [None] * SLOTS  # a Recipe never changes once it is here
cdef atomic[uint64_t] sightings[SLOTS]  # the last digest that missed, plus how often it has
cdef list last_context = [(None, 0)]  # and its hash, which takes a Python call


@cython.final
cdef class Step:
    cdef Entry entry
    cdef object subject  # the operator, spec or function
    cdef tuple constants  # the operands, with None for those that come from `sources`
    cdef vector[int] sources  # for each operand, its place among a Key's values, or CONSTANT
    cdef long offset


@cython.final
cdef class Recipe:
    cdef vector[uint64_t] words
    cdef list kept
    cdef tuple steps  # empty if the call cannot be repeated
    cdef Returns returns


@cython.final
cdef class Repeater:
    cdef vectorcallfunc vectorcall
    cdef object function
    cdef tuple scopes
    cdef type context_class
    cdef atomic[int] last_slot  # a guess, which spares a loop the digest
    cdef dict __dict__
    cdef object __weakref__

    def __call__(self, /, *arguments, **keywords):
        return self.function(*arguments, **keywords)

    def __get__(self, instance, _owner):
        return self if instance is None else MethodType(self, instance)

    def __getattr__(self, name):
        return getattr(self.function, name)

    @property
    def __class__(self):
        # So `inspect` and its users see a function under either frontend.
        return type(self.function)

    def __reduce__(self):
        return self.__qualname__

    def __repr__(self):
        return repr(self.function)


def repeater(function, tuple scopes, type context_class):
    """`function`, whose ABI calls depend only on its arguments and on these context variables."""
    cdef Repeater wrapper = Repeater.__new__(Repeater)
    wrapper.vectorcall = <vectorcallfunc>call
    wrapper.last_slot.store(0, memory_order_relaxed)
    wrapper.function, wrapper.scopes, wrapper.context_class = function, scopes, context_class
    return update_wrapper(wrapper, function)


cdef void call_without_tuples(Repeater sample) noexcept:
    # Cython has no way to declare that instances are called by vectorcall, and as methods without being bound.
    cdef TypeSlots* slots = <TypeSlots*>Repeater
    slots.tp_vectorcall_offset = <char*>&sample.vectorcall - <char*><PyObject*>sample
    slots.tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR


call_without_tuples(Repeater.__new__(Repeater))


# ---- Keys

cdef inline void add_word(Key* key, uint64_t word) noexcept:
    key.words[key.length] = word
    key.length += 1


cdef inline bint add_address(Key* key, item) except -1:
    add_word(key, <size_t><PyObject*>item)
    if key.kept:
        (<list>key.kept).append(item)
    return True


cdef inline void hold(Key* key, value) noexcept:
    Py_INCREF(value)
    key.values[key.count] = <PyObject*>value
    key.count += 1


cdef inline int place_of(Key* key, value) noexcept:
    cdef int i
    for i in range(key.count):
        if key.values[i] == <PyObject*>value:
            return i
    return CONSTANT


cdef inline bint add(Key* key, item, Repeater owner) except -1:
    """False if the item cannot be part of a key."""
    cdef int overflow = 0
    if key.length + 2 > MAX_WORDS:
        return False
    if item is None or item is False or item is True or item is Ellipsis:
        return add_address(key, item)
    if <void*>(<PyObject*>item).ob_type.tp_dealloc == array_destructor:
        return add_array(key, <Array>item)
    if type(item) is int:
        add_word(key, INTEGER)
        add_word(key, PyLong_AsLongLongAndOverflow(item, &overflow))
        return not overflow
    return add_other(key, item, owner)


cdef inline bint add_array(Key* key, Array array) except -1:
    cdef int place = place_of(key, array)
    if place != CONSTANT:
        add_word(key, place << TAG_BITS | SEEN_ARRAY)
        return True
    if key.count == MAX_ARRAYS:
        return False
    hold(key, array)
    return array._spec is not None and add_address(key, array._spec)


cdef bint add_other(Key* key, item, Repeater owner) except -1:
    cdef double real
    cdef tuple known
    if type(item) is float:
        real = PyFloat_AS_DOUBLE(item)
        add_word(key, FLOAT)
        memcpy(&key.words[key.length], &real, sizeof(double))
        key.length += 1
        return True
    if type(item) is tuple or type(item) is list:
        if len(item) > MAX_WORDS:
            return False
        known = item if type(item) is tuple else tuple(item)
        add_word(key, len(known) << TAG_BITS | (TUPLE if known is item else LIST))
        for part in known:
            if not add(key, part, owner):
                return False
        return True
    if type(item) is slice:
        add_word(key, SLICE)
        return (add(key, <object>(<PySliceObject*>item).start, owner)
                and add(key, <object>(<PySliceObject*>item).stop, owner)
                and add(key, <object>(<PySliceObject*>item).step, owner))
    if type(item) is str:
        return PyUnicode_CHECK_INTERNED(item) and add_address(key, item)
    if type(item) is owner.context_class:
        known = <tuple>shared_item(last_context, 0)
        if known[0] is not item:
            known = last_context[0] = item, hash(item)
        add_word(key, CONTEXT)
        add_word(key, <Py_ssize_t>known[1])
        return True
    if isinstance(item, Array):
        return add_array(key, <Array>item)
    return (type(item) is type or isinstance(item, dtype_class)) and add_address(key, item)


cdef inline bint read_call(Key* key, Repeater owner, PyObject** arguments, Py_ssize_t count, PyObject* names) except -1:
    cdef Py_ssize_t i
    add_address(key, owner)
    for i in range(len(owner.scopes)):
        if not add(key, get_value(owner.scopes[i]), owner):
            return False
    if not add(key, <object>names if names else None, owner):
        return False
    for i in range(count + (len(<tuple>names) if names else 0)):
        if not add(key, <object>arguments[i], owner):
            return False
    return True


cdef inline void release(Key* key) noexcept:
    while key.count:
        key.count -= 1
        Py_XDECREF(key.values[key.count])


cdef inline uint64_t digest_of(Key* key) noexcept:
    cdef uint64_t digest = 0
    cdef int i
    for i in range(key.length):
        digest = (digest << 23 | digest >> 41) + key.words[i] * 0x9E3779B97F4A7C15ULL
    return (digest ^ digest >> 32) * 0x9E3779B97F4A7C15ULL


cdef inline bint matches(Recipe recipe, Key* key) noexcept:
    cdef int i
    if recipe is None or recipe.words.size() != <size_t>key.length:
        return False
    for i in range(key.length):  # memcmp's wide loads would stall on words that have only just been stored
        if recipe.words[i] != key.words[i]:
            return False
    return True


# ---- Calls

cdef object call(PyObject* callee, PyObject** arguments, size_t count, PyObject* names):
    cdef Key key
    cdef Recipe recipe
    cdef uint64_t digest, seen
    cdef Py_ssize_t slot
    if get_value(recording) is True or (anyone_watches() and journal() is not None):
        return PyObject_Vectorcall((<Repeater>callee).function, arguments, count, names)
    key.length, key.count, key.kept = 0, 0, <PyObject*>NULL
    try:
        if read_call(&key, <Repeater>callee, arguments, PyVectorcall_NARGS(count), names):
            recipe = <Recipe>shared_item(recipes, (<Repeater>callee).last_slot.load(memory_order_relaxed))
            if matches(recipe, &key) and recipe.steps:
                return follow(recipe, &key)
            digest = digest_of(&key)
            slot = digest >> (64 - SLOT_BITS)
            recipe = <Recipe>shared_item(recipes, slot)
            if matches(recipe, &key):
                (<Repeater>callee).last_slot.store(slot, memory_order_relaxed)
            else:
                (<Repeater>callee).last_slot.store(slot ^ 1, memory_order_relaxed)
                recipe = <Recipe>shared_item(recipes, slot ^ 1)
                if not matches(recipe, &key):
                    recipe = None
            if recipe is None:
                digest -= digest % SIGHTINGS
                seen = sightings[slot].load(memory_order_relaxed)
                if seen == digest + SIGHTINGS - 2:
                    sightings[slot].store(0, memory_order_relaxed)
                    return learn(<Repeater>callee, arguments, count, names, slot)
                sightings[slot].store(seen + 1 if seen - digest < SIGHTINGS else digest, memory_order_relaxed)
            elif recipe.steps:
                return follow(recipe, &key)
    finally:
        release(&key)
    return PyObject_Vectorcall((<Repeater>callee).function, arguments, count, names)


cdef inline object operand(Step step, Py_ssize_t position, Key* key):
    cdef int source = step.sources[position]
    return step.constants[position] if source == CONSTANT else <object>key.values[source]


cdef inline object take(Step step, Key* key):
    cdef Py_ssize_t i
    if step.entry == VIEW:
        return abi.view(operand(step, 0, key), step.subject, step.offset)
    if step.entry == NEW_ARRAY:
        return abi.new_array(step.subject)
    if step.entry == AFRESH:
        return step.subject(step.constants[0])
    if step.sources.size() == 2:
        return run(step.subject, operand(step, 1, key), operand(step, 0, key))
    inputs = PyTuple_New(step.sources.size() - 1)
    for i in range(1, <Py_ssize_t>step.sources.size()):
        item = operand(step, i, key)
        Py_INCREF(item)
        PyTuple_SET_ITEM(inputs, i - 1, item)
    return run(step.subject, inputs, operand(step, 0, key))


cdef inline object follow(Recipe recipe, Key* key):
    cdef Py_ssize_t i, last = len(recipe.steps) - 1
    for i in range(last):
        hold(key, take(<Step>recipe.steps[i], key))
    result = take(<Step>recipe.steps[last], key)
    if recipe.returns == RESULT:
        return result
    return list(result) if recipe.returns == LIST_OF_RESULTS else None


# ---- Learning

cdef object learn(Repeater owner, PyObject** arguments, size_t count, PyObject* names, Py_ssize_t slot):
    cdef Recipe recipe = Recipe.__new__(Recipe)
    cdef list calls = []
    cdef Key key
    recipe.kept = []
    key.length, key.count, key.kept = 0, 0, <PyObject*>recipe.kept
    try:
        if not read_call(&key, owner, arguments, PyVectorcall_NARGS(count), names):  # a list has changed meanwhile
            return PyObject_Vectorcall(owner.function, arguments, count, names)
        result = watched(calls, owner.function, arguments, count, names)
        recipe.words.assign(key.words, key.words + key.length)
        recipe.steps = steps_of(calls, &key) if ends_with(recipe, calls, result) else ()
    finally:
        release(&key)
    recipes[slot ^ 1], recipes[slot] = shared_item(recipes, slot) or shared_item(recipes, slot ^ 1), recipe
    return result


cdef bint ends_with(Recipe recipe, list calls, result) except -1:
    """Whether the function's result follows from its last call's. If so, note how."""
    if not calls:
        return False
    entry, _, last = calls[len(calls) - 1]
    if result is last:
        recipe.returns = RESULT
        return entry != AFRESH and entry != OTHER
    if type(result) is list and type(last) is tuple:
        recipe.returns = LIST_OF_RESULTS
        return list(map(id, result)) == list(map(id, last))
    recipe.returns = NOTHING
    return result is None and entry == INVOKE


cdef tuple steps_of(list calls, Key* key):
    """The calls as steps, if each but the last only prepares an operand for a later one, and otherwise none.

    That also rules out whatever a signal handler or a finalizer did while the function was watched.
    """
    cdef Step step
    cdef list steps = [], constants
    cdef set unused = set()
    cdef int source
    for entry, arguments, result in calls:
        step = Step.__new__(Step)
        step.entry, step.subject, constants = entry, arguments[0], []
        if entry == VIEW:
            step.subject, step.offset = step.subject
        for item in arguments[1:]:
            source = place_of(key, item)
            if source == CONSTANT and not (entry == AFRESH or item is None or type(item) in (int, float, bool)):
                return ()
            unused.discard(source)
            step.sources.push_back(source)
            constants.append(item if source == CONSTANT else None)
        step.constants = tuple(constants)
        steps.append(step)
        unused.add(key.count)
        hold(key, result)
    return tuple(steps) if len(unused) == 1 else ()
