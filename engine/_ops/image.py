"""The image operators that need no image library. An image is (height, width, channels), or a batch of them."""

from __future__ import annotations

from typing import Any

from engine._ops import layout
from engine._ops.declare import op
from engine._ops.dtypes import FLOAT32, floating
from engine._ops.tracing import Value


def check_image(shape: tuple[int, ...]) -> None:
    if len(shape) not in (3, 4):
        raise ValueError(f"an image has three axes and a batch of them four, got shape {shape}")


def per_channel(name: str, values: Any, shape: tuple[int, ...]) -> tuple[float, ...]:
    """One number for each channel of a (channels, height, width) tensor, or one for all."""
    check_image(shape)
    numbers = tuple(map(float, values)) if hasattr(values, "__iter__") else (float(values),)
    if len(numbers) not in (1, shape[-3]):
        raise ValueError(f"{name} has {len(numbers)} values for shape {shape}, whose channels must precede its rows")
    return numbers


def window(shape: tuple[int, ...], x: int, y: int, width: int, height: int) -> tuple[Any, ...]:
    """The index of a box in an image."""
    check_image(shape)
    if min(x, y, width - 1, height - 1) < 0 or x + width > shape[-2] or y + height > shape[-3]:
        raise ValueError(f"a box {width} wide and {height} high at x={x}, y={y} does not fit an image of shape {shape}")
    return *[slice(None)] * (len(shape) - 3), slice(y, y + height), slice(x, x + width)


@op(nd="image.to_tensor", npx="image.to_tensor", own_dtype=True)
def to_tensor(x: Value) -> Value:
    """An image of values up to 255 as a float32 tensor (channels, height, width) of values up to 1."""
    check_image(x.shape)
    return layout.moveaxis(x, source=-1, destination=-3).astype(FLOAT32) / 255


@op(nd="image.normalize", npx="image.normalize", own_dtype=True)
def normalize(x: Value, *, mean: Any = 0.0, std: Any = 1.0) -> Value:
    """`(x - mean) / std` for a (channels, height, width) tensor. Each is one number, or one for each channel."""
    means, stds = per_channel("mean", mean, x.shape), per_channel("std", std, x.shape)
    x, axis = x.astype(floating(x.dtype)), x.ndim - 3
    if len(means) == len(stds) == 1:
        return (x - means[0]) / stds[0]
    planes = layout.split(x, indices_or_sections=x.shape[axis], axis=axis)
    scaled = [(plane - means[c % len(means)]) / stds[c % len(stds)] for c, plane in enumerate(planes)]
    return layout.concat(*scaled, dim=axis)


@op(nd="image.flip_left_right", npx="image.flip_left_right")
def flip_left_right(x: Value) -> Value:
    """The image with its columns reversed."""
    check_image(x.shape)
    return layout.flip(x, axis=-2)


@op(nd="image.flip_top_bottom", npx="image.flip_top_bottom")
def flip_top_bottom(x: Value) -> Value:
    """The image with its rows reversed."""
    check_image(x.shape)
    return layout.flip(x, axis=-3)


@op(nd="image.crop", npx="image.crop")
def crop(data: Value, *, x: int, y: int, width: int, height: int) -> Value:
    """The box whose top left corner is in column `x` of row `y`."""
    return layout.getitem(data, key=window(data.shape, x, y, width, height))
