"""Blocks that prepare and augment images. An image is (height, width, channels), and a size is (width, height).

Each also describes itself as steps on NumPy arrays, which a DataLoader runs without making an array for each.
"""

import random
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from engine._arrays.pixels import through_numpy
from engine._ops.dtypes import as_dtype
from engine._ops.image import window
from engine._pixels import augment, geometry
from engine._pixels.opencv import Image
from engine._runtime.errors import refuser
from engine.gluon.block import Block, HybridBlock
from engine.gluon.data._columns import Step, steps_of
from engine.gluon.nn import Lambda, Sequential

__all__ = [
    "Cast",
    "CenterCrop",
    "Compose",
    "CropResize",
    "Normalize",
    "RandomApply",
    "RandomBrightness",
    "RandomColorJitter",
    "RandomContrast",
    "RandomFlipLeftRight",
    "RandomFlipTopBottom",
    "RandomHue",
    "RandomLighting",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomSaturation",
    "Resize",
    "Rotate",
    "ToTensor",
]

Size = int | Sequence[int]


class Compose(Sequential):
    """The transforms, one after another."""

    def __init__(self, transforms: Iterable[Callable[[Any], Any]]) -> None:
        super().__init__()
        self.add(*[each if isinstance(each, Block) else Lambda(each) for each in transforms])

    def _steps(self) -> list[Step] | None:
        parts = [steps_of(child) for child in self._children.values()]
        return None if None in parts else [step for part in parts for step in part or ()]


class RandomApply(Sequential):
    """A transform, or a list of them, with probability `p`."""

    def __init__(self, transforms: Any, p: float = 0.5) -> None:
        super().__init__()
        self.transforms = transforms if callable(transforms) else Compose(transforms)
        self.p = p

    def forward(self, x: Any) -> Any:
        return self.transforms(x) if random.random() < self.p else x


class Cast(HybridBlock):
    """The input in another dtype."""

    def __init__(self, dtype: Any = "float32") -> None:
        super().__init__()
        self._dtype = as_dtype(dtype)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x.astype(self._dtype)

    def _steps(self) -> list[Step] | None:
        # NumPy and the engine may differ on a float that an integer type cannot hold.
        return [Step(lambda data: data.astype(self._dtype), batched=True)] if self._dtype.kind == "f" else None


class ToTensor(HybridBlock):
    """An image of values up to 255 as a float32 tensor (channels, height, width) of values up to 1."""

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.to_tensor(x)

    def _steps(self) -> list[Step]:
        return [Step(augment.to_tensor, batched=True)]


class Normalize(HybridBlock):
    """`(x - mean) / std` for a tensor (channels, height, width). Each is one number, or one for each channel."""

    def __init__(self, mean: Any = 0.0, std: Any = 1.0) -> None:
        super().__init__()
        self._mean, self._std = tuple(np.ravel(mean).tolist()), tuple(np.ravel(std).tolist())

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.normalize(x, mean=self._mean, std=self._std)

    def _steps(self) -> list[Step]:
        return [Step(partial(augment.normalize, mean=self._mean, std=self._std), batched=True)]


class _PixelTransform(HybridBlock):
    """`change(image, *arguments)`, on a NumPy array."""

    def __init__(self, change: Callable[..., Image], *arguments: Any) -> None:
        super().__init__()
        self._change, self._arguments = change, arguments

    def _apply(self, image: Image) -> Image:
        return self._change(image, *self._arguments)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return through_numpy(type(self).__name__, self._apply, x)

    def _is_traceable(self) -> bool:
        return False

    def _steps(self) -> list[Step]:
        return [Step(self._apply)]


class Resize(_PixelTransform):
    """An image of `size`. With `keep_ratio`, one number is the shorter side. `interpolation` is as in `mx.image`."""

    def __init__(self, size: Size, keep_ratio: bool = False, interpolation: int = 1) -> None:
        augment.width_and_height(size)
        super().__init__(augment.resize, size, keep_ratio, interpolation)


def _center_crop(image: Image, size: Sequence[int], interpolation: int) -> Image:
    return geometry.crop(image, geometry.center_box(image, size), size, interpolation)


class CenterCrop(_PixelTransform):
    """The middle of the image, enlarged if the image is smaller than `size`."""

    def __init__(self, size: Size, interpolation: int = 1) -> None:
        super().__init__(_center_crop, augment.width_and_height(size), interpolation)


def _crop_resize(image: Image, box: Sequence[int], size: Size | None, interpolation: int) -> Image:
    part = image[window(image.shape, *box)]
    return part if size is None else augment.resize(part, size, False, interpolation)


class CropResize(_PixelTransform):
    """The box whose top left corner is in column `x` of row `y`, resized if `size` is given."""

    def __init__(
        self, x: int, y: int, width: int, height: int, size: Size | None = None, interpolation: int | None = None
    ) -> None:
        super().__init__(_crop_resize, (x, y, width, height), size, 1 if interpolation is None else interpolation)


def _random_resized_crop(image: Image, size: Sequence[int], scale: Any, ratio: Any, interpolation: int) -> Image:
    box = geometry.random_sized_box(image, scale, ratio) or geometry.center_box(image, size)
    return geometry.crop(image, box, size, interpolation)


class RandomResizedCrop(_PixelTransform):
    """A random box resized to `size`. `scale` bounds its share of the image, and `ratio` its width over its height."""

    def __init__(
        self,
        size: Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: int = 1,
    ) -> None:
        super().__init__(_random_resized_crop, augment.width_and_height(size), scale, ratio, interpolation)


class RandomFlipLeftRight(_PixelTransform):
    """Reverses the columns, half of the time."""

    def __init__(self) -> None:
        super().__init__(augment.random_flip_left_right)


class RandomFlipTopBottom(_PixelTransform):
    """Reverses the rows, half of the time."""

    def __init__(self) -> None:
        super().__init__(augment.random_flip_top_bottom)


class RandomBrightness(_PixelTransform):
    """Scales the image by a factor within `brightness` of 1."""

    def __init__(self, brightness: float) -> None:
        super().__init__(augment.random_color_jitter, brightness, 0, 0, 0)


class RandomContrast(_PixelTransform):
    """Scales the contrast by a factor within `contrast` of 1."""

    def __init__(self, contrast: float) -> None:
        super().__init__(augment.random_color_jitter, 0, contrast, 0, 0)


class RandomSaturation(_PixelTransform):
    """Scales the saturation by a factor within `saturation` of 1."""

    def __init__(self, saturation: float) -> None:
        super().__init__(augment.random_color_jitter, 0, 0, saturation, 0)


class RandomHue(_PixelTransform):
    """Rotates the hues by up to `hue` of a turn, either way."""

    def __init__(self, hue: float) -> None:
        super().__init__(augment.random_color_jitter, 0, 0, 0, hue)


class RandomColorJitter(_PixelTransform):
    """Those four colour changes, in a random order."""

    def __init__(self, brightness: float = 0, contrast: float = 0, saturation: float = 0, hue: float = 0) -> None:
        super().__init__(augment.random_color_jitter, brightness, contrast, saturation, hue)


class RandomLighting(_PixelTransform):
    """Adds noise of strength `alpha` along the principal components of ImageNet's colours, as AlexNet did."""

    def __init__(self, alpha: float) -> None:
        super().__init__(augment.random_lighting, alpha)


def _zooms(zoom_in: bool, zoom_out: bool) -> tuple[bool, bool]:
    if zoom_in and zoom_out:
        raise ValueError("zoom_in and zoom_out cannot both be set")
    return zoom_in, zoom_out


class Rotate(_PixelTransform):
    """Turns a float32 tensor (channels, height, width) anticlockwise.

    `zoom_in` leaves no empty corner, and `zoom_out` keeps the whole image in view.
    """

    def __init__(self, rotation_degrees: float, zoom_in: bool = False, zoom_out: bool = False) -> None:
        super().__init__(augment.rotate, rotation_degrees, *_zooms(zoom_in, zoom_out))


def _random_rotation(tensor: Image, limits: tuple[float, float], probability: float, *zooms: bool) -> Image:
    return augment.rotate(tensor, np.random.uniform(*limits), *zooms) if np.random.random() < probability else tensor


class RandomRotation(_PixelTransform):
    """With probability `rotate_with_proba`, `Rotate` by a number of degrees between the two `angle_limits`."""

    def __init__(
        self,
        angle_limits: Sequence[float],
        zoom_in: bool = False,
        zoom_out: bool = False,
        rotate_with_proba: float = 1.0,
    ) -> None:
        if len(angle_limits) != 2 or not angle_limits[0] < angle_limits[1]:
            raise ValueError(f"angle_limits must be two angles, the lesser first, got {angle_limits!r}")
        if not 0 <= rotate_with_proba <= 1:
            raise ValueError(f"rotate_with_proba must be from 0 to 1, got {rotate_with_proba!r}")
        super().__init__(_random_rotation, angle_limits, rotate_with_proba, *_zooms(zoom_in, zoom_out))


__getattr__ = refuser(__name__)
