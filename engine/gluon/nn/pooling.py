"""Layers that reduce each window, or each whole channel, to its maximum or its average."""

from __future__ import annotations

from typing import Any, ClassVar

from engine.gluon.block import HybridBlock
from engine.gluon.nn.conv_layers import checked_layout, per_axis

__all__ = [
    "AvgPool1D", "AvgPool2D", "AvgPool3D", "GlobalAvgPool1D", "GlobalAvgPool2D", "GlobalAvgPool3D", "GlobalMaxPool1D",
    "GlobalMaxPool2D", "GlobalMaxPool3D", "MaxPool1D", "MaxPool2D", "MaxPool3D",
]  # fmt: skip


class _Pooling(HybridBlock):
    """`strides` defaults to `pool_size`. With `ceil_mode`, a last window that sticks out still counts."""

    _axes: ClassVar[int]
    _pool_type: ClassVar[str] = "max"

    def __init__(
        self,
        pool_size: Any = 2,
        strides: Any = None,
        padding: Any = 0,
        layout: str | None = None,
        ceil_mode: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs: dict[str, Any] = {
            "kernel": per_axis("pool_size", pool_size, self._axes),
            "stride": per_axis("strides", pool_size if strides is None else strides, self._axes),
            "pad": per_axis("padding", padding, self._axes),
            "global_pool": False,
            "pool_type": self._pool_type,
            "layout": checked_layout(layout, self._axes),
            "pooling_convention": "full" if ceil_mode else "valid",
        }

    def _alias(self) -> str:
        return "pool"

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Pooling(x, name="fwd", **self._kwargs)

    def __repr__(self) -> str:
        return (
            "{name}(size={kernel}, stride={stride}, padding={pad}, ceil_mode={ceil}, global_pool={global_pool}, "
            "pool_type={pool_type}, layout={layout})"
        ).format(name=type(self).__name__, ceil=self._kwargs["pooling_convention"] == "full", **self._kwargs)


class _Average(_Pooling):
    """`count_include_pad` says whether padding counts towards a window's size."""

    _pool_type = "avg"

    def __init__(
        self,
        pool_size: Any = 2,
        strides: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        layout: str | None = None,
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(pool_size, strides, padding, layout, ceil_mode, **kwargs)
        self._kwargs["count_include_pad"] = count_include_pad


class _Global(_Pooling):
    """Every spatial axis gets length 1."""

    def __init__(self, layout: str | None = None, **kwargs: Any) -> None:
        super().__init__(1, None, 0, layout, True, **kwargs)
        self._kwargs["global_pool"] = True


class MaxPool1D(_Pooling):
    """The maximum of each window of (batch, channels, width)."""

    _axes = 1


class MaxPool2D(_Pooling):
    """The maximum of each window of (batch, channels, height, width)."""

    _axes = 2


class MaxPool3D(_Pooling):
    """The maximum of each window of (batch, channels, depth, height, width)."""

    _axes = 3

    def __init__(  # MXNet has the last two in another order here
        self,
        pool_size: Any = 2,
        strides: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        layout: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(pool_size, strides, padding, layout, ceil_mode, **kwargs)


class AvgPool1D(_Average):
    """The average of each window of (batch, channels, width)."""

    _axes = 1

    def __init__(  # MXNet has the last two in another order here
        self,
        pool_size: Any = 2,
        strides: Any = None,
        padding: Any = 0,
        layout: str | None = None,
        ceil_mode: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(pool_size, strides, padding, ceil_mode, layout, *args, **kwargs)


class AvgPool2D(_Average):
    """The average of each window of (batch, channels, height, width)."""

    _axes = 2


class AvgPool3D(_Average):
    """The average of each window of (batch, channels, depth, height, width)."""

    _axes = 3


class GlobalMaxPool1D(_Global):
    """The maximum of each channel of (batch, channels, width)."""

    _axes = 1


class GlobalMaxPool2D(_Global):
    """The maximum of each channel of (batch, channels, height, width)."""

    _axes = 2


class GlobalMaxPool3D(_Global):
    """The maximum of each channel of (batch, channels, depth, height, width)."""

    _axes = 3


class GlobalAvgPool1D(_Global):
    """The average of each channel of (batch, channels, width)."""

    _axes, _pool_type = 1, "avg"


class GlobalAvgPool2D(_Global):
    """The average of each channel of (batch, channels, height, width)."""

    _axes, _pool_type = 2, "avg"


class GlobalAvgPool3D(_Global):
    """The average of each channel of (batch, channels, depth, height, width)."""

    _axes, _pool_type = 3, "avg"
