# Written by `make stubs` from the operators' declarations. Do not edit.

from typing import Any

from engine.numpy.multiarray import ndarray

def adjust_lighting(data: Any, alpha: Any) -> ndarray:
    """The image shifted along the three principal components of ImageNet's colours, by `alpha` deviations."""
def crop(data: Any, x: int, y: int, width: int, height: int, out: Any = None, name: Any = None) -> ndarray:
    """The box whose top left corner is in column `x` of row `y`."""
def flip_left_right(data: Any, out: Any = None, name: Any = None) -> ndarray:
    """The image with its columns reversed."""
def flip_top_bottom(data: Any, out: Any = None, name: Any = None) -> ndarray:
    """The image with its rows reversed."""
def normalize(data: Any, mean: Any = 0.0, std: Any = 1.0, out: Any = None, name: Any = None) -> ndarray:
    """`(x - mean) / std` for a (channels, height, width) tensor. Each is one number, or one for each channel."""
def random_brightness(data: Any, min_factor: Any, max_factor: Any) -> ndarray:
    """The image times a random factor."""
def random_color_jitter(data: Any, brightness: Any, contrast: Any, saturation: Any, hue: Any) -> ndarray:
    """Those four changes in a random order, each by a factor within that distance of 1."""
def random_contrast(data: Any, min_factor: Any, max_factor: Any) -> ndarray:
    """The image moved away from its mean grey by a random factor."""
def random_flip_left_right(data: Any) -> ndarray:
    """The image with its columns reversed, half of the time."""
def random_flip_top_bottom(data: Any) -> ndarray:
    """The image with its rows reversed, half of the time."""
def random_hue(data: Any, min_factor: Any, max_factor: Any) -> ndarray:
    """The image with its hues rotated by a random number of whole turns, so that 0 and 1 both change nothing."""
def random_lighting(data: Any, alpha_std: Any = 0.05) -> ndarray:
    """`adjust_lighting` by normal draws of that standard deviation."""
def random_saturation(data: Any, min_factor: Any, max_factor: Any) -> ndarray:
    """Each pixel moved away from its own grey by a random factor."""
def resize(data: Any, size: Any, keep_ratio: Any = False, interp: Any = 1) -> ndarray:
    """An image of `size`, which is (width, height) or both. With `keep_ratio`, one number is the shorter side."""
def to_tensor(data: Any, out: Any = None, name: Any = None) -> ndarray:
    """An image of values up to 255 as a float32 tensor (channels, height, width) of values up to 1."""
