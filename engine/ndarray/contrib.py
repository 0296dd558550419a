"""`mx.nd.contrib`: control flow, and the operators that are declared with this prefix."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from engine._ops import elementwise, layout
from engine._ops.errors import OperatorValueError
from engine._ops.shapes import as_axis
from engine._ops.spelling import export
from engine.ndarray import lacking, random

__all__ = ["boolean_mask", "cond", "foreach", "rand_zipfian", "while_loop"]


def _leaves(nested: Any) -> list[Any]:
    if isinstance(nested, (list, tuple)):
        return [leaf for part in nested for leaf in _leaves(part)]
    return [] if nested is None else [nested]


def _nested_like(model: Any, leaves: Iterator[Any]) -> Any:
    if isinstance(model, (list, tuple)):
        return [_nested_like(part, leaves) for part in model]
    return [] if model is None else next(leaves)


def _stacked(steps: Sequence[Any], length: int) -> Any:
    """Each of the steps' outputs along a new first axis, with zeros up to this length."""
    outputs = []
    for arrays in zip(*map(_leaves, steps), strict=True):
        stacked = layout.stack(*arrays)
        if length > len(steps):
            stacked = layout.embed(stacked, shape=(length, *stacked.shape[1:]), key=slice(len(steps)))
        outputs.append(stacked)
    return _nested_like(steps[0], iter(outputs)) if steps else []


def foreach(body: Callable[[Any, Any], Any], data: Any, init_states: Any) -> tuple[Any, Any]:
    """Run `outputs, states = body(entry, states)` for each entry along the first axis of `data`.

    Returns the outputs, stacked, and the last states. `data`, the outputs and the states are arrays or nested lists.
    """
    lengths = [len(array) for array in _leaves(data)]
    if len(set(lengths)) != 1:
        raise OperatorValueError(f"foreach: the arrays of data must have one length, not {lengths}")
    steps, states = [], init_states
    for position in range(lengths[0]):
        outputs, states = body(_nested_like(data, (array[position] for array in _leaves(data))), states)
        steps.append(outputs)
    return _stacked(steps, len(steps)), states


def while_loop(
    cond: Callable[..., Any], func: Callable[..., Any], loop_vars: Any, max_iterations: int | None = None
) -> tuple[Any, Any]:
    """Run `outputs, loop_vars = func(*loop_vars)` while `cond(*loop_vars)` holds, up to `max_iterations` times.

    Returns the outputs, stacked and padded with zeros to `max_iterations`, and the last `loop_vars`.
    """
    if max_iterations is None:
        raise OperatorValueError("while_loop: give max_iterations")
    limit, steps = int(max_iterations), []  # type: ignore[var-annotated]
    while len(steps) < limit:
        arguments = loop_vars if isinstance(loop_vars, (list, tuple)) else [loop_vars]
        if not cond(*arguments):
            break
        outputs, loop_vars = func(*arguments)
        steps.append(outputs)
    return _stacked(steps, limit), _nested_like(loop_vars, iter(_leaves(loop_vars)))


def cond(pred: Any, then_func: Callable[[], Any], else_func: Callable[[], Any]) -> Any:
    """`then_func()` if the single element of `pred` is not zero, and otherwise `else_func()`. Waits for `pred`."""
    return then_func() if pred else else_func()


def boolean_mask(data: Any, index: Any, axis: int = 0, out: Any = None, name: str | None = None) -> Any:
    """The entries along an axis at which the vector `index` is not zero. Waits for `index`."""
    chosen = data[layout.along(as_axis(axis, data.ndim), index.asnumpy() != 0)]
    return chosen if out is None else elementwise.identity(chosen, out=out)


def rand_zipfian(true_classes: Any, num_sampled: int, range_max: int, ctx: Any = None) -> tuple[Any, Any, Any]:
    """Log-uniform int64 classes below `range_max`, and how often each true and each sampled class is expected."""
    span = math.log(range_max + 1)
    logarithms = random.uniform(0, span, num_sampled, "float64", ctx)
    sampled = (logarithms.exp() - 1).astype("int64") % range_max

    def expected(classes: Any) -> Any:
        return (1 / (classes.astype("float64") + 1)).log1p() * (num_sampled / span)

    return sampled, expected(true_classes.as_in_context(sampled.context)), expected(sampled)


export(globals(), "nd", "contrib.", lacking.CONTRIB)

if TYPE_CHECKING:
    from engine._stubs.ndarray_contrib import *  # noqa: F403
