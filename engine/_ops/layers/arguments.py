"""Checks that the layers' operators share."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from engine._ops.dtypes import FLOAT16, FLOAT32
from engine._ops.layout import moveaxis
from engine._ops.shapes import Shape, as_shape
from engine._ops.tracing import Value

_LARGEST = 2**31 - 1  # so that the kernels' offsets cannot overflow


def working(x: Value) -> Value:
    """`x` in the type that layers compute in: float32 or float64."""
    if x.dtype.kind != "f":
        raise TypeError(f"the inputs must be floats, not {x.dtype}; convert with astype")
    return x.astype(FLOAT32) if x.dtype is FLOAT16 else x


def require_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")


def require_shape(name: str, x: Value, shape: Shape) -> None:
    if x.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {x.shape}")


def require_axes(x: Value, least: int) -> None:
    if x.ndim < least:
        raise ValueError(f"data needs at least {least} axes, but has shape {x.shape}")


def require_bias(bias: Value | None, no_bias: bool) -> None:
    if (bias is None) != bool(no_bias):
        raise ValueError("a bias was given, but no_bias is True" if no_bias else "give a bias, or pass no_bias=True")


def require_images(x: Value) -> None:
    if x.ndim != 4 or 0 in x.shape[2:]:
        raise ValueError(f"expected images of shape (batch, channels, height, width), not {x.shape}")


def per_axis(name: str, value: Any, axes: int, least: int) -> Shape:
    """An attribute with one integer for each spatial axis. An empty one is `least` everywhere."""
    values = () if value is None else as_shape(value)
    if len(values) not in (0, axes) or min(values, default=least) < least:
        raise ValueError(f"{name} needs {axes} values of at least {least}, got {value}")
    if max(values, default=0) > _LARGEST:
        raise ValueError(f"{name} is limited to {_LARGEST}, got {value}")
    return values or (least,) * axes


def has_channels_last(layout: str | None, x: Value) -> bool:
    if not 3 <= x.ndim <= 5:
        raise ValueError(f"data needs a batch axis, a channel axis and 1 to 3 more, but has shape {x.shape}")
    spatial = "DHW"[5 - x.ndim :]
    require_choice("layout", layout, (None, f"NC{spatial}", f"N{spatial}C"))
    return layout is not None and layout.endswith("C")


def channels_first(x: Value, are_last: bool) -> Value:
    return moveaxis(x, source=-1, destination=1) if are_last else x


def channels_back(x: Value, were_last: bool) -> Value:
    return moveaxis(x, source=1, destination=-1) if were_last else x


def along_axis(vector: Value, axis: int, ndim: int) -> Value:
    """A vector, shaped to broadcast along one of `ndim` axes."""
    return vector.reshape((1,) * axis + (vector.size,) + (1,) * (ndim - axis - 1))
