"""Differentiates traced code by tracing its Ops' gradient rules, last to first."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from engine._ops.calls import as_tuple
from engine._ops.dtypes import BOOL
from engine._ops.elementwise import filled
from engine._ops.layout import embed_all, getitem
from engine._ops.shapes import broadcast_shapes
from engine._ops.tracing.record import TapeEntry, active
from engine._ops.tracing.value import Value
from engine._runtime.errors import MXNetError


def taped(function: Callable[[], Any]) -> tuple[Any, list[TapeEntry]]:
    """Trace `function()`, and return its result with the Ops that it called."""
    trace = active.get()
    outer, tape = trace.tape, []  # type: ignore[var-annotated]
    trace.tape = tape
    result = function()
    trace.tape = outer
    if outer is not None:
        outer += tape
    return result, tape


def pullback(
    tape: Sequence[TapeEntry],
    heads: Iterable[tuple[Value, Value]],
    inputs: Sequence[Value],
    wanted: Sequence[int],
    stored: Mapping[Value, Value],
) -> list[Value | None]:
    """The gradients of the `wanted` inputs, given (result, gradient) pairs. None stands for zero.

    Where a rule asks for a Value that is a key of `stored`, it gets the entry; any other is computed again.
    """
    fixed = set(inputs).difference([inputs[position] for position in wanted])

    def varies(value: Value) -> bool:
        buffer = value.buffer
        return not (buffer.weight or buffer.data is not None or value.dtype is BOOL or value in fixed)

    for op, _, arguments, result in tape:
        if not (op.differentiable and any(varies(x) for i, x in enumerate(arguments) if i not in op.indices)):
            fixed.update(as_tuple(result))

    gradients: dict[Value, Value] = {}

    # The gradients of a Value's slices, with their keys. A loop over its steps must not make a whole array for each.
    slices: dict[Value, list[tuple[Value, Any]]] = {}

    def join_slices(value: Value) -> None:
        if value in slices:
            parts, keys = zip(*slices.pop(value), strict=True)
            accumulate(value, embed_all(*parts, shape=value.shape, keys=keys))

    def accumulate(value: Value, gradient: Value | None) -> None:
        if gradient is not None and varies(value):
            if value.buffer.opaque:
                raise MXNetError("it has no gradient")
            gradient = fitted(gradient, value)
            gradients[value] = gradients[value] + gradient if value in gradients else gradient

    for value, gradient in heads:
        accumulate(value, gradient)
    trace = active.get()
    origin = trace.origin
    for op, attributes, arguments, result in reversed(tape):
        trace.origin = origin or f"{trace.origins.get(result, op.label)}_backward"
        results = as_tuple(result)
        for each in results if slices else ():
            join_slices(each)
        if op is getitem and result in gradients:
            slices.setdefault(arguments[0], []).append((gradients.pop(result), attributes["key"]))
        elif any(y in gradients for y in results):
            dy: Any = tuple([gradients.pop(y) if y in gradients else filled(y.shape, 0, y.dtype) for y in results])
            y: Any = tuple([stored.get(y, y) for y in results])
            if isinstance(result, Value):
                dy, y = dy[0], y[0]
            answers = op.rule(dy, y, *[stored.get(x, x) for x in arguments], **{**op.defaults, **attributes})
            for position, (x, dx) in enumerate(zip(arguments, as_tuple(answers), strict=False)):
                if position not in op.indices:
                    accumulate(x, dx)
    trace.origin = origin
    for value in list(slices):
        join_slices(value)
    found = [gradients.pop(inputs[position], None) for position in wanted]
    if gradients:  # a Value that neither is an input nor came from an Op: a bare primitive made it
        raise MXNetError("it has no gradient")
    return found


def fitted(gradient: Value, value: Value) -> Value:
    """`gradient` with the shape and dtype of `value`, summed over the axes along which that was broadcast."""
    if gradient.shape != value.shape:
        shape = broadcast_shapes((gradient.shape, value.shape))
        own = (1,) * (len(shape) - value.ndim) + value.shape
        gradient = gradient.broadcast_to(shape)
        if axes := tuple([axis for axis, length in enumerate(shape) if length != own[axis]]):
            gradient = gradient.sum(axes, keepdims=True)
        gradient = gradient.reshape(value.shape)
    return gradient.astype(value.dtype)
