"""Puts operator calls on the tape."""

from cpython.contextvars cimport get_value
from cpython.object cimport PyObject
from libcpp.atomic cimport memory_order_relaxed

from engine._core.handles cimport Array, Spec, is_an_array

from .nodes cimport Leaf, OperatorNode, Port, Vertex, vertex_of

from engine._core import hooks
from engine._ops.autodiff.derivative import derive
from engine._ops.calls import as_tuple
from engine._runtime import frontend, scopes
from engine._runtime.errors import MXNetError

cdef object submit = frontend.submit, view = frontend.abi.view, capturing = scopes.capturing

# Marks a view, made while recording, of an array that has no node. A result written there would reach that array
# without its gradient.
UNTRACKED_VIEW = Leaf(None, "null")


def refuse_in_place(name):
    return MXNetError(
        f"{name}: in-place operations (+=, x[i] = y, out=) on arrays that are part of the gradient computation are not "
        "supported while recording; compute a new array, or use autograd.pause()"
    )


cpdef record(operator, tuple inputs, out):
    """Make the call, and put it on the tape if a gradient can reach one of its inputs."""
    cdef list edges = [], wanted = []
    cdef Py_ssize_t position
    cdef Vertex vertex
    capture = get_value(capturing)
    if capture is not None:
        return capture.call(operator, inputs, out)
    for position in range(len(inputs)):
        if is_an_array(<PyObject*>inputs[position]):
            vertex = vertex_of(<Array>inputs[position])
            if vertex is not None:
                edges.append(vertex)
                wanted.append(position)
    if out is not None:
        for array in as_tuple(out):
            if isinstance(array, Array) and (vertex_of(array) is not None or (edges and array._node is UNTRACKED_VIEW)):
                raise refuse_in_place(operator.name)
    elif edges and operator.op.when_recorded is not None:
        return operator.op.when_recorded(*inputs, **operator.attributes)
    result = submit(operator, inputs, out)
    if not edges or result is NotImplemented or result is None:
        return result

    cdef tuple results = result if type(result) is tuple else (result,), values = inputs + results
    derivative = derivative_for(operator, values, len(inputs), wanted)
    cdef OperatorNode node = link(derivative, edges, values, derivative.saved, results)
    if out is not None or derivative.updated:
        mark_stale(node, inputs, [*as_tuple(out), *[inputs[slot] for slot in derivative.updated]])
    return result


cdef object derivative_for(operator, tuple values, Py_ssize_t inputs, list wanted):
    cdef list key = list(wanted)
    cdef Spec spec, first = None
    cdef bint flat = operator.op.elementwise
    for value in values:
        if flat and is_an_array(<PyObject*>value):
            spec = (<Array>value)._spec
            first = spec if first is None else first
            flat = spec is first or spec.shape == first.shape
    for value in values:
        if not is_an_array(<PyObject*>value):
            key.append(type(value))
        else:
            key.append((<Array>value)._spec.kind if flat else (<Array>value)._spec)
    signature = tuple(key)
    derivative = (<dict>operator.derivatives).get(signature)
    return derive(operator, signature, values, inputs, wanted, flat) if derivative is None else derivative


cpdef OperatorNode link(derivative, list edges, tuple values, slots, results):
    """Make the node of a call that saves the values at these slots, and give it to the call's results."""
    cdef list saved = [], versions = []
    cdef Py_ssize_t index
    for slot in slots:
        value = values[slot]
        if is_an_array(<PyObject*>value):
            saved.append(view(value, (<Array>value)._spec, 0))
            versions.append((<Array>value).variable.version.load(memory_order_relaxed))
        else:
            saved.append(value)
            versions.append(None)
    cdef OperatorNode node = OperatorNode.__new__(OperatorNode)
    node.edges, node.saved, node.derivative = edges, (saved, versions), derivative
    if len(results) == 1:
        results[0]._node = node
    else:
        for index in range(len(results)):
            results[index]._node = Port(node, index)
    return node


cdef int mark_stale(OperatorNode node, tuple inputs, list written) except -1:
    """An input that the very call changed is of no use to its gradient."""
    changed = {array._variable for array in written}
    versions = node.saved[1]
    for index, slot in enumerate(node.derivative.saved):
        if slot < len(inputs) and versions[index] is not None and inputs[slot]._variable in changed:
            versions[index] = -1
    return 0


hooks.record = record
