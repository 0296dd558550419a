"""Sequences, which are either one array with a time axis or a list of steps, and the states that start them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from engine import ndarray, symbol
from engine._runtime.scopes import numpy_arrays
from engine.gluon.block.nesting import like


def is_merged(sequence: Any) -> bool:
    return not isinstance(sequence, (list, tuple))


def namespace_of(sequence: Any) -> Any:
    return symbol if isinstance(sequence if is_merged(sequence) else sequence[0], symbol.Symbol) else ndarray


def time_axis(layout: str) -> int:
    if layout[:2] not in ("NT", "TN"):
        raise ValueError(f"layout must be NTC or TNC, not {layout!r}")
    return layout.index("T")


def arranged(sequence: Any, length: int | None, axis: int, merge: bool | None) -> Any:
    """The sequence as one array, as a list, or (for None) as it is."""
    F = namespace_of(sequence)
    steps = len(sequence) if not is_merged(sequence) else sequence.shape[axis] if F is ndarray else length
    if length is not None and steps != length:
        raise ValueError(f"the length is given as {length}, but the sequence has {steps} steps")
    if merge is None or merge == is_merged(sequence):
        return sequence
    if merge:
        return F.stack(*sequence, axis=axis)
    parts = F.split(sequence, num_outputs=steps, axis=axis, squeeze_axis=True)
    return list(parts) if steps != 1 or not is_merged(parts) else [parts]


def masked(sequence: Any, length: int, axis: int, valid_length: Any, merge: bool | None) -> Any:
    """`arranged`, with zeros after the valid steps of each example."""
    if valid_length is not None:
        whole = arranged(sequence, length, axis, True)
        sequence = namespace_of(whole).SequenceMask(whole, valid_length, use_sequence_length=True, axis=axis)
    return arranged(sequence, length, axis, merge)


def backwards(steps: list[Any], valid_length: Any) -> list[Any]:
    """The valid steps of each example in reverse order."""
    if valid_length is None:
        return steps[::-1]
    whole = namespace_of(steps).SequenceReverse(arranged(steps, None, 0, True), valid_length, use_sequence_length=True)
    return arranged(whole, len(steps), 0, False)


def make_state(func: Callable[..., Any], name: str, info: dict[str, Any] | None, options: dict[str, Any]) -> Any:
    """One state, from an entry of `state_info` and the arguments of `begin_state`."""
    options = {key: value for key, value in {**(info or {}), **options}.items() if key != "__layout__"}
    if not getattr(func, "__module__", "").startswith(("engine.ndarray", "engine.numpy")):
        options["name"] = name
    state = func(**options)
    return state.as_np_ndarray() if numpy_arrays.get() else state


def zero_states(owner: Any, x: Any, batch_axis: int) -> list[Any]:
    """A cell's or a layer's first states for this input, with its batch size, dtype and context."""
    if not isinstance(x, symbol.Symbol):
        states = owner.begin_state(batch_size=x.shape[batch_axis], func=ndarray.zeros, ctx=x.context, dtype=x.dtype)
        return like(x, states)
    # The batch size is not known yet, so the zeros take it from the input.
    column = symbol.zeros_like(symbol.sum(x, axis=batch_axis, exclude=True))

    def zeros(shape: tuple[int, ...], name: str, dtype: Any = None) -> Any:
        repeated = [axis for axis, length in enumerate(shape) if length > 0]
        seed = symbol.reshape(
            column if dtype is None else column.astype(dtype), shape=[1 if length > 0 else -1 for length in shape]
        )
        return symbol.broadcast_axis(seed, axis=repeated, size=[shape[axis] for axis in repeated], name=name)

    return like(x, owner.begin_state(batch_size=0, func=zeros))
