"""Cells whose inputs and states are signals, images or volumes (Shi et al., 2015)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from engine.gluon.nn.conv_layers import checked_layout, per_axis
from engine.gluon.rnn.rnn_cell import GRUCell, LSTMCell, RNNCell, _GatedCell

__all__ = [
    "Conv1DGRUCell", "Conv1DLSTMCell", "Conv1DRNNCell", "Conv2DGRUCell", "Conv2DLSTMCell", "Conv2DRNNCell",
    "Conv3DGRUCell", "Conv3DLSTMCell", "Conv3DRNNCell",
]  # fmt: skip


class _Convolutional(_GatedCell):
    """Has convolutions in place of dense layers. The state's is padded to keep its size, so `h2h_kernel` is odd.

    `input_shape` is that of one example at one step, in `conv_layout`, which has the channels first by default.
    """

    _axes: ClassVar[int]
    _recurrent_activation = "sigmoid"

    def __init__(
        self,
        input_shape: Sequence[int],
        hidden_channels: int,
        i2h_kernel: Any,
        h2h_kernel: Any,
        i2h_pad: Any = 0,
        i2h_dilate: Any = 1,
        h2h_dilate: Any = 1,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        conv_layout: str | None = None,
        activation: Any = "tanh",
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        axes = self._axes
        self._conv_layout, self._activation = checked_layout(conv_layout, axes), activation
        if len(input_shape) != axes + 1:
            raise ValueError(f"input_shape must have the channels and {axes} more lengths, not {input_shape}")
        self._channel_axis = self._conv_layout.index("C")
        sizes = list(input_shape)
        channels = sizes.pop(self._channel_axis - 1)
        given = {"kernel": i2h_kernel, "dilate": i2h_dilate, "pad": i2h_pad}
        i2h = {name: per_axis(f"i2h_{name}", value, axes) for name, value in given.items()}
        h2h = {"kernel": per_axis("h2h_kernel", h2h_kernel, axes), "dilate": per_axis("h2h_dilate", h2h_dilate, axes)}
        if not all(length % 2 for length in h2h["kernel"]):
            raise ValueError(f"h2h_kernel must be odd, not {h2h_kernel}")
        h2h["pad"] = tuple([dilate * (kernel // 2) for kernel, dilate in zip(*h2h.values(), strict=True)])
        self._windows = {"i2h": i2h, "h2h": h2h}
        self._state_sizes = [n + 2 * p - d * (k - 1) for n, k, d, p in zip(sizes, *i2h.values(), strict=True)]
        inits = i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer
        _GatedCell.__init__(self, hidden_channels, *inits, channels, prefix, params)

    def _alias(self) -> str:
        return f"conv_{self._name_hint}"

    def _laid_out(self, count: int, channels: int, sizes: Sequence[int]) -> tuple[int, ...]:
        return (count, channels, *sizes) if self._channel_axis == 1 else (count, *sizes, channels)

    def _weight_shape(self, side: str, rows: int, columns: int) -> tuple[int, ...]:
        return self._laid_out(rows, columns, self._windows[side]["kernel"])

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        shape = self._laid_out(batch_size, self._hidden_size, self._state_sizes)
        return [{"shape": shape, "__layout__": self._conv_layout} for _ in super().state_info()]

    def infer_shape(self, inputs: Any, states: Any) -> None:
        self._reg_params["i2h_weight"].shape = self._weight_shape("i2h", 0, inputs.shape[self._channel_axis])

    def _projection(self, F: Any, side: str, *inputs: Any, name: str) -> Any:
        channels = self._gates * self._hidden_size
        return F.Convolution(*inputs, num_filter=channels, layout=self._conv_layout, name=name, **self._windows[side])

    def _sizes(self) -> str:
        return f"{self._input_size} -> {self._gates * self._hidden_size}, {self._activation}, {self._conv_layout}"


class Conv1DRNNCell(_Convolutional, RNNCell):
    """`RNNCell` for signals."""

    _axes = 1


class Conv2DRNNCell(_Convolutional, RNNCell):
    """`RNNCell` for images."""

    _axes = 2


class Conv3DRNNCell(_Convolutional, RNNCell):
    """`RNNCell` for volumes."""

    _axes = 3


class Conv1DLSTMCell(_Convolutional, LSTMCell):
    """`LSTMCell` for signals."""

    _axes = 1


class Conv2DLSTMCell(_Convolutional, LSTMCell):
    """`LSTMCell` for images."""

    _axes = 2


class Conv3DLSTMCell(_Convolutional, LSTMCell):
    """`LSTMCell` for volumes."""

    _axes = 3


class Conv1DGRUCell(_Convolutional, GRUCell):
    """`GRUCell` for signals."""

    _axes = 1


class Conv2DGRUCell(_Convolutional, GRUCell):
    """`GRUCell` for images."""

    _axes = 2


class Conv3DGRUCell(_Convolutional, GRUCell):
    """`GRUCell` for volumes."""

    _axes = 3
