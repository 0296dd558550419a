"""Images as arrays of shape (height, width, channels). Sizes are (width, height).

These wait for their input and compute on the calling thread. Given a NumPy array, they return one.
`interp` is 0 nearest, 1 linear, 2 cubic, 3 area, 4 Lanczos, 9 chosen by the sizes, or 10 random.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from engine._arrays.base import BaseArray
from engine._arrays.pixels import lent
from engine._formats.files import PathLike
from engine._pixels import augment, codec, color, geometry
from engine._pixels.geometry import Box, Size
from engine._pixels.opencv import Image
from engine.io.arrays import to_array


def as_numpy(src: Any) -> Any:
    return src.asnumpy() if isinstance(src, BaseArray) else src


def _read(src: Any) -> Any:
    return lent(src) if isinstance(src, BaseArray) else src


def like(src: Any, image: Any) -> Any:
    """`image` as an engine array if `src` is one."""
    return to_array(image) if isinstance(src, BaseArray) and not isinstance(image, BaseArray) else image


def _deliver(image: Image, src: Any, out: Any) -> Any:
    if out is None:
        return image if isinstance(src, np.ndarray) else to_array(image)
    if out.shape != image.shape:
        raise ValueError(f"out has shape {out.shape}, but the image has {image.shape}")
    out[:] = image
    return out


def imdecode(buf: Any, flag: int = 1, to_rgb: bool = True, out: Any = None) -> Any:
    """Decode bytes into a uint8 array: RGB, BGR if not `to_rgb`, or one grey channel if `flag` is 0."""
    data = as_numpy(buf)
    if isinstance(data, np.ndarray):
        data = np.ascontiguousarray(data, np.uint8)
    elif not isinstance(data, bytes | bytearray | memoryview):
        raise ValueError(f"buf must be bytes or an array of them, got {type(buf).__name__}; imread takes a path")
    return _deliver(codec.decode(data, flag, to_rgb), None, out)


def imread(filename: PathLike, flag: int = 1, to_rgb: bool = True, out: Any = None) -> Any:
    """`imdecode` for a file."""
    return _deliver(codec.read(filename, flag, to_rgb), None, out)


def imresize(src: Any, w: int, h: int, interp: int = 1, out: Any = None) -> Any:
    return _deliver(geometry.resize(_read(src), (w, h), interp), src, out)


def copyMakeBorder(
    src: Any,
    top: int,
    bot: int,
    left: int,
    right: int,
    type: int = 0,
    value: float = 0,
    values: Sequence[float] = (),
    out: Any = None,
) -> Any:
    """Add margins. `type` is OpenCV's border type; 0 fills with `values`, one for each channel, or with `value`."""
    return _deliver(geometry.pad(_read(src), (top, bot, left, right), type, values if len(values) else value), src, out)


def resize_short(src: Any, size: int, interp: int = 2) -> Any:
    """Give the shorter side that length, keeping the proportions."""
    return like(src, geometry.resize_short(_read(src), size, interp))


def fixed_crop(src: Any, x0: int, y0: int, w: int, h: int, size: Size | None = None, interp: int = 2) -> Any:
    """Cut out a box, and resize it if `size` is given."""
    return like(src, geometry.crop(_read(src), (x0, y0, w, h), size, interp))


def center_crop(src: Any, size: Size, interp: int = 2) -> tuple[Any, Box]:
    """The centre of the image, enlarged if the image is smaller than `size`, and its box (x, y, width, height)."""
    image = _read(src)
    box = geometry.center_box(image, size)
    return like(src, geometry.crop(image, box, size, interp)), box


def random_crop(src: Any, size: Size, interp: int = 2) -> tuple[Any, Box]:
    """As `center_crop`, at a place drawn with Python's `random`."""
    image = _read(src)
    box = geometry.random_box(image, size)
    return like(src, geometry.crop(image, box, size, interp)), box


def random_size_crop(
    src: Any, size: Size, area: Any, ratio: Sequence[float], interp: int = 2, *, min_area: float | None = None
) -> tuple[Any, Box]:
    """A random box resized to `size`, and that box.

    `area` bounds its share of the image, as (least, most) or just the least; `min_area` is an older name that
    overrides it. `ratio` bounds its width over its height. If no such box is found, this is `center_crop`.
    """
    image = _read(src)
    box = geometry.random_sized_box(image, area if min_area is None else min_area, ratio)
    box = box or geometry.center_box(image, size)
    return like(src, geometry.crop(image, box, size, interp)), box


def color_normalize(src: Any, mean: Any, std: Any = None) -> Any:
    """(src - mean) / std, where either may be None. As in MXNet, a floating engine array is changed in place."""
    if not isinstance(src, BaseArray) or src._spec.kind.dtype.kind != "f":
        return like(src, color.normalize(_read(src), as_numpy(mean), as_numpy(std)))

    def operand(values: Any) -> Any:
        return (
            values
            if isinstance(values, BaseArray | int | float)
            else to_array(np.asarray(values, src._spec.kind.dtype))
        )

    if mean is not None:
        src -= operand(mean)
    if std is not None:
        src /= operand(std)
    return src


def imrotate(src: Any, rotation_degrees: Any, zoom_in: bool = False, zoom_out: bool = False) -> Any:
    """Turn a float32 tensor (channels, height, width) anticlockwise, or a batch of them by one angle or one each.

    `zoom_in` leaves no empty corner, and `zoom_out` keeps the whole image in view.
    """
    tensors, angles = as_numpy(src), np.ravel(as_numpy(rotation_degrees))
    if zoom_in and zoom_out:
        raise ValueError("zoom_in and zoom_out cannot go together")
    if tensors.ndim not in (3, 4) or len(angles) not in (1, math.prod(tensors.shape[:-3])):
        raise ValueError(f"cannot turn an array of shape {tensors.shape} by {len(angles)} angles")
    batch = tensors.reshape(-1, *tensors.shape[-3:])
    pairs = zip(batch, np.broadcast_to(angles, len(batch)), strict=True)
    return like(src, np.reshape([augment.rotate(*pair, zoom_in, zoom_out) for pair in pairs], tensors.shape))


def random_rotate(src: Any, angle_limits: Sequence[float], zoom_in: bool = False, zoom_out: bool = False) -> Any:
    """`imrotate`, with an angle between the two limits for each image."""
    low, high = angle_limits
    return imrotate(src, np.random.uniform(low, high, src.shape[:-3]), zoom_in, zoom_out)
