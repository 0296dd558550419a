"""Convolutions, their transposes, and padding."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from engine._runtime.errors import refuser
from engine.gluon.block import HybridBlock
from engine.gluon.nn.activations import Activation

__all__ = ["Conv1D", "Conv1DTranspose", "Conv2D", "Conv2DTranspose", "Conv3D", "Conv3DTranspose", "ReflectionPad2D"]


def per_axis(name: str, value: Any, axes: int) -> tuple[int, ...]:
    """One number, or one for each spatial axis, as a tuple."""
    lengths = tuple(value) if np.iterable(value) else (value,) * axes
    if len(lengths) != axes or any(float(length) % 1 for length in lengths):
        raise ValueError(f"{name} must be one whole number or {axes}, not {value}")
    return tuple(map(int, lengths))


def checked_layout(layout: str | None, axes: int) -> str:
    """Channels first by default."""
    spatial = "DHW"[-axes:]
    if layout not in (None, f"NC{spatial}", f"N{spatial}C"):
        raise ValueError(f"layout must be NC{spatial} or N{spatial}C, not {layout!r}")
    return layout or f"NC{spatial}"


class _Conv(HybridBlock):
    """Slides `channels` learned filters over the input.

    `kernel_size`, `strides`, `padding` and `dilation` are each one number, or one for each spatial axis. A length n
    becomes `(n + 2 * padding - dilation * (kernel_size - 1) - 1) // strides + 1`. Channels are split into `groups` that
    do not mix. `in_channels` is inferred from the first input if it is 0.
    """

    _axes: ClassVar[int]
    _op_name: ClassVar[str] = "Convolution"

    def __init__(
        self,
        channels: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        layout: str | None = None,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._channels, self._in_channels = channels, in_channels
        self._kwargs: dict[str, Any] = {
            "kernel": per_axis("kernel_size", kernel_size, self._axes),
            "stride": per_axis("strides", strides, self._axes),
            "dilate": per_axis("dilation", dilation, self._axes),
            "pad": per_axis("padding", padding, self._axes),
            "num_filter": channels,
            "num_group": groups,
            "no_bias": not use_bias,
            "layout": checked_layout(layout, self._axes),
        }
        shape, later = self._weight_shape(in_channels), {"allow_deferred_init": True}
        self.weight = self.params.get("weight", shape=shape, init=weight_initializer, **later)
        self.bias = self.params.get("bias", shape=(channels,), init=bias_initializer, **later) if use_bias else None
        with self.name_scope():
            self.act = None if activation is None else Activation(activation, prefix=f"{activation}_")

    def _alias(self) -> str:
        return "conv"

    def _weight_shape(self, in_channels: int) -> tuple[int, ...]:
        groups, kernel = self._kwargs["num_group"], self._kwargs["kernel"]
        if in_channels % groups or self._channels % groups:
            raise ValueError(f"{self.name}: {groups} groups must divide {in_channels} and {self._channels} channels")
        whole, split = (
            (self._channels, in_channels) if self._op_name == "Convolution" else (in_channels, self._channels)
        )
        channels_last = self._kwargs["layout"].endswith("C")
        return (whole, *kernel, split // groups) if channels_last else (whole, split // groups, *kernel)

    def infer_shape(self, x: Any) -> None:
        layout = self._kwargs["layout"]
        if x.ndim != len(layout):
            raise ValueError(f"{self.name} takes inputs in the layout {layout}, not of shape {x.shape}")
        self.weight.shape = self._weight_shape(x.shape[layout.index("C")])

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        y = getattr(F, self._op_name)(x, weight, bias, name="fwd", **self._kwargs)
        return y if self.act is None else self.act(y)

    def __repr__(self) -> str:
        settings, shape = self._kwargs, self.weight._shape or ()
        inputs = shape[settings["layout"].index("C")] if self._op_name == "Convolution" else shape[0]
        parts = [f"{inputs or None} -> {self._channels}, kernel_size={settings['kernel']}, stride={settings['stride']}"]
        for label, key, usual in (("padding", "pad", 0), ("dilation", "dilate", 1), ("output_padding", "adj", 0)):
            if set(settings.get(key, ())) - {usual}:
                parts.append(f"{label}={settings[key]}")
        parts += [f"groups={settings['num_group']}"] * (settings["num_group"] != 1)
        parts += ["bias=False"] * (self.bias is None) + [repr(self.act)] * (self.act is not None)
        return f"{type(self).__name__}({', '.join(parts)})"


class _ConvTranspose(_Conv):
    """The gradient of a convolution, as a layer.

    A length n becomes `(n - 1) * strides - 2 * padding + dilation * (kernel_size - 1) + 1 + output_padding`. The other
    arguments are those of a convolution.
    """

    _op_name = "Deconvolution"

    def __init__(
        self,
        channels: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(channels, kernel_size, strides, padding, *args, **kwargs)
        self._kwargs["adj"] = per_axis("output_padding", output_padding, self._axes)


class Conv1D(_Conv):
    """A convolution over (batch, channels, width)."""

    _axes = 1


class Conv2D(_Conv):
    """A convolution over (batch, channels, height, width)."""

    _axes = 2


class Conv3D(_Conv):
    """A convolution over (batch, channels, depth, height, width)."""

    _axes = 3


class Conv1DTranspose(_ConvTranspose):
    """A transposed convolution over (batch, channels, width)."""

    _axes = 1


class Conv2DTranspose(_ConvTranspose):
    """A transposed convolution over (batch, channels, height, width)."""

    _axes = 2


class Conv3DTranspose(_ConvTranspose):
    """A transposed convolution over (batch, channels, depth, height, width)."""

    _axes = 3


class ReflectionPad2D(HybridBlock):
    """Mirrors `padding` rows and columns around each image. Eight numbers give both sides of each of the four axes."""

    def __init__(self, padding: Any = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._padding = per_axis("padding", padding, 8) if np.iterable(padding) else (0,) * 4 + (padding,) * 4

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.pad(x, mode="reflect", pad_width=self._padding)


__getattr__ = refuser(__name__, or_package=True)
