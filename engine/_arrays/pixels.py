"""The functions of `nd.image` and `npx.image` that run on an image library rather than as plans.

They wait for their input, compute on the calling thread, and have no gradient.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from engine._arrays import making
from engine._arrays.base import BaseArray
from engine._ops.errors import REFUSALS, OperatorTypeError, refusal
from engine._pixels import augment
from engine._pixels.opencv import Image
from engine._runtime.host import values_of


def lent(array: Any) -> Image:
    """The values without a copy, for a function that keeps nothing and whose result is copied."""
    array.wait_to_read()  # which the stand-in for an array in a graph refuses
    values = values_of(array)
    values.flags.writeable = False
    return values


def through_numpy(name: str, change: Callable[[Image], Image], data: Any) -> Any:
    """`change(data)`, as an array of the same class."""
    if not isinstance(data, BaseArray):
        raise OperatorTypeError(f"{name} needs an array, got {type(data).__name__}")
    try:
        result = change(lent(data))
    except REFUSALS as error:
        raise refusal(error, f"{name}: {error}") from None
    return making.converted(type(data), result, result.dtype, data.context)


def _over_arrays(change: Callable[..., Image]) -> Callable[..., Any]:
    @wraps(change)
    def function(data: Any, *arguments: Any, out: Any = None, name: str | None = None, **options: Any) -> Any:
        result = through_numpy(change.__name__, lambda image: change(image, *arguments, **options), data)
        return result if out is None else result.copyto(out)

    return function


_NAMES = """adjust_lighting random_brightness random_color_jitter random_contrast random_flip_left_right
    random_flip_top_bottom random_hue random_lighting random_saturation resize"""
FUNCTIONS = {name: _over_arrays(getattr(augment, name)) for name in _NAMES.split()}
