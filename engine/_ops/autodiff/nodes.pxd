cimport cython

from engine._core.handles cimport Array


cdef class Vertex:
    cdef readonly object edges  # the vertices of the inputs that want a gradient
    cdef Vertex origin  # the one that decides whether this is live, or None if it does so itself
    cdef bint alive


cdef class Leaf(Vertex):
    cdef readonly object grad
    cdef readonly object req
    cdef public bint fresh


cdef class Node(Vertex):
    cdef readonly object saved

    cdef void release(self) noexcept


cdef class OperatorNode(Node):
    cdef readonly object derivative


cdef class Port(Vertex):
    cdef readonly Py_ssize_t index


cdef class Recast(Vertex):
    cdef readonly type source_class, view_class


cdef inline Vertex vertex_of(Array array):
    """The one through which a gradient would reach the array, or None."""
    cdef Vertex vertex
    with cython.critical_section(array):
        vertex = array.node
    if vertex is None or not (vertex.alive if vertex.origin is None else vertex.origin.alive):
        return None
    return vertex
