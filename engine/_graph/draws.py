"""Random numbers whose shape a graph leaves open, as in `mean + sym.random.normal()`.

MXNet draws one for each element of the other operand. Broadcasting a single number would run, and be wrong.
"""

from __future__ import annotations

from engine._graph import layers
from engine._graph.nodes import Entry, Graph, Node, post_order
from engine._graph.open_constants import open_shape
from engine._ops.errors import OperatorValueError
from engine._ops.shapes import as_shape

_LAWS = "uniform normal exponential gamma poisson randint negative_binomial generalized_negative_binomial"
_DRAWS = frozenset([f"_random_{law}" for law in _LAWS.split()])


def _is_open(node: Node) -> bool:
    return node.op in _DRAWS and 0 in as_shape(node.settings.get("shape") or 0)


def _models(graph: Graph) -> dict[Node, Entry]:
    """For each open draw, the first operand that it meets along operators which keep their shape.

    A draw is decided when it first feeds anything else, so no model depends on its own draw.
    """
    if not any(map(_is_open, graph.nodes)):
        return {}
    models: dict[Node, Entry | None] = {}
    behind: dict[Node, set[Node]] = {}  # the draws behind each result that has nothing else to give it a shape
    unsized: set[Node] = set()  # results that have the open lengths of a constant, and so are no models

    def is_model(entry: Entry) -> bool:
        return entry[0] not in unsized and behind.get(entry[0], set()).issubset(models)

    for node in graph.nodes:
        sources = [source for source, _ in node.inputs]
        draws = {draw for source in sources for draw in behind.get(source, ()) if draw not in models}
        if _is_open(node):
            behind[node] = {node}
        elif not layers.keeps_shape(node) or node.op == "where":  # whose condition may be a vector
            if any(source in unsized and draws & behind.get(source, set()) for source in sources):
                raise OperatorValueError(f"{node} gets random numbers whose shape is open: give them a shape")
            models |= dict.fromkeys(draws)
            if open_shape(node) or (layers.is_layer(node) and sources[0] in unsized):
                unsized.add(node)
        elif (model := next(filter(is_model, node.inputs), None)) is not None:
            models |= dict.fromkeys(draws, model)
        else:
            behind[node] = draws
            if not unsized.isdisjoint(sources):
                unsized.add(node)
    return {draw: model for draw, model in models.items() if model is not None}


def with_shaped_draws(graph: Graph) -> tuple[Graph, dict[Node, Node]]:
    """The graph in which such draws are `_like` their models, and the new node for each old one."""
    models = _models(graph)
    if not models:
        return graph, {}
    new: dict[Node, Node] = {}
    heads = [node for node, _ in graph.outputs]

    def needs(node: Node) -> list[Entry]:
        return [models[node]] if node in models else list(node.inputs)

    for node in post_order(heads, lambda node: [source for source, _ in needs(node)]):
        inputs = [(new[source], index) for source, index in needs(node)]
        if node in models:
            # A cast may lie between the two, so the model's dtype says nothing about the draw's.
            usual = "int32" if node.op == "_random_randint" else "float32"
            dtype = node.attributes["dtype"] if node.settings.get("dtype") is not None else usual
            blank = Node("zeros_like", f"{node.name}_model", {"dtype": dtype}, inputs)
            own = {key: text for key, text in node.attributes.items() if key not in ("shape", "dtype")}
            new[node] = Node(f"{node.op}_like", node.name, own, [(blank, 0)])
        else:
            new[node] = node.with_inputs(inputs) if inputs else node
    shaped = Graph([(new[node], index) for node, index in graph.outputs])
    shaped.variables = graph.variables  # in the order in which callers give them
    return shaped, new
