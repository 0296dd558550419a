"""The image changes behind `nd.image` and Gluon's transforms. They keep the dtype, and also take batches.

Their random choices follow `engine.random.seed`.
"""

import math
import random
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np

from engine._ops.image import check_image, per_channel
from engine._pixels import color, geometry, loops
from engine._pixels.opencv import Image, apply, opencv
from engine._runtime.context import Context
from engine._runtime.random_keys import next_fraction

_CPU = Context("cpu")


class _EngineRandom(random.Random):
    def random(self) -> float:
        return next_fraction(_CPU)


rng = _EngineRandom()


def _each(change: Callable[..., Image]) -> Callable[..., Image]:
    """Extend a function of one image to batches."""

    @wraps(change)
    def extended(data: Image, *arguments: Any, **options: Any) -> Image:
        if data.ndim == 3:
            return change(data, *arguments, **options)
        check_image(data.shape)
        return np.stack([change(image, *arguments, **options) for image in data])

    return extended


def to_tensor(data: Image) -> Image:
    check_image(data.shape)
    if data.ndim == 3 and data.shape[2] == 3 and data.dtype == np.uint8 and data.size:
        planes = np.empty((3, *data.shape[:2]), np.uint8)
        loops.split(data, planes)  # several times faster than NumPy's strided copy
    else:
        planes = data.swapaxes(-1, -2).swapaxes(-2, -3)
    tensor = planes.astype(np.float32, order="C")
    tensor /= np.float32(255)
    return tensor


def normalize(data: Image, mean: Any, std: Any) -> Image:
    dtype = data.dtype if data.dtype.kind == "f" else np.float32
    result = np.subtract(data, np.array(per_channel("mean", mean, data.shape), dtype)[:, None, None], dtype=dtype)
    result /= np.array(per_channel("std", std, data.shape), dtype)[:, None, None]
    return result


def width_and_height(size: Any) -> tuple[int, int]:
    lengths = size if hasattr(size, "__len__") else (size,)
    if len(lengths) not in (1, 2) or min(lengths) < 1:
        raise ValueError(f"size must be a positive number or (width, height), got {size!r}")
    return int(lengths[0]), int(lengths[-1])


@_each
def resize(data: Image, size: int | Sequence[int], keep_ratio: bool = False, interp: int = 1) -> Image:
    """An image of `size`, which is (width, height) or both. With `keep_ratio`, one number is the shorter side."""
    if keep_ratio and np.size(size) == 1:
        return geometry.resize_short(data, width_and_height(size)[0], interp, rng)
    return geometry.resize(data, width_and_height(size), interp, rng)


@_each
def random_flip_left_right(data: Image) -> Image:
    """The image with its columns reversed, half of the time."""
    return geometry.mirror(data) if rng.random() < 0.5 else data


@_each
def random_flip_top_bottom(data: Image) -> Image:
    """The image with its rows reversed, half of the time."""
    return data[::-1] if rng.random() < 0.5 else data


def _recolored(data: Image, change: Callable[..., Image], amount: Any, *, needs_color: bool) -> Image:
    if needs_color and data.shape[2] == 1:
        return data
    return change(data, amount, as_bytes=data.dtype == np.uint8).astype(data.dtype, copy=False)


def _turn_hue(image: Image, turns: float, as_bytes: bool) -> Image:
    # In float32, since OpenCV's 8-bit hues are two degrees apart.
    hsv = apply("cvtColor", image.astype(np.float32), opencv().COLOR_RGB2HSV)
    hsv[..., 0] += turns % 1 * 360
    hsv[..., 0] -= (hsv[..., 0] >= 360) * np.float32(360)
    turned = apply("cvtColor", hsv, opencv().COLOR_HSV2RGB)
    return apply("convertScaleAbs", turned) if as_bytes else turned


@_each
def random_brightness(data: Image, min_factor: float, max_factor: float) -> Image:
    """The image times a random factor."""
    return _recolored(data, color.brightness, rng.uniform(min_factor, max_factor), needs_color=False)


@_each
def random_contrast(data: Image, min_factor: float, max_factor: float) -> Image:
    """The image moved away from its mean grey by a random factor."""
    return _recolored(data, color.contrast, rng.uniform(min_factor, max_factor), needs_color=False)


@_each
def random_saturation(data: Image, min_factor: float, max_factor: float) -> Image:
    """Each pixel moved away from its own grey by a random factor."""
    return _recolored(data, color.saturation, rng.uniform(min_factor, max_factor), needs_color=True)


@_each
def random_hue(data: Image, min_factor: float, max_factor: float) -> Image:
    """The image with its hues rotated by a random number of whole turns, so that 0 and 1 both change nothing."""
    return _recolored(data, _turn_hue, rng.uniform(min_factor, max_factor), needs_color=True)


@_each
def random_color_jitter(data: Image, brightness: float, contrast: float, saturation: float, hue: float) -> Image:
    """Those four changes in a random order, each by a factor within that distance of 1."""
    changes = [(random_brightness, brightness), (random_contrast, contrast), (random_saturation, saturation)]
    changes = [(change, extent) for change, extent in [*changes, (random_hue, hue)] if extent > 0]
    rng.shuffle(changes)
    for change, extent in changes:
        data = change(data, max(0, 1 - extent), 1 + extent)
    return data


@_each
def adjust_lighting(data: Image, alpha: Sequence[float]) -> Image:
    """The image shifted along the three principal components of ImageNet's colours, by `alpha` deviations."""
    return _recolored(data, color.lighting, alpha, needs_color=True)


@_each
def random_lighting(data: Image, alpha_std: float = 0.05) -> Image:
    """`adjust_lighting` by normal draws of that standard deviation."""
    return adjust_lighting(data, [rng.normalvariate(0, alpha_std) for _ in range(3)])


@_each
def rotate(data: Image, degrees: float, zoom_in: bool, zoom_out: bool) -> Image:
    """A float32 (channels, height, width) tensor turned anticlockwise about its centre, with zeros around it."""
    if data.dtype != np.float32:
        raise TypeError(f"rotation needs a float32 tensor, such as ToTensor gives, not {data.dtype}")
    height, width = data.shape[1:]
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    # How much larger than the image its turned bounding box is.
    growth = max(abs(cos) + abs(sin) * height / width, abs(cos) + abs(sin) * width / height)
    linear = np.array([[cos, -sin], [sin, cos]]) * (growth if zoom_out else 1 / growth if zoom_in else 1)
    centre = np.array([width - 1, height - 1]) / 2
    matrix = np.column_stack([linear, centre - linear @ centre])
    flags = opencv().INTER_LINEAR | opencv().WARP_INVERSE_MAP
    return np.stack([apply("warpAffine", plane, matrix, (width, height), flags=flags) for plane in data])
