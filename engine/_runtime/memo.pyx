"""A cache of a function's results for the arguments that users pass: shapes, indices and attributes.

`lru_cache` will not do. It refuses lists and slices, and inside a tuple takes 1, 1.0 and True for each other.
"""

cimport cython
from cpython.contextvars cimport get_value
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsUnsignedLongLongMask
from cpython.number cimport PyIndex_Check
from cpython.object cimport Py_TYPE, PyObject, PyObject_Hash
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from engine._core.slices cimport PySliceObject

from numpy import floating, generic

cdef enum:
    MAX_DEPTH = 32

cdef struct Digest:
    uint64_t value
    Py_ssize_t room  # for more items; negative once the arguments have proved unfit to keep


cdef inline void mix(Digest* digest, uint64_t word) noexcept:
    digest.value = (digest.value ^ word) * 0x9E3779B97F4A7C15ULL
    digest.value ^= digest.value >> 29


cdef inline uint64_t bits_of(double number) noexcept:
    cdef uint64_t bits
    memcpy(&bits, &number, 8)
    return bits


cdef int absorb(Digest* digest, item, int depth) except -1:
    digest.room = digest.room - 1 if depth < MAX_DEPTH else -1
    if digest.room < 0:
        return 0
    mix(digest, <size_t>Py_TYPE(item))
    if item is None:
        pass
    elif type(item) is int:
        mix(digest, PyLong_AsUnsignedLongLongMask(item))
    elif type(item) is str or type(item) is bool:
        mix(digest, <uint64_t>PyObject_Hash(item))
    elif type(item) is tuple:
        mix(digest, len(<tuple>item))
        for part in <tuple>item:
            absorb(digest, part, depth + 1)
    elif type(item) is slice:
        absorb(digest, <object>(<PySliceObject*>item).start, depth + 1)
        absorb(digest, <object>(<PySliceObject*>item).stop, depth + 1)
        absorb(digest, <object>(<PySliceObject*>item).step, depth + 1)
    elif type(item) is float:
        mix(digest, bits_of(PyFloat_AS_DOUBLE(item)))
    elif type(item) is list:
        absorb(digest, tuple(<list>item), depth + 1)
    elif type(item) is dict:
        for name, part in (<dict>item).items():
            absorb(digest, name, depth + 1)
            absorb(digest, part, depth + 1)
    elif PyIndex_Check(item) and not isinstance(item, (int, generic)):  # an array, whose elements may change
        digest.room = -1
    else:
        try:
            mix(digest, <uint64_t>PyObject_Hash(item))
        except TypeError:
            digest.room = -1
    return 0


cdef bint same(a, b) except -1:
    cdef Py_ssize_t i
    if a is b:
        return True
    if type(a) is not type(b):
        return False
    if type(a) is tuple:
        if len(<tuple>a) != len(<tuple>b):
            return False
        for i in range(len(<tuple>a)):
            if not same((<tuple>a)[i], (<tuple>b)[i]):
                return False
        return True
    if type(a) is slice:
        return (same(<object>(<PySliceObject*>a).start, <object>(<PySliceObject*>b).start)
                and same(<object>(<PySliceObject*>a).stop, <object>(<PySliceObject*>b).stop)
                and same(<object>(<PySliceObject*>a).step, <object>(<PySliceObject*>b).step))
    if type(a) is list:
        return same(tuple(<list>a), tuple(<list>b))
    if type(a) is dict:
        for name, part in (<dict>a).items():
            if not same(part, (<dict>b).get(name, b)):
                return False
        return len(<dict>a) == len(<dict>b)
    if type(a) is not int and (type(a) is float or isinstance(a, floating)):
        return bits_of(a) == bits_of(b)
    return a == b


cdef object snapshot(item):
    """A copy that shares no list or dict with `item`."""
    if type(item) is tuple:
        return tuple([snapshot(part) for part in <tuple>item])
    if type(item) is list:
        return [snapshot(part) for part in <list>item]
    if type(item) is dict:
        return {name: snapshot(part) for name, part in (<dict>item).items()}
    return item


@cython.final
cdef class Memo:
    """`function`, remembered by its arguments and by the value of a context variable that it reads.

    It starts afresh after `capacity` results. Arguments with an array in them, or over `largest` items, are not kept.
    """

    cdef object function, variable
    cdef dict entries  # (arguments, the variable's value, result), by digest
    cdef Py_ssize_t capacity, largest

    def __init__(self, function, variable=None, Py_ssize_t capacity=1024, Py_ssize_t largest=128):
        self.function, self.variable, self.capacity, self.largest = function, variable, capacity, largest
        self.entries = {}

    def __call__(self, *arguments):
        cdef Digest digest = Digest(0, self.largest)
        setting = None if self.variable is None else get_value(self.variable)
        mix(&digest, <size_t><PyObject*>setting)
        absorb(&digest, arguments, 0)
        if digest.room < 0:
            return self.function(*arguments)
        key = digest.value >> 4
        cdef tuple entry = self.entries.get(key)
        if entry is None or entry[1] is not setting or not same(entry[0], arguments):
            entry = snapshot(arguments), setting, self.function(*arguments)
            if len(self.entries) >= self.capacity:
                self.entries.clear()
            self.entries[key] = entry
        return entry[2]
