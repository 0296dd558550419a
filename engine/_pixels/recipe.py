"""What ImageRecordIter does to each image, under that iterator's option names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from random import Random

import numpy as np

from engine._pixels import color, geometry
from engine._pixels.opencv import Image, apply, opencv


@lru_cache(maxsize=1024)
def _shifted_levels(shift: int, most: int) -> Image:
    return (np.arange(256)[:, None] + shift).clip(0, most).astype(np.uint8)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Turns a uint8 image into one of `size`. The fields are in the order in which they apply."""

    size: tuple[int, int]
    inter_method: int = geometry.LINEAR
    fill_value: int = 255

    resize: int = -1

    rotate: int = -1
    rotate_list: str | Sequence[int] = ()  # angles to choose from; MXNet takes them as text, between commas
    max_rotate_angle: int = 0
    max_shear_ratio: float = 0
    min_random_scale: float = 1
    max_random_scale: float = 1
    min_aspect_ratio: float | None = None
    max_aspect_ratio: float = 0
    min_img_size: float = 0
    max_img_size: float = 1e10

    pad: int = 0

    random_resized_crop: bool = False
    min_random_area: float = 1
    max_random_area: float = 1
    min_crop_size: int = -1
    max_crop_size: int = -1
    rand_crop: bool = False

    brightness: float = 0
    contrast: float = 0
    saturation: float = 0
    random_h: int = 0
    random_s: int = 0
    random_l: int = 0
    pca_noise: float = 0

    mirror: bool = False
    rand_mirror: bool = False

    def __post_init__(self) -> None:
        geometry.interpolation(self.inter_method, rng=Random(0))
        if isinstance(self.rotate_list, str):
            object.__setattr__(self, "rotate_list", [int(angle) for angle in self.rotate_list.split(",") if angle])
        if not 0 < self._aspects[0] <= self._aspects[1]:
            raise ValueError(f"min_aspect_ratio and max_aspect_ratio give the impossible range {self._aspects}")
        if (self.min_crop_size, self.max_crop_size) != (-1, -1) and not 0 < self.min_crop_size <= self.max_crop_size:
            raise ValueError(
                f"need 0 < min_crop_size <= max_crop_size, got {self.min_crop_size} and {self.max_crop_size}"
            )

    @property
    def _aspects(self) -> tuple[float, float]:
        if self.min_aspect_ratio is None:
            return 1 - self.max_aspect_ratio, 1 + self.max_aspect_ratio
        return self.min_aspect_ratio, self.max_aspect_ratio

    def __call__(self, image: Image, rng: Random) -> Image:
        if self.resize > 0:
            image = geometry.resize_short(image, self.resize, self.inter_method, rng)
        image = self._warp(image, rng)
        if self.pad > 0:
            image = geometry.pad(image, (self.pad,) * 4, fill=self.fill_value)
        image = self._recolor(self._crop(image, rng), rng)
        if self.mirror or (self.rand_mirror and rng.random() < 0.5):
            image = geometry.mirror(image)
        return image

    def _warp(self, image: Image, rng: Random) -> Image:
        scales, aspects = (self.min_random_scale, self.max_random_scale), self._aspects
        if self.random_resized_crop:
            scales = aspects = (1, 1)
        turns = self.rotate > 0 or self.rotate_list or self.max_rotate_angle > 0 or self.max_shear_ratio > 0
        if not turns and scales == aspects == (1, 1) and (self.min_img_size, self.max_img_size) == (0, 1e10):
            return image
        degrees = self.rotate if self.rotate > 0 else rng.randint(-self.max_rotate_angle, self.max_rotate_angle)
        if self.rotate_list:
            degrees = rng.choice(list(map(int, self.rotate_list)))
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        shear = rng.uniform(-self.max_shear_ratio, self.max_shear_ratio)
        scale, aspect = rng.uniform(*scales), rng.uniform(*aspects)
        y_scale = 2 * scale / (1 + aspect)
        # The turn, then the scaling, then the shear.
        down = [-sin * aspect * y_scale, cos * aspect * y_scale]
        linear = [[cos * y_scale + shear * down[0], sin * y_scale + shear * down[1]], down]
        canvas = [min(max(scale * length, self.min_img_size), self.max_img_size) for length in geometry.size_of(image)]
        return geometry.warp(image, linear, canvas, self.inter_method, self.fill_value, rng)

    def _crop(self, image: Image, rng: Random) -> Image:
        box, placer = None, rng if self.rand_crop else None
        if self.random_resized_crop:
            box = geometry.random_sized_box(image, (self.min_random_area, self.max_random_area), self._aspects, rng)
        elif self.max_crop_size > 0:
            box = geometry.random_box(image, (rng.randint(self.min_crop_size, self.max_crop_size),) * 2, placer)
        if box is None:
            width, height = self.size
            if image.shape[:2] == (height, width):
                return image
            if image.shape[0] < height:
                image = geometry.resize(
                    image, (height * image.shape[1] // image.shape[0], height), self.inter_method, rng
                )
            if image.shape[1] < width:
                image = geometry.resize(
                    image, (width, width * image.shape[0] // image.shape[1]), self.inter_method, rng
                )
            box = geometry.random_box(image, self.size, placer)
        return geometry.crop(image, box, self.size, self.inter_method, rng)

    def _recolor(self, image: Image, rng: Random) -> Image:
        if self.brightness or self.contrast or self.saturation:
            jitters = [
                (color.brightness, self.brightness),
                (color.contrast, self.contrast),
                (color.saturation, self.saturation),
            ]
            for change, limit in rng.sample(jitters, 3):
                if limit:
                    image = change(image, 1 + rng.uniform(-limit, limit), as_bytes=True)
        if self.random_h or self.random_l or self.random_s:
            shift = [rng.randint(-limit, limit) for limit in (self.random_h, self.random_l, self.random_s)]
            table = opencv().merge([_shifted_levels(*each) for each in zip(shift, (180, 255, 255), strict=True)])
            shifted = apply("LUT", apply("cvtColor", image, opencv().COLOR_RGB2HLS), table)
            image = apply("cvtColor", shifted, opencv().COLOR_HLS2RGB)
        if self.pca_noise:
            image = color.lighting(image, [rng.gauss(0, self.pca_noise) for _ in range(3)], as_bytes=True)
        return image
