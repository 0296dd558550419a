"""Cells that are made of other cells: stacked, in both directions, or with dropout or a shortcut around them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

from engine import ndarray
from engine.gluon.block import Block
from engine.gluon.rnn._sequences import arranged, backwards, is_merged, masked, namespace_of, time_axis
from engine.gluon.rnn.rnn_cell import HybridRecurrentCell, RecurrentCell

# What each cell remembers of the sequence that this thread or asyncio task is stepping through. Replaced on each reset.
_memories: ContextVar[Any] = ContextVar("engine.cell_memories", default=None)


class _Composite(RecurrentCell):
    """Its states are those of its children, in order.

    It is never a graph by itself, only within a larger one: a graph of one step would fix in place whatever a cell
    carries from step to step. So `hybridize` compiles the innermost cells.
    """

    def _cells(self) -> list[Any]:
        return [child for child in self._children.values() if isinstance(child, RecurrentCell)]

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        return [info for cell in self._cells() for info in cell.state_info(batch_size)]

    def begin_state(self, batch_size: int = 0, func: Callable[..., Any] = ndarray.zeros, **kwargs: Any) -> list[Any]:
        return [
            state for cell in self._cells() for state in cell.begin_state(batch_size=batch_size, func=func, **kwargs)
        ]

    def _shares(self, states: Any) -> Iterator[tuple[Any, list[Any]]]:
        """Each cell with its own states."""
        counts = [len(cell.state_info()) for cell in self._cells()]
        if sum(counts) != len(states):
            raise ValueError(f"{self.name} takes {sum(counts)} states, not {len(states)}")
        remaining = iter(states)
        for cell, count in zip(self._cells(), counts, strict=True):
            yield cell, [next(remaining) for _ in range(count)]

    def hybridize(self, active: bool = True, *options: Any, **kwargs: Any) -> None:
        Block.hybridize(self, active, *options, **kwargs)


class _Stack(_Composite):
    def add(self, cell: RecurrentCell) -> None:
        """Put a cell on top."""
        self.register_child(cell)

    def __len__(self) -> int:
        return len(self._children)

    def __getitem__(self, index: int) -> Any:
        return list(self._children.values())[index]

    def _step(self, inputs: Any, states: Any) -> Any:
        following = []
        for cell, own in self._shares(states):
            inputs, own = cell(inputs, own)
            following += own
        return inputs, following

    def _unroll(self, length: int, inputs: Any, states: Any, layout: str, merge: Any, valid_length: Any) -> Any:
        last = []
        for depth, (cell, own) in enumerate(self._shares(states), 1):
            inputs, own = cell.unroll(length, inputs, own, layout, merge if depth == len(self) else None, valid_length)
            last += own
        return inputs, last


class SequentialRNNCell(_Stack):
    """Gives each cell the output of the one before."""

    def forward(self, inputs: Any, states: Any) -> Any:
        return self._step(inputs, states)


class HybridSequentialRNNCell(_Stack, HybridRecurrentCell):
    """SequentialRNNCell for use within a HybridBlock."""

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        return self._step(inputs, states)


class BidirectionalCell(_Composite, HybridRecurrentCell):
    """Runs `l_cell` forwards and `r_cell` backwards, and joins their outputs. It can only be unrolled."""

    def __init__(self, l_cell: RecurrentCell, r_cell: RecurrentCell, output_prefix: str = "bi_") -> None:
        super().__init__(prefix="")
        self.register_child(l_cell, "l_cell")
        self.register_child(r_cell, "r_cell")
        self._output_prefix = output_prefix

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        raise NotImplementedError("a BidirectionalCell needs the whole sequence; use unroll")

    def _unroll(self, length: int, inputs: Any, states: Any, layout: str, merge: Any, valid_length: Any) -> Any:
        F, axis = namespace_of(inputs), time_axis(layout)
        steps = list(arranged(inputs, length, axis, False))
        (left, left_states), (right, right_states) = self._shares(states)
        ahead, left_states = left.unroll(length, steps, left_states, layout, merge, valid_length)
        back, right_states = right.unroll(
            length, backwards(steps, valid_length), right_states, layout, False, valid_length
        )
        back = arranged(backwards(back, valid_length), length, axis, is_merged(ahead))
        if is_merged(ahead):
            outputs = F.concat(ahead, back, dim=2, name=f"{self._output_prefix}out")
        else:
            pairs = enumerate(zip(ahead, back, strict=True))
            outputs = [F.concat(*pair, dim=1, name=f"{self._output_prefix}t{step}") for step, pair in pairs]
        return outputs, left_states + right_states

    def __repr__(self) -> str:
        return "{}(forward={}, backward={})".format(type(self).__name__, *self._cells())


class DropoutCell(HybridRecurrentCell):
    """Dropout on the input, with no states. One draw serves all of `axes`."""

    def __init__(self, rate: float, axes: Any = (), prefix: str | None = None, params: Any = None) -> None:
        super().__init__(prefix, params)
        self._rate, self._axes = rate, axes

    def _alias(self) -> str:
        return "dropout"

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        return []

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        return F.Dropout(inputs, p=self._rate, axes=self._axes) if self._rate > 0 else inputs, states

    def _unroll(self, length: int, inputs: Any, states: Any, layout: str, merge: Any, valid_length: Any) -> Any:
        inputs = arranged(inputs, length, time_axis(layout), merge)
        if is_merged(inputs):
            return self.hybrid_forward(namespace_of(inputs), inputs, states)
        return super()._unroll(length, inputs, states, layout, merge, None)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(rate={self._rate}, axes={self._axes})"


class ModifierCell(_Composite, HybridRecurrentCell):
    """The base of cells that wrap `base_cell`, whose parameters and states they keep."""

    def __init__(self, base_cell: RecurrentCell) -> None:
        super().__init__(prefix=base_cell.prefix + self._alias())
        base_cell._modified = True
        self.base_cell = base_cell

    @property
    def params(self) -> Any:
        return self.base_cell.params

    def begin_state(self, func: Any = ndarray.zeros, **kwargs: Any) -> list[Any]:  # type: ignore[override]
        return self.base_cell.begin_state(func=func, **kwargs)

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define hybrid_forward")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_cell})"


class ResidualCell(ModifierCell):
    """Adds the input to the output."""

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        output, states = self.base_cell(inputs, states)
        return output + inputs, states

    def _unroll(self, length: int, inputs: Any, states: Any, layout: str, merge: Any, valid_length: Any) -> Any:
        outputs, states = self.base_cell.unroll(length, inputs, states, layout, merge, valid_length)
        inputs = masked(inputs, length, time_axis(layout), valid_length, is_merged(outputs))
        return outputs + inputs if is_merged(outputs) else [y + x for y, x in zip(outputs, inputs, strict=True)], states


class _Remembering(ModifierCell):
    def reset(self) -> None:
        super().reset()
        _memories.set(WeakKeyDictionary({**(_memories.get() or {}), self: {}}))

    def _memory(self) -> dict[str, Any]:
        if self not in (_memories.get() or ()):
            self.reset()
        return _memories.get()[self]


class ZoneoutCell(_Remembering):
    """In training, each element of the output and of the states keeps its last value with these probabilities."""

    def __init__(self, base_cell: RecurrentCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0) -> None:
        if isinstance(base_cell, BidirectionalCell):
            raise ValueError("zoneout goes step by step; apply it to the two cells within the BidirectionalCell")
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def _alias(self) -> str:
        return "zoneout"

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        def mixed(p: float, new: Any, old: Any) -> Any:
            if not p:
                return new
            return F.where(F.Dropout(F.ones_like(new), p=p), new, F.zeros_like(new) if old is None else old)

        memory, (output, following) = self._memory(), self.base_cell(inputs, states)
        memory["output"] = output = mixed(self.zoneout_outputs, output, memory.get("output"))
        return output, [mixed(self.zoneout_states, new, old) for new, old in zip(following, states, strict=True)]

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p_out={self.zoneout_outputs}, p_state={self.zoneout_states}, {self.base_cell})"


class VariationalDropoutCell(_Remembering):
    """Dropout on the input, the first state and the output, with the same masks at every step until `reset`."""

    def __init__(
        self, base_cell: RecurrentCell, drop_inputs: float = 0.0, drop_states: float = 0.0, drop_outputs: float = 0.0
    ) -> None:
        if drop_states and isinstance(base_cell, BidirectionalCell):
            raise ValueError("drop_states goes step by step; apply it to the two cells within the BidirectionalCell")
        super().__init__(base_cell)
        self.drop_inputs, self.drop_states, self.drop_outputs = drop_inputs, drop_states, drop_outputs

    def _alias(self) -> str:
        return "vardrop"

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        masks = self._memory()

        def dropped(which: str, p: float, x: Any) -> Any:
            if p and which not in masks:
                masks[which] = F.Dropout(F.ones_like(x), p=p)
            return x * masks[which] if p else x

        states = [dropped("state", self.drop_states, state) for state in states[:1]] + list(states[1:])
        output, states = self.base_cell(dropped("input", self.drop_inputs, inputs), states)
        return dropped("output", self.drop_outputs, output), states

    def _unroll(self, length: int, inputs: Any, states: Any, layout: str, merge: Any, valid_length: Any) -> Any:
        if self.drop_states:
            return super()._unroll(length, inputs, states, layout, merge, valid_length)
        F, axis = namespace_of(inputs), time_axis(layout)

        def dropped(p: float, x: Any) -> Any:
            return F.Dropout(x, p=p, axes=(axis,)) if p else x

        inputs = dropped(self.drop_inputs, arranged(inputs, length, axis, True))
        outputs, states = self.base_cell.unroll(length, inputs, states, layout, True, valid_length)
        return arranged(dropped(self.drop_outputs, outputs), length, axis, merge), states

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p_out = {self.drop_outputs}, p_state = {self.drop_states})"
