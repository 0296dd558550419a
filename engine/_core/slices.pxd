# A slice's fields, which Cython's own declarations leave out.

from cpython.object cimport PyObject


cdef extern from "Python.h":
    ctypedef struct PySliceObject:
        PyObject* start
        PyObject* stop
        PyObject* step
