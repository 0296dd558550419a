"""A graph as a table or as a drawing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

from engine._graph.inference import Inference
from engine._graph.nodes import VARIABLE, Entry, Node
from engine._runtime import lazy
from engine.symbol import Symbol

__all__ = ["plot_network", "print_summary"]

_PARAMETER_ENDINGS = "weight bias gamma beta parameters moving_mean moving_var running_mean running_var".split()  # noqa: SIM905
_SHOWN_ATTRIBUTES = ("act_type", "pool_type", "kernel", "stride", "num_filter", "num_hidden")
_COLORS = ("#cfe2f3", "#f4cccc", "#fff2cc", "#d9ead3", "#d9d2e9", "#fce5cd", "#d0e0e3")


def _is_parameter(node: Node) -> bool:
    return node.op == VARIABLE and node.name.endswith(tuple(_PARAMETER_ENDINGS))


def _inferred(symbol: Symbol, shape: Mapping[str, Any] | None, dtype: Mapping[str, Any] | None = None) -> Inference:
    if not isinstance(symbol, Symbol):
        raise TypeError(f"symbol must be a Symbol, not {type(symbol).__name__}")
    inference = symbol._infer(symbol._by_name("shapes", (), shape or {}, strict=False), dtype or {})
    if shape is not None and inference.unknown:
        raise ValueError(f"these shapes do not settle those of {', '.join(inference.unknown[:10])}")
    return inference


def _example_shape(inference: Inference, entry: Entry) -> str:
    """Without the batch axis."""
    return "x".join(map(str, inference.values[entry].shape[1:])) if entry in inference.values else ""


def print_summary(
    symbol: Symbol,
    shape: Mapping[str, Any] | None = None,
    line_length: int = 120,
    positions: Sequence[float] = (0.44, 0.64, 0.74, 1.0),
) -> None:
    """Print each layer's output shape, number of learned parameters and inputs, given the inputs' shapes by name.

    `positions` are where the four columns end, in characters or as shares of the line.
    """
    inference = _inferred(symbol, shape)
    ends = [int(line_length * end) if positions[-1] <= 1 else int(end) for end in positions]

    def row(*cells: object) -> None:
        line = ""
        for cell, end in zip(cells, ends, strict=True):
            line = f"{line}{cell}"[:end].ljust(end)
        print(line)

    print("_" * line_length)
    row("Layer (type)", "Output Shape", "Param #", "Previous Layer")
    print("=" * line_length)
    graph, counted = symbol._graph, dict[str, int]()
    layers = [node for node in graph.nodes if node.op != VARIABLE or node is graph.nodes[0]]
    for node in layers:
        sources = [source for source, _ in node.inputs]
        learned = [x.name for x in sources if _is_parameter(x) and x.name not in graph.auxiliary]
        sizes = {name: prod(inference.shapes[name] or ()) for name in learned if name not in inference.unknown}
        counted.update(sizes)
        previous = [x.name for x in sources if x.op != VARIABLE or x is layers[0]] or [""]
        row(f"{node.name}({node.op})", _example_shape(inference, (node, 0)), sum(sizes.values()), previous[0])
        for name in previous[1:]:
            row("", "", "", name)
        print(("=" if node is layers[-1] else "_") * line_length)
    print(f"Total params: {sum(counted.values())}")
    print("_" * line_length)


def plot_network(
    symbol: Symbol,
    title: str = "plot",
    save_format: str = "pdf",
    shape: Mapping[str, Any] | None = None,
    dtype: Mapping[str, Any] | None = None,
    node_attrs: Mapping[str, str] | None = None,
    hide_weights: bool = True,
) -> Any:
    """The graph as a `graphviz.Digraph`, which needs the `viz` extra.

    Given the inputs' shapes or dtypes by name, the edges show theirs. `node_attrs` are Graphviz's, for every node.
    """
    graphviz = lazy.load_extra("graphviz", "viz", "plot_network")
    inference = _inferred(symbol, shape, dtype)
    drawing = graphviz.Digraph(name=title, format=save_format, graph_attr={"rankdir": "BT"})
    numbers = {node: f"n{number}" for number, node in enumerate(symbol._graph.nodes)}
    colors: dict[str, str] = {}
    for node, number in numbers.items():
        if hide_weights and _is_parameter(node):
            continue
        details = [f"{key}={node.attributes[key]}" for key in _SHOWN_ATTRIBUTES if key in node.attributes]
        lines = [node.name] if node.op == VARIABLE else [node.name, node.op, *details]
        color = colors.setdefault(node.op, _COLORS[len(colors) % len(_COLORS)])
        style = {"shape": "oval" if node.op == VARIABLE else "box", "style": "filled", "fillcolor": color}
        drawing.node(
            number, graphviz.nohtml(r"\n".join(map(graphviz.escape, lines))), **{**style, **(node_attrs or {})}
        )
        for entry in node.inputs:
            if not (hide_weights and _is_parameter(entry[0])):
                label = _example_shape(inference, entry) if shape else ""
                if dtype and entry in inference.values:
                    label += f"({inference.values[entry].dtype})"
                drawing.edge(numbers[entry[0]], number, label)
    return drawing
