"""symbol.json: read as MXNet 0.8 to 2.0 wrote it, and written as 1.9.1 does."""

from __future__ import annotations

import json
from typing import Any

from engine._graph import control, layers
from engine._graph.attributes import PLAIN_NOTES, canonical_key
from engine._graph.definitions import definition_of
from engine._graph.nodes import VARIABLE, Entry, Graph, Node, post_order
from engine._ops.errors import OperatorValueError
from engine._runtime.scopes import numpy_shapes

MAX_NESTING = 32  # of control flow


def dumps(graph: Graph, numpy: bool = False) -> str:
    document = _document(graph) | {"attrs": {"mxnet_version": ["int", 10901]}}
    if numpy or numpy_shapes.get():
        document["attrs"]["is_np_shape"] = ["int", 1]
    # A node to a line: in a string, those quotes would be escaped. MXNet's reader knows no \u escapes.
    nodes = json.dumps(document.pop("nodes"), ensure_ascii=False, check_circular=False)[1:-1]
    nodes = "    " + nodes.replace(', {"op": ', ',\n    {"op": ')
    rest = "".join(f',\n  "{key}": {json.dumps(value)}' for key, value in document.items())
    return f'{{\n  "nodes": [\n{nodes}\n  ]{rest}\n}}'


def _document(graph: Graph) -> dict[str, Any]:
    variables = graph.variables
    numbers: dict[Node, int] = {}
    records: list[dict[str, Any]] = []
    starts = [0]
    for node in graph.nodes:
        if node.op == VARIABLE and variables[node.name] is not node:
            numbers[node] = numbers[variables[node.name]]
            continue
        numbers[node] = len(records)
        record: dict[str, Any] = {"op": node.op, "name": node.name}
        if node.attributes:
            record["attrs"] = dict(sorted(node.attributes.items()))
        updated = layers.auxiliary(node) if node.inputs else ()
        record["inputs"] = [(numbers[entry[0]], entry[1], int(entry in updated)) for entry in node.inputs]
        if node.subgraphs:
            record["subgraphs"] = list(map(_document, node.subgraphs))
        records.append(record)
        starts.append(starts[-1] + node.output_count)
    return {
        "nodes": records,
        "arg_nodes": [numbers[node] for node in variables.values()],
        "node_row_ptr": starts,
        "heads": [(numbers[node], index, 0) for node, index in graph.outputs],
    }


def loads(text: str | bytes) -> Graph:
    try:
        document = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except (ValueError, RecursionError) as error:
        raise OperatorValueError(f"a graph must be JSON: {error}") from None
    return _graph(document, 0)


def _field(record: Any, key: str, kind: type, owner: str, default: Any = None) -> Any:
    value = record.get(key, default) if isinstance(record, dict) else None
    if not isinstance(value, kind):
        raise OperatorValueError(f"{owner} must have {key!r}, a {kind.__name__}")
    return value


def _references(record: Any, key: str, owner: str, count: int) -> list[tuple[int, int]]:
    found = _field(record, key, list, owner)
    for item in found:
        if not (isinstance(item, list) and [type(n) for n in item[:2]] == [int, int] and 0 <= item[0] < count):
            raise OperatorValueError(f"{owner} refers to {str(item)[:50]}, which is not an output of its {count} nodes")
    return [(item[0], item[1]) for item in found]


def _graph(document: Any, depth: int) -> Graph:
    if depth > MAX_NESTING:
        raise OperatorValueError(f"control flow may be nested {MAX_NESTING} deep at most")
    records = _field(document, "nodes", list, "a graph")
    owners = [f"node {_field(record, 'name', str, f'node {number}')!r}" for number, record in enumerate(records)]
    inputs = [_references(record, "inputs", owner, len(records)) for record, owner in zip(records, owners, strict=True)]
    heads = _references(document, "heads", "the graph", len(records))
    if not heads:
        raise OperatorValueError("the graph has no outputs")
    nodes: dict[int, Node] = {}
    counts: dict[int, int] = {}

    def entry(number: int, index: int, owner: str) -> Entry:
        if number not in nodes:
            raise OperatorValueError(f"the graph has a cycle through {owner} and {owners[number]}")
        if not 0 <= index < counts[number]:
            raise OperatorValueError(f"{owner} uses output {index} of {owners[number]}, which has {counts[number]}")
        return nodes[number], index

    for number in post_order([number for number, _ in heads], lambda number: [source for source, _ in inputs[number]]):
        owner = owners[number]
        nodes[number] = _node(records[number], owner, [entry(n, index, owner) for n, index in inputs[number]], depth)
        counts[number] = nodes[number].output_count
    return Graph([entry(number, index, "the graph") for number, index in heads])


def _node(record: dict[str, Any], owner: str, inputs: list[Entry], depth: int) -> Node:
    op, name = _field(record, "op", str, owner), record["name"]
    attributes = {}
    for section in ("param", "attr", "attrs"):
        for key, text in _field(record, section, dict, owner, {}).items():
            if not isinstance(text, str):
                raise OperatorValueError(f"{owner}: the attribute {key!r} must be a string")
            # The oldest files have an operator's attributes under "param", and only notes under "attr".
            noted = (
                section == "attr" and "param" in record and op != VARIABLE and not key.endswith(("__", *PLAIN_NOTES))
            )
            attributes[f"__{key}__" if noted else canonical_key(key)] = text
    if op == VARIABLE:
        return Node(op, name, attributes)

    subgraphs = [_graph(document, depth + 1) for document in _field(record, "subgraphs", list, owner, [])]
    if len(subgraphs) != control.SUBGRAPHS.get(op, 0):
        raise OperatorValueError(f"{owner}: {op} cannot have {len(subgraphs)} subgraphs")
    if layers.family(op) != "Custom":  # old files put a parameter's notes, such as weight_lr_mult, on its layer
        for key in [key for key in attributes if key.endswith(PLAIN_NOTES)]:
            role, note = next((key.removesuffix(f"_{note}"), note) for note in PLAIN_NOTES if key.endswith(note))
            text, roles = attributes.pop(key), layers.inputs(op, {}) or []
            for at in [at for at, (x, _) in enumerate(inputs) if roles[at : at + 1] == [role] and x.op == VARIABLE]:
                inputs[at] = Node(VARIABLE, inputs[at][0].name, {**inputs[at][0].attributes, f"__{note}__": text}), 0
    if layers.family(op) == "BatchNorm" and len(inputs) == 3:  # the oldest files leave auxiliary states out
        inputs += [(Node(VARIABLE, f"{name}_{state}", {}), 0) for state in ("moving_mean", "moving_var")]
    node = Node(op, name, attributes, inputs, subgraphs)
    if subgraphs:
        control.check(node)
    else:
        definition_of(node)
    return node
