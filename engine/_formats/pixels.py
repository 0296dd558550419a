"""Image codecs and geometry on NumPy arrays of shape (height, width, channels).

OpenCV does the work, as it does in MXNet, which is why the pixels agree. Its calls release the GIL.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine._formats.files import FormatError
from engine._runtime.errors import MXNetError

Image = NDArray[Any]

NEAREST, LINEAR, CUBIC, AREA, LANCZOS = range(5)


@cache
def opencv() -> Any:
    try:
        import cv2
    except ImportError as error:
        raise ImportError(
            f"images need OpenCV: install engine's `image` extra, or opencv-python-headless ({error})"
        ) from error
    # Its own pool would fight our workers for cores, and hangs in a forked child.
    cv2.setNumThreads(0)
    return cv2


def decode_as_opencv(data: Any, flags: int) -> Image:
    """What `cv2.imdecode` gives, or an error in place of its None."""
    cv2, encoded = opencv(), np.frombuffer(data, np.uint8)
    try:
        image = cv2.imdecode(encoded, flags) if encoded.size else None
    except cv2.error as error:
        raise FormatError(f"cannot decode an image of {encoded.size} bytes: {error.err}") from None
    if image is None:
        problem = "it is truncated, damaged or in an unknown format"
        raise FormatError(f"cannot decode an image of {encoded.size} bytes, starting {bytes(encoded[:8])!r}: {problem}")
    return image


def decode(data: Any, flag: int = 1, to_rgb: bool = True) -> Image:
    """A uint8 image with three channels (`flag=1`) or one (`flag=0`). EXIF rotation is not applied."""
    cv2 = opencv()
    if flag not in (0, 1):
        raise MXNetError(f"flag must be 1 for colour or 0 for grey, got {flag!r}")
    if flag == 0:
        return decode_as_opencv(data, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_IGNORE_ORIENTATION)[:, :, None]
    return decode_as_opencv(
        data, (cv2.IMREAD_COLOR_RGB if to_rgb else cv2.IMREAD_COLOR) | cv2.IMREAD_IGNORE_ORIENTATION
    )


def encode(image: Image, extension: str, quality: int) -> bytes:
    """A BGR or grey image as a JPEG of that quality, or a PNG of that compression level."""
    cv2 = opencv()
    if extension.lower() in (".jpg", ".jpeg"):
        options = [cv2.IMWRITE_JPEG_QUALITY, quality]
    elif extension.lower() == ".png":
        options = [cv2.IMWRITE_PNG_COMPRESSION, min(quality, 9)]
    else:
        raise ValueError(f"the image format must be .jpg, .jpeg or .png, got {extension!r}")
    succeeded, encoded = apply("imencode", image, extension, image, options)
    if not succeeded:
        raise MXNetError(f"cannot encode an image of shape {image.shape} as {extension}")
    return encoded.tobytes()


def apply(function: str, image: Image, *arguments: Any, **options: Any) -> Any:
    """Call an OpenCV function, blaming `image` if it refuses."""
    cv2 = opencv()
    try:
        return getattr(cv2, function)(*arguments, **options)
    except cv2.error as error:
        raise MXNetError(
            f"{function} failed on an image of shape {image.shape} and dtype {image.dtype}: {error.err}"
        ) from None
