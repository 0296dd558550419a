"""Colour changes of RGB images. Results are float32 and unclipped; with `as_bytes`, uint8 images stay uint8."""

import math
from typing import Any

import numpy as np

from engine._pixels.loops import mix
from engine._pixels.opencv import Image, opencv

IMAGENET_MEAN = np.array([123.68, 116.28, 103.53])
IMAGENET_STD = np.array([58.395, 57.12, 57.375])
# The principal components of ImageNet's pixels, one in each column, and their standard deviations.
IMAGENET_EIGENVALUES = np.array([55.46, 4.794, 1.148])
IMAGENET_EIGENVECTORS = np.array([[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.814], [-0.5836, -0.6948, 0.4203]])

_LUMA = 0.299, 0.587, 0.114
_RGB_TO_YIQ = np.array([_LUMA, [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
_YIQ_TO_RGB = np.array([[1.0, 0.956, 0.621], [1.0, -0.272, -0.647], [1.0, -1.107, 1.705]])
_GRAY = ((0.21, 0.72, 0.07),) * 3
_IDENTITY = (1, 0, 0), (0, 1, 0), (0, 0, 1)
_NO_SHIFT = 0, 0, 0


def brightness(image: Image, factor: float, as_bytes: bool = False) -> Image:
    return mix(image, ((factor,),), (0,), as_bytes)


def contrast(image: Image, factor: float, as_bytes: bool = False) -> Image:
    """Move each value away from the mean luma by `factor`."""
    image = image if as_bytes else image.astype(np.float32, copy=False)
    if image.shape[-1] == 3:
        red, green, blue, _ = opencv().mean(image.reshape(1, -1, 3))
        level = _LUMA[0] * red + _LUMA[1] * green + _LUMA[2] * blue
    else:
        level = image.mean()
    return mix(image, ((factor,),), ((1 - factor) * level,), as_bytes)


def saturation(image: Image, factor: float, as_bytes: bool = False) -> Image:
    """Move each pixel away from its own luma by `factor`."""
    red, green, blue = [(1 - factor) * weight for weight in _LUMA]
    matrix = (red + factor, green, blue), (red, green + factor, blue), (red, green, blue + factor)
    return mix(image, matrix, _NO_SHIFT, as_bytes)


def hue(image: Image, half_turns: float) -> Image:
    cos, sin = math.cos(half_turns * math.pi), math.sin(half_turns * math.pi)
    matrix = _YIQ_TO_RGB @ np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]]) @ _RGB_TO_YIQ
    return mix(image, matrix.tolist(), _NO_SHIFT, False)


def gray(image: Image) -> Image:
    """Three equal channels."""
    return mix(image, _GRAY, _NO_SHIFT, False)


def lighting(
    image: Image,
    weights: Any,
    eigval: Any = IMAGENET_EIGENVALUES,
    eigvec: Any = IMAGENET_EIGENVECTORS,
    as_bytes: bool = False,
) -> Image:
    """Shift every pixel along the principal components, by `weights` standard deviations."""
    return mix(image, _IDENTITY, np.dot(eigvec, np.multiply(eigval, weights)).tolist(), as_bytes)


def _by_row(values: Any, image: Image) -> Image:
    """Per-channel values repeated along a row: NumPy is slow to broadcast over an innermost axis of three."""
    values = np.asarray(values, np.float32)
    return np.tile(values, (image.shape[-2], 1)) if values.shape == image.shape[-1:] else values


def normalize(image: Image, mean: Any, std: Any = None) -> Image:
    """(image - mean) / std, where either may be None."""
    result = image.astype(np.float32)
    if mean is not None:
        result -= _by_row(mean, image)
    if std is not None:
        result /= _by_row(std, image)
    return result
