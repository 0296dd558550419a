"""The graph of recorded calls.

An array's `_node` says where it came from, and a node's `edges` are the nodes of its inputs. Nodes never refer to an
array that has a node: they save bare views. So the graph has no cycles, and goes with the last array that can reach
it.
"""

cimport cython
from cpython.ref cimport PyObject, Py_XDECREF, Py_XINCREF
from libcpp.vector cimport vector

from engine._runtime.frontend import abi


cdef extern from *:
    """
    static thread_local void* engine_dying_edges;
    """
    void* dying_edges "engine_dying_edges"  # the list of this thread's outermost `drop_edges`, or NULL

cdef object view = abi.view


cdef void drop_edges(Vertex vertex) noexcept:
    """In a loop, so that any depth stays off the stack. CPython 3.13's trashcan would first recurse 10,000 times."""
    global dying_edges
    cdef vector[PyObject*] own
    cdef PyObject* edges = <PyObject*>vertex.edges
    Py_XINCREF(edges)
    vertex.edges = vertex.origin = None
    if dying_edges:
        (<vector[PyObject*]*>dying_edges).push_back(edges)
        return
    dying_edges = &own
    Py_XDECREF(edges)
    while not own.empty():
        edges = own.back()
        own.pop_back()
        Py_XDECREF(edges)
    dying_edges = NULL


cdef class Vertex:
    """What an array's `_node` holds."""

    def __cinit__(self):
        self.edges, self.alive = (), True

    def __dealloc__(self):
        if self.edges:
            drop_edges(self)

    @property
    def live(self):
        return self.alive if self.origin is None else self.origin.alive


@cython.final
cdef class Leaf(Vertex):
    """Marks an array whose gradient `backward` leaves in `grad`. A pass that reaches it sets `fresh`."""

    def __init__(self, grad, req):
        self.grad, self.req, self.alive = grad, req, req != "null"


cdef class Node(Vertex):
    """One recorded call. It is live until a backward pass releases what it saved; its results are then constants."""

    def __init__(self, edges, saved):
        self.edges, self.saved = edges, saved

    cdef void release(self) noexcept:
        with cython.critical_section(self):
            self.alive, self.edges, self.saved = False, (), None


@cython.final
cdef class OperatorNode(Node):
    """`saved` is the derivative's saved values, and their versions. There is an edge for each wanted input."""


@cython.final
cdef class Port(Vertex):
    """The node of one result of a call that has several."""

    def __init__(self, Node node not None, Py_ssize_t index):
        self.edges, self.origin, self.index = (node,), node, index


@cython.final
cdef class Recast(Vertex):
    """The node of a view that has another array class than the array it views."""

    def __init__(self, Vertex node not None, type source_class, type view_class):
        self.edges, self.origin = (node,), node if node.origin is None else node.origin
        self.source_class, self.view_class = source_class, view_class


def node_of(operand):
    """The node through which a gradient would reach this operand, or None."""
    return vertex_of(<Array>operand) if isinstance(operand, Array) else None


def bare(Array array not None, Vertex node=None):
    """A view of the whole array, with no node or with this one."""
    window = view(array, array._spec, 0)
    window._node = node
    return window
