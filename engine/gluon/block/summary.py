"""The table that `Block.summary` prints."""

from __future__ import annotations

from contextlib import ExitStack
from math import prod
from typing import Any

_WIDTH = 80


def _shapes(value: Any) -> str:
    if isinstance(value, (list, tuple)):
        return ", ".join(f"[{_shapes(x)}]" if isinstance(x, (list, tuple)) else _shapes(x) for x in value)
    return str(getattr(value, "shape", value))


def summary(model: Any, inputs: tuple[Any, ...]) -> str:
    rows: list[tuple[str, str, Any]] = [("Input", _shapes(inputs), 0)]
    used: list[Any] = []

    def note(block: Any, _: Any, outputs: Any) -> None:
        used.extend(block.params.values())
        rows.append((f"{type(block).__name__}-{len(rows)}", _shapes(outputs), _count(block.params.values())))

    blocks: dict[Any, None] = {}
    model.apply(blocks.setdefault)
    with ExitStack() as hooks:
        for block in blocks:
            if getattr(block, "_active", False):
                raise ValueError(f"summary cannot see inside {block.name}, which is hybridized; call it before that")
            if not block._only_chains:
                hooks.enter_context(block.register_forward_hook(note))
        model(*inputs)

    total, unique, trainable = _count(used), _count(set(used)), _count(p for p in used if p.grad_req != "null")
    header, *lines = [
        "{:>20}  {:>42} {:>15}".format(*row) for row in [("Layer (type)", "Output Shape", "Param #"), *rows]
    ]
    totals = [
        f"Total params: {total}",
        f"Trainable params: {trainable}",
        f"Non-trainable params: {total - trainable}",
        f"Shared params, counted more than once: {total - unique}",
        f"Unique parameters in model: {unique}",
    ]
    return "\n".join(["-" * _WIDTH, header, "=" * _WIDTH, *lines, "=" * _WIDTH, *totals, "-" * _WIDTH])


def _count(parameters: Any) -> int:
    return sum(prod(parameter.shape) for parameter in parameters)
