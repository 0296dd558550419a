# cython: nonecheck=True
"""The owning objects that ABI entries return, and the immutable descriptions that plans are keyed by.

Each releases what it owns in a C destructor, which never waits and, unlike `__del__`, cannot swallow an interrupt.
"""

cimport cython
from cpython.object cimport PyObject, PyTypeObject
from cpython.ref cimport Py_XDECREF
from libcpp.atomic cimport memory_order_acquire, memory_order_relaxed

from .buffers cimport EMBEDDED, lines_for, new_buffer
from .copying cimport LINE
from .scheduler cimport init_variable, release_task, release_variable, variable_number
from .storage cimport VARIABLE, allocate, deallocate, drop_buried

from operator import index

from .plan import MAX_DIMENSIONS

cnp.import_array()

cdef extern from *:
    """#define engine_instantiate(type, no_arguments) ((type)->tp_new((type), (no_arguments), NULL))"""
    object instantiate "engine_instantiate"(PyTypeObject*, PyObject*)

cdef enum:
    MAX_SPECS = 4096  # for each kind; dropping them costs only plan misses
    RECENT_ROWS = 64

MAX_BYTES = 1 << 47  # the address space
cdef atomic[uint64_t] identities
identities.store(16)  # lower numbers stand for scalars' types
cdef dict static_names = {}
cdef list recent_rows = [None] * RECENT_ROWS

include "recycling.pxi"


@cython.final
cdef class Kind:
    def __init__(
        self, cnp.dtype dtype not None, context, type array_class not None, int device, allocator=None, gpu=None
    ):
        if not issubclass(array_class, Array):
            raise TypeError(f"{array_class} is not an array class")
        self.dtype, self.context, self.array_class, self.device = dtype, context, array_class, device
        self.allocate, self.gpu = allocator, gpu
        self.arithmetic = getattr(array_class, "_arithmetic", ())
        self.identity = identities.fetch_add(1)
        self.specs = {}
        recycle_instances(array_class)

    cpdef Spec spec(self, tuple shape):
        cdef Spec spec = self.specs.get(shape)
        if spec is not None:
            return spec
        shape = tuple([index(length) for length in shape])
        if len(shape) > MAX_DIMENSIONS:
            raise ValueError(f"an array has at most {MAX_DIMENSIONS} axes, got {len(shape)}")
        spec = Spec.__new__(Spec)
        size, span = 1, self.dtype.itemsize
        for length in shape:
            if length < 0:
                raise ValueError(f"shape {shape} has a negative length")
            size, span = size * length, span * (length or 1)
            if span > MAX_BYTES:
                raise ValueError(f"an array of shape {shape} and dtype {self.dtype} is too large for any memory")
            spec.dimensions[spec.ndim] = length
            spec.ndim += 1
        spec.kind, spec.shape, spec.size, spec.nbytes = self, shape, size, size * self.dtype.itemsize
        spec.identity, spec.siblings = identities.fetch_add(1), {}
        if len(self.specs) >= MAX_SPECS:
            self.specs.clear()
        return self.specs.setdefault(shape, spec)


@cython.final
cdef class Rows:
    cdef uint64_t whole
    cdef Py_ssize_t count
    cdef Spec spec


@cython.final
cdef class Spec:
    def __init__(self):
        raise TypeError("a Spec comes from Kind.spec")

    cdef Spec as_kind(self, Kind kind):
        """The Spec of that kind with this shape, found without hashing the shape."""
        cdef Spec sibling = self.siblings.get(kind)
        return sibling if sibling is not None else self.siblings.setdefault(kind, kind.spec(self.shape))

    cdef Spec rows(self, Py_ssize_t count):
        """The Spec of so many rows. Loops over an array seldom repeat an index, but do repeat this."""
        cdef Py_ssize_t slot = (self.identity * 7 + count) % RECENT_ROWS
        cdef Rows entry = <Rows>shared_item(recent_rows, slot)
        if entry is None or entry.whole != self.identity or entry.count != count:
            entry = Rows.__new__(Rows)
            entry.whole, entry.count = self.identity, count
            entry.spec = self.kind.spec(self.shape[1:] if count == LONE else (count,) + self.shape[1:])
            recent_rows[slot] = entry
        return entry.spec

    def __repr__(self):
        return f"Spec({self.shape}, {self.kind.dtype}, {self.kind.context})"


cdef const char* static_text(str name) except NULL:
    # A failure or a profile may name an operator long after the operator is gone.
    cdef bytes encoded = static_names.get(name) or static_names.setdefault(name, name.encode())
    return encoded


cdef class Operator:
    def __cinit__(self):
        self.identity = identities.fetch_add(1)
        self.static_name = b"operator"
        self.has_flat_plans.store(False)

    def __init__(self, str name not None):
        self.name, self.static_name = name, static_text(name)


@cython.final
@cython.freelist(16)
@cython.no_gc  # a result never refers to its own ticket
cdef class Ticket:
    def __init__(self):
        raise TypeError("a Ticket comes from a push")

    def __dealloc__(self):
        if self.task:
            release_task(self.task)
            drop_buried()

    @property
    def serial(self):
        return self.task.serial


cdef Ticket new_ticket(Task* task):
    if not task:
        raise MemoryError("out of memory for a task")
    cdef Ticket ticket = Ticket.__new__(Ticket)
    ticket.task = task
    return ticket


cdef class Handle:
    def __dealloc__(self):
        if self.variable:
            release_variable(self.variable)
            drop_buried()

    @property
    def _variable(self):
        return variable_number(self.variable) if self.variable else 0

    @property
    def _version(self):
        return self.variable.version.load(memory_order_relaxed) if self.variable else 0


cdef void destroy_var(Variable* variable) noexcept nogil:
    deallocate(variable, sizeof(Variable), VARIABLE)


cdef class Var(Handle):
    """Stands for anything that tasks share. Tasks that read it run together; one that writes it runs alone."""

    def __cinit__(self):
        self.variable = <Variable*>allocate(sizeof(Variable), VARIABLE)
        if not self.variable:
            raise MemoryError("out of memory for a variable")
        init_variable(self.variable, 0, destroy_var)

    def __init__(self):
        pass

    def __repr__(self):
        return f"<Var {self._variable}>"


cdef class Array(Handle):
    def __init__(self, handle):
        # MXNet's pickles make a blank array from None, and then give it a state.
        if handle is not None:
            raise TypeError(f"{type(self).__name__} cannot be made directly: use a function such as array or zeros")

    @property
    def _node(self):
        with cython.critical_section(self):
            return self.node

    @_node.setter
    def _node(self, node):
        with cython.critical_section(self):
            self.node = node
        if node is not None:
            track(self)

    @property
    def shape(self):
        """The length of each axis."""
        return self._spec.shape

    @property
    def size(self):
        """The number of elements."""
        return self._spec.size

    @property
    def ndim(self):
        """The number of axes."""
        return self._spec.ndim


@cython.nonecheck(False)
cdef Array new_array(Spec spec, Buffer* buffer, int64_t offset):
    if not buffer:
        raise MemoryError("out of memory for an array")
    cdef Array array = blank_array(spec.kind.array_class)
    array.variable, array.offset, array._spec = &buffer.variable, offset, spec
    return array


@cython.nonecheck(False)
cdef Array pooled_array(Spec spec):
    return new_array(spec, buffer_for(spec.nbytes), 0)
