"""Stacks of recurrent layers that run a whole sequence in one operator."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from engine import ndarray
from engine._ops.layers.recurrent import GATES
from engine.gluon.block import HybridBlock
from engine.gluon.parameter import Parameter
from engine.gluon.rnn._sequences import make_state, zero_states


class _RNNLayer(HybridBlock):
    """Called with a sequence, it returns the last layer's outputs. Given states too, it also returns the last states.

    A state has shape (num_layers * directions, batch, hidden_size), and the outputs have `directions * hidden_size`
    features.

    Parameters
    ----------
    layout : "TNC" or "NTC", where T is time, N the batch and C the features
    dropout : applied in training to the outputs of every layer but the last
    input_size : inferred from the first input if it is 0
    use_sequence_length : whether calls give each example's `sequence_length`
    """

    _mode: str
    _projection_size: int | None = None
    _h2r_init: Any = None

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        dtype: Any = "float32",
        use_sequence_length: bool = False,
        **kwargs: Any,
    ) -> None:
        if layout not in ("TNC", "NTC"):
            raise ValueError(f"layout must be TNC or NTC, not {layout!r}")
        super().__init__(**kwargs)
        self._hidden_size, self._num_layers, self._input_size = hidden_size, num_layers, input_size
        self._layout, self._dropout, self._dtype = layout, dropout, dtype
        self._dir, self._use_sequence_length = 2 if bidirectional else 1, use_sequence_length
        self._options: dict[str, Any] = {}

        rows, width = GATES[self._mode] * hidden_size, self._projection_size or hidden_size
        for layer in range(num_layers):
            kinds = [
                ("i2h_weight", (rows, width * self._dir if layer else input_size), i2h_weight_initializer),
                ("h2h_weight", (rows, width), h2h_weight_initializer),
                ("i2h_bias", (rows,), i2h_bias_initializer),
                ("h2h_bias", (rows,), h2h_bias_initializer),
            ]
            kinds += [("h2r_weight", (width, hidden_size), self._h2r_init)] * bool(self._projection_size)
            for side in "lr"[: self._dir]:
                for kind, shape, init in kinds:
                    name = f"{side}{layer}_{kind}"
                    setattr(
                        self, name, self.params.get(name, shape=shape, init=init, dtype=dtype, allow_deferred_init=True)
                    )
        # The operator takes one vector: all the weights, and then all the biases.
        self._packing = sorted(self._reg_params, key=lambda name: name.endswith("bias"))

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        """The shape, the layout and the dtype of each state."""
        widths = [self._projection_size or self._hidden_size] + [self._hidden_size] * (self._mode == "lstm")
        depth = self._num_layers * self._dir
        return [{"shape": (depth, batch_size, width), "__layout__": "LNC", "dtype": self._dtype} for width in widths]

    def begin_state(self, batch_size: int = 0, func: Callable[..., Any] = ndarray.zeros, **kwargs: Any) -> list[Any]:
        """The first states, each made by `func(shape=..., **kwargs)`."""
        infos = enumerate(self.state_info(batch_size))
        return [make_state(func, f"{self.prefix}h0_{index}", info, kwargs) for index, info in infos]

    def cast(self, dtype: Any) -> None:
        super().cast(dtype)
        self._dtype = dtype

    def infer_shape(self, inputs: Any, *_: Any) -> None:
        for side in "lr"[: self._dir]:
            self._reg_params[f"{side}0_i2h_weight"].shape = 0, inputs.shape[-1]

    def __call__(self, inputs: Any, states: Any = None, sequence_length: Any = None) -> Any:
        if (sequence_length is not None) != bool(self._use_sequence_length):
            raise ValueError("sequence_length must be given exactly when the layer has use_sequence_length=True")
        if states is not None and not isinstance(states, (list, tuple)):
            states = [states]
        if sequence_length is not None:
            return super().__call__(inputs, states, sequence_length)
        return super().__call__(inputs) if states is None else super().__call__(inputs, states)

    def hybrid_forward(
        self, F: Any, inputs: Any, states: Any = None, sequence_length: Any = None, **params: Any
    ) -> Any:
        def time_first(x: Any) -> Any:
            return F.swapaxes(x, dim1=0, dim2=1) if self._layout == "NTC" else x

        first = zero_states(self, inputs, self._layout.index("N")) if states is None else states
        named = dict(zip(("state", "state_cell"), first, strict=False))
        if sequence_length is not None:
            named["sequence_length"] = sequence_length
        outputs, *last = F.RNN(
            time_first(inputs),
            F._rnn_param_concat(*[F.reshape(params[name], shape=(-1,)) for name in self._packing], dim=0),
            state_size=self._hidden_size,
            num_layers=self._num_layers,
            bidirectional=self._dir == 2,
            mode=self._mode,
            p=self._dropout,
            state_outputs=True,
            use_sequence_length=self._use_sequence_length,
            **named,
            **self._options,
        )
        return time_first(outputs) if states is None else (time_first(outputs), last)

    # ---- Files

    def _saved_name(self, name: str) -> str:
        """MXNet saves these parameters as if they belonged to a stack of cells."""
        layer, _, kind = name[1:].partition("_")
        return f"_unfused.{layer}.{name[0]}_cell.{kind}" if self._dir == 2 else f"_unfused.{layer}.{kind}"

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        path = f"{prefix}." if prefix else ""
        return {path + self._saved_name(name): parameter for name, parameter in self._reg_params.items()}

    def _translate_saved(self, arrays: dict[str, Any], path: str) -> None:
        """MXNet 2 saves the operator's one vector."""
        packed = arrays.get(f"{path}rnn_param")
        if packed is None:
            return
        shapes = [self._reg_params[name]._shape or () for name in self._packing]
        spare, unknown_rows = packed.size - sum(map(prod, shapes)), sum(s[0] for s in shapes if not all(s))
        shapes = [tuple([length or spare // unknown_rows for length in shape]) for shape in shapes]
        ends = np.cumsum([prod(shape) for shape in shapes])
        if ends[-1] == packed.size and min(map(min, shapes)) > 0:  # otherwise it is reported as not fitting the model
            del arrays[f"{path}rnn_param"]
            for name, shape, end in zip(self._packing, shapes, ends.tolist(), strict=True):
                arrays[path + self._saved_name(name)] = packed[end - prod(shape) : end].reshape(shape)

    def __repr__(self) -> str:
        columns = (self._reg_params["l0_i2h_weight"]._shape or (0, 0))[1]
        parts = [f"{columns or None} -> {self._hidden_size}", self._layout]
        parts += [f"num_layers={self._num_layers}"] * (self._num_layers != 1)
        parts += [f"dropout={self._dropout}"] * bool(self._dropout) + ["bidirectional"] * (self._dir == 2)
        return f"{type(self).__name__}({', '.join(parts)})"


class RNN(_RNNLayer):
    """Elman's layers, with the `activation` "relu" or "tanh". See `RNNCell`."""

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        activation: str = "relu",
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        if activation not in ("relu", "tanh"):
            raise ValueError(f"activation must be relu or tanh, not {activation!r}")
        self._mode = f"rnn_{activation}"
        inits = i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer
        super().__init__(hidden_size, num_layers, layout, dropout, bidirectional, input_size, *inits, dtype, **kwargs)


class GRU(_RNNLayer):
    """Layers of gated recurrent units. See `GRUCell`."""

    _mode = "gru"


class LSTM(_RNNLayer):
    """Layers of long short-term memory, which have two states. See `LSTMCell`, and `LSTMPCell` for `projection_size`.

    `state_clip_min` and `state_clip_max` limit the memory. With `state_clip_nan`, they replace a NaN in it too.
    """

    _mode = "lstm"

    def __init__(
        self,
        *args: Any,
        projection_size: int | None = None,
        h2r_weight_initializer: Any = None,
        state_clip_min: float | None = None,
        state_clip_max: float | None = None,
        state_clip_nan: bool = False,
        **kwargs: Any,
    ) -> None:
        self._projection_size, self._h2r_init = projection_size, h2r_weight_initializer
        super().__init__(*args, **kwargs)
        self._options = {
            "projection_size": projection_size,
            "lstm_state_clip_min": state_clip_min,
            "lstm_state_clip_max": state_clip_max,
            "lstm_state_clip_nan": state_clip_nan,
        }
