"""The commonest indices, `x[i]` and `x[i:j]`, without a Python frame. Loops over them seldom repeat an index."""

from cpython.contextvars cimport get_value
from cpython.slice cimport PySlice_GetIndicesEx

from engine._core.handles cimport Array, Spec

cdef enum:
    LONE = -1  # as a count: one row, without the first axis
    RECENT = 64

cdef list recent = [None] * RECENT  # (an array's Spec, a count, the Spec of so many of its rows)


cdef inline Spec spec_of_rows(Spec spec, Py_ssize_t count):
    cdef Py_ssize_t slot = (spec.identity * 7 + count) % RECENT
    cdef tuple entry = recent[slot]
    if entry is None or entry[0] is not spec or <Py_ssize_t>entry[1] != count:
        shape = spec.shape[1:] if count == LONE else (count,) + spec.shape[1:]
        entry = recent[slot] = spec, count, spec.kind.spec(shape)
    return <Spec>entry[2]


def with_quick_rows(general, view, recording):
    """`general(array, key)`, with a shortcut to the ABI's `view` for whole rows, unless `recording` is set."""

    def __getitem__(Array array not None, key):
        cdef Spec spec = array._spec
        cdef Py_ssize_t start, stop, step, count
        if spec is None or not spec.ndim or not spec.size or get_value(recording) is True:
            return general(array, key)
        cdef Py_ssize_t length = spec.dimensions[0], row = spec.nbytes // length
        if type(key) is int and spec.ndim > 1 and -length <= key < length:
            return view(array, spec_of_rows(spec, LONE), (<Py_ssize_t>key + length) % length * row)
        if type(key) is slice:
            try:
                PySlice_GetIndicesEx(key, length, &start, &stop, &step, &count)
            except (TypeError, ValueError):
                count = 0
            if 0 < count < length and step == 1:
                return view(array, spec_of_rows(spec, count), start * row)
        return general(array, key)

    return __getitem__
