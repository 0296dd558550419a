"""Cells, which add one step to a graph: from an input and a list of states to an output and the next states."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

from engine import ndarray as nd
from engine import symbol as sym
from engine._runtime.errors import refuser
from engine.gluon.rnn._sequences import arranged, time_axis
from engine.initializer import LSTMBias

Arrays = dict[str, Any]


class RNNParams:
    """Variables by name. Cells that are given the same one share their weights."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self._params: dict[str, Any] = {}

    def get(self, name: str, **kwargs: Any) -> Any:
        """The variable `prefix + name`, which is made with these arguments if it is new."""
        name = self._prefix + name
        if name not in self._params:
            self._params[name] = sym.var(name, **kwargs)
        return self._params[name]


class BaseRNNCell:
    """The base of cells. A subclass defines `state_info` and `__call__(inputs, states)`."""

    _gate_names: Sequence[str] = ()

    def __init__(self, prefix: str = "", params: RNNParams | None = None) -> None:
        self._prefix, self._params = prefix, params or RNNParams(prefix)
        self._init_counter = self._counter = -1

    def reset(self) -> None:
        """Start on another graph. `unroll` does this itself."""
        self._init_counter = self._counter = -1

    def __call__(self, inputs: Any, states: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} cannot take a single step; use unroll")

    @property
    def params(self) -> RNNParams:
        return self._params

    @property
    def state_info(self) -> list[dict[str, Any]]:
        """The shape and the layout of each state. The batch size is 0."""
        raise NotImplementedError(f"{type(self).__name__} must define state_info")

    @property
    def state_shape(self) -> list[tuple[int, ...]]:
        return [info["shape"] for info in self.state_info]

    def begin_state(self, func: Callable[..., Any] = sym.zeros, **kwargs: Any) -> list[Any]:
        """The first states, each made by `func(name=..., shape=..., **kwargs)`."""
        states = []
        for info in self.state_info:
            self._init_counter += 1
            states.append(func(name=f"{self._prefix}begin_state_{self._init_counter}", **{**kwargs, **(info or {})}))
        return states

    def _packings(self) -> dict[str, list[str]]:
        """The names of the gates' arrays, for each parameter."""
        return {
            f"{self._prefix}{side}_{kind}": [f"{self._prefix}{side}{gate}_{kind}" for gate in self._gate_names]
            for side, kind in product(("i2h", "h2h"), ("weight", "bias"))
            if self._gate_names
        }

    def unpack_weights(self, args: Mapping[str, Any]) -> Arrays:
        """The arrays, with this cell's split into one for each gate. Fused and plain cells have that form in common."""
        arrays = dict(args)
        for whole, names in self._packings().items():
            rows = len(packed := arrays.pop(whole)) // len(names)
            arrays.update({name: packed[at * rows : (at + 1) * rows].copy() for at, name in enumerate(names)})
        return arrays

    def pack_weights(self, args: Mapping[str, Any]) -> Arrays:
        """Undo `unpack_weights`."""
        arrays = dict(args)
        for whole, names in self._packings().items():
            arrays[whole] = nd.concat(*map(arrays.pop, names), dim=0)
        return arrays

    def unroll(
        self, length: int, inputs: Any, begin_state: Any = None, layout: str = "NTC", merge_outputs: bool | None = None
    ) -> tuple[Any, list[Any]]:
        """Add `length` steps, and return the outputs and the last states. The arguments are as in `gluon.rnn`."""
        self.reset()
        states = self.begin_state() if begin_state is None else begin_state
        outputs, states = self._unroll(length, inputs, states, layout)
        return arranged(outputs, length, time_axis(layout), merge_outputs), states

    def _unroll(self, length: int, inputs: Any, states: Any, layout: str) -> tuple[Any, list[Any]]:
        outputs = []
        for step in arranged(inputs, length, time_axis(layout), False):
            output, states = self(step, states)
            outputs.append(output)
        return outputs, states

    def _get_activation(self, inputs: Any, activation: Any, **kwargs: Any) -> Any:
        if isinstance(activation, str):
            return sym.Activation(inputs, act_type=activation, **kwargs)
        return activation(inputs, **kwargs)


class _GatedCell(BaseRNNCell):
    _state_count = 1

    def __init__(self, num_hidden: int, prefix: str, params: RNNParams | None, bias_init: Any = None) -> None:
        super().__init__(prefix, params)
        self._num_hidden = num_hidden
        self.params.get("i2h_bias", init=bias_init)

    @property
    def state_info(self) -> list[dict[str, Any]]:
        return [{"shape": (0, self._num_hidden), "__layout__": "NC"} for _ in range(self._state_count)]

    def _projections(self, inputs: Any, states: Any) -> tuple[str, Any, Any]:
        """Begin a step: what its names start with, and the dense layers of the input and of the first state."""
        self._counter += 1
        step, units, get = f"{self._prefix}t{self._counter}_", self._num_hidden * len(self._gate_names), self.params.get
        i2h, h2h = (
            sym.FullyConnected(x, get(f"{side}_weight"), get(f"{side}_bias"), num_hidden=units, name=step + side)
            for side, x in (("i2h", inputs), ("h2h", states[0]))
        )
        return step, i2h, h2h


class RNNCell(_GatedCell):
    """Elman's cell."""

    _gate_names = ("",)

    def __init__(self, num_hidden: int, activation: Any = "tanh", prefix: str = "rnn_", params: Any = None) -> None:
        super().__init__(num_hidden, prefix, params)
        self._activation = activation

    def __call__(self, inputs: Any, states: Any) -> Any:
        step, i2h, h2h = self._projections(inputs, states)
        output = self._get_activation(i2h + h2h, self._activation, name=f"{step}out")
        return output, [output]


class LSTMCell(_GatedCell):
    """Long short-term memory. The forget gate's bias starts at `forget_bias`."""

    _gate_names, _state_count = ("_i", "_f", "_c", "_o"), 2

    def __init__(self, num_hidden: int, prefix: str = "lstm_", params: Any = None, forget_bias: float = 1.0) -> None:
        super().__init__(num_hidden, prefix, params, LSTMBias(forget_bias))

    def __call__(self, inputs: Any, states: Any) -> Any:
        step, i2h, h2h = self._projections(inputs, states)
        admit, keep, new, reveal = sym.split(i2h + h2h, num_outputs=4, name=f"{step}slice")
        memory = sym.elemwise_add(keep.sigmoid() * states[1], admit.sigmoid() * new.tanh(), name=f"{step}state")
        output = sym.elemwise_mul(reveal.sigmoid(), memory.tanh(), name=f"{step}out")
        return output, [output, memory]


class GRUCell(_GatedCell):
    """A gated recurrent unit, whose reset gate applies after the dense layer."""

    _gate_names = ("_r", "_z", "_o")

    def __init__(self, num_hidden: int, prefix: str = "gru_", params: Any = None) -> None:
        super().__init__(num_hidden, prefix, params)

    def __call__(self, inputs: Any, states: Any) -> Any:
        step, *projections = self._projections(inputs, states)
        i2h, h2h = (sym.split(x, num_outputs=3) for x in projections)
        reset, update = (sym.sigmoid(i2h[gate] + h2h[gate]) for gate in range(2))
        output = sym.elemwise_add(
            (1 - update) * sym.tanh(i2h[2] + reset * h2h[2]), update * states[0], name=f"{step}out"
        )
        return output, [output]


__getattr__ = refuser(__name__, or_package=True)
