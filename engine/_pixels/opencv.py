"""OpenCV, loaded on first use. MXNet uses it too, which is why the pixels agree. Its calls release the GIL."""

from functools import cache
from typing import Any

from numpy.typing import NDArray

from engine._runtime import lazy
from engine._runtime.errors import MXNetError

Image = NDArray[Any]


@cache
def opencv() -> Any:
    cv2 = lazy.load_extra("cv2", "image", "working with images")
    # Its own pool would fight our workers for cores, and hangs in a forked child.
    cv2.setNumThreads(0)
    return cv2


def apply(function: str, image: Image, *arguments: Any, **options: Any) -> Image:
    """`cv2.function(image, ...)`, for functions that return an image. A single channel keeps its axis."""
    cv2 = opencv()
    # Intel's IPP rounds differently from MXNet, and from other processors. The switch is per thread.
    used_ipp = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(False)
    try:
        result = getattr(cv2, function)(image, *arguments, **options)
    except cv2.error as error:
        raise MXNetError(
            f"{function} failed on an image of shape {image.shape} and dtype {image.dtype}: {error.err}"
        ) from None
    finally:
        cv2.ipp.setUseIPP(used_ipp)
    return result[:, :, None] if result.ndim < image.ndim else result
