"""Cells, which turn an input and a list of states into an output and the next states."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any, ClassVar

from engine import ndarray
from engine._runtime.errors import refuser
from engine.gluon.block import Block, HybridBlock
from engine.gluon.block.nesting import like
from engine.gluon.rnn._sequences import arranged, is_merged, make_state, masked, namespace_of, time_axis, zero_states


class RecurrentCell(Block):
    """The base of cells. A subclass defines `state_info`, and `forward(inputs, states)`."""

    def __init__(self, prefix: str | None = None, params: Any = None) -> None:
        super().__init__(prefix, params)
        self._modified = False  # by a ModifierCell; only programs' own cells read it
        self.reset()

    def reset(self) -> None:
        """Forget the last sequence, before stepping through another. `unroll` does this itself."""
        self._init_counter = self._counter = -1  # they only number the names in a graph
        for child in self._children.values():
            if isinstance(child, RecurrentCell):
                child.reset()

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        """The shape and the layout of each state."""
        raise NotImplementedError(f"{type(self).__name__} must define state_info")

    def begin_state(self, batch_size: int = 0, func: Callable[..., Any] = ndarray.zeros, **kwargs: Any) -> list[Any]:
        """The first states, each made by `func(shape=..., **kwargs)`."""
        states = []
        for info in self.state_info(batch_size):
            self._init_counter += 1
            states.append(make_state(func, f"{self._prefix}begin_state_{self._init_counter}", info, kwargs))
        return states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> tuple[Any, list[Any]]:
        """Run `length` steps, and return the outputs and the last states.

        Parameters
        ----------
        inputs : one array in `layout` (N is the batch, T time), or a list of steps
        begin_state : zeros by default
        merge_outputs : True for one array in `layout`, False for a list, None for whichever is at hand
        valid_length : each example's own length. Later outputs are zero, and its states are those at that step
        """
        self.reset()
        first, batch_axis = (inputs, 1 - time_axis(layout)) if is_merged(inputs) else (inputs[0], 0)
        states = zero_states(self, first, batch_axis) if begin_state is None else begin_state
        return like(first, self._unroll(length, inputs, states, layout, merge_outputs, valid_length))

    def _unroll(self, length: int, inputs: Any, states: Any, layout: str, merge: Any, valid_length: Any) -> Any:
        F, axis = namespace_of(inputs), time_axis(layout)
        outputs, history = [], []
        for step in arranged(inputs, length, axis, False):
            output, states = self(step, states)
            outputs.append(output)
            history.append(states)
        if valid_length is not None:
            stacks = [F.stack(*each, axis=0) for each in zip(*history, strict=True)]
            states = [F.SequenceLast(stack, valid_length, use_sequence_length=True, axis=0) for stack in stacks]
        return masked(outputs, length, axis, valid_length, merge), states

    def _get_activation(self, F: Any, inputs: Any, activation: Any, **kwargs: Any) -> Any:
        if isinstance(activation, str):
            return F.Activation(inputs, act_type=activation, **kwargs)
        return activation(inputs) if isinstance(activation, Block) else activation(inputs, **kwargs)

    def forward(self, inputs: Any, states: Any) -> Any:
        vars(self)["_counter"] += 1
        return super().forward(inputs, states)


class HybridRecurrentCell(RecurrentCell, HybridBlock):
    """The base of cells that define `hybrid_forward(F, inputs, states, ...)`."""


class _GatedCell(HybridRecurrentCell):
    """Applies one dense layer to the input and one to the first state, each with `hidden_size` units for each gate."""

    _gates: ClassVar[int]
    _name_hint: ClassVar[str]
    _channel_axis = 1
    _activation: Any = "tanh"

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        super().__init__(prefix, params)
        self._hidden_size, self._input_size = hidden_size, input_size
        rows = self._gates * hidden_size
        for name, shape, init in (
            ("i2h_weight", self._weight_shape("i2h", rows, input_size), i2h_weight_initializer),
            *self._recurrent_weights(rows, h2h_weight_initializer),
            ("i2h_bias", (rows,), i2h_bias_initializer),
            ("h2h_bias", (rows,), h2h_bias_initializer),
        ):
            setattr(self, name, self.params.get(name, shape=shape, init=init, allow_deferred_init=True))

    def _recurrent_weights(self, rows: int, init: Any) -> list[tuple[str, tuple[int, ...], Any]]:
        return [("h2h_weight", self._weight_shape("h2h", rows, self._hidden_size), init)]

    def _weight_shape(self, side: str, rows: int, columns: int) -> tuple[int, ...]:
        return rows, columns

    def _alias(self) -> str:
        return self._name_hint

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        return [{"shape": (batch_size, self._hidden_size), "__layout__": "NC"}]

    def infer_shape(self, inputs: Any, states: Any) -> None:
        self._reg_params["i2h_weight"].shape = 0, prod(inputs.shape[1:])

    def _named(self, given: tuple[Any, ...], params: dict[str, Any]) -> dict[str, Any]:
        """The parameters by name, though a subclass may pass them on by position."""
        return dict(zip(self._reg_params, given, strict=False), **params) if given else params

    def _projections(self, F: Any, inputs: Any, states: Any, params: dict[str, Any]) -> list[Any]:
        step = f"t{self._counter}_"
        return [
            self._projection(F, side, x, params[f"{side}_weight"], params[f"{side}_bias"], name=step + side)
            for side, x in (("i2h", inputs), ("h2h", states[0]))
        ]

    def _projection(self, F: Any, side: str, *inputs: Any, name: str) -> Any:
        return F.FullyConnected(*inputs, num_hidden=self._gates * self._hidden_size, name=name)

    def _sizes(self) -> str:
        rows, columns = self._reg_params["i2h_weight"]._shape or (0, 0)
        return f"{columns or None} -> {rows}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._sizes()})"


class RNNCell(_GatedCell):
    """Elman's cell: the next state is `activation(i2h(input) + h2h(state))`."""

    _gates, _name_hint = 1, "rnn"

    def __init__(self, hidden_size: int, activation: Any = "tanh", *args: Any, **kwargs: Any) -> None:
        super().__init__(hidden_size, *args, **kwargs)
        self._activation = activation

    def hybrid_forward(self, F: Any, inputs: Any, states: Any, *given: Any, **params: Any) -> Any:
        i2h, h2h = self._projections(F, inputs, states, self._named(given, params))
        output = self._get_activation(F, i2h + h2h, self._activation)
        return output, [output]

    def _sizes(self) -> str:
        return f"{super()._sizes()}, {self._activation}"


class LSTMCell(_GatedCell):
    """Long short-term memory. Its states are the output and the memory; its gates are input, forget, new and output."""

    _gates, _name_hint = 4, "lstm"

    def __init__(
        self, *args: Any, activation: Any = "tanh", recurrent_activation: Any = "sigmoid", **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self._activation, self._recurrent_activation = activation, recurrent_activation

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        return super().state_info(batch_size) + super().state_info(batch_size)

    def hybrid_forward(self, F: Any, inputs: Any, states: Any, *given: Any, **params: Any) -> Any:
        i2h, h2h = self._projections(F, inputs, states, self._named(given, params))
        admit, keep, new, reveal = F.split(i2h + h2h, num_outputs=4, axis=self._channel_axis)
        admit, keep, reveal = (self._get_activation(F, x, self._recurrent_activation) for x in (admit, keep, reveal))
        memory = keep * states[1] + admit * self._get_activation(F, new, self._activation)
        output = reveal * self._get_activation(F, memory, self._activation)
        return output, [output, memory]


class LSTMPCell(LSTMCell):
    """An LSTM cell whose output is projected down to `projection_size` (Sak et al., 2014)."""

    _name_hint = "lstmp"

    def __init__(
        self,
        hidden_size: int,
        projection_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        h2r_weight_initializer: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self._projection_size, self._h2r_init = projection_size, h2r_weight_initializer
        super().__init__(hidden_size, i2h_weight_initializer, h2h_weight_initializer, *args, **kwargs)

    def _recurrent_weights(self, rows: int, init: Any) -> list[tuple[str, tuple[int, ...], Any]]:
        size = self._projection_size
        return [("h2h_weight", (rows, size), init), ("h2r_weight", (size, self._hidden_size), self._h2r_init)]

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        output, memory = super().state_info(batch_size)
        return [{**output, "shape": (batch_size, self._projection_size)}, memory]

    def hybrid_forward(self, F: Any, inputs: Any, states: Any, *given: Any, **params: Any) -> Any:
        params = self._named(given, params)
        hidden, (_, memory) = super().hybrid_forward(F, inputs, states, **params)
        output = F.FullyConnected(hidden, params["h2r_weight"], num_hidden=self._projection_size, no_bias=True)
        return output, [output, memory]

    def _sizes(self) -> str:
        return f"{super()._sizes()} -> {self._projection_size}"


class GRUCell(_GatedCell):
    """A gated recurrent unit, whose gates are reset, update and new. The reset gate applies after the dense layer."""

    _gates, _name_hint = 3, "gru"

    def hybrid_forward(self, F: Any, inputs: Any, states: Any, *given: Any, **params: Any) -> Any:
        projections = self._projections(F, inputs, states, self._named(given, params))
        i2h, h2h = (F.split(x, num_outputs=3, axis=self._channel_axis) for x in projections)
        reset, update = F.sigmoid(i2h[0] + h2h[0]), F.sigmoid(i2h[1] + h2h[1])
        new = self._get_activation(F, i2h[2] + reset * h2h[2], self._activation)
        output = (1 - update) * new + update * states[0]
        return output, [output]


__getattr__ = refuser(__name__, or_package=True)
