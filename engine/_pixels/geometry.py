"""Resizing, cropping, padding and warping."""

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from engine._pixels.opencv import Image, apply
from engine._runtime.errors import MXNetError

Size = Sequence[int]  # width, height
Box = tuple[int, int, int, int]  # left, top, width, height

NEAREST, LINEAR, CUBIC, AREA, LANCZOS = range(5)
AUTOMATIC, RANDOM = 9, 10
_SIZED_BOX_TRIES = 10
_RESIZABLE = frozenset(map(np.dtype, [np.uint8, np.float32, np.float64]))


def size_of(image: Image) -> tuple[int, int]:
    if image.ndim != 3 or not image.size:
        raise MXNetError(f"an image has shape (height, width, channels) and is not empty, got {image.shape}")
    return image.shape[1], image.shape[0]


def interpolation(interp: int, sizes: Sequence[int] = (), rng: Any = random) -> int:
    """OpenCV's code for `interp`. `sizes` is (old height, old width, new height, new width)."""
    if interp == RANDOM:
        return rng.randint(NEAREST, LANCZOS)
    if interp == AUTOMATIC:
        if not sizes or (sizes[2] > sizes[0] and sizes[3] > sizes[1]):
            return CUBIC
        return AREA if sizes[2] < sizes[0] and sizes[3] < sizes[1] else LINEAR
    if interp not in range(LANCZOS + 1):
        choices = "0 nearest, 1 linear, 2 cubic, 3 area, 4 Lanczos, 9 automatic, 10 random"
        raise ValueError(f"unknown interpolation {interp!r}: choose from {choices}")
    return int(interp)


def resize(image: Image, size: Size, interp: int = LINEAR, rng: Any = random) -> Image:
    old_width, old_height = size_of(image)
    width, height = map(int, size)
    if width <= 0 or height <= 0:
        raise MXNetError(f"cannot resize an image to width {width} and height {height}")
    method = interpolation(interp, (old_height, old_width, height, width), rng)
    if image.dtype in _RESIZABLE:
        return apply("resize", image, (width, height), interpolation=method)
    resized = apply("resize", image.astype(np.float64), (width, height), interpolation=method)
    if image.dtype.kind in "iu":
        resized = resized.round().clip(np.iinfo(image.dtype).min, np.iinfo(image.dtype).max)
    return resized.astype(image.dtype)


def resize_short(image: Image, size: int, interp: int = CUBIC, rng: Any = random) -> Image:
    """Give the shorter side that length, keeping the proportions."""
    width, height = size_of(image)
    shorter = min(width, height)
    return resize(image, (size * width // shorter, size * height // shorter), interp, rng)


def scale_down(src_size: Size, size: Size) -> tuple[int, int]:
    """`size`, shrunk in proportion until it fits in `src_size`. Both are (width, height)."""
    width: float
    height: float
    width, height = size
    if height > src_size[1]:
        width, height = width * src_size[1] / height, src_size[1]
    if width > src_size[0]:
        width, height = src_size[0], height * src_size[0] / width
    return int(width), int(height)


def place(outer: Size, inner: Size, rng: Any) -> Box:
    """A box of the inner size, which fits: anywhere, or in the centre if `rng` is None."""
    spare_x, spare_y = outer[0] - inner[0], outer[1] - inner[1]
    if rng is None:
        return spare_x // 2, spare_y // 2, inner[0], inner[1]
    return rng.randint(0, spare_x), rng.randint(0, spare_y), inner[0], inner[1]


def center_box(image: Image, size: Size) -> Box:
    return random_box(image, size, None)


def random_box(image: Image, size: Size, rng: Any = random) -> Box:
    """A box of that size, shrunk if it must be, anywhere in the image; in its centre if `rng` is None."""
    outer = size_of(image)
    return place(outer, scale_down(outer, size), rng)


def random_sized_box(
    image: Image, area: float | Sequence[float], ratio: Sequence[float], rng: Any = random
) -> Box | None:
    """A box covering a random share of the image, with a random ratio of width to height; None if none fitted."""
    outer = size_of(image)
    least, most = area if type(area) is tuple or np.ndim(area) else (area, 1.0)  # type: ignore[misc]
    for _ in range(_SIZED_BOX_TRIES):
        pixels = rng.uniform(least, most) * (outer[0] * outer[1])
        aspect = math.exp(rng.uniform(math.log(ratio[0]), math.log(ratio[1])))
        width, height = round(math.sqrt(pixels * aspect)), round(math.sqrt(pixels / aspect))
        if 0 < width <= outer[0] and 0 < height <= outer[1]:
            return place(outer, (width, height), rng)
    return None


def crop(image: Image, box: Box, size: Size | None = None, interp: int = CUBIC, rng: Any = random) -> Image:
    """What the image has inside `box`, resized to `size` if that differs from the box's. May be a view."""
    left, top, width, height = box
    part = image[top : top + height, left : left + width]
    if min(box) < 0 or not part.size:
        raise MXNetError(f"the box {box} (left, top, width, height) is outside an image of shape {image.shape}")
    return part if size is None or (width, height) == tuple(size) else resize(part, size, interp, rng)


def mirror(image: Image) -> Image:
    """Swap left and right."""
    # OpenCV is many times faster than copying a reversed view, but narrows some other dtypes.
    return apply("flip", image, 1) if image.dtype in (np.uint8, np.float32) else image[:, ::-1]


def pad(image: Image, margins: Sequence[int], border: int = 0, fill: float | Sequence[float] = 0) -> Image:
    """Add (top, bottom, left, right) margins. `border` is OpenCV's border type; 0 fills with a constant."""
    size_of(image)
    values = np.asarray(fill, float)
    padded = apply(
        "copyMakeBorder", image, *margins, border, value=values.tolist() if values.ndim else [values.item()] * 4
    )
    return padded.astype(image.dtype, copy=False)


def warp(image: Image, linear: Any, size: Sequence[float], interp: int, fill: float, rng: Any = random) -> Image:
    """Apply a 2x2 matrix to (x, y), centring the result on a canvas of that size."""
    width, height = size_of(image)
    rows = [(a, b, (length - a * width - b * height) / 2) for (a, b), length in zip(linear, size, strict=True)]
    canvas = int(size[0]), int(size[1])
    method = interpolation(interp, (height, width, canvas[1], canvas[0]), rng)
    return apply("warpAffine", image, np.array(rows, np.float32), canvas, flags=method, borderValue=(fill,) * 4)
