"""The backward pass. All its state is its own, so passes may run in several threads, and inside each other."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libcpp.atomic cimport memory_order_relaxed

from engine._core.handles cimport Array

from .nodes cimport Leaf, Node, OperatorNode, Port, Recast, Vertex, vertex_of

from engine._ops.autodiff import recorder, tape
from engine._ops.autodiff.nodes import bare
from engine._ops.autodiff.tape import attach, filled, recast
from engine._ops.elementwise import add
from engine._ops.layout import reshape
from engine._runtime import frontend
from engine._runtime.errors import MXNetError

cdef object submit = frontend.submit, new_array = frontend.abi.new_array
cdef object ADD = add.operator({}), STORE = tape.STORE
cdef list NO_EDGES = []


@cython.final
@cython.no_gc
cdef class Visit:
    """One pass's business with one node. Nothing that it refers to can refer back."""

    cdef Vertex node
    cdef list edges  # Visits: the node's edges as they were at the start, whoever releases it meanwhile
    cdef Py_ssize_t waiting  # how many uses of the node are still to be visited
    cdef object gradient  # so far; a dict by index if the node has several results
    cdef bint owns_gradient  # nothing else refers to it, so it may be changed in place
    cdef bint keeps_gradient  # for the caller


@cython.final
cdef class BackwardPass:
    """Visits each node that the heads depend on, once all the nodes that use its result have been visited."""

    cdef bint retain_graph, create_graph, train_mode, fills_leaves
    cdef object run
    cdef dict visits

    def __init__(self, bint retain_graph, bint create_graph, bint train_mode):
        self.retain_graph, self.create_graph, self.train_mode = retain_graph, create_graph, train_mode
        self.run = recorder.record if create_graph else submit
        self.visits = {}

    def into_leaves(self, heads, head_gradients):
        """Write or add each reached leaf's gradient to its `grad`."""
        self.fills_leaves = True
        self.walk(self.start(heads, head_gradients))

    def with_respect_to(self, variables, heads, head_gradients):
        """The gradients of `variables`, as new arrays."""
        cdef list visits = [], gradients = []
        cdef Visit visit
        ready = self.start(heads, head_gradients)
        for position, x in enumerate(variables):
            visit = self.visits.get(vertex_of(x)) if isinstance(x, Array) else None
            if visit is None:
                raise MXNetError(f"variable {position} was not recorded as an input of the heads; use attach_grad")
            visit.keeps_gradient = True
            visits.append(visit)
        self.walk(ready)
        for x, visit in zip(variables, visits):
            gradient = self.run(STORE, (0 if visit.gradient is None else visit.gradient,), new_array(x._spec))
            if self.create_graph and vertex_of(gradient) is None:  # a constant, which may still be differentiated
                (gradient,) = attach("grad", [x], [gradient], no_gradient)
            gradients.append(gradient)
        return gradients

    cdef Visit visit_for(self, Vertex node, list unseen):
        cdef Visit visit = self.visits.get(node)
        if visit is None:
            visit = self.visits[node] = Visit.__new__(Visit)
            visit.node = node
            unseen.append(visit)
        return visit

    cdef list start(self, heads, head_gradients):
        """Count each node's uses, and return the visits of those that have none."""
        cdef list unseen = []
        cdef Visit visit, edge
        for head, gradient in zip(heads, head_gradients, strict=True):
            if not isinstance(head, Array) or not (gradient is None or isinstance(gradient, Array)):
                raise TypeError(f"heads and their gradients must be arrays, not {type(head)} and {type(gradient)}")
            node = vertex_of(head)
            if node is None:
                raise MXNetError(
                    "cannot differentiate an array that is not in a recorded graph: compute it inside "
                    "autograd.record() from arrays that have had attach_grad(), and pass retain_graph=True to "
                    "differentiate it more than once"
                )
            if gradient is not None and gradient.shape != head.shape:
                if gradient.size != head.size:
                    raise MXNetError(f"a head of shape {head.shape} cannot have a gradient of shape {gradient.shape}")
                gradient = self.run(reshape.operator({"newshape": head.shape}), (gradient,), None)
            # A copy, since the caller's array may be a `grad` that this pass overwrites.
            seed = self.run(STORE, (1 if gradient is None else gradient,), new_array((<Array>head)._spec))
            self.accumulate(self.visit_for(node, unseen), seed)

        cdef list roots = list(unseen)
        while unseen:
            visit = unseen.pop()
            with cython.critical_section(visit.node):
                own = visit.node.edges
            visit.edges = [self.visit_for(node, unseen) for node in own] if own else NO_EDGES
            for edge in visit.edges:
                edge.waiting += 1
        return [visit for visit in roots if not visit.waiting]

    cdef int walk(self, list ready) except -1:
        cdef Visit visit, edge
        self.visits = None  # so that a node is let go as soon as it has been visited
        while ready:
            PyErr_CheckSignals()
            visit = ready.pop()
            self.pass_on(visit)
            if not visit.keeps_gradient:
                visit.gradient = None
            for edge in visit.edges:
                edge.waiting -= 1
                if not edge.waiting:
                    ready.append(edge)
            visit.edges = None
        return 0

    cdef int pass_on(self, Visit visit) except -1:
        cdef Vertex node = visit.node
        cdef Visit call
        gradient = visit.gradient
        if type(node) is Leaf:
            if self.fills_leaves:
                fill(<Leaf>node, gradient)
        elif gradient is None:
            pass
        elif type(node) is Port:
            call = visit.edges[0]
            if call.gradient is None:
                call.gradient = {}
            other = call.gradient.get((<Port>node).index)
            call.gradient[(<Port>node).index] = gradient if other is None else self.run(ADD, (other, gradient), None)
        elif type(node) is Recast:
            self.accumulate(visit.edges[0], recast(gradient, (<Recast>node).source_class))
        else:
            if type(node) is OperatorNode:
                self.visit_operator(<OperatorNode>node, gradient, visit.edges)
            else:
                self.visit_python(<Node>node, gradient, visit.edges)
            if not self.retain_graph:
                (<Node>node).release()
        return 0

    cdef int accumulate(self, Visit visit, gradient) except -1:
        if visit.gradient is None:
            visit.gradient = gradient
        else:
            visit.gradient = self.run(ADD, (visit.gradient, gradient), visit.gradient if visit.owns_gradient else None)
            visit.owns_gradient = not self.create_graph
        return 0

    cdef int accumulate_window(self, Visit visit, derivative, gradient) except -1:
        """In time that follows the slice, so that a loop over an array's rows does not take their number squared."""
        if visit.gradient is None:
            visit.gradient = filled(derivative.spec(0, gradient), 0)
        elif not visit.owns_gradient:
            visit.gradient = submit(STORE, (visit.gradient,), new_array((<Array>visit.gradient)._spec))
        visit.owns_gradient = True
        submit(derivative.accumulator(), (visit.gradient, gradient), None)
        return 0

    cdef int visit_operator(self, OperatorNode node, gradient, list edges) except -1:
        cdef Visit edge
        cdef list saved, versions
        derivative = node.derivative
        saved, versions = unreleased(node, derivative)
        if derivative.failure is not None:
            raise MXNetError(f"cannot differentiate {derivative.name}: {derivative.failure}")
        computed = derivative.computed
        if derivative.selects_window and not self.create_graph:
            edge = edges[0]
            if edge.waiting > 1 or edge.gradient is not None:
                return self.accumulate_window(edge, derivative, gradient)
        if computed:
            operator = derivative.operator
            if self.create_graph:
                operator, saved, versions = derivative.differentiable(node, saved, versions, nodes_of(edges))
            elif len(saved) > derivative.taken:
                saved, versions = saved[:derivative.taken], versions[:derivative.taken]
            check_versions(saved, versions, derivative)
            if type(gradient) is dict:
                head = next(iter(gradient.values()))
                operands = [gradient.get(index, 0.0) for index in range(derivative.results)]
            else:
                head, operands = gradient, [gradient]
            out = self.destinations(derivative, computed, edges, head) if self.fills_leaves else None
            results = self.run(operator, tuple(operands + saved), out)
            if type(results) is tuple:
                for index in range(len(computed)):
                    self.accumulate(edges[computed[index]], (<tuple>results)[index])
            else:
                self.accumulate(edges[computed[0]], results)
        for position in derivative.passed:
            self.accumulate(edges[position], gradient)
        return 0

    cdef object destinations(self, derivative, computed, list edges, head):
        """Arrays for the gradients, if any can go straight into a leaf's `grad`."""
        cdef list targets = [sole_destination(edges[position]) for position in computed]
        for target in targets:
            if target is not None:
                break
        else:
            return None
        for index in range(len(targets)):
            if targets[index] is None:
                targets[index] = new_array(derivative.spec(index, head))
        return tuple(targets)

    cdef int visit_python(self, Node node, dict gradient, list edges) except -1:
        function, watched, versions = unreleased(node, node)
        check_versions(watched, versions, node)
        heads = [gradient.get(index) for index in range(len(node.output_specs))]
        for edge, result in zip(edges, node.call(function, heads, self.train_mode), strict=True):
            if result is not None:
                self.accumulate(edge, final(node.name, result, nodes_of(edges)) if self.create_graph else result)
        return 0


cdef list nodes_of(list visits):
    return [(<Visit>visit).node for visit in visits]


cdef inline object sole_destination(Visit visit):
    """The `grad` of a leaf that is to be overwritten with just the gradient now being computed."""
    if type(visit.node) is Leaf and visit.waiting == 1 and visit.gradient is None:
        if (<Leaf>visit.node).req == "write":
            return (<Leaf>visit.node).grad
    return None


cdef int fill(Leaf leaf, gradient) except -1:
    if leaf.req == "add":
        if gradient is not None:
            submit(ADD, (leaf.grad, gradient), leaf.grad)
    elif gradient is not leaf.grad:
        submit(STORE, (0 if gradient is None else gradient,), leaf.grad)
    leaf.fresh = True
    return 0


cdef object unreleased(Node node, named):
    with cython.critical_section(node):
        saved = node.saved
    if saved is None:
        raise MXNetError(
            f"cannot differentiate {named.name}: an earlier backward pass released this part of the graph; "
            "give that pass retain_graph=True"
        )
    return saved


cdef int check_versions(list saved, list versions, named) except -1:
    cdef Py_ssize_t index
    for index in range(len(versions)):
        version = versions[index]
        if version is not None and (<Array>saved[index]).variable.version.load(memory_order_relaxed) != <long>version:
            raise MXNetError(
                f"cannot differentiate {named.name}: an array of shape {saved[index].shape} that its gradient needs "
                "was changed in place after it was recorded; change a copy, or wait until after backward"
            )
    return 0


def no_gradient(_):
    return [None]


def final(name, gradient, edges):
    """`gradient`, which Python code computed, in a form that refuses to be differentiated."""

    def refuse(*_):
        raise MXNetError(f"cannot differentiate the gradient of {name}: it was not recorded")

    return attach(name, [bare(gradient, edge) for edge in edges], [gradient], refuse)[0]
