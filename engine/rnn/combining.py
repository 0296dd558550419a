"""Cells that are made of other cells."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import islice
from typing import Any

from engine import symbol as sym
from engine.gluon.rnn._sequences import arranged, is_merged, time_axis
from engine.rnn.rnn_cell import Arrays, BaseRNNCell


class _Composite(BaseRNNCell):
    """Its states are those of its cells, in one list. With `params`, all the cells take their variables from that."""

    def __init__(self, *cells: BaseRNNCell, params: Any = None) -> None:
        super().__init__("", params)
        self._cells: list[BaseRNNCell] = []
        self._shares = params is not None
        for cell in cells:
            self._adopt(cell)

    def _adopt(self, cell: BaseRNNCell) -> None:
        if self._shares:
            cell.params._params.update(self.params._params)
        self.params._params.update(cell.params._params)
        self._cells.append(cell)

    def reset(self) -> None:
        super().reset()
        for cell in self._cells:
            cell.reset()

    @property
    def state_info(self) -> list[dict[str, Any]]:
        return [info for cell in self._cells for info in cell.state_info]

    def begin_state(self, *args: Any, **kwargs: Any) -> list[Any]:
        return [state for cell in self._cells for state in cell.begin_state(*args, **kwargs)]

    def unpack_weights(self, args: Mapping[str, Any]) -> Arrays:
        return reduce(lambda arrays, cell: cell.unpack_weights(arrays), self._cells, dict(args))

    def pack_weights(self, args: Mapping[str, Any]) -> Arrays:
        return reduce(lambda arrays, cell: cell.pack_weights(arrays), self._cells, dict(args))

    def _with_states(self, states: Any) -> Iterator[tuple[BaseRNNCell, list[Any]]]:
        remaining = iter(states)
        return ((cell, list(islice(remaining, len(cell.state_info)))) for cell in self._cells)


class SequentialRNNCell(_Composite):
    """A stack, in which each cell's output is the next one's input."""

    def __init__(self, params: Any = None) -> None:
        super().__init__(params=params)

    def add(self, cell: BaseRNNCell) -> None:
        """Put a cell on top."""
        self._adopt(cell)

    def _through(self, inputs: Any, states: Any, run: Any) -> tuple[Any, list[Any]]:
        following = []
        for cell, own in self._with_states(states):
            inputs, own = run(cell, inputs, own)
            following += own
        return inputs, following

    def __call__(self, inputs: Any, states: Any) -> Any:
        return self._through(inputs, states, lambda cell, x, own: cell(x, own))

    def _unroll(self, length: int, inputs: Any, states: Any, layout: str) -> tuple[Any, list[Any]]:
        return self._through(inputs, states, lambda cell, x, own: cell.unroll(length, x, own, layout))


class BidirectionalCell(_Composite):
    """Runs `l_cell` forward and `r_cell` backward, and joins their outputs. The last states are a list for each."""

    def __init__(self, l_cell: Any, r_cell: Any, params: Any = None, output_prefix: str = "bi_") -> None:
        super().__init__(l_cell, r_cell, params=params)
        self._output_prefix = output_prefix

    def _unroll(self, length: int, inputs: Any, states: Any, layout: str) -> tuple[Any, list[Any]]:
        steps, outputs, last = arranged(inputs, length, time_axis(layout), False), [], []
        for way, (cell, own) in zip((1, -1), self._with_states(states), strict=True):
            output, own = cell.unroll(length, steps[::way], own, layout, False)
            outputs.append(output[::way])
            last.append(own)
        pairs = enumerate(zip(*outputs, strict=True))
        return [sym.concat(*pair, dim=1, name=f"{self._output_prefix}t{step}") for step, pair in pairs], last


class DropoutCell(BaseRNNCell):
    """Drops out its input. It has no state."""

    def __init__(self, dropout: float, prefix: str = "dropout_", params: Any = None) -> None:
        super().__init__(prefix, params)
        self.dropout = dropout

    @property
    def state_info(self) -> list[dict[str, Any]]:
        return []

    def __call__(self, inputs: Any, states: Any) -> Any:
        return sym.Dropout(inputs, p=self.dropout) if self.dropout else inputs, states

    def _unroll(self, length: int, inputs: Any, states: Any, layout: str) -> tuple[Any, list[Any]]:
        return self(inputs, states) if is_merged(inputs) else super()._unroll(length, inputs, states, layout)


class ModifierCell(_Composite):
    """The base of cells that change what `base_cell` does, and have its parameters and states."""

    def __init__(self, base_cell: Any) -> None:
        super().__init__(base_cell)
        self.base_cell, self._params = base_cell, base_cell.params


class ResidualCell(ModifierCell):
    """Adds the input to the output."""

    def __call__(self, inputs: Any, states: Any) -> Any:
        output, states = self.base_cell(inputs, states)
        return output + inputs, states

    def _unroll(self, length: int, inputs: Any, states: Any, layout: str) -> tuple[Any, list[Any]]:
        outputs, states = self.base_cell.unroll(length, inputs, states, layout)
        inputs = arranged(inputs, length, time_axis(layout), is_merged(outputs))
        return outputs + inputs if is_merged(outputs) else [y + x for y, x in zip(outputs, inputs, strict=True)], states


class ZoneoutCell(ModifierCell):
    """In training, each element of the output and of the states keeps its last value with these probabilities."""

    def __init__(self, base_cell: Any, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0) -> None:
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states
        self.prev_output: Any = None

    def reset(self) -> None:
        super().reset()
        self.prev_output = None

    def __call__(self, inputs: Any, states: Any) -> Any:
        def mixed(probability: float, new: Any, old: Any) -> Any:
            return sym.where(sym.Dropout(sym.ones_like(new), p=probability), new, old) if probability else new

        output, following = self.base_cell(inputs, states)
        previous = sym.zeros_like(output) if self.prev_output is None else self.prev_output
        self.prev_output = mixed(self.zoneout_outputs, output, previous)
        return self.prev_output, [mixed(self.zoneout_states, *pair) for pair in zip(following, states, strict=True)]
