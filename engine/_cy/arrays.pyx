# cython: c_api_binop_methods=True
"""Operator calls, and the array methods that are too hot to pass through Python."""

from cpython.contextvars cimport get_value
from cpython.object cimport PyObject

from engine._core cimport abi
from engine._core.handles cimport Array, Ticket, is_an_array

from .watch cimport INVOKE, anyone_watches, note_other, noted

from engine._core import hooks


cdef extern from "Python.h":
    Py_hash_t hash_by_identity "PyBaseObject_Type.tp_hash"(object)

    ctypedef object (*binaryfunc)(object, object)
    ctypedef struct PyNumberMethods:
        binaryfunc nb_add, nb_subtract, nb_multiply, nb_true_divide

    ctypedef struct TypeSlots "PyTypeObject":
        PyNumberMethods* tp_as_number

cdef object recording = hooks.recording

# Places in hooks.ARITHMETIC. The comparisons are in Python's own order.
cdef enum:
    ADD
    SUB
    MUL
    TRUEDIV
    FLOORDIV
    MOD
    POW
    FIRST_COMPARISON
    NEG = 13


cdef inline bint is_result(answer) noexcept:
    return type(answer) is not int and type(answer) is not Ticket


cdef object run(operator, inputs, out):
    answer = abi.invoke(operator, inputs, out)
    if is_result(answer):
        return answer
    return hooks.settle(answer, operator, inputs if type(inputs) is tuple else (inputs,), out)


cpdef submit(operator, inputs, out=None):
    """Run an operator, and leave the tape alone."""
    result = run(operator, inputs, out)
    return noted(INVOKE, (operator, out, *inputs), result) if anyone_watches() else result


cpdef invoke(operator, inputs, out=None):
    """Run an operator, on the tape if recording."""
    if get_value(recording) is True:
        return hooks.record(operator, inputs, out)
    return submit(operator, inputs, out)


cdef inline operator_for(Array array, Py_ssize_t place):
    if array._spec is None or place >= len(array._spec.kind.arithmetic):
        raise TypeError(f"{type(array).__name__} has no arithmetic")
    return array._spec.kind.arithmetic[place]


cdef binary(Array array, int place, left, right, out):
    operator = operator_for(array, place)
    if get_value(recording) is True:
        return hooks.record(operator, (left, right), out)
    note_other()
    answer = abi.invoke_pair(operator, left, right, out)
    return answer if is_result(answer) else hooks.settle(answer, operator, (left, right), out)


cdef inline either_way(int place, left, right):
    return binary(<Array>(left if is_an_array(<PyObject*>left) else right), place, left, right, None)


cdef class NativeMethods(Array):
    # Each arithmetic method is a C slot, and serves the reflected form too.

    def asnumpy(self):
        """A NumPy copy of the values, once every write pushed so far has finished."""
        note_other()
        answer = abi.copy_out(self)
        return answer if is_result(answer) else hooks.await_result(answer)

    def wait_to_read(self):
        """Wait until every write pushed so far has finished, and raise its error if one failed."""
        note_other()
        answer = abi.mark(self, False)
        if answer is not None:
            hooks.await_result(answer)

    def __getitem__(self, key):
        rows = None if get_value(recording) is True else abi.view_rows(self, key)
        if rows is None:
            return hooks.index(self, key)
        note_other()
        return rows

    def __setitem__(self, key, value):
        hooks.assign(self, key, value)

    def __delitem__(self, key):
        raise TypeError("an array's elements cannot be deleted")

    def __hash__(self):
        return hash_by_identity(self)

    def __richcmp__(self, other, int comparison):
        return binary(self, FIRST_COMPARISON + comparison, self, other, None)

    def __neg__(self):
        return invoke(operator_for(self, NEG), (self,))

    def __add__(left, right):
        return either_way(ADD, left, right)

    def __iadd__(self, other):
        return binary(self, ADD, self, other, self)

    def __sub__(left, right):
        return either_way(SUB, left, right)

    def __isub__(self, other):
        return binary(self, SUB, self, other, self)

    def __mul__(left, right):
        return either_way(MUL, left, right)

    def __imul__(self, other):
        return binary(self, MUL, self, other, self)

    def __truediv__(left, right):
        return either_way(TRUEDIV, left, right)

    def __itruediv__(self, other):
        return binary(self, TRUEDIV, self, other, self)

    def __floordiv__(left, right):
        return either_way(FLOORDIV, left, right)

    def __ifloordiv__(self, other):
        return binary(self, FLOORDIV, self, other, self)

    def __mod__(left, right):
        return either_way(MOD, left, right)

    def __imod__(self, other):
        return binary(self, MOD, self, other, self)

    def __pow__(left, right, modulus):
        return either_way(POW, left, right) if modulus is None else NotImplemented


class ArrayBase(NativeMethods):
    __slots__ = ()

    def __init_subclass__(cls):
        # Cython also lists the slots as methods, so a subclass would reach them by a lookup and a call by name.
        cdef PyNumberMethods* own = (<TypeSlots*>cls).tp_as_number
        cdef PyNumberMethods* base = (<TypeSlots*>NativeMethods).tp_as_number
        names = [f"__{side}{name}__" for name in ("add", "sub", "mul", "truediv") for side in ("", "r")]
        if all([getattr(cls, name) is getattr(NativeMethods, name) for name in names]):
            own.nb_add, own.nb_subtract = base.nb_add, base.nb_subtract
            own.nb_multiply, own.nb_true_divide = base.nb_multiply, base.nb_true_divide
