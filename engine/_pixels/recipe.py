"""What ImageRecordIter does to each image, under that iterator's option names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations
from random import Random

import numpy as np

from engine._pixels import color, geometry, loops
from engine._pixels.opencv import Image, apply, opencv


@lru_cache(maxsize=1024)
def _shifted_levels(shift: int, most: int) -> Image:
    return (np.arange(256)[:, None] + shift).clip(0, most).astype(np.uint8)


@dataclass(kw_only=True)
class Recipe:
    """Turns a uint8 image into planes of `size`. The fields are in the order in which they apply."""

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
            self.rotate_list = [int(angle) for angle in self.rotate_list.split(",") if angle]
        self._aspects = 1 - self.max_aspect_ratio, 1 + self.max_aspect_ratio
        if self.min_aspect_ratio is not None:
            self._aspects = self.min_aspect_ratio, self.max_aspect_ratio
        if not 0 < self._aspects[0] <= self._aspects[1]:
            raise ValueError(f"min_aspect_ratio and max_aspect_ratio give the impossible range {self._aspects}")
        if (self.min_crop_size, self.max_crop_size) != (-1, -1) and not 0 < self.min_crop_size <= self.max_crop_size:
            raise ValueError(
                f"need 0 < min_crop_size <= max_crop_size, got {self.min_crop_size} and {self.max_crop_size}"
            )
        self._warp_ranges = self._ranges_to_warp()
        changes = color.brightness, color.contrast, color.saturation
        jitters = zip(changes, (self.brightness, self.contrast, self.saturation), strict=True)
        self._jitter_orders = [order for order in permutations(each for each in jitters if each[1]) if order]

    def _ranges_to_warp(self) -> tuple[tuple[float, float], ...] | None:
        """The scales and the aspects, if there is anything to warp."""
        scales, aspects = (self.min_random_scale, self.max_random_scale), self._aspects
        if self.random_resized_crop:
            scales = aspects = (1, 1)
        turns = self.rotate > 0 or self.rotate_list or self.max_rotate_angle > 0 or self.max_shear_ratio > 0
        if not turns and scales == aspects == (1, 1) and (self.min_img_size, self.max_img_size) == (0, 1e10):
            return None
        return scales, aspects

    def __call__(self, image: Image, planes: Image, rng: Random) -> None:
        if self.resize > 0:
            image = geometry.resize_short(image, self.resize, self.inter_method, rng)
        if ranges := self._warp_ranges:
            image = self._warp(image, ranges[0], ranges[1], rng)
        if self.pad > 0:
            image = geometry.pad(image, (self.pad,) * 4, fill=self.fill_value)
        image = self._recolor(self._crop(image, rng), rng)
        loops.split(image, planes, self.mirror or (self.rand_mirror and rng.random() < 0.5))

    def _warp(self, image: Image, scales: Sequence[float], aspects: Sequence[float], rng: Random) -> Image:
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
            left, top, _, _ = geometry.place((image.shape[1], image.shape[0]), self.size, placer)
            return image[top : top + height, left : left + width]
        return geometry.crop(image, box, self.size, self.inter_method, rng)

    def _recolor(self, image: Image, rng: Random) -> Image:
        if self._jitter_orders:
            for change, limit in rng.choice(self._jitter_orders):
                image = change(image, 1 + rng.uniform(-limit, limit), True)
        if self.random_h or self.random_l or self.random_s:
            shift = [rng.randint(-limit, limit) for limit in (self.random_h, self.random_l, self.random_s)]
            table = opencv().merge(list(map(_shifted_levels, shift, (180, 255, 255))))
            shifted = apply("LUT", apply("cvtColor", image, opencv().COLOR_RGB2HLS), table)
            image = apply("cvtColor", shifted, opencv().COLOR_HLS2RGB)
        if self.pca_noise:
            image = color.lighting(image, [rng.gauss(0, self.pca_noise) for _ in range(3)], as_bytes=True)
        return image
