"""A stack of layers in one operator, with all its parameters in one vector."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Any

from engine import ndarray as nd
from engine import symbol as sym
from engine.gluon.rnn._sequences import arranged, time_axis
from engine.initializer import FusedRNN
from engine.rnn.combining import BidirectionalCell, DropoutCell, SequentialRNNCell
from engine.rnn.rnn_cell import Arrays, BaseRNNCell, GRUCell, LSTMCell, RNNCell

_CELLS: dict[str, Any] = {"rnn_relu": RNNCell, "rnn_tanh": RNNCell, "lstm": LSTMCell, "gru": GRUCell}


class FusedRNNCell(BaseRNNCell):
    """Layers of the `mode` "lstm", "gru", "rnn_relu" or "rnn_tanh". It can only be unrolled.

    `dropout` applies between layers. `unroll` returns the last states only with `get_next_state`.
    """

    def __init__(
        self,
        num_hidden: int,
        num_layers: int = 1,
        mode: str = "lstm",
        bidirectional: bool = False,
        dropout: float = 0.0,
        get_next_state: bool = False,
        forget_bias: float = 1.0,
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        if mode not in _CELLS:
            raise ValueError(f"mode must be one of {', '.join(_CELLS)}, not {mode!r}")
        super().__init__(f"{mode}_" if prefix is None else prefix, params)
        self._num_hidden, self._num_layers, self._mode, self._dropout = num_hidden, num_layers, mode, dropout
        self._directions, self._get_next_state = "lr" if bidirectional else "l", get_next_state
        self._gate_names = _CELLS[mode]._gate_names
        init = FusedRNN(None, num_hidden, num_layers, mode, bidirectional, forget_bias)
        self._parameter = self.params.get("parameters", init=init)

    @property
    def state_info(self) -> list[dict[str, Any]]:
        shape = self._num_layers * len(self._directions), 0, self._num_hidden
        return [{"shape": shape, "__layout__": "LNC"} for _ in range(_CELLS[self._mode]._state_count)]

    def _shapes(self, features: int) -> dict[str, tuple[int, ...]]:
        """The parts of the vector, in order."""
        shapes, hidden = dict[str, tuple[int, ...]](), self._num_hidden
        order = ("weight", "bias"), range(self._num_layers), self._directions, ("i2h", "h2h"), self._gate_names
        for kind, layer, way, side, gate in product(*order):
            columns = hidden if side == "h2h" else hidden * len(self._directions) if layer else features
            shapes[f"{self._prefix}{way}{layer}_{side}{gate}_{kind}"] = (hidden, columns)[: 1 + (kind == "weight")]
        return shapes

    def _views(self, vector: Any) -> Arrays:
        fixed, with_one = (sum(map(prod, self._shapes(features).values())) for features in (0, 1))
        features, spare = divmod(vector.size - fixed, with_one - fixed)
        if spare or features < 1:
            raise ValueError(f"{self._parameter.name} has {vector.size} elements, which fits no size of input")
        views, start = {}, 0
        for name, shape in self._shapes(features).items():
            views[name] = vector[start : start + prod(shape)].reshape(shape)
            start += prod(shape)
        return views

    def unpack_weights(self, args: Mapping[str, Any]) -> Arrays:
        arrays = dict(args)
        views = self._views(arrays.pop(self._parameter.name))
        return arrays | {name: view.copy() for name, view in views.items()}

    def pack_weights(self, args: Mapping[str, Any]) -> Arrays:
        arrays = dict(args)
        arrays[self._parameter.name] = nd.concat(*[arrays.pop(name).reshape(-1) for name in self._shapes(0)], dim=0)
        return arrays

    def _unroll(self, length: int, inputs: Any, states: Any, layout: str) -> tuple[Any, list[Any]]:
        def time_first(x: Any) -> Any:
            return sym.swapaxes(x, dim1=0, dim2=1) if time_axis(layout) else x

        outputs, *last = sym.RNN(
            time_first(arranged(inputs, length, time_axis(layout), True)),
            self._parameter,
            *states,
            state_size=self._num_hidden,
            num_layers=self._num_layers,
            bidirectional=len(self._directions) == 2,
            p=self._dropout,
            state_outputs=self._get_next_state,
            mode=self._mode,
            name=f"{self._prefix}rnn",
        )
        return time_first(outputs), last

    def unfuse(self) -> SequentialRNNCell:
        """The same layers as cells that can take single steps."""
        stack, prefix = SequentialRNNCell(), self._prefix
        options = {"activation": self._mode[4:]} if self._mode.startswith("rnn_") else {}
        for layer in range(self._num_layers):
            if layer and self._dropout:
                stack.add(DropoutCell(self._dropout, f"{prefix}_dropout{layer - 1}_"))
            first, *back = (
                _CELLS[self._mode](self._num_hidden, prefix=f"{prefix}{way}{layer}_", **options)
                for way in self._directions
            )
            stack.add(BidirectionalCell(first, back[0], output_prefix=f"{prefix}bi_l{layer}_") if back else first)
        return stack
