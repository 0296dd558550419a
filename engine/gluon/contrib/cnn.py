"""Deformable convolutions."""

from __future__ import annotations

from math import prod
from typing import Any, ClassVar

from engine._runtime.errors import refuser
from engine.gluon.nn import Activation, HybridBlock
from engine.gluon.nn.conv_layers import per_axis

__all__ = ["DeformableConvolution", "ModulatedDeformableConvolution"]


class DeformableConvolution(HybridBlock):
    """A Conv2D whose taps are moved by offsets, which an ordinary convolution computes from the input.

    Each of `num_deformable_group` groups of channels has its own offsets. The arguments that start with `offset_`
    describe that convolution, and the others are those of Conv2D.
    """

    _modulated: ClassVar[bool] = False

    def __init__(
        self,
        channels: int,
        kernel_size: Any = 1,
        strides: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        num_deformable_group: int = 1,
        layout: str = "NCHW",
        use_bias: bool = True,
        in_channels: int = 0,
        activation: str | None = None,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        offset_weight_initializer: Any = "zeros",
        offset_bias_initializer: Any = "zeros",
        offset_use_bias: bool = True,
        **kwargs: Any,
    ) -> None:
        if layout != "NCHW":
            raise ValueError(f"layout must be NCHW, not {layout!r}")
        super().__init__(**kwargs)
        window = {"kernel": kernel_size, "stride": strides, "dilate": dilation, "pad": padding}
        self._window: dict[str, Any] = {name: per_axis(name, value, 2) for name, value in window.items()}
        self._window["num_group"], self._fields = groups, num_deformable_group
        self._taps = prod(self._window["kernel"]) * num_deformable_group
        self._filters = {"offset": (2 + self._modulated) * self._taps, "deformable_conv": channels}

        parts = [
            ("offset", offset_weight_initializer, offset_use_bias, offset_bias_initializer),
            ("deformable_conv", weight_initializer, use_bias, bias_initializer),
        ]
        for part, weight_init, biased, bias_init in parts[::-1] if self._modulated else parts:
            shape = self._filters[part], in_channels // groups, *self._window["kernel"]
            for name, own, init in [("weight", shape, weight_init), ("bias", shape[:1], bias_init)][: 1 + biased]:
                parameter = self.params.get(f"{part}_{name}", shape=own, init=init, allow_deferred_init=True)
                setattr(self, f"{part}_{name}", parameter)
        with self.name_scope():
            self.act = None if activation is None else Activation(activation, prefix=f"{activation}_")

    def _alias(self) -> str:
        return "modulated_" * self._modulated + "deformable_conv"

    def hybrid_forward(self, F: Any, x: Any, **params: Any) -> Any:
        def convolved(operator: Any, part: str, *fields: Any, **more: Any) -> Any:
            weight, bias = params[f"{part}_weight"], params.get(f"{part}_bias")
            options = {"num_filter": self._filters[part], "no_bias": bias is None, **self._window, **more}
            return operator(x, *fields, weight, bias, **options)

        operator, fields = F.contrib.DeformableConvolution, [convolved(F.Convolution, "offset")]
        if self._modulated:
            offset = F.slice_axis(fields[0], axis=1, begin=0, end=2 * self._taps)
            mask = F.sigmoid(F.slice_axis(fields[0], axis=1, begin=2 * self._taps, end=None)) * 2
            operator, fields = F.contrib.ModulatedDeformableConvolution, [offset, mask]
        y = convolved(operator, "deformable_conv", *fields, num_deformable_group=self._fields, name="fwd")
        return y if self.act is None else self.act(y)


class ModulatedDeformableConvolution(DeformableConvolution):
    """A DeformableConvolution that also computes a factor, from 0 to 2, for what each tap reads."""

    _modulated = True


__getattr__ = refuser(__name__)
