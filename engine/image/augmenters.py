"""Augmenters: callables from an image to an image.

They draw from Python's `random` (LightingAug from NumPy's) in the order that MXNet's do, so a seed gives the same
images. None changes its input.
"""

import json
import random
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from engine._pixels import color, geometry
from engine._pixels.geometry import Size
from engine._pixels.opencv import Image
from engine.image import functions
from engine.image.functions import as_numpy, like


class Augmenter:
    """The base class. Keyword arguments are what `dumps` reports."""

    def __init__(self, **kwargs: Any) -> None:
        values = {name: as_numpy(value) for name, value in kwargs.items()}
        self._kwargs = {
            name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in values.items()
        }

    def dumps(self) -> Any:
        """The class's name and arguments, as JSON."""
        return json.dumps([type(self).__name__.lower(), self._kwargs])

    def __call__(self, src: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


class _PixelAugmenter(Augmenter):
    """An augmenter that works on NumPy arrays, and keeps its arguments as attributes."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        vars(self).update(arguments)

    def __call__(self, src: Any) -> Any:
        return like(src, self._apply(as_numpy(src)))

    def _apply(self, image: Image) -> Image:
        raise NotImplementedError


def takes_numpy(augmenter: Any) -> bool:
    """Whether only our own code runs when it is called."""
    call = type(augmenter).__call__
    if call in (SequentialAug.__call__, RandomOrderAug.__call__):
        return all(map(takes_numpy, augmenter.ts))
    return call is _PixelAugmenter.__call__


def apply_in_turn(augmenters: Iterable[Any], src: Any) -> Any:
    """The image stays a NumPy array between our own augmenters; any other gets the kind of array that `src` is."""
    image = src
    for augmenter in augmenters:
        image = augmenter(as_numpy(image) if takes_numpy(augmenter) else like(src, image))
    return like(src, image)


class _Group(Augmenter):
    def __init__(self, ts: list[Any]) -> None:
        super().__init__()
        self.ts = ts

    def dumps(self) -> Any:
        return [type(self).__name__.lower(), [augmenter.dumps() for augmenter in self.ts]]


class SequentialAug(_Group):
    """Applies the augmenters `ts` in order."""

    def __call__(self, src: Any) -> Any:
        return apply_in_turn(self.ts, src)


class RandomOrderAug(_Group):
    """Applies the augmenters `ts` in a random order."""

    def __call__(self, src: Any) -> Any:
        order = list(self.ts)  # a list being shuffled in place is no permutation to another thread
        random.shuffle(order)
        self.ts = order
        return apply_in_turn(order, src)


class _Sizer(_PixelAugmenter):
    size: Any
    interp: int

    def __init__(self, size: Any, interp: int = 2) -> None:
        super().__init__(size=size, interp=interp)


class ResizeAug(_Sizer):
    """`resize_short`."""

    def _apply(self, image: Image) -> Image:
        return geometry.resize_short(image, self.size, self.interp)


class ForceResizeAug(_Sizer):
    """Resizes to (width, height), whatever the proportions."""

    def _apply(self, image: Image) -> Image:
        return geometry.resize(image, self.size, self.interp)


class RandomCropAug(_Sizer):
    """`random_crop`."""

    def _apply(self, image: Image) -> Image:
        return functions.random_crop(image, self.size, self.interp)[0]


class CenterCropAug(_Sizer):
    """`center_crop`."""

    def _apply(self, image: Image) -> Image:
        return functions.center_crop(image, self.size, self.interp)[0]


class RandomSizedCropAug(_PixelAugmenter):
    """`random_size_crop`."""

    size: Size
    area: Any
    ratio: Sequence[float]
    interp: int

    def __init__(
        self, size: Size, area: Any, ratio: Sequence[float], interp: int = 2, *, min_area: float | None = None
    ) -> None:
        super().__init__(size=size, area=area if min_area is None else min_area, ratio=ratio, interp=interp)

    def _apply(self, image: Image) -> Image:
        return functions.random_size_crop(image, self.size, self.area, self.ratio, self.interp)[0]


class BrightnessJitterAug(_PixelAugmenter):
    """Scales the brightness by a factor within `brightness` of 1."""

    brightness: float

    def __init__(self, brightness: float) -> None:
        super().__init__(brightness=brightness)

    def _apply(self, image: Image) -> Image:
        return color.brightness(image, 1 + random.uniform(-self.brightness, self.brightness))


class ContrastJitterAug(_PixelAugmenter):
    """Scales the contrast by a factor within `contrast` of 1."""

    contrast: float

    def __init__(self, contrast: float) -> None:
        super().__init__(contrast=contrast)

    def _apply(self, image: Image) -> Image:
        return color.contrast(image, 1 + random.uniform(-self.contrast, self.contrast))


class SaturationJitterAug(_PixelAugmenter):
    """Scales the saturation by a factor within `saturation` of 1."""

    saturation: float

    def __init__(self, saturation: float) -> None:
        super().__init__(saturation=saturation)

    def _apply(self, image: Image) -> Image:
        return color.saturation(image, 1 + random.uniform(-self.saturation, self.saturation))


class HueJitterAug(_PixelAugmenter):
    """Rotates the hue by up to `hue` half turns."""

    hue: float

    def __init__(self, hue: float) -> None:
        super().__init__(hue=hue)

    def _apply(self, image: Image) -> Image:
        return color.hue(image, random.uniform(-self.hue, self.hue))


class ColorJitterAug(RandomOrderAug):
    """Jitters brightness, contrast and saturation in a random order."""

    def __init__(self, brightness: float, contrast: float, saturation: float) -> None:
        jitters = [(BrightnessJitterAug, brightness), (ContrastJitterAug, contrast), (SaturationJitterAug, saturation)]
        super().__init__([jitter(limit) for jitter, limit in jitters if limit > 0])


class LightingAug(_PixelAugmenter):
    """Adds noise of deviation `alphastd` along the principal components of colour."""

    alphastd: float
    eigval: Any
    eigvec: Any

    def __init__(self, alphastd: float, eigval: Any, eigvec: Any) -> None:
        super().__init__(alphastd=alphastd, eigval=as_numpy(eigval), eigvec=as_numpy(eigvec))

    def _apply(self, image: Image) -> Image:
        return color.lighting(image, np.random.normal(0, self.alphastd, 3), self.eigval, self.eigvec)


class ColorNormalizeAug(_PixelAugmenter):
    """(image - mean) / std, where either may be None."""

    mean: Any
    std: Any

    def __init__(self, mean: Any, std: Any) -> None:
        super().__init__(mean=mean, std=std)

    def _apply(self, image: Image) -> Image:
        return color.normalize(image, as_numpy(self.mean), as_numpy(self.std))


class _Chance(_PixelAugmenter):
    p: float

    def __init__(self, p: float) -> None:
        super().__init__(p=p)


class RandomGrayAug(_Chance):
    """With probability `p`, makes the three channels equal."""

    def _apply(self, image: Image) -> Image:
        return color.gray(image) if random.random() < self.p else image


class HorizontalFlipAug(_Chance):
    """With probability `p`, swaps left and right."""

    def _apply(self, image: Image) -> Image:
        return geometry.mirror(image) if random.random() < self.p else image


class CastAug(_PixelAugmenter):
    def __init__(self, typ: Any = "float32") -> None:
        super().__init__(type=typ)
        self.typ = typ

    def _apply(self, image: Image) -> Image:
        return image.astype(self.typ)


def CreateAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: bool = False,
    rand_resize: bool = False,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    hue: float = 0,
    pca_noise: float = 0,
    rand_gray: float = 0,
    inter_method: int = 2,
) -> list[Augmenter]:
    """The usual steps towards float32 images of `data_shape`: (channels, height, width).

    `mean=True` and `std=True` stand for ImageNet's. `rand_resize` needs `rand_crop`.
    """
    if rand_resize and not rand_crop:
        raise ValueError("rand_resize needs rand_crop")
    size = (data_shape[2], data_shape[1])
    steps: list[Augmenter] = [ResizeAug(resize, inter_method)] if resize > 0 else []
    if rand_resize:
        steps.append(RandomSizedCropAug(size, 0.08, (3 / 4, 4 / 3), inter_method))
    else:
        steps.append((RandomCropAug if rand_crop else CenterCropAug)(size, inter_method))
    if rand_mirror:
        steps.append(HorizontalFlipAug(0.5))
    steps.append(CastAug())
    if brightness or contrast or saturation:
        steps.append(ColorJitterAug(brightness, contrast, saturation))
    if hue:
        steps.append(HueJitterAug(hue))
    if pca_noise > 0:
        steps.append(LightingAug(pca_noise, color.IMAGENET_EIGENVALUES, color.IMAGENET_EIGENVECTORS))
    if rand_gray > 0:
        steps.append(RandomGrayAug(rand_gray))
    if mean is not None or std is not None:
        mean, std = color.IMAGENET_MEAN if mean is True else mean, color.IMAGENET_STD if std is True else std
        steps.append(ColorNormalizeAug(mean, std))
    return steps
